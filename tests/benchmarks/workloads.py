"""Simulated input files for the speed benchmarks."""

import numpy as np
import polars as pl

from tests.project import day
from tests.simulation import draw

COUNTRIES = pl.Series(["DE", "FR", "GB", "US", "ES", "IT", "NL", "PL"])
MODEL = """
[models.{name}]
cost_fn = 10
cost_fp = 1
threshold = 0.09
segments = ["country"]
scores.path = "{folder}scores"
outcomes.path = "{folder}outcomes"
"""
FRAUD = """
[models.m]
cost_fn = "amount"
cost_fp = 8
threshold = 0.075
weight = "weight"
max_flag_rate = 0.12
scores.path = "scores"

[models.m.outcomes]
path = "outcomes"
time = "reported_at"
all_positive = true
missing = "negative"
settle_days = 60
"""


def one_day(number, rows, *, uuids=False):
    rng = np.random.default_rng([9, number])
    score, label = draw(rng, rows)
    ids = pl.Series(np.arange(rows) + number * rows)
    if uuids:
        digits = pl.Series(np.frombuffer(rng.bytes(16 * rows), "V16").tolist()).bin.encode("hex")
        ids = digits.str.replace(r"(.{8})(.{4})(.{4})(.{4})", "$1-$2-$3-$4-")
    since_midnight = np.sort(rng.integers(0, 86_400_000, rows)).astype("timedelta64[ms]")
    columns = {"id": ids, "time": np.datetime64(day(number), "ms") + since_midnight, "score": score}
    country = COUNTRIES.gather(rng.integers(8, size=rows))
    return pl.DataFrame(columns).with_columns(country=country, label=label.astype(np.int8))


def write(frame, folder, name, number, kind="parquet"):
    (folder / name).mkdir(parents=True, exist_ok=True)
    getattr(frame, f"write_{kind}")(folder / f"{name}/{number:03}.{kind}")


def write_days(folder, days, rows):
    """A scores file and a shuffled outcomes file for each day, in Parquet."""
    for number in range(days):
        frame = one_day(number, rows)
        write(frame.drop("label"), folder, "scores", number)
        outcomes = frame.select("id", "label").sample(fraction=1, shuffle=True, seed=number)
        write(outcomes, folder, "outcomes", number)


def write_late_days(folder, days, rows, kind="parquet"):
    """UUIDs. Each outcome comes 0 to 29 days after its score, in that day's file."""
    waiting = []
    for number in range(days):
        frame = one_day(number, rows, uuids=True)
        write(frame.drop("label"), folder, "scores", number, kind)
        delay = np.random.default_rng(number).integers(30, size=rows)
        waiting = [*waiting[-29:], frame.select("id", "label", arrives=number + delay)]
        due = pl.concat(each.filter(arrives=number) for each in waiting).drop("arrives")
        write(due.sample(fraction=1, shuffle=True, seed=number), folder, "outcomes", number, kind)


def write_fraud_days(folder, days, rows):
    """The files of ``FRAUD``. One in 20 blocked payments is let through, and chargebacks lag."""
    waiting = []
    for number in range(days):
        rng, frame = np.random.default_rng([10, number]), one_day(number, rows, uuids=True)
        weight = np.where(frame["score"] < 0.075, 1.0, 20.0 * (rng.random(rows) < 0.05))
        frame = frame.with_columns(weight=weight, amount=rng.lognormal(4, 1, rows).round(2))
        write(frame.drop("label"), folder, "scores", number)
        frauds = frame.filter(pl.col("label") == 1, pl.col("weight") > 0)
        delay = pl.Series(rng.gamma(3, 6, frauds.height).clip(0, 59).astype(int))
        waiting.append(frauds.select("id", reported_at=pl.col("time") + pl.duration(days=delay)))
        due = pl.concat(waiting).filter(pl.col("reported_at").dt.date() == day(number))
        write(due, folder, "outcomes", number)
