"""What a page is about: a model, a segment and a range of days, as the URL gives them."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from urllib.parse import urlencode

import polars as pl

from cutline.core.histogram import Histogram
from cutline.evaluate.calendar import comparable
from cutline.evaluate.window import Window, judge_days
from cutline.results.advice import ALL
from cutline.results.status import Incident, ModelStatus, Standing
from cutline.settings import Model, Terms
from cutline.text.format import per_day
from cutline_dashboard.snapshot import Snapshot
from cutline_sql import query

_DEFAULT_DAYS = 180


@dataclass(frozen=True)
class Scope:
    snapshot: Snapshot
    status: ModelStatus
    segment: str = ALL
    start: date | None = None
    end: date | None = None

    @classmethod
    def of(cls, snapshot: Snapshot, values: Mapping[str, str]) -> "Scope":
        """A model or segment that the history lacks gives way to the first, or to the whole."""
        models = snapshot.by_attention
        status = next((each for each in models if each.model == values.get("model")), models[0])
        segment = values.get("segment", ALL)
        start, end = (_day(values.get(name, "")) for name in ("from", "to"))
        return cls(snapshot, status, segment if segment in status.segments else ALL, start, end)

    @property
    def per(self) -> str:
        return per_day(self.status.days_between_scores)

    def link(self, path: str, **changes: str) -> str:
        values = {"model": self.name, "segment": self.segment, "from": self.start, "to": self.end}
        return f"{path}?{urlencode({k: v for k, v in (values | changes).items() if v})}"

    @property
    def name(self) -> str:
        return self.status.model

    @property
    def model(self) -> Model:
        return self.snapshot.models[self.name]

    @property
    def today(self) -> date:
        return self.snapshot.status.as_of + timedelta(1)

    @property
    def last(self) -> date:
        return min(self.end or self.today, self.today)

    @property
    def superseded(self) -> bool:
        """Whether the range ends before a retrain, so that it says nothing about today's cut."""
        return self.last < self.model.comparable_from(self.today)

    @property
    def terms(self) -> Terms:
        return self.model.terms_on(self.last if self.superseded else self.today)

    @property
    def assumed(self) -> bool:
        """Whether no threshold is set, and the naive cut stands in."""
        return self.status.threshold_assumed

    @property
    def standing(self) -> Standing:
        return self.status.segments.get(self.segment, self.status)

    @property
    def incidents(self) -> list[Incident]:
        mine = (each for each in self.snapshot.incidents if each.model == self.name)
        return [each for each in mine if self.segment == ALL or each.segment in (ALL, self.segment)]

    @cached_property
    def daily(self) -> pl.DataFrame:
        days = self.view("daily")
        days = days.filter(pl.col("day").is_between(self.start or date.min, self.end or date.max))
        return days if self.start else days.tail(_DEFAULT_DAYS)

    @property
    def span(self) -> dict[str, date]:
        return {"first": self.daily["day"][0], "last": self.daily["day"][-1]}

    @cached_property
    def window_days(self) -> tuple[date, ...]:
        """The settled days in range; with no range chosen, those that the advice rests on."""
        settled = self.view("daily").filter("settled", pl.col("day") <= self.last)
        if settled.is_empty():
            return ()
        first = self.start or settled["window_from"][-1]
        return tuple(comparable(self.model, settled["day"].to_list(), first, self.last))

    def view(self, name: str) -> pl.DataFrame:
        return self.frame(f"SELECT * FROM {name} WHERE model = $model AND segment = $segment")

    def frame(self, sql: str, **values: object) -> pl.DataFrame:
        return self.snapshot.frame(sql, model=self.name, segment=self.segment, **values)

    def window(self, model: Model | None = None, terms: Terms | None = None) -> Window | None:
        """The window's days judged as the job would, under today's settings or under others."""
        days = self.window_days
        if not days:
            return None
        sums = self.frame(query("pooled_bins"), first=days[0], last=days[-1], days=days)
        bins = Histogram(*(column.to_numpy() for column in sums))
        return judge_days(bins, days, model or self.model, terms or self.terms)


def _day(text: str) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat(text)
    return None
