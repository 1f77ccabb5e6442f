"""Walking one segment forward through its days, as if each were the latest."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from operator import attrgetter

from cutline.core.advice import Reason, ReasonCode
from cutline.core.blocking import visible_bins
from cutline.core.diagnosis import Diagnosis
from cutline.core.drift import Event
from cutline.core.histogram import Histogram
from cutline.evaluate.findings import diagnosis_of, facts_of
from cutline.evaluate.monitor import Watcher
from cutline.evaluate.out_of_sample import Rule, price_advice
from cutline.evaluate.window import Case, Window, case_of, judge
from cutline.results.advice import ALL, Gaps, Recommendation
from cutline.results.status import Standing
from cutline.settings import Terms
from cutline.text.reasons import OTHER_SCALE, reason_text
from cutline.text.settling import not_settled

Row = dict[str, object]

_DAY = attrgetter("day")


@dataclass(frozen=True)
class Given(Rule):
    """The advice from the window that ended on ``day``, and when all of that had settled."""

    day: date
    available_on: date
    restarted_on: date | None
    unseen: ReasonCode | None


@dataclass(frozen=True)
class Judged:
    """A window of settled days, with its calibration and how it compares with the baseline."""

    days: list[date]
    window: Window
    diagnosis: Diagnosis | None
    gaps: Gaps


@dataclass(frozen=True)
class _Plan:
    """All that decides a window's case. Volumes are judged on the scores up to ``scores_to``."""

    days: list[date]
    terms: Terms
    scores_to: date
    suspected: ReasonCode | None
    drifted: bool


