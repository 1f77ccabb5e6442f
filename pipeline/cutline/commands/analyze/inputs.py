"""Turning a path, a frame or arrays into the table that the reader's checks take."""

import tempfile
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from cutline.errors import InputError, naming
from cutline.log import log
from cutline.read.formats import read_table
from cutline.read.labels import meanings_of
from cutline.read.rows import Rows, clean_rows
from cutline.read.sources.browse import browse
from cutline.read.sources.file import Found
from cutline.read.table import Sheet, Table
from cutline.settings.columns import Layout


def read_rows(data: Any, arrays: dict[str, Any], layout: Layout) -> Rows:
    """``arrays`` are further columns, given by value rather than by name."""
    is_path = isinstance(data, str | PathLike)
    name = str(data) if is_path else "The data"
    if is_path and arrays:
        raise InputError("With a file, give labels, costs and weights as column names.")
    extra = [_series(column, values) for column, values in arrays.items()]
    if is_path:
        rows = _read_files(name, layout)
    else:
        with naming(name):
            rows = _clean(Sheet.of(_frame(data, extra).lazy()).pick(layout), layout)
    with naming(name):
        meanings_of(rows.label_values, layout)
        if rows.frame.is_empty():
            raise InputError("; ".join(["it has no rows", *rows.rejected["reason"][:1]]))
    return rows


def _read_files(pattern: str, layout: Layout) -> Rows:
    """A file, the files under a folder or the matches of a glob, as one set of rows."""
    if Path(pattern).exists() and not Path(pattern).is_dir():
        with naming(pattern):
            return _clean(read_table(Path(pattern), layout, pattern), layout)
    parts = []
    with tempfile.TemporaryDirectory() as scratch:
        found, _ = browse(pattern, Path(scratch))
        if not isinstance(found, Found):
            with naming(pattern):
                return _clean(found.read(layout, None, None), layout)
        for file in found.other_formats[:3]:
            log.warning("%s was not read, as its name is not that of a data file.", file.name)
        for file in found.files:
            with naming(file.name):
                rows = _clean(read_table(file.local(), layout, file.name), layout)
            where = pl.col("reason") + f" in {file.name}"
            parts.append(replace(rows, rejected=rows.rejected.with_columns(where)))
    return replace(
        parts[0],
        frame=pl.concat(rows.frame.drop("row") for rows in parts).with_row_index("row"),
        rejected=pl.concat(rows.rejected for rows in parts),
        label_values=[value for rows in parts for value in rows.label_values],
    )


def _clean(table: Table, layout: Layout) -> Rows:
    rows = clean_rows(table, layout)
    for column in layout.segments:
        if column not in rows.segment_values:
            raise InputError(f"it has no column {column!r} to split into segments")
    return rows


def _frame(data: Any, extra: list[pl.Series]) -> pl.DataFrame | pl.LazyFrame:
    if isinstance(data, pl.LazyFrame) and not extra:
        return data
    if data is None:
        frame = pl.DataFrame(extra[:1])
    elif isinstance(data, pl.LazyFrame):
        frame = data.collect()
    elif hasattr(data, "iloc") and data.ndim == 2:
        frame = pl.DataFrame([_series(str(name), column) for name, column in data.items()])
    elif isinstance(data, pl.Series) or hasattr(data, "iloc") or _is_bare_array(data):
        raise InputError("it has no column names. After an array of scores, give one of labels")
    else:
        frame = pl.DataFrame(data)
    for series in extra:
        if len(series) != frame.height:
            raise InputError(f"it has {frame.height:,} rows but {len(series):,} for {series.name}")
    return frame.with_columns(extra)


def _is_bare_array(data: Any) -> bool:
    if isinstance(data, np.ndarray):
        return data.dtype.names is None
    return isinstance(data, list | tuple) and not any(isinstance(row, dict) for row in data[:1])


def _series(name: str, values: Any) -> pl.Series:
    """One value a row, from a series, an array, or a frame or an array with one column."""
    if isinstance(values, pl.LazyFrame):
        values = values.collect()
    if isinstance(values, pl.Series):
        return values.alias(name)
    array = values if hasattr(values, "shape") else np.asarray(values)
    shape = tuple(array.shape)
    if len(shape) != 1 and shape[1:] != (1,):
        fix = " From predict_proba, take the positive class's column: [:, 1]." * (shape[1:] == (2,))
        raise InputError(f"{name} has shape {shape}, and needs one value a row.{fix}")
    if isinstance(values, pl.DataFrame):
        return values.to_series().alias(name)
    if hasattr(values, "iloc"):
        column = values.iloc[:, 0] if len(shape) == 2 else values
        if not (isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf"):
            # By way of text, pandas' own column types need no pyarrow.
            text = column.astype("string").to_numpy(dtype=object, na_value=None)
            return pl.Series(name, text.tolist(), dtype=pl.String)
    flat = np.asarray(array).ravel()
    if flat.dtype == object:
        series = pl.Series(name, [None if v is None else str(v) for v in flat], dtype=pl.String)
    else:
        series = pl.Series(name, flat)
    if np.ma.isMaskedArray(values):
        return series.set(pl.Series(np.ma.getmaskarray(values).ravel()), None)
    return series
