"""What reading files and reading tables into the ledger have in common."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import polars as pl

from cutline.errors import CutlineError, InputError
from cutline.ingest.reread import restate_from_ledger
from cutline.read.labels import meanings_of
from cutline.read.rows import Rows
from cutline.read.values import check_segment_count
from cutline.settings.columns import Layout
from cutline.store.database import Database
from cutline.store.ledger import ledger_rows
from cutline.store.manifest import Batch, Source
from cutline.work import Work


@dataclass
class Feed:
    """The scores or the outcomes of one model, and the layout they are to be read with."""

    work: Work
    source: Source
    layout: Layout

    @property
    def live(self) -> list[Batch]:
        return [batch for batch in self.source.batches if batch.part]

    @property
    def layout_changed(self) -> bool:
        return self.source.layout not in (None, self.layout)

    def next_number(self) -> int:
        self.work.manifest.batches_numbered += 1
        return self.work.manifest.batches_numbered

    def keep(self, batch: Batch, slices: Iterable[Rows]) -> Rows:
        """Write the good rows to the ledger. Returns the last slice, with the bad rows of all."""
        labels: dict[str, int] = {}
        segments: dict[str, set[str]] = {}
        parts, rejected, zoned = [], [], set()
        for rows in slices:
            codes = [labels.setdefault(value, len(labels)) for value in rows.label_values]
            frame = self._without_frozen_days(rows.frame)
            if codes != list(range(len(codes))):
                recoded = pl.Series("label_code", codes, pl.Int16).gather(frame["label_code"])
                frame = frame.with_columns(recoded)
            parts.append(self.work.ledger.write(ledger_rows(frame, self.layout, batch)))
            for column, values in rows.segment_values.items():
                segments.setdefault(column, set()).update(values)
            rejected.append(rows.rejected)
            zoned.update(rows.zoned)
        batch.part = self.work.ledger.merge([part for part in parts if part])
        batch.label_values, batch.zoned = list(labels), sorted(zoned)
        batch.segment_values = {column: sorted(values) for column, values in segments.items()}
        return replace(rows, rejected=pl.concat(rejected))

    def _without_frozen_days(self, frame: pl.DataFrame) -> pl.DataFrame:
        if self.work.manifest.frozen_to is None or "day" not in frame.columns:
            return frame
        kept = frame.filter(pl.col("day") > self.work.frozen_to)
        self.work.journal.rows_too_old.append(frame.height - kept.height)
        return kept

    def count(self, batch: Batch, rejected: pl.DataFrame) -> None:
        journal = self.work.journal
        journal.files_read += 1
        journal.rows_read += batch.part.rows if batch.part else 0
        journal.rows_rejected += rejected.height
        labels = {"model": self.work.name, "batch": batch.number, "file": batch.paths[0]}
        self.work.database.insert("rejected_rows", rejected, run=self.work.run, **labels)

    def check_together(self, others: list[Batch], new: Batch | Rows | None = None) -> None:
        """Rules about a column's values hold across files, not only within each."""
        every = [*others, *([new] if new else [])]
        meanings_of({value for each in every for value in each.label_values}, self.layout)
        for column in self.layout.segments:
            values = {value for each in every for value in each.segment_values.get(column, ())}
            check_segment_count(column, len(values))

    def restate(self, batch: Batch, reread: Callable[[pl.DataFrame], Rows] | None = None) -> Rows:
        """Put a batch under the new layout, from the ledger's copy unless it can be ``reread``."""
        assert batch.part and self.source.layout
        stored = self.work.ledger.read(batch.part)
        try:
            rows = (
                reread(stored)
                if reread
                else restate_from_ledger(stored, batch, self.source.layout, self.layout)
            )
        except InputError as error:
            state = "" if reread else ", which is gone or has been rewritten"
            raise CutlineError(
                f"The new settings do not fit {batch.paths[0]}{state}: {error}. Undo the "
                "edit, restore the file, or drop its rows with `cutline forget`."
            ) from None
        return self.keep(batch, [rows])


def drop_rejected(database: Database, model: str, batch: Batch) -> None:
    sql = "DELETE FROM rejected_rows WHERE model = $model AND batch = $batch"
    database.run(sql, model=model, batch=batch.number)
