"""How often a challenger is wrongly called better, how soon rightly, and what it adds to a run.

Every run is the real job on simulated rows. A night's verdict is worked out from the days that the
job priced up to then, by the function that the job calls.

Usage: python -m tests.benchmarks.challengers null|power|time RUNS
"""

import os
import sys
import tempfile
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


def nightly_verdicts(days, noise, seed):
    """The verdict after each settled day, and the challenger's mean share saved."""
    with tempfile.TemporaryDirectory() as folder, patch.object(challengers, "_WINDOWS", 99):
        project = Project(Path(folder))
        project.configure(threshold=0.09, challengers=V2)
        project.write("scores/a.parquet", two_models(days, ROWS, noise=noise, seed=seed))
        project.run(days - 1)
        with read_history(project.folder / "cutline-data") as database:
            priced = database.frame("FROM challenger_days ORDER BY day")
    verdicts = ["undecided"] * (days - priced.height)
    for count in range(1, priced.height + 1):
        seen = priced.head(count).tail(84)
        savings = (seen["cost_in_use"] - seen["cost"]).to_numpy()
        margin = 0.02 * seen["cost_in_use"].mean()
        verdicts.append(compare_paired(savings, seen["stakes"].mean(), margin).verdict)
    return verdicts, 1 - priced["cost"].sum() / priced["cost_in_use"].sum()


def null(runs):
    for seed in range(runs):
        verdicts, _ = nightly_verdicts(365, (1.0, 1.0), seed)
        print(seed, {name: verdicts.count(name) for name in sorted(set(verdicts))}, flush=True)


def power(runs):
    found = [nightly_verdicts(21, (1.0, 0.5), seed) for seed in range(runs)]
    days = [each.index("better") + 1 if "better" in each else np.inf for each, _ in found]
    print(f"{np.mean([s for _, s in found]):.1%} cheaper; better after {sorted(days)} days")


def timing(runs):
    """Processor seconds for a first run on 30 days of 100,000 rows."""
    rows = two_models(30, 100_000).with_columns(pl.col("label").cast(pl.Int8))
    for name, settings in [("alone", {}), ("challenged", {"challengers": V2})] * runs:
        with tempfile.TemporaryDirectory() as folder:
            project = Project(Path(folder))
            project.configure(threshold=0.09, **settings)
            project.write("scores/a.parquet", rows)
            before = sum(os.times()[2:4])
            assert project.cli("run").returncode == 0
            print(name, round(sum(os.times()[2:4]) - before, 2), flush=True)


if __name__ == "__main__":
    {"null": null, "power": power, "time": timing}[sys.argv[1]](int(sys.argv[2]))
