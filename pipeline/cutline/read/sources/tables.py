"""Delta tables and database queries, read from a point in time on."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import polars as pl

from cutline.errors import InputError
from cutline.read.sources.file import import_extra
from cutline.read.sources.secrets import quietly
from cutline.read.table import Sheet, Table, find_columns
from cutline.settings.columns import Layout
from cutline.settings.load import expand
from cutline.store.database import Database

# Where to read from: a day, or for a column of numbers such as epoch times, a number.
Start = date | float | None

_OPAQUE = (pl.BaseExtension, pl.Binary)


@dataclass(frozen=True)
class DeltaTable:
    name: str
    location: str

    def version(self) -> str | None:
        deltalake = import_extra("deltalake", "delta")
        with quietly("it cannot be opened"):
            table = deltalake.DeltaTable(self.location)
            return f"{table.metadata().id} {table.version()}"

    def read(self, layout: Layout, time: str | None, start: Start) -> Table:
        with quietly("it cannot be read"):
            rows = pl.scan_delta(self.location)
            schema = rows.collect_schema()
            if time and start is not None:
                name = schema.names()[find_columns(schema.names(), layout)[time]]
                rows = rows.filter(
                    pl.col(name).is_null() | (pl.col(name) >= _typed(start, schema[name]))
                )
            return Sheet.of(rows).pick(layout)


def _typed(start: date | float, dtype: pl.DataType) -> pl.Expr:
    return pl.lit(start).cast(dtype) if isinstance(start, date) else pl.lit(start)


def _quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


@dataclass(frozen=True)
class Query:
    """``database`` may still hold ``${NAME}``, and is never shown."""

    name: str
    database: str
    sql: str
    folder: Path

    def version(self) -> str | None:
        return None

    def read(self, layout: Layout, time: str | None, start: Start) -> Table:
        url = expand(self.database)
        with quietly("it failed", url), self._connected(url) as run:
            schema = run(f"SELECT * FROM {self._rows} LIMIT 0").schema
            found = find_columns(schema.names(), layout)
            names = {column: schema.names()[place] for column, place in found.items()}
            sql = self._select(schema, dict.fromkeys(names.values()))
            if time and start is not None:
                column = _quoted(names[time])
                bound = f"'{start}'" if isinstance(start, date) else repr(start)
                sql += f" WHERE {column} >= {bound} OR {column} IS NULL"
            return Sheet.of(run(sql).lazy()).pick(layout)

    def head(self, rows: int) -> pl.DataFrame:
        url = expand(self.database)
        with quietly(f"{self.name} failed", url), self._connected(url) as run:
            schema = run(f"SELECT * FROM {self._rows} LIMIT 0").schema
            return run(f"{self._select(schema, schema)} LIMIT {rows}")

    @property
    def _rows(self) -> str:
        return f"(\n{self.sql.strip().rstrip(';')}\n) AS source"

    def _select(self, schema: pl.Schema, names: Iterable[str]) -> str:
        # PostgreSQL's numeric and uuid have no Arrow type, and read exactly as text.
        wanted = [
            f"CAST({_quoted(name)} AS text) AS {_quoted(name)}"
            if isinstance(schema[name], _OPAQUE)
            else _quoted(name)
            for name in names
        ]
        return f"SELECT {', '.join(wanted)} FROM {self._rows}"

    @contextmanager
    def _connected(self, url: str) -> Iterator[Callable[[str], pl.DataFrame]]:
        """Every connection is read-only."""
        if url.startswith(("postgresql://", "postgres://")):
            driver = import_extra("adbc_driver_postgresql.dbapi", "postgres")
            with driver.connect(url, autocommit=True) as connection:
                with connection.cursor() as cursor:
                    cursor.execute("SET default_transaction_read_only = on")
                yield lambda sql: pl.read_database(sql, connection)
            return
        file = self.folder / url.removeprefix("sqlite:///").removeprefix("duckdb:///")
        if not file.is_file():
            raise InputError("database is neither a postgresql:// URL nor a SQLite or DuckDB file")
        with file.open("rb") as content:
            is_sqlite = content.read(6) == b"SQLite"
        if is_sqlite:
            with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as connection:
                yield lambda sql: pl.read_database(sql, connection, infer_schema_length=None)
        else:
            with Database.open() as database:
                database.attach(file, "source")
                yield database.frame
