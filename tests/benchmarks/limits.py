"""Input at and past each stated limit, under a cap on memory and time."""

import sys
import tempfile
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

from tests.benchmarks.timing import timed
from tests.project import Project, simulated_days

# The cap is on memory reserved, of which the allocators use under half.
CAPPED_RUN = ["prlimit", f"--data={4 * 10**9}", "timeout", 60]
CAPPED_RUN += [sys.executable, "-m", "cutline", "run"]
ROWS = simulated_days(7, 100_000)


def cycle(size):
    return pl.int_range(pl.len()) % size


def segments(project, extra):
    project.configure(segments=["shop"])
    shop = cycle(1000 + extra).cast(pl.String).str.pad_end(500, "x")
    project.write("scores/a.parquet", ROWS.with_columns(shop=shop))


def labels(project, extra):
    project.configure(outcomes={"positive": "1", "negative": "0"})
    label = pl.when(pl.int_range(pl.len()) < 1000 + extra).then(cycle(2000)).otherwise("label")
    project.write("scores/a.csv", ROWS.with_columns(label=label))


def columns(project, extra):
    filler = pl.DataFrame(np.zeros((2000, 10_000 + extra - ROWS.width), np.int8))
    project.write("scores/a.csv", ROWS.head(2000).hstack(filler))


def line(project, extra):
    title = "x" * (1_000_000 + extra)
    project.write("scores/a.csv", f"{title}\n" * 49 + ROWS.write_csv())


def dates(project, extra):
    first, last = date(1700 - extra, 1, 1), date(2200 + extra, 1, 1)
    time = pl.when(cycle(2) == 0).then(first).otherwise(last)
    project.write("scores/a.csv", ROWS.with_columns(time=time))


def sizes(project, extra):
    project.configure(score_kind="rank", cost_fn="size", weight="size")
    size = 1e15 * (1 + extra)
    project.write("scores/a.parquet", ROWS.with_columns(pl.col("score") * size, size=size))


def main():
    for write in (segments, labels, columns, line, dates, sizes):
        with tempfile.TemporaryDirectory() as folder:
            at, past = Project(Path(folder) / "at"), Project(Path(folder) / "past")
            write(at, 0)
            write(past, 1)
            within = timed(*CAPPED_RUN, cwd=at.folder)
            refused = timed(*CAPPED_RUN, cwd=past.folder, expect=1)
            assert "was refused" in past.notices()
        print(f"{write.__name__}: {within} at the limit, {refused} to refuse", flush=True)


if __name__ == "__main__":
    main()
