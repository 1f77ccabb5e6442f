"""One segment's nights: advice and alarms from days whose outcomes are still arriving.

A night uses only what had been reported by then, so a backfill sees what its nights would have.
Days and nights here are ordinals.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property

import numpy as np

from cutline.core.advice import ReasonCode
from cutline.core.arrays import Floats, Ints, divide, sums_from
from cutline.core.baseline import Baseline
from cutline.core.nowcast import ACTIONS, Cohorts, View
from cutline.core.outstanding import Eventual, eventual_cost
from cutline.core.provisional import Losing, Reference, Scan, Topic
from cutline.evaluate.alarms import Alarm
from cutline.evaluate.findings import alarm_facts
from cutline.evaluate.monitor import LONGEST_BASELINE, sensitivity_of
from cutline.evaluate.out_of_sample import Rule
from cutline.evaluate.schedule import REFIT_NIGHTS, Recall, Schedule
from cutline.evaluate.series import Series
from cutline.evaluate.window import Window
from cutline.settings import Terms

# A day that has shown less than this share of its positives has nothing to say yet.
_NOTHING = 0.002
# A new baseline may be this short at first. It takes in a day only once the tests have had it for
# long enough, or else it would swallow the end of the change that began it.
_SHORTEST_BASELINE, _TESTED_NIGHTS = 7, 14


@dataclass(frozen=True)
class Fitted:
    """The advice from a ``view``, some of whose days may be ``provisional``."""

    view: View
    window: Window
    provisional: bool

    @cached_property
    def days(self) -> list[date]:
        return list(map(date.fromordinal, self.view.days.tolist()))


@dataclass(frozen=True)
class Whole:
    """What the whole model showed on one night, which its segments take into account.

    ``leaning`` has for each topic the log ratio since each of the ``days``, unless it has an alarm.
    ``losses`` are the first and last day behind the figures of an alarm on losses.
    ``unseen`` is any effect of flagging that it shows and that the settings do not declare.
    """

    last_turn: int = 1
    days: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.intp))
    leaning: dict[Topic, Floats] = field(default_factory=dict)
    losses: tuple[int, int] | None = None
    unseen: ReasonCode | None = None

    def explains(self, topic: Topic, since: int, ratio: float) -> bool:
        """Whether a segment's change is probably the whole model's, about to be raised there."""
        place = int(np.searchsorted(self.days, since))
        if topic not in self.leaning or place == len(self.days):
            return False
        return bool(self.leaning[topic][place] / ratio > 0.6)


@dataclass(frozen=True)
class Passed:
    """What one night made of a segment. ``fitted`` is None if young days showed nothing."""

    fitted: Fitted | None
    ended: list[Alarm]
    scan: Scan | None
    view: View
    news: bool


class YoungDays:
    """Takes a segment's nights in order. ``advised`` has the advice given on each."""

    def __init__(
        self,
        schedule: Schedule,
        series: Series,
        cohorts: Cohorts,
        recall: Recall,
        advised: dict[int, Rule],
    ) -> None:
        self.recall = recall
        self.baseline_window: Window | None = None
        self._schedule, self._cohorts, self._advised = schedule, cohorts, advised
        self._calendar, self._model = schedule.calendar, schedule.calendar.model
        self._reporting, self._triangle = schedule.reporting, schedule.reporting.triangle
        self._series = series
        self._reference: Reference | None = None

    def look(self, night: int, streams: int, whole: Whole) -> Passed:
        """Test the days against the baseline, then advise from those since the last turn."""
        alarms, terms = self.recall.alarms, self._model.terms_on(date.fromordinal(night))
        ended = self._reset(night, streams, whole)
        self._prepare(night, terms)
        view = self._view(self._schedule.first_watched(night), night, night)
        provisional = self._has_news(view, night)
        # Nothing is learnt while the feed has paused, so a stall is never a drift.
        recall, delivered = self.recall, self._triangle.last_delivery(night)
        news, recall.delivered = delivered != recall.delivered, delivered
        if scan := self._scan(view, night, streams) if news else None:
            topics: list[Topic] = ["drift", "gap", "losses"] if provisional else ["losses"]
            ended += alarms.test_baseline(scan, night, topics, whole.explains)
        fitted = self._fit(view, night, terms, whole) if provisional or alarms.open else None
        return Passed(fitted, ended, scan, view, news)

    def conclude(self, night: int, streams: int, looked: Passed) -> Passed:
        """Test what the policy loses, once the night's advice is final."""
        alarms, fitted, scan, ended = self.recall.alarms, looked.fitted, looked.scan, looked.ended
        if fitted and fitted.provisional and fitted.window.advice.cut is not None:
            self._advised.setdefault(night, Rule.of(fitted.window))
        if fitted and looked.news:
            ended = ended + self._test_excess(looked.view, fitted.window, night, streams)
            for topic, alarm in alarms.open.items():
                facts = alarm_facts(
                    alarm,
                    scan,
                    self.baseline_window,
                    fitted.window,
                    len(fitted.days),
                    self._calendar,
                )
                alarms.open[topic] = replace(alarm, facts=facts)
        return replace(looked, ended=ended)

    def latest(self, night: int, terms: Terms, whole: Whole) -> Fitted | None:
        """The night's window under other terms, such as those of the day after."""
        view = self._view(self._schedule.first_watched(night), night, night)
        return self._fit(view, night, terms, whole)

    def eventual(self, first: int, night: int, fitted: Fitted) -> tuple[View, Eventual | None]:
        """The days from ``first``, with what they should come to under the cuts they had."""
        view = self._view(min(first, self._schedule.first_watched(night)), night, night)
        window, curve = fitted.window, fitted.window.advice.curve
        if (
            curve is None
            or window.blind
            or window.question.cut is None
            or window.terms.policy.column
        ):
            return view, None
        # Weights may let a sample stand for the rows with no outcome. If not, those cost too.
        population = view.full if window.question.weighted else view.bins.weight
        error = float(self._cohorts.feeds.error(view.days, night)[0])
        change = max(self.recall.alarms.last_turn, self._era(night))
        spared = np.array([self._calendar.spared_in_cost(date.fromordinal(d)) for d in view.days])
        review = window.question.review
        terms = population, curve, review, spared, change, error
        recorded = eventual_cost(view, *terms)
        actions, shares = view.actions.copy(), np.zeros(len(view.days))
        for at, day in enumerate(view.days):
            if lag := self._calendar.lag(date.fromordinal(day)):
                actions[at], shares[at] = lag.rule.actions(view.bins.take(at)), lag.share
        if not shares.any():
            return view, recorded
        return view, recorded.mixed(eventual_cost(replace(view, actions=actions), *terms), shares)

    def _era(self, night: int) -> int:
        return self._model.comparable_from(date.fromordinal(night)).toordinal()

    def _scan(self, view: View, night: int, streams: int) -> Scan | None:
        """The days since the baseline, set against it."""
        recall, delivered = self.recall, self._triangle.last_delivery(night)
        tested = view.between(max((recall.baseline_to or night) + 1, recall.reset), delivered)
        if not (self._reference and len(tested.days)):
            return None
        sensitivity = sensitivity_of(self._model, streams)
        return Scan(tested, delivered, self._reference, self._cohorts.feeds, sensitivity)

    def _note_settled_drift(self, night: int, streams: int) -> None:
        """A drift that only settled days showed has no alarm here, but is a turn all the same."""
        alarms = self.recall.alarms
        if "drift" in alarms.open or not self.recall.fitted_on or self._era(night) >= night:
            return
        self._prepare(night, self._model.terms_on(date.fromordinal(night - 1)))
        view = self._view(self._schedule.first_watched(night), night, night)
        scan = self._scan(view, night, streams)
        if found := scan and scan.find("drift", alarms.earliest.get("drift", 1)):
            alarms.restart = max(alarms.restart, found.since)

    def _reset(self, night: int, streams: int, whole: Whole) -> list[Alarm]:
        """Begin a new baseline if one is due, from the days since the last turn."""
        recall = self.recall
        reset = self._calendar.last_reset(date.fromordinal(night)).toordinal()
        if reset == recall.reset:
            return []
        self._note_settled_drift(night, streams)
        starts = (start.toordinal() for start in self._calendar.changes)
        ended = recall.alarms.reset(reset, new_cut=any(recall.reset < s <= night for s in starts))
        turn = max(recall.alarms.last_turn, whole.last_turn, self._era(night))
        known = self._schedule.between(turn, reset - 1)[-self._schedule.size :]
        recall.reset, recall.baseline_from = reset, int(known[0]) if len(known) else reset
        recall.baseline_to = recall.fitted_on = None
        self._reference = self.baseline_window = None
        return ended

    def _prepare(self, night: int, terms: Terms) -> None:
        """Fit the baseline once it is half complete, and again each week until it is whole."""
        self._grow(night, terms)
        recall, size = self.recall, self._schedule.size
        days = self._schedule.between(recall.baseline_from, recall.baseline_to or night)
        if recall.fitted_on is None:
            shares = self._triangle.completeness(days, night)
            # A window with too few outcomes grows by the days that are half complete.
            for count in sorted({size, max(int((shares >= 0.5).sum()), size)}):
                if len(days) >= count and shares[:count].mean() >= 0.5 and not self._reference:
                    self._fit_baseline(days[:count], night, terms)
        elif len(days):
            due = night - recall.fitted_on >= REFIT_NIGHTS and self._young(days, recall.fitted_on)
            if due or self._reference is None:
                self._fit_baseline(days, night if due else recall.fitted_on, terms)

    def _grow(self, night: int, terms: Terms) -> None:
        """After a reset, start a baseline from the days that there are, and add to it each week."""
        recall, schedule, alarms = self.recall, self._schedule, self.recall.alarms
        if recall.reset == 1 or night - (recall.fitted_on or 0) < REFIT_NIGHTS:
            return
        last = max(night - _TESTED_NIGHTS, recall.reset - 1)
        days = schedule.between(recall.baseline_from, last)[: schedule.size]
        if len(days) < _SHORTEST_BASELINE:
            return
        if recall.baseline_to:
            calm = alarms.last_turn <= recall.baseline_from and "gap" not in alarms.open
            if not (calm and schedule.first_watched(night) <= recall.baseline_to < days[-1]):
                return
        if self._triangle.completeness(days, night).mean() >= 0.5:
            self._fit_baseline(days, night, terms)

    def _young(self, days: Ints, night: int) -> bool:
        return bool(night - days[-1] < self._triangle.curve(night).settling_age)

    def _fit_baseline(self, days: Ints, night: int, terms: Terms) -> None:
        days = days[-LONGEST_BASELINE * self._schedule.size :]
        first, last = int(days[0]), int(days[-1])
        if self._young(days, night):
            # How each band is reported takes older days to see.
            view = self._view(min(first, self._schedule.first_watched(night)), last, night)
        else:
            view = self._view(first, last, night)
        view = view.between(first)
        window = self._judge(view, night, terms)
        if window.advice.curve is None:
            return
        baseline = Baseline(window.bins, [], window.question, window.advice)
        priced = replace(view, bins=view.bins.repriced(terms.costs.cells))
        self._reference, self.baseline_window = Reference(baseline, priced), window
        self.recall.baseline_to, self.recall.fitted_on = last, night
        self.recall.wobble = self._reference.shown_wobble

    def _view(self, first: int, last: int, night: int) -> View:
        coverage = None if self._model.hides_outcomes else np.ones((len(ACTIONS), 1))
        irregular = self._reporting.irregular(night)
        if self._model.outcomes.missing == "unknown":
            settled = np.setdiff1d(self._schedule.settled(night), irregular)
            own = settled[settled <= last][-self._schedule.size :]
            coverage = self._cohorts.coverage(own, self._reporting.coverage(own, night))
        return self._cohorts.view(first, last, night, coverage, irregular)

    def _has_news(self, view: View, night: int) -> bool:
        """Whether any day that had not settled has begun to show its positives."""
        young = ~np.isin(view.days, self._schedule.settled(night))
        return bool((view.completeness[young] > _NOTHING).any())

    def _fit(self, view: View, night: int, terms: Terms, whole: Whole) -> Fitted | None:
        """Advise from the newest days that add up to a window of complete ones."""
        shown = view.days[view.completeness > _NOTHING]
        older = int((sums_from(view.completeness) > self._schedule.size - 0.5).sum())
        first = int(view.days[max(older - 1, 0)])
        first = max(first, self.recall.alarms.last_turn, whole.last_turn, self._era(night))
        if not len(shown) or shown[-1] < first:
            return None
        view = view.between(first, shown[-1])
        return Fitted(view, self._judge(view, night, terms, whole), self._has_news(view, night))

    def _judge(self, view: View, night: int, terms: Terms, whole: Whole | None = None) -> Window:
        """With no ``whole`` to go by it is a baseline, whose volumes are those of its own days."""
        days: Sequence[date] = list(map(date.fromordinal, view.days.tolist()))
        worth = view.completeness
        doubt = float(self._cohorts.feeds.error(view.days, night)[0])
        doubt += self.recall.wobble * float(divide(worth @ worth, worth.sum() ** 2))
        recent = self._calendar.recent(self._series, date.fromordinal(night)) if whole else None
        suspected = whole.unseen if whole and not self._model.advises_jointly else None
        short = whole is not None and worth.sum() < self._schedule.size - 0.5
        drifted = bool(short and "drift" in self.recall.alarms.open)
        return self._calendar.judge(
            view.completed(),
            days,
            terms,
            doubt,
            recent=recent,
            suspected=suspected,
            drifted=drifted,
        )

    def _test_excess(self, view: View, window: Window, night: int, streams: int) -> list[Alarm]:
        alarms, advice, cut = self.recall.alarms, window.advice, window.question.cut
        if cut is None or advice.saving_share is None or window.pressed:
            return []
        sensitivity = sensitivity_of(self._model, streams)
        moving = advice.verdict != "keep" and advice.saving_share >= sensitivity.min_loss / 2
        if not moving and "excess" not in alarms.open:
            return []
        view = view.between(max(alarms.earliest.get("excess", 1), self._era(night) + 1))
        rules = (self._advised.get(day - 1) for day in view.days.tolist())
        advised = np.reshape([rule.cuts if rule else (np.nan, np.nan) for rule in rules], (-1, 2))
        if window.blind:
            advised[advised[:, 0] > cut] = np.nan
        if np.isnan(advised).all():
            return []
        sides, delivered = window.question.sides(view.bins), self.recall.delivered
        losing = Losing(view, sides, advised, delivered, self._cohorts.feeds, sensitivity)
        return alarms.test_excess(losing, night, moving=moving)
