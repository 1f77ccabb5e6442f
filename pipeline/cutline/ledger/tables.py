"""Bringing the ledger up to date with a Delta table or a query, one day to a batch.

Each night reads the recent days again. A day that differs replaces its earlier reading whole, so
updates and deletions count; one that does not is left alone, so nothing is recomputed.
"""

import hashlib
from dataclasses import replace
from datetime import date, timedelta

import polars as pl

from cutline.errors import CutlineError, InputError
from cutline.frames import slices
from cutline.ledger.feed import Feed, drop_rejected
from cutline.ledger.manifest import Batch, Cursor
from cutline.ledger.overlap import with_first_sighting
from cutline.reading.rows import Rows, clean_rows
from cutline.reading.table import Table
from cutline.reading.times import read_times
from cutline.sources.tables import DeltaTable, Query


class TableFeed(Feed):
    def update(self, table: DeltaTable | Query, overlap_days: int) -> None:
        identity = getattr(table, "sql", table.name), self.layout, overlap_days
        basis = hashlib.sha256(repr(identity).encode()).hexdigest()[:16]
        cursor = self.source.cursor if self.source.cursor.basis == basis else Cursor(basis)
        time = self.layout.time or self.layout.known_at
        try:
            version = table.version()
            if version and version == cursor.version:
                return
            fetched = table.read(self.layout, time, cursor.number or cursor.fetch_from)
            rows = clean_rows(fetched, self.layout)
            self.check_together([] if self.layout_changed else self.live, rows)
        except InputError as error:
            if self.layout_changed:
                raise CutlineError(f"The new settings do not fit {table.name}: {error}.") from None
            self.refuse(table.name, error)
            return
        day = "day" if self.layout.time else "known_on"
        rows = replace(
            rows,
            frame=rows.frame.with_columns(period=pl.col(day) if time else pl.lit(None, pl.Date)),
        )
        self._replace_days(table.name, rows, cursor.day)
        self.source.layout = self.layout
        self.source.cursor = replace(
            self._advanced(cursor, fetched, rows, time, overlap_days), version=version
        )

    def _replace_days(self, name: str, rows: Rows, first: date | None) -> None:
        earlier = {batch.paths[0]: batch for batch in self.source.batches}
        ordered = rows.frame if rows.frame["period"].is_sorted() else rows.frame.sort("period")
        good = {
            (day,): ordered[span].drop("period") for day, span in slices(ordered["period"]).items()
        }
        bad = rows.rejected.partition_by("day", as_dict=True)
        periods = [
            day for (day,) in good.keys() | bad.keys() if not (day and first and day < first)
        ]
        named = {
            f"{name} ({day or 'undated'})": day
            for day in sorted(periods, key=lambda d: d or date.min)
        }
        for batch in self.live if self.layout_changed else ():
            if batch.paths[0] not in named:
                self.restate(batch)
        for path, day in self.work.journal.progress(named.items(), len(named), "reading days"):
            frame = good.get((day,), rows.frame.clear().drop("period"))
            rejected = bad.get((day,), rows.rejected.clear())
            digest, old = self._digest(frame, rejected), earlier.get(path)
            if old and old.digest == digest:
                continue
            batch = Batch(self.next_number(), digest, [path], self.work.run, self.work.as_of)
            if old:
                self.source.batches.remove(old)
                drop_rejected(self.work.database, self.work.name, old)
            if old and old.part and self.layout.has_labels and not self.layout_changed:
                frame = frame.with_columns(seen=pl.lit(self.work.run, pl.Int32))
                frame = with_first_sighting(frame, self.work.ledger.read(old.part))
            self.keep(batch, [replace(rows, frame=frame)])
            self.source.batches.append(batch)
            self.count(batch, rejected)

    def _digest(self, frame: pl.DataFrame, rejected: pl.DataFrame) -> str:
        """The same for the same rows in any order."""
        content = frame.drop("row", "label_code", strict=False).hash_rows() // 2**32
        parts = self.layout, frame.height, content.sum(), sorted(rejected["reason"])
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]

    def _advanced(
        self, cursor: Cursor, fetched: Table, rows: Rows, time: str | None, overlap_days: int
    ) -> Cursor:
        """Where the next read starts. Times that the source cannot compare are all read again."""
        newest = rows.frame.select(
            pl.col("period").filter(pl.col("period") <= self.work.today).max()
        ).item()
        if time is None or newest is None:
            return cursor
        day, raw = newest - timedelta(overlap_days), fetched.columns[time]
        if raw.dtype.is_numeric():
            spelling = self.layout.time_format if self.layout.time else self.layout.known_at_format
            days = read_times(raw, time, zone=self.layout.timezone, spelling=spelling).day
            before = raw.filter(days < day).cast(pl.Float64).max()
            return replace(cursor, day=day, number=before) if isinstance(before, float) else cursor
        sortable = (
            raw.dtype.is_temporal() or raw.cast(pl.String).str.contains(r"^\d{4}-\d\d-\d\d").all()
        )
        return replace(cursor, day=day) if sortable else Cursor(cursor.basis)
