"""What reading files and reading tables into the ledger have in common."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

import polars as pl

from cutline.errors import CutlineError, InputError
from cutline.ingest.coverage import Succession, UnclearError, compare
from cutline.ingest.reread import restate_from_ledger
from cutline.log import Journal
from cutline.read.labels import meanings_of
from cutline.read.rows import Rows
from cutline.read.values import check_segment_count
from cutline.settings.columns import Layout, Role
from cutline.store.ledger import Ledger, ledger_rows, time_span
from cutline.store.manifest import Batch, Manifest, Source
from cutline.store.rejected import Rejections
from cutline.store.run_dates import RunDates
from cutline.text.format import count, listed


@dataclass(frozen=True)
class Version:
    """Batches that new rows may cover, and ``how`` those followed them.

    The ``unchanged`` batches belong to the same version. They serve as evidence, and stay whole.
    """

    batches: list[Batch]
    how: Succession
    unchanged: list[Batch] = field(default_factory=list)


class QuestionError(InputError):
    """Only the user can say how new rows follow the content with the digest ``follows``."""

    def __init__(self, message: str, follows: str) -> None:
        super().__init__(message)
        self.follows = follows


@dataclass
class Feed:
    """Brings the scores or the outcomes of a manifest up to date, under tonight's ``layout``.

    ``rewritten`` is the setting of that name.
    """

    manifest: Manifest
    role: Role
    layout: Layout
    rewritten: Literal["corrected", "continued"] | None
    dates: RunDates
    ledger: Ledger
    rejections: Rejections
    journal: Journal
    _unfit: dict[int, CutlineError] = field(default_factory=dict)
    _withdrawn: dict[str, int] = field(default_factory=dict)
    _too_old: list[int] = field(default_factory=list)

    @property
    def source(self) -> Source:
        return self.manifest.sources[self.role]

    @property
    def live(self) -> list[Batch]:
        return [batch for batch in self.source.batches if batch.part]

    @property
    def layout_changed(self) -> bool:
        return self.source.layout not in (None, self.layout)

    def kept_copies(self) -> list[Batch]:
        """The batches that still count although the source no longer holds them, newest first."""
        present = self.source.present()
        return [batch for batch in reversed(self.live) if batch.number not in present]

    def next_number(self) -> int:
        self.manifest.batches_numbered += 1
        return self.manifest.batches_numbered

    def keep(self, batch: Batch, slices: Iterable[Rows]) -> Rows:
        """Write the good rows to the ledger. Returns the last slice, with the bad rows of all."""
        labels: dict[str, int] = {}
        segments: dict[str, set[str]] = {}
        parts, rejected, zoned, times = [], [], set(), list[int]()
        for rows in slices:
            codes = [labels.setdefault(value, len(labels)) for value in rows.label_values]
            frame = self._without_frozen_days(rows.frame)
            if codes != list(range(len(codes))):
                recoded = pl.Series("label_code", codes, pl.Int16).gather(frame["label_code"])
                frame = frame.with_columns(recoded)
            parts.append(self.ledger.write(ledger_rows(frame, self.layout, batch)))
            for column, values in rows.segment_values.items():
                segments.setdefault(column, set()).update(values)
            rejected.append(rows.rejected)
            zoned.update(rows.zoned)
            times += time_span(frame) or ()
        batch.part = self.ledger.merge([part for part in parts if part])
        batch.label_values, batch.zoned = list(labels), sorted(zoned)
        batch.segment_values = {column: sorted(values) for column, values in segments.items()}
        batch.span = (min(times), max(times)) if times else None
        return replace(rows, rejected=pl.concat(rejected))

    def _without_frozen_days(self, frame: pl.DataFrame) -> pl.DataFrame:
        if self.manifest.frozen_to is None or "day" not in frame.columns:
            return frame
        kept = frame.filter(pl.col("day") > self.manifest.frozen_to)
        self._too_old.append(frame.height - kept.height)
        return kept

    def drop_frozen_days(self, batch: Batch) -> None:
        """Trim a batch that has waited while days were frozen."""
        days = batch.part.days if batch.part else {}
        if batch.part and any(map(self.manifest.is_frozen, days)):
            self.ledger.keep_only(batch, self._without_frozen_days(self.ledger.read(batch.part)))

    def count(self, batch: Batch, rejected: pl.DataFrame) -> None:
        self.journal.files_read += 1
        self.journal.rows_read += batch.part.rows if batch.part else 0
        self.journal.rows_rejected += rejected.height
        self.rejections.add(batch.number, batch.paths[-1], rejected)

    def check_together(self, others: list[Batch], new: Batch | Rows | None = None) -> None:
        """Rules about a column's values hold across files, not only within each."""
        every = [*(b for b in others if b.number not in self._unfit), *([new] if new else [])]
        meanings_of({value for each in every for value in each.label_values}, self.layout)
        for column in self.layout.segments:
            values = {value for each in every for value in each.segment_values.get(column, ())}
            check_segment_count(column, len(values))

    def succeed(self, name: str, rows: pl.DataFrame, earlier: list[Version]) -> pl.DataFrame:
        """Take out of earlier versions what these rows cover, or raise and change nothing.

        Returns the rows, with each outcome's ``seen`` as early as those versions had it.
        """
        fresh, judged = rows, []
        # A version that is unclear waits its turn again, as the others may explain the new rows.
        queue = [(version, len(earlier) == 1) for version in earlier]
        for version, last_try in queue:
            parts = [batch.part for batch in (*version.batches, *version.unchanged) if batch.part]
            old = pl.concat(map(self.ledger.read, parts), how="diagonal_relaxed")
            try:
                found = compare(old, fresh, self.informed(version))
            except UnclearError as error:
                if not last_try:
                    queue.append((version, True))
                    continue
                if not version.how.coexisted:
                    raise self._question(error, version) from None
                found = compare(old, fresh, replace(version.how, known="continued"))
            fresh = found.fresh
            if found.kept.height < old.height:
                rows = with_first_sighting(rows, old)
                judged.append((version, found))
        for version, found in judged:
            for batch in version.batches:
                self.trim(batch, found.kept.filter(batch=batch.number))
            self.note_withdrawn(name, found.withdrawn)
        return rows

    def informed(self, version: Version) -> Succession:
        """How the version was followed, with what the settings add to that."""
        how = version.how
        # A version that cannot follow the edited settings was rewritten in order to.
        unfit = how.same_name and any(batch.number in self._unfit for batch in version.batches)
        return replace(how, known=self.rewritten or ("corrected" if unfit else how.known))

    def _question(self, error: UnclearError, version: Version) -> QuestionError:
        gone = f"{version.batches[0].paths[-1]}, which is gone"
        return QuestionError(
            f"compared with {'what it held before' if version.how.same_name else gone}, {error}, "
            f"so it may correct the earlier rows or continue them. Under {self.role}, set "
            'rewritten = "corrected" if they should go, or "continued" if they still count',
            version.batches[0].digest,
        )

    def trim(self, batch: Batch, rows: pl.DataFrame | None = None) -> None:
        """Keep only these of the batch's rows, or none."""
        if rows is None or rows.is_empty():
            batch.part, batch.trimmed = None, True
            self.rejections.drop(batch.number)
        else:
            self.ledger.keep_only(batch, rows)

    def discard(self, batch: Batch) -> None:
        """Let go of a reading that never counted, whose number another reading may have now."""
        self._unfit.pop(batch.number, None)
        self.rejections.drop(batch.number)

    def note_withdrawn(self, name: str, rows: int) -> None:
        if rows > 0:
            self._withdrawn[name] = self._withdrawn.get(name, 0) + rows

    def restate(
        self, batch: Batch, reread: Callable[[pl.DataFrame], Rows] | None = None
    ) -> Rows | None:
        """Put a batch under the new layout, from the ledger's copy unless it can be ``reread``.

        A copy that does not fit is an error only if tonight's rows do not replace it.
        """
        assert batch.part and self.source.layout
        stored, old = self.ledger.read(batch.part), self.source.layout
        try:
            rows = (
                reread(stored) if reread else restate_from_ledger(stored, batch, old, self.layout)
            )
        except InputError as error:
            state = "" if reread else ", which is gone or has been rewritten"
            self._unfit[batch.number] = CutlineError(
                f"The new settings do not fit {batch.paths[-1]}{state}: {error}. Undo the "
                "edit, restore the file, or drop its rows with `cutline forget`."
            )
            return None
        return self.keep(batch, [rows])

    def finish(self) -> None:
        """Fail if rows remain that cannot follow the settings, and say what was discarded."""
        for batch in self.source.readings:
            if batch.part and batch.number in self._unfit:
                raise self._unfit[batch.number]
        if self._withdrawn:
            self.journal.say(
                "note",
                f"Replaced or dropped {count(sum(self._withdrawn.values()), 'earlier row')} of the "
                f"{self.role}, going by {listed([*self._withdrawn], most=2)}.",
            )
        if too_old := sum(self._too_old):
            self.journal.say(
                "warning",
                f"Left out {count(too_old, 'row')} dated {self.manifest.frozen_to} or earlier: "
                "under keep_rows_days those days can no longer be restated.",
            )


def with_first_sighting(rows: pl.DataFrame, old_rows: pl.DataFrame) -> pl.DataFrame:
    """An outcome that an earlier version already had did not arrive tonight."""
    names = ("id", "day", "label") if "id" in rows.columns else ("instant", "score", "label")
    key = [name for name in names if name in rows.columns]
    if "label" not in key or any(rows.schema[name] != old_rows.schema.get(name) for name in key):
        return rows
    first = old_rows.drop_nulls("label").group_by(key).agg(first=pl.col("seen").min())
    joined = rows.join(first, on=key, how="left", maintain_order="left")
    return joined.with_columns(seen=pl.min_horizontal("seen", "first")).drop("first")
