"""Writing and reading the ledger's Parquet files."""

import glob
import uuid
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cutline.errors import CutlineError
from cutline.settings.columns import Layout, amount_field, segment_field
from cutline.store.keys import Keys, keys_distinct, sharing_keys, sorted_keys, suffix
from cutline.store.manifest import Batch, Part, ids_surely_distinct, total_rows
from cutline.store.publish import flush

# Ids, times and scores compress by only a quarter, which is not worth the time it takes.
_FORMAT: dict[str, Any] = {"compression": "uncompressed", "row_group_size": 200_000}

# Keys pay for their own files only if the parts are this large, on average.
KEYED_ROWS = 5_000
_MOST_KEYS_HELD = 16_000_000


@dataclass(frozen=True)
class Ledger:
    """``flush`` makes a new file durable, by the time the run is published."""

    folder: Path
    flush: Callable[[Path], None]

    def write(self, rows: pl.DataFrame) -> Part | None:
        if rows.is_empty():
            return None
        days = {}
        if "day" in rows.columns:
            # In day order, a reader of some days skips the row groups of the others.
            if not rows["day"].is_sorted():
                rows = rows.sort("day")
            days = {day: length for length, day in rows["day"].rle().struct.unnest().iter_rows()}
        name = f"{uuid.uuid4().hex}.parquet"
        rows.write_parquet(self.folder / name, **_FORMAT)
        self.flush(self.folder / name)
        if "id" not in rows.columns:
            return Part(name, rows.height, days, None, None, ids_distinct=True)
        ids = rows["id"]
        lowest, highest = cast(tuple[int | str, int | str], (ids.min(), ids.max()))
        if ids.dtype != pl.String:
            return Part(name, rows.height, days, lowest, highest, _all_distinct(ids.to_numpy()))
        keys = sorted_keys(ids)
        if rows.height >= KEYED_ROWS:
            keys.tofile(path := self.folder / f"{name}{suffix()}")
            self.flush(path)
        return Part(name, rows.height, days, lowest, highest, _all_distinct(keys))

    def merge(self, parts: list[Part]) -> Part | None:
        """One part with the rows of all, which are never in memory together."""
        if len(parts) < 2:
            return parts[0] if parts else None
        name = f"{uuid.uuid4().hex}.parquet"
        scans = [pl.scan_parquet(self._path(p), glob=False, hive_partitioning=False) for p in parts]
        merged = pl.concat(scans, how="vertical_relaxed")
        merged.sink_parquet(self.folder / name, **_FORMAT)
        self.flush(self.folder / name)
        days = sum((Counter(part.days) for part in parts), Counter[date]())
        if parts[0].lowest_id is None:
            return Part(name, total_rows(parts), dict(days), None, None, ids_distinct=True)
        span = merged.select(low=pl.min("id"), high=pl.max("id")).collect().row(0)
        return Part(
            name, total_rows(parts), dict(days), span[0], span[1], self.ids_surely_distinct(parts)
        )

    def read(self, part: Part, columns: list[str] | None = None) -> pl.DataFrame:
        return pl.read_parquet(
            self._path(part), columns=columns, glob=False, hive_partitioning=False
        )

    def sharing_keys(self, parts: list[Part], others: list[Part]) -> list[Part] | None:
        """The parts that may share an id with the others, or None if keys are of no use here."""
        if not (0 < total_rows(others) <= _MOST_KEYS_HELD and _keyed([*parts, *others])):
            return None
        return sharing_keys(parts, others, self._keys)

    def ids_surely_distinct(self, parts: list[Part]) -> bool:
        """Whether the parts' ranges or their keys prove that no id occurs twice."""
        return ids_surely_distinct(parts) or (_keyed(parts) and keys_distinct(parts, self._keys))

    def keep_only(self, batch: Batch, rows: pl.DataFrame) -> None:
        """Trim the batch to these of its rows."""
        if batch.part and rows.height < batch.part.rows:
            batch.part, batch.trimmed = self.write(rows), True

    def patterns(self, parts: Iterable[Part]) -> list[str]:
        """The parts' paths for DuckDB, which takes every path as a glob."""
        return [glob.escape(str(self._path(part))) for part in parts]

    def delete_all_but(self, names: set[str]) -> None:
        for path in self.folder.glob("*.parquet*"):
            if path.name.removesuffix(suffix()) not in names:
                path.unlink()

    def _keys(self, part: Part) -> Keys:
        """The part's keys, from a file beside it that is made again whenever it is missing."""
        path = self.folder / f"{part.name}{suffix()}"
        if not (path.exists() and path.stat().st_size == 8 * part.rows):
            draft = path.with_suffix(f".{uuid.uuid4().hex}")
            sorted_keys(self.read(part, ["id"])["id"]).tofile(draft)
            flush(draft)
            draft.replace(path)
        return np.asarray(np.memmap(path, np.uint64, "r"))

    def _path(self, part: Part) -> Path:
        path = self.folder / part.name
        if not path.exists():
            raise CutlineError(f"{path} is missing from the store. Restore the whole store folder.")
        return path


def _keyed(parts: list[Part]) -> bool:
    return all(part.text_ids for part in parts) and total_rows(parts) >= KEYED_ROWS * len(parts)


def _all_distinct(numbers: NDArray[Any]) -> bool:
    # numpy sorts numbers several times faster than polars counts them.
    return bool((numbers[1:] > numbers[:-1]).all() or np.diff(np.sort(numbers)).all())


def ledger_rows(rows: pl.DataFrame, layout: Layout, batch: Batch) -> pl.DataFrame:
    """Clean rows as the ledger keeps them. ``seen`` is the run that first saw a row's outcome."""
    if layout.score is None:
        rows = rows.filter(pl.col("label").is_not_null())
    defaults = {
        "batch": pl.lit(batch.number, pl.Int32),
        **({"seen": pl.lit(batch.run, pl.Int32)} if layout.has_labels else {}),
        **{segment_field(column): pl.lit(None, pl.String) for column in layout.segments},
        **{amount_field(amount.column): pl.lit(None, pl.Float64) for amount in layout.amounts},
    }
    return rows.with_columns(**{k: v for k, v in defaults.items() if k not in rows.columns})


def time_span(rows: pl.DataFrame) -> tuple[int, int] | None:
    """The first and last time of the scores, or else of the outcomes, in microseconds."""
    times = rows.get_column("instant", default=rows.get_column("known_at", default=None))
    if times is None or not times.count():
        return None
    return cast(tuple[int, int], (times.to_physical().min(), times.to_physical().max()))


def scan(parameter: str, together: list[Part]) -> str:
    """A query of the files bound to ``parameter``, with ids of a type that suits all the parts."""
    columns = "* REPLACE (CAST(id AS VARCHAR) AS id)" if any(p.text_ids for p in together) else "*"
    files = f"read_parquet(${parameter}, union_by_name = true, hive_partitioning = false)"
    return f"SELECT {columns} FROM {files}"
