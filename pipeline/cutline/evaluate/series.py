"""One segment's day histograms, ready to be summed over any days."""

from collections.abc import Iterable, Iterator
from datetime import date
from functools import lru_cache

import numpy as np
import polars as pl

from cutline.core.arrays import Floats
from cutline.core.histogram import SUMS, Histogram
from cutline.store.database import Database
from cutline.store.frames import slices
from cutline_sql import query

# Segments are read in groups of about this many day histograms, to bound memory.
_DAYS_AT_ONCE = 1_000


class Series:
    def __init__(self, bins: pl.DataFrame) -> None:
        """``bins`` has ``day``, ``edge`` and the sums, sorted by day and edge."""
        self._edges, self._places = np.unique(bins["edge"].to_numpy(), return_inverse=True)
        self._sums: Floats = bins.select(pl.col(SUMS).cast(pl.Float64)).to_numpy(order="fortran").T
        self._rows = slices(bins["day"])
        self._dense = lru_cache(maxsize=400)(self._spread)

    @property
    def days(self) -> list[date]:
        return list(self._rows)

    def on(self, day: date) -> Histogram:
        rows = self._rows[day]
        return Histogram(self._edges[self._places[rows]], *self._sums[:, rows])

    def over(self, days: Iterable[date]) -> Histogram:
        sums = np.zeros((len(SUMS), len(self._edges)))
        for day in days:
            sums += self._dense(day)
        used = sums[0] > 0
        return Histogram(self._edges[used], *np.compress(used, sums, axis=1))

    def _spread(self, day: date) -> Floats:
        rows = self._rows[day]
        dense = np.zeros((len(SUMS), len(self._edges)))
        dense[:, self._places[rows]] = self._sums[:, rows]
        return dense


def load_series(
    database: Database, model: str, wanted: dict[str, list[date]]
) -> Iterator[tuple[str, Series]]:
    """Each segment's series, in the order given, with at least its wanted days."""
    segments = [segment for segment, days in wanted.items() if days]
    at_once = _DAYS_AT_ONCE // max([1, *map(len, wanted.values())]) + 1
    for start in range(0, len(segments), at_once):
        group = segments[start : start + at_once]
        days = sorted({day for segment in group for day in wanted[segment]})
        bins = database.frame(query("day_bins"), model=model, segments=group, days=days)
        by_segment = bins.sort("day", "edge").partition_by("segment", as_dict=True)
        for segment in group:
            yield segment, Series(by_segment[segment,])
