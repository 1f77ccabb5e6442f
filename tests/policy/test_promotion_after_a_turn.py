"""A challenger's cuts and its promotion, where an attack has ended on days that are still young."""

import numpy as np
import polars as pl
import pytest

import cutline
from cutline.core.arrays import expit, logit
from tests.policy.test_challengers import V2, two_models
from tests.project import day

ENDED = 22


def run_after_an_attack(project, settle_days):
    """The odds are six times those of the scores until the attack ends, and then as scored."""
    rows, rng = two_models(34, 800), np.random.default_rng(2)
    attack = np.log(6) * (rows["time"] < day(ENDED)).to_numpy()
    positive = rng.random(rows.height) < expit(logit(rows["v2"].to_numpy()) + attack)
    delays = pl.Series(rng.integers(0, 8, rows.height))
    reports = rows.with_columns(at=pl.col("time") + pl.duration(days=delays)).filter(positive)
    late = {"path": "outcomes", "time": "at", "missing": "negative", "settle_days": settle_days}
    project.configure(threshold=0.02, window_days=10, challengers=V2, outcomes=late)
    project.write("scores/a.parquet", rows.drop("label"))
    project.write(
        "outcomes/a.parquet", reports.filter(pl.col("at") <= day(33)).select("id", "at", label=True)
    )
    return project.run(33)


def test_cuts_from_before_a_turn_are_not_applied_and_a_promotion_keeps_the_turn(project):
    status = run_after_an_attack(project, settle_days=14)
    found, turn = status.challengers["v2"], status.nowcast.first_day
    assert abs((turn - day(ENDED)).days) <= 1
    assert (found.verdict, found.advised, found.changed_on) == ("better", False, turn)
    assert "--promote" not in project.verdict()
    with pytest.raises(cutline.CutlineError, match=f"changed on {turn}"):
        cutline.apply("m", project.config, promote="v2", start=day(34))
    cutline.apply("m", project.config, promote="v2", threshold=0.5, start=day(34))
    status = project.run(33)
    assert status.nowcast.first_day == turn
    assert status.recommended.threshold == pytest.approx(1 / 11, rel=0.35)


def test_a_challengers_cuts_rest_on_the_days_that_have_settled_since_a_turn(project):
    found = run_after_an_attack(project, settle_days=8).challengers["v2"]
    assert abs((found.history_from - day(ENDED)).days) <= 1
    assert found.threshold == pytest.approx(1 / 11, rel=0.35)
