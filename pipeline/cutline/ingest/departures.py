"""Pairing the files that a source holds with the kept copies that they may cover."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from cutline.ingest.coverage import Succession
from cutline.ingest.feed import Version
from cutline.store.manifest import Batch, Source
from cutline.store.run_dates import RunDates


@dataclass
class Departures:
    """``copies`` are the batches whose content has gone from the source, newest first.

    Of those, some ``left`` since the last run. ``arrivals`` are tonight's new readings.
    """

    source: Source
    dates: RunDates
    copies: list[Batch]
    left: list[Batch]
    arrivals: list[Batch]

    def before(self, batch: Batch, twin: Batch | None) -> list[Version]:
        """The copies that a new reading may cover, with the last version of its own name first."""
        name = batch.paths[0]
        copies = [other for other in self.copies if other.part and other is not twin]
        previous = next((other for other in copies if name in other.paths), None)
        # Content that already counts whole has been set against the other copies before.
        is_news = twin is None or twin.trimmed
        found = [
            Version([other], _how(other, self._compacted))
            for other in copies
            if other is not previous and is_news and self._may_cover(batch, other)
        ]
        if previous and previous.part and batch.part:
            may_be_redated = previous.part.rows == batch.part.rows
            if (
                may_be_redated
                or previous.overlaps(batch.span)
                or not (previous.span and batch.span)
            ):
                restored = twin is not None and name in twin.paths
                how = Succession(True, rolls=self._rolls(name, previous), restored=restored)
                return [Version([previous], how), *found]
        return found

    def after_their_successors(self) -> Iterator[tuple[Batch, list[Version]]]:
        """Each file from an earlier run, with the older ones that it may now cover."""
        present = self.source.present()
        left = [batch for batch in self.left if batch.part and batch.number not in present]
        for number, batch in sorted(present.items()) if left else ():
            covered = [
                other
                for other in left
                if other.number < number
                and other.overlaps(batch.span)
                and self._may_cover(batch, other)
            ]
            if covered and batch.run < self.dates.run:
                days = _compacted_days(covered, [batch])
                yield batch, [Version([b], _how(b, days, coexisted=True)) for b in covered]

    @cached_property
    def _compacted(self) -> set[date]:
        return _compacted_days(self.left, self.arrivals) | _compacted_days(
            self.copies, self.arrivals
        )

    def _may_cover(self, batch: Batch, other: Batch) -> bool:
        if not (batch.part and other.part):
            return False
        if batch.part.lowest_id is not None and not batch.part.may_share_ids(other.part):
            return False
        # Undated outcomes could repeat any file, so they are compared with the newest copy.
        return other.overlaps(batch.span) or (not batch.span and other is self.copies[0])

    def _rolls(self, name: str, previous: Batch) -> bool:
        assert previous.part
        starts = {b.span[0] for b in self.source.batches if b.span and name in b.paths}
        unfinished = max(previous.part.days, default=date.min) > self.dates.days[previous.run]
        return unfinished or len(starts) > 2


def _how(old: Batch, compacted: set[date], *, coexisted: bool = False) -> Succession:
    assert old.part
    merged = old.part.lowest_id is None and old.part.days.keys() <= compacted
    return Succession(coexisted=coexisted, known="corrected" if merged else None)


def _compacted_days(gone: list[Batch], come: list[Batch]) -> set[date]:
    """The days on which fewer files have taken the place of several, with as many rows in all."""

    def totals(batches: list[Batch]) -> tuple[Counter[date], Counter[date]]:
        rows, files = Counter[date](), Counter[date]()
        for days in (batch.part.days for batch in batches if batch.part):
            rows.update(days)
            files.update(days.keys())
        return rows, files

    (rows_then, files_then), (rows_now, files_now) = totals(gone), totals(come)
    return {d for d in rows_then if rows_now[d] == rows_then[d] and files_now[d] < files_then[d]}
