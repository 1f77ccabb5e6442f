"""Writing and reading the ledger's Parquet files."""

import glob
import mmap
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any, cast

import numpy as np
import polars as pl
import polars.selectors as cs
from numpy.typing import NDArray

from cutline.errors import CutlineError
from cutline.settings.columns import Layout, amount_field, segment_field
from cutline.store.frames import sizes
from cutline.store.keys import Keys, keys_distinct, sharing_keys, sorted_keys, suffix
from cutline.store.manifest import Batch, Part, ids_surely_distinct, total_rows
from cutline.store.publish import flush

# Ids, times and scores compress by only a quarter, which is not worth the time it takes.
_FORMAT: dict[str, Any] = {"compression": "uncompressed", "row_group_size": 200_000}

# Keys pay for their own files only if the parts are this large, on average.
KEYED_ROWS = 5_000
_MOST_KEYS_HELD = 16_000_000
_FRESH_ROWS = 700_000


@dataclass
class Fresh:
    """The parts just written, which need not be read back as long as they are small in all."""

    parts: dict[str, pl.DataFrame] = field(default_factory=dict)
    rows: int = 0

    def add(self, name: str, rows: pl.DataFrame) -> None:
        self.parts[name] = rows
        self.rows += rows.height
        if self.rows > _FRESH_ROWS:
            self.parts.clear()


@dataclass(frozen=True)
class Ledger:
    """``flush`` makes a new file durable, by the time the run is published."""

    folder: Path
    flush: Callable[[Path], None]
    fresh: Fresh = field(default_factory=Fresh)

    def write(self, rows: pl.DataFrame) -> Part | None:
        if rows.is_empty():
            return None
        days = {}
        if "day" in rows.columns:
            # In day order, a reader of some days skips the row groups of the others.
            if not rows["day"].is_sorted():
                rows = rows.sort("day")
            days = sizes(rows["day"])
        name = f"{uuid.uuid4().hex}.parquet"
        rows.write_parquet(self.folder / name, statistics=len(days) > 1, **_FORMAT)
        self.flush(self.folder / name)
        self.fresh.add(name, rows)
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
        merged = self.scan(parts)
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

    def scan(self, parts: list[Part]) -> pl.LazyFrame:
        """The parts' rows together. Ids are text if any are."""
        return pl.concat(map(self._scan, parts), how="diagonal_relaxed")

    def read_days(self, parts: list[Part], days: list[date], columns: list[str]) -> pl.DataFrame:
        """The rows of these days in day order. A day's own order is the same every time."""
        # Segments come as codes, which are a quarter of the size.
        coded = cs.starts_with(segment_field("")).cast(pl.Categorical)
        wanted = cs.by_name(columns, require_all=False)
        parts = sorted(parts, key=lambda part: (min(part.days), part.name))
        scans = (self._scan(part).select(wanted).with_columns(coded) for part in parts)
        rows = pl.concat(scans, how="diagonal_relaxed")
        if not all(part.days.keys() <= {*days} for part in parts):
            day = pl.col("day")
            rows = rows.filter(day.is_between(days[0], days[-1]), day.is_in(days))
        frame = rows.collect()
        return frame if frame["day"].is_sorted() else frame.sort("day", maintain_order=True)

    def write_carried(self, frames: Mapping[str, pl.DataFrame]) -> str:
        """Keep some frames in one new file, and return its name."""
        name = f"{uuid.uuid4().hex}.arrow"
        columns = {key: frame.rechunk().to_struct().implode() for key, frame in frames.items()}
        pl.DataFrame(columns).write_ipc(self.folder / name)
        self.flush(self.folder / name)
        return name

    def read_carried(self, name: str) -> dict[str, pl.DataFrame]:
        with self._file(name).open("rb") as file:
            return {column.name: column[0].struct.unnest() for column in pl.read_ipc(file)}

    def sharing_keys(self, parts: list[Part], others: list[Part]) -> list[Part] | None:
        """The parts that may share an id with the others, or None if keys are of no use here."""
        if not parts:
            return []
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
        for path in self.folder.iterdir():
            ours = ".parquet" in path.name or path.suffix == ".arrow"
            if ours and path.name.removesuffix(suffix()) not in names:
                path.unlink()

    def _scan(self, part: Part) -> pl.LazyFrame:
        if (rows := self.fresh.parts.get(part.name)) is not None:
            return rows.lazy()
        return pl.scan_parquet(self._path(part), glob=False, hive_partitioning=False)

    def _keys(self, part: Part) -> Keys:
        """The part's keys, from a file beside it that is made again whenever it is missing."""
        path = self.folder / f"{part.name}{suffix()}"
        if not (path.exists() and path.stat().st_size == 8 * part.rows):
            draft = path.with_suffix(f".{uuid.uuid4().hex}")
            sorted_keys(self.read(part, ["id"])["id"]).tofile(draft)
            flush(draft)
            draft.replace(path)
        with path.open("rb") as file:
            return np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), np.uint64)

    def _path(self, part: Part) -> Path:
        return self._file(part.name)

    def _file(self, name: str) -> Path:
        path = self.folder / name
        if not path.exists():
            raise CutlineError(f"{path} is missing from the store. Restore the whole store folder.")
        return path


def _keyed(parts: list[Part]) -> bool:
    alike = len({part.text_ids for part in parts}) == 1
    return alike and total_rows(parts) >= KEYED_ROWS * len(parts)


def _all_distinct(numbers: NDArray[Any]) -> bool:
    if (numbers[1:] > numbers[:-1]).all():
        return True
    # Shuffled serial numbers differ in their last bits, which is quicker to see than by sorting.
    taken = np.zeros(2 ** (len(numbers).bit_length() + 1), dtype=bool)
    taken[numbers.view(np.int64) & (len(taken) - 1)] = True
    return np.count_nonzero(taken) == len(numbers) or bool(np.diff(np.sort(numbers)).all())


def ledger_rows(rows: pl.DataFrame, layout: Layout, batch: Batch) -> pl.DataFrame:
    """Clean rows as the ledger keeps them. ``seen`` is the run that first saw a row's outcome."""
    if layout.score is None and rows["label"].has_nulls():
        rows = rows.filter(pl.col("label").is_not_null())
    defaults = [
        pl.Series("batch", [batch.number], pl.Int32),
        *([pl.Series("seen", [batch.run], pl.Int32)] if layout.has_labels else []),
        *(pl.Series(segment_field(column), [None], pl.String) for column in layout.segments),
        *(pl.Series(amount_field(amount.column), [None], pl.Float64) for amount in layout.amounts),
    ]
    lacking = {each.name: each for each in defaults if each.name not in rows.columns}
    return rows.hstack([each.new_from_index(0, rows.height) for each in lacking.values()])


def time_span(rows: pl.DataFrame) -> tuple[int, int] | None:
    """The first and last time of the scores, or else of the outcomes, in microseconds."""
    times = rows.get_column("instant", default=rows.get_column("known_at", default=None))
    if times is None or times.null_count() == len(times):
        return None
    micros = times.to_physical()
    return cast(tuple[int, int], (micros.min(), micros.max()))


def scan(parameter: str, together: list[Part]) -> str:
    """A query of the files bound to ``parameter``, with ids of a type that suits all the parts."""
    columns = "* REPLACE (CAST(id AS VARCHAR) AS id)" if any(p.text_ids for p in together) else "*"
    files = f"read_parquet(${parameter}, union_by_name = true, hive_partitioning = false)"
    return f"SELECT {columns} FROM {files}"
