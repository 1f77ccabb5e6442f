"""Every night's provisional advice and alarms, for models whose outcomes come late."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from typing import Any

import numpy as np
import polars as pl

from cutline.evaluate.alarms import TURNS, Alarm, dump_alarms, load_alarms
from cutline.evaluate.calendar import Calendar
from cutline.evaluate.cohorts import cohorts_of, feeds_of
from cutline.evaluate.findings import diagnosis_of, young_gaps
from cutline.evaluate.inputs import NIGHTS, ModelHistory, Night
from cutline.evaluate.monitor import Memory
from cutline.evaluate.out_of_sample import Rule
from cutline.evaluate.saving import recommendation
from cutline.evaluate.schedule import Recall, Schedule
from cutline.evaluate.segment import Judged, Row, advice_columns
from cutline.evaluate.settle import Settlement
from cutline.evaluate.together import in_groups, together
from cutline.evaluate.young_days import Fitted, Passed, Whole, YoungDays
from cutline.results.advice import ALL, Recommendation, SparedByClass
from cutline.results.status import Nowcast

_Z = 1.96
# Days left unsettled for longer than this keep the settled fit's estimate of their cost.
_LONGEST_NOWCAST = 400


@dataclass(frozen=True)
class Estimate:
    """A cost, with its 95% interval."""

    cost: float
    low: float
    high: float


@dataclass
class Provisional:
    """The nights from ``first`` on, and where they leave each segment.

    Attributes:
        given: The nights whose advice stays as it was, such as those on which a run gave it.
        advice: The provisional advice of all nights so far, in the columns of ``NIGHTS``.
        alarms: Each segment's alarms, ended and open.
        like_today_from: For each segment, the day of the last turn that its nights have shown.
        judged: Tonight's window under today's terms, for each segment whose advice is provisional.
        recommended: The advice from each of those windows.
        cost: The whole model's estimated cost over its unsettled days.
        new_advice, new_memories, new_days: The rows to store. The last are the unsettled days'.
    """

    first: date
    given: list[date]
    advice: pl.DataFrame
    alarms: dict[str, list[Alarm]] = field(default_factory=dict)
    like_today_from: dict[str, date] = field(default_factory=dict)
    judged: dict[str, tuple[Judged, Nowcast]] = field(default_factory=dict)
    recommended: dict[str, Recommendation] = field(default_factory=dict)
    cost: Estimate | None = None
    new_advice: list[dict[str, Any]] = field(default_factory=list)
    new_memories: list[Row] = field(default_factory=list)
    new_days: list[Row] = field(default_factory=list)

    def rules(self) -> dict[str, dict[date, Rule]]:
        """Each segment's provisional advice, by the night it was given."""
        rules: dict[str, dict[date, Rule]] = defaultdict(dict)
        for segment, as_of, *rule in self.advice.iter_rows():
            rules[segment][as_of] = Rule(*rule)
        return rules

    def turns(self, segment: str) -> dict[date, date]:
        """For each new baseline that ended an alarm, the day on which that change had begun."""
        alarms = (alarm for name in (segment, ALL) for alarm in self.alarms.get(name, []))
        return {
            date.fromordinal(alarm.closed): date.fromordinal(alarm.found.since)
            for alarm in sorted(alarms, key=lambda each: each.found.since)
            if alarm.closed and alarm.ending == "reset" and alarm.topic in TURNS
        }


@dataclass(frozen=True)
class _Snapshot:
    segment: str
    night: int
    recall: Recall
    ended: list[Alarm]


