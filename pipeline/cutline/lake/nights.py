"""With no copy of the rows, which days a night reads again and what it carries over."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date, timedelta

import polars as pl

from cutline.reading.layout import layouts
from cutline.reading.times import EARLIEST, LATEST
from cutline.reduce.days import recipe, stored_grid
from cutline.work import Work

# Days that stay unsettled are read again for this long past the overlap, but not for ever.
_PATIENCE = timedelta(90)
_EARLY_OUTCOMES = timedelta(7)


@dataclass(frozen=True)
class Span:
    first: date = EARLIEST
    last: date = LATEST


def span_to_read(work: Work, asked: Span | None) -> Span:
    """The days asked for or that can have changed; but all, if any was made by other settings."""
    known = work.manifest.days
    newest = max((day for day in known if day <= work.today), default=None)
    stale = any(known[day].recipe != made for day, made in recipes(work, known).items())
    if work.manifest.lake is None or newest is None or stale:
        return Span()
    if asked:
        return asked
    model = work.model
    overlaps = [model.scores.overlap_days, model.outcomes.overlap_days]
    overlap = max((days for days in overlaps if days is not None), default=model.outcomes.overlap)
    first = newest - timedelta(overlap)
    unsettled = work.database.value(
        "SELECT min(day) FROM day_states WHERE model = $model AND settled_on IS NULL "
        "AND day >= $earliest",
        model=work.name,
        earliest=first - _PATIENCE,
    )
    return Span(max(min(first, unsettled or first), EARLIEST))


def outcomes_span(work: Work, span: Span) -> Span:
    """Outcomes follow their scores, or come at most a little earlier than any has so far."""
    if span.first == EARLIEST:
        return Span()
    sql = "SELECT greatest(max(day - known_on), 0) FROM day_arrivals WHERE model = $model"
    lead = timedelta(work.database.value(sql, model=work.name)) + _EARLY_OUTCOMES
    return Span(max(span.first - lead, EARLIEST))


def recipes(work: Work, days: Iterable[date]) -> dict[date, str]:
    model = work.model
    places = [(each.path, each.table) for each in (model.scores, model.outcomes)]
    # Amounts change with each dated cost column, and count in the terms of the days they touch.
    read = [replace(each, amounts=()) for each in layouts(model, work.settings.timezone).values()]
    made = recipe(model, stored_grid(work))
    return {day: made(day, (places, read)) for day in sorted(days) if day > work.frozen_to}


def expired_to(
    work: Work, span: Span, rows: dict[date, int], refused: Iterable[date]
) -> date | None:
    """The last stored day that the lake seems to have let go, given the span's rows by day."""
    first = min((day for day in (*rows, *refused) if day > work.frozen_to), default=date.max)
    stored = [day for day in work.manifest.days if day > work.frozen_to]
    gone = [day for day in stored if span.first <= day <= span.last and day < first]
    # A lake that drops rows by the hour, or by another zone's day, has cut into its oldest day.
    expiring = gone or (work.manifest.frozen_to and first == min(stored, default=None))
    before = work.manifest.census("scores").rows.get(first, 0)
    if expiring and rows.get(first, before) < before:
        return first
    return max(gone, default=None)


def with_earlier_arrivals(work: Work, now: pl.DataFrame) -> pl.DataFrame:
    """Only what a day has gained since the last run arrived tonight."""
    keys, classes = ["day", "known_on"], ["positives", "negatives"]
    before = work.database.frame(
        "SELECT * EXCLUDE (model) FROM day_arrivals WHERE model = $model", model=work.name
    )
    every = pl.concat([before, now], how="vertical_relaxed").sort("seen")
    every = every.join(now.drop("seen"), on=keys, suffix="_now", nulls_equal=True)
    for name in classes:
        so_far = pl.min_horizontal(pl.col(name).cum_sum(), f"{name}_now")
        gained = (so_far - so_far.shift(fill_value=0)).over(keys, order_by="seen")
        every = every.with_columns(gained.alias(name))
    return every.select(now.columns).filter(pl.sum_horizontal(classes) > 0)
