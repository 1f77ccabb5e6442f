"""Counting again the ledger's days whose rows, outcomes or terms have changed."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date

from cutline.core.grid import Grid
from cutline.log import Journal
from cutline.reduce.days import day_tables, grid_is_due, record_days, renew_grid, stored_grid
from cutline.reduce.engine import Reduced, Request
from cutline.reduce.join import join_chunk
from cutline.reduce.matching import Matcher
from cutline.reduce.plan import Chunk, bundles, parts_by_day, plan_days
from cutline.reduce.queries import Queries
from cutline.settings import Model
from cutline.store.database import Database
from cutline.store.ledger import Ledger, scan
from cutline.store.manifest import Manifest, changed_parts, total_rows

# DuckDB spreads one query over the cores; a second thread keeps them busy between queries.
_WORKERS = 2


def reduce_ledger(
    request: Request, manifest: Manifest, ledger: Ledger, duckdb: Database, journal: Journal
) -> list[Reduced]:
    """Count the days on which ``manifest`` differs from the request's, and record them in it."""
    model, before, parts = request.model, request.manifest, manifest.scores.parts
    if grid_is_due(model, manifest, total_rows(parts)):
        files = ledger.patterns(parts)
        renew_grid(model, manifest, duckdb, scan("files", []), total_rows(parts), files=files)
    days = {day for day in parts_by_day(parts) if not manifest.is_frozen(day)}
    added, removed = changed_parts(before.scores, manifest.scores)
    touched = {day for part in (*added, *removed) for day in part.days}
    anew = manifest.grid != before.grid or before.lake is not None
    stale = {day for day in days if anew or day in touched or request.stale.must_reduce(day)}
    matcher, outcomes = Matcher(model, manifest, ledger, duckdb), []
    with ThreadPoolExecutor(_WORKERS) as pool:
        if model.outcomes.separate:
            outcomes = manifest.outcomes.parts
            come, gone = changed_parts(before.outcomes, manifest.outcomes)
            matcher.refuse_recurring_ids(new_scores=bool(stale), new_outcomes=bool(come))
            stale |= matcher.days_touched(come, gone, stale, pool) & days
        runs = bundles(plan_days(stale, parts, outcomes, model), model)
        counter = _Counter(model, stored_grid(model, manifest), ledger, duckdb)
        reduced = list(
            journal.progress(pool.map(counter.count, runs), len(runs), "computing costs")
        )
    matcher.report_replaced(
        sum(each.replaced for each in reduced), added, request.dates.run, journal
    )
    record_days(manifest, reduced, days, request.dates.run)
    manifest.waiting = matcher.count_waiting()
    matcher.warn_if_nothing_matches(journal)
    return reduced


@dataclass(frozen=True)
class _Counter:
    model: Model
    grid: Grid | None
    ledger: Ledger
    duckdb: Database

    def count(self, chunks: list[Chunk]) -> Reduced:
        assert self.grid
        with self.duckdb.cursor() as duckdb:
            joined = [join_chunk(duckdb, self.ledger, chunk, self.model) for chunk in chunks]
            rows = f"({' UNION ALL BY NAME '.join(f'FROM {each.table}' for each in joined)})"
            terms = self.model.terms_on(chunks[0].days[0])
            tables = day_tables(Queries(duckdb, rows, self.model, terms, self.grid))
        matches: dict[date, int] = {d: n for each in joined for d, n in each.matches.items()}
        return Reduced(tables, matches, sum(each.replaced for each in joined))