def replay_nights(
    night: Night, history: ModelHistory, settlement: Settlement, calendars: Mapping[str, Calendar]
) -> Provisional:
    """Work through the nights that have no advice yet, ending with tonight."""
    first = max(_first_night(night, history), night.model.scaled_from)
    given = _nights_to_keep(night, history)
    kept = (pl.col("as_of") < first) | pl.col("as_of").is_in(given)
    # What was advised for a score that has since been displaced cannot price the new one's bins.
    kept &= ~pl.col("as_of").is_in([day for day in given if night.model.in_handover(day)])
    found = Provisional(first, given, history.nights.filter(kept))
    reporting = settlement.reporting
    if reporting is None or not (reporting.may_be_late or history.nights.height):
        return found
    recalls = {}
    for segment, memory, ended in history.archive.recalled(first):
        recalls[segment] = Recall.loads(memory)
        found.alarms[segment] = [alarm for text in ended for alarm in load_alarms(text)]
    if nights := reporting.late_nights(first, night.as_of, begun=bool(recalls)):
        if not recalls and date.min < first and night.refit_from > night.as_of:
            settled = history.archive.memories(date.max)
            recalls = {name: _handed_over(Memory.loads(text)) for name, text in settled.items()}
        _Replay(night, history, settlement, found, nights).run(calendars, recalls)
    for segment, recall in recalls.items():
        found.alarms.setdefault(segment, []).extend(recall.alarms.open.values())
        found.like_today_from[segment] = date.fromordinal(recall.alarms.last_turn)
    return found


def _nights_to_keep(night: Night, history: ModelHistory) -> list[date]:
    """The past nights that had a run, and those on record that a promotion reaches back over.

    The second kind were advised on the displaced score, so the new one cannot work them out again.
    """
    if night.readvise and night.refit_from == date.min:
        return []
    kept = set() if night.readvise else set(history.given)
    for each in night.model.promotions:
        days = (
            each.binned_from + timedelta(n) for n in range((each.start - each.binned_from).days)
        )
        kept |= {day for day in days if day <= (history.last_night or date.min)}
    return sorted(day for day in kept if day < night.as_of)


def _first_night(night: Night, history: ModelHistory) -> date:
    """Tonight, and any nights that were missed or that an edit invalidates."""
    only_tonight = set(night.run_days.values()) == {night.as_of}
    advised = history.advice["cut"].count() or history.nights["cut"].count()
    if history.last_night is None or (night.changed and (only_tonight or not advised)):
        return date.min
    return min(history.last_night + timedelta(1), night.refit_from, night.as_of)


def _handed_over(memory: Memory) -> Recall:
    """A model whose nights begin tonight takes its baseline from its settled days."""
    recall = Recall(memory.reset.toordinal(), memory.baseline_from.toordinal())
    recall.baseline_to = memory.baseline_to.toordinal() if memory.baseline_to else None
    recall.alarms.restart = memory.restart.toordinal()
    return recall


