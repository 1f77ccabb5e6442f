"""Reading the histograms that the published advice rests on."""

from collections.abc import Callable, Sequence
from datetime import date, timedelta

import polars as pl

from cutline.core.histogram import SUMS, Histogram
from cutline.core.question import Question
from cutline.evaluate.cuts import added_up, as_advised, compare_cuts, for_all_rows
from cutline.results.advice import ALL, Recommendation
from cutline.results.cuts import CutResult
from cutline.results.status import ModelStatus, Standing, Status
from cutline.settings import Settings
from cutline.settings.edits import restore
from cutline.store.database import Database
from cutline.store.history import status_of
from cutline.store.publish import read_history
from cutline_sql import query

# A query's result, given the query and its values.
Frames = Callable[..., pl.DataFrame]


def window_bins(frame: Frames, days: Sequence[date], *, young: bool, **where: str) -> Histogram:
    """A ``model`` and ``segment``'s sum over settled days, or tonight's nowcast of young ones."""
    if young:
        sums = frame(query("nowcast_bins"), **where)
    else:
        sums = frame(query("pooled_bins"), first=days[0], last=days[-1], days=days, **where)
    return Histogram(*(column.to_numpy() for column in sums[:, : 1 + len(SUMS)]))


def read_verdict(settings: Settings) -> tuple[Status, dict[str, list[CutResult]]]:
    """The status, and what each model's named cuts would have cost on its advice's days."""
    with read_history(settings.store_folder) as database:
        status = status_of(database, settings.models)
        today = status.as_of + timedelta(1)
        return status, {
            each.model: as_advised(_cuts(database, each, today), each.recommended)
            for each in status.models
        }


def _cuts(database: Database, status: ModelStatus, today: date) -> list[CutResult]:
    """With cuts by segment, each result is the sum of the segments' own."""
    advice = status.recommended
    if not status.thresholds:
        return _segment_cuts(database, status.model, ALL, status, advice, today)
    [column], parts = status.thresholds, []
    moves = (advice.thresholds or {}).get(column, {})
    for name, own in status.segments.items():
        if name.startswith(f"{column}="):
            if own.blind:
                return []
            threshold = moves.get(name.removeprefix(f"{column}="), own.threshold)
            advised = advice.model_copy(update={"threshold": threshold})
            parts.append(_segment_cuts(database, status.model, name, own, advised, today))
    return added_up(list(filter(None, parts)), column)


def _segment_cuts(
    database: Database, name: str, segment: str, own: Standing, advice: Recommendation, today: date
) -> list[CutResult]:
    young = own.nowcast
    first, last = (young.first_day, young.last_day) if young else (own.window_from, own.window_to)
    if first is None or own.blind:
        return []
    where = {"model": name, "first": first, "last": last, "young": bool(young)}
    [(stored, days)] = database.run(query("window_days"), **where)
    if not days:
        return []
    model = restore(stored)[0]
    bins = window_bins(database.frame, days, young=bool(young), model=name, segment=segment)
    costs = model.costs_on(today)
    question = Question(model.scale, None, weighted=model.weight is not None)
    priced = for_all_rows(bins.repriced(costs.cells), question)
    return compare_cuts(priced, model.scale, len(days), own.threshold, advice, review=costs.review)
