"""Findings in the score's own units, as ``status`` and ``analyze`` both report them."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict

from cutline.core.advice import Advice, ReasonCode, Verdict
from cutline.core.calibration import Calibration
from cutline.core.diagnosis import CostSplit, WrongSide
from cutline.core.scale import Scale

# The segment that is the whole model.
ALL = "all"


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class SparedByClass(Record):
    """Of the stakes above the cut, the share that is passed among each class."""

    positives: float
    negatives: float


class Recommendation(Record):
    """The advised ``threshold``, with a 95% interval and the cuts within 1% of its cost.

    A bound is None where the range runs on to "flag nobody". ``saving`` and ``extra_flagged``
    compare with the cut in use by the fitted curve: a day's worth in a status, and the whole
    data's in an analysis. For a move, ``saving_low`` to ``saving_high`` is a 95% interval for the
    saving. ``reason_code`` is the ``reason`` in a form for programs to test.
    It is ``provisional`` if it rests on days whose outcomes are still arriving. Savings allow
    for the share of the rows above the cut that is ``spared``, as by a hold-out. If the log shows
    that people pass one class more than the other, they go by ``spared_by_class``.

    Where cuts go by segment, ``thresholds`` has those that should change, the verdict and the
    savings are for all of them, and ``threshold`` is the best single cut. With a review band,
    ``reviewed`` is the rows that the advice sends there, and ``review_worth`` is what room
    for one more would save. The advice would have gone over a limit on volume on ``overflow_days``
    of the ``recent_days``.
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
    saving_low: float | None = None
    saving_high: float | None = None
    extra_flagged: float | None = None
    binding_limit: str | None = None
    limit_cost: float | None = None
    provisional: bool = False
    spared: float = 0.0
    spared_by_class: SparedByClass | None = None
    thresholds: dict[str, dict[str, float | None]] | None = None
    review_in_use: float | None = None
    review_threshold: float | None = None
    review_low: float | None = None
    review_high: float | None = None
    reviewed: float | None = None
    review_worth: float | None = None
    overflow_days: int | None = None
    recent_days: int | None = None

    @property
    def has_several_cuts(self) -> bool:
        return self.thresholds is not None or self.review_in_use is not None

    @property
    def saving_is_unsure(self) -> bool:
        """Whether the saving rests on young days, or might be no saving at all."""
        return self.provisional or (self.saving_low or 0) < 0 < (self.saving_high or 0)

    @classmethod
    def of(cls, advice: Advice, scale: Scale, *, reason: str, days: int) -> Self:
        def share(total: float | None) -> float | None:
            return None if total is None else total / days

        low, high = [scale.outward(cut) for cut in (advice.low, advice.high)][:: scale.sign]
        near = [scale.outward(cut) for cut in (advice.near_low, advice.near_high)][:: scale.sign]
        more: dict[str, Any] = {}
        if band := advice.band:
            ends = [scale.outward(cut) for cut in (band.low, band.high)][:: scale.sign]
            more |= {"review_threshold": scale.outward(band.cut), "reviewed": band.rows / days}
            more |= {"review_low": ends[0], "review_high": ends[1], "review_worth": band.worth}
        if advice.overflow:
            more |= {"overflow_days": advice.overflow.days, "recent_days": advice.overflow.recent}
        return cls(
            **more,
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
            **({f"cost_{name}": cost for name, cost in vars(split).items()} if split else {}),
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
    against_trivial: float | None
    against_bayes: float | None


class SeparateCuts(Record):
    """What a cut for each value of a column saved on one shared cut, on rows neither had seen.

    In a status it is a total over so many settled ``days``.
    """

    column: str
    saving: float
    standard_error: float | None
    pays: bool
    days: int | None = None


class Overrides(Record):
    """The ``rows`` whose logged action was not the policy's, of which some were ``flagged``.

    ``cost`` is what they added to the policy's own, on the ``priced`` ones, which have an outcome
    and a weight. Weights show that ``held_out`` of the rows are a random sample, which added
    ``held_out_cost``. With no weights to tell, any of them ``may_be_held_out``.
    In a status they are totals over the latest ``days``, and from three days on ``low`` to ``high``
    is the 95% interval of what the rows outside the sample added.
    """

    rows: int
    share: float
    flagged: int
    priced: int
    cost: float | None
    held_out: int = 0
    held_out_cost: float = 0.0
    may_be_held_out: bool = False
    low: float | None = None
    high: float | None = None
    days: int | None = None


class Effect(Record):
    """The share of positives that flagging ``prevents``, by the rows ``held_out`` above the cut.

    ``low`` to ``high`` is a 95% interval. ``off`` says that the ``declared`` share is far outside.
    """

    prevents: float
    low: float
    high: float
    held_out: int
    declared: float | None
    off: bool
