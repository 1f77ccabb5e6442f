"""Walking one segment forward through its days, as if each were the latest."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from operator import attrgetter

from pydantic import TypeAdapter

from cutline.core.blocking import visible_bins
from cutline.core.diagnosis import Diagnosis, diagnose
from cutline.core.histogram import Histogram
from cutline.evaluate.findings import describe_event
from cutline.evaluate.monitor import Memory, Watcher
from cutline.evaluate.window import Window, judge_days
from cutline.results.advice import Gaps, Recommendation
from cutline.settings import Terms

Row = dict[str, object]

_DAY = attrgetter("day")


@dataclass(frozen=True)
class Given:
    """The advice from the window that ended on ``day``. ``cut`` is inward."""

    day: date
    available_on: date
    cut: float | None
    flag_all_is_cheaper: bool
    restarted_on: date | None


@dataclass(frozen=True)
class Judged:
    days: list[date]
    window: Window
    diagnosis: Diagnosis | None
    gaps: Gaps

    @property
    def recommendation(self) -> Recommendation:
        return Recommendation.of(self.window.advice, self.window.model.scale, days=len(self.days))


@dataclass
class Walk:
    """``given`` is this segment's advice so far, and ``shared`` the whole model's."""

    name: str
    segment: str
    watcher: Watcher
    given: list[Given]
    shared: list[Given]
    latest: Judged | None = None
    events: list[Row] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._calendar, self._series = self.watcher.calendar, self.watcher.series
        self._model = self._calendar.model

    def resume(self, day: date) -> None:
        """Refit the settled day that the watcher's memory was stored with."""
        self.watcher.prepare(day)
        self.latest = self.judge(self._window(day), self._model.terms_on(day))

    def settled_day(self, day: date, streams: int) -> Row:
        """``streams`` is how many ways this segment's share of false alarms is split."""
        bins, watcher = self._series.on(day), self.watcher
        watcher.prepare(day)
        events = watcher.test_baseline(day, bins, streams)
        self.latest = judged = self.judge(self._window(day), self._model.terms_on(day))
        window, earlier = judged.window, self._available(self.given, day)
        events += watcher.test_excess(day, bins, earlier.cut if earlier else None, window, streams)
        for event in events:
            message = describe_event(event, self.name, self.segment, watcher, window, judged.days)
            self.events.append(
                vars(event) | {"segment": self.segment, "day": day, "message": message}
            )

        restart = watcher.memory.restart
        given = Given(
            day,
            max(self._calendar.settled_on[each] for each in judged.days),
            window.advice.cut,
            window.bins.flag_all_is_cheaper,
            None if restart == date.min else restart,
        )
        self.given.append(given)
        return {
            **vars(given),
            **self._walk_forward(day, bins),
            **_columns(judged),
            **_day_gap(bins, window),
            "memory": memories().dump_json(watcher.memory, exclude_defaults=True).decode(),
            "baseline_threshold": watcher.baseline
            and self._model.scale.outward(watcher.baseline.cut),
        }

    def unsettled_day(self, day: date, reason: str) -> Row:
        bins = self._series.on(day)
        return self._walk_forward(day, bins) | {
            "day": day,
            "advice": "none",
            "advice_reason": f"not settled: {reason}",
            "cost_provisional": self._provisional(day, bins),
        }

    def judge(self, days: list[date], terms: Terms) -> Judged:
        window = judge_days(self._series, days, self._model, terms)
        baseline = self.watcher.baseline_window
        then = baseline.quality if baseline and baseline.blind == window.blind else None
        diagnosis = diagnose(window.advice, window.quality, then) if window.quality else None
        return Judged(days, window, diagnosis, window.gaps(self._series.on(days[-1])))

    def _window(self, day: date) -> list[date]:
        """A drift of the whole model restarts each segment's window too."""
        place, memory = bisect_right(self.shared, day, key=_DAY), self.watcher.memory
        if place and self.shared is not self.given:
            memory.restart = max(memory.restart, self.shared[place - 1].restarted_on or date.min)
        return self._calendar.window(day, memory.restart)

    def _walk_forward(self, day: date, bins: Histogram) -> Row:
        """The day's cost under the advice that was there the morning it began."""
        if not bins.labelled.any():
            return {}
        own, shared = (self._available(advice, day) for advice in (self.given, self.shared))
        costs: Row = {}
        if own and own.cut is not None:
            costs["cost_recommended"] = bins.cost_at(own.cut)
            costs["cost_trivial"] = bins.trivial_cost(flag_all=own.flag_all_is_cheaper)
        if shared and shared.cut is not None:
            costs["cost_shared"] = bins.cost_at(shared.cut)
        return costs

    def _available(self, advice: list[Given], day: date) -> Given | None:
        earlier = (advice[i] for i in reversed(range(bisect_left(advice, day, key=_DAY))))
        latest = next((given for given in earlier if given.available_on < day), None)
        return latest if latest and latest.day >= self._model.comparable_from(day) else None

    def _provisional(self, day: date, bins: Histogram) -> float | None:
        if not self.latest or self.latest.days[-1] < self._model.comparable_from(day):
            return None
        terms = self._model.terms_on(day)
        if terms != self.latest.window.terms:
            self.latest = self.judge(self.latest.days, terms)
        return self.latest.window.expected_cost(bins)


@cache
def memories() -> TypeAdapter[Memory]:
    return TypeAdapter(Memory)


def _columns(judged: Judged) -> Row:
    advice = judged.recommendation
    return vars(judged.gaps) | {
        "window_from": judged.days[0],
        "window_days": len(judged.days),
        "blind": judged.window.blind,
        "advice": advice.advice,
        "advice_reason": advice.reason,
        "recommended": advice.threshold,
        "recommended_low": advice.low,
        "recommended_high": advice.high,
        "near_low": advice.near_low,
        "near_high": advice.near_high,
        "saving_per_day": advice.saving,
        "extra_flagged_per_day": advice.extra_flagged,
        "binding_limit": advice.binding_limit,
        "limit_cost_per_day": advice.limit_cost,
        "diagnosis": judged.diagnosis,
    }


def _day_gap(bins: Histogram, window: Window) -> Row:
    scale = window.question.scale
    weight = bins.labelled_weight * visible_bins(bins, window.question.blind)
    if not scale.has_probability or weight.sum() == 0:
        return {}
    observed = bins.positive_weight[weight > 0].sum()
    return {"day_gap": float((observed - weight @ scale.probability(bins.score)) / weight.sum())}
