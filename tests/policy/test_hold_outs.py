"""Simulated teams that leave a random share of the rows above their cut alone."""

import re
from dataclasses import replace

import polars as pl
import pytest

import cutline
from tests.project import day
from tests.worlds import BAND, CHURN, World, above

OFFERS = {"cost_fn": 300, "cost_fp": 20, "prevents": 0.3, "threshold": 0.08}
LOGGED = {"decision": {"column": "action", "flag": "offer"}}


def offered(days, cut):
    """A fifth of the rows above the cut are held out, and have the weight of five."""
    rows = replace(CHURN, rows=20_000).draw(days)
    weight = pl.when(~above(cut)).then(1).when(action="offer").then(0).otherwise(5)
    return CHURN.treated(rows, cut, hold_out=0.2).with_columns(weight=weight)


@pytest.mark.parametrize("named", [LOGGED, {"weight": "weight"}], ids=["logged", "weighted"])
def test_savings_are_those_of_a_team_that_keeps_its_hold_out(project, named):
    truth = 0.8 * 5 * (CHURN.truth(0.08)[0] - CHURN.truth(0.222)[0])
    project.write("scores/a.parquet", offered(14, 0.08))
    project.configure(**OFFERS, **named)
    model = project.run(13)
    assert model.recommended.spared == pytest.approx(0.2, abs=0.005)
    assert model.recommended.saving == pytest.approx(truth, rel=0.1)
    walked = model.walk_forward
    assert walked.against_current / walked.days == pytest.approx(truth, rel=0.1)

    project.write("scores/b.parquet", offered(range(14, 28), 0.222))
    project.configure(**OFFERS, **named, changes=[{"from": day(14), "threshold": 0.222}])
    change = project.run(27).last_change
    assert (change.expected_per_day, change.saving / 14) == pytest.approx((truth, truth), rel=0.1)


def test_a_hold_out_takes_nothing_from_the_saving_of_a_review_cut():
    rows = BAND.draw(40).with_columns(held=above(0.5) & (pl.col("dice") < 0.2))
    declined = above(0.5) & ~pl.col("held")
    action = pl.when(declined).then(2).when(above(0.3) & ~pl.col("held")).then(1).otherwise(0)
    result = cutline.analyze(
        rows.with_columns(label="would", action=action),
        **{"cost_fn": 100, "cost_fp": 20, "threshold": 0.5},
        review=BAND.review | {"threshold": 0.3},
        decision={"column": "action", "flag": "2", "review": "1"},
    )
    advice = result.recommended

    def cost(cut, review):
        forgone = BAND.truth(None)[0] - BAND.truth(cut)[0]
        return BAND.truth(cut, review)[0] + 0.2 * forgone

    truth = cost(0.5, 0.3) - cost(advice.threshold, advice.review_threshold)
    assert advice.saving / 40 == pytest.approx(truth, rel=0.05)


def test_rows_that_are_held_out_by_weight_are_not_called_overridden(project):
    rows = offered(3, 0.08)
    project.write("scores/a.parquet", rows)
    project.configure(**OFFERS, **LOGGED, weight="weight")
    held = rows.filter(weight=5).height
    assert project.run(2).overrides.held_out == project.daily()["overridden"].sum() == held
    said = " ".join(project.verdict().split())
    assert f"the hold-out had {held:,} rows" in said
    assert "overridden" not in said


def test_a_costly_cut_is_explained_by_the_stakes_at_it_where_costs_vary_by_row(project):
    rows = World().draw(20).with_columns(label="would", amount=100 + 900 * pl.col("luck"))
    project.write("scores/a.parquet", rows)
    project.configure(cost_fn="0.6 * amount", cost_fp="0.15 * amount", threshold=0.5, window_days=7)
    [incident] = project.run(19).incidents
    rate, even = map(float, re.findall(r"([\d.]+)%", incident.message))
    assert (rate, even) == pytest.approx((50, 20), abs=3)


def test_a_chance_lack_of_held_out_positives_after_a_lower_cut_is_no_drift(project):
    """Of the one in 100 that is let through, none is positive. Under three were to be expected."""
    rows = World(rows=400, spread=1).draw(56)
    flagged = pl.col("score") >= pl.when(pl.col("time") < day(44)).then(0.6).otherwise(0.06)
    spared = pl.col("dice") < 0.01
    rows = rows.with_columns(
        weight=pl.when(flagged).then(100 * spared).otherwise(1),
        known=pl.col("time") + pl.duration(days=(14 * pl.col("luck") ** 3).cast(pl.Int64)),
    )
    project.write("scores/a.parquet", rows.select("id", "time", "score", "weight"))
    project.write("outcomes/a.parquet", rows.filter("would", ~flagged).select("id", "known"))
    outcomes = {"path": "outcomes", "time": "known", "all_positive": True}
    project.configure(
        cost_fn=10,
        cost_fp=1,
        threshold=0.6,
        blocks=True,
        weight="weight",
        outcomes=outcomes | {"missing": "negative", "settle_days": 14},
        changes=[{"from": day(44), "threshold": 0.06}],
    )
    project.run(55)
    late = project.table("incidents").filter(pl.col("raised_on") >= day(44))
    assert late["message"].to_list() == []


