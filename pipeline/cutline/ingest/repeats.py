"""Refusing a file with no id whose rows another present file holds too."""

from dataclasses import dataclass, field

import polars as pl

from cutline.errors import InputError
from cutline.ingest.coverage import CONVINCING_ROWS, count_repeats
from cutline.store.ledger import Ledger
from cutline.store.manifest import Batch
from cutline.text.format import count

_SAMPLED_A_DAY = 8
_SUSPECTS = 3


@dataclass
class Repeats:
    """Samples each batch once, so that many files in a day are not all compared in pairs."""

    ledger: Ledger
    _samples: pl.DataFrame = field(default_factory=pl.DataFrame)
    _sampled: set[int] = field(default_factory=set)

    def refuse(self, batch: Batch, others: list[Batch]) -> None:
        near = {other.number: other for other in others if other.overlaps(batch.span)}
        if not (batch.part and near):
            return
        rows = self.ledger.read(batch.part)
        for number in near.keys() - self._sampled:
            if part := near[number].part:
                self._sample(number, self.ledger.read(part))
        for other in map(near.__getitem__, self._suspects(rows, list(near))):
            assert other.part
            repeats = count_repeats(self.ledger.read(other.part), rows)
            shared = sum(n for day, n in other.part.days.items() if day in batch.part.days)
            if repeats >= CONVINCING_ROWS or repeats == shared > 1:
                raise InputError(
                    f"it repeats {count(repeats, 'row')} of {other.paths[-1]}, score for score. "
                    "Set id to the column that tells rows apart, so that a repeated row replaces "
                    "the earlier one, or remove the file that it replaces"
                )
        self._sample(batch.number, rows)

    def _sample(self, number: int, rows: pl.DataFrame) -> None:
        sample = _keys(rows).group_by("day").agg(pl.col("key").bottom_k(_SAMPLED_A_DAY))
        sample = sample.explode("key").with_columns(batch=pl.lit(number))
        self._samples = self._samples.extend(sample) if self._sampled else sample
        self._sampled.add(number)

    def _suspects(self, rows: pl.DataFrame, numbers: list[int]) -> list[int]:
        """The latest few batches with a day whose whole sample is among the rows."""
        found = pl.col("key").is_in(_keys(rows)["key"].implode())
        samples = self._samples.filter(pl.col("batch").is_in(numbers)).with_columns(found=found)
        whole = samples.group_by("batch", "day").agg(pl.col("found").all()).filter("found")
        return whole["batch"].unique().sort().tail(_SUSPECTS).to_list()


def _keys(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.select("day", key=pl.struct("instant", "score").hash())
