"""Keeping the manifest's days and grid in step with a reduction, whichever engine made it."""

from collections.abc import Callable, Collection, Sequence
from datetime import date

import polars as pl

from cutline.core.grid import Grid, fixed_grid
from cutline.reduce.challengers import challenger_bins, check_handover
from cutline.reduce.engine import Reduced
from cutline.reduce.queries import Queries, SqlEngine, grid_of
from cutline.reduce.tally import reports, tally
from cutline.results.advice import ALL
from cutline.settings import Model
from cutline.store.manifest import DayRecord, Manifest


def day_tables(
    queries: Queries, by_run: Callable[[pl.DataFrame], pl.DataFrame] = lambda arrivals: arrivals
) -> dict[str, pl.DataFrame]:
    """The figures of some joined rows, as a frame for each of the store's tables.

    An engine whose rows do not say which run first saw them works that out in ``by_run``.
    """
    check_handover(queries)
    counted = tally(queries)
    arrivals = by_run(queries.arrivals())
    tables = {
        "day_bins": counted.bins,
        "day_totals": counted.totals,
        "day_results": counted.results,
        "day_arrivals": arrivals,
    }
    if (others := challenger_bins(queries, counted.totals)) is not None:
        tables["challenger_bins"] = others
    if counted.hold_out is not None:
        tables["day_hold_outs"] = counted.hold_out
    if late := _late_days(counted.totals, arrivals):
        tables["day_reports"] = reports(queries).filter(pl.col("day").is_in(late))
    return tables


def _late_days(totals: pl.DataFrame, arrivals: pl.DataFrame) -> list[date]:
    """A day needs a triangle unless every row has an outcome, and its positives came at once."""
    day, positive = pl.col("day"), pl.col("positives") > 0
    undated = positive & pl.col("known_on").is_null()
    came = arrivals.group_by("day").agg(
        outcomes=(pl.col("positives") + pl.col("negatives")).sum(),
        late=(positive & (pl.col("known_on") > day)).any() | (undated.sum() > 1),
    )
    prompt = totals.filter(segment=ALL).join(came.filter(~pl.col("late")), on="day")
    return sorted(
        {*totals["day"].unique()} - {*prompt.filter(pl.col("outcomes") == pl.col("rows"))["day"]}
    )


def record_days(
    manifest: Manifest, reduced: Sequence[Reduced], days: Collection[date], run: int
) -> None:
    """``days`` has every day that is to remain, reduced tonight or not, but the frozen ones."""
    known = manifest.days
    records = {day: known[day] for day in known if day in days or manifest.is_frozen(day)}
    for each in reduced:
        for day, matches in each.matches.items():
            first_run = known[day].first_run if day in known else run
            records[day] = DayRecord(matches, first_run, each.carried.get(day))
    manifest.days = dict(sorted(records.items()))


def stored_grid(model: Model, manifest: Manifest) -> Grid | None:
    return fixed_grid(model.score.scale) or manifest.grid


def grid_is_due(model: Model, manifest: Manifest, rows: int) -> bool:
    """Unbounded scores get a new grid when their meaning changes, or a small history doubles."""
    if not rows or fixed_grid(model.score.scale):
        return False
    changed = manifest.grid_basis != _grid_basis(model, rows)
    return manifest.grid is None or (changed and not manifest.frozen_to)


def renew_grid(
    model: Model, manifest: Manifest, engine: SqlEngine, scores: str, rows: int, **values: object
) -> None:
    """Every day must be counted again if this changes the manifest's grid."""
    manifest.grid = grid_of(engine, scores, rows, model.score.scale, **values)
    manifest.grid_basis = _grid_basis(model, rows)


def _grid_basis(model: Model, rows: int) -> str:
    score, size = model.score, min(rows, 100_000).bit_length()
    retrains = " ".join(str(change.start) for change in model.changes if change.retrained)
    return f"{score.column}, {score.scale.kind}, {score.scale.sign}, {retrains}, {size}"
