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


def one_day(number, rows, *, uuids=False):
    rng = np.random.default_rng([9, number])
    score, label = draw(rng, rows)
    ids = pl.Series(np.arange(rows) + number * rows)
    if uuids:
        digits = pl.Series([rng.bytes(16) for _ in range(rows)]).bin.encode("hex")
        ids = digits.str.replace(r"(.{8})(.{4})(.{4})(.{4})", "$1-$2-$3-$4-")
    since_midnight = np.sort(rng.integers(0, 86_400_000, rows)).astype("timedelta64[ms]")
    columns = {"id": ids, "time": np.datetime64(day(number), "ms") + since_midnight, "score": score}
    country = COUNTRIES.gather(rng.integers(8, size=rows))
    return pl.DataFrame(columns).with_columns(country=country, label=label.astype(np.int8))


def write_days(folder, numbers, rows):
    """A scores file and a shuffled outcomes file for each day, in Parquet."""
    for name in ("scores", "outcomes"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for number in numbers:
        frame = one_day(number, rows)
        frame.drop("label").write_parquet(folder / f"scores/{number:03}.parquet")
        outcomes = frame.select("id", "label").sample(fraction=1, shuffle=True, seed=number)
        outcomes.write_parquet(folder / f"outcomes/{number:03}.parquet")


def write_spread_days(folder, days, rows):
    """CSV with UUIDs. Each outcome comes 0 to 29 days after its score, in that day's file."""
    for name in ("scores", "outcomes"):
        (folder / name).mkdir(parents=True)
    outcomes = []
    for number in range(days):
        frame = one_day(number, rows, uuids=True)
        frame.drop("label").write_csv(folder / f"scores/{number:03}.csv")
        delay = np.random.default_rng(number).integers(30, size=rows)
        outcomes.append(frame.select("id", "label", arrives=number + delay))
    for (number,), part in pl.concat(outcomes).filter(pl.col("arrives") < days).group_by("arrives"):
        shuffled = part.drop("arrives").sample(fraction=1, shuffle=True, seed=number)
        shuffled.write_csv(folder / f"outcomes/{number:03}.csv")
