"""Keeping one segment's baseline, and testing each settled day against it."""

from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cache, cached_property

from pydantic import TypeAdapter

from cutline.core.baseline import Baseline, Reach, Residual
from cutline.core.drift import Event, Excess, Monitor, Sensitivity, Topic, Watch
from cutline.core.histogram import Histogram
from cutline.evaluate.calendar import Calendar
from cutline.evaluate.out_of_sample import Rule
from cutline.evaluate.series import Series
from cutline.evaluate.window import Case, Window, case_of, judge
from cutline.settings import Model

# A baseline with too few outcomes keeps growing, up to this many windows.
LONGEST_BASELINE = 10
_DAYS_AT_ONCE = 32


@dataclass
class Memory:
    """A segment's state after a settled day, stored so that the next night can go on from it.

    ``reset`` is the change or acceptance that began the present baseline, which is complete once
    ``baseline_to`` is set. ``restart`` is when the last drift began or ended, and no window
    reaches back past it.
    """

    reset: date = date.min
    baseline_from: date = date.min
    baseline_to: date | None = None
    restart: date = date.min
    monitor: Monitor = field(default_factory=Monitor)

    @staticmethod
    def loads(text: str) -> Memory:
        return _memories().validate_json(text)

    def dumps(self) -> str:
        return _memories().dump_json(self, exclude_defaults=True).decode()

    def baseline_days(self, calendar: Calendar, before: date) -> list[date]:
        days = calendar.between(self.baseline_from, self.baseline_to or before - timedelta(1))
        return days[-LONGEST_BASELINE * calendar.model.window_days :]


@cache
def _memories() -> TypeAdapter[Memory]:
    return TypeAdapter(Memory)


@dataclass(frozen=True)
class _BaselineDays:
    """They are fitted only when asked, which a night that settles no day seldom does."""

    case: Case
    days: list[date]
    series: Series

    @cached_property
    def window(self) -> Window:
        return next(judge([self.case]))

    @cached_property
    def fitted(self) -> Baseline | None:
        window, costs = self.window, self.case.terms.costs.cells
        if window.advice.curve is None:
            return None
        by_day = [self.series.on(each).repriced(costs) for each in self.days]
        return Baseline(window.bins, by_day, window.question, window.advice)


@dataclass
class Watcher:
    """Fits a segment's baseline when one is due, and runs the drift tests on its settled days.

    ``turns`` has the start of each change that young days had shown when a new baseline began.
    """

    calendar: Calendar
    series: Series
    memory: Memory
    turns: dict[date, date] = field(default_factory=dict)
    _days: _BaselineDays | None = None
    _residuals: dict[date, dict[Reach, Residual]] = field(default_factory=dict)

    @property
    def baseline(self) -> Baseline | None:
        return self._days.fitted if self._days else None

    @property
    def baseline_case(self) -> Case | None:
        return self._days.case if self._days else None

    @property
    def baseline_window(self) -> Window | None:
        return self._days.window if self._days else None

    def prepare(self, day: date) -> None:
        """Begin a new baseline if one is due by this day, and take it up once it is complete."""
        calendar, memory = self.calendar, self.memory
        reset = calendar.last_reset(day)
        if reset != memory.reset:
            turns = (since for start, since in self.turns.items() if start <= reset)
            memory.restart = max([memory.restart, *turns])
            # The days since the last drift already show the new normal, so no time is spent blind.
            restart = max(memory.restart, calendar.model.comparable_from(day))
            known = calendar.window(reset - timedelta(1), restart)
            changed = any(memory.reset < start <= day for start in calendar.changes)
            # Accepting a baseline leaves the cut as it is, and so also what it loses.
            kept: dict[Topic, Watch] = {
                k: v for k, v in memory.monitor.watches.items() if k == "excess" and not changed
            }
            first = known[0] if known else reset
            self.memory = memory = Memory(reset, first, None, memory.restart, Monitor(kept))
            self._days, self._residuals = None, {}
        days = [] if self._days else memory.baseline_days(calendar, day)
        if len(days) >= calendar.model.window_days:
            bins, terms = self.series.over(days), calendar.terms_on(day)
            case = case_of(bins, days, calendar.model, terms, segment=calendar.segment)
            found = _BaselineDays(case, days, self.series)
            if memory.baseline_to or found.fitted:
                self._days, memory.baseline_to = found, days[-1]

    def test_baseline(self, day: date, bins: Histogram, streams: int) -> list[Event]:
        if self.baseline is None:
            return []
        if day not in self._residuals:
            days = self.calendar.between(day, date.max)[:_DAYS_AT_ONCE]
            found = self.baseline.daily_residuals([self.series.on(each) for each in days])
            self._residuals = dict(zip(days, found, strict=True))
        sensitivity = sensitivity_of(self.calendar.model, streams)
        events = self.memory.monitor.test_baseline(
            day, bins, self._residuals[day], self.baseline, sensitivity
        )
        for event in events:
            if event.topic == "drift":
                self.memory.restart = event.since
        return events

    def test_excess(
        self, day: date, bins: Histogram, advised: Rule | None, window: Window, streams: int
    ) -> list[Event]:
        cut = window.question.cut
        if cut is None or advised is None or advised.cut is None or window.pressed:
            return []
        if window.blind and advised.cut > cut:
            return []
        sides = zip(window.question.sides(bins), advised.cuts, strict=False)
        excess = Excess.total([Excess.of(*side, theirs) for side, theirs in sides])
        return self.memory.monitor.test_excess(
            day, excess, window.advice, sensitivity_of(self.calendar.model, streams)
        )


def sensitivity_of(model: Model, streams: int) -> Sensitivity:
    alerts = model.alerts
    budget, days = alerts.false_alarms_per_year, model.window_days
    return Sensitivity(alerts.min_loss, alerts.min_loss_per_day, budget, streams, days)
