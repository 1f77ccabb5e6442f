"""Totals cover the days that they name, for simulated teams with a thin hold-out."""

import polars as pl
import pytest

from cutline_dashboard.pages import operating_point
from tests.dashboard.test_pages import scope_of
from tests.project import day
from tests.worlds import World, above


def blocked(project, held):
    """Returns the rows, with their ``cost`` as the weights estimate it, and that at 0.5."""
    flagged, missed = above(0.2), 10 * pl.col("would")
    rows = World(rows=1000).draw(12).with_columns(held=flagged & held)
    share = rows["held"].sum() / rows.filter(flagged).height
    rows = rows.with_columns(
        weight=pl.when(flagged).then(pl.col("held") / share).otherwise(1),
        label=pl.when(~flagged | pl.col("held")).then("would"),
    )
    project.write("scores/a.parquet", rows)
    project.configure(threshold=0.2, blocks=True, weight="weight", outcomes={"settle_days": 1})
    alarm = 1 - pl.col("would")
    return rows.with_columns(
        cost=pl.when(flagged).then(pl.col("weight") * alarm).otherwise(missed),
        naive=pl.col("weight") * pl.when(above(0.5)).then(alarm).otherwise(missed),
    )


def tiles(project):
    return {each.label: each for each in operating_point.blocks(scope_of(project))[1].items}


def test_days_on_which_by_chance_no_row_was_held_out_count_in_every_total(project):
    rows = blocked(project, pl.col("dice") < 0.009)
    costs = project.run(14).costs
    assert project.daily()["cost"].null_count() >= 2
    assert costs.days == 12
    assert (costs.cost, costs.cost_naive) == pytest.approx(
        (rows["cost"].sum(), rows["naive"].sum())
    )
    shown = tiles(project)
    cost, saved = shown["Cost"], shown["Saved against the naive cut"]
    assert cost.note == saved.note == "over 12 settled days"
    assert float(cost.value.replace(",", "")) == pytest.approx(costs.cost, abs=1)


def test_days_without_a_hold_out_are_neither_priced_nor_counted(project):
    blocked(project, (pl.col("dice") < 0.5) & (pl.col("time") < day(9)))
    assert project.run(14).costs.cost is None
    assert tiles(project)["Cost"].note == "over 9 settled days"
