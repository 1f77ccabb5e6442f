"""Noticing scores and outcomes that fail to come, judged by the model's own rhythm."""

from collections.abc import Mapping
from datetime import date, timedelta
from itertools import pairwise

import numpy as np
import polars as pl

from cutline.evaluate.inputs import Night
from cutline.incidents.episode import Episode
from cutline.results.advice import ALL
from cutline.results.facts import LowCoverage, MissingScores, QuietFeed, Resolution

_RECENT_DAYS = 56
_SEASON_DAYS = 27
_QUIET_DAYS = 3
_THIN_ROWS = 50
_THIN_BREAK, _LONG_WEEKEND, _YEAR = timedelta(7), timedelta(5), timedelta(366)


def last_day_due(night: Night) -> date:
    """The latest day whose scores should be in by now, given how late they usually come."""
    backfill = min(night.first_runs.values(), default=0)
    lags = [
        (night.run_days[run] - day).days
        for day, run in list(night.first_runs.items())[-_RECENT_DAYS:]
        if run > backfill
    ]
    usual = int(np.quantile(lags, 0.9, method="lower")) if lags else 0
    return night.as_of - timedelta(max(usual, 0))


def missing_scores(rows: Mapping[date, int], due: date) -> list[Episode]:
    """A day is expected if its weekday usually has scores. ``rows`` are those of each day.

    A patchy or seasonal feed is overdue only once its silence is half as long again as any before.
    One that follows office hours may take holidays, which last twice as long at the year's end.
    """
    days, have, found = list(rows), set(rows), []
    gaps: list[int] = []
    surprises: list[date] = []
    for last, following in pairwise([*days, None]):
        assert last
        end = min(following - timedelta(1), due) if following else due
        silent = [last + timedelta(n) for n in range(1, min((end - last).days, 7) + 1)]
        expected = next((day for day in silent if _usual_weekday(day, have, days[0])), None)
        patchy = sum(day > last - timedelta(_RECENT_DAYS) for day in surprises[-3:]) >= 3
        expected = expected if len(gaps) >= 2 else None
        surprises += [expected] if expected else []
        if patchy or sum(gap >= _SEASON_DAYS for gap in gaps) >= 2 or not expected:
            overdue = last + timedelta(int(1.5 * max([2, *gaps])) + 1)
            expected = overdue if len(gaps) >= 6 and overdue <= end else None
        if expected:
            year_end = last.month == 12 and last.day >= 18
            expected = max(expected, last + _holiday(rows, last, surprises) * (1 + year_end))
        if expected and expected <= end:
            ended: Resolution | None = "scores_came" if following else None
            facts = MissingScores(last)
            found.append(Episode(ALL, "missing", expected, expected, facts, following, ended))
        gaps += [(following - last).days] if following else []
    return found


def _holiday(rows: Mapping[date, int], last: date, skipped: list[date]) -> timedelta:
    """How long after its ``last`` day a feed may rest, given the days that it has ``skipped``.

    A thin feed has a week, if it is quieter on some weekdays or so thin that chance empties a day.
    One with the same number of rows each day is a batch job, unless it has skipped a day before.
    A busy one that closes every week has a long weekend, once it has taken two breaks in a year.
    An outage whose scores were filled in later is no such break.
    """
    recent = {day: rows[day] for n in range(_RECENT_DAYS) if (day := last - timedelta(n)) in rows}
    weekdays = np.bincount([day.weekday() for day in recent], [*recent.values()], 7)
    usual = np.median([*recent.values()]) if recent else np.inf
    varies = len({*recent.values()}) > 1
    quiet = weekdays.min() < 0.7 * np.median(weekdays)
    if usual < _THIN_ROWS and np.median(weekdays) > 0:
        rests = (quiet and (varies or len(skipped) > 1)) or (varies and usual < 5)
        return _THIN_BREAK if rests else timedelta()
    closes = weekdays.min() < 0.1 * np.median(weekdays)
    breaks = sum(last - _YEAR < day < last for day in skipped)
    return _LONG_WEEKEND if closes and breaks >= 2 else timedelta()


def _usual_weekday(day: date, have: set[date], first: date) -> bool:
    weeks = [day - timedelta(7 * n) for n in range(1, 5) if day - timedelta(7 * n) >= first]
    return bool(weeks) and sum(week in have for week in weeks) >= 0.75 * len(weeks)


def stalled_outcomes(
    night: Night, days: pl.DataFrame, arrivals: pl.DataFrame, *, late: bool
) -> list[Episode]:
    """``days`` are the whole model's, with their counts and the date each settled on.

    Where outcomes come ``late``, the feed's silence shows a stall long before a day is overdue.
    """
    silence = night.model.outcomes.missing == "negative"
    quiet = _feed_quiet(night, arrivals) if silence or late else None
    found = quiet or (None if silence else _coverage_gone(night, days))
    return [Episode(ALL, "stalled", found[0], night.as_of, found[1])] if found else []


def _feed_quiet(night: Night, arrivals: pl.DataFrame) -> tuple[date, QuietFeed] | None:
    reports = arrivals.filter(pl.col("positives") > 0).select("known_on", "seen").unique()
    dates = sorted({known_on or night.run_days[seen] for known_on, seen in reports.iter_rows()})
    dates = [day for day in dates if day <= night.today][-_RECENT_DAYS:]
    if not dates:
        return None
    gaps = [(later - earlier).days for earlier, later in pairwise(dates)]
    # With few arrivals to go by, allow for a weekly feed.
    patience = max(_QUIET_DAYS, 2 * max(gaps)) if len(gaps) >= 4 else 2 * max([7, *gaps])
    quiet, patience = (night.as_of - dates[-1]).days, max(patience, 2 * _usual_lag(night, reports))
    return (dates[-1], QuietFeed(quiet)) if quiet >= patience else None


def _usual_lag(night: Night, reports: pl.DataFrame) -> int:
    """How far behind its dates the feed has lately been, on nights after which it went on."""
    newest = dict(reports.drop_nulls().group_by("seen").agg(pl.max("known_on")).iter_rows())
    lags, reached = [0], date.min
    for run in range(min(newest, default=0), max(newest, default=0)):
        reached = max(reached, newest.get(run, reached))
        lags += [(night.run_days[run] - reached).days] if run in night.run_days else []
    return max(lags[-_RECENT_DAYS:])


def _coverage_gone(night: Night, days: pl.DataFrame) -> tuple[date, LowCoverage] | None:
    days = days.with_columns(coverage=pl.col("labelled") / pl.col("rows"))
    settled = days.filter(pl.col("labelled") > 0).drop_nulls("settled_on").tail(_RECENT_DAYS)
    if settled.is_empty():
        return None
    usual = float(np.median(settled["coverage"]))
    ages = (settled["settled_on"] - settled["day"]).dt.total_days()
    wait = int(np.quantile(ages, 0.9, method="lower")) + _QUIET_DAYS
    overdue = days.filter(pl.col("day") <= night.as_of - timedelta(wait))
    fine = overdue.filter(pl.col("coverage") >= usual / 2)["day"]
    bare = overdue.filter(pl.col("day") > max(fine, default=date.min))
    if bare["rows"].sum() < 10:
        return None
    since, share = bare["day"][0], float(bare["labelled"].sum()) / float(bare["rows"].sum())
    return since, LowCoverage(bare["day"][-1], share, usual)
