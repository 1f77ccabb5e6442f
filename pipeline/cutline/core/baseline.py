"""A fitted baseline, and how far other rows stray from it.

The baseline gives each bin an outcome rate ``p``. The change tested for is one shift ``d`` in the
log-odds of every row. With ``n`` labelled rows and ``y`` positives in a bin, and a weight ``k``::

    observed = sum(k * y)        expected = sum(k * n * p)        total = sum(k * n)
    information = sum(k * n * p * (1 - p))

These are the terms of the score test for an intercept in a logistic model (Cox 1958, "Two further
applications of a model for binary regression"). Real rows vary more than binomial ones, so the
likelihood is discounted as a quasi-likelihood is (Wedderburn 1974), by a larger variance::

    variance = sum(k^2 * n * p * (1 - p) * spread) + wobble * information^2

The ``spread`` is what unequal weights and stakes add. The ``wobble`` is the variance of the
log-odds from day to day, as the baseline's own days showed it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from cutline.core.advice import Advice
from cutline.core.arrays import Floats, Ints, divide, expit, floats, logit, sums_from
from cutline.core.blocking import visible_bins
from cutline.core.calibration import auc, auc_variance
from cutline.core.curve import Curve
from cutline.core.diagnosis import effective_counts
from cutline.core.histogram import Histogram
from cutline.core.limits import ROUNDING, within
from cutline.core.question import Question
from cutline.core.sweep import FLAG_NOBODY, cost_curve

# "overall" has k = 1. "near" counts each row by its stake, and has k = exp(-z^2 / 2), where z is
# the row's distance in log-odds from the best cut: only a change there moves that cut.
# "review" is the same about the best review cut.
Reach = Literal["near", "review", "overall"]

# Real days differ by at least this much, even when a short baseline happens not to show it.
_LEAST_WOBBLE = 0.1
_LEAST_AUC_WOBBLE = 0.01
_DOUBTED_WOBBLE = 0.16


@dataclass(frozen=True)
class Residual:
    """Observed against expected positives. Sums over days add up, field by field.

    ``information`` is how fast the expectation grows with a shift in log-odds, and ``variance``
    is that of observed minus expected.
    """

    observed: float = 0.0
    expected: float = 0.0
    total: float = 0.0
    information: float = 0.0
    variance: float = 0.0

    @property
    def shift(self) -> float:
        """The shift that explains the positives: their log odds ratio, over the dilution.

        The observed count is kept a little away from none and all, where the ratio is infinite.
        """
        floor = min(self.expected, self.total - self.expected) / 50
        observed = min(max(self.observed, floor), self.total - floor)
        ratio = observed * (self.total - self.expected) / (self.expected * (self.total - observed))
        return math.log(ratio) / self._dilution

    @property
    def shift_variance(self) -> float:
        return self.variance / self.information**2

    def log_likelihood_ratio(self, shift: float) -> float:
        """The evidence for this shift against none, discounted for the true variance.

        For the pooled rate ``q = expected / total`` and the diluted shift ``s``, the binomial
        ratio is ``observed * s - total * ln(1 + q * (e^s - 1))``, as in Steiner et al. (2000),
        "Monitoring surgical performance using risk-adjusted cumulative sum charts".
        """
        if self.information <= 0:
            return 0.0
        pooled = shift * self._dilution
        grown = math.log1p(self.expected / self.total * math.expm1(pooled))
        discount = self.information / (self._dilution * self.variance)
        return (self.observed * pooled - self.total * grown) * discount

    @property
    def _dilution(self) -> float:
        """A shift of every row's log-odds moves their pooled log-odds by only this share of it."""
        return self.information / (self.expected * (1 - self.expected / self.total))


@dataclass(frozen=True)
class Outcome:
    """The best cut after a shift, and the loss from staying at the baseline's best cut.

    The loss is given as a share of the least cost, and as an amount for each row.
    """

    cut: float
    loss_share: float
    loss_per_row: float


