"""Reducing a lake's days on Spark, by the queries that DuckDB runs on the ledger."""

from dataclasses import replace
from datetime import date, timedelta
from itertools import groupby

import polars as pl
from pyspark import StorageLevel

from cutline.errors import CutlineError
from cutline.log import Journal, log
from cutline.reduce.days import day_tables, grid_is_due, renew_grid, stored_grid
from cutline.reduce.engine import Reduced, Reduction
from cutline.reduce.ids import (
    FEWEST_RIVALS,
    ids_recur,
    refuse_doubled_positives,
    refuse_rival_scores,
)
from cutline.reduce.join import joined_in_one_query
from cutline.reduce.queries import Queries
from cutline.settings.columns import Role
from cutline.settings.staleness import Redo
from cutline.spark.inputs import changed_days, count_inputs, open_inputs, usual_span
from cutline.spark.missing_days import days_to_hold, find_losses, freeze_expired
from cutline.spark.request import LakeRequest
from cutline.spark.row_counts import Counted
from cutline.spark.rows import Reader
from cutline.spark.session import Spark
from cutline.spark.span import EVERY_DAY, Span
from cutline.store.manifest import DayRecord, Lake, Manifest
from cutline.store.rejected import Rejections
from cutline.text.format import count
from cutline_sql import query

Inputs = dict[Role, Counted]

_SCORES, _OUTCOMES = "SELECT * FROM scores", "SELECT * FROM outcomes"
# The ledger's batches count up from 1, so examples of a lake's bad rows are filed below 0.
_BATCHES: dict[Role, int] = {"scores": -1, "outcomes": -2}


def reduce_lake(
    spark: Spark, request: LakeRequest, asked: Span | None, journal: Journal
) -> Reduction:
    """Count the days that may have changed, or else those ``asked`` for."""
    model, manifest = request.model, request.manifest.copy()
    lake = manifest.lake or Lake()
    afresh = manifest.lake is None or Redo.REDUCE in request.stale.redo
    days = {day for day in manifest.days if not manifest.is_frozen(day)}
    stale = days if afresh else set(filter(request.stale.must_reduce, days))
    before = {} if afresh else lake.sources
    readers = open_inputs(request, spark, before, journal)
    usual = usual_span(request)
    if afresh or min(days, default=None) in stale:
        span = EVERY_DAY
    elif asked:
        span = asked
    else:
        changed = stale | changed_days(request, readers, usual)
        span = usual.plus(day for day in changed if not manifest.is_frozen(day))
    changes = {role: reader.changes for role, reader in readers.items()}
    try:
        while True:
            log.info("%s: reading %s on Spark", request.name, span)
            inputs = count_inputs(request, readers, span, before)
            sizes = _join(spark, request, inputs)
            losses = find_losses(request, sizes, span, usual, changes)
            rows = sum(inputs["scores"].census.rows.values())
            regrid = grid_is_due(model, manifest, rows)
            outdated = regrid or (losses.vanished | losses.shrunk) & stale
            # Only the whole lake shows how far its old end has expired, and gives a new grid.
            if span == EVERY_DAY or not outdated:
                break
            span = EVERY_DAY
        if outdated:
            # After such an edit, it may be the settings and not the lake that leave fewer rows.
            redefined = (
                manifest.lake
                and request.stale.edited(Redo.REDUCE)
                and request.stale.edited(Redo.FETCH)
            )
            expired = replace(losses, shrunk=set()) if redefined else losses
            freeze_expired(request, manifest, expired, journal)
        if grid_is_due(model, manifest, rows):
            grid = manifest.grid
            renew_grid(model, manifest, spark, _SCORES, rows)
            stale = stale if grid == manifest.grid else days
        refused = set(inputs["scores"].refused)
        held = days_to_hold(manifest, losses, stale, asked, refused, journal)
        fresh = [day for day in sizes["day"] if day not in held and not manifest.is_frozen(day)]
        own = sizes.filter(pl.col("day").is_in(fresh))
        reduced = _reduce(spark, request, manifest, own, inputs["scores"].days)
        if replaced := sum(each.replaced for each in reduced):
            _report_replaced(spark, request, readers["scores"], replaced, journal)
    finally:
        spark.sql("UNCACHE TABLE IF EXISTS joined")
    matches = dict(sizes.select("day", "matches").rows())
    for day in sorted({*fresh, *(day for day in manifest.days if day in span)}):
        first_run = manifest.days[day].first_run if day in manifest.days else request.dates.run
        manifest.days[day] = DayRecord(matches.get(day, 0), first_run)
    manifest.waiting = _waiting(spark, request, manifest, inputs, journal)
    manifest.lake = _lake_after(request, lake, inputs, only_some=span == asked != EVERY_DAY)
    return Reduction(manifest, reduced, _report(inputs, journal))


def _join(spark: Spark, request: LakeRequest, inputs: Inputs) -> pl.DataFrame:
    """Hold the table ``joined`` on the executors, and return the size of each of its days."""
    model, scores = request.model, inputs["scores"]
    if not scores.census.rows:
        raise CutlineError("The scores have no rows. Check scores.path or scores.table.")
    for role, source in inputs.items():
        source.rows.selectExpr("*", f"{request.dates.run} AS seen").createOrReplaceTempView(role)
    if model.outcomes.separate and model.outcomes.horizon_days is None:
        recur = ids_recur(spark, _SCORES, sum(scores.days.values()))
        if recur and "outcomes" in inputs:
            refuse_doubled_positives(spark, _SCORES, _OUTCOMES)
    # One shuffle by id serves the dedup, the join and the choice of the latest outcome.
    has_id = "id" in scores.rows.columns
    by_id = f"{_SCORES} DISTRIBUTE BY id" if has_id else _SCORES
    outcomes = _OUTCOMES if "outcomes" in inputs else None
    sql = joined_in_one_query(model, list(scores.days), by_id, outcomes, has_id=has_id)
    joined = spark.sql(sql, horizon=model.outcomes.horizon_days)
    joined.createOrReplaceTempView("joined")
    joined.persist(StorageLevel.DISK_ONLY)
    return spark.frame(query("day_sizes"))