class SegmentWalk:
    """Takes a segment's days in order, and gathers its ``advice``, ``results`` and ``events``.

    ``given`` is this segment's advice so far, and ``shared`` is the whole model's. ``nightly`` has
    each segment's provisional advice, which stands in for those on the nights that had any.
    The windows of up to ``at_once`` days are fitted together.
    """

    def __init__(
        self,
        segment: str,
        watcher: Watcher,
        given: list[Given],
        shared: list[Given],
        nightly: Mapping[str, Mapping[date, Rule]],
        at_once: int,
    ) -> None:
        self.advice: list[Row] = []
        self.results: list[Row] = []
        self.events: list[Row] = []
        self._segment, self._watcher, self._given, self._shared = segment, watcher, given, shared
        self._calendar, self._series = watcher.calendar, watcher.series
        self._model, self._nightly = self._calendar.model, nightly
        self._fitted: tuple[Terms, list[date], Window] | None = None
        self._found: list[Event] = []
        self._at_once, self._plans = at_once, list[_Plan]()
        self._windows: Iterator[Window] = iter(())

    def look(self, day: date, streams: int) -> Window:
        """Test a settled day against the baseline, and fit the window that ends with it.

        ``streams`` is how many ways this segment's share of false alarms is split.
        """
        self._watcher.prepare(day)
        self._found = self._watcher.test_baseline(day, self._series.on(day), streams)
        return self._fit(day, self._calendar.terms_on(day))

    def conclude(self, day: date, window: Window, streams: int) -> None:
        """Record the day that was just looked at, given the last word on its window's advice."""
        bins, watcher, key = self._series.on(day), self._watcher, self._key(day)
        judged, earlier = self.judged(window), self._price(day, bins)
        events = self._found + watcher.test_excess(day, bins, earlier, window, streams)
        for event in events:
            facts = facts_of(event, watcher, window, judged.days) if event.opened else None
            self.events.append(key | vars(event) | {"facts": facts and facts.model_dump_json()})

        restart, baseline = watcher.memory.restart, watcher.baseline
        given = Given(
            **vars(Rule.of(window)),
            unseen=window.unseen.code,
            day=day,
            available_on=max(self._calendar.settled_on[each] for each in judged.days),
            restarted_on=None if restart == date.min else restart,
        )
        self._given.append(given)
        self.advice.append(
            key
            | vars(given)
            | _columns(judged)
            | {
                "day_gap": _day_gap(bins, window),
                "memory": watcher.memory.dumps(),
                "baseline_threshold": baseline and window.question.scale.outward(baseline.cut),
            }
        )

    def unsettled_day(self, day: date, reason: str) -> None:
        bins, latest = self._series.on(day), self.latest(day)
        spared, lag = self._calendar.spared_in_cost(day), self._calendar.lag(day)
        cost = latest.expected_cost(bins, spared) if latest else None
        if latest and lag and cost is not None:
            cost += lag.share * ((latest.expected_cost(bins, spared, lag.rule.cuts) or 0) - cost)
        self._price(day, bins)
        self.advice.append(
            self._key(day)
            | {
                "advice": "none",
                "advice_reason": not_settled(reason),
                "cost_provisional": cost,
                "unseen": latest and latest.unseen.code,
            }
        )

    def unfitted_day(self, day: date) -> None:
        self.advice.append(self._key(day) | {"advice": "none", "advice_reason": OTHER_SCALE})

    def latest(self, day: date, scores_to: date | None = None) -> Window | None:
        """The last settled window under this day's terms, if its scores still mean the same.

        It is fitted only when asked for, which a night that settles a new day never does, unless
        volumes must be judged on the scores up to a later date.
        """
        if not self._given or self._given[-1].day < self._model.comparable_from(day):
            return None
        last, terms = self._given[-1].day, self._calendar.terms_on(day)
        if self._fitted is None:
            self._watcher.prepare(last)
        if (
            self._fitted is None
            or self._fitted[0] != terms
            or (scores_to and self._model.advises_jointly)
        ):
            return self._fit(last, terms, scores_to)
        return self._fitted[2]

    def judged(self, window: Window) -> Judged:
        """The last window that was fitted, with its calibration and its diagnosis."""
        assert self._fitted
        days, baseline = self._fitted[1], self._watcher.baseline_case
        diagnosis = diagnosis_of(window, baseline)
        return Judged(days, window, diagnosis, window.gaps(self._series.on(days[-1])))

    def standing(self, today: date, judged: Judged | None) -> Standing:
        if judged is None:
            if not self._given:
                return Standing()
            reason = Reason("retrained", day=self._model.comparable_from(today))
            text = reason_text(reason, self._model.scale)
            advice = Recommendation(advice="none", reason=text, reason_code=reason.code)
            return Standing(recommended=advice)
        return Standing(
            recommended=judged.window.recommendation(len(judged.days)),
            window_from=judged.days[0],
            window_to=judged.days[-1],
            diagnosis=judged.diagnosis,
            calibration=judged.gaps,
            blind=judged.window.blind,
        )

    def hints(self, judged: Judged | None) -> list[str]:
        """Signs of a wrong setting. One that the baseline lacks is a drift, and is left out."""
        found = judged.window.hints() if judged else []
        baseline = self._watcher.baseline_window if found else None
        return found if not baseline or baseline.hints() else []

    def _fit(self, day: date, terms: Terms, scores_to: date | None = None) -> Window:
        """The window that ends on this day.

        The next days' are fitted with it, on the guess that no drift restarts them. If one does,
        their plans no longer match, and they are fitted again.
        """
        memory, calendar = self._watcher.memory, self._calendar
        memory.restart = self._restart(day)
        plan = self._plan(day, terms, scores_to)
        if self._plans[:1] != [plan]:
            ahead = [] if scores_to else calendar.between(day, date.max)[1 : self._at_once]
            self._plans = [
                plan,
                *(self._plan(each, self._calendar.terms_on(each)) for each in ahead),
            ]
            self._windows = judge([self._case(each) for each in self._plans])
        self._fitted = terms, self._plans.pop(0).days, next(self._windows)
        return self._fitted[2]

    def _plan(self, day: date, terms: Terms, scores_to: date | None = None) -> _Plan:
        """Volumes are judged on the scores that were in when the day settled."""
        calendar, whole = self._calendar, self._whole_on(day)
        suspected = whole.unseen if whole and not self._model.advises_jointly else None
        days = calendar.window(day, self._restart(day))
        drift = self._watcher.memory.monitor.watches.get("drift")
        drifted = bool(drift and drift.open) and len(days) < self._model.window_days
        return _Plan(days, terms, scores_to or calendar.settled_on[day], suspected, drifted)

    def _case(self, plan: _Plan) -> Case:
        return case_of(
            self._series.over(plan.days),
            plan.days,
            self._model,
            plan.terms,
            segment=self._segment,
            recent=self._calendar.recent(self._series, plan.scores_to),
            suspected=plan.suspected,
            spared=self._calendar.spared.over(plan.days),
            drifted=plan.drifted,
        )

    def _whole_on(self, day: date) -> Given | None:
        """For a segment, the whole model's latest advice by this day."""
        place = bisect_right(self._shared, day, key=_DAY)
        return self._shared[place - 1] if place and self._shared is not self._given else None

    def _restart(self, day: date) -> date:
        """A drift of the whole model restarts each segment's window too."""
        whole = self._whole_on(day)
        return max(self._watcher.memory.restart, (whole and whole.restarted_on) or date.min)

    def _price(self, day: date, bins: Histogram) -> Rule | None:
        """Price the day at the advice that was there on the morning it began, and return that."""
        own, shared = self._available(self._segment, day), self._available(ALL, day)
        if bins.labelled.any():
            review = self._calendar.terms_on(day).costs.review
            priced = price_advice(bins, own, shared, review, self._calendar.spared.as_done(day))
            self.results += [self._key(day) | vars(each) for each in priced]
        return own

    def _available(self, segment: str, day: date) -> Rule | None:
        eve = day - timedelta(1)
        if eve in self._nightly[segment]:
            return self._nightly[segment][eve] if eve >= self._model.comparable_from(day) else None
        advice = self._shared if segment == ALL else self._given
        earlier = (advice[i] for i in reversed(range(bisect_left(advice, day, key=_DAY))))
        latest = next((given for given in earlier if given.available_on < day), None)
        return latest if latest and latest.day >= self._model.comparable_from(day) else None

    def _key(self, day: date) -> Row:
        return {"segment": self._segment, "day": day}


def _columns(judged: Judged) -> Row:
    advice = advice_columns(judged.window.recommendation(len(judged.days)))
    return (
        vars(judged.gaps)
        | advice
        | {
            "window_from": judged.days[0],
            "window_days": len(judged.days),
            "blind": judged.window.blind,
            "diagnosis": judged.diagnosis,
        }
    )


def advice_columns(advice: Recommendation) -> Row:
    return {
        "advice": advice.advice,
        "advice_reason": advice.reason,
        "recommended": advice.threshold,
        "recommended_review": advice.review_threshold,
        "recommended_low": advice.low,
        "recommended_high": advice.high,
        "near_low": advice.near_low,
        "near_high": advice.near_high,
        "saving_per_day": advice.saving,
        "extra_flagged_per_day": advice.extra_flagged,
        "binding_limit": advice.binding_limit,
        "limit_cost_per_day": advice.limit_cost,
    }


def _day_gap(bins: Histogram, window: Window) -> float | None:
    """One day's observed outcome rate minus the rate that its scores predict."""
    scale = window.question.scale
    weight = bins.labelled_weight * visible_bins(bins, window.question.blind)
    if not scale.has_probability or (total := weight.sum()) == 0:
        return None
    observed = bins.positive_weight[weight > 0].sum()
    return float((observed - weight @ scale.probability(bins.score)) / total)
