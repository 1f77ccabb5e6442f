"""Finding a stray quote mark, which would make one field of all the rows up to the next one."""

import mmap
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from cutline.errors import InputError

# So many lines with a row's number of fields are rows, whatever they hold.
_PAST_CHANCE = 10


def may_span_lines(source: Path | bytes) -> bool:
    """Whether uncompressed text has a line break between quotes. This is quick."""
    if isinstance(source, Path):
        with source.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as m:
            quoted = m.find(b'"') >= 0
    else:
        quoted = b'"' in source
    if not quoted:
        return False
    try:
        rows, lines = (_lines(source, mark).select(pl.len()).collect() for mark in ('"', None))
    except pl.exceptions.ComputeError:
        return True
    return not rows.equals(lines)


def check_quotes(
    source: Path | bytes, *, skip: int, separator: str, width: int, keys: Sequence[int]
) -> None:
    """Refuse a file in which a quoted field joins two lines that each look like a row.

    A note may have line breaks, so a line looks like a row only if it has ``width`` fields or
    more, with a digit in each of the places ``keys``. The first ``skip`` lines are left out.
    """
    text, line = pl.col("text").fill_null(""), pl.col("line")
    marks, fields = text.str.count_matches('"', literal=True), text.str.split(separator)
    digits = [fields.list.get(place, null_on_oob=True).str.contains(r"\d") for place in keys]
    # The first line may be the header, which has no digits.
    keyed = pl.all_horizontal(bool(keys), *digits) | (line == skip + 1)
    joined = (
        _lines(source, None)
        .with_row_index("line", offset=1)
        .slice(skip)
        .with_columns(inside=(marks.cum_sum() - marks) % 2 == 1, odd=marks % 2 == 1)
        .filter(pl.col("inside") | pl.col("odd"))
        .with_columns(opened=pl.when(~pl.col("inside")).then(line).forward_fill())
        .filter(fields.list.len() >= width)
        .group_by("opened")
        .agg(hidden=pl.sum("inside"), keyed=keyed.sum())
        .filter((pl.col("keyed") > 1) | (pl.col("hidden") >= _PAST_CHANCE))
        .sort("opened")
        .collect()
    )
    if joined.height:
        opened, hidden, _ = joined.row(0)
        raise InputError(
            f"a quote mark on line {opened} is not closed there, so it would hide {hidden:,} of "
            "the rows after it. Remove the mark, or double it and put its field between quotes"
        )


def _lines(source: Path | bytes, quote: str | None) -> pl.LazyFrame:
    return pl.scan_csv(
        source,
        has_header=False,
        separator="\0",
        quote_char=quote,
        schema={"text": pl.String},
        encoding="utf8-lossy",
        truncate_ragged_lines=True,
        glob=False,
    )
