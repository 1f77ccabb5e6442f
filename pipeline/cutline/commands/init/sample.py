"""A look at some of a source's rows, with every column."""

import re
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from cutline.errors import InputError, UsageError
from cutline.read.formats import FROM_PATH, open_sheet, path_values, plain_errors
from cutline.read.numbers import read_numbers
from cutline.read.sources.file import Found, import_extra
from cutline.read.sources.locate import locate_path
from cutline.read.sources.tables import Query
from cutline.read.table import MAX_COLUMNS, Sheet
from cutline.read.values import canonical_text
from cutline.settings.columns import Layout

_FILES, _ROWS_A_FILE = 8, 100_000


@dataclass(frozen=True)
class Sample:
    """``frame`` holds text. ``dated`` says that the files' paths name their days."""

    frame: pl.DataFrame
    dated: bool

    @cached_property
    def numbers(self) -> dict[str, pl.Series]:
        """The columns that hold numbers."""
        found = {}
        for column in self.frame:
            with suppress(InputError):
                values = read_numbers(column, column.name, unit="%")
                if values.count() > 0.8 * column.count():
                    found[column.name] = values.fill_nan(None)
        return found


def is_query(source: str) -> bool:
    return bool(re.match(r"\s*(select|with)\s", source, re.IGNORECASE))


def sample_query(sql: str, database: str | None) -> Sample:
    if database is None:
        raise UsageError("Say where to run the query, as in --database '${WAREHOUSE_URL}'.")
    if re.search(r"://[^/]*:(?!\$\{\w+\}@).*@|password=(?!\$\{)", database):
        raise UsageError(
            "That would write a password into the settings. Put the address in a variable, and "
            "name it in single quotes: --database '${WAREHOUSE_URL}'."
        )
    rows = Query("The query", database, sql, Path.cwd()).head(_FILES * _ROWS_A_FILE)
    if rows.is_empty():
        raise InputError("The query has no rows.")
    return Sample(_text(Sheet.of(rows.lazy()), rows.height), False)


def sample(pattern: str, layout: Layout) -> Sample:
    """The first rows of the first few files, which are next to each other in time."""
    if pattern.startswith(("postgresql://", "postgres://")):
        raise UsageError("Give a query in its place, and the address as --database '${NAME}'.")
    with tempfile.TemporaryDirectory() as scratch:
        found = locate_path(pattern, Path.cwd(), Path.cwd() / "cutline-data", Path(scratch))
        if not isinstance(found, Found):
            import_extra("deltalake", "delta")
            return Sample(
                _text(Sheet.of(pl.scan_delta(found.location)), _FILES * _ROWS_A_FILE), False
            )
        if not found.files:
            raise UsageError(f"No data file matches {pattern!r}.")
        frames, failures = [], []
        for file in found.files[:_FILES]:
            try:
                with plain_errors(layout):
                    frame = _text(open_sheet(file.local(), layout), _ROWS_A_FILE)
            except InputError as error:
                failures.append(f"{file.name} cannot be used: {error}.")
                continue
            values = {
                k: pl.lit(v) for k, v in path_values(file.name).items() if k not in frame.columns
            }
            frames.append(frame.with_columns(**values))
    if not any(frame.height for frame in frames):
        raise InputError(failures[0] if failures else f"{pattern} has no rows.")
    frame = pl.concat(frames, how="diagonal")
    return Sample(frame, FROM_PATH in frame.columns)


def _text(sheet: Sheet, rows: int) -> pl.DataFrame:
    head = sheet.rows.head(rows).collect()
    columns = {
        name.strip(): canonical_text(values, name).replace("", None)
        for name, values in zip(sheet.names[:MAX_COLUMNS], head, strict=False)
        if name.strip() and not values.dtype.is_nested() and values.dtype != pl.Binary
    }
    return pl.DataFrame(columns).filter(pl.any_horizontal(pl.all().is_not_null()))
