"""The manual's recipes, run as they are written, on simulated rows."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import cutline
from tests.project import day
from tests.worlds import CHURN, World, above

pytestmark = pytest.mark.slow

MANUAL = (Path(__file__).parents[2] / "docs/getting-started.md").read_text()


def recipe(model):
    return re.search(rf"```toml\n(\[models\.{model}\].*?)```", MANUAL, re.DOTALL)[1]


@pytest.mark.thorough
def test_fraud_with_blocked_payments(project):
    world = World(rows=2000, mean=-3.6, countries={"DE": (1, -0.5), "BR": (1, 0.5), "US": (2, 0)})
    rows, high = world.draw(90), above({"DE": 0.55, "BR": 0.3, "US": 0.4})
    declined, reviewed = high & (pl.col("dice") >= 0.05), ~high & above(0.06)
    rows = rows.with_columns(
        amount=np.random.default_rng(0).lognormal(4, 0.7, rows.height),
        action=pl.when(declined)
        .then(pl.lit("decline"))
        .when(reviewed)
        .then(pl.lit("manual"))
        .otherwise(pl.lit("approve")),
        weight=pl.when(declined).then(0).when(high).then(20).otherwise(1),
        reported_at=pl.col("time") + pl.duration(days=(pl.col("luck") ** 2 * 60).cast(pl.Int64)),
    )
    frauds = rows.filter("would", ~declined, pl.col("reported_at") <= day(89))
    project.write("scores/a.parquet", rows.drop("would", "reported_at"))
    project.write("chargebacks/a.csv", frauds.select("id", "reported_at"))
    project.config.write_text(recipe("fraud"))
    status = project.run(89)
    advice = status.recommended
    assert (status.errors, advice.advice, advice.reason_code) == ([], "move", "breaks_limit")
    assert [each.topic for each in status.incidents] == ["review_capacity"]
    cutline.apply("fraud", project.config, start=day(90))
    status = project.run(89)
    cuts = {name: status.segments[f"country={name}"].threshold for name in world.countries}
    assert 170 < world.truth(cuts, status.review_threshold)[2] <= 200
    assert cuts["BR"] < cuts["DE"]
    assert status.recommended.advice == "keep"


def test_churn_with_an_offer(project):
    rows = CHURN.treated(CHURN.draw(20), 0.222, hold_out=0.1)
    project.write("scores/a.csv", rows.select("id", "time", "score", "action", churned="label"))
    project.config.write_text(recipe("churn"))
    status = project.run(19)
    assert (status.recommended.advice, status.warnings) == ("keep", [])
    assert status.effect.low < 0.3 < status.effect.high
    assert "flagging prevents" in " ".join(project.cli("status").stdout.split())
