"""Opening delimited text and JSON Lines, plain or compressed. Every value is read as text."""

import csv
import glob
import gzip
import io
import sys
import zlib
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, cast

import polars as pl

from cutline.errors import InputError
from cutline.read.quotes import check_quotes, may_span_lines
from cutline.read.table import MAX_TITLE_LINES, Sheet, header_merit, plain
from cutline.settings.columns import Layout

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

DECOMPRESSION_ERRORS = (EOFError, zlib.error, zstd.ZstdError)
COMPRESSED_SUFFIXES = (".gz", ".gzip", ".zst", ".zstd")

_SEPARATORS = ",;\t|"
_MAX_LINE_LENGTH = 1_000_000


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
    header = _find_header(_first_lines(path, layout), layout)
    source = _source(path, layout)
    compressed = isinstance(source, Path) and path.suffix.lower() in COMPRESSED_SUFFIXES
    if isinstance(source, bytes):
        _check_complete(source[-_MAX_LINE_LENGTH:], header)
    elif not compressed:
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - _MAX_LINE_LENGTH))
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


def open_json_lines(path: Path, layout: Layout) -> Sheet:
    lines = _first_lines(path, layout)
    if "".join(lines).lstrip().startswith("["):
        raise InputError("it is one JSON array. Save it as JSON Lines, one object to a line")
    content = _source(path, layout)
    source = glob.escape(str(content)) if isinstance(content, Path) else content
    names = (
        pl.scan_ndjson("".join(lines).encode(), infer_schema_length=None).collect_schema().names()
    )
    if not {*map(plain, [*layout.required, *layout.optional])} <= {*map(plain, names)}:
        # A key may be left out of every early line, as a label is until it is known.
        names = pl.scan_ndjson(source, infer_schema_length=None).collect_schema().names()
    return Sheet(names, pl.scan_ndjson(source, schema=dict.fromkeys(names, pl.String)))


def _opened(path: Path) -> IO[bytes]:
    suffix = path.suffix.lower()
    if suffix not in COMPRESSED_SUFFIXES:
        return path.open("rb")
    return cast(IO[bytes], gzip.open(path) if suffix.startswith(".gz") else zstd.open(path))


def _first_lines(path: Path, layout: Layout) -> list[str]:
    with io.TextIOWrapper(_opened(path), encoding=layout.encoding) as file:
        lines = list(islice(iter(lambda: file.readline(_MAX_LINE_LENGTH + 1), ""), MAX_TITLE_LINES))
    if any(len(line.removesuffix("\n")) > _MAX_LINE_LENGTH for line in lines):
        raise InputError(f"it has a line past the limit of {_MAX_LINE_LENGTH:,} characters")
    if not "".join(lines).strip("\ufeff \n"):
        raise InputError("the file is empty")
    if "\0" in lines[0]:
        raise UnicodeError
    return [line.removeprefix("\ufeff") for line in lines]


def _source(path: Path, layout: Layout) -> Path | bytes:
    """polars reads UTF-8 with ordinary line ends by itself; anything else is decoded first."""
    with _opened(path) as file:
        head = file.read(_MAX_LINE_LENGTH)
    if layout.encoding == "utf-8" and b"\n" in head and not head.startswith(b"\xef\xbb\xbf{"):
        return path
    with io.TextIOWrapper(_opened(path), encoding=layout.encoding) as text:
        return text.read().removeprefix("\ufeff").encode()


def _find_header(lines: list[str], layout: Layout) -> _Header:
    # Under a wrong separator a whole line is one field.
    csv.field_size_limit(max(csv.field_size_limit(), sum(map(len, lines))))
    headers = []
    for separator in _SEPARATORS:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        before = 0
        for names in reader:
            headers += [_Header(names, separator, before + 1, reader.line_num)] if names else []
            before = reader.line_num
    return max(headers, key=lambda header: (*header_merit(header.names, layout), -header.last_line))


def _check_complete(tail: bytes, header: _Header) -> None:
    last_line = tail.rpartition(b"\n")[2].strip(b" \r\x1a")
    fields = last_line.count(header.separator.encode()) + 1
    if last_line and fields < len(header.names) and b'"' not in last_line:
        raise InputError(
            f"its last line stops after {fields} of {len(header.names)} fields, so it looks "
            "half-written. If that line is a footer, remove it"
        )