class _Replay:
    """Takes the segments in turn, the whole model first, and adds what it finds to ``found``."""

    def __init__(
        self,
        night: Night,
        history: ModelHistory,
        settlement: Settlement,
        found: Provisional,
        nights: list[int],
    ) -> None:
        self._night, self._history, self._found, self._nights = night, history, found, nights
        assert settlement.reporting
        self._reporting = settlement.reporting
        unsettled = settlement.days.filter(pl.col("settled_on").is_null())["day"]
        self._unsettled = np.array([day.toordinal() for day in unsettled], dtype=np.intp)
        self._by_class: SparedByClass | None = None
        self._wholes: dict[int, Whole] = {}
        self._snapshots: list[_Snapshot] = []
        self._lost: dict[int, list[tuple[float, float, str]]] = {}

    def run(self, calendars: Mapping[str, Calendar], recalls: dict[str, Recall]) -> None:
        found, tonight = self._found, self._night.as_of.toordinal()
        # Young days may show one action's outcomes sooner, so only settled ones are asked.
        whole = calendars[ALL]
        self._by_class = whole.spared.by_class(max(whole.settled_on, default=date.min))
        schedules = {name: Schedule(each, self._reporting) for name, each in calendars.items()}
        recent = self._unsettled[self._unsettled > tonight - _LONGEST_NOWCAST]
        wanted = {
            name: sorted(
                {
                    *schedule.needed(recalls.setdefault(name, Recall()), self._nights[0]),
                    *map(date.fromordinal, schedule.between(min(recent, default=tonight), tonight)),
                }
            )
            for name, schedule in schedules.items()
            if len(schedule.days)
        }
        segments_on = Counter(day for each in schedules.values() for day in each.days.tolist())
        rules, feeds = found.rules(), feeds_of(schedules[ALL], self._history.archive)
        for group in in_groups(self._night.model, self._history.archive.cohorts(wanted)):
            youngs = {}
            for name, series, reports in group:
                given = rules[name].items()
                advised = {day.toordinal(): rule for day, rule in given if rule.cut is not None}
                cohorts = cohorts_of(schedules[name], series, reports, wanted[name], feeds)
                youngs[name] = YoungDays(schedules[name], series, cohorts, recalls[name], advised)
            passed = {}
            for night in self._nights:
                streams = {
                    name: 1 if name == ALL else segments_on[int(so_far[-1])]
                    for name in youngs
                    if len(so_far := schedules[name].between(0, night))
                }
                passed = self._one_night(youngs, night, streams)
            if self._nights[-1] == tonight:
                fits = self._under_todays_terms(youngs, passed)
                for name in fits:
                    self._tonight(name, youngs[name], fits, recent)
        self._name_culprits(recalls)
        for each in self._snapshots:
            found.alarms.setdefault(each.segment, []).extend(each.ended)
            found.new_memories.append(
                {"segment": each.segment, "as_of": date.fromordinal(each.night)}
                | {"memory": each.recall.dumps(), "ended": dump_alarms(each.ended)}
            )
        new = pl.DataFrame(found.new_advice, NIGHTS)
        found.advice = pl.concat([found.advice, new]).sort("as_of", "segment")

    def _one_night(
        self, youngs: Mapping[str, YoungDays], night: int, streams: Mapping[str, int]
    ) -> dict[str, Passed]:
        """Take a group of segments through a night. ``streams`` has those that have begun."""
        looked = {}
        for name, count in streams.items():
            whole = Whole() if name == ALL else self._wholes.get(night, Whole())
            looked[name] = passed = youngs[name].look(night, count, whole)
            if name == ALL:
                self._wholes[night] = _whole(youngs[name].recall, passed)
            elif whole.losses and passed.scan:
                self._lost.setdefault(night, []).append((*passed.scan.missed(*whole.losses), name))
        decided = _together({name: each.fitted for name, each in looked.items()})
        for name, young in ((name, youngs[name]) for name in looked):
            fitted = decided.get(name)
            passed = young.conclude(night, streams[name], replace(looked[name], fitted=fitted))
            self._snapshots.append(_Snapshot(name, night, deepcopy(young.recall), passed.ended))
            if fitted and fitted.provisional and date.fromordinal(night) not in self._found.given:
                key = {"segment": name, "as_of": date.fromordinal(night)}
                self._found.new_advice.append(key | _advice_row(fitted))
        return looked

    def _under_todays_terms(
        self, youngs: Mapping[str, YoungDays], looked: Mapping[str, Passed]
    ) -> dict[str, Fitted]:
        tonight, today = self._nights[-1], self._night.model.terms_on(self._night.today)
        fits = {name: each.fitted for name, each in looked.items()}
        for name, fitted in fits.items():
            if fitted is None or fitted.window.terms != today.within(name):
                whole = Whole() if name == ALL else self._wholes[tonight]
                fits[name] = youngs[name].latest(tonight, today, whole)
        return _together(fits)

    def _tonight(
        self, name: str, young: YoungDays, fits: Mapping[str, Fitted], unsettled: np.ndarray
    ) -> None:
        """The standing under today's terms, and what the unsettled days should come to."""
        model, tonight, fitted = self._night.model, self._nights[-1], fits[name]
        whole = Whole() if name == ALL else self._wholes[tonight]
        if fitted.provisional and model.comparable_from(self._night.today) <= fitted.days[0]:
            turned = fitted.view.days[0] <= max(young.recall.alarms.last_turn, whole.last_turn)
            self._found.judged[name] = _judged(fitted, young, turned=bool(turned))
            windows = {key: each.window for key, each in fits.items()}
            self._found.recommended[name] = recommendation(
                name, windows, len(fitted.days), self._by_class
            )
        view, estimate = young.eventual(int(min(unsettled, default=tonight)), tonight, fitted)
        wanted = np.isin(view.days, unsettled)
        for at in np.flatnonzero(wanted):
            row: Row = {"segment": name, "day": date.fromordinal(view.days[at])}
            row["completeness"] = float(view.completeness[at])
            alone = np.arange(len(wanted)) == at
            self._found.new_days.append(
                row | (vars(_interval(*estimate.total(alone))) if estimate else {})
            )
        if name == ALL and estimate and 0 < wanted.sum() == len(self._unsettled):
            self._found.cost = _interval(*estimate.total(wanted))

    def _name_culprits(self, recalls: dict[str, Recall]) -> None:
        """Tell the whole model's alarm on losses which segment is behind it, night by night."""
        known: dict[int, tuple[str | None, float]] = {}

        def named(alarm: Alarm) -> Alarm:
            culprit, share = known.get(alarm.raised, (alarm.culprit, alarm.culprit_share))
            return replace(alarm, culprit=culprit, culprit_share=share)

        for each in (each for each in self._snapshots if each.segment == ALL):
            each.ended[:] = [named(a) if a.topic == "losses" else a for a in each.ended]
            if alarm := each.recall.alarms.open.get("losses"):
                if each.night in self._lost:
                    known[alarm.raised] = _culprit(self._lost[each.night], alarm.found.per_day)
                each.recall.alarms.open["losses"] = named(alarm)
            recalls[ALL] = each.recall


