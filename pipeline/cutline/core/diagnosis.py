"""What a fitted window says about the cut in use: gaps, the split of its cost, and a diagnosis."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from cutline.core.advice import Advice
from cutline.core.arrays import Floats, divide, logit
from cutline.core.calibration import Calibration, assess, auc_variance, isotonic
from cutline.core.curve import Curve
from cutline.core.doubts import Doubt, doubt
from cutline.core.histogram import Histogram
from cutline.core.scale import Scale
from cutline.core.surrogates import LossName, surrogate_gap

Diagnosis = Literal["healthy", "move the cut", "retrain", "the base rate changed"] | Doubt

_AUC_DROP = 0.03
_RATE_CHANGE = 0.2
_SURE = 3.0


@dataclass(frozen=True)
class CostSplit:
    """The cost of a cut as ``mcb - dsc + unc``, in hindsight.

    ``unc`` is the cheaper of flagging all and flagging nobody, ``dsc`` what the best cut saves on
    that, and ``mcb`` what the given cut loses to the best.
    """

    mcb: float
    dsc: float
    unc: float


@dataclass(frozen=True)
class WrongSide:
    """The share of rows a cut puts on the costlier side, and the mean gap over all rows."""

    share: float
    surrogate_gap: float


@dataclass(frozen=True)
class Quality:
    """What a diagnosis compares between two windows. The counts are effective ones."""

    calibration: Calibration
    positives: float
    negatives: float
    doubt: Doubt | None = None


def quality(bins: Histogram, scale: Scale) -> Quality | None:
    """The calibration and class counts of the rows with an outcome, if there are any."""
    bins = bins.where(bins.labelled_weight > 0)
    if not len(bins):
        return None
    probability = scale.probability(bins.score) if scale.has_probability else None
    steps = isotonic(bins.positive_weight, bins.negative_weight)
    calibration = assess(probability, bins.positive_weight, bins.negative_weight, steps=steps)
    rate = steps.rate.repeat(np.diff(steps.start, append=len(bins)))
    return Quality(calibration, *effective_counts(bins, rate), doubt(bins, scale))


def effective_counts(bins: Histogram, rate: Floats) -> tuple[float, float]:
    """How many equal positives and negatives are as precise as these (Kish 1965).

    That is a class's weight over the weight of its typical row, ``sum(w^2) / sum(w)``. A thin
    sample may happen to hold none of its heavy positives, and would then seem precise. So the
    typical positive is no lighter than it is where the ``rate`` expects positives.
    """
    positive, squares = bins.positive_weight, bins.positive_weight_squares
    weight = bins.labelled_weight
    typical = divide(squares + bins.negative_weight_squares, weight)
    expected = divide((rate * weight) @ typical, rate @ weight)
    thinner = max(float(divide(expected * positive.sum(), positive @ typical)), 1.0)
    return (
        float(divide(positive.sum() ** 2, squares.sum() * thinner)),
        float(divide(bins.negative_weight.sum() ** 2, bins.negative_weight_squares.sum())),
    )


def split_cost(cost: float, best_cost: float, bins: Histogram) -> CostSplit:
    unc = float(min(bins.if_flagged.sum(), bins.if_passed.sum()))
    return CostSplit(mcb=cost - best_cost, dsc=unc - best_cost, unc=unc)


def gap_at(cut: float, curve: Curve) -> float | None:
    """The fitted outcome rate at the cut, minus the probability that the score claims there."""
    if not curve.scale.has_probability or not curve.score[0] <= cut <= curve.score[-1]:
        return None
    return float(curve.rate_at(cut) - curve.scale.probability(cut))


def wrong_side(
    bins: Histogram, population: Floats, curve: Curve, cut: float, loss: LossName
) -> WrongSide | None:
    """The rows that this cut flags though passing is cheaper by the curve, or the reverse."""
    if (total := population.sum()) == 0:
        return None
    here = curve.at(bins.score)
    should_flag, should_pass = here.if_passed > here.if_flagged, here.if_passed < here.if_flagged
    # Few bins are on the wrong side, and only theirs is a gap.
    wrong = np.where(bins.flagged_by(cut), should_pass, should_flag).nonzero()[0]
    if not len(wrong):
        return WrongSide(0.0, 0.0)
    shares, (miss, alarm) = population[wrong] / total, (here.miss[wrong], here.alarm[wrong])
    gaps = surrogate_gap(here.rate[wrong], np.maximum(miss, 0), np.maximum(alarm, 0), loss=loss)
    return WrongSide(float(shares.sum()), float(shares @ gaps))


def diagnose(
    advice: Advice, now: Quality, baseline: Quality | None, *parts: tuple[Quality, Quality]
) -> Diagnosis | None:
    """Name what most needs attention: the ranking, a doubt, the base rate, or the cut.

    A change counts if it is both large and over three standard errors. The Brier score's
    discrimination term also falls with the base rate, so only a falling AUC says "retrain".
    A change also counts if it shows in one of the ``parts`` of the two windows.
    """
    if advice.curve is None:
        return now.doubt
    pairs = [(now, baseline), *parts] if baseline else []
    pairs = [pair for pair in pairs if all(q.positives > 0 and q.negatives > 0 for q in pair)]
    if any(_ranks_worse(*pair) for pair in pairs):
        return "retrain"
    if any(_rate_changed(*pair) for pair in pairs):
        return now.doubt or "the base rate changed"
    if now.doubt or advice.verdict == "none":
        return now.doubt
    return "healthy" if advice.verdict == "keep" else "move the cut"


def _ranks_worse(now: Quality, then: Quality) -> bool:
    new, old = now.calibration.auc, then.calibration.auc
    if new is None or old is None:
        return False
    variance = sum(auc_variance(old, each.positives, each.negatives) for each in (now, then))
    return old - new > max(_AUC_DROP, _SURE * math.sqrt(max(variance, 0)))


def _rate_changed(now: Quality, then: Quality) -> bool:
    new, old = (logit(each.calibration.base_rate) for each in (now, then))
    variance = sum(1 / each.positives + 1 / each.negatives for each in (now, then))
    return bool(abs(new - old) > max(_RATE_CHANGE, _SURE * math.sqrt(variance)))
