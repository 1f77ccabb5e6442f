"""What ``cutline analyze --json`` gives."""

from collections.abc import Mapping

from cutline.core.diagnosis import Diagnosis
from cutline.results.advice import Gaps, Recommendation, Record, Savings, SeparateCuts


class Point(Record):
    """The outcome of one cut. A threshold of None beside a cost means "flag nobody"."""

    threshold: float | None
    tp: int | float
    fp: int | float
    fn: int | float
    tn: int | float
    cost: float
    precision: float | None
    recall: float | None
    flag_rate: float | None
    null_reason: str | None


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
    rows_rejected: int = 0
    segments: Mapping[str, "Figures"] = {}
    separate_cuts: list[SeparateCuts] = []
