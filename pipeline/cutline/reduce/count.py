"""Counting some chunks of the ledger: joining their rows, then running the day's queries."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

import numpy as np
import polars as pl

from cutline.core.grid import Grid
from cutline.reduce.days import day_tables
from cutline.reduce.engine import Reduced
from cutline.reduce.held import WHOLE, HeldRows
from cutline.reduce.join import joined_in_one_query
from cutline.reduce.links import Linker, with_outcomes
from cutline.reduce.plan import READ_RATIO, Chunk
from cutline.reduce.queries import Queries
from cutline.settings import Model
from cutline.store.database import Database
from cutline.store.frames import sizes, slices
from cutline.store.ledger import Ledger, scan
from cutline.store.manifest import total_rows

# A smaller day is counted again in less time than it takes to store and load its sums.
CARRIED_ROWS = 20_000

_LINKS = "links"


@dataclass(frozen=True)
class _Joined:
    """A chunk's rows, and if it was carried, those that ``changed``: now, and as they were.

    ``links`` has those of each day that is worth carrying on, by place within the day.
    """

    rows: pl.DataFrame
    matches: dict[date, int]
    links: dict[date, pl.DataFrame]
    changed: tuple[pl.DataFrame, pl.DataFrame] | None = None


@dataclass(frozen=True)
class Counter:
    """``files`` names what is carried of the days that need only their chunk's new outcomes.

    Up to ``most_rows`` are joined in memory, and more by DuckDB, which can spill to disk.
    """

    model: Model
    grid: Grid | None
    ledger: Ledger
    duckdb: Database
    files: Mapping[date, str]
    most_rows: int

    @cached_property
    def _linker(self) -> Linker:
        return Linker(self.ledger, self.model)

    def count(self, chunks: list[Chunk]) -> Reduced:
        assert self.grid
        terms = self.model.terms_on(chunks[0].days[0])
        chunks = self._narrowed(chunks)
        with self.duckdb.cursor() as duckdb:
            queries = Queries(duckdb, WHOLE, self.model, terms, self.grid)
            counting = self._in_memory if all(map(self._fits, chunks)) else self._on_disk
            return counting(duckdb, queries, chunks)

    def _fits(self, chunk: Chunk) -> bool:
        """Under a horizon ids recur, and the pairs of equal ones can far outnumber the rows."""
        rows = [chunk.ledger_rows, *(part.rows for part in chunk.outcomes)]
        return self.model.outcomes.horizon_days is None and max(rows) <= self.most_rows

    def _narrowed(self, chunks: list[Chunk]) -> list[Chunk]:
        """Without the parts of the outcomes that have none of their ids, where that pays."""
        if all(total_rows(c.outcomes) <= READ_RATIO * total_rows(c.scores) for c in chunks):
            return chunks
        whole = Chunk.of_all(chunks)
        if (sharing := self.ledger.sharing_keys(whole.outcomes, whole.scores)) is None:
            return chunks
        names = {part.name for part in sharing}
        return [replace(c, outcomes=[p for p in c.outcomes if p.name in names]) for c in chunks]

    def _on_disk(self, duckdb: Database, queries: Queries, chunks: list[Chunk]) -> Reduced:
        assert chunks[0].days[0] not in self.files
        chunk = Chunk.of_all(chunks)
        together = [*chunk.scores, *chunk.outcomes]
        single = chunk.outcomes and self.ledger.ids_surely_distinct(chunk.outcomes)
        sql = joined_in_one_query(
            self.model,
            chunk.days,
            f"{scan('scores', together)} WHERE day IN (SELECT unnest($days))",
            scan("outcomes", together) if chunk.outcomes else None,
            has_id=chunk.may_repeat(self.ledger),
            choosing="never" if single else "matched",
        )
        size = duckdb.value(
            f"CREATE TEMP TABLE {WHOLE} AS {sql}",
            scores=self.ledger.patterns(chunk.scores),
            outcomes=self.ledger.patterns(chunk.outcomes),
            days=chunk.days,
        )
        matches = dict(duckdb.run(f"SELECT day, sum(matches) FROM {WHOLE} GROUP BY day"))
        return Reduced(day_tables(queries), matches, chunk.ledger_rows - size)

    def _in_memory(self, duckdb: Database, queries: Queries, chunks: list[Chunk]) -> Reduced:
        days = [day for chunk in chunks for day in chunk.days if day in self.files]
        earlier = {day: self.ledger.read_carried(self.files[day]) for day in days}
        joined = [self._join(duckdb, chunk, earlier) for chunk in chunks]
        now, before = ([each.changed[side] for each in joined if each.changed] for side in (0, 1))
        rows = HeldRows(duckdb, [each.rows for each in joined])
        if earlier:
            rows.carry_on([*earlier.values()], pl.concat(now), pl.concat(before))
        figures = day_tables(replace(queries, rows=rows))
        files = {
            day: self.ledger.write_carried(
                {name: found.filter(day=day) for name, found in rows.sums.items()} | {_LINKS: links}
            )
            for each in joined
            for day, links in each.links.items()
        }
        matches = {day: number for each in joined for day, number in each.matches.items()}
        replaced = sum(c.ledger_rows for c in chunks) - sum(each.rows.height for each in joined)
        return Reduced(figures, matches, replaced, files)

    def _join(
        self, duckdb: Database, chunk: Chunk, earlier: Mapping[date, Mapping[str, pl.DataFrame]]
    ) -> _Joined:
        if not self.model.outcomes.separate:
            rows = self._linker.labelled(duckdb, chunk)
            return _Joined(rows, sizes(rows["day"]), {})
        predictions, new = self._linker.link(duckdb, chunk)
        spans, place = slices(predictions["day"]), pl.col("place")
        kept = [
            earlier[day][_LINKS].with_columns(place + spans[day].start)
            for day in chunk.days
            if day in earlier
        ]
        links = pl.concat([*kept, new])
        rows = with_outcomes(duckdb, predictions, links)
        matches, carry, places = {}, {}, links["place"].to_numpy()
        for day, span in spans.items():
            own = (places >= span.start) & (places < span.stop)
            matches[day] = int(np.count_nonzero(own))
            if self._worth_carrying(rows[span]):
                carry[day] = links.filter(own).with_columns(place - span.start)
        if not kept:
            return _Joined(rows, matches, carry)
        changed = np.zeros(rows.height, dtype=bool)
        changed[new["place"].to_numpy()] = True
        old = pl.concat(kept)
        old = old.filter(changed[old["place"].to_numpy()])
        renumbered = np.searchsorted(np.flatnonzero(changed), old["place"].to_numpy())
        before = with_outcomes(
            duckdb, predictions.filter(changed), old.with_columns(place=renumbered)
        )
        return _Joined(rows, matches, carry, (rows.filter(changed), before))

    def _worth_carrying(self, day: pl.DataFrame) -> bool:
        """Whether it is large, and has rows that are still waiting for an outcome."""
        return day.height >= CARRIED_ROWS and day["seen"].has_nulls()
