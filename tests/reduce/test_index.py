"""The index finds the same pairs as a loop over both sides."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutline.reduce import index
from cutline.reduce.index import Index

# Multiples of a large power of two all fall into one slot.
NUMBER = st.integers(-3, 40) | st.integers(-4, 3).map(lambda n: n * 2**61)


def assert_finds_every_pair(held, sought, kind):
    here, there = Index(pl.Series(held, dtype=kind)).find(pl.Series(sought, dtype=kind))
    expected = [(i, j) for i, a in enumerate(held) for j, b in enumerate(sought) if a == b]
    assert sorted(zip(here.tolist(), there.tolist(), strict=True)) == expected


@given(st.lists(NUMBER, max_size=30), st.lists(NUMBER, max_size=30))
def test_numbers_and_texts(held, sought):
    assert_finds_every_pair(held, sought, pl.Int64)
    assert_finds_every_pair([*map(str, held)], [*map(str, sought)], pl.String)


@pytest.mark.parametrize("seed", range(5))
def test_texts_with_one_hash_are_told_apart(monkeypatch, seed):
    monkeypatch.setattr(index, "_keys", lambda ids: ids.str.len_bytes().to_numpy().astype(np.int64))
    held, sought = np.random.default_rng(seed).integers(300, size=(2, 60)).astype(str).tolist()
    assert_finds_every_pair([*held, "alone"], [*sought, "other"], pl.String)
