"""Reducing a span of a lake's days on Spark, by the queries that DuckDB runs on the ledger."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, timedelta
from itertools import groupby

import polars as pl
from pyspark import StorageLevel

from cutline.errors import CutlineError
from cutline.log import log
from cutline.reduce.days import Reduced, grid_is_due, renew_grid, store_days, stored_grid
from cutline.reduce.join import joined_in_one_query
from cutline.reduce.matching import check_ids_recur_rarely
from cutline.reduce.queries import Queries
from cutline.reduce.tally import tally
from cutline.spark.inputs import Inputs, read_inputs, record_inputs
from cutline.spark.missing_days import Losses, find_losses, freeze_expired, named
from cutline.spark.session import Spark
from cutline.spark.span import Span, recipes, stale_days, with_earlier_arrivals
from cutline.text.format import count
from cutline.work import Work
from cutline_sql import query

_SCORES, _OUTCOMES = "SELECT * FROM scores", "SELECT * FROM outcomes"


def reduce_span(work: Work, spark: Spark, span: Span, asked: Span | None) -> None:
    """The days ``asked`` for follow the lake even where it has lost rows."""
    whole = span == Span()
    log.info("%s: reading %s on Spark", work.name, "all days" if whole else f"from {span.first}")
    inputs = read_inputs(work, spark, span)
    rows = sum(inputs["scores"].census.rows.values())
    if not rows:
        raise CutlineError("The scores have no rows. Check scores.path or scores.table.")
    with _joined(work, spark, inputs) as sizes:
        counts = (dict(sizes.select("day", name).iter_rows()) for name in ("rows", "outcomes"))
        losses = find_losses(work, span.first, span.last, *counts)
        if grid_is_due(work, rows) or (losses.vanished | losses.shrunk) & stale_days(work):
            if not whole:
                reduce_span(work, spark, Span(), asked)
                return
            freeze_expired(work, replace(losses, shrunk=set()) if _redefined(work) else losses)
        if grid_is_due(work, rows):
            renew_grid(work, spark, _SCORES, rows)
        held = _days_to_hold(work, losses, asked, inputs)
        fresh = sizes.filter(pl.col("day") > work.frozen_to, ~pl.col("day").is_in(list(held)))
        reduced = _reduce(work, spark, fresh, inputs)
    _count_waiting(work, spark, span, sizes, inputs)
    record_inputs(work, inputs)
    store_days(work, reduced, recipes(work, [*work.manifest.days, *fresh["day"]]))


@contextmanager
def _joined(work: Work, spark: Spark, inputs: Inputs) -> Iterator[pl.DataFrame]:
    """Hold the table ``joined`` on the executors, and yield the size of each of its days."""
    model, scores = work.model, inputs["scores"]
    for role, source in inputs.items():
        source.rows.selectExpr("*", f"{work.run} AS seen").createOrReplaceTempView(role)
    if model.outcomes.separate:
        check_ids_recur_rarely(model, spark, _SCORES, sum(scores.days.values()))
    # One shuffle by id serves the dedup, the join and the choice of the latest outcome.
    has_id = "id" in scores.rows.columns
    by_id = f"{_SCORES} DISTRIBUTE BY id" if has_id else _SCORES
    outcomes = _OUTCOMES if "outcomes" in inputs else None
    sql = joined_in_one_query(model, list(scores.days), by_id, outcomes, has_id=has_id)
    joined = spark.sql(sql, horizon=model.outcomes.horizon_days).persist(StorageLevel.DISK_ONLY)
    joined.createOrReplaceTempView("joined")
    try:
        yield spark.frame(query("day_sizes"))
    finally:
        joined.unpersist()


def _redefined(work: Work) -> bool:
    """Whether an edit, and not the lake, may be why days have fewer rows or outcomes."""
    edits = work.edited - {"outcomes.settle_days"}
    reading = any(edit.startswith(("scores.", "outcomes.", "timezone")) for edit in edits)
    return reading and work.manifest.lake is not None


def _days_to_hold(work: Work, losses: Losses, asked: Span | None, inputs: Inputs) -> set[date]:
    stale, expired_to = stale_days(work), losses.expired_to() or date.min
    if stuck := losses.vanished & stale:
        raise CutlineError(
            f"The lake has no good rows for {named(stuck)}, which so cannot follow the new "
            "settings. Restore the rows, or drop the days with `cutline forget --from --to`."
        )
    vanished, shrunk = (
        {d for d in days if d > work.frozen_to} for days in (losses.vanished, losses.shrunk)
    )
    expiring = any(day <= expired_to for day in vanished)
    wanted = {day for day in shrunk if asked and asked.first <= day <= asked.last}
    taken = shrunk & stale | {day for day in wanted if not (expiring and day <= expired_to)}
    if taken:
        work.journal.say("warning", f"Fewer rows or outcomes than before count on {named(taken)}.")
    held = vanished | (shrunk - taken)
    if unexplained := held - inputs["scores"].refused.keys():
        work.journal.say(
            "note" if max(unexplained) <= expired_to else "warning",
            f"The lake has lost rows or outcomes of {named(unexplained)}, whose figures stay as "
            "they were. To follow it, use `cutline restate`, or for whole days `cutline forget`.",
        )
    return held


def _reduce(work: Work, spark: Spark, sizes: pl.DataFrame, inputs: Inputs) -> list[Reduced]:
    model, grid, read, reduced = work.model, stored_grid(work), inputs["scores"].days, []
    assert grid
    for terms, run in groupby(sizes["day"], model.terms_on):
        days = list(run)
        own = sizes.filter(pl.col("day").is_in(days))
        log.info("%s: computing costs for %s", work.name, count(len(days), "day"))
        rows = (
            f"(SELECT * FROM joined WHERE day IN ({', '.join(f'DATE {str(d)!r}' for d in days)}))"
        )
        tallied = tally(Queries(spark, rows, model, terms, grid, narrow=True))
        arrivals = with_earlier_arrivals(work, spark.frame(query("arrivals").format(rows=rows)))
        reduced.append(
            Reduced(
                tables=(tallied.bins, tallied.totals, tallied.results, arrivals),
                matches=dict(own.select("day", "matches").iter_rows()),
                replaced=max(sum(read.get(day, 0) for day in days) - int(own["rows"].sum()), 0),
            )
        )
    return reduced


def _count_waiting(
    work: Work, spark: Spark, span: Span, sizes: pl.DataFrame, inputs: Inputs
) -> None:
    manifest, horizon = work.manifest, work.model.outcomes.horizon_days
    outcomes, before = inputs.get("outcomes"), manifest.waiting
    if outcomes is None:
        manifest.waiting = 0
        return
    if horizon is not None:
        # Earlier outcomes may belong to scores that were not read.
        recent = f"{_OUTCOMES} WHERE coalesce(known_on >= $first, TRUE)"
        sql = query("waiting_outcomes").format(outcomes=recent, scores=_SCORES)
        if span.last == Span().last:
            manifest.waiting = spark.frame(sql, first=span.first + timedelta(horizon)).item()
    elif span == Span():
        manifest.waiting = max(sum(outcomes.days.values()) - int(sizes["matches"].sum()), 0)
    else:
        had = manifest.census("outcomes").rows
        came = _gain(outcomes.days, had)
        matched = {day: record.matches for day, record in manifest.days.items()}
        matches = dict(sizes.select("day", "matches").iter_rows())
        manifest.waiting = max(before + came - _gain(matches, matched), 0)
    if outcomes.days and span == Span() and not sizes["matches"].sum():
        work.journal.say("warning", "No outcome matches any score. Check the id settings.")
    elif manifest.waiting > before and span != Span():
        work.journal.say(
            "warning",
            f"{count(manifest.waiting - before, 'more outcome')} found no score from {span.first} "
            "on. If they are for earlier days, take them in with `cutline restate --from DATE`.",
        )


def _gain(now: dict[date, int], before: dict[date, int]) -> int:
    return sum(max(number - before.get(day, 0), 0) for day, number in now.items())
