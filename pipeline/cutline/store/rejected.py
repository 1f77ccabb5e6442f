"""The rows that were set aside, each filed under the batch that it came in."""

from dataclasses import dataclass, field
from datetime import date

import polars as pl

from cutline.store.database import Database
from cutline.store.manifest import Manifest
from cutline_sql import query


@dataclass
class Rejections:
    """How one run changes the list of bad rows."""

    added: dict[int, pl.DataFrame] = field(default_factory=dict)
    dropped: list[tuple[int, date, date]] = field(default_factory=list)

    def add(self, batch: int, file: str, rows: pl.DataFrame) -> None:
        """``rows`` has each one's ``line``, ``reason`` and ``day``."""
        if rows.height:
            self.added[batch] = rows.with_columns(batch=pl.lit(batch, pl.Int32), file=pl.lit(file))

    def drop(self, batch: int, first: date = date.min, last: date = date.max) -> None:
        """Drop the batch's bad rows on these days, and those with no readable day."""
        self.added.pop(batch, None)
        self.dropped.append((batch, first, last))


def save_rejections(database: Database, model: str, run: int, rejections: Rejections) -> None:
    if rejections.dropped:
        spans = pl.DataFrame(rejections.dropped, ["batch", "first_day", "last_day"], orient="row")
        with database.holding("spans", spans):
            database.run(query("drop_rejected"), model=model)
    for rows in rejections.added.values():
        database.insert("rejected_rows", rows, model=model, run=run)


def count_rejected(database: Database, model: str, manifest: Manifest) -> int:
    if manifest.rows_rejected is not None:
        return manifest.rows_rejected
    return int(database.value("SELECT count(*) FROM rejected_rows WHERE model = $m", m=model))
