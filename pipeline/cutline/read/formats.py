"""The one reader of files, whatever their format."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date
from functools import lru_cache
from pathlib import Path, PurePath
from urllib.parse import unquote

import polars as pl

from cutline.errors import InputError
from cutline.log import log
from cutline.read.delimited import open_delimited
from cutline.read.json_files import open_json
from cutline.read.parquet import open_parquet
from cutline.read.streams import COMPRESSED_SUFFIXES, DECOMPRESSION_ERRORS, opened
from cutline.read.table import MissingColumnsError, Sheet, Table, plain
from cutline.settings.columns import Layout
from cutline.text.fixes import set_to
lazy from cutline.read.excel import open_workbook

# As the time setting, this takes each row's day from its file's path.
FROM_PATH = "{path}"
TIME_NAME = re.compile(r"date|time|^day$|^ts$|^dt$|_at$|_on$|_ts$|_dt$|^when$")

_FORMATS = {
    **dict.fromkeys([".csv", ".tsv", ".txt"], "csv"),
    **dict.fromkeys([".parquet", ".pq", ".parq"], "parquet"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], "xlsx"),
}
_JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"')
_DATE_IN_NAME = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_./]?)(\d\d)\2(\d\d)(?!\d)")


def is_data_file(name: str) -> bool:
    return _suffix(name) in _FORMATS


def read_table(path: Path, layout: Layout, name: str = "") -> Table:
    return next(read_slices(path, layout, name, None))


def read_slices(path: Path, layout: Layout, name: str, size: int | None) -> Iterator[Table]:
    """``name`` is the path as the user knows it, which may hold a date or ``key=value`` folders."""
    with plain_errors(layout):
        sheet, values = open_sheet(path, layout), path_values(name)
        try:
            yield from sheet.slices(layout, supplied_by_path(values, sheet.names, layout), size)
        except MissingColumnsError as error:
            if FROM_PATH in values and "time" in error.settings:
                hint = f'To date rows by the path, set time = "{FROM_PATH}"'
                raise InputError(f"{error}. {hint}") from None
            raise


def open_sheet(path: Path, layout: Layout) -> Sheet:
    kind = format_of(path, layout.format)
    if kind == "xlsx":
        return open_workbook(path, layout)
    return {"csv": open_delimited, "jsonl": open_json, "parquet": open_parquet}[kind](path, layout)


def format_of(path: Path, declared: str | None = None) -> str:
    """Go by how the file starts, then by its name, and then by the ``format`` setting."""
    with opened(path) as file:
        start = file.read(100)
    if not start:
        raise InputError("the file is empty")
    if start.startswith(b"PAR1"):
        return "parquet"
    if _JSON_START.match(start):
        return "jsonl"
    return _FORMATS.get(_suffix(path.name)) or _FORMATS.get(f".{declared}", "csv")


@contextmanager
def plain_errors(layout: Layout) -> Iterator[None]:
    failures = (OSError, csv.Error, UnicodeError, LookupError, pl.exceptions.PolarsError)
    try:
        yield
    except (*failures, *DECOMPRESSION_ERRORS, pl.exceptions.PanicException) as error:
        log.debug("A file could not be read", exc_info=True)
        if isinstance(error, UnicodeError) or "invalid utf-8" in str(error).lower():
            fix = set_to("encoding", 'what it is, such as "cp1252" or "utf-16"')
            raise InputError(
                f"it is not {layout.encoding} text. Save it as UTF-8, or {fix}"
            ) from None
        cause = "it is damaged or half-written, or is not in the format that its name says"
        if isinstance(error, OSError) and error.errno and error.strerror:
            cause = error.strerror
        elif "CSV malformed" in str(error) or "not properly escaped" in str(error):
            cause = "a quote mark is never closed, or stands inside an unquoted field"
        raise InputError(f"it cannot be read: {cause}") from None


@lru_cache(maxsize=64)
def path_values(name: str) -> dict[str, str]:
    """The ``key=value`` folders of a path, and under ``FROM_PATH`` the day that it names."""
    pairs = (re.fullmatch(r"(\w+)=(.*)", folder) for folder in PurePath(name).parts[:-1])
    values = {plain(pair[1]): unquote(pair[2]) for pair in pairs if pair}
    values = {
        key: "" if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in values.items()
    }
    split = tuple(values.get(part, "") for part in ("year", "month", "day"))
    # The file's own name may say when it was written, so folders come first.
    for text in (
        *(v for key, v in values.items() if TIME_NAME.search(key)),
        PurePath(name).name,
        name,
    ):
        days = {match.group(1, 3, 4) for match in _DATE_IN_NAME.finditer(text)}
        parts = split if all(split) else days.pop() if len(days) == 1 else None
        with suppress(ValueError):
            if parts:
                return values | {FROM_PATH: str(date(*map(int, parts)))}
    return values


def supplied_by_path(values: dict[str, str], names: list[str], layout: Layout) -> dict[str, str]:
    """What the path can give for wanted columns that the file lacks."""
    own = {plain(name) for name in names}
    lacking = [
        column for column in (*layout.required, *layout.optional) if plain(column) not in own
    ]
    supplied = {column: values[plain(column)] for column in lacking if plain(column) in values}
    # A file with a date column of its own must not be dated by the day it was exported.
    dateless = not any(TIME_NAME.search(name) for name in own)
    if layout.time in lacking and layout.time and dateless and FROM_PATH in values:
        named = layout.time not in supplied or layout.time == "day"
        supplied |= (
            {layout.time: values[FROM_PATH]} if named and TIME_NAME.search(layout.time) else {}
        )
    return supplied


def _suffix(name: str) -> str:
    path = PurePath(name.lower())
    return path.with_suffix("").suffix if path.suffix in COMPRESSED_SUFFIXES else path.suffix
