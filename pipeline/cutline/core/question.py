"""What advice is asked for: the cuts in use, the limits, and whom the rows stand for."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from cutline.core.arrays import Floats, Mask, floats
from cutline.core.blocking import sample_stands_for_the_rest, visible_bins
from cutline.core.capacity import Load, Recent
from cutline.core.draws import DRAWS
from cutline.core.histogram import Histogram
from cutline.core.limits import NO_LIMITS, ROUNDING, Limits
from cutline.core.review import Review
from cutline.core.scale import Scale


@dataclass(frozen=True)
class Question:
    """What the advice must allow for: the ``cut`` in use, and any limits.

    Cuts are inward (see ``scale.py``). Outcomes are unseen from ``blind`` up, if it is set.
    ``doubt`` is the relative variance of how complete the window's days are thought to be.
    The window has so many ``days``, and volumes are judged on the ``recent`` scores, if given.
    The share ``spared`` of the rows above any cut is passed all the same, as in a hold-out.
    ``drifted`` says that a drift test has shown that the best cut has moved.
    """

    scale: Scale
    cut: float | None
    limits: Limits = NO_LIMITS
    weighted: bool = False
    blind: float | None = None
    doubt: float = 0.0
    days: int = 1
    recent: Recent | None = None
    review: Review | None = None
    review_cut: float | None = None
    spared: float = 0.0
    drifted: bool = False

    def population(self, bins: Histogram) -> Floats:
        """The rows each bin stands for. Weights may stand for rows that have no outcome."""
        if not self.weighted:
            return bins.weight
        if sample_stands_for_the_rest(bins):
            return bins.rows
        return np.where(visible_bins(bins, self.blind), bins.labelled_weight, bins.weight)

    def tomorrow(self, bins: Histogram) -> Floats:
        """The rows that each bin would have in a window of days like the recent ones."""
        if self.recent is None:
            return self.population(bins)
        # A trace of the window's own rows keeps a cut in its place where no row has come of late.
        return self.recent.mix(bins.cuts) * self.days + 1e-6 * self.population(bins)

    def scores(self, bins: Histogram) -> Recent:
        return self.recent or Recent.like(bins, self.population(bins), self.days)

    def load(self, bins: Histogram, cuts: Floats | float) -> Load:
        flagged = self.scores(bins).from_cuts(cuts)
        return Load(self.scores(bins), flagged, 0 * flagged)

    def met(self, bins: Histogram, rate: Floats, noise: Floats | None = None) -> dict[str, Mask]:
        """For each limit, the cuts that meet it. ``noise`` takes standard errors off volumes."""
        met, population = {}, self.population(bins)
        if capacity := self.limits.capacity:
            load = self.load(bins, bins.cuts)
            strain = capacity.strain(load, allowing=0.0 if noise is None else noise)
            met = {name: used <= 1 + ROUNDING for name, used in strain.items()}
        return met | self.limits.met(population, population * rate)

    def sides(self, bins: Histogram) -> list[tuple[Histogram, float]]:
        """Each cut in use, the upper first, with the rows priced for the choice that it makes."""
        assert self.cut is not None
        if self.review is None or self.review_cut is None:
            return [(bins, self.cut)]
        return list(
            zip(self.review.sides(bins), (self.cut, min(self.review_cut, self.cut)), strict=True)
        )

    def doubted(self) -> Floats:
        """For each draw, a factor on the positives for how complete the days really are."""
        errors = fixed_noise(1)
        return floats(np.exp((errors - errors.mean()) / errors.std() * np.sqrt(self.doubt)))


@cache
def fixed_noise(seed: int) -> Floats:
    """One standard normal error for each posterior draw."""
    return np.random.default_rng(seed).standard_normal((DRAWS, 1))
