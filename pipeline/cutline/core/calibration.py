"""How well scores match outcomes, and how well they rank.

Functions take groups in ascending order of score, as the weight of their positives and
negatives. Distinct scores give exact results, and a histogram's bins give close ones.
"""

from dataclasses import dataclass

import numpy as np

from cutline.core.arrays import EPSILON, Floats, Ints, expit, logit, sums_from

_ECE_GROUPS = 10
_TRUE = np.array([True])


@dataclass(frozen=True)
class Calibration:
    """``brier = mcb - dsc + unc`` (Dimitriadis, Gneiting and Jordan 2021).

    ``gap`` is the observed outcome rate minus the predicted. What needs a probability is None for
    scores that claim none, and what needs both classes is None without them.
    """

    base_rate: float
    unc: float
    dsc: float
    auc: float | None
    average_precision: float | None
    brier: float | None = None
    mcb: float | None = None
    log_loss: float | None = None
    ece: float | None = None
    gap: float | None = None


@dataclass(frozen=True)
class Steps:
    """An isotonic fit. Step i starts at group ``start[i]`` and holds this much of each class."""

    start: Ints
    positive: Floats
    negative: Floats

    @property
    def rate(self) -> Floats:
        return self.positive / (self.positive + self.negative)


def isotonic(positive: Floats, negative: Floats) -> Steps:
    """The non-decreasing outcome rate that fits best, by pooling adjacent violators (Ayer 1955).

    >>> isotonic(np.array([3.0, 0.0]), np.array([0.0, 1.0])).rate
    array([0.75])
    """
    start = np.arange(len(positive))
    while True:
        rises = positive[1:] * negative[:-1] > positive[:-1] * negative[1:]
        if np.count_nonzero(rises) == len(rises):
            return Steps(start, positive, negative)
        heads = np.concatenate([_TRUE, rises]).nonzero()[0]
        start = start[heads]
        positive, negative = np.add.reduceat(positive, heads), np.add.reduceat(negative, heads)


def assess(
    probability: Floats | None, positive: Floats, negative: Floats, *, steps: Steps | None = None
) -> Calibration:
    """Measure calibration and ranking. Every group must have some weight.

    With r the Brier score after isotonic recalibration, ``unc = base_rate * (1 - base_rate)``,
    ``mcb = brier - r`` and ``dsc = unc - r``. ECE is the mean absolute gap over ten groups of
    equal weight. Pass ``steps`` if the isotonic fit is already at hand.
    """
    positives, negatives = float(positive.sum()), float(negative.sum())
    total = positives + negatives
    steps = steps or isotonic(positive, negative)
    unc = positives * negatives / total**2
    recalibrated = float(steps.rate @ steps.negative) / total
    precision = _average_precision(positive, negative) if positives else None
    ranking = (
        positives / total,
        unc,
        max(unc - recalibrated, 0.0),
        auc(positive, negative),
        precision,
    )
    if probability is None:
        return Calibration(*ranking)
    brier = float(positive @ (1 - probability) ** 2 + negative @ probability**2) / total
    clipped = np.minimum(np.maximum(probability, EPSILON), 1 - EPSILON)
    weight = positive + negative
    excess = positive - weight * probability
    group = ((weight.cumsum() - weight / 2) * (_ECE_GROUPS / total)).astype(np.intp)
    return Calibration(
        *ranking,
        brier=brier,
        mcb=max(brier - recalibrated, 0.0),
        log_loss=-float(positive @ np.log(clipped) + negative @ np.log1p(-clipped)) / total,
        ece=float(np.abs(np.bincount(group, excess)).sum()) / total,
        gap=float(excess.sum()) / total,
    )


def auc(positive: Floats, negative: Floats) -> float | None:
    """The chance that a positive outscores a negative, with a tie as a half."""
    pairs = float(positive.sum() * negative.sum())
    return float(positive @ (negative.cumsum() - negative / 2)) / pairs if pairs else None


def auc_variance(area: float, positives: float, negatives: float) -> float:
    """The sampling variance of an AUC (Hanley and McNeil 1982)."""
    among_positives = (positives - 1) * (area / (2 - area) - area**2)
    among_negatives = (negatives - 1) * (2 * area**2 / (1 + area) - area**2)
    return (area * (1 - area) + among_positives + among_negatives) / (positives * negatives)


def _average_precision(positive: Floats, negative: Floats) -> float:
    caught = sums_from(positive)[:-1]
    return float(positive @ (caught / (caught + sums_from(negative)[:-1])) / caught[0])


def apparent_weight(
    probability: Floats, positive: Floats, negative: Floats, *, above: float, below: float = 0
) -> float | None:
    """The class weight that scores seem trained with, if one explains most of their error.

    A weight between ``below`` and ``above`` is not reported.
    """
    weight, claimed = positive + negative, logit(probability, clip=1e-6)
    most, least = (weight @ expit(claimed - np.log(max(each, 1e-9))) for each in (below, above))
    if least <= positive.sum() <= most:
        return None
    low, high = -12.0, 12.0
    for _ in range(20):
        middle = (low + high) / 2
        low, high = (
            (middle, high) if weight @ expit(claimed - middle) > positive.sum() else (low, middle)
        )
    as_declared = assess(probability, positive, negative)
    inverted = assess(expit(claimed - low), positive, negative)
    assert as_declared.mcb is not None and inverted.mcb is not None
    return float(np.exp(low)) if inverted.mcb < as_declared.mcb / 5 else None
