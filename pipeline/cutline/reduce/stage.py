"""Recomputing the days whose rows, outcomes or terms have changed."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date

from cutline.reduce.days import Reduced, grid_is_due, recipe, renew_grid, store_days, stored_grid
from cutline.reduce.join import join_chunk, scan
from cutline.reduce.matching import (
    count_waiting,
    days_touched,
    refuse_recurring_ids,
    warn_if_nothing_matches,
)
from cutline.reduce.plan import Chunk, bundles, parts_by_day, plan_days
from cutline.reduce.queries import Queries
from cutline.reduce.tally import tally
from cutline.store.manifest import total_rows
from cutline.work import Work
from cutline_sql import query

# DuckDB spreads one query over the cores; a second thread keeps them busy between queries.
_WORKERS = 2


def reduce_days(work: Work) -> None:
    manifest, model = work.manifest, work.model
    parts = manifest.scores.parts
    if grid_is_due(work, total_rows(parts)):
        files = work.ledger.patterns(parts)
        renew_grid(work, work.engine, scan("files", []), total_rows(parts), files=files)
    recipes = _recipes(work)
    known = manifest.days
    stale = {day for day in recipes if day not in known or known[day].recipe != recipes[day]}
    outcomes = manifest.outcomes.parts if model.outcomes.separate else []
    with ThreadPoolExecutor(_WORKERS) as pool:
        if model.outcomes.separate and stale:
            refuse_recurring_ids(work)
        if model.outcomes.separate:
            stale |= days_touched(work, stale, pool) & recipes.keys()
        runs = bundles(plan_days(stale, parts, outcomes, model), model)
        results = pool.map(lambda chunks: _reduce(work, chunks), runs)
        reduced = list(work.journal.progress(results, len(runs), "computing costs"))
    store_days(work, reduced, recipes)
    manifest.waiting = count_waiting(work) if model.outcomes.separate else 0
    warn_if_nothing_matches(work)


def note_dropped_rows(work: Work) -> None:
    """Parts have been rewritten with no change to the days that remain, so keep those fresh."""
    for day, made in _recipes(work).items():
        work.manifest.days[day] = replace(work.manifest.days[day], recipe=made)


def _reduce(work: Work, chunks: list[Chunk]) -> Reduced:
    grid = stored_grid(work)
    assert grid
    with work.engine.cursor() as engine:
        joined = [join_chunk(engine, work.ledger, chunk, work.model) for chunk in chunks]
        rows = f"({' UNION ALL BY NAME '.join(f'FROM {each.table}' for each in joined)})"
        terms = work.model.terms_on(chunks[0].days[0])
        counted = tally(Queries(engine, rows, work.model, terms, grid))
        arrivals = engine.frame(query("arrivals").format(rows=rows))
    return Reduced(
        tables=(counted.bins, counted.totals, counted.results, arrivals),
        matches={day: count for each in joined for day, count in each.matches.items()},
        replaced=sum(each.replaced for each in joined),
    )


def _recipes(work: Work) -> dict[date, str]:
    made = recipe(work.model, stored_grid(work))
    by_day = parts_by_day(work.manifest.scores.parts)
    return {
        day: made(day, [part.name for part in parts])
        for day, parts in by_day.items()
        if day > work.frozen_to
    }
