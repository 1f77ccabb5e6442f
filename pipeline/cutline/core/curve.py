"""The fitted picture of a window: at each score, the outcome rate and what a mistake costs.

Weighted rows count as ``sum(w)^2 / sum(w^2)`` plain ones, their effective number (Kish 1965).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from cutline.core.arrays import Floats, Mask, divide, expit, floats, logit, summed
from cutline.core.draws import DRAWS, Draws, draw_amounts, draw_rates
from cutline.core.histogram import Histogram
from cutline.core.scale import Scale
from cutline.core.spline import Basis

# With this few distinct scores, each has rows enough to stand on its own.
_FEW_SCORES = 12
# Windows are padded to a multiple of this many bins, and those of one width are fitted together.
# The width follows from the window alone, so even its rounding is the same in any stack.
_PADDING = 64


@dataclass(frozen=True)
class Curve:
    """By ``score``: the outcome ``rate``, and the mean stake of a ``miss`` and an ``alarm``."""

    scale: Scale
    score: Floats
    rate: Floats
    miss: Floats
    alarm: Floats

    def at(self, score: Floats) -> Curve:
        """The curve at other scores. Past its ends, it runs parallel to the claimed log-odds."""
        miss, alarm = (np.interp(score, self.score, stake) for stake in (self.miss, self.alarm))
        return Curve(self.scale, score, self.rate_at(score), miss, alarm)

    def rate_at(self, score: Floats | float) -> Floats:
        return expit(self._claimed(floats(score)) + np.interp(score, self.score, self._offset))

    @cached_property
    def if_passed(self) -> Floats:
        """What passing one row is expected to cost, beyond a perfect decision."""
        return self.rate * self.miss

    @cached_property
    def if_flagged(self) -> Floats:
        return (1 - self.rate) * self.alarm

    @cached_property
    def _offset(self) -> Floats:
        return logit(self.rate) - self._claimed(self.score)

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
    return next(fit_curves([(bins, visible)], scale))


def fit_curves(windows: Sequence[tuple[Histogram, Mask]], scale: Scale) -> Iterator[Fit]:
    """The same for many windows, each with its visible bins, and far faster than one by one."""
    for width, stack in groupby(windows, lambda each: -(-len(each[0]) // _PADDING) * _PADDING):
        yield from _fit_stack(list(stack), scale, width)


def _fit_stack(windows: list[tuple[Histogram, Mask]], scale: Scale, width: int) -> Iterator[Fit]:
    x, sums = np.zeros((len(windows), width)), np.zeros((2, 4, len(windows), width))
    for at, (bins, visible) in enumerate(windows):
        x[at, : len(bins)] = axis(bins, scale)
        sums[:, :, at, : len(bins)] = visible * np.array(
            [
                [bins.positive_weight, bins.positive_weight_squares, bins.miss, bins.miss_squares],
                [
                    bins.negative_weight,
                    bins.negative_weight_squares,
                    bins.alarm,
                    bins.alarm_squares,
                ],
            ]
        )
    (positive, positive_squares, *_), (negative, negative_squares, *_) = sums
    informative = (positive / summed(positive) + negative / summed(negative)).cumsum(axis=1) / 2
    low, high = (x[np.arange(len(x)), (informative >= q).argmax(axis=1)] for q in (0.005, 0.995))
    basis = Basis.over(x, low, high, np.array([len(bins) for bins, _ in windows]))

    # Weighted rows carry less information than their weight: this is by how much, near each bin.
    total = positive + negative
    rough = basis.local_ratio(positive, total)
    heavy = basis.local_ratio(negative_squares, negative)
    # A hold-out may show no positive, and its negatives then tell how heavy one would have been.
    alike = positive * divide(negative_squares, negative, otherwise=heavy)
    likely = heavy * basis.local_ratio(positive_squares, alike)
    dispersion = (1 - rough) * np.maximum(basis.local_ratio(positive_squares, positive), likely)
    dispersion += rough * heavy
    smooth = (np.count_nonzero(total, axis=1) > _FEW_SCORES) | [
        not seen.all() for _, seen in windows
    ]
    rates = draw_rates(
        basis.take(smooth), *(each[smooth] / dispersion[smooth] for each in (positive, total))
    )
    misses, alarms = _stakes(basis, sums[0], stream=1), _stakes(basis, sums[1], stream=2)
    for at, (bins, _) in enumerate(windows):
        if smooth[at]:
            rate = next(rates)
        else:
            own = positive[at] / dispersion[at], negative[at] / dispersion[at], rough[at]
            rate = _unsmoothed(*(each[: len(bins)] for each in own))
        draws = rate, next(misses), next(alarms)
        curve = Curve(scale, bins.score, *(floats(each.mean) for each in draws))
        yield Fit(curve, *(each.curves for each in draws))


def axis(bins: Histogram, scale: Scale) -> Floats:
    """Log-odds of what the score claims, or of its rank if it claims no probability."""
    if scale.has_probability:
        x = logit(scale.probability(bins.score))
    else:
        x = logit((np.cumsum(bins.rows) - bins.rows / 2) / bins.rows.sum())
    # Scores of exactly 0 or 1 are infinitely far out, and would tilt the whole line.
    steps = x - np.concatenate([x[:1], x[:-1]])
    for end in (min(1, len(x) - 1), -1):
        steps[end] = min(steps[end], 1.0)
    return floats(steps.cumsum())


def _unsmoothed(positive: Floats, negative: Floats, rough: Floats) -> Draws:
    """Each bin's own beta posterior, with one row at the nearby ``rough`` rate as the prior."""
    rough = np.clip(rough, 1e-6, 1 - 1e-6)
    shape = (DRAWS, len(positive))
    rates = np.random.default_rng(0).beta(positive + rough, negative + 1 - rough, shape)
    return Draws(rates.mean(axis=0), rates)


def _stakes(basis: Basis, sums: Floats, stream: int) -> Iterator[Draws]:
    """For each window, draws of one class's mean stake in each bin, or one if all rows share it."""
    weight, stake = sums[0], sums[2]
    all_weight, all_stake = summed(weight), summed(stake)
    mean = all_stake / all_weight
    varies = ((mean > 0) & (summed(np.abs(stake - mean * weight)) > 1e-9 * all_stake))[:, 0]
    if varies.any():
        # The mean square is weighted as the mean is, or one heavy row could hide all the spread.
        square = summed(weight * divide(sums[3], sums[1])) / all_weight
        usual, spread = mean[varies], (square - mean**2)[varies]
        heavy = basis.local_ratio(sums[1], weight)[varies]
        dispersion = np.maximum(spread / usual**2, 1e-3) * heavy
        relative = np.maximum(stake[varies], 0) / usual / dispersion
        rows = weight[varies] / dispersion
        amounts = draw_amounts(basis.take(varies), relative, rows, stream=stream)
    for at, (level, bins) in enumerate(zip(mean[:, 0], basis.bins.tolist(), strict=True)):
        if varies[at]:
            # Past the class's last row the stake stays level, as a trend there can grow unchecked.
            draws, held = next(amounts), np.arange(bins).clip(*weight[at].nonzero()[0][[0, -1]])
            yield Draws(
                draws.mean[held] * level, draws.curves.take(held, axis=1) * np.float32(level)
            )
        else:
            yield Draws(np.full(bins, level), np.array([[level]], dtype=np.float32))
