"""Turning a path, a frame or arrays into the table that the reader's checks take."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from cutline.errors import InputError
from cutline.read.formats import read_table
from cutline.read.rows import Rows, clean_rows
from cutline.read.table import Sheet
from cutline.settings.columns import Layout


def read_rows(data: Any, arrays: dict[str, Any], layout: Layout) -> Rows:
    """``arrays`` are further columns, given by value rather than by name."""
    if isinstance(data, str | PathLike):
        name, extra = str(data), None
        if arrays:
            raise InputError("With a file, give labels, costs and weights as column names.")
    else:
        name, extra = "The data", [_series(column, values) for column, values in arrays.items()]
    try:
        if extra is None:
            table = read_table(Path(data), layout)
        else:
            table = Sheet.of(_frame(data, extra).lazy()).pick(layout)
        rows = clean_rows(table, layout)
        for column in layout.segments:
            if column not in rows.segment_values:
                raise InputError(f"it has no column {column!r} to split into segments")
        if rows.frame.is_empty():
            raise InputError("it has no rows")
    except InputError as error:
        raise InputError(f"{name} cannot be used: {error}.") from None
    return rows


def _frame(data: Any, extra: list[pl.Series]) -> pl.DataFrame | pl.LazyFrame:
    if isinstance(data, pl.LazyFrame) and not extra:
        return data
    if data is None:
        frame = pl.DataFrame(extra[:1])
    elif isinstance(data, pl.LazyFrame):
        frame = data.collect()
    elif hasattr(data, "iloc"):
        frame = pl.DataFrame([_series(str(name), column) for name, column in data.items()])
    else:
        frame = pl.DataFrame(data)
    for series in extra:
        if len(series) != frame.height:
            raise InputError(f"it has {frame.height:,} rows but {len(series):,} for {series.name}")
    return frame.with_columns(extra)


def _series(name: str, values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return values.alias(name)
    if hasattr(values, "iloc") and not (
        isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf"
    ):
        # By way of text, pandas' own column types need no pyarrow.
        text = values.astype("string").to_numpy(dtype=object, na_value=None)
        return pl.Series(name, text.tolist(), dtype=pl.String)
    array = np.asarray(values)
    if array.ndim != 1:
        raise InputError(
            f"{name} has shape {array.shape}, and needs one value a row. From predict_proba, "
            "take [:, 1]."
        )
    if array.dtype == object:
        return pl.Series(name, [None if v is None else str(v) for v in array], dtype=pl.String)
    return pl.Series(name, array)
