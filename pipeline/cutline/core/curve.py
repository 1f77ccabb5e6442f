"""The smooth picture of a window: at each score, the outcome rate and what a mistake costs."""

from dataclasses import dataclass

import numpy as np

from cutline.core.arrays import Floats, Mask, expit, floats, logit
from cutline.core.histogram import Histogram
from cutline.core.scale import Scale
from cutline.core.spline import DRAWS, Basis, fit_draws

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
        """The curve at other scores. Past its ends, its distance from the scores' claim holds."""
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
    x = _axis(bins, scale)
    informative = np.cumsum(positive / positive.sum() + negative / negative.sum()) / 2
    basis = Basis.over(x, *x[np.searchsorted(informative, [0.005, 0.995])])

    # Weighted rows carry less information than their weight: this is by how much, near each bin.
    total = positive + negative
    rough = basis.local_ratio(positive, total)
    dispersion = (1 - rough) * basis.local_ratio(positive_squares, positive)
    dispersion += rough * basis.local_ratio(negative_squares, negative)
    if np.count_nonzero(total) > _FEW_SCORES or not visible.all():
        rate = fit_draws(basis, positive / dispersion, total / dispersion, "logit", stream=0)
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
    # Where few rows back a stake, its draws are wild, and a plain mean would follow the wildest.
    stakes = (np.exp(np.log(s).mean(axis=0)) if len(s) > 1 else s[0] for s in (miss, alarm))
    means = (np.broadcast_to(floats(mean), x.shape) for mean in (rate.mean(axis=0), *stakes))
    return Fit(Curve(scale, bins.score, *means), rate, miss, alarm)


def _axis(bins: Histogram, scale: Scale) -> Floats:
    """Log-odds of what the score claims, or of its rank if it claims no probability."""
    if scale.has_probability:
        x = logit(scale.probability(bins.score))
    else:
        x = logit((np.cumsum(bins.rows) - bins.rows / 2) / bins.rows.sum())
    # Scores of exactly 0 or 1 are infinitely far out, and would tilt the whole line.
    steps = np.diff(x)
    steps[[0, -1][: len(steps)]] = np.minimum(steps[[0, -1][: len(steps)]], 1.0)
    return np.concatenate([[0.0], np.cumsum(steps)])


def _unsmoothed(positive: Floats, negative: Floats, rough: Floats) -> Floats:
    """Each bin's own rate, with one row's worth of its neighbourhood's as the prior."""
    rough = np.clip(rough, 1e-6, 1 - 1e-6)
    shape = (DRAWS, len(positive))
    return np.random.default_rng(0).beta(positive + rough, negative + 1 - rough, shape)


def _stakes(
    basis: Basis,
    stake: Floats,
    squares: Floats,
    weight: Floats,
    weight_squares: Floats,
    stream: int,
) -> Floats:
    """Draws of the mean stake of one class in each bin; a single number if all rows share it."""
    mean = stake.sum() / weight.sum()
    spread = squares.sum() / weight_squares.sum() - mean**2
    if mean <= 0 or np.abs(stake - mean * weight).sum() <= 1e-9 * stake.sum():
        return np.full((1, 1), mean, dtype=np.float32)
    dispersion = max(spread / mean**2, 1e-3) * weight_squares.sum() / weight.sum()
    relative = np.maximum(stake, 0) / mean / dispersion
    draws = fit_draws(basis, relative, weight / dispersion, "log", stream=stream)
    draws *= np.float32(mean)
    return draws
