"""Bringing the ledger up to date with a Delta table or a query, one day to a batch.

Each night reads the recent days again. A day that has not changed is left alone, so nothing is
recomputed. It also shows that the table still reaches back that far, so every later day is simply
replaced. Earlier days may have been purged, and are judged as a rewritten file's rows are.
"""

import hashlib
from dataclasses import replace
from datetime import date, timedelta

import polars as pl

from cutline.errors import CutlineError, InputError
from cutline.ingest.coverage import Succession
from cutline.ingest.feed import Feed, Version, with_first_sighting
from cutline.read.rows import Rows, clean_rows
from cutline.read.sources.tables import DeltaTable, Query
from cutline.read.table import Table
from cutline.read.times import read_times
from cutline.store.frames import slices
from cutline.store.ledger import ledger_rows, time_span
from cutline.store.manifest import UNDATED, Batch, Cursor, Sighting

# polars may hash rows differently in another version.
_HASHER = f"polars {pl.__version__}"
_BOOKKEEPING = ("row", "label_code", "batch", "seen")


class TableFeed(Feed):
    def update(self, table: DeltaTable | Query, overlap_days: int) -> None:
        text = f"{overlap_days} {getattr(table, 'sql', table.name)}"
        basis, cursor = hashlib.sha256(text.encode()).hexdigest()[:16], self.source.cursor
        if cursor.basis != basis or self.layout_changed:
            cursor = Cursor(basis, hasher=cursor.hasher)
        time = self.layout.time or self.layout.known_at
        try:
            version = table.version()
            if version and version == cursor.version:
                return
            fetched = table.read(self.layout, time, cursor.number or cursor.fetch_from)
            rows = clean_rows(fetched, self.layout)
            for batch in self.live if self.layout_changed else ():
                self.restate(batch)
            self.check_together(self.live, rows)
            if read := self._rows_by_day(rows):
                self._replace_days(table.name, read, cursor)
                cursor = replace(cursor, hasher=_HASHER)
        except InputError as error:
            if self.layout_changed:
                raise CutlineError(f"The new settings do not fit {table.name}: {error}.") from None
            self.journal.refuse(table.name, error)
            return
        self.source.layout = self.layout
        advanced = self._advanced(cursor, fetched, rows, time, overlap_days)
        self.source.cursor = replace(advanced, version=version)
        self.finish()

    @property
    def _day(self) -> pl.Expr:
        """The day that a row is filed under."""
        day = "day" if self.layout.time else "known_on" if self.layout.known_at else None
        return pl.col(day) if day else pl.lit(None, pl.Date)

    def _by_day(self, frame: pl.DataFrame, day: pl.Expr) -> dict[date, pl.DataFrame]:
        days = frame.with_columns(period=day.fill_null(UNDATED))
        days = days if days["period"].is_sorted() else days.sort("period")
        return {day: days[span].drop("period") for day, span in slices(days["period"]).items()}

    def _rows_by_day(self, rows: Rows) -> dict[date, Rows]:
        good, bad = self._by_day(rows.frame, self._day), self._by_day(rows.rejected, pl.col("day"))
        return {
            day: replace(
                rows,
                frame=good.get(day, rows.frame.clear()),
                rejected=bad.get(day, rows.rejected.clear()),
            )
            for day in sorted({*good, *bad})
        }

    def _replace_days(self, name: str, read: dict[date, Rows], cursor: Cursor) -> None:
        present = self.source.present().values()
        held = {b.period or UNDATED: b for b in present if b.paths[0].endswith(")")}
        digests = {day: _digest(day, rows) for day, rows in read.items()}
        same = {
            d for d in read if d in held and self._is_same(held[d], read[d], digests[d], cursor)
        }
        # Days before the cursor were fetched only in part, and frozen ones have no rows to replace.
        frozen_to = (self.manifest.frozen_to if self.layout.time else None) or date.min
        first = max(cursor.day or date.min, frozen_to + timedelta(1))
        due = {day for day in (*read, *held) if day == UNDATED or day >= first}
        changed = [day for day in read if day in due - same]
        outdated = {day: batch for day, batch in held.items() if day in due - same}
        frames = [rows.frame for day, rows in read.items() if day in due and rows.frame.height]
        new = (
            self._cover(name, frames, changed, outdated, held, same)
            if frames and due - same
            else {}
        )
        for day in same:
            held[day].digest = digests[day]
        for day, batch in outdated.items():
            if held.pop(day).part is None:
                self.source.batches.remove(batch)
            if day in read:
                self.rejections.drop(batch.number)
        for day in self.journal.progress(changed, len(changed), "reading days"):
            period, dates = None if day == UNDATED else day, self.dates
            paths = [f"{name} ({period or 'undated'})"]
            held[day] = batch = Batch(
                self.next_number(), digests[day], paths, dates.run, dates.as_of, period=period
            )
            frame = new.get(day, read[day].frame).drop("batch", strict=False)
            self.keep(batch, [replace(read[day], frame=frame)])
            self.source.batches.append(batch)
            self.count(batch, read[day].rejected)
        self.source.sightings = {b.paths[0]: Sighting("", b.digest) for b in held.values()}

    def _is_same(self, batch: Batch, rows: Rows, digest: str, cursor: Cursor) -> bool:
        if cursor.hasher == _HASHER and not self.layout_changed:
            return batch.digest == digest
        if batch.part is None or self.layout_changed:
            return batch.forgotten
        new = ledger_rows(rows.frame, self.layout, batch)
        return _hashed(self.ledger.read(batch.part, new.columns)) == _hashed(new)

    def _cover(
        self,
        name: str,
        frames: list[pl.DataFrame],
        changed: list[date],
        outdated: dict[date, Batch],
        held: dict[date, Batch],
        same: set[date],
    ) -> dict[date, pl.DataFrame]:
        """Drop what tonight's rows cover. Returns each day's rows, dated as first seen."""
        tonight = Batch(0, "", [], self.dates.run, self.dates.as_of)
        new = ledger_rows(pl.concat(frames), self.layout, tonight)
        start = min(new.select(self._day.unique().drop_nulls()).to_series(), default=date.max)
        reach = min(same - {UNDATED}, default=date.max)
        # Of the days that the table no longer reaches, only the last can say how it was purged.
        purged = [day for day in held if UNDATED < day < start]
        first = max(purged, default=UNDATED)
        doubtful = [b for day, b in outdated.items() if day == UNDATED or first <= day < reach]
        own, span = (
            {b.number for b in held.values()},
            time_span(new.filter(self._day.is_in(changed))),
        )
        others = [b for b in reversed(self.live) if b.number not in own and b.overlaps(span)]
        earlier = [Version([batch], Succession()) for batch in others]
        if any(batch.part for batch in doubtful):
            how = Succession(same_name=True, rolls=len(self.live) > len(held))
            earlier.insert(0, Version(doubtful, how, [held[reach]] if reach in held else []))
        by_day = self._by_day(self.succeed(name, new, earlier), self._day)
        for day, batch in outdated.items():
            if day > reach and batch.part:
                now = by_day.get(day, new.clear())
                by_day[day] = with_first_sighting(now, self.ledger.read(batch.part))
                self.note_withdrawn(name, batch.part.rows - now.height)
                self.trim(batch)
        return by_day

    def _advanced(
        self, cursor: Cursor, fetched: Table, rows: Rows, time: str | None, overlap_days: int
    ) -> Cursor:
        """Where the next read starts. Times that the source cannot compare are all read again."""
        newest = rows.frame.select(self._day.filter(self._day <= self.dates.today).max()).item()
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
        return replace(cursor, day=day) if sortable else Cursor(cursor.basis, hasher=cursor.hasher)


def _digest(day: date, rows: Rows) -> str:
    """The same for the same rows in any order."""
    parts = _hashed(rows.frame), sorted(rows.rejected["reason"])
    return f"{day} {hashlib.sha256(repr(parts).encode()).hexdigest()[:32]}"


def _hashed(frame: pl.DataFrame) -> tuple[int, object]:
    return frame.height, (frame.drop(_BOOKKEEPING, strict=False).hash_rows() // 2**32).sum()
