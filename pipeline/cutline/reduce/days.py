"""What each stored day was made from, and storing new ones, whichever engine reduced them."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

import polars as pl

from cutline.core.grid import Grid, fixed_grid
from cutline.reduce.queries import Engine, grid_of
from cutline.settings import Model
from cutline.store.manifest import DayRecord
from cutline.text.format import count
from cutline.work import Work

_TABLES = ("day_bins", "day_totals", "day_results", "day_arrivals")


@dataclass(frozen=True)
class Reduced:
    """``tables`` holds a frame for each of ``_TABLES``, and ``matches`` each day's outcomes.

    ``replaced`` counts the rows that a later one replaced.
    """

    tables: tuple[pl.DataFrame, ...]
    matches: dict[date, int]
    replaced: int


def store_days(work: Work, reduced: list[Reduced], recipes: dict[date, str]) -> None:
    """``recipes`` has every day that is to remain, reduced tonight or not, but the frozen ones."""
    known = work.manifest.days
    matches = {day: count for each in reduced for day, count in each.matches.items()}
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
    replaced = sum(each.replaced for each in reduced)
    if replaced and (work.added("scores") or work.manifest.lake):
        message = f"{count(replaced, 'row')} gave way to a later one with the same id and day."
        work.journal.say("note", message)


def recipe(model: Model, grid: Grid | None) -> Callable[[date, object], str]:
    """A digest of the settings that a day's numbers depend on, and of where its rows are."""
    outcomes = model.outcomes
    contract = outcomes.separate, outcomes.missing, outcomes.horizon_days
    common = repr((grid, model.scale, model.segments, model.weight, contract))
    return lambda day, rows: hashlib.sha256(
        repr((common, model.terms_on(day), rows)).encode()
    ).hexdigest()[:16]


def stored_grid(work: Work) -> Grid | None:
    return fixed_grid(work.model.scale) or work.manifest.grid


def grid_is_due(work: Work, rows: int) -> bool:
    """Unbounded scores get a new grid when their meaning changes, or a small history doubles."""
    manifest = work.manifest
    if not rows or fixed_grid(work.model.scale):
        return False
    changed = manifest.grid_basis != _grid_basis(work.model, rows)
    return manifest.grid is None or (changed and not manifest.frozen_to)


def renew_grid(work: Work, engine: Engine, scores: str, rows: int, **values: object) -> None:
    work.manifest.grid = grid_of(engine, scores, rows, work.model.scale, **values)
    work.manifest.grid_basis = _grid_basis(work.model, rows)


def _grid_basis(model: Model, rows: int) -> str:
    restarts = [change.start for change in model.changes if change.retrained]
    return repr((model.scale, model.scores.score, restarts, min(rows, 100_000).bit_length()))
