"""Delta tables and database queries, read from a point in time on."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import polars as pl

from cutline.deadline import in_time
from cutline.read.sources.databases import Connection, connected, quoted, readable
from cutline.read.sources.file import import_extra
from cutline.read.sources.secrets import quietly
from cutline.read.table import Sheet, Table, find_columns, require_columns
from cutline.settings.columns import Layout
from cutline.settings.load import expand
from cutline.variables import written_name

# Where to read from: a day, or for a column of numbers such as epoch times, a number.
Start = date | float | None

_TOKENS = re.compile(r"""(--[^\n]*|/\*.*?\*/|[;\s])|'[^']*'|"[^"]*"|.""", re.DOTALL)


def statement(sql: str) -> str:
    """A query without the comments and semicolons around it, so that it can be a subquery.

    >>> statement("/* nightly */ SELECT '--;'; -- that's all")
    "SELECT '--;'"
    """
    tokens = [token for token in _TOKENS.finditer(sql) if not token[1]]
    return sql[tokens[0].start() : tokens[-1].end()] if tokens else ""


@dataclass(frozen=True)
class DeltaTable:
    name: str
    location: str

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", written_name(self.location) or self.name)

    def version(self) -> str | None:
        deltalake = import_extra("deltalake", "delta")
        with quietly("it cannot be opened"):
            table = in_time(lambda: deltalake.DeltaTable(self.location))
            return f"{table.metadata().id} {table.version()}"

    def read(self, layout: Layout, time: str | None, start: Start) -> Table:
        with quietly("it cannot be read"):
            return in_time(lambda: self._read(layout, time, start))

    def _read(self, layout: Layout, time: str | None, start: Start) -> Table:
        rows = pl.scan_delta(self.location)
        schema = rows.collect_schema()
        column = require_columns(schema.names(), layout).get(time or "")
        if column and not column.steps and start is not None:
            name = schema.names()[column.places[0]]
            rows = rows.filter(
                pl.col(name).is_null() | (pl.col(name) >= _typed(start, schema[name]))
            )
        return Sheet.of(rows).pick(layout)


def _typed(start: date | float, dtype: pl.DataType) -> pl.Expr:
    return pl.lit(start).cast(dtype) if isinstance(start, date) else pl.lit(start)


@dataclass(frozen=True)
class Query:
    """``database`` may still hold ``${NAME}``. Neither it nor ``sql`` is ever shown."""

    name: str
    database: str = field(repr=False)
    sql: str = field(repr=False)
    folder: Path

    def version(self) -> str | None:
        return None

    def read(self, layout: Layout, time: str | None, start: Start) -> Table:
        def fetch(connection: Connection) -> pl.DataFrame:
            header = connection.names(self._rows)
            names = {column: header[at] for column, at in find_columns(header, layout).items()}
            sql = self._select(connection, names.values())
            if time and start is not None:
                column = f"source.{quoted(names[time])}"
                bound = f"'{start}'" if isinstance(start, date) else repr(start)
                sql += f" WHERE {column} >= {bound} OR {column} IS NULL"
            return connection.frame(sql)

        return Sheet.of(self._run(fetch, "it failed").lazy()).pick(layout)

    def head(self, rows: int) -> pl.DataFrame:
        def fetch(connection: Connection) -> pl.DataFrame:
            sql = self._select(connection, connection.names(self._rows))
            return connection.frame(f"{sql} LIMIT {rows}")

        return self._run(fetch, f"{self.name} failed")

    @property
    def _rows(self) -> str:
        return f"(\n{statement(self.sql)}\n) AS source"

    def _select(self, connection: Connection, names: Iterable[str]) -> str:
        columns = [quoted(name) for name in dict.fromkeys(names)]
        types = connection.types(self._rows, columns)
        wanted = [f"{readable(c, kind)} AS {c}" for c, kind in zip(columns, types, strict=True)]
        return f"SELECT {', '.join(wanted)} FROM {self._rows}"

    def _run(self, fetch: Callable[[Connection], pl.DataFrame], failure: str) -> pl.DataFrame:
        url = expand(self.database)

        def connect_and_fetch() -> pl.DataFrame:
            with connected(url, self.folder) as connection:
                return fetch(connection)

        with quietly(failure, url):
            return in_time(connect_and_fetch)
