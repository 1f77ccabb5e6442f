"""The join of a chunk's predictions to their outcomes, in memory.

An outcome is matched by its id once. That gives a link, which names the prediction by its
``place`` among the rows. All that follows is done by place, and later nights add to the links.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from cutline.core.arrays import Ints, Mask
from cutline.reduce.index import Index, Places
from cutline.reduce.join import fields_of, joined_in_one_query
from cutline.reduce.plan import INDEXED_ROWS, Chunk, grouped
from cutline.settings import Model
from cutline.store.database import Database
from cutline.store.ledger import Ledger
from cutline.store.manifest import Part, total_rows
from cutline_sql import query

OUTCOME = ["label", "known_on", "seen"]
_ORDER = ["id", "batch", "instant", "row"]
_LINKS = pl.Schema(
    {"place": pl.UInt32(), "label": pl.Int8(), "known_on": pl.Date(), "seen": pl.Int32()}
    | {"known_at": pl.Int64(), "outcome_batch": pl.Int32(), "outcome_row": pl.UInt32()}
)


class Linker:
    """Indexes a chunk's outcomes if they are few, and else its predictions.

    A night's new outcomes meet the chunks of many days, so their index is kept for the next.
    """

    def __init__(self, ledger: Ledger, model: Model) -> None:
        self._ledger, self._model = ledger, model
        self._last: tuple[object, pl.DataFrame, Index] | None = None

    def link(self, duckdb: Database, chunk: Chunk) -> tuple[pl.DataFrame, pl.DataFrame]:
        """A chunk's predictions in day order, less the replaced ones, and the links to them."""
        columns = ["day", "score", *fields_of(self._model, chunk.days[:1])]
        read = partial(self._ledger.read_days, chunk.scores, chunk.days)
        if chunk.may_repeat(self._ledger):
            rows = _latest_predictions(duckdb, read([*columns, *_ORDER]))
        else:
            rows = read([*columns, "id"] if chunk.outcomes else columns)
        links = [_links(*pairs) for pairs in self._pairs(rows, chunk)]
        return rows.select(columns).rechunk(), pl.concat([_LINKS.to_frame(), *links])

    def labelled(self, duckdb: Database, chunk: Chunk) -> pl.DataFrame:
        """A chunk's rows in day order, where each has its own outcome. Only repeats need a join."""
        columns = ["day", "score", *fields_of(self._model, chunk.days[:1]), *OUTCOME]
        order = [*_ORDER, "known_at"] if chunk.may_repeat(self._ledger) else []
        every = self._ledger.read_days(chunk.scores, chunk.days, [*columns, *order])
        rows = _with_times(every).select(columns)
        if not order:
            return rows.rechunk()
        repeated = _repeated(every)
        duckdb.hold("repeated", every.filter(repeated))
        sql = joined_in_one_query(self._model, chunk.days[:1], "FROM repeated", None, has_id=True)
        latest = duckdb.frame(sql).select(rows.columns).cast(rows.schema)
        return pl.concat([rows.filter(~repeated), latest]).sort("day")

    def _pairs(
        self, rows: pl.DataFrame, chunk: Chunk
    ) -> Iterator[tuple[pl.DataFrame, Places, Places]]:
        """Some outcomes at a time, with the places of equal ids among the rows and among them."""
        parts = chunk.outcomes
        if not parts:
            return
        kind = pl.String if any(part.text_ids for part in (*parts, *chunk.scores)) else pl.Int64
        ids = rows["id"].cast(kind)

        def read(group: list[Part]) -> pl.DataFrame:
            return self._ledger.scan(group).drop("label_code").cast({"id": kind}).collect()

        if total_rows(parts) <= INDEXED_ROWS:
            if (last := self._last) is None or last[0] != (parts, kind):
                outcomes = read(parts).rechunk()
                self._last = last = (parts, kind), outcomes, Index(outcomes["id"])
            yield last[1], *last[2].find(ids)[::-1]
            return
        index = Index(ids)
        for group in grouped(parts, lambda part: part.rows, lambda part: [part], []):
            outcomes = read(group)
            yield outcomes, *index.find(outcomes["id"])


def with_outcomes(duckdb: Database, predictions: pl.DataFrame, links: pl.DataFrame) -> pl.DataFrame:
    """Each prediction with the outcome that its links give it, or with nulls if it has none."""
    places = links["place"].to_numpy().astype(np.intp)
    known = np.zeros(predictions.height, dtype=bool)
    known[places] = True
    outcomes = links.select(OUTCOME)
    if np.count_nonzero(known) < len(places):
        several = np.bincount(places).take(places) > 1
        with duckdb.holding("links", links.filter(several)):
            latest = duckdb.frame(query("latest_outcomes").format(key="place", joined="FROM links"))
        places = np.concatenate([places[~several], latest["place"].to_numpy()])
        outcomes = pl.concat([outcomes.filter(~several), latest.select(OUTCOME)])
    return predictions.hstack([_placed(values, places, known) for values in outcomes])


def _placed(values: pl.Series, places: Ints, known: Mask) -> pl.Series:
    """Each value at its place, and null elsewhere. numpy does this far faster than polars."""
    if values.null_count() == len(values):
        return values.clear(len(known))
    if values.has_nulls():
        known = known.copy()
        known[places[values.is_null().to_numpy()]] = False
    numbers = values.to_physical().fill_null(0).to_numpy()
    placed = np.zeros(len(known), numbers.dtype)
    placed[places] = numbers
    column = pl.Series(values.name, placed).cast(values.dtype)
    return column if known.all() else column.set(pl.Series(~known), None)


def _repeated(rows: pl.DataFrame) -> Mask:
    """The rows whose id may occur again on their day. numpy sorts faster than polars counts."""
    keys = rows["id"].hash().to_numpy() + rows["day"].to_physical().to_numpy().astype(np.uint64)
    ordered = np.sort(keys)
    repeats = pl.Series(ordered[1:][ordered[1:] == ordered[:-1]])
    return pl.Series(keys).is_in(repeats.implode()).to_numpy()


def _latest_predictions(duckdb: Database, rows: pl.DataFrame) -> pl.DataFrame:
    kept = ~_repeated(rows)
    duckdb.hold("repeated", rows.select("day", *_ORDER).with_row_index("place").filter(~kept))
    latest = duckdb.frame(query("latest_predictions").format(scores="FROM repeated"))
    kept[latest["place"].to_numpy()] = True
    return rows.filter(kept)


def _links(outcomes: pl.DataFrame, ours: Places, theirs: Places) -> pl.DataFrame:
    named = outcomes.drop("id").rename({"batch": "outcome_batch", "row": "outcome_row"})
    links = _with_times(named.rechunk()[theirs].with_columns(place=ours))
    return links.select(_LINKS.names()).with_columns(pl.col("known_at").to_physical())


def _with_times(outcomes: pl.DataFrame) -> pl.DataFrame:
    if "known_on" in outcomes.columns:
        return outcomes
    return outcomes.with_columns(known_on=pl.lit(None, pl.Date), known_at=pl.lit(None, pl.Int64))
