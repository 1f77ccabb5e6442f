"""Simulated worlds whose outcomes come late, as input files or as a history in memory."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from cutline.core.arrays import expit
from cutline.core.histogram import SUMS
from cutline.core.nowcast import Reports
from cutline.evaluate.inputs import COSTS, ModelHistory, Night
from cutline.job import assess
from cutline.settings import Model
from tests.detector import CUT, Archive, day_sums
from tests.project import START, day
from tests.simulation import EDGES, MEAN, SPREAD

STATISTICAL = ("drift", "gap", "ranking", "excess", "losses")


def lognormal(median=14, spread=0.7):
    return lambda rng, rows: rng.lognormal(np.log(median), spread, rows.height)


def real_delays(offset=0):
    """Each day's delays are drawn from one day of the German hospitalisation reports."""
    path = Path(os.environ["CUTLINE_REAL_DATA"]) / "delays/reporting_delays.csv"
    shares = pl.read_csv(path).drop("day").to_numpy().cumsum(axis=1)[:448]
    shares = shares / shares[:, -1:]

    def delays(rng, rows):
        own = shares[(rows["day"].to_numpy() + offset) % len(shares)]
        return (own < rng.random((rows.height, 1))).sum(axis=1).astype(float)

    return delays


def by_review(rng, rows):
    """Flagged positives are found at once, and those of one segment take longest."""
    typical = np.where(rows["score"] >= CUT, 1, np.where(rows["g"] == 0, 12, 5))
    return typical * rng.lognormal(0, 0.5, rows.height)


def weekdays(night):
    return night + np.where(night % 7 >= 5, 7 - night % 7, 0)


def weekly(night):
    return night + -night % 7


def stalls(night):
    """Nothing comes for six days each quarter, and then the backlog does."""
    return np.where(night % 91 < 6, night - night % 91 + 6, night)


