"""Turning files into clean rows: a large one in slices, and small ones together."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import batched, groupby

from cutline.errors import InputError
from cutline.read.formats import read_slices
from cutline.read.rows import Rows, clean_rows
from cutline.read.sources.file import InputFile
from cutline.read.table import Table
from cutline.read.together import clean_together
from cutline.settings.columns import Layout
from cutline.variables import Expanded

# Shares of the memory limit: what a byte on disk, and a row in a slice, may come to in memory.
_BYTES_A_STORED_BYTE, _BYTES_A_ROW = 40, 4000

_SMALL_BYTES, _AT_ONCE = 500_000, 32
# A small file can unpack to a large table, so a group's tables have a bound of their own.
_MOST_BYTES_HELD = 32_000_000


def in_groups(files: Sequence[InputFile]) -> Iterator[tuple[InputFile, ...]]:
    """The files in order, with the small ones in groups."""
    for small, run in groupby(files, lambda file: file.size <= _SMALL_BYTES):
        yield from batched(run, _AT_ONCE if small else 1, strict=False)


@dataclass(frozen=True)
class Reader:
    layout: Layout
    memory_limit: int

    def whole(self, file: InputFile) -> Rows:
        [table] = self._tables(file, None)
        return clean_rows(table, self.layout)

    def each(self, files: Sequence[InputFile]) -> Iterator[Iterator[Rows]]:
        """Each file's slices of rows. A file's error is raised when they are asked for."""
        tables = self._held(files) if len(files) > 1 else {}
        cleaned = dict(zip(tables, clean_together([*tables.values()], self.layout), strict=True))
        for file in files:
            if rows := cleaned.get(file):
                yield iter([rows])
            else:
                own = [tables[file]] if file in tables else self._tables(file, self._slice(file))
                yield (clean_rows(table, self.layout) for table in own)

    def _held(self, files: Sequence[InputFile]) -> dict[InputFile, Table]:
        tables, room = {}, float(_MOST_BYTES_HELD)
        for file in files:
            # Such a file is read again by itself, which raises the error in its turn.
            with suppress(InputError, FileNotFoundError):
                [table] = self._tables(file, None)
                tables[file] = table
                room -= sum(column.estimated_size() for column in table.columns.values())
            if room < 0:
                break
        return tables

    def _slice(self, file: InputFile) -> int | None:
        """How many rows to clean at a time, if the file is too large to hold whole."""
        large = file.size * _BYTES_A_STORED_BYTE > self.memory_limit
        return self.memory_limit // _BYTES_A_ROW if large else None

    def _tables(self, file: InputFile, size: int | None) -> Iterator[Table]:
        yield from read_slices(file.local(), self.layout, Expanded.of(file.name), size)
        if file.has_changed():
            raise InputError("it changed while it was being read")
