"""Finding ids among others by way of integer keys."""

from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cutline.core.arrays import Mask

Places = NDArray[np.uint32]

_EMPTY, _SHARED = -1, -2


class Index:
    """A table of ids by the last bits of their keys, built once and searched many times.

    A whole number is its own key, and a text's is its hash. Keys that share a slot of the table
    are found by bisection, so no pattern in the ids can make a search slow.

    >>> [side.tolist() for side in Index(pl.Series(["a", "b"])).find(pl.Series(["c", "b", "b"]))]
    [[1, 1], [1, 2]]
    """

    def __init__(self, ids: pl.Series) -> None:
        self._ids = ids.rechunk()
        self._keys = keys = _keys(self._ids)
        self._last_bits = 2 ** (len(keys).bit_length() + 2) - 1
        slots, places = keys & self._last_bits, np.arange(len(keys), dtype=np.int32)
        self._table = table = np.full(self._last_bits + 1, _EMPTY, dtype=np.int32)
        table[slots] = places
        winners = table.take(slots)
        crowded = winners != places
        losers = np.flatnonzero(crowded)
        table[slots[losers]], crowded[winners[losers]] = _SHARED, True
        shared = np.flatnonzero(crowded)
        self._shared = shared[keys[shared].argsort()]
        self._shared_keys = keys[self._shared]

    def find(self, ids: pl.Series) -> tuple[Places, Places]:
        """The places here and in ``ids``, which must be of the same type, of every equal pair."""
        ids = ids.rechunk()
        keys = _keys(ids)
        if ids.dtype != pl.String:
            return self._equal_keys(keys)
        likely = np.flatnonzero(self._taken.take(keys & (len(self._taken) - 1)))
        here, among = self._equal_keys(keys.take(likely))
        there = likely.take(among).astype(np.uint32)
        # Two texts can have one hash.
        same = (self._ids.gather(here) == ids.gather(there)).to_numpy()
        return here[same], there[same]

    @cached_property
    def _taken(self) -> Mask:
        """A finer table of the last bits. It takes less cache, and rules out most strangers."""
        taken = np.zeros(2 * len(self._table), dtype=bool)
        taken[self._keys & (len(taken) - 1)] = True
        return taken

    def _equal_keys(self, keys: NDArray[np.int64]) -> tuple[Places, Places]:
        found = self._table.take(keys & self._last_bits)
        theirs = np.flatnonzero(found >= 0)
        ours = found.take(theirs)
        equal = np.flatnonzero(self._keys.take(ours) == keys.take(theirs))
        more = self._among_shared(keys, np.flatnonzero(found == _SHARED))
        here, there = (
            np.concatenate([alone.take(equal), shared], dtype=np.uint32, casting="unsafe")
            for alone, shared in zip((ours, theirs), more, strict=True)
        )
        return here, there

    def _among_shared(
        self, keys: NDArray[np.int64], places: NDArray[np.intp]
    ) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        places = places[keys[places].argsort()]
        first, past = (self._shared_keys.searchsorted(keys[places], s) for s in ("left", "right"))
        counts = past - first
        runs = np.arange(counts.sum()) + np.repeat(past - counts.cumsum(), counts)
        return self._shared[runs], np.repeat(places, counts)


def _keys(ids: pl.Series) -> NDArray[np.int64]:
    return (ids.hash() if ids.dtype == pl.String else ids).to_numpy().view(np.int64)