@dataclass(frozen=True)
class _Days:
    """The ``bins`` of several days end to end, and how many of them each day has."""

    bins: Histogram
    sizes: Ints

    def sum(self, *values: Floats) -> Floats:
        """Each of some values by bin, summed by day."""
        sums, filled = np.zeros((len(values), len(self.sizes))), self.sizes > 0
        starts = (self.sizes.cumsum() - self.sizes)[filled]
        sums[:, filled] = [np.add.reduceat(each, starts) for each in values]
        return sums

    def sampling(self, kernel: Floats, rate: Floats) -> Floats:
        """Each day's mean weight of a row, with each bin counted by its share of the variance."""
        bins, share = self.bins, kernel**2 * rate * (1 - rate)
        squares = bins.positive_weight_squares + bins.negative_weight_squares
        return divide(*self.sum(share * squares, share * bins.labelled_weight))

    def spread(self, weighed: list[Floats]) -> Floats:
        """By class and day, how much weights and stakes inflate the variance of the class's sum.

        For rows of weight ``w`` and relative stake ``s``, it is ``sum((w * s)^2) * sum(w) /
        sum(w * s)^2``, which is 1 if every ``w`` and ``s`` is 1 (compare Kish's design effect).
        """
        kernel, *by_class = *weighed, self.bins.positive_weight, self.bins.negative_weight
        sums, squares, weights = self.sum(*(kernel * v for v in by_class)).reshape(3, 2, -1)
        return divide(squares * weights, sums**2)


