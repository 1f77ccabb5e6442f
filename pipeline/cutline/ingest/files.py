"""Bringing the ledger up to date with a source's files."""

import hashlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date, datetime
from functools import partial
from itertools import chain
from pathlib import PurePath
from zoneinfo import ZoneInfo

import polars as pl

from cutline.errors import InputError
from cutline.ingest.departures import Departures
from cutline.ingest.feed import Feed, QuestionError, Version, with_first_sighting
from cutline.ingest.reading import Reader, in_groups
from cutline.ingest.repeats import Repeats
from cutline.ingest.unanswered import Queue
from cutline.read.formats import path_values, read_table
from cutline.read.rows import Rows, clean_rows
from cutline.read.sources.file import InputFile
from cutline.store.manifest import Batch, Sighting, Unanswered
from cutline.text.format import count, listed
from cutline.variables import Expanded

# polars spreads one file over the cores; a second thread fills the gaps between its steps.
_READERS = 2

# Those of a reading that waited were listed on the night that it was read.
_NO_BAD_ROWS = pl.DataFrame(schema={"day": pl.Date})


class FileFeed(Feed):
    def update(self, files: list[InputFile], memory_limit: int) -> None:
        self._reader, self._agreed = Reader(self.layout, memory_limit), set[tuple[str, str]]()
        before, held_before = self.source.sightings, self.source.present()
        files = sorted(files, key=lambda file: (file.modified_ns, file.name))
        same = {f.name for f in files if f.name in before and before[f.name].stamp == f.stamp}
        changed = [file for file in files if file.name not in same]
        self.source.sightings = {name: before[name] for name in same}
        with ThreadPoolExecutor(_READERS) as pool:
            digests = dict(zip(changed, pool.map(InputFile.digest, changed), strict=True))
            if self.layout_changed:
                on_disk = {before[f.name].digest: f for f in files if f.name in same}
                on_disk |= {key: f for f in changed for key in _identities(f, digests[f])}
                self._restate_all(on_disk)
            self.source.layout = self.layout
            present = {*digests.values(), *(before[name].digest for name in same)}
            present |= {key for f in changed for key in _identities(f, digests[f])}
            arrivals = self._sight_the_known(digests, before)
            batches = {file: self._new_batch(file, digests[file]) for file in arrivals}
            reading = chain.from_iterable(
                pool.map(partial(self._read, batches=batches), in_groups(arrivals))
            )
            results = list(self.journal.progress(reading, len(batches), "reading files"))
        tonight = dict(zip(batches, results, strict=True))
        read = [batches[file] for file in batches if not isinstance(tonight[file], InputError)]
        queue = Queue(self)
        taken = self._take_in_turn(queue, queue.due(present, {b.number for b in read}), read)
        copies = self.kept_copies()
        left = [batch for batch in copies if batch.number in {*held_before, *taken}]
        departures = Departures(self.source, self.dates, copies, left, [*batches.values()])
        gone = {batch.number for batch in copies}
        self._repeats = Repeats(self.ledger, (b for b in self.live if b.number not in gone))
        self.source.refused, latest = {}, self.source.latest()
        for file, batch in batches.items():
            result = tonight[file]
            try:
                if isinstance(result, InputError):
                    raise result
                queue.hold_back(batch)
                self._accept(batch, result, latest.get(batch.digest), departures)
                latest[batch.digest] = batch
                self.source.sightings[file.name] = Sighting(file.stamp, batch.digest)
            except InputError as error:
                if batch.number not in taken:
                    self.source.refused[_identities(file, digests[file])[1]] = batch.number
                self.journal.refuse(file.name, error)
                if isinstance(error, QuestionError) and not isinstance(result, InputError):
                    self.source.unanswered.append(Unanswered(batch, error.follows))
                    self.rejections.add(batch.number, file.name, result)
                if file.name in before:
                    # Its last good version stands, and the blank stamp has it tried again.
                    self.source.sightings[file.name] = replace(before[file.name], stamp="")
        for batch, earlier in departures.after_their_successors():
            self._take_over(batch, earlier, None)
        queue.report({refusal.name for refusal in self.journal.refused})
        self.finish()

    def _take_in_turn(self, queue: Queue, due: list[Unanswered], read: list[Batch]) -> set[int]:
        """Try again the readings that waited for an answer. Returns those that now count."""
        taken = set()
        for each in due:
            batch, copies, self._repeats = each.batch, self.kept_copies(), Repeats(self.ledger)
            departures = Departures(self.source, self.dates, copies, [], [batch])
            try:
                queue.hold_back(batch)
                self._accept(
                    batch, _NO_BAD_ROWS, self.source.latest().get(batch.digest), departures
                )
                taken.add(batch.number)
            except InputError as error:
                queue.wait(each, error, read)
        return taken

    def _sight_the_known(
        self, digests: dict[InputFile, str], before: dict[str, Sighting]
    ) -> list[InputFile]:
        """Recognise files that were only touched, moved or put back. Returns the others."""
        latest, arrivals = self.source.latest(), []
        newest = {path: batch for batch in self.source.batches for path in batch.paths}
        given_up: dict[str, list[str]] = {}
        for name in before.keys() - self.source.sightings.keys():
            given_up.setdefault(before[name].digest, []).append(name)
        for file, digest in digests.items():
            batch = next((latest[key] for key in _identities(file, digest) if key in latest), None)
            names = given_up.get(batch.digest, []) if batch else []
            moved = [name for name in names if _is_same_file(name, before[name], file)]
            if batch and (
                moved or batch.forgotten or (newest.get(file.name) is batch and not batch.trimmed)
            ):
                batch.paths = [*(p for p in batch.paths if p not in (*moved, file.name)), file.name]
                self.source.sightings[file.name] = Sighting(file.stamp, batch.digest)
            else:
                arrivals.append(file)
        return arrivals

    def _new_batch(self, file: InputFile, digest: str) -> Batch:
        number = self.source.refused.pop(_identities(file, digest)[1], None) or self.next_number()
        modified = datetime.fromtimestamp(file.modified_ns / 1e9, ZoneInfo(self.layout.timezone))
        return Batch(number, digest, [file.name], self.dates.run, modified.date())

    def _read(
        self, files: Sequence[InputFile], batches: dict[InputFile, Batch]
    ) -> list[pl.DataFrame | InputError]:
        slices = zip(files, self._reader.each(files), strict=True)
        return [self._try_keeping(file, batches[file], rows) for file, rows in slices]

    def _try_keeping(
        self, file: InputFile, batch: Batch, slices: Iterator[Rows]
    ) -> pl.DataFrame | InputError:
        """Write the file's good rows to the ledger, and return its bad ones."""
        try:
            rows = self.keep(batch, slices)
        except (InputError, FileNotFoundError) as error:
            return error if isinstance(error, InputError) else InputError("it vanished")
        if rows.from_path:
            batch.digest = _identities(file, batch.digest)[1]
        return rows.rejected

    def _accept(
        self,
        batch: Batch,
        rejected: pl.DataFrame,
        twin: Batch | None,
        departures: Departures,
    ) -> None:
        """Let a new reading take the place of what it covers, or raise and change nothing.

        ``twin`` is an earlier reading of the same content. The new one replaces it, so that the
        content counts once, and as the latest word.
        """
        name = batch.paths[0]
        self._check_values(batch, twin)
        if not self.layout.id:
            self._repeats.refuse(batch, twin)
        earlier = departures.before(batch, twin)
        if earlier or twin:
            self._agreed.clear()
        self._take_over(batch, earlier, twin)
        days = [*(batch.part.days if batch.part else ()), *filter(None, rejected["day"])]
        for version in (other for other in departures.copies if name in other.paths):
            self.rejections.drop(
                version.number, min(days, default=date.max), max(days, default=date.min)
            )
        if twin:
            if twin.part and name not in twin.paths:
                self.journal.say("note", f"{name} is a copy of {twin.paths[0]}; counted once.")
            self.trim(twin)
            batch.paths = [*(path for path in twin.paths if path != name), name]
        self.source.batches.append(batch)
        self._repeats.add(batch)
        self.count(batch, rejected)

    def _check_values(self, batch: Batch, twin: Batch | None) -> None:
        """Labels and segments that have passed with the other files' pass again until one goes."""
        columns = {"": batch.label_values, **batch.segment_values}
        values = {(column, value) for column, each in columns.items() for value in each}
        if not (self._agreed and values <= self._agreed):
            self.check_together([other for other in self.live if other is not twin], batch)
            self._agreed |= values

    def _take_over(self, batch: Batch, earlier: list[Version], twin: Batch | None) -> None:
        if batch.part and (earlier or (twin and twin.part)):
            stored = self.ledger.read(batch.part)
            rows = self.succeed(batch.paths[-1], stored, earlier)
            if twin and twin.part:
                rows = with_first_sighting(rows, self.ledger.read(twin.part))
            if "seen" in rows.columns and not rows["seen"].equals(stored["seen"]):
                batch.part = self.ledger.write(rows)

    def _restate_all(self, on_disk: dict[str, InputFile]) -> None:
        live = self.live
        for batch in self.journal.progress(live, len(live), "reading files again"):
            file = on_disk.get(batch.digest)
            rows = self.restate(batch, partial(self._reread, file, batch) if file else None)
            if file and rows:
                self.rejections.drop(batch.number)
                self.count(batch, rows.rejected)
        for waiting in (each.batch for each in self.source.unanswered if each.batch.part):
            self.restate(waiting)
        self.check_together(live)
        if self.source.layout and self.source.layout.id and not self.layout.id:
            repeats = Repeats(self.ledger)
            for batch in live:
                repeats.refuse(batch)
                repeats.add(batch)
        if gone := [batch.paths[-1] for batch in live if batch.digest not in on_disk]:
            self.journal.say(
                "note",
                f"{count(len(gone), 'file')} no longer on disk ({listed(gone, most=2)}) "
                "had their rows restated from the store's copy.",
            )

    def _reread(self, file: InputFile, batch: Batch, stored: pl.DataFrame) -> Rows:
        """The file's rows again, less any since replaced or forgotten, and as first seen."""
        rows = self._reader.whole(file)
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
        before = clean_rows(read_table(file.local(), old, Expanded.of(file.name)), old).frame["row"]
        fresh = ~pl.col("row").is_in(before.implode())
        return fresh & pl.col("day").is_in(stored["day"].unique().implode()) if old.time else fresh


def _is_same_file(name: str, before: Sighting, file: InputFile) -> bool:
    """A file with the same content is the same file if it kept its name, or its size and time."""
    same_time = before.stamp.split()[:2] == file.stamp.split()[:2]
    return same_time or PurePath(name).name == PurePath(file.name).name


def _identities(file: InputFile, digest: str) -> tuple[str, str]:
    """A file is its content; or, if its path gives it a column, its content and that path."""
    values = repr(sorted(path_values(Expanded.of(file.name)).items()))
    return digest, f"{digest} {hashlib.sha256(values.encode()).hexdigest()[:8]}"
