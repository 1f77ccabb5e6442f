"""Advice for every segment on the days from the first restated one on."""

from dataclasses import dataclass
from datetime import date

from cutline.evaluate.series import load_series
from cutline.evaluate.settle import Settlement
from cutline.evaluate.walk import Calendar, Given, Row, Walk
from cutline.records import Recommendation
from cutline.reduce.tally import ALL
from cutline.status import Standing
from cutline.work import Work


@dataclass(frozen=True)
class Outlook:
    standings: dict[str, Standing]
    hints: list[str]


def advise_days(work: Work, settlement: Settlement) -> Outlook:
    first = date.min if work.edited else min(work.restated, default=date.max)
    calendars = _calendars(work, settlement)
    starts = {segment: _start(calendar, first) for segment, calendar in calendars.items()}
    wanted = {segment: _needed(calendars[segment], start) for segment, start in starts.items()}
    given = _given_before(work, starts)
    reasons = dict(settlement.days.select("day", "unsettled_reason").iter_rows())

    rows: list[Row] = []
    outlook = Outlook({}, [])
    loaded = load_series(work.database, work.name, wanted)
    for segment, series in work.journal.progress(loaded, len(wanted), "working out advice"):
        calendar = calendars[segment]
        walk = Walk(calendar, series, given[segment], given[ALL])
        steps = {
            day: walk.step(day, reasons[day]) for day in calendar.days if day >= starts[segment]
        }
        rows += [row | {"segment": segment} for day, row in steps.items() if day >= first]
        outlook.standings[segment] = _standing(work, walk)
        if segment == ALL and walk.latest:
            outlook.hints.extend(walk.latest.window.hints())
    work.database.replace_from("day_advice", work.name, first, rows)
    return outlook


def _calendars(work: Work, settlement: Settlement) -> dict[str, Calendar]:
    """The whole model comes first, as its segments are compared with its advice."""
    settled_on = dict(settlement.days.select("day", "settled_on").drop_nulls().iter_rows())
    rows = work.database.run(
        "SELECT segment, list(day ORDER BY day) FROM day_totals WHERE model = $model "
        "AND day <= $as_of GROUP BY segment ORDER BY segment != $all, segment",
        model=work.name,
        as_of=work.as_of,
        all=ALL,
    )
    return {
        segment: Calendar(work.model, days, [day for day in days if day in settled_on], settled_on)
        for segment, days in rows
    }


def _start(calendar: Calendar, first: date) -> date:
    """Begin a settled day early: its fit prices the unsettled days and gives the standing."""
    return max((day for day in calendar.settled if day < first), default=first)


def _needed(calendar: Calendar, start: date) -> list[date]:
    walked = [day for day in calendar.days if day >= start]
    return sorted({*calendar.window(start), *calendar.baseline(start), *walked}) if walked else []


def _given_before(work: Work, starts: dict[str, date]) -> dict[str, list[Given]]:
    given: dict[str, list[Given]] = {segment: [] for segment in starts}
    for segment, *values in work.database.run(
        "SELECT segment, day, available_on, cut, flag_all_is_cheaper FROM day_advice "
        "WHERE model = $model AND available_on IS NOT NULL ORDER BY day",
        model=work.name,
    ):
        if values[0] < starts.get(segment, date.min):
            given[segment].append(Given(*values))
    return given


def _standing(work: Work, walk: Walk) -> Standing:
    judged, terms = walk.latest, work.model.terms_on(work.today)
    if judged is None:
        return Standing()
    restart = work.model.comparable_from(work.today)
    if judged.days[-1] < restart:
        reason = f"no day has settled since the change on {restart}"
        return Standing(recommended=Recommendation(advice="none", reason=reason))
    if judged.window.terms != terms:
        judged = walk.judge(judged.days, terms)
    return Standing(
        recommended=judged.recommendation,
        window_from=judged.days[0],
        window_to=judged.days[-1],
        diagnosis=judged.diagnosis,
        calibration=judged.gaps,
        blind=judged.window.blind,
    )