@pytest.mark.parametrize("weight", [0, 1])
def test_overrides_have_a_cost_only_if_they_have_a_weight(project, weight):
    overridden = (pl.col("action") == "offer") & (pl.col("id") % 50 == 0)
    rows = offered(2, 0.08).with_columns(
        action=pl.when(overridden).then(pl.lit("none")).otherwise("action"),
        weight=pl.when(overridden).then(weight).otherwise("weight"),
    )
    project.write("scores/a.parquet", rows)
    project.configure(**OFFERS, **LOGGED, weight="weight")
    found = project.run(1)
    overrides, flagged = found.overrides, rows.filter(above(0.08))
    assert overrides.priced == (overrides.rows if weight else overrides.held_out)
    assert ("what that cost is unknown" in " ".join(project.verdict().split())) == (not weight)
    assert found.recommended.spared == pytest.approx((flagged["action"] == "none").mean())


def test_a_hold_out_that_no_weight_marks_is_not_called_an_override():
    said = str(cutline.analyze(offered(1, 0.08), **OFFERS, **LOGGED))
    assert "by a hold-out or an override" in " ".join(said.split())


def reviewed(rows, cut, good, bad):
    """People pass these shares of the good rows and the bad ones that are above the cut."""
    flagged = above(cut) & (pl.col("dice") >= pl.when("would").then(bad).otherwise(good))
    action = pl.when(flagged).then(pl.lit("offer")).otherwise(pl.lit("none"))
    cost = pl.when(flagged).then(1 - pl.col("would")).otherwise(10 * pl.col("would"))
    return rows.with_columns(label="would", action=action, cost=cost)


@pytest.mark.parametrize("cut", [0.02, 0.3])
def test_savings_allow_for_people_who_know_more_than_the_score(project, cut):
    rows = reviewed(World(rows=20_000).draw(5), cut, 0.2, 0.02)
    project.write("scores/a.parquet", rows)
    project.configure(threshold=cut, **LOGGED)
    status = project.run(4)
    advice, walked = status.recommended, status.walk_forward
    true = rows["cost"].sum() - reviewed(rows, advice.threshold, 0.2, 0.02)["cost"].sum()
    result = cutline.analyze(rows, cost_fn=10, cost_fp=1, threshold=cut, **LOGGED)
    found = [5 * advice.saving, 5 * walked.against_current / walked.days]
    found += [result.recommended.saving, result.current.cost - result.at_recommended.cost]
    assert found == pytest.approx([true] * 4, rel=0.08)


def test_a_higher_cut_is_not_advised_where_people_already_pass_the_good_rows():
    rows = reviewed(World(rows=20_000).draw(1), 0.02, 0.9, 0.0)
    advice = cutline.analyze(rows, cost_fn=10, cost_fp=1, threshold=0.02, **LOGGED).recommended
    assert (advice.advice, advice.saving) == ("keep", 0)


@pytest.mark.parametrize(
    ("weight", "warned"),
    [
        (pl.col("weight"), False),
        (pl.col("weight") * 10, False),
        (pl.col("weight").replace(5, 4), True),
        (pl.col("weight") + pl.col("overridden"), True),
    ],
    ids=["right", "a sample of the file", "the wrong share", "overrides counted twice"],
)
def test_weights_that_do_not_add_up_to_the_rows_are_pointed_out(project, weight, warned):
    overridden = (pl.col("weight") == 0) & (pl.col("luck") > 0.85)
    rows = offered(2, 0.08).with_columns(overridden=overridden)
    action = pl.when("overridden").then(pl.lit("none")).otherwise("action")
    project.write("scores/a.parquet", rows.with_columns(action=action, weight=weight))
    project.configure(**OFFERS, **LOGGED, weight="weight")
    assert any("weights add up" in each for each in project.run(1).warnings) == warned


def test_the_best_cut_in_hindsight_keeps_the_hold_out(project):
    project.write("scores/a.parquet", reviewed(World().draw(5), 0.09, 0.3, 0.3))
    project.configure(threshold=0.09, **LOGGED)
    costs = project.run(4).costs
    assert costs.best_cost == pytest.approx(costs.cost, rel=0.02)


@pytest.mark.parametrize(
    ("good", "bad", "said"),
    [(0.05, 0.017, "which made no clear difference (95%"), (0.3, 0.0, "which saved")],
)
def test_what_overrides_cost_is_stated_only_if_it_is_more_than_chance(project, good, bad, said):
    """A bad row that is passed costs ten good ones, and there are 3.4 good ones for each."""
    project.write("scores/a.parquet", reviewed(World().draw(8, seed=2), 0.09, good, bad))
    project.configure(threshold=0.09, **LOGGED)
    project.run(7)
    assert said in " ".join(project.verdict().split())