class Baseline:
    """The days that later ones are compared with.

    ``cut`` is their best cut and ``auc`` their AUC. ``own`` holds their residuals against their
    own fit, whose variance is the baseline's share of the error in any comparison.
    """

    def __init__(
        self, bins: Histogram, days: list[Histogram], question: Question, advice: Advice
    ) -> None:
        """``advice`` is that of ``bins``, the sum of ``days``, and must have a curve."""
        assert advice.curve
        self.curve, self._bins, self.question = advice.curve, bins, question
        sides, self._reviews = self._sides(self.curve), None
        if advice.band and advice.band.worth and advice.cut is not None:
            self._reviews = question.population(bins) @ bins.newly_flagged(
                advice.cut, advice.band.cut
            )
        self._places = {reach: place for reach, (place, _) in self._cheapest(0.0).items()}
        self.cut = self.after(0.0).cut
        self._centres = {
            reach: float(_cost_odds(sides[reach])[min(place, len(bins) - 1)])
            for reach, place in self._places.items()
        }
        self._reaches: tuple[Reach, ...] = (*sides, "overall")
        whole = _Days(bins, np.array([len(bins)]))
        self._spreads = {
            reach: whole.spread(self._weighed(bins, self.curve, reach)) for reach in self._reaches
        }
        self._sampling = {
            reach: whole.sampling(self._weighed(bins, self.curve, reach)[0], self.curve.rate)
            for reach in self._reaches
        }
        self._wobble = dict.fromkeys(self._reaches, 0.0)
        by_day = self.daily_residuals(days) if days else []
        for reach in self._reaches:
            seen = [each[reach] for each in by_day if each[reach].information > 0]
            errors = [(each.observed - each.expected) / each.information for each in seen]
            wobble = between_days(errors, [each.shift_variance for each in seen])
            self._wobble[reach] = max(wobble, _LEAST_WOBBLE**2)
        self.own = {
            reach: pooled([each[reach] for each in by_day], self._wobble[reach])
            for reach in self._reaches
        }

        self.auc, self.auc_variance = self._area(bins, None) or (0.5, math.inf)
        self._auc_wobble = 0.0
        areas = [area for area in map(self.area, days) if area]
        wobble = between_days([a - self.auc for a, _ in areas], [v for _, v in areas])
        self._auc_wobble = max(wobble, _LEAST_AUC_WOBBLE**2)

    def residuals(self, bins: Histogram) -> dict[Reach, Residual]:
        """These rows' positives against the baseline's, among rows whose outcomes can be seen."""
        return self.daily_residuals([bins])[0]

    def daily_residuals(self, days: Sequence[Histogram]) -> list[dict[Reach, Residual]]:
        """The same for each of several days, worked out together."""
        bins = Histogram.joined([each.evened() for each in days])
        seen = np.concatenate([visible_bins(each, self.question.blind) for each in days])
        seen &= bins.labelled_weight > 0
        day = np.arange(len(days)).repeat([len(each) for each in days])
        joined = _Days(bins.where(seen), np.bincount(day[seen], minlength=len(days)))
        curve = self.curve.at(joined.bins.score)
        found = zip(*(self._residuals(joined, curve, each) for each in self._reaches), strict=True)
        return [dict(zip(self._reaches, each, strict=True)) for each in found]

    def kernel(self, curve: Curve, reach: Reach | None = None) -> Floats:
        """How near the curve's scores are to one best cut, or to either, from 0 to 1."""
        sides = self._sides(curve)
        gaps = [
            _cost_odds(sides[each]) - self._centres[each] for each in ([reach] if reach else sides)
        ]
        return floats(np.exp(-np.square(gaps).min(axis=0) / 2))

    def doubt(self, reach: Reach) -> float:
        """How much more days may vary than a short baseline showed, as a variance in log-odds."""
        return max(_DOUBTED_WOBBLE**2 - self._wobble[reach], self._wobble[reach] / 3)

    def area(self, bins: Histogram) -> tuple[float, float] | None:
        """The AUC of these rows, and its variance if nothing has changed."""
        found = self._area(bins, self.auc)
        return found and (found[0], found[1] + self._auc_wobble)

    def after(self, shift: float, reach: Reach | None = None) -> Outcome:
        """What this shift in log-odds would do to the baseline's rows, at one cut or at both."""
        bins, found = self._bins, self._cheapest(shift)
        best = found[reach or "near"][0]
        cut = float(bins.edge[best]) if best < len(bins) else FLAG_NOBODY
        losses = {
            each: float(costs[self._places[each]] - costs[place])
            for each, (place, costs) in found.items()
        }
        if self._reviews is not None:
            loss = abs(sum(losses.values()))
        else:
            loss = sum(abs(losses[each]) for each in losses if reach in (None, each))
        least = abs(sum(costs[place] for place, costs in found.values()))
        return Outcome(cut, float(divide(loss, least)), loss / float(bins.rows.sum()))

    def _sides(self, curve: Curve) -> dict[Reach, Curve]:
        if self.question.review is None:
            return {"near": curve}
        upper, lower = self.question.review.side_curves(curve)
        return {"near": upper, "review": lower}

    def _cheapest(self, shift: float) -> dict[Reach, tuple[int, Floats]]:
        """For each of the best cuts after a shift, its place, and the cost at every place."""
        bins, population = self._bins, self.question.population(self._bins)
        rate = expit(logit(self.curve.rate) + shift)
        costs = {
            reach: cost_curve(population * (1 - rate) * side.alarm, population * rate * side.miss)
            for reach, side in self._sides(self.curve).items()
        }
        allowed = within(costs["near"], self.question.met(bins, rate))
        allowed = allowed if np.isfinite(allowed).any() else costs["near"]
        places = {reach: int(each.argmin()) for reach, each in costs.items()}
        places["near"] = int(allowed.argmin())
        if self._reviews is not None:
            # The band is full, so each cut fixes how far down the reviews can reach.
            above = sums_from(population)
            lowest = np.searchsorted(-above, -above - self._reviews * (1 + ROUNDING))
            starts = np.minimum(np.maximum(lowest, places["review"]), np.arange(len(above)))
            places["near"] = int((allowed + costs["review"][starts]).argmin())
            places["review"] = int(starts[places["near"]])
        return {reach: (place, costs[reach]) for reach, place in places.items()}

    def _area(self, bins: Histogram, expected: float | None) -> tuple[float, float] | None:
        """A day whose sample caught no heavy positive has a low AUC, and must not seem sure of it.

        So a row counts as no lighter than one of the baseline's, or than the sample makes likely.
        """
        weights, squares = self._by_class(bins)
        area = auc(*weights)
        if area is None:
            return None
        totals = weights.sum(axis=1)
        positives, negatives = totals / np.maximum(squares / totals, self._row_weights)
        if (bins.negative_weight_squares != bins.negative_weight).any():
            seen = bins.where(weights.any(axis=0))
            positives = min(positives, effective_counts(seen, self.curve.at(seen.score).rate)[0])
        return area, float(auc_variance(min(expected or area, 0.99), positives, negatives))

    @cached_property
    def _row_weights(self) -> Floats:
        weights, squares = self._by_class(self._bins)
        return divide(squares, weights.sum(axis=1))

    def _by_class(self, bins: Histogram) -> tuple[Floats, Floats]:
        """The visible positives' and negatives' weights by bin, and their summed squares."""
        blind, cut = self.question.blind, self.question.cut
        # If the cut has since been lowered, later days show no outcomes above it.
        seen = visible_bins(bins, blind if blind is None or cut is None else min(blind, cut))
        squares = np.array([bins.positive_weight_squares, bins.negative_weight_squares]) @ seen
        return np.array([bins.positive_weight, bins.negative_weight]) * seen, squares

    def _residuals(self, days: _Days, curve: Curve, reach: Reach) -> list[Residual]:
        weighed = kernel, positive, negative, *_ = self._weighed(days.bins, curve, reach)
        rows, rate = kernel * days.bins.labelled_weight, curve.rate
        binomial = rows * rate * (1 - rate)
        # A day with one huge amount is noisier than the baseline, and so counts for less.
        # So does one whose rows are sampled more thinly, even if the sample holds no positive.
        thinner = divide(days.sampling(kernel, rate), self._sampling[reach]).clip(1)
        spreads = np.maximum(self._spreads[reach] * thinner, days.spread(weighed))
        noise = days.sum(kernel * binomial * (1 - rate), kernel * binomial * rate)
        expected, total, information = days.sum(rows * rate, rows, binomial)
        positives, negatives = days.sum(kernel * positive, kernel * negative)
        variance = (spreads * noise).sum(axis=0) + self._wobble[reach] * information**2
        observed = total * divide(positives, positives + negatives)
        sums = np.array([observed, expected, total, information, variance])
        sums[:, (information < 1e-9) | (positives + negatives <= 0)] = 0
        return [Residual(*each) for each in sums.T.tolist()]

    def _weighed(self, bins: Histogram, curve: Curve, reach: Reach) -> list[Floats]:
        """Each bin's kernel, its two classes in units of the usual row, and their squares."""
        if reach == "overall":
            squares = bins.positive_weight_squares, bins.negative_weight_squares
            return [np.ones(len(bins)), bins.positive_weight, bins.negative_weight, *squares]
        return [
            self.kernel(curve, reach),
            np.maximum(divide(bins.miss, curve.miss), 0),
            np.maximum(divide(bins.alarm, curve.alarm), 0),
            divide(bins.miss_squares, curve.miss**2),
            divide(bins.alarm_squares, curve.alarm**2),
        ]


