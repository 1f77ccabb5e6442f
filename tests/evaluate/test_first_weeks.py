"""What a newcomer's settings and first decisions lead to, on simulated rows of known truth."""

import numpy as np
import polars as pl
import pytest

import cutline
from tests.project import day, simulated_days


def blocked(rows, cut, *, seed=0):
    """Flagged rows get no outcome, but for one in twenty."""
    through = pl.Series(np.random.default_rng(seed).random(rows.height) < 0.05)
    passed = pl.col("score") < cut
    return rows.with_columns(
        label=pl.when(passed | through).then("label"),
        w=pl.when(passed).then(1).when(through).then(20).otherwise(0),
    )


@pytest.mark.parametrize("missing", ["negative", "unknown"])
def test_rows_blocked_at_a_cut_that_nobody_declared_get_no_advice(missing):
    rows = blocked(simulated_days(1, 100_000), 0.075)
    advice = cutline.analyze(rows, cost_fn=10, cost_fp=1, missing=missing).recommended
    assert (advice.advice, advice.reason_code) == ("none", "undeclared_block")
    assert float(advice.reason.split("about ")[1].split(",")[0]) == pytest.approx(0.075, abs=0.01)


@pytest.mark.parametrize("shape", ["calibrated", "wavy"])
@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.slow
def test_rows_that_are_not_blocked_are_not_taken_for_it(shape, backwards):
    for seed in range(8):
        rows = simulated_days(1, 2000 * 2 ** (seed % 5), seed=seed, shape=shape)
        rows = rows.with_columns(score=1 - pl.col("score")) if backwards else rows
        result = cutline.analyze(rows, cost_fn=10, cost_fp=1, missing="negative")
        assert result.recommended.reason_code != "undeclared_block"


@pytest.mark.parametrize("seed", range(4))
def test_a_review_limit_counts_the_blocked_rows_themselves(seed):
    rows = blocked(simulated_days(1, 60_000, seed=seed), 0.075, seed=seed)
    options = {"weight": "w", "threshold": 0.075, "max_flag_rate": 0.25, "missing": "negative"}
    advised = cutline.analyze(rows, cost_fn=100, cost_fp=1, **options).recommended.threshold
    assert 0.244 < (rows["score"] >= advised).mean() <= 0.25


def test_the_saving_from_a_move_is_foretold_and_then_counted(project):
    rows = simulated_days(30, 3000)
    project.write("scores/a.parquet", rows)
    project.configure(threshold=0.3, changes=[{"from": day(20), "threshold": 0.09}])
    foretold = project.run(19).last_change
    counted = project.run(29).last_change
    newly = rows.filter(pl.col("time") >= day(20), pl.col("score").is_between(0.09, 0.3, "left"))
    assert (foretold.saving, counted.days) == (None, 10)
    assert counted.saving == pytest.approx(10 * newly["label"].sum() - (~newly["label"]).sum())
    assert foretold.expected_per_day == pytest.approx(counted.saving / 10, rel=0.2)
    assert "from 0.3 to 0.09 on 2026-03-21 has saved" in project.cli("status").stdout


def test_a_harmful_cut_is_an_incident_before_its_days_settle(project):
    project.write("scores/a.parquet", simulated_days(40, 1000))
    project.configure(threshold=0.09, outcomes={"settle_days": 20})
    assert project.run(39).incidents == []
    result = project.cli("apply", "m", "--threshold", 0.5, "--from", day(39))
    assert "should cost more" in result.stderr
    assert [each.topic for each in project.run(39).incidents if each.kind != "data"] == ["change"]
    cutline.apply("m", project.config, threshold=0.09, start=day(40))
    assert [each for each in project.run(39).incidents if each.kind != "data"] == []


def test_a_weekly_model_speaks_of_weeks(project):
    project.write("scores/a.parquet", simulated_days(range(0, 35, 7), 2000))
    verdict = " ".join(project.cli("run", "--as-of", day(33), "--details").stdout.split())
    assert "rows a week" in verdict
    assert "behind" not in verdict


def test_an_assumed_training_weight_is_checked():
    rows = simulated_days(1, 50_000)
    rows = rows.with_columns(score=cutline.cost_adjusted(rows["score"].to_numpy(), 12, 1))
    for cost, warned in ((12, False), (8, True), (20, True)):
        result = cutline.analyze(rows, cost_fn=cost, cost_fp=1, score_kind="cost_adjusted")
        assert any("trained_weight = 1" in each for each in result.warnings) == warned


def test_an_untidy_sheet_says_what_it_made_of_it(project):
    rows = simulated_days(1, 900).with_columns(
        site=pl.Series(["North", "north", "South"] * 300),
        score=pl.col("score").cast(pl.String),
    )
    rows[0, "score"] = "16.1%"
    project.write("a.csv", rows)
    options = ["--cost-fn", 10, "--cost-fp", 1, "--segment", "site", "--report", "r.html"]
    result = project.cli("analyze", "a.csv", *options)
    assert result.stdout.startswith("900 rows")
    assert "\nadvised " in result.stdout
    assert "letter case" in result.stdout
    assert "A miss costs 10, and a false alarm costs 1" in (project.folder / "r.html").read_text()
