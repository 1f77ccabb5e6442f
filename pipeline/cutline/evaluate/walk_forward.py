"""Advice and drift tests for every segment, day by day from the first stale day on."""

from collections import Counter
from dataclasses import dataclass, fields
from datetime import date, timedelta
from functools import cache

import polars as pl

from cutline.evaluate.calendar import Calendar
from cutline.evaluate.inputs import ADVICE, COSTS, EVENTS, ModelHistory, Night
from cutline.evaluate.logged import Spared
from cutline.evaluate.monitor import Memory, Watcher
from cutline.evaluate.out_of_sample import ADVISED, summed_over
from cutline.evaluate.provisional import Provisional
from cutline.evaluate.saving import recommendation
from cutline.evaluate.segment import Given, Judged, Row, SegmentWalk
from cutline.evaluate.served import Move, moves_of
from cutline.evaluate.settle import Settlement
from cutline.evaluate.together import in_groups, together
from cutline.results.advice import ALL, Recommendation
from cutline.results.status import Nowcast, Standing
from cutline.settings import Model

# How many windows a segment fits at once, and how many a group of segments may hold in memory.
_STACK, _WINDOWS_HELD = 16, 128


@dataclass(frozen=True)
class Walked:
    """The days from ``first`` on, worked out again, and where they leave each segment.

    ``advice``, ``costs`` and ``events`` are the history's frames brought up to date. The ``new_``
    rows are what to store from ``first`` on. ``judged`` is the whole model's latest window under
    today's terms, ``parts`` are those of the segments that have their own cuts, and ``hints`` are
    signs that its settings are wrong.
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
    parts: dict[str, Judged]
    hints: list[str]
    spared: Spared
    moves: dict[date, Move]


def walk_forward(
    night: Night,
    history: ModelHistory,
    settlement: Settlement,
    calendars: dict[str, Calendar],
    provisional: Provisional,
) -> Walked:
    """Treat each stale day as if it were the latest, so that a backfill equals its nights."""
    first, nightly = _first_stale(night, settlement, provisional), provisional.rules()
    earlier = pl.col("day") < (scaled_from := night.model.scaled_from)
    if (
        first < scaled_from
        and history.advice.filter(earlier).height == history.totals.filter(earlier).height
    ):
        # Days on another scale cannot be fitted again, and keep the advice that they have.
        first = scaled_from
    kept = pl.col("day") < first
    old_advice = history.advice.filter(kept)
    given = _given(old_advice, calendars)
    stored = history.archive.memories(first)
    memories = {name: Memory.loads(stored.get(name, "{}")) for name in calendars}
    wanted = {name: _needed(calendars[name], first, given[name], memories[name]) for name in given}
    reasons = dict(settlement.days.select("day", "unsettled_reason").iter_rows())
    segments_on = Counter(day for calendar in calendars.values() for day in calendar.days)

    advice: list[Row] = []
    results: list[Row] = []
    events: list[Row] = []
    standings, judged, hints = {}, None, []
    parts, policy = {}, night.model.policy_on(night.today)
    for group in in_groups(night.model, history.archive.series(wanted)):
        walks, at_once = {}, min(max(_WINDOWS_HELD // len(group), 1), _STACK)
        for name, series in group:
            watcher = Watcher(calendars[name], series, memories[name], provisional.turns(name))
            walks[name] = SegmentWalk(name, watcher, given[name], given[ALL], nightly, at_once)
        _walk(
            walks,
            {name: set(calendars[name].days) for name in walks},
            first,
            reasons,
            segments_on,
            scaled_from,
        )
        latest = {name: walk.latest(night.today, night.as_of) for name, walk in walks.items()}
        windows = together({name: window for name, window in latest.items() if window})
        for name, walk in walks.items():
            advice += walk.advice
            results += walk.results
            events += walk.events
            own, young = (
                walk.judged(windows[name]) if name in windows else None,
                provisional.judged.get(name),
            )
            standings[name] = walk.standing(night.today, own)
            if young:
                advised = provisional.recommended[name]
                standings[name] = _with_young_days(standings[name], advised, *young)
            elif own:
                advised = recommendation(
                    name, windows, len(own.days), calendars[name].spared.by_class(own.days[-1])
                )
                standings[name] = standings[name].model_copy(update={"recommended": advised})
            if name == ALL:
                judged, hints = young[0] if young else own, walk.hints(own)
            elif policy.value_of(name) is not None and (part := young[0] if young else own):
                parts[name] = part

    results = _by_own_cuts(night.model, results)
    costs = pl.DataFrame(results, COSTS).group_by("segment", "day", "policy").sum()
    priced = history.costs.filter(kept | ~pl.col("policy").is_in(ADVISED))
    return Walked(
        first=first,
        advice=_followed_by(old_advice, pl.DataFrame(advice, ADVICE)),
        costs=_followed_by(priced, costs),
        events=_followed_by(history.events.filter(kept), pl.DataFrame(events, EVENTS)),
        new_advice=advice,
        new_results=results,
        new_events=events,
        standings=standings,
        judged=judged,
        parts=parts,
        hints=hints,
        spared=calendars[ALL].spared if calendars else Spared(night.model),
        moves=calendars[ALL].moves if calendars else {},
    )


def _walk(
    walks: dict[str, SegmentWalk],
    days: dict[str, set[date]],
    first: date,
    reasons: dict[date, str | None],
    segments_on: Counter[date],
    scaled_from: date,
) -> None:
    """Take a group of segments through their days side by side. ``reasons`` mark the unsettled."""
    for day in sorted(day for day in set().union(*days.values()) if day >= first):
        # The whole model has one share of the false alarms, and its segments split another.
        streams = {
            name: 1 if name == ALL else segments_on[day] for name in walks if day in days[name]
        }
        if day < scaled_from:
            for name in streams:
                walks[name].unfitted_day(day)
            continue
        if reason := reasons[day]:
            for name in streams:
                walks[name].unsettled_day(day, reason)
            continue
        windows = together({name: walks[name].look(day, count) for name, count in streams.items()})
        for name, window in windows.items():
            walks[name].conclude(day, window, streams[name])


def _by_own_cuts(model: Model, results: list[Row]) -> list[Row]:
    """On days with cuts by segment, following the advice means following each segment's."""
    if (column := model.policy_on(date.max).column) is None:
        return results
    frame = pl.DataFrame(results, {**COSTS, "action": pl.String()})
    days = [day for day in frame["day"].unique() if model.policy_on(day).column]
    split = pl.col("day").is_in(days)
    return pl.concat(
        [frame.filter(~split), summed_over(column, frame.filter(split), "day")]
    ).to_dicts()


