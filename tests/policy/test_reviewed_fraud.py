"""Simulated fraud with blocks and a review band, whose cuts are moved as advised on day 60."""

import numpy as np
import polars as pl
import pytest

from cutline.core.arrays import expit
from tests.project import START, Project, day

ROWS, MOVED, LAST = 2000, 60, 89
OLD, NEW = (0.5, 0.15), (0.16, 0.076)
MISS, ALARM, REVIEW, CATCHES = 90, 10, 3, 0.8


@pytest.fixture(scope="module")
def fraud(tmp_path_factory):
    """Reviewers report the frauds that they catch at once. The others take about ten days."""
    rng, size = np.random.default_rng(0), ROWS * (LAST + 1)
    number, score = np.arange(size) // ROWS, expit(rng.normal(-4.6, 1.7, size))
    cut, review = np.where(number < MOVED, np.array(OLD)[:, None], np.array(NEW)[:, None])
    caught = (score >= review) & (rng.random(size) < CATCHES)
    night = number + ~caught * rng.lognormal(np.log(10), 0.4, size).astype(int)
    reported = (rng.random(size) < score) & (score < cut) & (night <= LAST)
    time, known = (pl.lit(START) + pl.duration(days=pl.Series(each)) for each in (number, night))
    rows = pl.DataFrame({"id": np.arange(size), "score": score}).with_columns(
        time=time, known=known
    )

    project = Project(tmp_path_factory.mktemp("fraud"))
    project.write("scores/a.parquet", rows.drop("known"))
    project.write("outcomes/a.parquet", rows.filter(reported).select("id", "known"))
    outcomes = {"path": "outcomes", "time": "known", "all_positive": True}
    project.configure(
        cost_fn=MISS,
        cost_fp=ALARM,
        threshold=OLD[0],
        review={"threshold": OLD[1], "cost": REVIEW, "catches": CATCHES, "capacity": 135},
        blocks=True,
        window_days=14,
        outcomes=outcomes | {"missing": "negative", "settle_days": 25},
        changes=[{"from": day(MOVED), "threshold": NEW[0], "review": {"threshold": NEW[1]}}],
    )
    project.run(LAST)
    return project


def test_rows_that_are_newly_reviewed_are_reported_sooner_and_that_is_no_drift(fraud):
    assert fraud.table("incidents").filter(pl.col("raised_on") >= day(MOVED)).is_empty()
    advice = fraud.table("advice").filter(pl.col("as_of") >= day(MOVED))
    assert set(advice["advice"]) == {"keep"}
