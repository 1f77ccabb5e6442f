"""Opening delimited text, plain or compressed. Every value is read as text."""

import csv
import re
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from cutline.errors import InputError
from cutline.read.quotes import check_quotes, may_span_lines
from cutline.read.streams import MAX_LINE_LENGTH, compression, first_lines, polars_source
from cutline.read.table import Sheet, header_merit
from cutline.settings.columns import Layout

_SEPARATORS = ",;\t|"
# R's write.table puts spaces between quoted names.
_SPACED_NAMES = re.compile(r'"[^"]*"( "[^"]*")+\s*')


@dataclass(frozen=True)
class _Header:
    names: list[str]
    separator: str
    first_line: int
    last_line: int

    @property
    def wrapped(self) -> bool:
        """Whether it spans lines, in which case a stray quote may have made it run over rows."""
        return self.first_line < self.last_line


def open_delimited(path: Path, layout: Layout) -> Sheet:
    lines = first_lines(path, layout)
    header = _with_row_names(_find_header(lines, layout), lines)
    source = polars_source(path, layout)
    compressed = isinstance(source, Path) and compression(path) is not None
    if isinstance(source, bytes):
        _check_complete(source[-MAX_LINE_LENGTH:], header)
    elif not compressed:
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - MAX_LINE_LENGTH))
            _check_complete(file.read(), header)
    rows = pl.scan_csv(
        source,
        has_header=False,
        separator=header.separator,
        skip_lines=header.last_line,
        schema={str(place): pl.String for place in range(len(header.names) + 1)},
        truncate_ragged_lines=True,
        missing_columns="insert",
        raise_if_empty=False,
        glob=False,
    )

    def check(places: dict[str, int]) -> None:
        if compressed or header.wrapped or may_span_lines(source):
            keys = [layout.time, layout.score] if layout.score else layout.id
            check_quotes(
                source,
                skip=header.first_line - 1 if header.wrapped else header.last_line,
                separator=header.separator,
                width=len(header.names),
                keys=[places[column] for column in keys if column in places],
            )

    # Looking for line breaks in the fields as they are read saves decompressing the file twice.
    breaks = pl.any_horizontal(pl.all().str.contains("\n", literal=True))
    suspect = breaks if compressed and not header.wrapped else None
    return Sheet(header.names, rows, header.last_line + 1, True, header.separator, check, suspect)


def _find_header(lines: list[str], layout: Layout) -> _Header:
    # Under a wrong separator a whole line is one field.
    csv.field_size_limit(max(csv.field_size_limit(), sum(map(len, lines))))
    headers = []
    for separator in " " if _SPACED_NAMES.fullmatch(lines[0]) else _SEPARATORS:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        before = 0
        for names in reader:
            headers += [_Header(names, separator, before + 1, reader.line_num)] if names else []
            before = reader.line_num
    return max(headers, key=lambda header: (*header_merit(header.names, layout), -header.last_line))


def _with_row_names(header: _Header, lines: list[str]) -> _Header:
    """R starts each row with its name, which has no heading. Unquoted, it is the row's number."""
    below = [line for line in lines[header.last_line :] if line.strip()]
    rows = list(csv.reader(below, delimiter=header.separator))
    if not rows or any(len(row) != len(header.names) + 1 for row in rows):
        return header
    names = [row[0] for row in rows]
    quoted = all(line.startswith('"') for line in (lines[header.first_line - 1], *below))
    # A stray decimal comma also makes one field too many, and may follow an id that counts up.
    numbered = header.separator != "," and names == [str(n + 1) for n in range(len(rows))]
    if (quoted or numbered) and len(set(names)) == len(rows) and any(row[-1] for row in rows):
        return replace(header, names=["", *header.names])
    return header


def _check_complete(tail: bytes, header: _Header) -> None:
    last_line = tail.rpartition(b"\n")[2].strip(b" \r\x1a")
    fields = last_line.count(header.separator.encode()) + 1
    if last_line and fields < len(header.names) and b'"' not in last_line:
        raise InputError(
            f"its last line stops after {fields} of {len(header.names)} fields, so it looks "
            "half-written. If that line is a footer, remove it"
        )
