"""Flagging that blocks or prevents outcomes, declared and not, against simulated truth."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import cutline
from cutline.core.effect import step_at
from cutline.core.scale import Scale
from tests.project import day
from tests.simulation import EVERY_SHAPE, draw, histogram
from tests.worlds import CHURN, World, above

COSTS = {"cost_fn": 300, "cost_fp": 20}
SILENCE = {"missing": "negative", "settle_days": 1}


def blocked(rows, cut):
    return rows.with_columns(label=pl.when(~above(cut), pl.col("would")).then(1))


def test_a_treatment_at_its_best_cut_is_kept(project):
    project.write("scores/a.parquet", CHURN.treated(CHURN.draw(45), 0.222))
    project.configure(**COSTS, prevents=0.3, threshold=0.222)
    status = project.run(44)
    assert (status.recommended.advice, status.incidents, status.warnings) == ("keep", [], [])
    assert status.recommended.low < 2 / 9 < status.recommended.high
    assert abs(status.calibration.gap) < 0.005
    assert status.costs.cost / 28 == pytest.approx(CHURN.truth(0.222)[0], rel=0.02)


@pytest.mark.parametrize("cost_tp", [0, 230])
def test_a_treatment_that_nobody_declared_gets_no_advice(project, cost_tp):
    project.write(
        "scores/a.parquet",
        CHURN.treated(CHURN.draw(20), 0.222).with_columns(g=pl.col("id") % 40 > 0),
    )
    project.configure(**COSTS, cost_tp=cost_tp, threshold=0.222, segments=["g"])
    status = project.run(19)
    assert "set prevents" in status.recommended.reason
    assert "at 0.222" in status.recommended.reason
    every = [status, *status.segments.values()]
    assert {each.recommended.reason_code for each in every} == {"undeclared_step"}
    assert status.incidents == []


@pytest.mark.slow
@pytest.mark.parametrize("start", [0.1, 0.222, 0.45])
@pytest.mark.thorough
def test_following_the_advice_each_night_ends_at_the_best_cut_and_stays(project, start):
    project.configure(**COSTS, prevents=0.3, threshold=start, window_days=14)
    cut, cuts = start, []
    for night in range(32):
        project.write(f"scores/{night}.parquet", CHURN.treated(CHURN.draw([night]), cut))
        advice = project.run(night).recommended
        if advice.advice == "move":
            cutline.apply("m", project.config, start=day(night + 1))
            cut = advice.threshold
        cuts.append(cut)
    assert len(set(cuts)) <= 2
    assert max(CHURN.truth(cut)[0] for cut in cuts[5:]) < 1.01 * CHURN.best()
    assert project.table("incidents").filter(pl.col("kind") != "excess_cost").is_empty()


@pytest.mark.parametrize(("truth", "off"), [(0.3, False), (0.55, True), (0.1, True)])
def test_a_hold_out_measures_the_effect(project, truth, off):
    world = replace(CHURN, prevents=truth)
    project.write("scores/a.parquet", world.treated(world.draw(20), 0.222, hold_out=0.15))
    decision = {"column": "action", "flag": "offer"}
    project.configure(**COSTS, prevents=0.3, threshold=0.222, decision=decision)
    status = project.run(19)
    assert status.effect.low < truth < status.effect.high < status.effect.low + 0.15
    assert status.effect.off == off == any("set prevents" in each for each in status.warnings)


def test_a_hold_out_can_be_named_by_its_weights_alone():
    rows = CHURN.treated(CHURN.draw(40), 0.222, hold_out=0.2)
    weight = pl.when(~above(0.222)).then(1).when(action="offer").then(0).otherwise(5)
    result = cutline.analyze(
        rows.with_columns(w=weight), **COSTS, prevents=0.3, threshold=0.222, weight="w"
    )
    assert (result.recommended.advice, result.effect.off) == ("keep", False)
    assert result.current.cost / 40 == pytest.approx(CHURN.truth(0.222)[0], rel=0.02)


def test_a_wrong_share_is_noticed_without_a_hold_out():
    world = replace(CHURN, prevents=0.6)
    rows = world.treated(world.draw(20), 0.222)
    [warning] = cutline.analyze(rows, **COSTS, prevents=0.3, threshold=0.222).warnings
    assert float(warning.split("about ")[1][:4]) == pytest.approx(0.6, abs=0.06)


@pytest.mark.parametrize("declared", [True, False])
def test_what_blocked_rows_cost_is_null_with_a_reason(project, declared):
    rows = World().draw(12)
    project.write("scores/a.parquet", blocked(rows, 0.091))
    project.configure(threshold=0.091, blocks=declared, outcomes=SILENCE)
    status, daily = project.run(11), project.daily()
    unknown = daily.select("tp", "fp", "precision", "recall", "cost", "cost_naive", "best_cost")
    assert unknown.count().sum_horizontal().item() == 0
    assert set(daily["null_reason"]) == {
        "flagged rows get no outcome, so what they cost is unknown"
    }
    assert daily["cost_unflagged"].sum() == 10 * rows.filter(~above(0.091))["would"].sum()
    assert (status.recommended.advice, status.costs, status.incidents) == ("keep", None, [])
    assert any("blocks = true" in each for each in status.warnings) != declared


@pytest.mark.parametrize("sample", [True, False])
def test_overrides_of_a_block_are_priced_but_learnt_from_only_by_weight(project, sample):
    rows, world = World(rows=6000).draw(20), World(rows=6000)
    # An analyst lets through rows that look good, where a sample is blind to the outcome.
    through = pl.col("dice") < (0.1 if sample else pl.when("would").then(0.01).otherwise(0.3))
    declined = above(0.03) & ~through
    rows = rows.with_columns(
        action=pl.when(declined).then(pl.lit("no")).otherwise(pl.lit("yes")),
        label=pl.when(~declined, pl.col("would")).then(1),
        w=pl.when(declined).then(0).when(above(0.03)).then(10).otherwise(1),
    )
    project.write("scores/a.parquet", rows)
    decision, weight = {"column": "action", "flag": "no"}, {"weight": "w"} if sample else {}
    project.configure(threshold=0.03, blocks=True, decision=decision, outcomes=SILENCE, **weight)
    status = project.run(20)
    passed = rows.filter(above(0.03), action="yes")["would"]
    assert status.overrides.rows == status.overrides.priced == len(passed)
    assert status.overrides.cost == pytest.approx(10 * passed.sum() - (~passed).sum())
    if sample:
        assert status.recommended.low < 1 / 11 < status.recommended.high
        assert status.costs.cost / 20 == pytest.approx(world.truth(0.03)[0], rel=0.1)
    else:
        assert (status.recommended.reason_code, status.blind) == ("blind", True)


@pytest.mark.parametrize("effect", [{"prevents": 0.3}, {"blocks": True}])
def test_young_days_allow_for_the_effect_too(project, effect):
    world = CHURN if "prevents" in effect else replace(CHURN, prevents=0, cost_fn=70)
    rows = world.treated(world.draw(70), 0.222)
    positives = rows.filter("label", ~above(0.222) | ("prevents" in effect))
    late = pl.duration(days=(pl.col("dice") * 20).cast(pl.Int64))
    project.write("scores/a.parquet", rows.select("id", "time", "score"))
    reports = positives.select("id", known=pl.col("time") + late, label=1)
    project.write("outcomes/a.parquet", reports.filter(pl.col("known") <= day(69)))
    outcomes = {"path": "outcomes", "time": "known", "missing": "negative", "settle_days": 20}
    project.configure(
        cost_fn=world.cost_fn, cost_fp=20, threshold=0.222, outcomes=outcomes, **effect
    )
    status = project.run(69)
    assert (status.recommended.advice, status.recommended.provisional) == ("keep", True)
    assert abs(status.nowcast.calibration.gap) < 0.005
    assert project.table("incidents").is_empty()


def test_the_step_is_found_where_it_is_and_not_elsewhere():
    rng = np.random.default_rng(0)
    for shape in EVERY_SHAPE:
        for cut in (0.05, 0.091, 0.2):
            assert step_at(histogram(*draw(rng, 50_000, shape), 10, 1), Scale(), cut) is None, shape
    for seed in range(5):
        rows = CHURN.treated(CHURN.draw(15, seed), 0.222)
        bins = histogram(rows["score"].to_numpy(), rows["label"].to_numpy(), 10, 1)
        assert step_at(bins, Scale(), 0.222).fall == pytest.approx(0.3, abs=0.1)
