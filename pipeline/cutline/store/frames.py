"""Small helpers for polars frames."""

from itertools import pairwise
from typing import Any

import polars as pl


def slices(keys: pl.Series) -> dict[Any, slice]:
    """The rows of each key, in a sorted column."""
    if len(keys) and keys[0] == keys[-1]:
        return {keys[0]: slice(0, len(keys))}
    runs = keys.rle().struct.unnest()
    bounds = pairwise([0, *runs["len"].cum_sum()])
    return {key: slice(*span) for key, span in zip(runs["value"], bounds, strict=True)}


def sizes(keys: pl.Series) -> dict[Any, int]:
    """How many rows each key has, in a sorted column."""
    return {key: rows.stop - rows.start for key, rows in slices(keys).items()}
