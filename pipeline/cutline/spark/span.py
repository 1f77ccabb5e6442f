"""With no copy of the rows, which days a night reads again and what it carries over."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date, timedelta

import polars as pl

from cutline.read.times import EARLIEST, LATEST
from cutline.reduce.days import recipe, stored_grid
from cutline.settings.columns import layouts
from cutline.work import Work

# Days that stay unsettled are read again for this long past the overlap, but not for ever.
_PATIENCE = timedelta(90)
_EARLY_OUTCOMES = timedelta(7)


@dataclass(frozen=True)
class Span:
    first: date = EARLIEST
    last: date = LATEST


def span_to_read(work: Work, asked: Span | None) -> Span:
    """The days asked for, or those that can have changed."""
    lake, model = work.manifest.lake, work.model
    days, stale = [day for day in work.manifest.days if day > work.frozen_to], stale_days(work)
    newest = max((day for day in work.manifest.days if day <= work.today), default=None)
    unheard = model.outcomes.separate and not work.manifest.census("outcomes").rows
    if lake is None or newest is None or unheard or min(days, default=None) in stale:
        return Span()
    if asked:
        return Span(max(asked.first, EARLIEST), min(asked.last, LATEST))
    overlaps = [model.scores.overlap_days, model.outcomes.overlap_days]
    overlap = timedelta(
        max((days for days in overlaps if days is not None), default=model.outcomes.overlap)
    )
    unsettled = work.database.value(
        "SELECT min(day) FROM day_states WHERE model = $model AND settled_on IS NULL "
        "AND day >= $earliest",
        model=work.name,
        earliest=newest - overlap - _PATIENCE,
    )
    starts = [newest - overlap, unsettled or newest, *stale]
    starts += work.manifest.census("scores").refused
    starts += [day - overlap for day in work.manifest.census("outcomes").refused]
    return Span(max(min(starts), EARLIEST))


def stale_days(work: Work) -> set[date]:
    """Those that were made under other settings, or by the other engine."""
    known = work.manifest.days
    return {day for day, made in recipes(work, known).items() if known[day].recipe != made}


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
