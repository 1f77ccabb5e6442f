"""Bringing the ledger up to date with a source's files."""

import hashlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime
from functools import partial
from zoneinfo import ZoneInfo

import polars as pl

from cutline.errors import InputError
from cutline.ingest.feed import Feed, drop_rejected
from cutline.ingest.overlap import refuse_moved_source, refuse_repeated_days, supersede
from cutline.read.formats import path_values, read_slices, read_table
from cutline.read.rows import Rows, clean_rows
from cutline.read.sources.file import InputFile
from cutline.store.manifest import Batch, Sighting
from cutline.text.format import count, listed

# polars spreads one file over the cores; a second thread fills the gaps between its steps.
_READERS = 2

# Shares of the memory limit: what a byte on disk, and a row in a slice, may come to in memory.
_BYTES_A_STORED_BYTE, _BYTES_A_ROW = 40, 4000


class FileFeed(Feed):
    def update(self, files: list[InputFile]) -> None:
        files = sorted(files, key=lambda file: (file.modified_ns, file.name))
        known = self.source.sightings
        changed = [f for f in files if f.name not in known or known[f.name].stamp != f.stamp]
        self.source.sightings = {f.name: known[f.name] for f in files if f.name in known}
        with ThreadPoolExecutor(_READERS) as pool:
            digests = dict(zip(changed, pool.map(InputFile.digest, changed), strict=True))
            if self.layout_changed:
                on_disk = {known[file.name].digest: file for file in files if file not in digests}
                on_disk |= {
                    key: f for f, digest in digests.items() for key in _identities(f, digest)
                }
                self._restate_all(on_disk)
            self.source.layout = self.layout
            self._add(digests, pool)

    def _add(self, digests: dict[InputFile, str], pool: ThreadPoolExecutor) -> None:
        batches = {batch.digest: batch for batch in self.source.batches}

        def known(file: InputFile) -> Batch | None:
            return next(
                (batches[k] for k in _identities(file, digests[file]) if k in batches), None
            )

        fresh = {
            file: self._new_batch(file, digest)
            for file, digest in digests.items()
            if not known(file)
        }
        results = pool.map(self._try_reading, fresh, fresh.values())
        self.source.refused = {}
        for (file, batch), result in zip(
            fresh.items(),
            self.work.journal.progress(results, len(fresh), "reading files"),
            strict=True,
        ):
            try:
                if isinstance(result, InputError):
                    raise result
                if not known(file):
                    self._accept(batch, result)
                    batches[batch.digest] = batch
            except InputError as error:
                self.source.refused[_identities(file, digests[file])[1]] = batch.number
                self.work.journal.refuse(file.name, error)
        for file in digests:
            if batch_of_file := known(file):
                self._sight(file, batch_of_file)

    def _new_batch(self, file: InputFile, digest: str) -> Batch:
        number = self.source.refused.get(_identities(file, digest)[1]) or self.next_number()
        modified = datetime.fromtimestamp(file.modified_ns / 1e9, ZoneInfo(self.layout.timezone))
        return Batch(number, digest, [file.name], self.work.run, modified.date())

    def _try_reading(self, file: InputFile, batch: Batch) -> pl.DataFrame | InputError:
        """Write the file's good rows to the ledger, and return its bad ones."""
        # A file too large to hold whole is cleaned a slice at a time.
        limit = self.work.settings.memory_limit
        try:
            large = file.local().stat().st_size * _BYTES_A_STORED_BYTE > limit
            slices = self._read(file, limit // _BYTES_A_ROW if large else None)
            rows = self.keep(batch, slices)
        except (InputError, FileNotFoundError) as error:
            return error if isinstance(error, InputError) else InputError("it vanished")
        if rows.from_path:
            batch.digest = _identities(file, batch.digest)[1]
        return rows.rejected

    def _read(self, file: InputFile, size: int | None) -> Iterator[Rows]:
        for table in read_slices(file.local(), self.layout, file.name, size):
            yield clean_rows(table, self.layout)
        if file.has_changed():
            raise InputError("it changed while it was being read")

    def _accept(self, batch: Batch, rejected: pl.DataFrame) -> None:
        live, name = self.live, batch.paths[0]
        self.check_together(live, batch)
        if batch.part and not self.layout.id:
            refuse_repeated_days(
                self.work.ledger, batch.part, [b for b in live if name not in b.paths]
            )
            if "scores.path" in self.work.edited:
                on_disk = self.source.sightings.keys() | {name}
                left = [b for b in live if b.run < self.work.run and not on_disk & {*b.paths}]
                refuse_moved_source(self.work.ledger, batch.part, left)
        supersede(self.work.ledger, batch, [other for other in live if name in other.paths])
        self.source.batches.append(batch)
        if any(name in other.paths for other in self.source.batches[:-1]):
            self._drop_stale_rejections(batch, rejected)
        self.count(batch, rejected)

    def _drop_stale_rejections(self, batch: Batch, rejected: pl.DataFrame) -> None:
        """A rewritten file answers for the days it covers, so its old bad rows there are gone."""
        days = [*(batch.part.days if batch.part else ()), *rejected["day"].drop_nulls()]
        self.work.database.run(
            "DELETE FROM rejected_rows WHERE model = $model AND file = $file "
            "AND (day IS NULL OR day BETWEEN $first AND $last)",
            model=self.work.name,
            file=batch.paths[0],
            first=min(days, default=None),
            last=max(days, default=None),
        )

    def _sight(self, file: InputFile, batch: Batch) -> None:
        before, say = self.source.sightings.get(file.name), self.work.journal.say
        self.source.sightings[file.name] = Sighting(file.stamp, batch.digest)
        if file.name not in batch.paths:
            batch.paths.append(file.name)
            if batch.part:
                say("note", f"{file.name} is a copy of {batch.paths[0]}; counted once.")
        elif before and before.digest != batch.digest and batch.run != self.work.run:
            say(
                "warning",
                f"{file.name} is back to what it held in run {batch.run}, so its later versions "
                f"still count. To drop them, run `cutline forget --reread` on the file.",
            )

    def _restate_all(self, on_disk: dict[str, InputFile]) -> None:
        live = self.live
        for batch in self.work.journal.progress(live, len(live), "reading files again"):
            file = on_disk.get(batch.digest)
            rows = self.restate(batch, partial(self._reread, file, batch) if file else None)
            if file:
                drop_rejected(self.work.database, self.work.name, batch)
                self.count(batch, rows.rejected)
        self.check_together(live)
        for place, batch in enumerate([] if self.layout.id else live):
            if batch.part:
                refuse_repeated_days(self.work.ledger, batch.part, live[:place])
        if gone := [batch.paths[0] for batch in live if batch.digest not in on_disk]:
            self.work.journal.say(
                "note",
                f"{count(len(gone), 'file')} no longer on disk ({listed(gone, most=2)}) "
                "had their rows restated from the store's copy.",
            )

    def _reread(self, file: InputFile, batch: Batch, stored: pl.DataFrame) -> Rows:
        """The file's rows again, less any since replaced or forgotten, and as first seen."""
        [rows] = self._read(file, None)
        history = stored.select(name for name in ("row", "seen") if name in stored.columns)
        frame = rows.frame.join(
            history.with_columns(kept=True), on="row", how="left", maintain_order="left"
        )
        if batch.trimmed:
            frame = frame.filter(pl.col("kept") | self._newly_good(file, stored))
        frame = frame.drop("kept")
        if "seen" in frame.columns:
            frame = frame.with_columns(pl.col("seen").fill_null(batch.run))
        return replace(rows, frame=frame)

    def _newly_good(self, file: InputFile, stored: pl.DataFrame) -> pl.Expr:
        """Rows that the old settings set aside, as opposed to trimmed, on days that remain."""
        assert self.source.layout
        old = self.source.layout
        before = clean_rows(read_table(file.local(), old, file.name), old).frame["row"]
        fresh = ~pl.col("row").is_in(before.implode())
        return fresh & pl.col("day").is_in(stored["day"].unique().implode()) if old.time else fresh


def _identities(file: InputFile, digest: str) -> tuple[str, str]:
    """A file is its content; or, if its path gives it a column, its content and that path."""
    values = repr(sorted(path_values(file.name).items()))
    return digest, f"{digest} {hashlib.sha256(values.encode()).hexdigest()[:8]}"
