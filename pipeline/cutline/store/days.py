"""Storing the days that an engine has reduced."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date

import polars as pl

from cutline.store.database import Database

_TABLES = (
    "day_bins",
    "day_totals",
    "day_results",
    "day_arrivals",
    "day_reports",
    "day_hold_outs",
    "challenger_bins",
)


def save_reduced(
    database: Database,
    model: str,
    outdated: Collection[date],
    new: Sequence[Mapping[str, pl.DataFrame]],
) -> None:
    """Drop the outdated days from each table, and add the frames that ``new`` has for it."""
    for table in _TABLES:
        frames = [each[table] for each in new if table in each]
        frame = pl.concat(frames, how="vertical_relaxed") if frames else pl.DataFrame()
        database.replace_days(table, model, outdated, frame)


def last_settled(database: Database, model: str) -> date | None:
    sql = "SELECT max(day) FROM day_states WHERE model = $model AND settled_on IS NOT NULL"
    day: date | None = database.value(sql, model=model)
    return day
