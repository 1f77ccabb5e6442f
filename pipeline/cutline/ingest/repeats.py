"""Refusing a file with no id whose rows another present file holds too."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date

import polars as pl

from cutline.errors import InputError
from cutline.ingest.coverage import CONVINCING_ROWS, count_repeats
from cutline.store.ledger import Ledger
from cutline.store.manifest import Batch
from cutline.text.format import count

_SAMPLED_A_DAY = 8
_SUSPECTS = 3


class Repeats:
    """Samples each batch once, so that many files in a day are not all compared in pairs."""

    def __init__(self, ledger: Ledger, batches: Iterable[Batch] = ()) -> None:
        self._ledger = ledger
        self._unsampled: dict[date, dict[int, Batch]] = defaultdict(dict)
        # Each day's sample of each batch, filed under its lowest hash.
        self._samples: dict[int, list[tuple[Batch, set[int]]]] = defaultdict(list)
        self._sampled_days = set[date]()
        for batch in batches:
            self.add(batch)

    def add(self, batch: Batch) -> None:
        """Have later batches compared with this one."""
        for day in batch.part.days if batch.part else ():
            self._unsampled[day][batch.number] = batch

    def refuse(self, batch: Batch, twin: Batch | None = None) -> None:
        """``twin`` is an earlier reading of the same content, which is no repeat."""
        if not batch.part:
            return
        for day in batch.part.days:
            for other in [o for o in self._unsampled[day].values() if o.overlaps(batch.span)]:
                self._sample(other)
        if not any(day in self._sampled_days for day in batch.part.days):
            return
        rows = self._ledger.read(batch.part)
        for other in self._suspects(batch, rows, twin):
            assert other.part
            repeats = count_repeats(self._ledger.read(other.part), rows)
            shared = sum(n for day, n in other.part.days.items() if day in batch.part.days)
            if repeats >= CONVINCING_ROWS or repeats == shared > 1:
                raise InputError(
                    f"it repeats {count(repeats, 'row')} of {other.paths[-1]}, score for score. "
                    "Set id to the column that tells rows apart, so that a repeated row replaces "
                    "the earlier one, or remove the file that it replaces"
                )

    def _sample(self, batch: Batch) -> None:
        if batch.part:
            for day in batch.part.days:
                del self._unsampled[day][batch.number]
            self._sampled_days.update(batch.part.days)
            by_day = _hashes(self._ledger.read(batch.part)).group_by("day")
            for sample in by_day.agg(pl.col("hash").bottom_k(_SAMPLED_A_DAY))["hash"].to_list():
                self._samples[min(sample)].append((batch, set(sample)))

    def _suspects(self, batch: Batch, rows: pl.DataFrame, twin: Batch | None) -> list[Batch]:
        """The latest few batches with a day whose whole sample is among the rows."""
        hashes = set(_hashes(rows)["hash"].to_list())
        found = {
            other.number: other
            for lowest in hashes
            for other, sample in self._samples.get(lowest, ())
            if sample <= hashes and other.part and other is not twin and other.overlaps(batch.span)
        }
        return [found[number] for number in sorted(found)[-_SUSPECTS:]]


def _hashes(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.select("day", hash=pl.struct("instant", "score").hash())