@dataclass(frozen=True)
class World:
    """Rows whose odds move by ``shift`` from the day ``change``, in the segments ``only``.

    ``delay`` draws the days that positives take, and ``feed`` holds a report back to a later
    night. With ``negatives`` they are reported too. From ``change``, reports come ``quicker`` by
    that factor, for new rows or with ``backlog`` for all, and ``attack`` rows a day are large
    frauds that score like any others. Flagged rows are let through one time in ``sample``.
    ``bands`` has each day on which a review cut and a cut come into force, beginning with day 0.
    Reviews find four positives in five at once.
    """

    rows: int = 5000
    segments: int = 0
    change: int = 130
    until: int = 10**6
    shift: float = 0.0
    only: tuple = ()
    wobble: float = 0.0
    delay: object = lognormal()
    feed: object = lambda night: night
    negatives: object = None
    quicker: float = 1.0
    backlog: bool = False
    amounts: bool = False
    attack: int = 0
    sample: int = 0
    mean: float = MEAN
    settle_days: int | None = 60
    bands: tuple = ()

    def draw(self, days, seed):
        """Every row, with its true label and the number of the ``night`` it is reported on."""
        rng, size = np.random.default_rng(seed), days * self.rows
        number, x = np.repeat(np.arange(days), self.rows), rng.normal(self.mean, SPREAD, size)
        group = rng.integers(max(self.segments, 1), size=size)
        changed = (number >= self.change) & (number < self.until)
        changed &= np.isin(group, self.only) if self.only else True
        odds = x + self.shift * changed + rng.normal(0, self.wobble, days)[number]
        label = rng.random(size) < expit(odds)
        amount = 10 * rng.lognormal(-0.28, 0.75, size) if self.amounts else np.full(size, 10.0)
        attacked = changed & (
            rng.random(size) < self.attack / self.rows / max(changed[-self.rows :].mean(), 1e-9)
        )
        amount[attacked] = rng.lognormal(3.0, 0.5, attacked.sum())
        weight, (low, cut) = np.ones(size), self._cuts(number)
        if self.sample:
            through = rng.random(size) < 1 / self.sample
            weight = np.where(expit(x) >= cut, self.sample * through, 1.0)
        columns = {"score": expit(x), "label": label | attacked, "amount": amount, "weight": weight}
        rows = pl.DataFrame({"id": np.arange(size), "day": number, "g": group, **columns})
        rows = rows.with_columns(night=self._nights(rng, rows))
        if not self.bands:
            return rows
        found = label & (low <= expit(x)) & (expit(x) < cut) & (rng.random(size) < 0.8)
        return rows.with_columns(night=pl.when(pl.Series(found)).then("day").otherwise("night"))

    def _cuts(self, number):
        starts, *cuts = np.transpose(self.bands or [(0, CUT, CUT)])
        return [each[np.searchsorted(starts, number, side="right") - 1] for each in cuts]

    def _nights(self, rng, rows):
        nights = np.full(rows.height, np.nan)
        for label, delay in ((True, self.delay), (False, self.negatives)):
            chosen = (rows["label"] == label) & (rows["weight"] > 0)
            if delay:
                number, took = (
                    rows["day"].filter(chosen).to_numpy(),
                    delay(rng, rows.filter(chosen)),
                )
                start = np.maximum(self.change - number, 0)
                hurried = (took > start) if self.backlog else (start == 0)
                took = np.where(hurried, start + (took - start) / self.quicker, took)
                whole = (number + took + rng.random(len(took))).astype(int)
                nights[chosen.to_numpy()] = self.feed(whole)
        return pl.Series(nights, nan_to_null=True).cast(pl.Int64)

    def settings(self, **overrides):
        outcomes = {"path": "outcomes", "time": "known", "settle_days": self.settle_days}
        outcomes |= {} if self.negatives else {"missing": "negative"}
        return {
            "cost_fn": "amount" if self.amounts else 10,
            "cost_fp": 1,
            "threshold": CUT,
            "segments": ["g"] if self.segments else [],
            **({"weight": "weight"} if self.sample else {}),
            "outcomes": {name: value for name, value in outcomes.items() if value is not None},
            **self._banded(),
            **overrides,
        }

    def _banded(self):
        if not self.bands:
            return {}
        first, *changes = (
            {"from": day(start), "threshold": cut, "review": {"threshold": low}}
            for start, low, cut in self.bands
        )
        review = first["review"] | {"cost": 0.3, "catches": 0.8, "capacity": self.rows // 15}
        cuts = {"threshold": first["threshold"], "review": review, "changes": changes}
        return cuts | {"blocks": bool(self.sample)}


def write_nights(project, rows, first, last, by="night"):
    """Add the files that come on these nights."""
    scores = rows.filter(pl.col("day").is_between(first, last))
    scores = scores.select("id", "score", "amount", "weight", "g", time=_date("day"))
    outcomes = rows.filter(pl.col(by).is_between(first, last))
    project.write(f"scores/{first}.parquet", scores)
    if outcomes.height:
        project.write(
            f"outcomes/{first}.parquet", outcomes.select("id", "label", known=_date("night"))
        )


def backfill(world, rows, **settings):
    """What a first run on the last day makes of these rows, by the job's own evaluation."""
    model = Model(**world.settings(**settings), scores={"path": "-"})
    last = rows["day"].max()
    days = [day(number) for number in range(last + 1)]
    night = Night("m", model, days[-1], {1: days[-1]}, dict.fromkeys(days, 1))
    return assess(night, _history(world, rows, last), STATISTICAL)


def _history(world, rows, last):
    """The slow, obvious twin of the reduction."""
    silence, known = None if world.negatives else False, pl.col("night") <= last
    rows = rows.with_columns(
        label=pl.when(known).then("label").otherwise(silence),
        known_on=pl.when(known).then(_date("night")),
        day=_date("day"),
        edge=EDGES[np.searchsorted(EDGES, rows["score"].to_numpy(), side="right") - 1],
    )
    parts = {"all": rows}
    if world.segments:
        parts |= {f"g={g}": part for (g,), part in rows.partition_by("g", as_dict=True).items()}
    bins = {name: _bins(part) for name, part in parts.items()}
    totals = pl.concat(day_sums(each).with_columns(segment=pl.lit(n)) for n, each in bins.items())
    totals = totals.sort("day", "segment").with_columns(reviewed=0)
    arrivals = rows.drop_nulls("known_on").group_by("day", "known_on")
    arrivals = arrivals.agg(positives=pl.sum("label"), negatives=(~pl.col("label")).sum())
    archive = replace(Archive(bins), reports={name: _reports(part) for name, part in parts.items()})
    costs = totals.with_columns(policy=pl.lit("in_use")).select(COSTS.names())
    return ModelHistory(totals.drop("cost"), arrivals.with_columns(seen=1), archive, costs)


def _bins(rows):
    weight, label = pl.col("weight"), pl.col("label").cast(pl.Float64)
    yes, no, miss = weight * label, weight * (1 - label), weight * label * pl.col("amount")
    sums = [label.is_null() | True, label.is_not_null(), label, weight, yes, no, yes**2, no**2]
    sums += [weight * pl.col("score"), miss, no, 0 * no, 0 * no, miss**2, no**2]
    named = {name: each.sum().cast(pl.Float64) for name, each in zip(SUMS, sums, strict=True)}
    return rows.group_by("day", "edge").agg(**named).sort("day", "edge")


def _reports(rows):
    weight, miss = pl.col("weight"), pl.col("weight") * pl.col("amount")
    sums = [weight >= 0, weight, weight**2, miss, 0 * miss, miss**2, weight, 0 * miss, weight**2]
    named = {name: each.sum() for name, each in zip(Reports.SUMS, sums, strict=True)}
    groups = rows.filter(pl.col("label").fill_null(True)).group_by("day", "edge", "known_on")
    return groups.agg(**named).with_columns(seen=pl.when(pl.col("known_on").is_not_null()).then(1))


def _date(number):
    return pl.lit(START) + pl.duration(days=number)
