"""One segment's histograms by block, ready to be summed over any blocks."""

from collections.abc import Iterable, Sequence
from datetime import date
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import polars as pl

from cutline.core.arrays import Floats, divide
from cutline.core.capacity import WEEK, Recent
from cutline.core.histogram import SUMS, Histogram

# A day in the job, and a fold in an analysis.
Block = Any


class Series:
    def __init__(self, bins: pl.DataFrame, block: str = "day") -> None:
        """``bins`` has the column ``block``, ``edge`` and the sums, sorted by the first two."""
        edges = bins["edge"].to_numpy()
        self._edges: Floats = np.sort(bins["edge"].unique().to_numpy())
        self._places = self._edges.searchsorted(edges)
        self._sums: Floats = np.array([bins[name].to_numpy() for name in SUMS], dtype=np.float64)
        runs = bins[block].rle().to_list()
        starts = [0, *accumulate(run["len"] for run in runs)]
        self._rows = {
            run["value"]: slice(*ends) for run, ends in zip(runs, pairwise(starts), strict=True)
        }
        self._dense = lru_cache(maxsize=400)(self._spread)
        self.on = lru_cache(maxsize=64)(self._on)

    @property
    def blocks(self) -> list[Block]:
        return list(self._rows)

    def _on(self, block: Block) -> Histogram:
        rows = self._rows[block]
        return Histogram(self._edges[self._places[rows]], *self._sums[:, rows])

    def over(self, blocks: Iterable[Block]) -> Histogram:
        sums = np.zeros((len(SUMS), len(self._edges)))
        for block in blocks:
            sums += self._dense(block)
        used = sums[0] > 0
        return Histogram(self._edges[used], *sums.compress(used, axis=1))

    def stacked(self, blocks: Iterable[Block]) -> Histogram:
        """The blocks apart, as one histogram whose sums are by block and bin."""
        return Histogram(self._edges, *np.stack([self._spread(each) for each in blocks], axis=1))

    def recent(self, blocks: Sequence[date]) -> Recent:
        """The rows of these days, with none for a day that the segment does not have."""
        wanted = [SUMS.index(name) for name in ("rows", "weight", "score_sum")]
        sums = np.zeros((len(wanted), len(blocks), len(self._edges)))
        for at, block in enumerate(blocks):
            if block in self._rows:
                sums[:, at] = self._dense(block)[wanted]
        score = divide(sums[2].sum(axis=0), sums[1].sum(axis=0), otherwise=self._edges)
        week = sum((blocks[-1] - day).days < WEEK for day in blocks)
        return Recent(np.maximum(score, self._edges), sums[0], week, sums[1])

    def _spread(self, block: Block) -> Floats:
        rows = self._rows[block]
        dense = np.zeros((len(SUMS), len(self._edges)))
        dense[:, self._places[rows]] = self._sums[:, rows]
        return dense
