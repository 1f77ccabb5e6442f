"""Reducing a span of a lake's days on Spark, by the queries that DuckDB runs on the ledger."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, timedelta
from itertools import groupby

from pyspark import StorageLevel

from cutline.errors import CutlineError, InputError
from cutline.ingest.retention import guard_frozen_days
from cutline.journal import log
from cutline.lake.census import Counted, count_rows
from cutline.lake.nights import (
    Span,
    expired_to,
    outcomes_span,
    recipes,
    with_earlier_arrivals,
)
from cutline.lake.rows import Reader
from cutline.lake.session import Spark
from cutline.lake.source import open_source
from cutline.ledger.manifest import Census, Lake
from cutline.reading.layout import Layout, Role, layouts
from cutline.reading.table import plain
from cutline.reduce.days import Reduced, grid_is_due, renew_grid, store_days, stored_grid
from cutline.reduce.join import joined_in_one_query
from cutline.reduce.matching import check_ids_recur_rarely
from cutline.reduce.queries import Queries
from cutline.reduce.tally import tally
from cutline.wording import count
from cutline.work import Work
from cutline_sql import query

_SCORES, _OUTCOMES = "SELECT * FROM scores", "SELECT * FROM outcomes"


def reduce_span(work: Work, spark: Spark, span: Span) -> None:
    whole = span == Span()
    log.info("%s: reading %s on Spark", work.name, "all days" if whole else f"from {span.first}")
    counted = _read(work, spark, span)
    scores = counted["scores"]
    rows = sum(scores.census.rows.values())
    expired = expired_to(work, span, scores.days, scores.refused)
    if not whole and (expired or grid_is_due(work, rows)):
        reduce_span(work, spark, Span())
        return
    if not rows:
        raise CutlineError("The scores have no rows. Check scores.path or scores.table.")
    if expired:
        _freeze(work, expired)
    _name_the_rows(work, counted)
    if grid_is_due(work, rows):
        renew_grid(work, spark, _SCORES, rows)
    if work.model.outcomes.separate:
        check_ids_recur_rarely(work.model, spark, _SCORES, sum(scores.days.values()))
    days = [day for day in scores.days if day > work.frozen_to]
    reduced = _reduce(work, spark, counted, days) if days else []
    _record(work, counted)
    unread = [day for day in work.manifest.days if not span.first <= day <= span.last]
    store_days(work, reduced, recipes(work, [*unread, *days]))
    _count_waiting(work, spark, span)


def _freeze(work: Work, last: date) -> None:
    work.manifest.frozen_to = last
    guard_frozen_days(work)
    message = f"The lake has let go of the days up to {last}. They keep their figures."
    work.journal.say("note", message)


def _name_the_rows(work: Work, counted: dict[Role, Counted]) -> None:
    for role, source in counted.items():
        rows = source.rows.selectExpr("*", f"{work.run} AS seen")
        if role == "scores":
            rows = rows.where(rows["day"] > max(work.frozen_to, Span().first - timedelta(1)))
        rows.createOrReplaceTempView(role)


def _record(work: Work, counted: dict[Role, Counted]) -> None:
    before = work.manifest.lake or Lake()
    feed = counted.get("outcomes" if work.model.outcomes.separate else "scores")
    readings = {work.run: feed.modified or work.as_of} if feed and feed.days else {}
    had = sum(work.manifest.census("outcomes").rows.values())
    sources = {role: source.census for role, source in counted.items()}
    work.manifest.lake = Lake(sources, before.readings | readings)
    lost = had - sum(work.manifest.census("outcomes").rows.values())
    if lost > 0 and before.sources and not (work.contract_edited or work.manifest.frozen_to):
        work.journal.say(
            "warning",
            f"The lake has {count(lost, 'outcome')} fewer than before, and their days lose them "
            "too. Keep outcomes for as long as their scores.",
        )
    for source in counted.values():
        work.journal.files_read += source.files
        work.journal.rows_read += sum(source.days.values())
        work.journal.rows_rejected += source.rejected
        for day, cause in source.refused.items():
            work.journal.refuse(f"{day} of {source.name}", cause)


def _read(work: Work, spark: Spark, span: Span) -> dict[Role, Counted]:
    before = work.manifest.lake or Lake()
    readers: dict[Role, Reader] = {}
    for role, layout in layouts(work.model, work.settings.timezone).items():
        settings = work.model.scores if role == "scores" else work.model.outcomes
        with _naming(role):
            source = open_source(spark.session, settings, work.settings.folder)
            if source:
                layout = _without_absent_id(work, layout, source.rows.columns)
                readers[role] = Reader(spark, source, layout)
                continue
        message = f"No file matches {role}.path = {settings.path!r}."
        if role == "scores" or before.sources.get(role, Census()).rows:
            raise CutlineError(f"{message} Fix the path, or add a file.")
        work.journal.say("warning", message)
    whole_ids = all(reader.whole_ids for reader in readers.values())
    spans: dict[Role, Span] = {"scores": span, "outcomes": outcomes_span(work, span)}
    counted = {}
    for role, reader in readers.items():
        census = Census() if span == Span() else before.sources.get(role, Census())
        with _naming(role):
            counted[role] = count_rows(work, role, reader, spans[role], census, whole_ids=whole_ids)
    return counted


@contextmanager
def _naming(role: Role) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise CutlineError(f"The source of {role} cannot be used: {error}.") from None


def _without_absent_id(work: Work, layout: Layout, columns: list[str]) -> Layout:
    optional = work.model.scores.id is None and not work.model.outcomes.separate
    absent = not {*map(plain, layout.id)} <= {*map(plain, columns)}
    return replace(layout, id=()) if optional and absent else layout


def _reduce(
    work: Work, spark: Spark, counted: dict[Role, Counted], days: list[date]
) -> list[Reduced]:
    model, grid, scores = work.model, stored_grid(work), counted["scores"]
    assert grid
    # One shuffle by id serves the dedup, the join and the choice of the latest outcome.
    has_id = "id" in scores.rows.columns
    by_id = f"{_SCORES} DISTRIBUTE BY id" if has_id else _SCORES
    outcomes = _OUTCOMES if "outcomes" in counted else None
    sql = joined_in_one_query(model, days, by_id, outcomes, has_id=has_id)
    joined = spark.sql(sql, horizon=model.outcomes.horizon_days).persist(StorageLevel.DISK_ONLY)
    joined.createOrReplaceTempView("joined")
    reduced = []
    try:
        for terms, run in groupby(days, model.terms_on):
            own = list(run)
            log.info("%s: computing costs for %s", work.name, count(len(own), "day"))
            rows = f"(SELECT * FROM joined WHERE day BETWEEN DATE '{own[0]}' AND DATE '{own[-1]}')"
            sizes = spark.frame(query("day_sizes").format(rows=rows))
            if any(size > scores.days.get(day, 0) for day, size, _ in sizes.iter_rows()):
                raise CutlineError("The scores changed while they were being read. Run again.")
            tallied = tally(Queries(spark, rows, model, terms, grid, narrow=True))
            arrivals = with_earlier_arrivals(work, spark.frame(query("arrivals").format(rows=rows)))
            reduced.append(
                Reduced(
                    tables=(tallied.bins, tallied.totals, arrivals),
                    matches=dict(sizes.select("day", "matches").iter_rows()),
                    replaced=sum(scores.days[day] for day in own) - int(sizes["rows"].sum()),
                )
            )
    finally:
        joined.unpersist()
    return reduced


def _count_waiting(work: Work, spark: Spark, span: Span) -> None:
    manifest, horizon = work.manifest, work.model.outcomes.horizon_days
    assert manifest.lake
    outcomes, before = manifest.lake.sources.get("outcomes"), manifest.waiting
    if outcomes is None:
        manifest.waiting = 0
    elif horizon is None:
        matches = sum(day.matches for day in manifest.days.values())
        manifest.waiting = max(0, sum(outcomes.rows.values()) - matches)
    elif span.last == Span().last:
        # Earlier outcomes may belong to scores that were not read.
        recent = f"{_OUTCOMES} WHERE coalesce(known_on >= $first, TRUE)"
        sql = query("waiting_outcomes").format(outcomes=recent, scores=_SCORES)
        manifest.waiting = spark.frame(sql, first=span.first + timedelta(horizon)).item()
    if outcomes and 0 < manifest.waiting == sum(outcomes.rows.values()):
        work.journal.say("warning", "No outcome matches any score. Check the id settings.")
    elif manifest.waiting > before and span != Span():
        work.journal.say(
            "warning",
            f"{count(manifest.waiting - before, 'more outcome')} found no score from {span.first} "
            "on. If they are for earlier days, take them in with `cutline restate --from DATE`.",
        )
