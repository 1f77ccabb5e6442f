"""Bringing the ledger up to date with a Delta table or a query, one day to a batch.

Each night reads the recent days again. A day that differs replaces its earlier reading whole, so
updates and deletions count; one that does not is left alone, so nothing is recomputed.
"""

import hashlib
from dataclasses import replace
from datetime import date, timedelta

import polars as pl

from cutline.errors import CutlineError, InputError
from cutline.ingest.feed import Feed, drop_rejected
from cutline.ingest.overlap import with_first_sighting
from cutline.read.rows import Rows, clean_rows
from cutline.read.sources.tables import DeltaTable, Query
from cutline.read.table import Table
from cutline.read.times import read_times
from cutline.store.frames import slices
from cutline.store.manifest import Batch, Cursor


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
            self.work.journal.refuse(table.name, error)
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
        """``first`` is the first day that was read in full, or None if all were."""
        ordered = rows.frame if rows.frame["period"].is_sorted() else rows.frame.sort("period")
        good = {
            day: ordered[span].drop("period") for day, span in slices(ordered["period"]).items()
        }
        bad = {day: part for (day,), part in rows.rejected.group_by("day")}
        days = {day for day in (*good, *bad) if not (day and first and day < first)}
        earlier = {b.period: b for b in self.source.batches if b.paths[0].startswith(f"{name} (")}
        # A day that is missing has been deleted, unless the table no longer reaches so far back.
        start = first or min(filter(None, days), default=date.max)
        for day in earlier.keys() - days:
            if day is None or day >= start:
                self._drop(earlier[day])
        rereading = [earlier[day] for day in days & earlier.keys()]
        for batch in self.live if self.layout_changed else ():
            if batch not in rereading:
                self.restate(batch)
        if not self.layout.id:
            self._take_over([b for b in self.live if b not in earlier.values()], days)
        for day in self.work.journal.progress(sorted(days, key=str), len(days), "reading days"):
            frame = good.get(day, ordered.clear().drop("period"))
            own = replace(rows, frame=frame, rejected=bad.get(day, rows.rejected.clear()))
            self._replace_day(f"{name} ({day or 'undated'})", day, own, earlier.get(day))

    def _replace_day(self, path: str, day: date | None, rows: Rows, old: Batch | None) -> None:
        digest, frame = self._digest(rows.frame, rows.rejected), rows.frame
        forgotten = old is not None and old.trimmed and old.part is None
        if old and (old.digest == digest or (forgotten and self.layout_changed)):
            old.digest = digest
            return
        if old and old.part and self.layout.has_labels and not self.layout_changed:
            frame = frame.with_columns(seen=pl.lit(self.work.run, pl.Int32))
            frame = with_first_sighting(frame, self.work.ledger.read(old.part))
        if old:
            self._drop(old)
        batch = Batch(
            self.next_number(), digest, [path], self.work.run, self.work.as_of, period=day
        )
        self.keep(batch, [replace(rows, frame=frame)])
        self.source.batches.append(batch)
        self.count(batch, rows.rejected)

    def _drop(self, batch: Batch) -> None:
        self.source.batches.remove(batch)
        drop_rejected(self.work.database, self.work.name, batch)

    def _take_over(self, others: list[Batch], days: set[date | None]) -> None:
        """With no id, the table's days replace those that an earlier source gave."""
        for batch in others:
            if batch.part and (shared := [day for day in batch.part.days if day in days]):
                rows = self.work.ledger.read(batch.part)
                self.work.ledger.keep_only(batch, rows.filter(~pl.col("day").is_in(shared)))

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