def _reduce(
    spark: Spark,
    request: LakeRequest,
    manifest: Manifest,
    sizes: pl.DataFrame,
    read: dict[date, int],
) -> list[Reduced]:
    model, grid, reduced = request.model, stored_grid(request.model, manifest), []
    assert grid
    for terms, run in groupby(sizes["day"], model.terms_on):
        days = list(run)
        own = sizes.filter(pl.col("day").is_in(days))
        log.info("%s: computing costs for %s", request.name, count(len(days), "day"))
        listed = ", ".join(f"DATE '{day}'" for day in days)
        rows = f"(SELECT * FROM joined WHERE day IN ({listed}))"
        tables = day_tables(Queries(spark, rows, model, terms, grid, narrow=True))
        tables["day_arrivals"] = _gained(request.arrivals, tables["day_arrivals"])
        replaced = max(sum(read.get(day, 0) for day in days) - int(own["rows"].sum()), 0)
        reduced.append(Reduced(tables, dict(own.select("day", "matches").rows()), replaced))
    return reduced


def _report_replaced(
    spark: Spark, request: LakeRequest, scores: Reader, replaced: int, journal: Journal
) -> None:
    """Rows that came since the last run are no corrections of each other, if they are many."""
    known = scores.changes.before or not request.manifest.days
    if replaced >= FEWEST_RIVALS and known and request.model.scores.rewritten != "corrected":
        new = scores.files.filter(pl.col("key").is_in(list(scores.changes.new)))
        with spark.holding("new_files", new.select("batch")):
            refuse_rival_scores(spark, f"{_SCORES} SEMI JOIN new_files USING (batch)")
    message = f"{count(replaced, 'row')} gave way to a later one with the same id and day."
    journal.say("note", message)


def _gained(before: pl.DataFrame, now: pl.DataFrame) -> pl.DataFrame:
    """A day's arrivals by run. Only what it has gained since the last run arrived tonight."""
    keys, classes = ["day", "known_on"], ["positives", "negatives"]
    every = pl.concat([before.select(now.columns), now], how="vertical_relaxed").sort("seen")
    every = every.join(now.drop("seen"), on=keys, suffix="_now", nulls_equal=True)
    for name in classes:
        so_far = pl.min_horizontal(pl.col(name).cum_sum(), f"{name}_now")
        gained = (so_far - so_far.shift(fill_value=0)).over(keys, order_by="seen")
        every = every.with_columns(gained.alias(name))
    return every.select(now.columns).filter(pl.sum_horizontal(classes) > 0)


def _waiting(
    spark: Spark, request: LakeRequest, manifest: Manifest, inputs: Inputs, journal: Journal
) -> int:
    """How many outcomes have no score yet."""
    span, horizon = inputs["scores"].span, request.model.outcomes.horizon_days
    if not (outcomes := inputs.get("outcomes")):
        return 0
    matched = sum(record.matches for record in manifest.days.values())
    if outcomes.days and span == EVERY_DAY and not matched:
        journal.say("warning", "No outcome matches any score. Check the id settings.")
    if horizon is None:
        return max(sum(outcomes.census.rows.values()) - matched, 0)
    if span.last < EVERY_DAY.last:
        return manifest.waiting
    # Earlier outcomes may belong to scores that were not read.
    recent = f"{_OUTCOMES} WHERE coalesce(known_on >= $first, TRUE)"
    sql = query("waiting_outcomes").format(outcomes=recent, scores=_SCORES)
    return int(spark.frame(sql, first=span.first + timedelta(horizon)).item())


def _lake_after(request: LakeRequest, before: Lake, inputs: Inputs, *, only_some: bool) -> Lake:
    sources = {role: source.census for role, source in inputs.items()}
    if only_some:
        # Changes on the other days are still to be taken in, so the next run must find them.
        for role, census in sources.items():
            known = before.sources[role].pieces if role in before.sources else {}
            sources[role] = replace(census, pieces=known)
    feed, dates = (
        inputs.get("outcomes" if request.model.outcomes.separate else "scores"),
        request.dates,
    )
    readings = {dates.run: feed.modified or dates.as_of} if feed and feed.days else {}
    return Lake(sources, before.readings | readings)


def _report(inputs: Inputs, journal: Journal) -> Rejections:
    rejections = Rejections()
    for role, source in inputs.items():
        journal.files_read += source.files
        journal.rows_read += sum(source.days.values())
        journal.rows_rejected += source.rejected
        for day, cause in source.refused.items():
            journal.refuse(f"{day} of {source.name}", cause)
        rejections.drop(_BATCHES[role], source.span.first, source.span.last)
        for day in source.span.earlier:
            rejections.drop(_BATCHES[role], day, day)
        rejections.added[_BATCHES[role]] = source.examples.with_columns(batch=_BATCHES[role])
    return rejections
