"""Joined rows that are held in memory, and three ways to spare the queries most of them.

Sums are carried on from last night's, rows that are alike are pooled, and the search for an optimum
gets only the rows near it. Each chooses what a query is given, and leaves the rules to the SQL.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cutline.core.arrays import Floats, Ints, floats
from cutline.reduce.queries import POOLED, Pooling, Rows
from cutline.store.database import Database

WHOLE = "joined"

# Pooling fewer rows would take longer than the queries do.
FEWEST_POOLED = 50_000

# Pieces of this size stay in the processor's cache.
_PIECE_ROWS, _CELLS = 400_000, 2**16

_KEYS = {"day", "segment", "edge", "rule", "action", "learnt", "held_out", "known_on", "seen"}
# What is left when a sum cancels is rounding, if it is under this share of its terms.
_RESIDUE = 1e-13


class HeldRows(Rows):
    """``sums`` collects what the queries find, by name."""

    def __init__(self, duckdb: Database, frames: list[pl.DataFrame]) -> None:
        self._duckdb, self._pools = duckdb, dict[bytes, pl.DataFrame]()
        self._pieces = [piece for rows in frames for piece in rows.iter_slices(_PIECE_ROWS)]
        self._earlier: Sequence[Mapping[str, pl.DataFrame]] = ()
        self.sums: dict[str, pl.DataFrame] = {}

    def carry_on(
        self, earlier: Sequence[Mapping[str, pl.DataFrame]], now: pl.DataFrame, before: pl.DataFrame
    ) -> None:
        """Start from each day's ``earlier`` sums, in which the rows ``now`` were as ``before``."""
        self._earlier = earlier
        self._duckdb.hold("rows_now", now)
        self._duckdb.hold("rows_before", before)

    def total(
        self, name: str, table: str, of: Callable[[str], pl.DataFrame], by: Pooling
    ) -> pl.DataFrame:
        if self._earlier and all(name in day for day in self._earlier):
            before = pl.concat(day[name] for day in self._earlier)
            self.sums[name] = _updated(before, of("rows_now"), of("rows_before"))
        elif by is None or sum(map(len, self._pieces)) < FEWEST_POOLED:
            self.sums[name] = of(self._whole)
        else:
            self._duckdb.hold(POOLED, self._pooled(by))
            self.sums[name] = of(POOLED)
        return self.sums[name]

    def narrowed(self, table: str, wanted: pl.Expr | None = None) -> str:
        if wanted is None:
            return self._whole
        self._duckdb.hold("narrowed", pl.concat(rows.filter(wanted) for rows in self._pieces))
        return "narrowed"

    @cached_property
    def _whole(self) -> str:
        self._duckdb.hold(WHOLE, pl.concat(self._pieces))
        return WHOLE

    def _pooled(self, by: list[str] | Floats) -> pl.DataFrame:
        if isinstance(by, list):
            return pl.concat(_alike(rows, rows[by]) for rows in self._pieces)
        if (key := by.tobytes()) not in self._pools:
            self._pools[key] = pl.concat(_by_score(rows, by) for rows in self._pieces).rechunk()
        return self._pools[key]


def _by_score(rows: pl.DataFrame, breaks: Floats) -> pl.DataFrame:
    """Positives stay single, as the reporting triangle needs the date of each."""
    slot = _slots(rows["score"].to_numpy(), breaks)
    keys = rows.select("day", "label", pl.col(pl.Categorical), slot=slot)
    positive = pl.col("label").eq_missing(1)
    return pl.concat([_alike(rows, keys).filter(~positive), _single(rows.filter(positive))])


def _slots(scores: Floats, breaks: Floats) -> NDArray[np.int32]:
    """How many breaks are at or below each score.

    The range is cut into equal cells, and only a score that shares its cell with a break is
    searched for. No rounding can put a higher number in a lower cell, so the answer is exact.
    """
    low, high = breaks[np.isfinite(breaks)][[0, -1]]

    def cells(values: Floats) -> Ints:
        return floats((values.clip(low, high) - low) * (_CELLS / (high - low))).astype(np.intp)

    within = np.bincount(cells(breaks), minlength=_CELLS + 1)
    slots = np.where(within, -1, within.cumsum()).astype(np.int32).take(cells(scores))
    near = np.flatnonzero(slots < 0)
    slots[near] = breaks.searchsorted(scores[near], side="right")
    return slots


def _alike(rows: pl.DataFrame, keys: pl.DataFrame) -> pl.DataFrame:
    """One row for all that have the same keys, unless there could be as many groups as rows."""
    codes = [_from_zero(key.to_physical()) for key in keys if _varies(key.to_physical())]
    sizes = [int(column.max()) + 1 for column in codes]
    if math.prod(sizes) > rows.height:
        return _single(rows)
    group = np.zeros(rows.height, dtype=np.int64)
    for column, size in zip(codes, sizes, strict=True):
        group *= size
        group += column
    counts, totals = np.bincount(group), np.bincount(group, rows["score"].to_numpy())
    example = np.empty(len(counts), dtype=np.uint32)
    example[group] = np.arange(rows.height, dtype=np.uint32)
    found = np.flatnonzero(counts)
    return rows[example[found]].with_columns(size=counts[found], total=totals[found])


def _single(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(size=pl.lit(1, pl.Int64), total="score")


def _varies(numbers: pl.Series) -> bool:
    return bool(numbers.min() != numbers.max()) or 0 < numbers.null_count() < len(numbers)


def _from_zero(numbers: pl.Series) -> NDArray[np.integer]:
    """Small codes for whole numbers that lie close together, with one more for a blank."""
    values = numbers.fill_null(cast(int, numbers.max()) + 1)
    return (values - values.min()).to_numpy()


def _updated(before: pl.DataFrame, added: pl.DataFrame, removed: pl.DataFrame) -> pl.DataFrame:
    """Every sum adds up over rows, so some can be added and others taken away."""
    keys = [name for name in before.columns if name in _KEYS]
    values = before.drop(keys)
    floats = [name for name, kind in values.schema.items() if kind.is_float()]
    terms = pl.concat([before, added, removed.with_columns(-pl.exclude(keys))])
    sizes = (pl.col(name).abs().max().alias(f"{name} size") for name in floats)
    sums = terms.group_by(keys).agg(pl.col(values.columns).sum(), *sizes)
    cleaned = (
        pl.when(pl.col(name).abs() > _RESIDUE * pl.col(f"{name} size")).then(name).otherwise(0.0)
        for name in floats
    )
    sums = sums.with_columns(cleaned).select(before.columns)
    return sums.filter(pl.any_horizontal(pl.exclude(keys) != 0))
