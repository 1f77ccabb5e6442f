"""How often a challenger is wrongly called better, how soon rightly, and what it adds to a run.

Every run is the real job on simulated rows. A night's verdict is worked out from the days that the
job priced up to then, by the function that the job calls.

Usage: python -m tests.benchmarks.challengers null|power|time RUNS
"""

import os
import sys
import tempfile
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl

from cutline.core.paired import compare_paired
from cutline.evaluate import challengers
from cutline.store.publish import read_history
from tests.policy.test_challengers import V2, two_models
from tests.project import Project

ROWS = 5000


def priced_days(days, noise, seed):
    with tempfile.TemporaryDirectory() as folder, patch.object(challengers, "_WINDOWS", 99):
        project = Project(Path(folder))
        project.configure(threshold=0.09, challengers=V2)
        project.write("scores/a.parquet", two_models(days, ROWS, noise=noise, seed=seed))
        project.run(days - 1)
        with read_history(project.folder / "cutline-data") as database:
            return database.frame("FROM challenger_days ORDER BY day")


def nightly_verdicts(priced):
    cost, ours, stakes = (priced[name].to_numpy() for name in ("cost", "cost_in_use", "stakes"))
    spans = (slice(max(0, end - 84), end) for end in range(1, priced.height + 1))
    return [
        compare_paired(ours[s] - cost[s], stakes[s].mean(), 0.02 * ours[s].mean()).verdict
        for s in spans
    ]


def null(runs):
    for seed in range(runs):
        priced = priced_days(365, (1.0, 1.0), seed)
        # The two scores are alike in law, so swapping them on random days gives more such years.
        pairs, rng, better = priced["cost", "cost_in_use"].to_numpy(), np.random.default_rng(0), 0
        for _ in range(100):
            cost, ours = rng.permuted(pairs, axis=1).T
            better += "better" in nightly_verdicts(priced.with_columns(cost=cost, cost_in_use=ours))
        print(seed, Counter(nightly_verdicts(priced)), f"swapped: {better} of 100", flush=True)


def power(runs):
    for seed in range(runs):
        priced = priced_days(21, (1.0, 0.5), seed)
        verdicts = ["undecided"] * (21 - priced.height) + nightly_verdicts(priced)
        days = verdicts.index("better") + 1 if "better" in verdicts else "over 21"
        share = 1 - priced["cost"].sum() / priced["cost_in_use"].sum()
        print(f"{share:.1%} cheaper; better after {days} settled days", flush=True)


def timing(runs):
    """Processor seconds for a first run on 30 days of 100,000 rows."""
    rows = two_models(30, 100_000).with_columns(pl.col("label").cast(pl.Int8))
    for name, settings in [("alone", {}), ("challenged", {"challengers": V2})] * runs:
        with tempfile.TemporaryDirectory() as folder:
            project = Project(Path(folder))
            project.configure(threshold=0.09, **settings)
            project.write("scores/a.parquet", rows)
            before = sum(os.times()[:4])
            assert project.cli("run").returncode == 0
            print(name, round(sum(os.times()[:4]) - before, 2), flush=True)


if __name__ == "__main__":
    parts = {"null": (null, 3), "power": (power, 9), "time": (timing, 3)}
    for part, runs in (parts[name] for name in sys.argv[1:2] or parts):
        part(int(sys.argv[2]) if sys.argv[2:] else runs)
