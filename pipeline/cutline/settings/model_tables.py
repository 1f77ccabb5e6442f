"""The tables of settings that stand within a model's own."""

from datetime import date, datetime
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from cutline.core.scale import ScoreKind
from cutline.settings.fields import Cost, ErrorCost, RowsADay, Share, Table, Texts, Thresholds


class Band(Table):
    """The rows that go to review. A dated change gives only the values that it alters."""

    threshold: float | None = None
    cost: float | None = Field(default=None, ge=0, le=1e15)
    catches: Share | None = None
    capacity: RowsADay | None = None


class Decision(Table):
    """The column that logs what was done with each row, and what its values mean."""

    model_config = ConfigDict(validate_by_name=True)

    column: str = Field(min_length=1)
    flag: Texts = Field(min_length=1)
    review: Texts = ()
    passed: Texts = Field(default=(), alias="pass")

    @property
    def actions(self) -> dict[str, str]:
        """The action of each listed value, whose letter case does not matter."""
        listed = {"flag": self.flag, "review": self.review, "pass": self.passed}
        return {v.strip().lower(): action for action, values in listed.items() for v in values}

    @model_validator(mode="after")
    def _check(self) -> Self:
        for action, values in (("flag", self.flag), ("review", self.review)):
            for value in values:
                if (other := self.actions[value.strip().lower()]) != action:
                    raise ValueError(f"{value!r} is listed under both {action} and {other}")
        return self


class Challenger(Table):
    """Another score on the same rows: a column, or the rows that are marked with a version."""

    score: str | None = Field(default=None, min_length=1)
    version: Annotated[str, BeforeValidator(str)] | None = None
    score_kind: ScoreKind | None = None
    low_is_positive: bool | None = None
    trained_weight: float | None = Field(default=None, ge=1e-9, le=1e9)


class Change(Challenger):
    """What holds from a date on. ``by``, ``note`` and ``recorded_at`` are only for the record."""

    start: date = Field(alias="from")
    threshold: float | None = None
    thresholds: Thresholds | None = None
    review: Band | None = None
    cost_fn: ErrorCost | None = None
    cost_fp: ErrorCost | None = None
    cost_tp: Cost | None = None
    cost_tn: Cost | None = None
    retrained: bool = False
    history_from: date | None = None
    by: str | None = None
    note: str | None = None
    recorded_at: datetime | None = None

    @property
    def promotes(self) -> bool:
        return self.score is not None or self.version is not None

    @property
    def binned_from(self) -> date:
        """The first day that advice on a promoted score may learn from."""
        return self.history_from or self.start

    @model_validator(mode="after")
    def _check(self) -> Self:
        about_score = self.altered.keys() & {*Challenger.model_fields, "history_from"}
        if about_score and not self.promotes:
            raise ValueError(f"{min(about_score)} goes with a new score, so give score too")
        if self.promotes and self.threshold is None:
            raise ValueError("a new score needs its own threshold")
        if self.binned_from > self.start:
            raise ValueError("history_from must not be after from")
        return self

    @property
    def altered(self) -> dict[str, Any]:
        """The settings that it gives."""
        return self.model_dump(
            exclude_defaults=True, exclude={"start", "by", "note", "recorded_at"}
        )


class Alerts(Table):
    min_loss: Share = 0.02
    min_loss_per_day: float = Field(default=0.0, ge=0)
    false_alarms_per_year: float = Field(default=0.1, ge=1e-6, le=100)
    max_cut_change: float | None = Field(default=None, gt=0)
    max_excess_per_day: float | None = Field(default=None, gt=0)
    max_gap: Share | None = None
    min_auc: Share | None = None


class Notify(Table):
    """URLs keep their ``${NAME}`` until a message is sent, and are never shown or stored."""

    urls: Texts = Field(default=(), repr=False)
    dashboard_url: str | None = None