def _with_young_days(
    settled: Standing, advised: Recommendation, judged: Judged, nowcast: Nowcast
) -> Standing:
    advice = advised.model_copy(update={"provisional": True})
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
    reported = history.totals.filter(pl.col("day") <= night.as_of).group_by("segment").agg("day")
    days_of = dict(reported.sort(pl.col("segment") != ALL, "segment").iter_rows())
    model, calendars, terms_on = night.model, {}, cache(night.model.terms_on)
    logged = model.decision or (model.alters_outcomes and model.weight)
    moves = moves_of(night, history)
    behind = {day: move.before for move in moves.values() for day in move.behind}
    spared = Spared(model, history.archive.logged([night.as_of])[1] if logged else None, behind)
    for segment, days in days_of.items():
        settled, changes = (
            [day for day in days if day in settled_on],
            night.model.change_days(segment),
        )
        resets = sorted({*history.accepted, *changes})
        calendars[segment] = Calendar(
            model,
            days,
            settled,
            settled_on,
            resets,
            segment,
            changes,
            days_of[ALL],
            terms_on,
            spared,
            moves,
        )
    return calendars


def _given(advice: pl.DataFrame, calendars: dict[str, Calendar]) -> dict[str, list[Given]]:
    given: dict[str, list[Given]] = {segment: [] for segment in calendars}
    columns = ["segment", *(each.name for each in fields(Given))]
    for segment, *values in advice.drop_nulls("available_on").select(columns).iter_rows():
        given[segment].append(Given(*values))
    return given


def _needed(calendar: Calendar, first: date, given: list[Given], memory: Memory) -> list[date]:
    """The stale days, with the window and the baseline that came before them."""
    days = [day for day in calendar.days if day >= first]
    lately = calendar.recent_days(min(first, calendar.scored[-1]))
    days += [day for day in calendar.days if lately and day >= lately[0]]
    if given:
        days += calendar.window(given[-1].day) + memory.baseline_days(calendar, given[-1].day)
    return sorted(set(days))


def _followed_by(kept: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    return pl.concat([kept, new]).sort("day", "segment", maintain_order=True)
