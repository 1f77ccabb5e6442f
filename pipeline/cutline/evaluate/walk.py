"""Walking one segment forward through its days, as if each were the latest."""

import math
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from datetime import date

from cutline.core.blocking import visible_bins
from cutline.core.histogram import Histogram
from cutline.core.review import Diagnosis, Quality, diagnose, quality
from cutline.evaluate.series import Series
from cutline.evaluate.window import Window, judge
from cutline.records import Gaps, Recommendation
from cutline.settings import Model, Terms

Row = dict[str, object]


@dataclass(frozen=True)
class Calendar:
    """A segment's reported ``days``, the ``settled`` ones, and the date each settled on."""

    model: Model
    days: list[date]
    settled: list[date]
    settled_on: dict[date, date]

    def window(self, day: date, start: date = date.min) -> list[date]:
        """The latest comparable settled days up to ``day``, and none before ``start``."""
        first = bisect_left(self.settled, max(start, self.model.comparable_from(day)))
        end = bisect_right(self.settled, day)
        return self.settled[max(first, end - self.model.window_days) : end]

    def baseline(self, day: date) -> list[date]:
        first = bisect_left(self.settled, self.model.comparable_from(day))
        return self.settled[first : first + self.model.window_days]


@dataclass(frozen=True)
class Given:
    """The advice from the window that ended on ``day``. ``cut`` is inward."""

    day: date
    available_on: date
    cut: float | None
    flag_all_is_cheaper: bool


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

    calendar: Calendar
    series: Series
    given: list[Given]
    shared: list[Given]
    latest: Judged | None = None
    _baselines: dict[date, Quality | None] = field(default_factory=dict)

    def step(self, day: date, unsettled_reason: str | None) -> Row:
        bins = self.series.on(day)
        row: Row = {"day": day, **self._walk_forward(day, bins)}
        if unsettled_reason:
            reason = f"not settled: {unsettled_reason}"
            provisional = self._provisional(day, bins)
            return row | {
                "advice": "none",
                "advice_reason": reason,
                "cost_provisional": provisional,
            }

        days = self.calendar.window(day)
        self.latest = self.judge(days, self.calendar.model.terms_on(day))
        window = self.latest.window
        available_on = max(self.calendar.settled_on[each] for each in days)
        self.given.append(Given(day, available_on, window.advice.cut, window.flag_all_is_cheaper))
        return row | vars(self.given[-1]) | _columns(self.latest) | _day_gap(bins, window)

    def judge(self, days: list[date], terms: Terms) -> Judged:
        model = self.calendar.model
        in_use = {model.terms_on(day).threshold for day in (days if model.changes else days[:1])}
        window = judge(self.series.over(days), model, terms, in_use)
        baseline = self._baseline(days[-1], window)
        diagnosis = diagnose(window.advice, window.quality, baseline) if window.quality else None
        return Judged(days, window, diagnosis, window.gaps(self.series.on(days[-1])))

    def _baseline(self, day: date, window: Window) -> Quality | None:
        days = self.calendar.baseline(day)
        if not days or day <= days[-1] or window.blind:
            return None
        if days[0] not in self._baselines:
            self._baselines[days[0]] = quality(self.series.over(days), window.question.scale)
        return self._baselines[days[0]]

    def _walk_forward(self, day: date, bins: Histogram) -> Row:
        """The day's cost under the advice that was there the morning it began."""
        if not bins.labelled.any():
            return {}
        own, shared = (self._available(advice, day) for advice in (self.given, self.shared))
        costs: Row = {}
        if own and own.cut is not None:
            costs["cost_recommended"] = bins.cost_at(own.cut)
            costs["cost_trivial"] = bins.cost_at(-math.inf if own.flag_all_is_cheaper else math.inf)
        if shared and shared.cut is not None:
            costs["cost_shared"] = bins.cost_at(shared.cut)
        return costs

    def _available(self, advice: list[Given], day: date) -> Given | None:
        earlier = (advice[i] for i in reversed(range(bisect_left(advice, day, key=_day_of))))
        latest = next((given for given in earlier if given.available_on < day), None)
        return latest if latest and latest.day >= self.calendar.model.comparable_from(day) else None

    def _provisional(self, day: date, bins: Histogram) -> float | None:
        """What the cut in use will cost if the last settled window's outcome rates still hold."""
        model = self.calendar.model
        if not self.latest or self.latest.days[-1] < model.comparable_from(day):
            return None
        terms = model.terms_on(day)
        if terms != self.latest.window.terms:
            self.latest = self.judge(self.latest.days, terms)
        return self.latest.window.expected_cost(bins)


def _day_of(given: Given) -> date:
    return given.day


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
