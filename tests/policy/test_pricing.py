"""Every cost of a policy equals that of a twin which prices one row at a time."""

import numpy as np
import polars as pl
import pytest

import cutline
from tests.brute_force import policy_figures
from tests.project import day

DECISION = {"column": "action", "flag": "decline", "review": "manual", "pass": ["approve", "retry"]}
REVIEW = {"threshold": 0.1234, "cost": 3, "catches": 0.8}
BY_COUNTRY = {"country": {"DE": 0.5512, "BR": 0.1, "it's": 0.3}}
ARITHMETIC = {"cost_fn": "amount + 15", "cost_fp": "0.1 * amount + 2"}
POLICIES = {
    "arithmetic": ARITHMETIC | {"cost_tp": "min(amount, 5) / 2", "cost_tn": "-amount / 100"},
    "cuts by country": {"thresholds": BY_COUNTRY},
    "review": {"review": REVIEW, "cost_tp": 1, "cost_tn": 0.5, "weight": "w"},
    "decision": {"decision": DECISION, "review": REVIEW},
    "prevents": {"prevents": 0.3, "cost_fn": 300, "cost_fp": 20},
    "prevents at a given cost": {"prevents": 0.6, "cost_tp": 4, "weight": "w"},
    "everything": ARITHMETIC
    | {"prevents": 0.5, "thresholds": BY_COUNTRY, "review": REVIEW, "decision": DECISION},
    "blocks": {"blocks": True, "thresholds": BY_COUNTRY, "decision": DECISION, "review": REVIEW},
}


def logged_rows(size=600, days=2):
    rng = np.random.default_rng(3)
    score = rng.random(size).round(3)
    by_rule = np.select([score >= 0.4, score >= 0.1234], ["Decline", "manual"], "approve")
    other = rng.choice(["decline", "manual", "retry", "odd", ""], size)
    return pl.DataFrame(
        {
            "id": np.arange(size),
            "time": [day(number % days) for number in range(size)],
            "score": score,
            "label": rng.random(size) < 0.7 * score,
            "amount": rng.lognormal(3, 1, size).round(2),
            "w": rng.integers(1, 4, size),
            "country": rng.choice(["DE", "BR", "it's", "US"], size),
            "shop": rng.choice(["a", "b"], size),
            "action": np.where(rng.random(size) < 0.8, by_rule, other),
        }
    )


def settings_for(name):
    return {"cost_fn": 10, "cost_fp": 1, "threshold": 0.4, "segments": ["shop"]} | POLICIES[name]


@pytest.mark.parametrize("name", POLICIES)
@pytest.mark.slow
def test_each_day_and_segment_equals_the_twin(project, name):
    rows, settings = logged_rows(), settings_for(name)
    project.write("scores/a.csv", rows)
    project.configure(**settings)
    assert project.run(2).errors == []
    daily = project.table("daily")
    assert daily.height == 2 * (7 if "thresholds" in settings else 3)
    for found in daily.to_dicts():
        column, _, value = found["segment"].partition("=")
        own = rows.filter(pl.col(column) == value if value else True, time=found["day"])
        expected = policy_figures(own.to_dicts(), settings)
        assert {key: found[key] for key in expected} == pytest.approx(expected), found["segment"]


@pytest.mark.parametrize("name", POLICIES)
def test_an_analysis_equals_the_twin(name):
    rows, settings = logged_rows(), settings_for(name)
    result, expected = cutline.analyze(rows, **settings), policy_figures(rows.to_dicts(), settings)
    found = {key: getattr(result.current, key) for key in ("cost", "tp", "fp", "fn", "tn")}
    assert found == pytest.approx({key: expected[key] for key in found})
    assert (result.overrides and result.overrides.rows) == expected["overridden"]


def test_a_treatment_costs_the_offers_made_and_the_customers_lost(project):
    rows = logged_rows(days=1)
    project.write("scores/a.csv", rows)
    project.configure(**settings_for("prevents"))
    project.run()
    spent = 20 * (rows["score"] >= 0.4).sum() + 300 * rows["label"].sum()
    assert project.only_day()["cost"] == pytest.approx(spent)
    assert project.only_day()["bayes_threshold"] == pytest.approx(2 / 9)


def test_values_that_the_decision_does_not_list_are_named(project):
    project.write("scores/a.csv", logged_rows())
    project.configure(**settings_for("decision"))
    assert any("'(blank)', 'odd'" in warning for warning in project.run().warnings)
    project.configure(decision={"column": "action", "flag": "declined", "pass": "approved"})
    assert "'approve', 'decline'" in project.run().errors[0]
    project.configure(threshold=0.4, decision={"column": "action", "flag": "declined"})
    assert any("Check decision.flag" in warning for warning in project.run().warnings)
    project.configure(decision={"column": "verdict", "flag": "decline"})
    assert "'verdict'" in project.run().errors[0]


def test_with_no_threshold_the_log_is_the_policy(project):
    rows = logged_rows(days=1)
    project.write("scores/a.csv", rows)
    project.configure(score_kind="rank", decision={"column": "action", "flag": "decline"})
    assert project.run().overrides is None
    flagged = rows["action"].str.to_lowercase() == "decline"
    cost = (flagged & ~rows["label"]).sum() + 10 * (~flagged & rows["label"]).sum()
    assert (project.only_day()["cost"], project.only_day()["overridden"]) == (cost, None)


def test_low_scores_can_mean_positive(project):
    rows, settings = logged_rows(), settings_for("everything")
    project.write("scores/a.csv", rows.with_columns(score=-pl.col("score")))
    mirrored = {
        "threshold": -0.4,
        "thresholds": {"country": {k: -cut for k, cut in BY_COUNTRY["country"].items()}},
        "review": REVIEW | {"threshold": -REVIEW["threshold"]},
    }
    project.configure(**settings | mirrored, score_kind="rank", low_is_positive=True)
    project.run()
    expected = policy_figures(rows.to_dicts(), settings)["cost"]
    assert project.daily()["cost"].sum() == pytest.approx(expected)
