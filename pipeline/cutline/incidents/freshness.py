"""Noticing scores and outcomes that fail to come, judged by the model's own rhythm."""

from datetime import date, timedelta
from itertools import pairwise

import numpy as np
import polars as pl

from cutline.incidents.episode import Episode
from cutline.results.advice import ALL
from cutline.text.format import count, percent
from cutline.work import Work

_RECENT_DAYS = 56
_SEASON_DAYS = 27
_QUIET_DAYS = 3


def last_day_due(work: Work) -> date:
    """The latest day whose scores should be in by now, given how late they usually come."""
    records = work.manifest.days
    backfill = min((record.first_run for record in records.values()), default=0)
    lags = [
        (work.run_days[record.first_run] - day).days
        for day, record in list(records.items())[-_RECENT_DAYS:]
        if record.first_run > backfill
    ]
    usual = int(np.quantile(lags, 0.9, method="lower")) if lags else 0
    return work.as_of - timedelta(max(usual, 0))


def missing_scores(days: list[date], due: date) -> list[Episode]:
    """A day is expected if its weekday usually has scores.

    A patchy or seasonal feed is overdue only once its silence is half as long again as any before.
    """
    have, found = set(days), []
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
            message = (
                f"No scores have arrived for {expected} or after, though this model's rhythm "
                f"expects them; the last were for {last}. Costs and advice stand still until they "
                "do. Check the job that writes the scores, and scores.path."
            )
            resolution = "scores came again" if following else None
            found.append(
                Episode(ALL, "missing", expected, expected, message, following, resolution)
            )
        gaps += [(following - last).days] if following else []
    return found


def _usual_weekday(day: date, have: set[date], first: date) -> bool:
    weeks = [day - timedelta(7 * n) for n in range(1, 5) if day - timedelta(7 * n) >= first]
    return bool(weeks) and sum(week in have for week in weeks) >= 0.75 * len(weeks)


def stalled_outcomes(work: Work, days: pl.DataFrame) -> list[Episode]:
    """``days`` are the whole model's, with their counts and the date each settled on."""
    silence = work.model.outcomes.missing == "negative"
    found = _feed_quiet(work) if silence else _coverage_gone(work, days)
    if found is None:
        return []
    since, what = found
    message = (
        f"Outcomes have stalled: {what}. Advice and drift alerts cannot follow those days. "
        "Check the job that writes the outcomes, and that its ids still match the scores."
    )
    return [Episode(ALL, "stalled", since, work.as_of, message)]


def _feed_quiet(work: Work) -> tuple[date, str] | None:
    arrivals = work.database.run(
        "SELECT DISTINCT known_on, seen FROM day_arrivals WHERE model = $model AND positives > 0",
        model=work.name,
    )
    dates = sorted({known_on or work.run_days[seen] for known_on, seen in arrivals})
    dates = [day for day in dates if day <= work.today][-_RECENT_DAYS:]
    if not dates:
        return None
    gaps = [(later - earlier).days for earlier, later in pairwise(dates)]
    # With few arrivals to go by, allow for a weekly feed.
    patience = max(_QUIET_DAYS, 2 * max(gaps)) if len(gaps) >= 4 else 2 * max([7, *gaps])
    quiet = (work.as_of - dates[-1]).days
    what = f"no positive has been reported for {count(quiet, 'day')}, since {dates[-1]}"
    return (dates[-1], what) if quiet >= patience else None


def _coverage_gone(work: Work, days: pl.DataFrame) -> tuple[date, str] | None:
    days = days.with_columns(coverage=pl.col("labelled") / pl.col("rows"))
    settled = days.filter(pl.col("labelled") > 0).drop_nulls("settled_on").tail(_RECENT_DAYS)
    if settled.is_empty():
        return None
    usual = float(np.median(settled["coverage"]))
    ages = (settled["settled_on"] - settled["day"]).dt.total_days()
    wait = int(np.quantile(ages, 0.9, method="lower")) + _QUIET_DAYS
    overdue = days.filter(pl.col("day") <= work.as_of - timedelta(wait))
    fine = overdue.filter(pl.col("coverage") >= usual / 2)["day"]
    bare = overdue.filter(pl.col("day") > max(fine, default=date.min))
    if bare["rows"].sum() < 10:
        return None
    since, share = bare["day"][0], float(bare["labelled"].sum()) / float(bare["rows"].sum())
    return since, (
        f"{percent(share)} of the rows scored from {since} to {bare['day'][-1]} have one, where "
        f"{percent(usual)} usually do by now"
    )
