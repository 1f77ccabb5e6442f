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
from cutline.results.cuts import CutResult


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
    def of(cls, result: CutResult) -> Self:
        """The job's result for a cut, with its rates written out and whole counts as integers."""
        counts = result.model_dump(include={"tp", "fp", "fn", "tn"})
        undefined = {
            "no positives, so no recall": result.recall,
            "nobody flagged, so no precision": result.precision,
        }
        return cls(
            **result.model_dump(include={"threshold", "cost", "column", "review_threshold"}),
            **{name: int(n) if n.is_integer() else n for name, n in counts.items()},
            precision=result.precision,
            recall=result.recall,
            flag_rate=result.flag_rate if sum(counts.values()) else None,
            reviewed=None if result.reviewed is None else round(result.reviewed),
            null_reason="; ".join(why for why, rate in undefined.items() if rate is None) or None,
        )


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
    segments: Mapping[str, Figures] = {}
    separate_cuts: list[SeparateCuts] = []
