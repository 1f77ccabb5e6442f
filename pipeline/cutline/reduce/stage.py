"""Recomputing the days whose rows, outcomes or terms have changed."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import date

import polars as pl

from cutline.core.grid import Grid, fixed_grid
from cutline.ledger.manifest import DayRecord, total_rows
from cutline.reduce.join import Joined, join_chunk, scan
from cutline.reduce.matching import (
    count_waiting,
    days_touched,
    refuse_recurring_ids,
    warn_if_nothing_matches,
)
from cutline.reduce.plan import Chunk, bundles, parts_by_day, plan_days
from cutline.reduce.queries import Queries, grid_of
from cutline.reduce.tally import tally
from cutline.wording import count
from cutline.work import Work
from cutline_sql import query

# DuckDB spreads one query over the cores; a second thread keeps them busy between queries.
_WORKERS = 2
_TABLES = ("day_bins", "day_totals", "day_arrivals")


@dataclass(frozen=True)
class _Reduced:
    """``tables`` holds a frame for each of ``_TABLES``."""

    joined: list[Joined]
    tables: tuple[pl.DataFrame, ...]


def reduce_days(work: Work) -> None:
    manifest, model = work.manifest, work.model
    grid = _grid(work)
    recipes = _recipes(work, grid)
    known = manifest.days
    stale = {day for day in recipes if day not in known or known[day].recipe != recipes[day]}
    outcomes = manifest.outcomes.parts if model.outcomes.separate else []
    with ThreadPoolExecutor(_WORKERS) as pool:
        if model.outcomes.separate and stale:
            refuse_recurring_ids(work)
        if model.outcomes.separate:
            stale |= days_touched(work, stale, pool)
        runs = bundles(plan_days(stale, manifest.scores.parts, outcomes, model), model)
        results = pool.map(lambda chunks: _reduce(work, chunks, grid), runs)
        reduced = list(work.journal.progress(results, len(runs), "computing costs"))
    _store(work, reduced, recipes)
    manifest.waiting = count_waiting(work) if model.outcomes.separate else 0
    warn_if_nothing_matches(work)


def note_dropped_rows(work: Work) -> None:
    """Parts have been rewritten with no change to the days that remain, so keep those fresh."""
    for day, recipe in _recipes(work, _grid(work)).items():
        work.manifest.days[day] = replace(work.manifest.days[day], recipe=recipe)


def _reduce(work: Work, chunks: list[Chunk], grid: Grid | None) -> _Reduced:
    assert grid
    with work.engine.cursor() as engine:
        joined = [join_chunk(engine, work.ledger, chunk, work.model) for chunk in chunks]
        rows = f"({' UNION ALL BY NAME '.join(f'FROM {each.table}' for each in joined)})"
        terms = work.model.terms_on(chunks[0].days[0])
        counted = tally(Queries(engine, rows, work.model, terms, grid))
        arrivals = engine.frame(query("arrivals").format(rows=rows))
    return _Reduced(joined, (counted.bins, counted.totals, arrivals))


def _store(work: Work, reduced: list[_Reduced], recipes: dict[date, str]) -> None:
    known = work.manifest.days
    joins = [joined for each in reduced for joined in each.joined]
    matches = {day: count for joined in joins for day, count in joined.matches.items()}
    frozen = {
        day: known[day] for day in known if day <= work.frozen_to and day not in work.forgotten
    }
    changed = matches.keys() | (known.keys() - recipes.keys() - frozen.keys())
    work.restated |= changed
    work.journal.days_recomputed = len(matches)
    work.manifest.days = frozen | {
        day: DayRecord(recipe, matches[day], known[day].first_run if day in known else work.run)
        if day in matches
        else known[day]
        for day, recipe in recipes.items()
    }
    for place, table in enumerate(_TABLES):
        frames = [each.tables[place] for each in reduced]
        frame = pl.concat(frames) if frames else pl.DataFrame()
        work.database.replace_days(table, work.name, changed & known.keys(), frame)
    replaced = sum(joined.replaced for joined in joins)
    if replaced and work.added("scores"):
        message = f"{count(replaced, 'row')} gave way to a later one with the same id and day."
        work.journal.say("note", message)


def _grid(work: Work) -> Grid | None:
    """Unbounded scores get a new grid when their meaning changes, or a small ledger doubles."""
    scale, manifest = work.model.scale, work.manifest
    parts = manifest.scores.parts
    fixed = fixed_grid(scale)
    if fixed or not parts:
        return fixed
    rows = total_rows(parts)
    restarts = [change.start for change in work.model.changes if change.retrained]
    basis = repr((scale, work.model.scores.score, restarts, min(rows, 100_000).bit_length()))
    if manifest.grid is None or (manifest.grid_basis != basis and not manifest.frozen_to):
        files = work.ledger.patterns(parts)
        manifest.grid = grid_of(work.engine, scan("files", []), rows, scale, files=files)
        manifest.grid_basis = basis
    return manifest.grid


def _recipes(work: Work, grid: Grid | None) -> dict[date, str]:
    model, outcomes = work.model, work.model.outcomes
    contract = outcomes.separate, outcomes.missing, outcomes.horizon_days
    common = repr((grid, model.scale, model.segments, model.weight, contract))
    return {
        day: hashlib.sha256(
            repr((common, model.terms_on(day), [part.name for part in parts])).encode()
        ).hexdigest()[:16]
        for day, parts in parts_by_day(work.manifest.scores.parts).items()
    }
