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
_WIDTHS = (0.25, 0.4, 0.6, 0.9, 1.3, 2.0)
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
    if max(way * _plain_step(x, positives, rows, width) for width in (0.1, 0.2, 0.4)) < 0.5:
        return None
    found = None
    for width in _WIDTHS:
        found = _jump(x, positives, rows, width) or found
        if found and found[2] <= _PRECISE:
            break
    if found is None or way * found[1] < _SURE * found[2]:
        return None
    step = Step(cut, float(expit(found[0])), float(expit(found[0] + found[1])))
    return step if abs(step.fall) >= _MATERIAL else None


def _plain_step(x: Floats, positives: Floats, rows: Floats, width: float) -> float:
    """The rate just above the cut less that just below, in standard errors."""
    reach = max(width, float(np.abs(x).min()) * 1.001)
    sides = (x > 0) & (x < reach), (x < 0) & (x > -reach)
    hits, sizes = np.array(sides) @ positives, np.array(sides) @ rows
    if sizes.min() <= 0:
        return 0.0
    rate, (above, below) = hits.sum() / sizes.sum(), hits / sizes
    return float(divide(above - below, math.sqrt(max(rate * (1 - rate), 0) * (1 / sizes).sum())))


def _jump(
    x: Floats, positives: Floats, rows: Floats, width: float
) -> tuple[float, float, float] | None:
    """The log-odds just below the cut, their jump, and its standard error."""
    near = (np.abs(x) < width) & (rows > 0)
    x, positives, rows = x[near], positives[near], rows[near]
    fewest = min(int((x < 0).sum()), int((x > 0).sum()))
    if not fewest or min(positives[x < 0].sum(), (rows - positives).sum()) < 10:
        return None
    design = np.column_stack([np.ones(len(x)), x > 0, x][: 3 if fewest >= _SMOOTH else 2])
    fit = np.zeros(design.shape[1])
    fit[0] = logit(positives.sum() / rows.sum())
    # A faint prior keeps the jump finite where no positive lies above the cut.
    ridge = np.diag([0, 0.1, 0.1][: len(fit)])
    for _ in range(8):
        rate = expit(design @ fit)
        variance = rows * rate * (1 - rate)
        information = design.T * variance @ design + ridge + 1e-9 * np.eye(len(fit))
        gradient = design.T @ (positives - rows * rate) - ridge @ fit
        step = np.linalg.solve(information, gradient)
        fit += step.clip(-2, 2)
        if step @ step < 1e-18:
            break
    # Where the line fits badly, it is that much less to be trusted.
    group = np.floor(x / width * 4).astype(int) + 4
    errors, spread = (np.bincount(group, each) for each in (positives - rows * rate, variance))
    misfit = divide(errors**2, spread).sum() / max(np.count_nonzero(spread) - len(fit), 1)
    error = math.sqrt(np.linalg.inv(information)[1, 1] * max(misfit / 1.5, 1))
    return float(fit[0]), float(fit[1]), error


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
