"""Gathering the changes of several models, so that each table is written once for them all."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager

import polars as pl

from cutline.store.database import Database


class Writes:
    """Rows are dropped first, then added, and any other statements come last."""

    def __init__(self) -> None:
        self._dropped = defaultdict[tuple[str, str, frozenset[tuple[str, Hashable]]], list[str]](
            list
        )
        self._frames = defaultdict[tuple[str, Hashable], list[pl.DataFrame]](list)
        self._rows = defaultdict[str, list[Mapping[str, object]]](list)
        self._statements: list[tuple[str, dict[str, object]]] = []

    def drop(self, table: str, model: str, where: str = "TRUE", /, **values: Hashable) -> None:
        """Models that drop their rows under the same condition share one statement."""
        self._dropped[table, where, frozenset(values.items())].append(model)

    def add(self, table: str, model: str, frame: pl.DataFrame) -> None:
        if frame.height:
            named = frame.hstack([pl.Series("model", [model]).new_from_index(0, frame.height)])
            self._frames[table, (*frame.columns, *frame.dtypes)].append(named)

    def add_rows(self, table: str, model: str, rows: Iterable[Mapping[str, object]]) -> None:
        """Columns that a row lacks are null, and keys that are no column are left out."""
        self._rows[table] += ({**row, "model": model} for row in rows)

    def then(self, sql: str, /, **values: object) -> None:
        self._statements.append((sql, values))

    def apply(self, database: Database) -> None:
        for (table, where, given), models in self._dropped.items():
            sql = f"DELETE FROM {table} WHERE model IN $models AND {where}"
            database.run(sql, models=models, **dict(given))
        for (table, _), frames in self._frames.items():
            database.insert(table, pl.concat(frames))
        for table, rows in self._rows.items():
            database.insert_rows(table, rows)
        for sql, values in self._statements:
            database.run(sql, **values)


@contextmanager
def writing(database: Database) -> Iterator[Writes]:
    """The database has none of the block's changes until the block ends."""
    yield (writes := Writes())
    writes.apply(database)
