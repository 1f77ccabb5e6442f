"""The settings at the top of the file."""

from datetime import UTC, date, datetime
from pathlib import Path
from typing import Literal, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import ByteSize, Field, field_validator, model_validator

from cutline.deadline import RUN_MINUTES, SOURCE_MINUTES
from cutline.errors import UsageError
from cutline.settings.cron import next_run
from cutline.settings.fields import Minutes, Options, Place, Table, Texts
from cutline.settings.model import Model
from cutline.settings.model_tables import Notify


class Dashboard(Table):
    proxy_login: bool = False
    hosts: Texts = ()


class Spark(Table):
    """These keep their ``${NAME}`` until Spark starts, and are never shown or stored."""

    master: str | None = Field(default=None, repr=False)
    options: Options = Field(default={}, repr=False)


class Settings(Table):
    store: Place = "cutline-data"
    timezone: str = "UTC"
    schedule: str = "0 2 * * *"
    source_timeout_minutes: Minutes = SOURCE_MINUTES
    run_timeout_minutes: Minutes = RUN_MINUTES
    notify: Notify = Field(default_factory=Notify)
    dashboard: Dashboard = Field(default_factory=Dashboard)
    memory_limit: ByteSize = Field(default=ByteSize(2 * 10**9), ge=10**9)
    engine: Literal["duckdb", "spark"] = "duckdb"
    spark: Spark = Field(default_factory=Spark)
    models: dict[str, Model] = Field(min_length=1)
    _file: Path

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except ZoneInfoNotFoundError, ValueError, OSError:
            raise ValueError(
                f'{name!r} is not a time zone; write one like "Europe/Paris"'
            ) from None
        return name

    @field_validator("schedule")
    @classmethod
    def _valid_cron(cls, schedule: str) -> str:
        next_run(schedule, datetime.now(UTC))
        return schedule

    @model_validator(mode="after")
    def _sources_suit_the_engine(self) -> Self:
        for name, model in self.models.items():
            for role, source in (("scores", model.scores), ("outcomes", model.outcomes)):
                if problem := source.unsuited_to(self.engine):
                    raise ValueError(f"models.{name}.{role}: {problem}")
        return self

    def name_or_only(self, name: str | None) -> str:
        """The name that was given, or else that of the only model."""
        if name is None and len(self.models) != 1:
            raise UsageError(f"Name a model. Choose from: {', '.join(self.models)}.")
        return next(iter(self.models)) if name is None else name

    def model_named(self, name: str) -> Model:
        if name not in self.models:
            raise UsageError(f"There is no model {name!r}. Choose from: {', '.join(self.models)}.")
        return self.models[name]

    @property
    def today(self) -> date:
        return datetime.now(ZoneInfo(self.timezone)).date()

    def notify_for(self, model: str) -> Notify:
        """A model's own values replace those at the top of the file."""
        own = self.models[model].notify
        return self.notify.model_copy(update=own.model_dump(exclude_unset=True) if own else {})

    @property
    def file(self) -> Path:
        return self._file

    @property
    def folder(self) -> Path:
        """What relative paths are relative to."""
        return self._file.parent

    @property
    def store_folder(self) -> Path:
        return self.folder / Path(self.store).expanduser()
