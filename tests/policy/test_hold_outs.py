"""Simulated teams that leave a random share of the rows above their cut alone."""

import re

import polars as pl
import pytest

from tests.project import day
from tests.worlds import CHURN, World


def test_the_status_says_how_much_of_a_saving_the_hold_out_forgoes(project):
    rows = CHURN.treated(CHURN.draw(10), 0.1, hold_out=0.2)
    project.write("scores/a.parquet", rows)
    decision = {"column": "action", "flag": "offer"}
    project.configure(cost_fn=300, cost_fp=20, prevents=0.3, threshold=0.1, decision=decision)
    model = project.run(9)
    assert model.overrides.spared == pytest.approx(0.2, abs=0.01)
    said = " ".join(project.cli("status").stdout.split())
    assert "While 20% of the rows above the cut are left alone" in said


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
    above = pl.col("score") >= pl.when(pl.col("time") < day(44)).then(0.6).otherwise(0.06)
    spared = pl.col("dice") < 0.01
    rows = rows.with_columns(
        weight=pl.when(above).then(100 * spared).otherwise(1),
        known=pl.col("time") + pl.duration(days=(14 * pl.col("luck") ** 3).cast(pl.Int64)),
    )
    project.write("scores/a.parquet", rows.select("id", "time", "score", "weight"))
    project.write("outcomes/a.parquet", rows.filter("would", ~above).select("id", "known"))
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
