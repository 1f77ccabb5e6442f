"""Simulated feeds that lose some nights' outcomes, and then work again."""

from dataclasses import replace

import polars as pl
import pytest

from tests.detector import CUT
from tests.late import World, backfill, stalls, weekdays
from tests.project import day
from tests.simulation import MEAN, SPREAD
from tests.worlds import World as Truth


def a_day_or_two(rng, rows):
    return rng.uniform(1, 2, rows.height)


POSITIVES = World(rows=3000, delay=a_day_or_two, settle_days=3)
BOTH = replace(POSITIVES, negatives=a_day_or_two, settle_days=None)
WORLDS = pytest.mark.parametrize("world", [POSITIVES, BOTH], ids=["positives only", "both classes"])


def without(world, nights, days):
    rows = world.draw(days, seed=1)
    return rows.with_columns(night=pl.when(~pl.col("night").is_in(nights)).then("night"))


@WORLDS
@pytest.mark.parametrize("lost", [[36], [34, 35, 36]], ids=["one night", "three"])
def test_the_night_after_a_lost_delivery_keeps_the_right_cut_and_the_true_cost(world, lost):
    found = backfill(world, without(world, lost, 38))
    status, truth = found.status, Truth(world.rows, MEAN, SPREAD).truth(CUT)[0]
    assert (status.recommended.advice, found.incidents) == ("keep", [])
    assert status.provisional_cost / status.unsettled_days == pytest.approx(truth, rel=0.1)


@WORLDS
def test_the_days_that_lost_outcomes_stay_unsettled_and_are_named(world):
    found = backfill(world, without(world, [34, 35, 36], 45))
    unsettled = found.settlement.days.filter(pl.col("settled_on").is_null())["day"]
    assert [*unsettled.filter(unsettled < day(40))] == [day(n) for n in range(32, 36)]
    [warning] = found.status.warnings
    assert "leaves out 4 days" in warning
    assert found.incidents == []


@WORLDS
@pytest.mark.parametrize("feed", [weekdays, lambda night: stalls(night + 60) - 60])
def test_a_backlog_and_a_real_fall_are_not_taken_for_a_loss(world, feed):
    world = replace(world, feed=feed, change=30, shift=-0.9)
    reporting = backfill(world, world.draw(42, seed=2)).settlement.reporting
    assert not len(reporting.irregular(day(41).toordinal()))
