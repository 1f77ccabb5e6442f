"""Findings in the score's own units, as ``status`` and ``analyze`` both report them."""

from dataclasses import asdict
from typing import Self

from pydantic import BaseModel, ConfigDict

from cutline.core.advice import Advice, ReasonCode, Verdict
from cutline.core.calibration import Calibration
from cutline.core.diagnosis import CostSplit, WrongSide
from cutline.core.scale import Scale

# The segment that is the whole model.
ALL = "all"


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Recommendation(Record):
    """The advised ``threshold``, with a 95% interval and the cuts within 1% of its cost.

    A bound is None where the range runs on to "flag nobody". ``saving`` and ``extra_flagged``
    compare with the cut in use by the fitted curve: a day's worth in a status, and the whole
    data's in an analysis. ``reason_code`` is the ``reason`` in a form for programs to test.
    It is ``provisional`` if it rests on days whose outcomes are still arriving.
    """

    advice: Verdict
    reason: str
    reason_code: ReasonCode | None = None
    threshold: float | None = None
    low: float | None = None
    high: float | None = None
    near_low: float | None = None
    near_high: float | None = None
    saving: float | None = None
    extra_flagged: float | None = None
    binding_limit: str | None = None
    limit_cost: float | None = None
    provisional: bool = False

    @classmethod
    def of(cls, advice: Advice, scale: Scale, *, reason: str, days: int) -> Self:
        def share(total: float | None) -> float | None:
            return None if total is None else total / days

        low, high = [scale.outward(cut) for cut in (advice.low, advice.high)][:: scale.sign]
        near = [scale.outward(cut) for cut in (advice.near_low, advice.near_high)][:: scale.sign]
        return cls(
            advice=advice.verdict,
            reason=reason,
            reason_code=advice.reason.code,
            threshold=scale.outward(advice.cut),
            low=low,
            high=high,
            near_low=near[0],
            near_high=near[1],
            saving=share(advice.saving),
            extra_flagged=share(advice.extra_flagged),
            binding_limit=advice.binding,
            limit_cost=share(advice.limit_cost),
        )


class Gaps(Record):
    """Calibration and ranking. ``gap`` is the observed outcome rate minus the predicted.

    ``brier = mcb - dsc + unc``. The ``cost_`` three split the cost of the Bayes cut the same way,
    in hindsight; scores that claim no probability use the cut in use.
    """

    base_rate: float | None = None
    gap: float | None = None
    gap_at_cut: float | None = None
    ece: float | None = None
    log_loss: float | None = None
    brier: float | None = None
    mcb: float | None = None
    dsc: float | None = None
    unc: float | None = None
    cost_mcb: float | None = None
    cost_dsc: float | None = None
    cost_unc: float | None = None
    auc: float | None = None
    average_precision: float | None = None
    wrong_side_share: float | None = None
    surrogate_gap: float | None = None

    @classmethod
    def of(
        cls,
        calibration: Calibration | None,
        gap_at_cut: float | None,
        split: CostSplit | None,
        wrong: WrongSide | None,
    ) -> Self:
        return cls(
            **(vars(calibration) if calibration else {}),
            **({f"cost_{name}": cost for name, cost in asdict(split).items()} if split else {}),
            gap_at_cut=gap_at_cut,
            wrong_side_share=wrong.share if wrong else None,
            surrogate_gap=wrong.surrogate_gap if wrong else None,
        )


class Savings(Record):
    """What following the advice saved on rows it had not seen. Negative is a loss.

    ``against_trivial`` compares with the cheaper of flagging all and flagging nobody, and
    ``against_bayes`` is the price of the calibration gap.
    """

    against_current: float | None
    against_naive: float | None
    against_trivial: float
    against_bayes: float | None


class SeparateCuts(Record):
    """What a cut for each value of a column saved on one shared cut, on rows neither had seen."""

    column: str
    saving: float
    standard_error: float | None
    pays: bool
