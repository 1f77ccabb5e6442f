"""Advice as the nightly job stores it."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import cutline
from tests.project import Project, day, simulated_days

COSTS = {"cost_fn": 10, "cost_fp": 1}


def cost(rows, cut):
    flagged = rows["score"] >= cut
    return 10 * (rows["label"] & ~flagged).sum() + (~rows["label"] & flagged).sum()


def test_each_day_is_priced_at_advice_that_had_settled_before_it(project):
    rows = simulated_days(20, 1000)
    project.write("scores/a.parquet", rows)
    project.configure(outcomes={"settle_days": 3})
    status = project.run(19)
    daily = project.daily()
    assert daily["cost_recommended"].head(4).null_count() == 4
    for number in range(4, 20):
        advised = daily["recommended"][number - 4]
        assert daily["cost_recommended"][number] == cost(rows.filter(time=day(number)), advised)
    walked = daily.filter("settled").drop_nulls("cost_recommended")
    assert (
        status.walk_forward.against_naive
        == (walked["cost_naive"] - walked["cost_recommended"]).sum()
    )
    assert status.walk_forward.assumed


def test_a_day_seen_to_settle_late_is_not_used_before_then(project):
    rows = simulated_days(6, 1000)
    project.configure(outcomes={"path": "outcomes"})
    project.write("scores/a.parquet", rows.drop("label"))
    project.run(5)
    project.write("outcomes/a.parquet", rows.select("id", "label"))
    project.run(6)
    daily = project.daily()
    assert daily["settled_on"].to_list() == [day(6)] * 6
    assert daily["cost_recommended"].null_count() == 6


def test_night_by_night_advice_equals_a_backfill(project, tmp_path):
    rows = simulated_days(14, 800).with_columns(g=pl.col("id") % 2)
    backfill = Project(tmp_path / "backfill")
    for each in (project, backfill):
        each.configure(window_days=5, segments=["g"], threshold=0.2, outcomes={"settle_days": 2})
    for number in range(14):
        project.write(f"scores/{number}.parquet", rows.filter(time=day(number)))
        nightly = project.run(number)
    backfill.write("scores/all.parquet", rows)
    assert backfill.run(13).recommended.threshold == nightly.recommended.threshold
    for table in ("daily", "calibration"):
        frames = [
            each.table(table).drop("settled_on_assumed", strict=False)
            for each in (project, backfill)
        ]
        assert_frame_equal(*frames, rel_tol=1e-4)


def test_binned_history_is_close_to_the_exact_figures(project):
    rows = simulated_days(10, 5000, shape="wavy")
    project.write("scores/a.parquet", rows)
    binned, exact = project.run().calibration, cutline.analyze(rows, **COSTS).calibration
    for name in ("brier", "gap", "unc"):
        assert getattr(binned, name) == pytest.approx(getattr(exact, name), abs=1e-5)
    for name in ("log_loss", "mcb", "dsc", "auc"):
        assert getattr(binned, name) == pytest.approx(getattr(exact, name), abs=2e-4)
    for name in ("ece", "average_precision"):
        assert getattr(binned, name) == pytest.approx(getattr(exact, name), abs=3e-3)
    assert binned.cost_dsc == pytest.approx(exact.cost_dsc, abs=0.005 * exact.cost_unc)


def test_provisional_cost_foretells_the_real_one(project):
    rows = simulated_days(20, 5000, shape="shifted")
    young = pl.col("time") >= day(15)
    project.write("scores/a.parquet", rows.with_columns(label=pl.when(~young).then("label")))
    project.configure(threshold=0.09)
    status = project.run(19)
    assert status.provisional_cost == pytest.approx(cost(rows.filter(young), 0.09), rel=0.05)
    assert project.daily().filter("settled")["cost_provisional"].null_count() == 15


def test_a_retrained_model_starts_a_new_window(project):
    project.write("scores/a.parquet", simulated_days(14, 4000, shift=lambda n: 1.0 * (n >= 10)))
    project.configure(changes=[{"from": day(10), "retrained": True}])
    advice = project.run(13).recommended
    assert advice.low <= 1 / (1 + 10 * np.e) <= advice.high
    assert project.daily()["window_days"].to_list()[9:12] == [10, 1, 2]
    assert project.daily()["cost_recommended"][10] is None
    project.configure(changes=[{"from": day(14), "retrained": True}])
    assert "since the change" in project.run(13).recommended.reason


def test_the_standing_advice_follows_todays_cut_and_costs(project):
    project.write("scores/a.parquet", simulated_days(10, 4000))
    assert project.run(9).recommended.advice == "move"
    project.configure(changes=[{"from": day(10), "threshold": 0.2, "cost_fn": 4}])
    assert project.run(9).recommended.advice == "keep"
    assert project.daily()["advice"][-1] == "move"


@pytest.mark.parametrize(
    ("later", "diagnosis"),
    [
        ({}, "healthy"),
        ({"shift": lambda n: 0.7}, "the base rate changed"),
        ({"shape": "overconfident"}, "retrain"),
    ],
)
def test_diagnosis(project, later, diagnosis):
    project.write("scores/a.parquet", simulated_days(7, 5000))
    project.write("scores/b.parquet", simulated_days(range(7, 14), 5000, seed=1, **later))
    project.configure(window_days=7, threshold=0.09)
    assert project.run().diagnosis == diagnosis


def test_separate_cuts_are_judged_walk_forward(project):
    parts = [
        simulated_days(15, 2000, seed=place, shift=lambda n, shift=shift: shift).with_columns(
            g=pl.lit(place), id=pl.col("id") * 2 + place
        )
        for place, shift in enumerate((-1, 1))
    ]
    project.write("scores/a.parquet", pl.concat(parts).with_columns(noise=pl.col("id") // 2 % 2))
    project.configure(segments=["g", "noise"])
    assert [answer.pays for answer in project.run().separate_cuts] == [True, False]


def blocked_rows(cut, *, let_through):
    """Flagged rows have no outcome, but for a random tenth that stands for them all."""
    rows = simulated_days(12, 6000)
    flagged = pl.col("score") >= cut
    passed = ~flagged | (pl.lit(let_through) & (pl.col("id") % 10 == 0))
    weight = pl.when(~flagged).then(1).when(passed).then(10).otherwise(0)
    return rows.with_columns(label=pl.when(passed).then("label"), w=weight)


@pytest.mark.parametrize("missing", ["unknown", "negative"])
@pytest.mark.parametrize("let_through", [False, True])
def test_raising_the_cut_over_blocked_rows_needs_a_let_through_sample(
    project, missing, let_through
):
    project.write("scores/a.parquet", blocked_rows(0.03, let_through=let_through))
    contract = {"missing": missing} | ({"settle_days": 1} if missing == "negative" else {})
    project.configure(threshold=0.03, outcomes=contract, **({"weight": "w"} if let_through else {}))
    status = project.run(12)
    assert status.last_settled_day == day(11)
    assert status.blind != let_through
    if let_through:
        assert status.recommended.advice == "move"
        assert status.recommended.low <= 1 / 11 <= status.recommended.high
    else:
        assert status.recommended.advice == "none"
        assert "let a small random share through" in status.recommended.reason


def test_lowering_the_cut_needs_no_sample(project):
    project.write("scores/a.parquet", blocked_rows(0.3, let_through=False))
    project.configure(threshold=0.3)
    advice = project.run().recommended
    assert advice.advice == "move"
    assert advice.threshold == pytest.approx(1 / 11, abs=0.01)