def pooled(residuals: list[Residual], wobble: float = 0.0) -> Residual:
    """The sum of some days' residuals, with each day's wobble added to the variance."""
    sums = np.sum([[*vars(each).values()] for each in [Residual(), *residuals]], axis=0)
    sums[-1] += wobble * sum(each.information**2 for each in residuals)
    return Residual(*sums.tolist())


def _cost_odds(curve: Curve) -> Floats:
    """Log of the cost of passing a row over that of flagging it: zero where the cut belongs."""
    return np.log(np.maximum(curve.if_passed, 1e-300) / np.maximum(curve.if_flagged, 1e-150))


def between_days(errors: Floats | list[float], variances: Floats | list[float]) -> float:
    """The variance between days beyond sampling noise (DerSimonian and Laird 1986).

    With weights ``w = 1 / variance`` and ``Q = sum(w * (error - weighted mean)^2)``, it is
    ``(Q - (days - 1)) / (sum(w) - sum(w^2) / sum(w))``.
    """
    if len(errors) < 3:
        return 0.0
    weights = 1 / np.array(variances)
    scatter = weights @ (np.array(errors) - np.average(errors, weights=weights)) ** 2
    return float(
        divide(scatter - len(errors) + 1, weights.sum() - weights @ weights / weights.sum())
    )
