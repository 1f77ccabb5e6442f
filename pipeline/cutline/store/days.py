"""Storing the days that an engine has reduced."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date

import polars as pl

from cutline.store.database import Database
from cutline.store.writes import Writes

_TABLES = (
    "day_bins",
    "day_totals",
    "day_results",
    "day_arrivals",
    "day_reports",
    "day_hold_outs",
    "challenger_bins",
)
_ON_DAYS = "day BETWEEN $first AND $last AND day IN (SELECT unnest($days))"


def save_reduced(
    writes: Writes,
    model: str,
    outdated: Collection[date],
    new: Sequence[Mapping[str, pl.DataFrame]],
) -> None:
    """Drop the outdated days from each table, and add the frames that ``new`` has for it."""
    days = tuple(sorted(outdated))
    for table in _TABLES:
        if days:
            writes.drop(table, model, _ON_DAYS, first=days[0], last=days[-1], days=days)
        if frames := [each[table] for each in new if table in each]:
            writes.add(table, model, pl.concat(frames, how="vertical_relaxed"))


def last_settled(database: Database, model: str) -> date | None:
    sql = "SELECT max(day) FROM day_states WHERE model = $model AND settled_on IS NOT NULL"
    day: date | None = database.value(sql, model=model)
    return day
