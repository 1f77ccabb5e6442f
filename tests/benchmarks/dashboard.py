"""Callback times on 10 models of 8 segments and two years: python -m tests.benchmarks.dashboard

Each request is for a random page, model, segment and range of dates, over HTTP to the real server.
Give a folder as the argument to keep its store, which takes minutes to build, for the next time.
"""

import json
import random
import sys
import tempfile
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlencode

import numpy as np
import polars as pl

from cutline_dashboard.pages import PAGES
from tests.benchmarks.timing import night
from tests.benchmarks.workloads import COUNTRIES, one_day
from tests.dashboard.conftest import served
from tests.project import day

DAYS, ROWS_A_DAY, REQUESTS = 730, 5000, 280
MODEL = (
    '[models.m{}]\ncost_fn = {}\ncost_fp = 1\nsegments = ["country"]\nscores.path = "a.parquet"\n'
)


def build(folder):
    rows = pl.concat(one_day(number, ROWS_A_DAY) for number in range(DAYS))
    rows.with_columns(pl.col("time") - pl.duration(days=DAYS - 1)).write_parquet(
        folder / "a.parquet"
    )
    (folder / "cutline.toml").write_text("".join(MODEL.format(n, 5 + n) for n in range(10)))
    night(folder, 0)


def request(address, seed):
    rng, path = random.Random(seed), list(PAGES)[seed % len(PAGES)]
    values = {
        "model": f"m{rng.randrange(10)}",
        "segment": rng.choice(["all", f"country={rng.choice(COUNTRIES)}"]),
    }
    values |= rng.choice([{}, {"from": day(-rng.randrange(30, DAYS))}])
    outputs = [(name, "children") for name in ("page", "nav", "as-of", "controls")] + [
        ("shown", "data")
    ]
    inputs = [
        ("url", "pathname", path),
        ("url", "search", f"?{urlencode(values)}"),
        ("version", "data", ""),
    ]
    body = {
        "output": f"..{'...'.join('.'.join(each) for each in outputs)}..",
        "outputs": [{"id": name, "property": prop} for name, prop in outputs],
        "inputs": [{"id": name, "property": prop, "value": value} for name, prop, value in inputs],
        "state": [{"id": "shown", "property": "data"}, []],
        "changedPropIds": ["url.search"],
    }
    call = urllib.request.Request(
        f"{address}/_dash-update-component",
        json.dumps(body).encode(),
        {"Content-Type": "application/json"},
    )
    start = time.perf_counter()
    with urllib.request.urlopen(call) as response:
        assert b"This page failed" not in response.read()
    return 1000 * (time.perf_counter() - start)


def main(folder):
    if not (folder / "cutline-data").exists():
        build(folder)
    with served(SimpleNamespace(folder=folder)) as address:
        for viewers in (1, 10):
            with ThreadPoolExecutor(viewers) as pool:
                seeds = range(viewers * REQUESTS, (viewers + 1) * REQUESTS)
                times = np.array(list(pool.map(lambda seed: request(address, seed), seeds)))
            by_page = {
                path: round(np.quantile(times[n :: len(PAGES)], 0.95))
                for n, path in enumerate(PAGES)
            }
            print(
                f"{viewers} at once, no pause: median {np.median(times):.0f} ms, p95 "
                f"{np.quantile(times, 0.95):.0f} ms; p95 by page {by_page}"
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
