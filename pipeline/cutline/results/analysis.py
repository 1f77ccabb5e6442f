"""What ``cutline analyze --json`` gives."""

from collections.abc import Mapping
from typing import Self

from cutline.core.diagnosis import Diagnosis
from cutline.results.advice import (
    Effect,
    Gaps,
    Overrides,
    Recommendation,
    Record,
    Savings,
    SeparateCuts,
)


class Point(Record):
    """The outcome of one cut. A threshold of None beside a cost means "flag nobody".

    With a ``column``, each of its values has a cut of its own. ``fn`` and ``tn`` are the rows not
    flagged, the ``reviewed`` ones among them. What blocking hides is None.
    """

    threshold: float | None
    tp: int | float | None
    fp: int | float | None
    fn: int | float
    tn: int | float
    cost: float | None
    precision: float | None
    recall: float | None
    flag_rate: float | None
    null_reason: str | None
    column: str | None = None
    review_threshold: float | None = None
    reviewed: int | None = None

    @classmethod
    def of(cls, threshold: float | None, *counts: float, cost: float) -> Self:
        """``counts`` are ``tp``, ``fp``, ``fn`` and ``tn``."""
        tp, fp, fn, tn = (int(n) if float(n).is_integer() else n for n in counts)
        reasons = [
            ("no positives, so no recall", tp + fn),
            ("nobody flagged, so no precision", tp + fp),
        ]
        return cls(
            threshold=threshold,
            tp=tp,
            fp=fp,
            fn=fn,
            tn=tn,
            cost=cost,
            precision=min(tp / (tp + fp), 1) if tp + fp else None,
            recall=tp / (tp + fn) if tp + fn else None,
            flag_rate=(tp + fp) / sum(counts) if sum(counts) else None,
            null_reason="; ".join(reason for reason, total in reasons if not total) or None,
        )

    def with_policy(
        self, column: str | None, review_threshold: float | None, reviewed: int | None
    ) -> Self:
        more = {"column": column, "review_threshold": review_threshold, "reviewed": reviewed}
        return self.model_copy(update=more)


class Step(Record):
    """One step of the isotonic reliability curve: scores from ``low`` to ``high``."""

    low: float
    high: float
    weight: float
    rate: float


class Figures(Record):
    """Costs are totals over the labelled rows, and ``best`` is the exact optimum in hindsight.

    ``cost_bayes`` is the cost at the Bayes threshold; with per-row costs, at each row's own.
    ``held_out`` scores the advice by five-fold cross-validation.
    """

    rows: int
    labelled: int
    positives: int
    bayes_threshold: float | None
    cost_bayes: float | None
    naive: Point | None
    current: Point | None
    threshold_assumed: bool = False
    best: Point | None
    recommended: Recommendation
    at_recommended: Point | None = None
    held_out: Savings | None
    diagnosis: Diagnosis | None
    calibration: Gaps
    reliability: list[Step]
    blind: bool
    warnings: list[str]
    overrides: Overrides | None = None
    effect: Effect | None = None
    rows_rejected: int = 0
    segments: Mapping[str, "Figures"] = {}
    separate_cuts: list[SeparateCuts] = []
