"""Opening a CSV or Parquet file and picking out the wanted columns, still as they were written."""

import csv
import difflib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import polars as pl

from cutline.errors import InputError
from cutline.reading.layout import Layout

PARQUET_SUFFIXES = (".parquet", ".pq", ".parq")
TEXT_SUFFIXES = (".csv", ".tsv", ".txt")

_SEPARATORS = ",;\t|"
_MAX_TITLE_LINES = 50
_MAX_LINE_LENGTH = 1_000_000


@dataclass(frozen=True)
class Table:
    """Columns under the names that the settings give them."""

    columns: dict[str, pl.Series]
    shifted: pl.Series | None = None
    first_line: int = 1
    text: pl.LazyFrame | None = field(default=None, repr=False)

    def locate(self, rows: pl.Series) -> pl.DataFrame:
        """The ``line`` that each of these rows starts on, and whether it is ``empty``.

        A quoted field can span lines, so this reads every column: ask only about bad rows.
        """
        if self.text is None:
            return pl.DataFrame({"line": rows + self.first_line}).with_columns(empty=False)
        breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
        empty = pl.all_horizontal(pl.all().str.strip_chars().fill_null("") == "")
        every = self.text.select(breaks=breaks, empty=empty).collect()
        line = pl.int_range(pl.len()) + pl.col("breaks").cum_sum() - pl.col("breaks")
        return every.select(line=line + self.first_line, empty="empty")[rows]


def read_table(path: Path, layout: Layout) -> Table:
    with _plain_errors(layout):
        if path.stat().st_size == 0:
            raise InputError("the file is empty")
        if _is_parquet(path):
            return pick_columns(pl.scan_parquet(path, glob=False, hive_partitioning=False), layout)
        return _read_text(path, layout)


def pick_columns(frame: pl.LazyFrame, layout: Layout) -> Table:
    names = frame.collect_schema().names()
    places = _find_columns(names, layout)
    data = frame.select(pl.nth(sorted(set(places.values())))).collect()
    return Table({column: data[names[place]] for column, place in places.items()})


def has_columns(path: Path, layout: Layout) -> bool:
    """Whether the file's header holds every column that the layout requires."""
    try:
        with _plain_errors(layout):
            if _is_parquet(path):
                _find_columns(list(pl.scan_parquet(path, glob=False).collect_schema()), layout)
            else:
                _find_columns(_find_header(path, layout).names, layout)
    except InputError:
        return False
    return True


@contextmanager
def _plain_errors(layout: Layout) -> Iterator[None]:
    try:
        yield
    except (OSError, csv.Error, UnicodeError, LookupError, pl.exceptions.PolarsError) as error:
        cause = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
        if isinstance(error, UnicodeError) or "invalid utf-8" in cause:
            raise InputError(
                f"it is not {layout.encoding} text. Save it as a UTF-8 CSV or as Parquet, or set "
                'encoding, such as "cp1252" or "utf-16"'
            ) from None
        if "CSV malformed" in cause or "not properly escaped" in cause:
            cause = "a quote mark is never closed, or stands inside an unquoted field"
        raise InputError(f"it cannot be read: {cause.splitlines()[0]}") from None


def _is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return path.suffix.lower() in PARQUET_SUFFIXES or file.read(4) == b"PAR1"


@dataclass(frozen=True)
class _Header:
    names: list[str]
    separator: str
    last_line: int


def _read_text(path: Path, layout: Layout) -> Table:
    header = _find_header(path, layout)
    places = _find_columns(header.names, layout)
    with path.open("rb") as file:
        direct = layout.encoding == "utf-8" and b"\n" in file.read(_MAX_LINE_LENGTH)
        file.seek(max(0, path.stat().st_size - _MAX_LINE_LENGTH))
        tail = file.read()
    source = path if direct else path.read_text(layout.encoding).encode()
    _check_complete(source if isinstance(source, bytes) else tail, header)
    # One column more than the header has, to catch rows whose fields have shifted.
    spare = len(header.names)
    text = pl.scan_csv(
        source,
        has_header=False,
        separator=header.separator,
        skip_lines=header.last_line,
        schema={str(place): pl.String for place in range(spare + 1)},
        truncate_ragged_lines=True,
        missing_columns="insert",
        raise_if_empty=False,
        glob=False,
    )
    data = text.select(pl.nth(sorted({*places.values(), spare}))).collect()
    shifted = data[str(spare)].str.strip_chars() != ""
    return Table(
        {column: data[str(place)] for column, place in places.items()},
        shifted=shifted if shifted.any() else None,
        first_line=header.last_line + 1,
        text=text,
    )


def _find_header(path: Path, layout: Layout) -> _Header:
    """The first line, by any separator, that names the most of the required columns."""
    with path.open(encoding=layout.encoding) as file:
        lines = list(islice(iter(lambda: file.readline(_MAX_LINE_LENGTH), ""), _MAX_TITLE_LINES))
    if any(len(line) == _MAX_LINE_LENGTH for line in lines):
        raise InputError(f"it has a line past the limit of {_MAX_LINE_LENGTH:,} characters")
    lines = [line.removeprefix("\ufeff") for line in lines]
    wanted = {_plain(column) for column in layout.required}
    headers = []
    for separator in _SEPARATORS:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        headers += [_Header(names, separator, reader.line_num) for names in reader if any(names)]
    if not headers:
        raise InputError("the file is empty")

    def merit(header: _Header) -> tuple[int, bool, int]:
        found = len(wanted & {_plain(name) for name in header.names})
        return found, len(header.names) > 1, -header.last_line

    return max(headers, key=merit)


def _check_complete(tail: bytes, header: _Header) -> None:
    last_line = tail.rpartition(b"\n")[2]
    fields = last_line.count(header.separator.encode()) + 1
    if last_line.strip(b" \r\t\x1a") and fields < len(header.names) and b'"' not in last_line[-1:]:
        raise InputError(
            f"its last line stops after {fields} of {len(header.names)} fields, so it looks "
            "half-written. If that line is a footer, remove it"
        )


def _find_columns(names: Sequence[str], layout: Layout) -> dict[str, int]:
    places = {}
    for column in [*layout.required, *layout.optional]:
        exact = [place for place, name in enumerate(names) if name == column]
        found = exact or [
            place for place, name in enumerate(names) if _plain(name) == _plain(column)
        ]
        if len(found) > 1:
            raise InputError(f"it has {len(found)} columns named {column!r}. Rename all but one")
        if found:
            places[column] = found[0]
    missing = [column for column in layout.required if column not in places]
    if missing:
        advice = "; ".join(_name_it(column, layout.required[column], names) for column in missing)
        raise InputError(f"{advice}. Its columns are {listed(names, most=30)}")
    return places


def _name_it(column: str, setting: str, names: Sequence[str]) -> str:
    nearest = difflib.get_close_matches(column, names, n=1)
    hint = f", perhaps {nearest[0]!r}" if nearest else ""
    return f"it has no column {column!r} (set {setting} to the right one{hint})"


def _plain(name: str) -> str:
    return "_".join(name.casefold().replace("-", " ").split())


def listed(values: Sequence[object], *, most: int = 6) -> str:
    """Some of the user's values, quoted and kept short, for a message."""
    shown = ", ".join(repr(str(value)[:40]) for value in values[:most])
    return shown + (f" and {len(values) - most:,} more" if len(values) > most else "")
