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

from cutline.errors import CutlineError
from cutline.settings.columns import Layout, amount_field, segment_field
from cutline.store.manifest import Batch, Part, ids_surely_distinct, total_rows

# Ids, times and scores compress by only a quarter, which is not worth the time it takes.
_FORMAT: dict[str, Any] = {"compression": "uncompressed", "row_group_size": 200_000}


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
        return Part(name, rows.height, days, lowest, highest, _all_distinct(ids))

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
            name, total_rows(parts), dict(days), span[0], span[1], ids_surely_distinct(parts)
        )

    def read(self, part: Part, columns: list[str] | None = None) -> pl.DataFrame:
        return pl.read_parquet(
            self._path(part), columns=columns, glob=False, hive_partitioning=False
        )

    def keep_only(self, batch: Batch, rows: pl.DataFrame) -> None:
        """Trim the batch to these of its rows."""
        if batch.part and rows.height < batch.part.rows:
            batch.part, batch.trimmed = self.write(rows), True

    def patterns(self, parts: Iterable[Part]) -> list[str]:
        """The parts' paths for DuckDB, which takes every path as a glob."""
        return [glob.escape(str(self._path(part))) for part in parts]

    def delete_all_but(self, names: set[str]) -> None:
        for path in self.folder.glob("*.parquet"):
            if path.name not in names:
                path.unlink()

    def _path(self, part: Part) -> Path:
        path = self.folder / part.name
        if not path.exists():
            raise CutlineError(f"{path} is missing from the store. Restore the whole store folder.")
        return path


def _all_distinct(ids: pl.Series) -> bool:
    # Equal ids hash alike, and numpy sorts numbers several times faster than polars counts them.
    numbers = (ids.hash() if ids.dtype == pl.String else ids).to_numpy()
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
