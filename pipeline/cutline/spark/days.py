"""Reducing a lake's days on Spark, by the queries that DuckDB runs on the ledger."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import groupby

import polars as pl
import polars.selectors as cs
from pyspark import StorageLevel

from cutline.core.nowcast import Reports
from cutline.errors import CutlineError
from cutline.log import Journal, log
from cutline.reduce.days import day_tables, grid_is_due, record_days, renew_grid, stored_grid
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
from cutline.spark.inputs import Readers, count_inputs, open_inputs, span_to_read, usual_span
from cutline.spark.missing_days import Losses, days_to_hold, find_losses, freeze_expired
from cutline.spark.request import BATCHES, LakeRequest
from cutline.spark.row_counts import Counted
from cutline.spark.rows import Reader
from cutline.spark.session import Spark
from cutline.spark.span import EVERY_DAY, Span
from cutline.store.manifest import Lake, Manifest
from cutline.store.rejected import Rejections
from cutline.text.format import count
from cutline_sql import query

Inputs = dict[Role, Counted]

_SCORES, _OUTCOMES = "SELECT * FROM scores", "SELECT * FROM outcomes"


@dataclass(frozen=True)
class _Found:
    """What a span holds now. If it is ``outdated``, days must be frozen or the grid renewed."""

    inputs: Inputs
    sizes: pl.DataFrame
    losses: Losses
    outdated: bool


def reduce_lake(
    spark: Spark, request: LakeRequest, asked: Span | None, journal: Journal
) -> Reduction:
    """Count the days that may have changed, or else those ``asked`` for."""
    manifest = request.manifest.copy()
    readers = open_inputs(request, spark, journal)
    try:
        found = _read(spark, request, readers, span_to_read(request, readers, asked))
        stale = _follow_edits(spark, request, manifest, found, journal)
        scores = found.inputs["scores"]
        held = days_to_hold(manifest, found.losses, stale, asked, set(scores.refused), journal)
        if not (request.surveyed or asked):
            held |= _as_they_were(request, found) - stale
        fresh = [day for day in found.sizes["day"] if not (day in held or manifest.is_frozen(day))]
        sizes = found.sizes.filter(pl.col("day").is_in(fresh))
        reduced = _reduce(spark, request, manifest, sizes, scores.days)
        if replaced := sum(each.replaced for each in reduced):
            _report_replaced(spark, request, readers["scores"], replaced, journal)
    finally:
        spark.sql("UNCACHE TABLE IF EXISTS joined")
    record_days(manifest, reduced, list(manifest.days), request.dates.run)
    # A day that keeps its figures still counts only the outcomes that the lake has for it now.
    matches = dict(found.sizes.select("day", "matches").rows())
    for day in filter(scores.span.__contains__, manifest.days):
        manifest.days[day] = replace(manifest.days[day], matches=matches.get(day, 0))
    manifest.waiting = _waiting(spark, request, manifest, found.inputs, journal)
    manifest.lake = _lake_after(request, found.inputs, only_some=scores.span == asked != EVERY_DAY)
    return Reduction(manifest, reduced, _report(found.inputs, journal))


def _read(spark: Spark, request: LakeRequest, readers: Readers, span: Span) -> _Found:
    log.info("%s: reading %s on Spark", request.name, span)
    inputs = count_inputs(request, readers, span)
    sizes = _join(spark, request, inputs)
    changes = {role: reader.changes for role, reader in readers.items()}
    losses = find_losses(request, sizes, span, usual_span(request), changes)
    rows = sum(inputs["scores"].census.rows.values())
    lost_and_stale = bool((losses.vanished | losses.shrunk) & request.stale_days)
    outdated = lost_and_stale or grid_is_due(request.model, request.manifest, rows)
    if outdated and span != EVERY_DAY:
        # Only the whole lake shows how far its old end has expired, and gives a new grid.
        return _read(spark, request, readers, EVERY_DAY)
    return _Found(inputs, sizes, losses, outdated)


def _follow_edits(
    spark: Spark, request: LakeRequest, manifest: Manifest, found: _Found, journal: Journal
) -> set[date]:
    """Freeze the expired days and renew the grid, where due. Returns the days that are stale."""
    if not found.outdated:
        return request.stale_days
    # After an edit of what is read, it may be the settings and not the lake that leave fewer rows.
    redefined = manifest.lake and (Redo.FETCH | Redo.REDUCE) in request.stale.redo
    losses = replace(found.losses, shrunk=set()) if redefined else found.losses
    freeze_expired(request, manifest, losses, journal)
    rows = sum(found.inputs["scores"].census.rows.values())
    if grid_is_due(request.model, manifest, rows):
        renew_grid(request.model, manifest, spark, _SCORES, rows)
    return request.stale_days if manifest.grid == request.manifest.grid else set(manifest.days)


def _as_they_were(request: LakeRequest, found: _Found) -> set[date]:
    """With no record of its files, an older day is taken to be the same if its counts are."""
    usual, stored = usual_span(request), request.manifest.days
    then, now = request.census("scores").rows, found.inputs["scores"].days
    return {
        day
        for day, matches in found.sizes.select("day", "matches").rows()
        if day in stored
        and day not in usual
        and (then.get(day), stored[day].matches) == (now.get(day), matches)
    }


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
    joined = spark.sql(sql)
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
        queries = Queries(spark, rows, model, terms, grid, narrow=True)
        tables = day_tables(
            queries,
            lambda now: _gained(
                request.arrivals, now, ["day", "known_on"], ["positives", "negatives"]
            ),
        )
        if "day_reports" in tables and not model.outcomes.time:
            tables["day_reports"] = _by_run(request.reported(days), tables["day_reports"])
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


def _gained(
    before: pl.DataFrame, now: pl.DataFrame, keys: list[str], counts: Sequence[str]
) -> pl.DataFrame:
    """Counts by run. Only what each group has gained since the last run arrived tonight."""
    columns = [*keys, "seen", *counts]
    every = pl.concat([before.select(columns), now.select(columns)], how="vertical_relaxed")
    every = every.join(now.drop("seen"), on=keys, suffix="_now", nulls_equal=True).sort("seen")
    for name in counts:
        so_far = pl.min_horizontal(pl.col(name).cum_sum(), f"{name}_now")
        gained = (so_far - so_far.shift(fill_value=0)).over(keys, order_by="seen")
        every = every.with_columns(gained.alias(name))
    return every.filter(pl.sum_horizontal(counts) > 0).drop(cs.ends_with("_now"))


def _by_run(before: pl.DataFrame, now: pl.DataFrame) -> pl.DataFrame:
    """The triangle of undated outcomes. A bin's weights and costs are shared among its runs."""
    sums, seen = cs.by_name(Reports.SUMS[1:]), pl.col("seen").is_not_null()
    each = now.filter(seen).with_columns(sums / pl.col("rows"))
    runs = _gained(before, each, ["segment", "day", "edge"], ["rows"])
    runs = runs.with_columns(sums * pl.col("rows")).select(now.columns)
    return pl.concat([runs, now.filter(~seen)], how="vertical_relaxed")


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


