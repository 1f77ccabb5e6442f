"""Telling which parts share ids without reading the ids, where their ranges say nothing.

A key is an id's 64-bit hash. Equal ids have equal keys, so parts with no key in common have no id
in common. The reverse can fail, so keys only rule parts out, and every join compares the ids.
"""

from collections.abc import Callable
from functools import cache
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cutline.store.manifest import Part, total_rows

Keys = NDArray[np.uint64]
KeysOf = Callable[[Part], Keys]

_SORTED_AT_ONCE = 2_000_000
_FEW = 2**58


def sorted_keys(ids: pl.Series) -> Keys:
    return np.sort(ids.hash().to_numpy())


@cache
def suffix() -> str:
    """What a file of keys ends in. It changes with the hash, which polars does not hold steady."""
    samples = pl.Series(["k" * 3**power for power in range(7)]).hash()
    return f".{pl.__version__}-{sum(samples):x}.keys"


def sharing_keys(parts: list[Part], others: list[Part], keys_of: KeysOf) -> list[Part]:
    """Those of ``parts`` that have a key of one of the ``others``, which should be the fewer."""
    found = set[str]()
    # A part that shares many keys shows it among its lowest few.
    for first, last in ((0, _FEW - 1), (_FEW, 2**64 - 1)):
        if left := [part for part in parts if part.name not in found]:
            wanted = _gathered(others, keys_of, first, last)
            is_among = _test_for(wanted, last)
            found |= {part.name for part in left if is_among(_between(keys_of(part), first, last))}
    return [part for part in parts if part.name in found]


def _test_for(wanted: Keys, last: int) -> Callable[[Keys], bool]:
    """A test of whether any of some keys is a wanted one. None is above ``last``."""
    # A table of the leading bits, at most a sixteenth full, spares most keys the search.
    bits = len(wanted).bit_length() + 4
    shift, taken = np.uint64(last.bit_length() - bits), np.zeros(2**bits, dtype=bool)
    taken[(wanted >> shift).view(np.int64)] = True

    def test(keys: Keys) -> bool:
        keys = keys[taken.take((keys >> shift).view(np.int64))]
        return bool((wanted.take(np.searchsorted(wanted, keys), mode="clip") == keys).any())

    return test


def keys_distinct(parts: list[Part], keys_of: KeysOf) -> bool:
    """Whether no key occurs twice. A range of keys is checked at a time, to bound memory."""
    ranges = total_rows(parts) // _SORTED_AT_ONCE + 1
    for low, high in pairwise(2**64 * n // ranges for n in range(ranges + 1)):
        keys = _gathered(parts, keys_of, low, high - 1)
        if (keys[1:] == keys[:-1]).any():
            return False
    return True


def _gathered(parts: list[Part], keys_of: KeysOf, first: int, last: int) -> Keys:
    """Each part's keys are copied, so that its mapped file is not held open."""
    keys = np.concatenate([_between(keys_of(part), first, last).copy() for part in parts])
    keys.sort()
    return keys


def _between(keys: Keys, first: int, last: int) -> Keys:
    start, end = keys.searchsorted(np.uint64(first)), keys.searchsorted(np.uint64(last), "right")
    return keys[start:end]
