"""Turning a segment's stored histograms and reports into the arrays that its nights look at."""

from datetime import date

import numpy as np
import polars as pl

from cutline.core.arrays import Ints
from cutline.core.feeds import Feeds
from cutline.core.histogram import Histogram
from cutline.core.nowcast import FLAG, NEVER, PASS, REVIEW, Cohorts, Reports
from cutline.evaluate.inputs import Archive
from cutline.evaluate.schedule import Schedule
from cutline.evaluate.series import Series
from cutline.results.advice import ALL


def feeds_of(schedule: Schedule, archive: Archive) -> Feeds:
    """The whole model's reports, with those of any reviewed rows apart from the others."""
    whole, days = schedule.reporting.triangle, list(map(date.fromordinal, schedule.days.tolist()))
    if all(schedule.calendar.terms_on(day).policy.review_threshold is None for day in days):
        return Feeds(whole)
    [(_, series, frame)] = archive.cohorts({ALL: days})
    bins, reports = series.stacked(days), _reports(schedule, frame, days)
    cells = schedule.days.searchsorted(reports.day), bins.edge.searchsorted(reports.edge)
    reviewed, came = _actions(schedule, bins, days)[cells] == REVIEW, reports.night < NEVER
    parts = (
        whole.of(reports.day[use], reports.night[use], reports.sums[0, use])
        for use in (came & ~reviewed, came & reviewed)
    )
    return Feeds(whole, tuple(parts))


def cohorts_of(
    schedule: Schedule, series: Series, reports: pl.DataFrame, days: list[date], feeds: Feeds
) -> Cohorts:
    bins, ordinals = series.stacked(days), np.array([day.toordinal() for day in days])
    actions, dated = _actions(schedule, bins, days), _reports(schedule, reports, days)
    blocks = schedule.calendar.model.hides_outcomes
    return Cohorts(ordinals, bins, actions, dated, feeds, blocks=blocks)


def _actions(schedule: Schedule, bins: Histogram, days: list[date]) -> Ints:
    """What the policy did with each day's bins."""
    model, segment = schedule.calendar.model, schedule.calendar.segment
    actions = np.full(bins.rows.shape, PASS)
    for at, policy in enumerate(model.policy_on(day).within(segment) for day in days):
        own = bins.take(at)
        for action, threshold in ((REVIEW, policy.review_threshold), (FLAG, policy.threshold)):
            if threshold is not None:
                actions[at, own.flagged_by(model.scale.inward(threshold))] = action
    return actions


def _reports(schedule: Schedule, reports: pl.DataFrame, days: list[date]) -> Reports:
    reports = schedule.reporting.dated(reports.filter(pl.col("day").is_in(days)))
    day, edge, night = (reports[each].to_numpy() for each in ("day", "edge", "night"))
    sums = reports.select(pl.col(Reports.SUMS).cast(pl.Float64)).to_numpy().T
    return Reports(day, edge, night, sums)
