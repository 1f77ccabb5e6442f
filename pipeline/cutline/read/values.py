"""Ids and segment values, read the same whichever type a file gave them."""

from collections.abc import Sequence
from functools import lru_cache

import polars as pl

from cutline.errors import InputError
from cutline.read.nested import paths_in
from cutline.text.format import listed

MAX_SEGMENTS = 1_000
_MAX_SEGMENT_LENGTH = 500
_AT_ONCE = 20_000

BLANKS = " \t\r\n\u00a0\u202f"


def as_text(values: pl.Series, column: str) -> pl.Series:
    try:
        if values.dtype.is_nested():
            raise pl.exceptions.SchemaError
        return values.cast(pl.String).str.strip_chars(BLANKS)
    except pl.exceptions.PolarsError:
        paths = paths_in(values, column) if values.dtype.is_nested() else []
        fix = f". Name one by its path: {listed(paths)}" if paths else ""
        raise InputError(f"column {column!r} does not hold plain values{fix}") from None


def canonical_text(values: pl.Series, column: str) -> pl.Series:
    """Text in which 17 and 17.0 agree, as do a date and its midnight, but 007 and 7 do not."""
    text = as_text(values, column)
    if values.dtype.is_float():
        text = text.set(values.is_nan().fill_null(False), None)
    if text.filter(text.str.ends_with("0")).str.contains_any([".0", "00:00:00"]).any():
        text = text.str.replace(r"^(-?\d+)\.0+$", "$1")
        text = text.str.replace(r"^(\d{4}-\d\d-\d\d)[ T]00:00:00(\.0+)?$", "$1")
    return text


def read_ids(columns: Sequence[tuple[str, pl.Series]]) -> pl.Series:
    """Int64 where every id is a plain whole number, which joins fastest, and otherwise text."""
    if len(columns) == 1:
        values = columns[0][1]
        if values.dtype.is_integer() or values.dtype == pl.String:
            numbers = _whole_numbers(values)
            if numbers is not None:
                return numbers
        if values.dtype == pl.String and is_plain(values):
            return values
    columns = [(column, _in_full(values)) for column, values in columns]
    for column, values in columns:
        _check_exact(values, column)
    texts = [canonical_text(values, column).replace("", None) for column, values in columns]
    if len(texts) > 1:
        return pl.select(pl.concat_str(texts, separator="\x1f")).to_series()
    numbers = _whole_numbers(texts[0])
    return texts[0] if numbers is None else numbers


def is_plain(ids: pl.Series) -> bool:
    """Whether no id is empty or has a mark that could call for another spelling.

    Searching many ids as one text is several times faster than searching each.
    """
    texts = (
        ids.slice(start, _AT_ONCE).str.join("").item() for start in range(0, len(ids), _AT_ONCE)
    )
    marked = any(mark in text for text in texts for mark in f"{BLANKS}.:+")
    return not (marked or (ids.str.len_bytes() == 0).any())


def _in_full(values: pl.Series) -> pl.Series:
    """R writes a round number as 1e+05 where that is shorter, and the other numbers in full.

    A program that rounds writes every long number so, and those are left to be refused.
    """
    if values.dtype != pl.String or not values.str.contains("e+", literal=True).any():
        return values
    numbers = values.str.extract(r"^(\d(?:\.\d+)?e\+(?:0\d|1[0-4]))$").cast(pl.Float64)
    full = numbers.cast(pl.Int64).cast(pl.String)
    exact = full.str.len_bytes() > values.str.len_bytes()
    if numbers.count() > values.count() / 2:
        exact &= ~values.str.contains(".", literal=True)
    return full.zip_with(exact.fill_null(False), values)


def _whole_numbers(values: pl.Series) -> pl.Series | None:
    if len(values) > 100 and _whole_numbers(values.head(100)) is None:
        return None
    numbers = values.cast(pl.Int64, strict=False)
    if numbers.null_count() > values.null_count():
        return None
    if values.dtype == pl.String and (numbers.cast(pl.String) != values).any():
        return None
    return numbers


def _check_exact(values: pl.Series, column: str) -> None:
    if values.dtype.is_float():
        rounded = values.fill_nan(None).abs() > 2 ** (24 if values.dtype == pl.Float32 else 53)
    elif values.dtype == pl.String:
        rounded = values.head(1000).str.contains(r"^\d[.,]\d+[eE]\+\d\d$")
    else:
        return
    if rounded.any():
        raise InputError(
            f"ids such as {values[rounded.arg_true()[0]]!r} in column {column!r} were saved as "
            "rounded decimals, so different ids may have become one. Save them as text"
        )


def read_segments(values: pl.Series, column: str) -> tuple[pl.Series, list[str]]:
    """Each row's segment as text, with blanks as "", and the distinct segments."""
    distinct = values.unique()
    check_segment_count(column, len(distinct))
    if values.dtype == pl.String:
        distinct = distinct.sort()
        names = _names_of_texts(tuple(distinct), column)
    else:
        names = _segment_names(distinct, column)
    if values.dtype != pl.String or not names.equals(distinct):
        values = values.replace_strict(distinct, names, return_dtype=pl.String)
    return values, sorted(set(names))


@lru_cache(maxsize=16)
def _names_of_texts(distinct: tuple[str | None, ...], column: str) -> pl.Series:
    """A feed's files mostly have the same segments, which are slow to name."""
    return _segment_names(pl.Series(distinct, dtype=pl.String), column)


def _segment_names(distinct: pl.Series, column: str) -> pl.Series:
    names = canonical_text(distinct, column).fill_null("")
    if (names.str.len_chars() > _MAX_SEGMENT_LENGTH).any():
        raise InputError(
            f"segment column {column!r} has a value past the limit of {_MAX_SEGMENT_LENGTH} "
            "characters. Shorten it, or take the column out of segments"
        )
    return names.replace(["True", "TRUE", "False", "FALSE"], ["true", "true", "false", "false"])


def check_segment_count(column: str, count: int) -> None:
    if count > MAX_SEGMENTS:
        raise InputError(
            f"segment column {column!r} has {count:,} values, and the limit is {MAX_SEGMENTS:,}. "
            "Group them first, or take it out of segments"
        )
