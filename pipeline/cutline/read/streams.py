"""The bytes and text of a file, which may be compressed whatever its name says."""

import gzip
import io
import re
import zlib
from compression import zstd
from itertools import islice
from pathlib import Path
from typing import IO, cast

from cutline.errors import InputError
from cutline.read.table import MAX_TITLE_LINES
from cutline.settings.columns import Layout

DECOMPRESSION_ERRORS = (EOFError, zlib.error, zstd.ZstdError)
COMPRESSED_SUFFIXES = (".gz", ".gzip", ".zst", ".zstd")
MAX_LINE_LENGTH = 1_000_000

# pzstd starts a file with a frame that readers are to skip, and polars does not know it.
_STARTS = re.compile(rb"(?P<gzip>\x1f\x8b)|(?P<zstd>\x28\xb5\x2f\xfd)|(?P<pzstd>[P-_]\x2a\x4d\x18)")


def compression(path: Path) -> str | None:
    with path.open("rb") as file:
        found = _STARTS.match(file.read(4))
    return found.lastgroup if found else None


def opened(path: Path) -> IO[bytes]:
    if not (kind := compression(path)):
        return path.open("rb")
    return cast(IO[bytes], gzip.open(path) if kind == "gzip" else zstd.open(path))


def first_lines(path: Path, layout: Layout, *, whole: bool = True) -> list[str]:
    """The lines that may hold the header. Unless they must be ``whole``, long ones are split."""
    with io.TextIOWrapper(opened(path), encoding=layout.encoding) as file:
        lines = list(islice(iter(lambda: file.readline(MAX_LINE_LENGTH + 1), ""), MAX_TITLE_LINES))
    if whole and any(len(line.removesuffix("\n")) > MAX_LINE_LENGTH for line in lines):
        raise InputError(f"it has a line past the limit of {MAX_LINE_LENGTH:,} characters")
    if not "".join(lines).strip("\ufeff \n"):
        raise InputError("the file is empty")
    if "\0" in lines[0]:
        raise UnicodeError
    return [line.removeprefix("\ufeff") for line in lines]


def polars_source(path: Path, layout: Layout) -> Path | bytes:
    """polars reads UTF-8 with ordinary line ends by itself; anything else is decoded first."""
    with opened(path) as file:
        head = file.readline(MAX_LINE_LENGTH)
    ordinary = layout.encoding == "utf-8" and b"\n" in head and compression(path) != "pzstd"
    if ordinary and not head.startswith(b"\xef\xbb\xbf{"):
        return path
    return whole_text(path, layout).encode()


def whole_text(path: Path, layout: Layout) -> str:
    with io.TextIOWrapper(opened(path), encoding=layout.encoding) as text:
        return text.read().removeprefix("\ufeff")