def _together(fits: Mapping[str, Fitted | None]) -> dict[str, Fitted]:
    fitted = {name: each for name, each in fits.items() if each}
    windows = together({name: each.window for name, each in fitted.items()})
    return {name: replace(each, window=windows[name]) for name, each in fitted.items()}


def _whole(recall: Recall, passed: Passed) -> Whole:
    alarms, scan = recall.alarms, passed.scan
    unseen = passed.fitted.window.unseen.code if passed.fitted else None
    if scan is None:
        return Whole(alarms.last_turn, unseen=unseen)
    losses = alarms.open.get("losses")
    measured = losses.measured if losses and losses.first >= scan.days[0] else None
    leaning = {topic: ratios for topic, ratios in scan.ratios().items() if topic not in alarms.open}
    return Whole(alarms.last_turn, scan.days, leaning, measured, unseen)


def _culprit(lost: list[tuple[float, float, str]], total: float) -> tuple[str | None, float]:
    """The segment with half of the extra losses or more that has least of the usual ones."""
    usual: dict[str, float] = defaultdict(float)
    for _, expected, name in lost:
        usual[name.partition("=")[0]] += expected
    shares = [
        (extra / total, expected / max(usual[name.partition("=")[0]], 1e-300), name)
        for extra, expected, name in lost
    ]
    share, of_usual, name = max(shares, key=lambda each: each[0] - each[1])
    return (name, min(share, 1.0)) if share >= max(0.5, of_usual + 0.2) else (None, 0.0)


def _advice_row(fitted: Fitted) -> Row:
    window = fitted.window
    return advice_columns(window.recommendation(len(fitted.days))) | {
        "window_from": fitted.days[0],
        **vars(Rule.of(window)),
        "window_to": fitted.days[-1],
        "provisional": True,
    }


def _judged(fitted: Fitted, young: YoungDays, *, turned: bool) -> tuple[Judged, Nowcast]:
    window, view = fitted.window, fitted.view
    diagnosis = diagnosis_of(window, young.baseline_window)
    gaps = young_gaps(window)
    nowcast = Nowcast(
        first_day=fitted.days[0],
        last_day=fitted.days[-1],
        completeness=float(view.bins.labelled_weight.sum() / view.full.sum()),
        since_change=turned,
        calibration=gaps,
    )
    return Judged(fitted.days, window, diagnosis, gaps), nowcast


def _interval(cost: float, error: float) -> Estimate:
    return Estimate(cost=cost, low=cost - _Z * error, high=cost + _Z * error)
