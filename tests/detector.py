"""Simulated days put through the job's own evaluation, with no files or store."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from cutline.core.histogram import SUMS
from cutline.evaluate.inputs import COSTS, ModelHistory, Night
from cutline.evaluate.series import Series
from cutline.job import assess
from cutline.settings import Model
from tests.project import day
from tests.simulation import MEAN, draw, histogram

TESTED = ("drift", "gap", "ranking", "excess")
CUT = 0.091


@dataclass(frozen=True)
class Scenario:
    """Each function takes the day's number; ``shift`` also takes the rows' segments."""

    rows: int = 5000
    segments: int = 8
    volume: object = lambda number: 1.0
    mean: object = lambda number: MEAN
    shift: object = lambda number, segment: 0.0
    wobble: float = 0.0
    unreported: object = lambda number: 0.0
    amount: object = None
    alerts: dict = field(default_factory=dict)

    def days(self, count, seed):
        """Each day's scores, labels, segments and costs of a miss."""
        rng = np.random.default_rng(seed)
        for number in range(count):
            rows = rng.poisson(self.rows * self.volume(number))
            segment = rng.integers(max(self.segments, 1), size=rows)
            shift = self.shift(number, segment) + rng.normal(0, self.wobble)
            score, label = draw(rng, rows, mean=self.mean(number), shift=shift)
            label &= rng.random(rows) >= self.unreported(number)
            miss = np.full(rows, 10.0)
            if self.amount:
                miss *= self.amount(number) * rng.lognormal(-0.5, 1, rows)
            yield score, label, segment, miss


@dataclass(frozen=True)
class Archive:
    """Histograms and the drift tests' memories, held in memory."""

    bins: dict
    advice: tuple = ()
    reports: dict = field(default_factory=dict)

    def series(self, wanted):
        for segment, days in wanted.items():
            yield segment, Series(self.bins[segment].filter(pl.col("day").is_in(days)))

    def cohorts(self, wanted):
        return ((name, series, self.reports[name]) for name, series in self.series(wanted))

    def recalled(self, before):
        return []

    def logged(self, days):
        return None, None

    def pooled(self, segment, days):
        return Series(self.bins[segment]).over(days)

    def memories(self, before):
        rows = (row for row in self.advice if row["day"] < before and "memory" in row)
        return {row["segment"]: row["memory"] for row in rows}


def simulate(scenario, count, seed):
    """The night of the last day, and a history that no night has evaluated yet."""
    model = Model(
        cost_fn="amount" if scenario.amount else 10,
        cost_fp=1,
        threshold=CUT,
        segments=["g"] if scenario.segments else [],
        scores={"path": "-"},
        alerts=scenario.alerts,
    )
    names = ["all", *(f"g={place}" for place in range(scenario.segments))]
    histograms = {name: [] for name in names}
    for score, label, segment, miss in scenario.days(count, seed):
        for place, name in enumerate(names):
            own = segment == place - 1 if place else slice(None)
            histograms[name].append(histogram(score[own], label[own], miss[own], 1))

    days = [day(number) for number in range(count)]
    bins = {name: _frame(days, each) for name, each in histograms.items()}
    sums = pl.concat(
        day_sums(each).with_columns(segment=pl.lit(name)) for name, each in bins.items()
    )
    totals = sums.sort("day", "segment")
    arrivals = totals.filter(segment="all").select(
        "day",
        known_on=pl.lit(None, pl.Date),
        seen=pl.lit(1, pl.Int32),
        positives="positives",
        negatives=pl.col("rows") - pl.col("positives"),
    )
    costs = totals.with_columns(policy=pl.lit("in_use")).select(COSTS.names())
    night = Night("m", model, days[-1], {1: days[-1]}, dict.fromkeys(days, 1))
    return night, ModelHistory(totals.drop("cost"), arrivals, Archive(bins), costs)


def _frame(days, histograms):
    columns = {c: np.concatenate([getattr(h, c) for h in histograms]) for c in ("edge", *SUMS)}
    dates = np.repeat(np.array(days, "datetime64[D]"), [len(h) for h in histograms])
    return pl.DataFrame({"day": dates, **columns})


def day_sums(bins):
    flagged, counts = pl.col("edge") >= CUT, pl.col("rows", "labelled", "positives").cast(pl.Int64)
    sums = bins.group_by("day").agg(
        counts.sum(),
        counts.filter(flagged).sum().name.prefix("flagged_"),
        cost=pl.when(flagged).then("cost_fp").otherwise("cost_fn").sum(),
    )
    return sums.rename({"flagged_rows": "flagged"})


def after(history, found):
    """The history as the store would give it on the night after this evaluation."""
    walked = found.walked
    kept = [row for row in history.archive.advice if row["day"] < walked.first]
    return replace(
        history,
        archive=replace(history.archive, advice=(*kept, *walked.new_advice)),
        states=found.settlement.days,
        advice=walked.advice,
        costs=walked.costs,
        events=walked.events,
        incidents=found.incidents,
        last_incident=len(found.incidents),
    )


def detect(scenario, count, seed):
    """The incidents that the drift tests raise over ``count`` days."""
    return assess(*simulate(scenario, count, seed), TESTED).incidents
