"""Read-only connections to PostgreSQL, SQLite and DuckDB, and how to fetch each column's type.

Names and types are asked of the database itself, because polars panics on a type that it lacks,
such as an interval, even in a result with no rows.
"""

import math
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from cutline.deadline import source_minutes
from cutline.errors import InputError
from cutline.read.sources.file import import_extra
from cutline.store.database import Database

# SQLAlchemy's URLs name a driver, as in postgresql+psycopg://.
POSTGRES = re.compile(r"^postgres(ql)?(\+\w+)?://")
_AS_THEY_ARE = re.compile(
    r"|u?(tiny|small|big|huge)int|u?integer|real|float|double( precision)?|decimal\(.*\)|boolean"
    r"|text|varchar|character( varying)?|enum\(.*\)"
)
_DATES = re.compile(r"date|timestamp[\w ]*")


def quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


def readable(column: str, kind: str) -> str:
    """SQL that gives a column's true values in a type that polars has.

    >>> readable("amount", "money")
    'CAST(CAST(amount AS numeric) AS text)'
    """
    kind = kind.lower()
    if _AS_THEY_ARE.fullmatch(kind):
        return column
    if _DATES.fullmatch(kind):
        # polars panics on 'infinity'. A placeholder date is set aside like any other, whereas a
        # null would pass for an outcome whose date is merely unknown.
        never = "2262-01-01" if kind == "timestamp_ns" else "9999-12-30"
        return f"CASE WHEN NOT isfinite({column}) THEN '{never}' ELSE {column} END"
    if kind == "variant":
        return f"CAST(CAST({column} AS json) AS text)"
    if kind.startswith(("struct(", "map(")) or kind.endswith("]"):
        return f"CAST(to_json({column}) AS text)"
    if kind == "money":
        # The driver would give whole cents, and the text would follow the server's locale.
        return f"CAST(CAST({column} AS numeric) AS text)"
    return f"CAST({column} AS text)"


@dataclass(frozen=True)
class Connection:
    """A database whose columns have no fixed type, as in SQLite. ``rows`` is a subquery."""

    frame: Callable[[str], pl.DataFrame]

    def names(self, rows: str) -> list[str]:
        return self.frame(f"SELECT * FROM {rows} LIMIT 0").columns

    def types(self, rows: str, columns: list[str]) -> list[str]:
        return [""] * len(columns)


class _DuckDB(Connection):
    def names(self, rows: str) -> list[str]:
        return self.frame(f"DESCRIBE SELECT * FROM {rows}")["column_name"].to_list()

    def types(self, rows: str, columns: list[str]) -> list[str]:
        described = self.frame(f"DESCRIBE SELECT {', '.join(columns)} FROM {rows}")
        return described["column_type"].to_list()


class _Postgres(Connection):
    def names(self, rows: str) -> list[str]:
        sql = f"SELECT json_object_keys(row_to_json(cutline_blank)) FROM {self._blank(rows)}"
        return self.frame(sql).to_series().to_list()

    def types(self, rows: str, columns: list[str]) -> list[str]:
        # coalesce turns a domain into the type that it is built on.
        asked = [f"CAST(pg_typeof(coalesce({c}, NULL)) AS text) AS {c}" for c in columns]
        return list(self.frame(f"SELECT {', '.join(asked)} FROM {self._blank(rows)}").row(0))

    def _blank(self, rows: str) -> str:
        """One row of nulls with the columns of ``rows``, for which no row is read."""
        return (
            "(SELECT shape.* FROM (SELECT 1) AS one "
            f"LEFT JOIN (SELECT * FROM {rows} LIMIT 0) AS shape ON true) AS cutline_blank"
        )


@contextmanager
def connected(url: str, folder: Path) -> Iterator[Connection]:
    if POSTGRES.match(url):
        with _postgres(POSTGRES.sub("postgresql://", url)) as connection:
            yield connection
        return
    file = folder / url.removeprefix("sqlite:///").removeprefix("duckdb:///")
    if not file.is_file():
        raise InputError("database is neither a postgresql:// URL nor a SQLite or DuckDB file")
    with file.open("rb") as content:
        is_sqlite = content.read(6) == b"SQLite"
    if is_sqlite:
        with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as sqlite:
            yield Connection(lambda sql: pl.read_database(sql, sqlite, infer_schema_length=None))
    else:
        with Database.open() as database:
            database.attach(file, "source")
            yield _DuckDB(database.frame)


@contextmanager
def _postgres(url: str) -> Iterator[Connection]:
    """Every setting ends with the transaction, as a pooler hands the session to other programs."""
    driver = import_extra("adbc_driver_postgresql.dbapi", "postgres")
    # The server drops the query just after Cutline has given up on it, unless it has its own limit.
    milliseconds = min(math.ceil(source_minutes.get() * 60_000) + 2_000, 2**31 - 1)
    with driver.connect(url, autocommit=False) as connection:
        with connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION READ ONLY")
        pl.read_database(
            f"SELECT set_config('statement_timeout', '{milliseconds}', true) "
            "WHERE current_setting('statement_timeout') = '0'",
            connection,
        )
        yield _Postgres(lambda sql: pl.read_database(sql, connection))
        # A pooler closes a session that is left within a transaction, and must then open another.
        connection.rollback()
