"""Opening a model's scores and outcomes, choosing the days to read, and counting their rows."""

from dataclasses import replace
from datetime import date, timedelta

import polars as pl

from cutline.errors import CutlineError, naming
from cutline.log import Journal
from cutline.read.table import plain
from cutline.read.times import EARLIEST
from cutline.settings.columns import Role, layouts
from cutline.spark.request import LakeRequest
from cutline.spark.row_counts import Counted, count_rows
from cutline.spark.rows import Reader
from cutline.spark.session import Spark
from cutline.spark.source import open_source
from cutline.spark.span import EVERY_DAY, Span
from cutline.store.manifest import Census

Readers = dict[Role, Reader]

# Days that stay unsettled are read again for this long past the overlap, but not for ever.
_PATIENCE = timedelta(90)
_EARLY_OUTCOMES = timedelta(7)


def open_inputs(request: LakeRequest, spark: Spark, journal: Journal) -> Readers:
    """A reader for each source that has files."""
    model, readers = request.model, {}
    for role, layout in layouts(model, request.settings.timezone).items():
        settings = model.scores if role == "scores" else model.outcomes
        retired = [each.column for each in layout.amounts if each.score_kind]
        retired += [layout.score] if layout.score and layout.score_idle else []
        with naming(f"The source of {role}"):
            if source := open_source(spark.session, settings, request.settings.folder, retired):
                optional = model.scores.id is None and not model.outcomes.separate
                absent = not {*map(plain, layout.id)} <= {*map(plain, source.rows.columns)}
                used = replace(layout, id=()) if optional and absent else layout
                readers[role] = Reader(spark, source, used, request.census(role).pieces)
                continue
        message = f"No file matches {role}.path = {settings.path!r}."
        if role == "scores" or request.manifest.census(role).rows:
            raise CutlineError(f"{message} Fix the path, or add a file.")
        journal.say("warning", message)
    return readers


def span_to_read(request: LakeRequest, readers: Readers, asked: Span | None) -> Span:
    """The days ``asked`` for, or else the usual ones and any that an edit or the lake changed."""
    frozen, stale = request.manifest.is_frozen, request.stale_days
    oldest = min((day for day in request.manifest.days if not frozen(day)), default=None)
    if request.afresh or oldest in stale:
        return EVERY_DAY
    if asked:
        return asked
    if not request.surveyed:
        return EVERY_DAY
    usual = usual_span(request)
    return usual.plus(stale | {d for d in _changed_days(request, readers, usual) if not frozen(d)})


def usual_span(request: LakeRequest) -> Span:
    """The days that a night reads even if no file has changed: the recent and the unsettled."""
    model, stored = request.model, request.stored_days
    newest = max((day for day in request.manifest.days if day <= request.dates.today), default=None)
    if newest is None:
        return EVERY_DAY
    overlaps = [model.scores.overlap_days, model.outcomes.overlap_days]
    overlap = max((days for days in overlaps if days is not None), default=model.outcomes.overlap)
    first = newest - timedelta(overlap)
    unsettled = stored.filter(~pl.col("settled"), pl.col("day") >= first - _PATIENCE)["day"]
    return Span(max(min([first, *unsettled]), EARLIEST))


def _changed_days(request: LakeRequest, readers: Readers, usual: Span) -> set[date]:
    """The days whose scores or outcomes are in files that are new, changed or gone."""
    scores, stored = readers["scores"], request.manifest.days
    days = {*scores.changes.days, *filter(scores.changes.lost, stored)}
    if outcomes := readers.get("outcomes"):
        changes, arrivals = outcomes.changes, request.arrivals
        lost = {day for day in arrivals["known_on"].unique() if changes.lost(day)}
        days |= {day for day, known in arrivals.select("day", "known_on").rows() if known in lost}
        if (horizon := request.model.outcomes.horizon_days) is not None:
            reached = {day - timedelta(n) for day in changes.days for n in range(horizon + 1)}
            days |= reached & stored.keys()
        elif changes.new and any(day not in usual for day in stored):
            days |= {*scores.days_of(outcomes, usual.plus(days), whole_ids=_whole_ids(readers))}
    return days


def count_inputs(request: LakeRequest, readers: Readers, span: Span) -> dict[Role, Counted]:
    """Each source's rows for the scores of this span."""
    inputs = {}
    for role, reader in readers.items():
        own = span if role == "scores" else _outcomes_span(request, span).plus(reader.changes.days)
        census = Census() if own == EVERY_DAY else request.census(role)
        with naming(f"The source of {role}"):
            folder, whole_ids = request.settings.folder, _whole_ids(readers)
            inputs[role] = count_rows(reader, own, census, folder, whole_ids=whole_ids)
    return inputs


def _outcomes_span(request: LakeRequest, span: Span) -> Span:
    """Outcomes follow their scores, or come at most a little earlier than any has so far."""
    lead = request.arrivals.select((pl.col("day") - pl.col("known_on")).max()).item()
    early = max(lead or timedelta(0), timedelta(0)) + _EARLY_OUTCOMES
    return Span(max(span.start - early, EARLIEST))


def _whole_ids(readers: Readers) -> bool:
    return all(reader.whole_ids for reader in readers.values())