def _lake_after(request: LakeRequest, inputs: Inputs, *, only_some: bool) -> Lake:
    before = request.manifest.lake or Lake()
    sources = {role: source.census for role, source in inputs.items()}
    if only_some:
        # Changes on the other days are still to be taken in, so the next run must find them.
        sources = {r: replace(c, pieces=request.census(r).pieces) for r, c in sources.items()}
    feed, dates = (
        inputs.get("outcomes" if request.model.outcomes.separate else "scores"),
        request.dates,
    )
    readings = {dates.run: feed.modified or dates.as_of} if feed and feed.days else {}
    return Lake(sources, before.readings | readings, surveyed=before.surveyed or not only_some)


def _report(inputs: Inputs, journal: Journal) -> Rejections:
    rejections = Rejections()
    for role, source in inputs.items():
        journal.files_read += source.files
        journal.rows_read += sum(source.days.values())
        journal.rows_rejected += source.rejected
        for day, cause in source.refused.items():
            journal.refuse(f"{day} of {source.name}", cause)
        rejections.drop(BATCHES[role], source.span.first, source.span.last)
        for day in source.span.earlier:
            rejections.drop(BATCHES[role], day, day)
        rejections.added[BATCHES[role]] = source.examples.with_columns(batch=BATCHES[role])
    return rejections
