"""The fitted picture of a window: at each score, the outcome rate and what a mistake costs.

Weighted rows count as ``sum(w)^2 / sum(w^2)`` plain ones, their effective number (Kish 1965).
"""

from dataclasses import dataclass

import numpy as np

from cutline.core.arrays import Floats, Mask, expit, floats, logit
from cutline.core.draws import DRAWS, Draws, draw_amounts, draw_rates
from cutline.core.histogram import Histogram
from cutline.core.scale import Scale
from cutline.core.spline import Basis

# With this few distinct scores, each has rows enough to stand on its own.
_FEW_SCORES = 12


@dataclass(frozen=True)
class Curve:
    """By ``score``: the outcome ``rate``, and the mean stake of a ``miss`` and an ``alarm``."""

    scale: Scale
    score: Floats
    rate: Floats
    miss: Floats
    alarm: Floats

    def at(self, score: Floats) -> "Curve":
        """The curve at other scores. Past its ends, it runs parallel to the claimed log-odds."""
        claims = [self._claimed(self.score), self._claimed(score)]
        offset = np.interp(score, self.score, logit(self.rate) - claims[0])
        miss, alarm = (np.interp(score, self.score, stake) for stake in (self.miss, self.alarm))
        return Curve(self.scale, score, expit(claims[1] + offset), miss, alarm)

    @property
    def if_passed(self) -> Floats:
        """What passing one row is expected to cost, beyond a perfect decision."""
        return self.rate * self.miss

    @property
    def if_flagged(self) -> Floats:
        return (1 - self.rate) * self.alarm

    def _claimed(self, score: Floats) -> Floats:
        if not self.scale.has_probability:
            return np.zeros_like(score)
        return logit(self.scale.probability(score), clip=1e-6)


@dataclass(frozen=True)
class Fit:
    """The mean curve, and its posterior draws, one to a row."""

    curve: Curve
    rate: Floats
    miss: Floats
    alarm: Floats


def fit_curve(bins: Histogram, scale: Scale, visible: Mask) -> Fit:
    """Fit to the ``visible`` bins and extend over the rest. Both classes must be present."""
    positive, negative = bins.positive_weight * visible, bins.negative_weight * visible
    positive_squares = bins.positive_weight_squares * visible
    negative_squares = bins.negative_weight_squares * visible
    x = axis(bins, scale)
    informative = np.cumsum(positive / positive.sum() + negative / negative.sum()) / 2
    basis = Basis.over(x, *x[np.searchsorted(informative, [0.005, 0.995])])

    # Weighted rows carry less information than their weight: this is by how much, near each bin.
    total = positive + negative
    rough = basis.local_ratio(positive, total)
    dispersion = (1 - rough) * basis.local_ratio(positive_squares, positive)
    dispersion += rough * basis.local_ratio(negative_squares, negative)
    if np.count_nonzero(total) > _FEW_SCORES or not visible.all():
        rate = draw_rates(basis, positive / dispersion, total / dispersion)
    else:
        rate = _unsmoothed(positive / dispersion, negative / dispersion, rough)
    miss = _stakes(
        basis,
        bins.miss * visible,
        bins.miss_squares * visible,
        positive,
        positive_squares,
        stream=1,
    )
    alarm = _stakes(
        basis,
        bins.alarm * visible,
        bins.alarm_squares * visible,
        negative,
        negative_squares,
        stream=2,
    )
    means = (np.broadcast_to(floats(each.mean), x.shape) for each in (rate, miss, alarm))
    return Fit(Curve(scale, bins.score, *means), rate.curves, miss.curves, alarm.curves)


def axis(bins: Histogram, scale: Scale) -> Floats:
    """Log-odds of what the score claims, or of its rank if it claims no probability."""
    if scale.has_probability:
        x = logit(scale.probability(bins.score))
    else:
        x = logit((np.cumsum(bins.rows) - bins.rows / 2) / bins.rows.sum())
    # Scores of exactly 0 or 1 are infinitely far out, and would tilt the whole line.
    steps = np.diff(x)
    steps[[0, -1][: len(steps)]] = np.minimum(steps[[0, -1][: len(steps)]], 1.0)
    return np.concatenate([[0.0], np.cumsum(steps)])


def _unsmoothed(positive: Floats, negative: Floats, rough: Floats) -> Draws:
    """Each bin's own beta posterior, with one row at the nearby ``rough`` rate as the prior."""
    rough = np.clip(rough, 1e-6, 1 - 1e-6)
    shape = (DRAWS, len(positive))
    rates = np.random.default_rng(0).beta(positive + rough, negative + 1 - rough, shape)
    return Draws(rates.mean(axis=0), rates)


def _stakes(
    basis: Basis,
    stake: Floats,
    squares: Floats,
    weight: Floats,
    weight_squares: Floats,
    stream: int,
) -> Draws:
    """Draws of the mean stake of one class in each bin; a single number if all rows share it."""
    mean = stake.sum() / weight.sum()
    spread = squares.sum() / weight_squares.sum() - mean**2
    if mean <= 0 or np.abs(stake - mean * weight).sum() <= 1e-9 * stake.sum():
        return Draws(np.full(1, mean), np.full((1, 1), mean, dtype=np.float32))
    dispersion = max(spread / mean**2, 1e-3) * weight_squares.sum() / weight.sum()
    relative = np.maximum(stake, 0) / mean / dispersion
    draws = draw_amounts(basis, relative, weight / dispersion, stream=stream)
    return Draws(draws.mean * mean, draws.curves * np.float32(mean))
