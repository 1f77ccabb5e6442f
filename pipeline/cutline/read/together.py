"""Cleaning many small files as one table, where that gives each the rows it would have alone.

A step of cleaning costs about as much for one small file as for thirty. But a file's spellings of
dates, numbers and ids are its own, and must not be judged by another's. So files are cleaned
together only if none of their values leaves any doubt, and none of their rows is bad.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, groupby, repeat

import polars as pl
import polars.selectors as cs

from cutline.errors import InputError
from cutline.read.labels import ANY
from cutline.read.numbers import plain_numbers
from cutline.read.rows import Rows, clean_rows
from cutline.read.table import Table
from cutline.read.values import is_plain
from cutline.settings.columns import Layout, segment_field
from cutline.settings.formula import names_in


def clean_together(tables: Sequence[Table], layout: Layout) -> Iterator[Rows | None]:
    """The rows of each whole table, or None for one that must be cleaned alone."""
    for _, same in groupby(tables, _shape):
        alike, found = list(same), None
        if len(alike) > 1 and not (layout.live or layout.score_idle):
            with suppress(InputError):
                found = _cleaned(alike, layout)
        yield from found or repeat(None, len(alike))


def _shape(table: Table) -> object:
    kinds = {name: values.dtype for name, values in table.columns.items()}
    return kinds, table.separator, table.from_path, table.height > 0


def _cleaned(tables: list[Table], layout: Layout) -> list[Rows] | None:
    first = tables[0]
    whole = Table(
        {name: pl.concat(t.columns[name] for t in tables).rechunk() for name in first.columns},
        separator=first.separator,
        from_path=first.from_path,
    )
    shifted = any(table.shifted is not None and table.shifted.any() for table in tables)
    if shifted or not whole.height or not _leaves_no_doubt(whole, layout):
        return None
    rows = clean_rows(whole, layout)
    if rows.frame.height < whole.height or rows.rejected.height or ANY in rows.label_values:
        return None
    starts = [0, *accumulate(table.height for table in tables[:-1])]
    ids = rows.frame.get_column("id", default=None)
    # Alone, a file of whole numbers would not have had them as text.
    if ids is not None and ids.dtype == pl.String and ids[starts].str.contains(r"^-?\d+$").any():
        return None
    return list(_parted(rows, starts))


def _leaves_no_doubt(table: Table, layout: Layout) -> bool:
    columns = table.columns
    amounts = (name for each in layout.amounts for name in names_in(each.formula(columns)))
    numbers = [columns[name] for name in filter(None, [layout.score, *amounts])]
    times = [columns[name] for name in filter(None, [layout.time, layout.known_at])]
    ids = [columns[name] for name in layout.id]
    return (
        table.separator in (None, ",")
        and all(plain_numbers(values) is not None for values in numbers)
        and all(values.dtype.is_temporal() or _in_one_iso_form(values) for values in times)
        and all(v.dtype.is_integer() or (v.dtype == pl.String and is_plain(v)) for v in ids)
    )


def _in_one_iso_form(times: pl.Series) -> bool:
    """Whether all are written year first, and differ only in their digits."""
    if times.dtype != pl.String or times.has_nulls():
        return False
    form = pl.escape_regex(times[0])
    digits = "".join("[0-9]" if each.isdigit() else each for each in form)
    return times.str.contains(f"^{digits}$").all() and times.head(1).str.contains(r"^\d{4}-").all()


def _parted(rows: Rows, starts: list[int]) -> Iterator[Rows]:
    """Each file's rows, with only the labels and the segments that it holds."""
    frame = rows.frame
    start = pl.Series(starts, dtype=pl.UInt32)
    file = start.search_sorted(frame["row"], side="right") - 1
    frame = frame.with_columns(row=frame["row"] - start.gather(file))
    fields = {column: segment_field(column) for column in rows.segment_values}
    listed = cs.by_name(*fields.values(), "label_code", require_all=False)
    held = frame.group_by(file.alias("file"), maintain_order=True).agg(
        listed.drop_nulls().unique().sort(), pl.len()
    )
    for first, values in zip(starts, held.iter_rows(named=True), strict=True):
        own, codes = frame.slice(first, values["len"]), values.get("label_code", [])
        if codes != list(range(len(codes))):
            renumbered = pl.col("label_code").replace(codes, range(len(codes)))
            own = own.with_columns(renumbered)
        yield replace(
            rows,
            frame=own,
            label_values=[rows.label_values[code] for code in codes],
            segment_values={column: values[field] for column, field in fields.items()},
        )
