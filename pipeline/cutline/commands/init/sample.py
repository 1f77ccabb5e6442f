"""A look at some of a source's rows, with every column and every value nested in one."""

import os
import re
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from cutline.errors import InputError, UsageError, naming
from cutline.read.formats import open_sheet, path_values, plain_errors
from cutline.read.nested import flattened
from cutline.read.numbers import read_numbers
from cutline.read.sources.browse import browse
from cutline.read.sources.databases import POSTGRES
from cutline.read.sources.file import Found, import_extra
from cutline.read.sources.tables import Query, statement
from cutline.read.table import MAX_COLUMNS, Sheet
from cutline.read.values import canonical_text
from cutline.settings.columns import Layout
from cutline.variables import VARIABLE, passwords

_ROWS, _FEWEST_FILES, _MOST_FILES = 200_000, 4, 200


@dataclass(frozen=True)
class Sample:
    """``frame`` holds text. ``place`` has the settings that say where the rows are."""

    frame: pl.DataFrame
    place: dict[str, str | None]

    @cached_property
    def numbers(self) -> dict[str, pl.Series]:
        """The columns that hold numbers."""
        found: dict[str, pl.Series] = {}
        for column in self.frame:
            with suppress(InputError):
                if read_numbers(column.drop_nulls().head(200), column.name, unit="%").count():
                    values = read_numbers(column, column.name, unit="%").fill_nan(None)
                    found |= {column.name: values} if values.count() > column.count() / 2 else {}
        return found


def is_query(source: str) -> bool:
    return bool(re.match(r"(select|with)\s", statement(source), re.IGNORECASE))


def sample(source: str, database: str | None, layout: Layout, folder: Path) -> Sample:
    """The first rows of a query or of some files. ``folder`` is that of the settings file."""
    if POSTGRES.match(source) or (is_query(source) and not database):
        raise UsageError("Give a query, and where to run it, as in --database '${WAREHOUSE_URL}'.")
    if database and not all(map(VARIABLE.fullmatch, passwords(database))):
        raise UsageError(
            "That would write a password into the settings. Put the address in a variable, and "
            "name it in single quotes: --database '${WAREHOUSE_URL}'."
        )
    if database and is_query(source):
        rows = Query("The query", database, source, Path.cwd()).head(_ROWS)
        frame = _text(Sheet.of(rows.lazy()))
        place: dict[str, str | None] = {"database": _relative(database, folder), "query": source}
    else:
        frame, kind = _files(source, layout)
        place = {"path": _relative(source, folder), "format": kind, "sheet": layout.sheet}
        place["encoding"] = None if layout.encoding == "utf-8" else layout.encoding
    if frame.is_empty():
        raise InputError(f"{'The query' if is_query(source) else source} has no rows.")
    return Sample(frame, place)


def _relative(path: str, folder: Path) -> str:
    if "://" in path or "${" in path or Path(path).is_absolute():
        return path
    return Path(os.path.relpath(path, folder)).as_posix()


def _files(pattern: str, layout: Layout) -> tuple[pl.DataFrame, str | None]:
    with tempfile.TemporaryDirectory() as scratch:
        found, kind = browse(pattern, Path(scratch))
        if not isinstance(found, Found):
            import_extra("deltalake", "delta")
            return _text(Sheet.of(pl.scan_delta(found.location))), None
        frames: list[pl.DataFrame] = []
        for file in found.files[:_MOST_FILES]:
            if len(frames) >= _FEWEST_FILES and sum(map(len, frames)) >= _ROWS:
                break
            with naming(file.name), plain_errors(layout):
                frame = _text(open_sheet(file.local(), layout))
            given = {k: pl.lit(v) for k, v in path_values(file.name).items() if k not in frame}
            frames.append(frame.with_columns(**given) if frame.height else frame)
    return pl.concat(frames, how="diagonal"), kind


def _text(sheet: Sheet) -> pl.DataFrame:
    [head] = sheet.frames([pl.all().head(_ROWS)], None)
    columns = {}
    for name, column in zip(sheet.names[:MAX_COLUMNS], head, strict=False):
        for path, values in flattened(column, name.strip()) if name.strip() else ():
            with suppress(InputError):
                columns[path] = canonical_text(values, path).replace("", None)
    return pl.DataFrame(columns).filter(pl.any_horizontal(False, pl.all().is_not_null()))
