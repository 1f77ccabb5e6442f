"""Weighted counts of the positives on some days, and what a baseline expects of them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cutline.core.arrays import Floats, Mask, divide
from cutline.core.baseline import Baseline, between_days
from cutline.core.nowcast import FLAG, View
from cutline.core.provisional.finding import (
    LEAST_WOBBLE,
)

# Each probe is a weighted count of positives. By their stakes: those near the best cut, and those
# that were passed. Plainly: all of them, those near the best cut, and those among the low scores.
NEAR, MISSED, OVERALL, NEAR_COUNT, LOW, LOWEST = range(6)
_STAKED = np.arange(6) < 2
_LOW_QUANTILES = (0.85, 0.6)


@dataclass(frozen=True)
class Evidence:
    """Sums by probe and day, over the rows that the day's exposure stands for.

    With a probe's weight ``k`` on each row and the baseline's rate ``p``, ``expected`` sums
    ``k * p``, ``total`` sums ``k`` and ``information`` sums ``k * p * (1 - p)``. ``variance`` is
    that of ``observed`` if all rows weigh the same. Unequal weights and stakes multiply it by
    ``squares / first``. The weight that a positive should have, going by all the rows near it, is
    ``weighted / exposed``.
    """

    observed: Floats
    expected: Floats
    total: Floats
    negatives: Floats
    information: Floats
    variance: Floats
    first: Floats
    squares: Floats
    exposed: Floats
    weighted: Floats

    def map(self, change: Callable[[Floats], Floats]) -> Evidence:
        return Evidence(*map(change, vars(self).values()))

    @property
    def ratio(self) -> Floats:
        """Observed over expected, in units of what the negatives have at stake."""
        size = divide(self.observed + self.negatives, self.total, otherwise=1)
        return np.maximum(divide(self.observed, self.expected * size, otherwise=1), 0.02)


class Reference:
    """A baseline, with what its own days showed on each probe."""

    def __init__(self, baseline: Baseline, view: View) -> None:
        question = baseline.question
        cut = baseline.cut if question.cut is None else question.cut
        visible = math.inf if question.blind is None else min(question.blind, cut)
        self.baseline, self.cut, self._visible = baseline, cut, visible
        flagged = (view.actions == FLAG) & (view.bins.rows > 0)
        self._sampled_from = view.bins.edge[flagged.any(axis=0)].min(initial=cut)
        self._sample_weight = _heavier(view, flagged)
        rows = view.bins.rows.sum(axis=0).cumsum()
        edges = view.bins.edge[np.searchsorted(rows, np.array(_LOW_QUANTILES) * rows[-1])]
        passing = cut if question.review_cut is None else min(question.review_cut, cut)
        self._tops = np.minimum([cut, *edges], passing)
        bins = view.completed()
        mistakes = np.where(bins.flagged_by(cut), bins.alarm, bins.miss) @ (bins.score < visible)
        self.cost_per_row = float(mistakes / bins.rows.sum())
        days = self.evidence(view)
        whole = days.map(lambda sums: sums.sum(axis=1))
        self.ratio, self.spread = whole.ratio, divide(whole.squares, whole.first, otherwise=1)
        self.row_weight = divide(whole.weighted, whole.exposed, otherwise=1)
        noise = divide(days.variance, days.expected**2) * self.spread[:, None]
        errors = days.ratio / self.ratio[:, None] - 1
        wobble = [between_days(e[v > 0], v[v > 0]) for e, v in zip(errors, noise, strict=True)]
        self.wobble = np.maximum(np.array(wobble) * 4 / 3, LEAST_WOBBLE**2)
        # What the days clearly showed, which is all that an interval allows for.
        chance = float(np.median(noise[NEAR])) * math.sqrt(2 / len(view.days))
        self.shown_wobble = max(wobble[NEAR] - chance, 0)
        own = whole.variance * self.spread + self.wobble * (days.expected**2).sum(axis=1)
        self.variance = divide(own, whole.expected**2, otherwise=np.inf)

    def evidence(self, view: View) -> Evidence:
        """Each probe's sums, by probe and day."""
        bins = view.bins
        weight = bins.weight.sum(axis=0)
        score = divide(bins.score_sum.sum(axis=0), weight, otherwise=bins.edge.clip(-1e300))
        curve = self.baseline.curve.at(score)
        near, (passed, low, lowest) = self.baseline.kernel(curve), score < self._tops[:, None]
        # A row of a hold-out stands for many, but is no more evidence of a shift than any other.
        near = near / np.where(score < self._sampled_from, 1, self._sample_weight)
        kernels = np.array([near, passed * curve.miss, np.ones(len(near)), near, low, lowest])
        kernels *= score < self._visible
        exposed, rate = bins.labelled_weight, curve.rate

        def summed(power: int, staked: Floats, plain: Floats, unit: Floats) -> Floats:
            by_stake = divide(kernels[_STAKED] ** power, unit) @ staked.T
            return np.concatenate([by_stake, kernels[~_STAKED] ** power @ plain.T])

        miss, positives = bins.miss, bins.positive_weight
        observed, total = summed(1, miss, positives, curve.miss), kernels @ exposed.T
        negatives = total - observed
        if curve.alarm.min() > 0:
            negatives[NEAR] = bins.alarm @ (kernels[NEAR] / curve.alarm)
        settled = view.completeness * (kernels**2 * rate**2 @ exposed.T)
        poisson = kernels**2 * rate @ exposed.T
        return Evidence(
            observed=observed,
            expected=kernels * rate @ exposed.T,
            total=total,
            negatives=negatives,
            information=kernels * rate * (1 - rate) @ exposed.T,
            variance=poisson - settled,
            first=summed(2, miss, positives, curve.miss),
            squares=summed(2, bins.miss_squares, bins.positive_weight_squares, curve.miss**2),
            exposed=poisson,
            weighted=kernels**2 * rate @ bins.negative_weight_squares.T,
        )


def _heavier(view: View, cells: Mask) -> float:
    """How many times as heavy as the other rows those in some cells are, and at least 1."""
    squares, weight = view.every.weight_squares, view.every.weight
    own, others = (divide(squares[each].sum(), weight[each].sum()) for each in (cells, ~cells))
    return max(float(divide(own, others)), 1.0)
