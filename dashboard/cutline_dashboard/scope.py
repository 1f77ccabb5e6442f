"""What a page is about: a model, a segment and a range of days, as the URL gives them."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

import polars as pl

from cutline.core.advice import ReasonCode
from cutline.core.capacity import Recent, last_weeks
from cutline.core.histogram import Histogram
from cutline.errors import UsageError
from cutline.evaluate.calendar import comparable
from cutline.evaluate.series import Series
from cutline.evaluate.together import together
from cutline.evaluate.window import Window, judge_days
from cutline.results.advice import ALL, Recommendation
from cutline.results.status import Incident, ModelStatus, Nowcast, Standing
from cutline.settings import Model, Policy, Terms
from cutline.store.windows import window_bins
from cutline.text.format import listed
from cutline.text.units import Units
from cutline_dashboard.snapshot import Snapshot
from cutline_sql import query

_DEFAULT_DAYS = 180
_SCORED = "SELECT day FROM day_advice WHERE model = $model AND segment = $all ORDER BY day"
# The columns of the daily and advice views that hold the fields of a recommendation.
_ADVICE = {
    "advice": "advice",
    "advice_reason": "reason",
    "recommended": "threshold",
    "recommended_low": "low",
    "recommended_high": "high",
    "saving_per_day": "saving",
    "extra_flagged_per_day": "extra_flagged",
    "binding_limit": "binding_limit",
    "limit_cost_per_day": "limit_cost",
    "provisional": "provisional",
    "recommended_review": "review_threshold",
}
_COSTS = {"cost": "in_use", "cost_naive": "naive", "cost_recommended": "recommended"}
_NIGHTLY = {f"nightly{end}": f"recommended{end}" for end in ("", "_low", "_high")}
_NIGHTLY |= {"nightly_advice": "advice"}


class ScopeError(UsageError):
    """The URL asks for something that the history does not have."""

    def __init__(self, problem: str, fix: str) -> None:
        super().__init__(f"{problem} {fix}")
        self.problem, self.fix = problem, fix


@dataclass(frozen=True)
class Scope:
    """``values`` are all that the URL holds, for a page that has boxes of its own."""

    snapshot: Snapshot
    status: ModelStatus
    segment: str = ALL
    start: date | None = None
    end: date | None = None
    values: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, snapshot: Snapshot, values: Mapping[str, str]) -> Scope:
        status, segment = snapshot.model_for(values), values.get("segment") or ALL
        if status is None:
            names = listed([each.model for each in snapshot.status.models])
            raise ScopeError(f"There is no model {values['model']!r}.", f"Choose from {names}.")
        if segment != ALL and segment not in status.segments:
            problem = f"{status.model} has no segment {segment!r}."
            raise ScopeError(problem, "Choose one under Segment.")
        start, end = (_day(name, values.get(name.lower(), "").strip()) for name in ("From", "To"))
        if start and end and start > end:
            raise ScopeError(f"From, {start}, is after To, {end}.", "Change or clear one of them.")
        return cls(snapshot, status, segment, start, end, values)

    def link(self, path: str) -> str:
        return f"{path}?{urlencode({'model': self.name})}"

    @property
    def name(self) -> str:
        return self.status.model

    @property
    def model(self) -> Model:
        """The settings that the figures rest on, or the file's if the model has never run."""
        return self.snapshot.models.get(self.name) or self.snapshot.settings.models[self.name]

    @property
    def units(self) -> Units:
        return Units(self.model.currency, self.status.days_between_scores)

    @property
    def past(self) -> bool:
        """Whether the dates end before the latest scores. Pages then show how things stood."""
        return bool(self.end and self.status.last_day and self.end < self.status.last_day)

    @cached_property
    def last(self) -> date:
        """The day whose cut, costs and advice are shown: today, or a past range's last advised."""
        if not (self.end and self.past):
            return self.snapshot.status.as_of + timedelta(1)
        era = pl.col("day").is_between(self.model.comparable_from(self.end), self.end)
        advised = self._days.filter(era, pl.col("settled") | pl.col("nightly_advice").is_not_null())
        return advised["day"][-1] if advised.height else self.end

    @property
    def terms(self) -> Terms:
        return self.model.terms_on(self.last)

    @property
    def policy(self) -> Policy:
        return self.terms.policy.within(self.segment)

    @property
    def threshold(self) -> float | None:
        return self.policy.threshold

    @property
    def assumed(self) -> bool:
        """Whether no threshold is set, and the naive cut stands in."""
        return self.policy.assumed and self.threshold is not None

    @cached_property
    def standing(self) -> Standing:
        """The job's advice: tonight's, or that on record for the end of a past range."""
        if not self.past:
            return self.status.segments.get(self.segment, self.status)
        blind = bool(self.window and self.window.blind)
        for row in self._settled.filter(day=self.last).to_dicts():
            return Standing(
                recommended=self._recommendation(row, "daily", day=self.last),
                window_from=row["window_from"],
                window_to=row["day"],
                diagnosis=row["diagnosis"],
                blind=blind,
            )
        for row in self.view("advice").filter("provisional", as_of=self.last).to_dicts():
            return Standing(
                recommended=self._recommendation(row, "advice", as_of=self.last), blind=blind
            )
        return Standing()

    @property
    def incidents(self) -> list[Incident]:
        mine = (each for each in self.snapshot.incidents if each.model == self.name)
        return [each for each in mine if self.segment == ALL or each.segment in (ALL, self.segment)]

    @cached_property
    def daily(self) -> pl.DataFrame:
        days = self._days.filter(
            pl.col("day").is_between(self.start or date.min, self.end or date.max)
        )
        return days if self.start else days.tail(max(_DEFAULT_DAYS, self.model.window_days))

    @cached_property
    def costed(self) -> pl.DataFrame:
        """The days for totals and means, with a cost on those where by chance none was held out."""
        if not self.model.hides_outcomes:
            return self.daily
        days = self.daily
        costs = self.frame(query("day_costs"), models=(self.name,), all=ALL)
        for column, policy in _COSTS.items():
            own = costs.filter(segment=self.segment, policy=policy)
            found = pl.col("day").replace_strict(own["day"], own["cost"], default=None)
            days = days.with_columns(pl.coalesce(column, found))
        return days

    @property
    def span(self) -> dict[str, date]:
        return {"first": self.daily["day"][0], "last": self.daily["day"][-1]}

    @property
    def nowcast(self) -> Nowcast | None:
        """The young days that tonight's advice rests on, unless dates choose settled ones."""
        return None if self.start or self.past else self.standing.nowcast

    @cached_property
    def window_days(self) -> tuple[date, ...]:
        """The settled days in range; with no first day chosen, those that the advice rests on."""
        if self.nowcast:
            days = self.view("daily")["day"]
            return tuple(
                days.filter(days.is_between(self.nowcast.first_day, self.nowcast.last_day))
            )
        if self._settled.is_empty():
            return ()
        first = self.start or self._settled["window_from"][-1]
        return tuple(comparable(self.model, self._settled["day"].to_list(), first, self.last))

    @cached_property
    def bins(self) -> Histogram:
        """The sum of the window's days, with young ones scaled up as the job did."""
        where = {"model": self.name, "segment": self.segment}
        return window_bins(self.snapshot.frame, self.window_days, young=bool(self.nowcast), **where)

    @cached_property
    def window(self) -> Window | None:
        return self.judge(self.model, self.terms)[self.segment] if self.window_days else None

    def judge(
        self,
        model: Model,
        terms: Terms,
        priced: Callable[[Histogram], Histogram] = lambda bins: bins,
    ) -> dict[str, Window]:
        """Judge the window's days as the job would, whatever their prices and limits.

        The other segments are there too, if the advice for this one depends on them.
        """
        names = [ALL, *self.status.segments] if model.advises_jointly else [self.segment]
        scopes = (self if name == self.segment else replace(self, segment=name) for name in names)
        windows, latest = {}, self.status.recommended
        for each in (each for each in scopes if each.window_days):
            doubt = each.frame(query("nowcast_bins"))["doubt"][0] if each.nowcast else 0.0
            windows[each.segment] = judge_days(
                priced(each.bins),
                each.window_days,
                model,
                terms,
                doubt,
                segment=each.segment,
                recent=each.recent_scores() if model.advises_jointly else None,
                suspected=self._suspected(each.segment),
                spared=latest.spared,
                drifted=latest.reason_code == "drifted" and not self.past,
            )
        return together(windows)

    def recent_scores(self) -> Recent | None:
        scored = self.snapshot.frame(_SCORED, model=self.name, all=ALL)["day"].to_list()
        days = tuple(last_weeks(comparable(self.model, scored, date.min, self.last)))
        bins = self.frame(query("day_bins"), days=days, segments=(self.segment,)) if days else None
        return None if bins is None else Series(bins.sort("day", "edge")).recent(days)

    def _suspected(self, segment: str) -> ReasonCode | None:
        """An effect of flagging that the whole model shows tonight holds for its segments too."""
        if segment == ALL or self.past or not self.status.blind or self.model.hides_outcomes:
            return None
        stepped = self.status.recommended.reason_code == "undeclared_step"
        return "undeclared_step" if stepped else "blind"

    def _recommendation(self, row: Mapping[str, Any], view: str, **when: date) -> Recommendation:
        """The advice in a row of a view, with the other cuts that were advised along with it."""
        values = {name: row[column] for column, name in _ADVICE.items() if column in row}
        if (column := self.policy.column) and self.segment == ALL:
            rows = self.frame(f"FROM {view} WHERE model = $model").filter(**when)
            moving = rows.filter(pl.col("advice").is_in(["move", "flag_nobody"]))
            cuts = {
                self.policy.value_of(n): c
                for n, c in moving.select("segment", "recommended").rows()
            }
            values["thresholds"] = {column: {v: c for v, c in cuts.items() if v is not None}}
        return Recommendation(**values, review_in_use=self.policy.review_threshold)

    def view(self, name: str) -> pl.DataFrame:
        return self.frame(f"SELECT * FROM {name} WHERE model = $model AND segment = $segment")

    def frame(self, sql: str, **values: object) -> pl.DataFrame:
        return self.snapshot.frame(sql, model=self.name, segment=self.segment, **values)

    @cached_property
    def _days(self) -> pl.DataFrame:
        """The daily view, with any provisional advice of each night in the ``nightly`` columns."""
        nightly = self.view("advice").filter("provisional").select(day="as_of", **_NIGHTLY)
        return self.view("daily").join(nightly, on="day", how="left", maintain_order="left")

    @cached_property
    def _settled(self) -> pl.DataFrame:
        return self.view("daily").filter("settled", pl.col("day") <= self.last)


def _day(label: str, text: str) -> date | None:
    if not text:
        return None
    if parts := re.fullmatch(r"([12]\d{3})[-/.](\d\d?)[-/.](\d\d?)", text):
        with suppress(ValueError):
            return date(*map(int, parts.groups()))
    raise ScopeError(f"{label} is {text!r}, which is not a date.", "Write one like 2026-03-31.")
