"""What one cut would have done on a window of days."""

from typing import Literal

from cutline.results.advice import Record

CutName = Literal["in_use", "chosen", "advice", "naive", "best"]


class CutResult(Record):
    """Weighted totals in hindsight over some ``days``. No ``threshold`` means "flag nobody".

    With a ``column``, each of its values has a cut of its own instead. ``flagged`` is set where
    the rows can be counted, with or without an outcome. ``capacity`` limits the reviews of a day.
    """

    name: CutName
    threshold: float | None
    days: int = 1
    cost: float
    tp: float
    fp: float
    fn: float
    tn: float
    column: str | None = None
    review_threshold: float | None = None
    reviewed: float | None = None
    flagged: float | None = None
    capacity: float | None = None

    @property
    def cost_per_day(self) -> float:
        return self.cost / self.days

    @property
    def flag_rate(self) -> float:
        flagged = self.tp + self.fp if self.flagged is None else self.flagged
        return flagged / (self.tp + self.fp + self.fn + self.tn)

    @property
    def recall(self) -> float | None:
        return self.tp / (self.tp + self.fn) if self.tp + self.fn else None

    @property
    def precision(self) -> float | None:
        # Allowing for a treatment can leave the false alarms below zero by chance.
        return min(self.tp / (self.tp + self.fp), 1) if self.tp + self.fp else None
