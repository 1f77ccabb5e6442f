"""Bringing one source's ledger up to date with its files and its settings."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import date, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import polars as pl

from cutline.database import Database
from cutline.errors import CutlineError, InputError
from cutline.journal import Journal
from cutline.ledger.manifest import Batch, Manifest, Sighting, Source
from cutline.ledger.overlap import refuse_repeated_days, supersede
from cutline.ledger.parts import Ledger, ledger_rows
from cutline.ledger.restate import restate_from_ledger
from cutline.reading.labels import meanings_of
from cutline.reading.layout import Layout
from cutline.reading.rows import Rows, clean_rows
from cutline.reading.table import listed, read_table
from cutline.reading.values import check_segment_count
from cutline.wording import count

# polars spreads one file over the cores; a second thread fills the gaps between its steps.
_READERS = 2


@dataclass(frozen=True)
class InputFile:
    path: Path
    name: str
    stamp: str
    modified_ns: int

    @classmethod
    def at(cls, path: Path, folder: Path) -> "InputFile":
        stat = path.stat()
        stamp = f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
        return cls(path, file_name(path, folder), stamp, stat.st_mtime_ns)


def file_name(path: Path, folder: Path) -> str:
    """What a file is called in the store and in messages. It survives moving the whole project."""
    name = (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()
    return name.encode(errors="replace").decode()


@dataclass
class Ingest:
    database: Database
    ledger: Ledger
    journal: Journal
    manifest: Manifest
    source: Source
    layout: Layout
    run: int

    def update(self, files: list[InputFile]) -> None:
        files = sorted(files, key=lambda file: (file.modified_ns, file.name))
        known = self.source.sightings
        changed = [f for f in files if f.name not in known or known[f.name].stamp != f.stamp]
        self.source.sightings = {f.name: known[f.name] for f in files if f.name in known}
        with ThreadPoolExecutor(_READERS) as pool:
            digests = dict(zip(changed, pool.map(_digest, changed), strict=True))
            if self.source.layout not in (None, self.layout):
                on_disk = {digests.get(file) or known[file.name].digest: file for file in files}
                self._restate_all(on_disk)
            self.source.layout = self.layout
            self._add(digests, pool)

    def _add(self, digests: dict[InputFile, str], pool: ThreadPoolExecutor) -> None:
        batches = {batch.digest: batch for batch in self.source.batches}
        firsts: dict[str, InputFile] = {}
        for file, digest in digests.items():
            if digest not in batches:
                firsts.setdefault(digest, file)
        fresh = [self._new_batch(file, digest) for digest, file in firsts.items()]
        results = pool.map(self._try_reading, firsts.values(), fresh)
        refusals = {}
        for batch, result in zip(
            fresh, self.journal.progress(results, len(fresh), "reading files"), strict=True
        ):
            try:
                if isinstance(result, InputError):
                    raise result
                self._accept(batch, result)
                batches[batch.digest] = batch
            except InputError as error:
                refusals[batch.digest] = error
        self.source.refused = {b.digest: b.number for b in fresh if b.digest in refusals}
        for file, digest in digests.items():
            if digest in refusals:
                self.journal.refusals.append(f"{file.name} was refused: {refusals[digest]}.")
                self.journal.say("error", self.journal.refusals[-1])
            else:
                self._sight(file, batches[digest])

    def _new_batch(self, file: InputFile, digest: str) -> Batch:
        if digest not in self.source.refused:
            self.manifest.batches_numbered += 1
        number = self.source.refused.get(digest, self.manifest.batches_numbered)
        return Batch(number, digest, [file.name], self.run, self._day_of(file.modified_ns))

    def _day_of(self, nanoseconds: int) -> date:
        return datetime.fromtimestamp(nanoseconds / 1e9, ZoneInfo(self.layout.timezone)).date()

    def _try_reading(self, file: InputFile, batch: Batch) -> pl.DataFrame | InputError:
        """Write the file's good rows to the ledger, and return its bad ones."""
        try:
            rows = self._read(file)
        except InputError as error:
            return error
        self._keep(batch, rows)
        return rows.rejected

    def _read(self, file: InputFile) -> Rows:
        rows = clean_rows(read_table(file.path, self.layout), self.layout)
        if not file.path.exists() or InputFile.at(file.path, file.path).stamp != file.stamp:
            raise InputError("it changed while it was being read")
        return rows

    def _keep(self, batch: Batch, rows: Rows) -> None:
        batch.part = self.ledger.write(ledger_rows(rows.frame, self.layout, batch))
        batch.label_values, batch.segment_values = rows.label_values, rows.segment_values
        batch.zoned = rows.zoned

    def _accept(self, batch: Batch, rejected: pl.DataFrame) -> None:
        live = [other for other in self.source.batches if other.part]
        self._check_together([*live, batch])
        versions = [other for other in live if batch.paths[0] in other.paths]
        if batch.part and not self.layout.id:
            others = [other for other in live if batch.paths[0] not in other.paths]
            refuse_repeated_days(self.ledger, batch.part, others)
        supersede(self.ledger, batch, versions)
        self.source.batches.append(batch)
        self._count(batch, rejected)

    def _check_together(self, batches: list[Batch]) -> None:
        """Rules about a column's values hold across files, not only within each."""
        meanings_of({value for batch in batches for value in batch.label_values}, self.layout)
        for column in self.layout.segments:
            values = {value for b in batches for value in b.segment_values.get(column, ())}
            check_segment_count(column, len(values))

    def _count(self, batch: Batch, rejected: pl.DataFrame) -> None:
        self.journal.files_read += 1
        self.journal.rows_read += batch.part.rows if batch.part else 0
        self.journal.rows_rejected += rejected.height
        labels = {"model": self.journal.model, "batch": batch.number, "file": batch.paths[0]}
        self.database.insert("rejected_rows", rejected, run=self.run, **labels)

    def _sight(self, file: InputFile, batch: Batch) -> None:
        before = self.source.sightings.get(file.name)
        self.source.sightings[file.name] = Sighting(file.stamp, batch.digest)
        if file.name not in batch.paths:
            batch.paths.append(file.name)
            if batch.part:
                self.journal.say(
                    "note", f"{file.name} is a copy of {batch.paths[0]}; counted once."
                )
        elif before and before.digest != batch.digest and batch.run != self.run:
            self.journal.say(
                "warning",
                f"{file.name} is back to what it held in run {batch.run}, so its later versions "
                f"still count. To drop them, run `cutline forget --reread` on the file.",
            )

    def _restate_all(self, on_disk: dict[str, InputFile]) -> None:
        live = [batch for batch in self.source.batches if batch.part]
        gone = [batch.paths[0] for batch in live if batch.digest not in on_disk]
        for batch in self.journal.progress(live, len(live), "reading files again"):
            file = on_disk.get(batch.digest)
            try:
                self._restate(batch, file)
            except InputError as error:
                state = "" if file else ", which is gone or has been rewritten"
                raise CutlineError(
                    f"The new settings do not fit {batch.paths[0]}{state}: {error}. Undo the "
                    "edit, restore the file, or drop its rows with `cutline forget`."
                ) from None
        self._check_together(live)
        if not self.layout.id:
            for place, batch in enumerate(live):
                if batch.part:
                    refuse_repeated_days(self.ledger, batch.part, live[:place])
        if gone:
            self.journal.say(
                "note",
                f"{count(len(gone), 'file')} no longer on disk ({listed(gone, most=2)}) "
                "had their rows restated from the store's copy.",
            )

    def _restate(self, batch: Batch, file: InputFile | None) -> None:
        assert batch.part and self.source.layout
        stored = self.ledger.read(batch.part)
        if file is None:
            self._keep(batch, restate_from_ledger(stored, batch, self.source.layout, self.layout))
            return
        rows = self._read(file)
        history = stored.select(name for name in ("row", "seen") if name in stored.columns)
        frame = rows.frame.join(
            history, on="row", how="inner" if batch.trimmed else "left", maintain_order="left"
        )
        if "seen" in frame.columns:
            frame = frame.with_columns(pl.col("seen").fill_null(batch.run))
        self._keep(batch, replace(rows, frame=frame))
        drop_rejected(self.database, self.journal.model, batch)
        self._count(batch, rows.rejected)


def drop_rejected(database: Database, model: str, batch: Batch) -> None:
    sql = "DELETE FROM rejected_rows WHERE model = $model AND batch = $batch"
    database.run(sql, model=model, batch=batch.number)


def _digest(file: InputFile) -> str:
    try:
        with file.path.open("rb") as content:
            return hashlib.file_digest(content, "sha256").hexdigest()[:32]
    except OSError:
        # Reading the file will fail too, and say why.
        return f"unreadable {file.name}"
