"""Advice and drift tests for every segment, day by day from the first stale day on."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta

import polars as pl

from cutline.evaluate.calendar import Calendar
from cutline.evaluate.inputs import ADVICE, COSTS, EVENTS, ModelHistory, Night
from cutline.evaluate.monitor import Memory, Watcher
from cutline.evaluate.out_of_sample import ADVISED
from cutline.evaluate.provisional import Provisional
from cutline.evaluate.segment import Given, Judged, Row, SegmentWalk
from cutline.evaluate.settle import Settlement
from cutline.results.advice import ALL
from cutline.results.status import Nowcast, Standing


@dataclass(frozen=True)
class Walked:
    """The days from ``first`` on, worked out again, and where they leave each segment.

    ``advice``, ``costs`` and ``events`` are the history's frames brought up to date. The ``new_``
    rows are what to store from ``first`` on. ``judged`` is the whole model's latest window under
    today's terms, and ``hints`` are signs that its settings are wrong.
    """

    first: date
    advice: pl.DataFrame
    costs: pl.DataFrame
    events: pl.DataFrame
    new_advice: list[Row]
    new_results: list[Row]
    new_events: list[Row]
    standings: dict[str, Standing]
    judged: Judged | None
    hints: list[str]


def walk_forward(
    night: Night,
    history: ModelHistory,
    settlement: Settlement,
    calendars: dict[str, Calendar],
    provisional: Provisional,
) -> Walked:
    """Treat each stale day as if it were the latest, so that a backfill equals its nights."""
    first, nightly = _first_stale(night, settlement, provisional), provisional.rules()
    kept = pl.col("day") < first
    given = _given(history.advice.filter(kept), calendars)
    stored = history.archive.memories(first)
    memories = {name: Memory.loads(stored.get(name, "{}")) for name in calendars}
    wanted = {name: _needed(calendars[name], first, given[name], memories[name]) for name in given}
    reasons = dict(settlement.days.select("day", "unsettled_reason").iter_rows())
    segments_on = Counter(day for calendar in calendars.values() for day in calendar.days)

    advice: list[Row] = []
    results: list[Row] = []
    events: list[Row] = []
    standings, judged, hints = {}, None, []
    for segment, series in history.archive.series(wanted):
        watcher = Watcher(calendars[segment], series, memories[segment], provisional.turns(segment))
        walk = SegmentWalk(segment, watcher, given[segment], given[ALL], nightly)
        for day in (day for day in watcher.calendar.days if day >= first):
            if reasons[day]:
                walk.unsettled_day(day, reasons[day])
            else:
                # The whole model has one share of the false alarms, and its segments split another.
                walk.settled_day(day, streams=1 if segment == ALL else segments_on[day])
        advice, results, events = advice + walk.advice, results + walk.results, events + walk.events
        standings[segment], young = walk.standing(night.today), provisional.judged.get(segment)
        if young:
            standings[segment] = _with_young_days(standings[segment], *young)
        if segment == ALL:
            judged = young[0] if young else walk.latest(night.today)
            hints = walk.hints(night.today)

    costs = pl.DataFrame(results, COSTS).group_by("segment", "day", "policy").sum()
    priced = history.costs.filter(kept | ~pl.col("policy").is_in(ADVISED))
    return Walked(
        first=first,
        advice=_followed_by(history.advice.filter(kept), pl.DataFrame(advice, ADVICE)),
        costs=_followed_by(priced, costs),
        events=_followed_by(history.events.filter(kept), pl.DataFrame(events, EVENTS)),
        new_advice=advice,
        new_results=results,
        new_events=events,
        standings=standings,
        judged=judged,
        hints=hints,
    )


def _with_young_days(settled: Standing, judged: Judged, nowcast: Nowcast) -> Standing:
    advice = judged.window.recommendation(len(judged.days)).model_copy(update={"provisional": True})
    young = {"diagnosis": judged.diagnosis, "blind": judged.window.blind, "nowcast": nowcast}
    return settled.model_copy(update={"recommended": advice, **young})


def _first_stale(night: Night, settlement: Settlement, provisional: Provisional) -> date:
    """A frozen day's advice stays as it is, unless a day before it has been forgotten."""
    repriced = (row["as_of"] + timedelta(1) for row in provisional.new_advice)
    first = min([night.refit_from, *night.changed, *settlement.changed, *repriced])
    return min([max(first, night.frozen_to + timedelta(1)), *night.forgotten])


def calendars_of(
    night: Night, history: ModelHistory, settlement: Settlement
) -> dict[str, Calendar]:
    """The whole model comes first, as its segments are compared with its advice."""
    settled_on = dict(settlement.days.select("day", "settled_on").drop_nulls().iter_rows())
    resets = sorted({*history.accepted, *(change.start for change in night.model.changes)})
    reported = history.totals.filter(pl.col("day") <= night.as_of).group_by("segment").agg("day")
    return {
        segment: Calendar(
            night.model, days, [day for day in days if day in settled_on], settled_on, resets
        )
        for segment, days in reported.sort(pl.col("segment") != ALL, "segment").iter_rows()
    }


def _given(advice: pl.DataFrame, calendars: dict[str, Calendar]) -> dict[str, list[Given]]:
    given: dict[str, list[Given]] = {segment: [] for segment in calendars}
    columns = ["segment", "cut", "flag_all_is_cheaper", "day", "available_on", "restarted_on"]
    for segment, *values in advice.drop_nulls("available_on").select(columns).iter_rows():
        given[segment].append(Given(*values))
    return given


def _needed(calendar: Calendar, first: date, given: list[Given], memory: Memory) -> list[date]:
    """The stale days, with the window and the baseline that came before them."""
    days = [day for day in calendar.days if day >= first]
    if given:
        days += calendar.window(given[-1].day) + memory.baseline_days(calendar, given[-1].day)
    return sorted(set(days))


def _followed_by(kept: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    return pl.concat([kept, new]).sort("day", "segment", maintain_order=True)
