"""DuckDB connections that speak polars."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import duckdb
import polars as pl

_CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "storage_compatibility_version": "v1.2.0",
}


class Database:
    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection = connection
        self._schemas: dict[str, pl.Schema] = {}

    @classmethod
    def open(cls, file: Path | None = None, **config: str) -> Self:
        """A database in ``file``, or in memory."""
        return cls(duckdb.connect(file or ":memory:", config={**_CONFIG, **config}))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def cursor(self) -> Database:
        """A connection with temporary tables of its own, for another thread."""
        return Database(self._connection.cursor())

    def second(self) -> Database:
        """A cursor that finds the attached tables, as this connection does."""
        cursor = self.cursor()
        cursor.run(f"USE {self.value('SELECT current_database()')}")
        return cursor

    def attach(self, file: Path, name: str, mode: str = "READ_ONLY") -> None:
        """Use a database file as if it were this one."""
        quoted = str(file).replace("'", "''")
        self.run(f"ATTACH '{quoted}' AS {name} ({mode}, TYPE duckdb)")
        self.run(f"USE {name}")

    def run(self, sql: str, /, **values: object) -> list[tuple[Any, ...]]:
        return self._connection.execute(sql, values_used(sql, values)).fetchall()

    def value(self, sql: str, /, **values: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.run(sql, **values)
        return rows[0][0] if rows else None

    def records(self, sql: str, /, **values: object) -> list[dict[str, Any]]:
        rows = self.run(sql, **values)
        names = [column[0] for column in self._connection.description]
        return [dict(zip(names, row, strict=True)) for row in rows]

    def frame(self, sql: str, /, **values: object) -> pl.DataFrame:
        return pl.DataFrame(self._connection.sql(sql, params=values_used(sql, values)))

    def by_model(self, sql: str, models: Sequence[str], **values: object) -> list[pl.DataFrame]:
        """Each model's rows of a query for all the ``$models``, less the column that names it."""
        frame = self.frame(sql, models=models, **values)
        parts = frame.partition_by("model", as_dict=True, include_key=False)
        none = frame.clear().drop("model")
        return [parts.get((model,), none) for model in models]

    def hold(self, name: str, frame: pl.DataFrame) -> None:
        """Let this connection's queries read the frame under this name."""
        self._connection.register(name, _Stream(frame))

    @contextmanager
    def holding(self, name: str, frame: pl.DataFrame) -> Iterator[None]:
        self.hold(name, frame)
        yield
        self._connection.unregister(name)

    def insert(self, table: str, frame: pl.DataFrame, **constants: object) -> None:
        if not frame.is_empty():
            filled = frame.with_columns(**{name: pl.lit(v) for name, v in constants.items()})
            with self.holding("new_rows", filled):
                self.run(f"INSERT INTO {table} BY NAME SELECT * FROM new_rows")

    def insert_rows(
        self, table: str, rows: Sequence[Mapping[str, object]], **constants: object
    ) -> None:
        """Columns that a row lacks are null, and keys that are no column are left out."""
        if rows:
            if table not in self._schemas:
                self._schemas[table] = self.frame(f"SELECT * FROM {table} LIMIT 0").schema
            self.insert(table, pl.DataFrame(rows, schema=self._schemas[table]), **constants)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._connection.begin()
        try:
            yield
        except BaseException:
            self._connection.rollback()
            raise
        self._connection.commit()


class _Stream:
    """Shows DuckDB only a frame's Arrow stream, which it can read without pyarrow."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self._frame = frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._frame.__arrow_c_stream__(requested_schema)


def values_used(sql: str, values: dict[str, object]) -> dict[str, Any] | None:
    """An engine refuses a value that the query does not mention."""
    return {name: values[name] for name in values.keys() & re.findall(r"\$(\w+)", sql)} or None
