"""Simulated fraud with blocks and a review band, whose cuts are moved as advised on day 60."""

import re

import numpy as np
import polars as pl
import pytest

from cutline.core.arrays import expit
from tests.project import START, Project, day, simulated_days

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


def test_the_provisional_cost_of_a_band_follows_an_attack(project):
    rows = simulated_days(50, 3000, shift=lambda number: 0.9 * (number >= 38))
    delay = np.random.default_rng(1).integers(20, size=rows.height)
    known = pl.col("time") + pl.duration(days=pl.Series(delay))
    reports = rows.with_columns(known=known).filter("label", pl.col("known") <= day(49))
    project.write("scores/a.parquet", rows.drop("label"))
    project.write("outcomes/a.parquet", reports.select("id", "label", "known"))
    project.configure(
        cost_fn=MISS,
        cost_fp=ALARM,
        threshold=NEW[0],
        review={"threshold": NEW[1], "cost": REVIEW, "catches": CATCHES},
        window_days=10,
        outcomes={"path": "outcomes", "time": "known", "missing": "negative", "settle_days": 20},
    )
    status = project.run(49)
    true = cost_of(rows.filter(pl.col("time") > status.last_settled_day), *NEW)
    assert status.provisional_cost_low < true < status.provisional_cost_high
    assert status.provisional_cost == pytest.approx(true, rel=0.08)


def test_the_scores_left_below_a_lower_block_do_not_rank_worse(fraud):
    assert fraud.last.models[0].diagnosis == "healthy"


def test_quick_reviews_do_not_raise_the_base_rate_of_young_days(fraud):
    score = expit(np.random.default_rng(1).normal(-4.6, 1.7, 100_000))
    found = fraud.last.models[0].nowcast.calibration
    assert found.base_rate - found.gap == pytest.approx(score[score < NEW[0]].mean(), rel=0.03)


def cost_of(rows, cut, review, outcome="label"):
    score, label = pl.col("score"), pl.col(outcome).cast(pl.Float64)
    cost = (
        pl.when(score >= cut)
        .then(ALARM * (1 - label))
        .when(score >= review)
        .then(REVIEW + (1 - CATCHES) * MISS * label)
        .otherwise(MISS * label)
    )
    return rows.select(cost.sum()).item()


@pytest.mark.parametrize(("old", "new", "blocks"), [(OLD, NEW, False), (NEW, (0.3, 0.04), True)])
def test_a_move_of_two_cuts_is_foretold_and_then_counted(project, old, new, blocks):
    """Under blocks, only a higher cut shows the rows that the two policies treat differently."""
    rows = simulated_days(20, 3000)
    blocked = pl.col("score") >= pl.when(pl.col("time") < day(10)).then(old[0]).otherwise(new[0])
    project.write("scores/a.parquet", rows.with_columns(pl.when(~(blocked & blocks)).then("label")))
    project.configure(
        cost_fn=MISS,
        cost_fp=ALARM,
        threshold=old[0],
        review={"threshold": old[1], "cost": REVIEW, "catches": CATCHES},
        blocks=blocks,
        changes=[{"from": day(10), "threshold": new[0], "review": {"threshold": new[1]}}],
    )
    foretold, counted = project.run(9).last_change, project.run(19).last_change
    since = rows.filter(pl.col("time") >= day(10))
    assert counted.saving == pytest.approx(cost_of(since, *old) - cost_of(since, *new))
    text = project.verdict()
    assert "The change of cuts on 2026-03-11 has " in text
    if not blocks:
        true = cost_of(rows, *old, "score") - cost_of(rows, *new, "score")
        assert foretold.expected_per_day == pytest.approx(true / 20, rel=0.15)
        assert re.search(rf"Cut in use +{new[0]} +{cost_of(rows, *new) / 20:,.0f} ", text)


def test_settled_days_below_a_lower_block_do_not_rank_worse(project):
    rows = simulated_days(40, 5000)
    cut = pl.when(pl.col("time") < day(20)).then(0.5).otherwise(0.06)
    project.write(
        "scores/a.parquet", rows.with_columns(pl.when(pl.col("score") < cut).then("label"))
    )
    changes = [{"from": day(20), "threshold": 0.06}]
    project.configure(cost_fn=16, threshold=0.5, blocks=True, window_days=10, changes=changes)
    assert project.run(39).incidents == []
    assert set(project.daily().tail(20)["diagnosis"].drop_nulls()) == {"healthy"}


def test_a_drift_is_measured_from_the_best_cuts_that_the_reviewers_can_serve(project):
    project.write("scores/a.parquet", simulated_days(12, 5000))
    review = {"threshold": 0.076, "cost": REVIEW, "catches": CATCHES, "capacity": 200}
    project.configure(cost_fn=MISS, cost_fp=ALARM, threshold=0.16, review=review, window_days=10)
    project.run(11)
    last = project.daily().row(-1, named=True)
    assert last["baseline_threshold"] == pytest.approx(last["recommended"], rel=0.1)


@pytest.mark.parametrize("dated", [True, False])
def test_the_provisional_cost_includes_the_price_of_a_logged_hold_out(project, dated):
    """Dated reports give a nowcast. With none, the settled days' fit prices the young ones."""
    rows, rng = simulated_days(30, 3000), np.random.default_rng(1)
    above, label = pl.col("score") >= NEW[0], pl.col("label")
    declined = above & pl.Series(rng.random(rows.height) >= 0.25)
    rows = rows.with_columns(
        action=pl.when(declined).then(pl.lit("decline")).otherwise(pl.lit("approve")),
        weight=pl.when(declined).then(0).when(above).then(4).otherwise(1),
        known=pl.col("time") + pl.duration(days=pl.Series(rng.integers(8, size=rows.height))),
        cost=pl.when(declined).then(ALARM * ~label).otherwise(MISS * label),
    )
    outcomes = {"path": "outcomes", "settle_days": 8}
    if dated:
        reports = rows.filter(label, pl.col("known") <= day(29), action="approve")
        outcomes |= {"time": "known", "missing": "negative"}
    else:
        reports = rows.filter(action="approve")
    project.write("scores/a.parquet", rows.drop("label", "known", "cost"))
    project.write("outcomes/a.parquet", reports.select("id", "label", "known"))
    project.configure(
        cost_fn=MISS,
        cost_fp=ALARM,
        threshold=NEW[0],
        blocks=True,
        decision={"column": "action", "flag": "decline"},
        weight="weight",
        window_days=10,
        outcomes=outcomes,
    )
    status = project.run(29)
    true = rows.filter(pl.col("time") > status.last_settled_day)["cost"].sum()
    assert status.provisional_cost == pytest.approx(true, rel=0.06)
    if dated:
        assert status.provisional_cost_low < true < status.provisional_cost_high
