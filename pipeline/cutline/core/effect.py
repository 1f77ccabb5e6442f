"""Measuring how many positives flagging prevents: by a hold-out, or by the step at the cut."""

import math
from dataclasses import dataclass

import numpy as np

from cutline.core.arrays import Floats, divide, expit, logit
from cutline.core.curve import axis
from cutline.core.histogram import Histogram
from cutline.core.scale import Scale

# Standard errors that make a step sure. It is looked for every night, so this is well over 2.
_SURE = 3.3
# A smaller step moves the best cut too little to matter.
_MATERIAL = 0.1
# Half-widths in log-odds. The narrowest that is precise enough is least misled by a bend.
_WIDTHS = np.array([0.25, 0.4, 0.6, 0.9, 1.3, 2.0])
_PLAIN_WIDTHS = np.array([0.1, 0.2, 0.4])
_PRECISE = 0.055
# With fewer distinct scores on a side, the rate need not be smooth, so no slope is assumed.
_SMOOTH = 6


@dataclass(frozen=True)
class Step:
    """The outcome rate just ``below`` a cut and just ``above`` it."""

    cut: float
    below: float
    above: float

    @property
    def fall(self) -> float:
        """The share of positives that go missing at the cut. A rise is negative."""
        return 1 - self.above / self.below


def step_at(bins: Histogram, scale: Scale, cut: float, *, rising: bool = False) -> Step | None:
    """A sure fall in the outcome rate at a cut, or with ``rising`` a sure rise.

    This is a regression discontinuity (Imbens and Lemieux 2008): a logistic line through the bins
    near the cut, with a jump. Higher scores have higher rates, so a real fall must also show in
    the plain rates on either side, which a bend or a step elsewhere does not.
    """
    place, way = bins.place_of(cut), 1 if rising else -1
    if not 0 < place < len(bins):
        return None
    x = axis(bins, scale)
    x = x - (x[place - 1] + x[place]) / 2
    squares = bins.positive_weight_squares + bins.negative_weight_squares
    rows = np.zeros(len(bins))
    # Kish's effective number of rows, on each side apart, as a sample may stand for one of them.
    for side in (x < 0, x > 0):
        rows[side] = divide(
            bins.labelled_weight[side] * bins.labelled_weight[side].sum(), squares[side].sum()
        )
    if len(bins) > 10 * _SMOOTH and cut not in bins.edge:
        rows[np.searchsorted(bins.edge, cut) - 1] = 0
    positives = rows * divide(bins.positive_weight, bins.labelled_weight)
    if (way * _plain_steps(x, positives, rows)).max() < 0.5:
        return None
    jumps = _jumps(x, positives, rows)
    found = next((each for each in jumps if each[2] <= _PRECISE), jumps[-1] if jumps else None)
    if found is None or way * found[1] < _SURE * found[2]:
        return None
    step = Step(cut, float(expit(found[0])), float(expit(found[0] + found[1])))
    return step if abs(step.fall) >= _MATERIAL else None


def _plain_steps(x: Floats, positives: Floats, rows: Floats) -> Floats:
    """For a few widths, the rate just above the cut less that just below, in standard errors."""
    near = np.abs(x) < np.maximum(_PLAIN_WIDTHS, np.abs(x).min() * 1.001)[:, None]
    sides = np.array([near & (x > 0), near & (x < 0)])
    hits, sizes = sides @ positives, sides @ rows
    rate, (above, below) = divide(hits.sum(axis=0), sizes.sum(axis=0)), divide(hits, sizes)
    variance = np.maximum(rate * (1 - rate), 0) * divide(sizes.sum(axis=0), sizes.prod(axis=0))
    return divide(above - below, np.sqrt(variance))


def _jumps(x: Floats, positives: Floats, rows: Floats) -> list[list[float]]:
    """The log-odds just below the cut, their jump and its error, at each width with the rows."""
    used = (np.abs(x) < _WIDTHS[-1]) & (rows > 0)
    x, near = x[used], np.abs(x[used]) < _WIDTHS[:, None]
    positives, rows = near * positives[used], near * rows[used]
    fewest = np.minimum((near & (x < 0)).sum(axis=1), (near & (x > 0)).sum(axis=1))
    enough = (fewest > 0) & (np.minimum(positives @ (x < 0), (rows - positives).sum(axis=1)) >= 10)
    positives, rows, sloped = positives[enough], rows[enough], fewest[enough] >= _SMOOTH
    design = np.ones((len(rows), 3, len(x)))
    design[:, 1], design[:, 2] = x > 0, sloped[:, None] * x
    fit = np.outer(logit(positives.sum(axis=1) / rows.sum(axis=1)), [1, 0, 0])
    # A faint prior keeps the jump finite where no positive lies above the cut.
    ridge = np.array([0, 0.1, 0.1])
    for _ in range(8):
        rate = expit(np.vecmat(fit, design))
        errors, variance = positives - rows * rate, rows * rate * (1 - rate)
        inverse = np.linalg.inv(design * variance[:, None] @ design.mT + np.diag(ridge + 1e-9))
        step = np.matvec(inverse, np.matvec(design, errors) - ridge * fit)
        fit += step.clip(-2, 2)
        if np.vdot(step, step) < 1e-12:
            break
    # Where the line fits badly, it is that much less to be trusted.
    groups = np.floor(x / _WIDTHS[enough, None, None] * 4) == np.arange(-4, 4)[:, None]
    errors, spread = np.matvec(groups, errors), np.matvec(groups, variance)
    freedom = np.maximum(np.count_nonzero(spread, axis=1) - 2 - sloped, 1)
    misfit = divide(errors**2, spread).sum(axis=1) / freedom
    error = np.sqrt(inverse[:, 1, 1] * np.maximum(misfit / 1.5, 1))
    return [[*each] for each in zip(fit[:, 0], fit[:, 1], error, strict=True)]


def prevented(
    treated: float, held_out: float, variance: float
) -> tuple[float, float, float] | None:
    """The share of positives that flagging prevents, and its 95% interval.

    This is one minus the Mantel-Haenszel ratio of rates, ``treated / held_out``, whose terms are
    summed over days and bins. The variance of its log is ``variance / (treated * held_out)``
    (Greenland and Robins 1985).
    """
    if min(treated, held_out) < 5:
        return None
    ratio, spread = treated / held_out, math.exp(1.96 * math.sqrt(variance / treated / held_out))
    return 1 - ratio, 1 - ratio * spread, 1 - ratio / spread
