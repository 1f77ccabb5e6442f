"""Telling which parts share text ids without reading the ids, whose ranges say nothing.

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


def sorted_keys(ids: pl.Series) -> Keys:
    return np.sort(ids.hash().to_numpy())


@cache
def suffix() -> str:
    """What a file of keys ends in. It changes with the hash, which polars does not hold steady."""
    samples = pl.Series(["k" * 3**power for power in range(7)]).hash()
    return f".{pl.__version__}-{sum(samples):x}.keys"


def sharing_keys(parts: list[Part], others: list[Part], keys_of: KeysOf) -> list[Part]:
    """Those of ``parts`` that have a key of one of the ``others``, which should be the fewer."""
    wanted = np.concatenate([keys_of(part) for part in others])
    wanted.sort()
    # A table of the leading bits, at most an eighth full, spares most keys the search.
    bits = len(wanted).bit_length() + 3
    shift, taken = np.uint64(64 - bits), np.zeros(2**bits, dtype=bool)
    taken[(wanted >> shift).view(np.int64)] = True

    def shares(part: Part) -> bool:
        keys = keys_of(part)
        keys = keys[taken[(keys >> shift).view(np.int64)]]
        return bool((wanted.take(np.searchsorted(wanted, keys), mode="clip") == keys).any())

    return list(filter(shares, parts))


def keys_distinct(parts: list[Part], keys_of: KeysOf) -> bool:
    """Whether no key occurs twice. A range of keys is checked at a time, to bound memory."""
    ranges = total_rows(parts) // _SORTED_AT_ONCE + 1
    for low, high in pairwise(2**64 * n // ranges for n in range(ranges + 1)):
        keys = np.concatenate([_between(keys_of(part), low, high - 1) for part in parts])
        keys.sort()
        if (keys[1:] == keys[:-1]).any():
            return False
    return True


def _between(keys: Keys, first: int, last: int) -> Keys:
    """A copy, so that a mapped file is not held open."""
    start, end = keys.searchsorted(np.uint64(first)), keys.searchsorted(np.uint64(last), "right")
    return np.array(keys[start:end])
