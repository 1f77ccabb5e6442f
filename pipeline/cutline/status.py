"""Where each model stands, as ``cutline status --json`` gives it."""

from datetime import date, datetime

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Costs(Record):
    """Totals over the latest ``window_days`` settled days, or unsettled ones if none has settled.

    ``best_threshold`` is the cheapest single cut in hindsight among the bin edges.
    """

    first_day: date
    last_day: date
    days: int
    settled: bool
    labelled: int
    cost: float | None
    cost_naive: float | None
    best_threshold: float | None
    best_cost: float


class ModelStatus(Record):
    model: str
    threshold: float | None = None
    naive_threshold: float | None = None
    costs: Costs | None = None
    last_day: date | None = None
    last_settled_day: date | None = None
    unsettled_days: int = 0
    rows_after_as_of: int = 0
    rows_rejected: int = 0
    outcomes_waiting: int = 0
    warnings: list[str] = []
    errors: list[str] = []


class Status(Record):
    as_of: date
    last_run_at: datetime
    models: list[ModelStatus]

    @property
    def failed(self) -> bool:
        return any(model.errors for model in self.models)
