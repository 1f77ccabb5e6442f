"""Advice and drift tests for every segment, on the days from the first restated one on."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta

from cutline.evaluate.calendar import Calendar
from cutline.evaluate.monitor import Memory, Watcher
from cutline.evaluate.series import load_series
from cutline.evaluate.settle import Settlement
from cutline.evaluate.walk_forward import Given, Judged, Row, Walk, memories
from cutline.results.advice import ALL, Recommendation
from cutline.results.status import Standing
from cutline.work import Work


@dataclass
class Outlook:
    """``judged`` is the whole model's latest window, under today's terms."""

    standings: dict[str, Standing]
    hints: list[str]
    judged: Judged | None = None


def advise_days(work: Work, settlement: Settlement) -> Outlook:
    first = date.min if work.edited else min(work.restated, default=date.max)
    first = min([max(first, work.frozen_to + timedelta(1)), *work.forgotten])
    calendars = _calendars(work, settlement)
    given, stored = _before(work, first, calendars)
    wanted = {
        name: _needed(calendars[name], first, given[name], stored[name]) for name in calendars
    }
    reasons = dict(settlement.days.select("day", "unsettled_reason").iter_rows())
    segments_on = Counter(day for calendar in calendars.values() for day in calendar.days)

    rows: list[Row] = []
    events: list[Row] = []
    outlook = Outlook({}, [])
    loaded = load_series(work.database, work.name, wanted)
    for segment, series in work.journal.progress(loaded, len(wanted), "working out advice"):
        watcher = Watcher(calendars[segment], series, stored[segment])
        walk = Walk(work.name, segment, watcher, given[segment], given[ALL])
        if walk.given:
            walk.resume(walk.given[-1].day)
        for day in (day for day in watcher.calendar.days if day >= first):
            # The whole model has one share of the false alarms, and its segments split another.
            streams = 1 if segment == ALL else segments_on[day]
            reason = reasons[day]
            row = walk.unsettled_day(day, reason) if reason else walk.settled_day(day, streams)
            rows.append(row | {"segment": segment})
        events += walk.events
        outlook.standings[segment], judged = _standing(work, walk)
        if segment == ALL and walk.latest:
            outlook.hints, outlook.judged = _hints(walk), judged
    work.database.replace_from("day_advice", work.name, first, rows)
    work.database.replace_from("day_events", work.name, first, events)
    return outlook


def _calendars(work: Work, settlement: Settlement) -> dict[str, Calendar]:
    """The whole model comes first, as its segments are compared with its advice."""
    settled_on = dict(settlement.days.select("day", "settled_on").drop_nulls().iter_rows())
    resets = sorted({*work.accepted(), *(change.start for change in work.model.changes)})
    rows = work.database.run(
        "SELECT segment, list(day ORDER BY day) FROM day_totals WHERE model = $model "
        "AND day <= $as_of GROUP BY segment ORDER BY segment != $all, segment",
        model=work.name,
        as_of=work.as_of,
        all=ALL,
    )
    return {
        segment: Calendar(
            work.model, days, [d for d in days if d in settled_on], settled_on, resets
        )
        for segment, days in rows
    }


def _before(
    work: Work, first: date, segments: Iterable[str]
) -> tuple[dict[str, list[Given]], dict[str, Memory]]:
    """Each segment's advice before the first day, and what its tests remembered then."""
    given: dict[str, list[Given]] = {segment: [] for segment in segments}
    stored = {segment: Memory() for segment in segments}
    earlier = "FROM day_advice WHERE model = $model AND day < $first AND memory IS NOT NULL"
    for segment, *values in work.database.run(
        f"SELECT segment, day, available_on, cut, flag_all_is_cheaper, restarted_on {earlier} "
        "ORDER BY day",
        model=work.name,
        first=first,
    ):
        given[segment].append(Given(*values))
    for segment, memory in work.database.run(
        f"SELECT segment, max_by(memory, day) {earlier} GROUP BY segment",
        model=work.name,
        first=first,
    ):
        stored[segment] = memories().validate_json(memory)
    return given, stored


def _needed(calendar: Calendar, first: date, given: list[Given], memory: Memory) -> list[date]:
    days = [day for day in calendar.days if day >= first]
    if given:
        days += calendar.window(given[-1].day) + memory.baseline_days(calendar, given[-1].day)
    return sorted(set(days))


def _hints(walk: Walk) -> list[str]:
    """Settings that were wrong are wrong in the baseline too; anything else is drift."""
    assert walk.latest
    baseline = walk.watcher.baseline_window
    return [] if baseline and not baseline.hints() else walk.latest.window.hints()


def _standing(work: Work, walk: Walk) -> tuple[Standing, Judged | None]:
    judged, terms = walk.latest, work.model.terms_on(work.today)
    if judged is None:
        return Standing(), None
    restart = work.model.comparable_from(work.today)
    if judged.days[-1] < restart:
        reason = f"no day has settled since the change on {restart}"
        return Standing(recommended=Recommendation(advice="none", reason=reason)), None
    if judged.window.terms != terms:
        judged = walk.judge(judged.days, terms)
    return Standing(
        recommended=judged.recommendation,
        window_from=judged.days[0],
        window_to=judged.days[-1],
        diagnosis=judged.diagnosis,
        calibration=judged.gaps,
        blind=judged.window.blind,
    ), judged
