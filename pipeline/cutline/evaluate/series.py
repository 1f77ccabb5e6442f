"""One segment's histograms by block, ready to be summed over any blocks."""

from collections.abc import Iterable, Sequence
from datetime import date
from functools import lru_cache, partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import polars as pl

from cutline.core.arrays import Floats, Ints, divide
from cutline.core.capacity import WEEK, Recent
from cutline.core.histogram import SUMS, Histogram

# A day in the job, and a fold in an analysis.
Block = Any
# For each block, the places of its bins among all the edges, and their sums.
type _Sparse = dict[Block, tuple[Ints, Floats]]


class Series:
    def __init__(self, bins: pl.DataFrame, block: str = "day") -> None:
        """``bins`` has the column ``block``, ``edge`` and the sums, sorted by the first two."""
        edges = bins["edge"].to_numpy()
        self._edges: Floats = np.sort(bins["edge"].unique().to_numpy())
        places = self._edges.searchsorted(edges)
        sums: Floats = np.array([bins[name].to_numpy() for name in SUMS], dtype=np.float64)
        runs = bins[block].rle().to_list()
        spans = pairwise([0, *accumulate(run["len"] for run in runs)])
        self._sparse = {
            run["value"]: (places[start:end], sums[:, start:end])
            for run, (start, end) in zip(runs, spans, strict=True)
        }
        # A cache of a method would make a cycle, and hold a finished segment's memory.
        self._dense = lru_cache(maxsize=400)(partial(_dense, self._edges, self._sparse))
        self.on = lru_cache(maxsize=64)(partial(_histogram, self._edges, self._sparse))

    @property
    def blocks(self) -> list[Block]:
        return list(self._sparse)

    def over(self, blocks: Iterable[Block]) -> Histogram:
        sums = np.zeros((len(SUMS), len(self._edges)))
        for block in blocks:
            sums += self._dense(block)
        used = sums[0] > 0
        return Histogram(self._edges[used], *sums.compress(used, axis=1))

    def stacked(self, blocks: Iterable[Block]) -> Histogram:
        """The blocks apart, as one histogram whose sums are by block and bin."""
        dense = [_dense(self._edges, self._sparse, each) for each in blocks]
        return Histogram(self._edges, *np.stack(dense, axis=1))

    def recent(self, blocks: Sequence[date]) -> Recent:
        """The rows of these days, with none for a day that the segment does not have."""
        wanted = [SUMS.index(name) for name in ("rows", "weight", "score_sum")]
        sums = np.zeros((len(wanted), len(blocks), len(self._edges)))
        for at, block in enumerate(blocks):
            if block in self._sparse:
                sums[:, at] = self._dense(block)[wanted]
        score = divide(sums[2].sum(axis=0), sums[1].sum(axis=0), otherwise=self._edges)
        week = sum((blocks[-1] - day).days < WEEK for day in blocks)
        return Recent(np.maximum(score, self._edges), sums[0], week, sums[1])


def _histogram(edges: Floats, sparse: _Sparse, block: Block) -> Histogram:
    places, sums = sparse[block]
    return Histogram(edges[places], *sums)


def _dense(edges: Floats, sparse: _Sparse, block: Block) -> Floats:
    places, sums = sparse[block]
    dense = np.zeros((len(SUMS), len(edges)))
    dense[:, places] = sums
    return dense
