"""Every command and Python call, on small and large input: python -m tests.benchmarks.commands

The input is unlike that of the speed benchmark: gzipped CSV, random numbers as ids, a few rows
sent twice, two segment columns, costs by amount, and outcomes that are dated and late.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from tests.benchmarks.timing import cutline, timed
from tests.benchmarks.workloads import one_day
from tests.project import day

DAYS, SIZES = 60, (500, 100_000)
SETTINGS = """
[models.m]
cost_fn = "amount"
cost_fp = 6
threshold = 0.1
segments = ["country", "channel"]
scores.path = "scores"
outcomes = { path = "outcomes", time = "known_at", settle_days = 14 }
"""
COSTS = "--cost-fn", "amount", "--cost-fp", 6
COMMANDS = [
    ("init", "scores", "outcomes", *COSTS, "--settle-days", 14, "--config", "new.toml"),
    ("check", "--as-of", day(DAYS - 1)),
    ("run", "--as-of", day(DAYS - 1)),
    ("run", "--as-of", day(DAYS)),
    ("status",),
    ("status", "--json"),
    ("incidents",),
    ("policy", "m"),
    ("export", "daily", "--output", "daily.csv"),
    ("export", "histograms", "--output", "histograms.parquet"),
    ("report",),
    ("analyze", "all.csv", *COSTS),
    ("accept", "m"),
    ("apply", "m", "--threshold", 0.08, "--from", day(DAYS + 1)),
    ("forget", "scores/030.csv.gz", "--yes"),
]
CALLS = [
    f"run(as_of=date.fromisoformat('{day(DAYS)}'))",
    "History().status()",
    "History().table('daily')",
    "policy('m')",
    "analyze('all.csv', cost_fn='amount', cost_fp=6)",
]


def days_of(rows):
    """Each day's scores, and the outcomes that become known on it."""
    waiting = []
    for number in range(DAYS + 1):
        rng = np.random.default_rng([11, number])
        frame = one_day(number, rows).with_columns(
            id=rng.integers(2**62, size=rows),
            channel=rng.choice(["web", "app", "shop"], rows),
            amount=rng.lognormal(3.5, 1, rows).round(2),
            known_at=pl.col("time") + pl.duration(days=pl.Series(rng.integers(10, size=rows))),
        )
        waiting = [*waiting[-10:], frame.select("id", "label", "known_at")]
        due = pl.concat(waiting).filter(pl.col("known_at").dt.date() == day(number))
        yield pl.concat([frame, frame.head(3)]).drop("known_at"), due


def measure(folder, rows):
    (folder / "cutline.toml").write_text(SETTINGS)
    days = list(days_of(rows))
    pl.concat(scores for scores, _ in days).write_csv(folder / "all.csv")

    def deliver(number):
        scores, outcomes = days[number]
        for name, frame in (("scores", scores.drop("label")), ("outcomes", outcomes)):
            (folder / name).mkdir(exist_ok=True)
            frame.write_csv(folder / f"{name}/{number:03}.csv.gz", compression="gzip")

    for number in range(DAYS):
        deliver(number)
    for command in COMMANDS:
        if command == ("run", "--as-of", day(DAYS)):
            deliver(DAYS)
        print(f"  {' '.join(map(str, command[:3]))}: {cutline(folder, *command)}", flush=True)
    for call in CALLS:
        code = f"from datetime import date; import cutline; cutline.{call}"
        print(f"  {call}: {timed(sys.executable, '-c', code, cwd=folder)}", flush=True)


if __name__ == "__main__":
    for size in map(int, sys.argv[1:] or SIZES):
        print(f"{DAYS} days of {size:,} rows")
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(scratch), size)
