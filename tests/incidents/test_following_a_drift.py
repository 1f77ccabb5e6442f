"""Whoever follows the advice about a drift does not hear of the same drift again."""

from dataclasses import replace

import polars as pl
import pytest

import cutline
from tests.late import World, backfill, lognormal
from tests.project import day, simulated_days

SHIFT = 35


def test_a_drift_that_only_settled_days_showed_stays_out_of_the_next_baseline(project):
    project.configure(threshold=0.09, outcomes={"path": "outcomes", "time": "known"})
    rows = simulated_days(66, 3000, shift=lambda number: 1.2 * (number >= SHIFT))
    rows = rows.with_columns(known=pl.col("time") + pl.duration(days=2))

    def catch_up(first, last):
        span = day(first), day(last)
        scored, known = (rows.filter(pl.col(c).is_between(*span)) for c in ("time", "known"))
        project.write(f"scores/{last}.parquet", scored["id", "time", "score"])
        project.write(f"outcomes/{last}.parquet", known["id", "label", "known"])
        return project.run(last)

    status, night = catch_up(0, SHIFT + 1), SHIFT + 1
    while not any(each.kind == "threshold_drift" for each in status.incidents):
        night += 1
        assert night < SHIFT + 8
        status = catch_up(night, night)
    cutline.apply(config=project.config, start=day(night + 1))
    assert catch_up(night + 1, 65).incidents == []
    assert project.table("incidents").filter(kind="threshold_drift").height == 1


# The cuts were moved for an attack, and one flagged row in 20 is let through.
ATTACKED = World(rows=3000, mean=-4, amounts=True, sample=20, delay=lognormal(9, 0.5))
ATTACKED = replace(ATTACKED, settle_days=25, shift=1.0, change=36, until=72)
ATTACKED = replace(ATTACKED, bands=((0, 0.08, 0.13), (42, 0.036, 0.05)))


@pytest.mark.slow
@pytest.mark.parametrize("until", [72, 54], ids=["long", "shorter than a baseline"])
def test_the_end_of_an_attack_is_raised_as_soon_as_any_fall_may_be(until):
    world = replace(ATTACKED, until=until)
    found = backfill(world, world.draw(until + 10, 0))
    start, end = (each for each in found.incidents if each.topic == "drift")
    assert start.raised_on < day(42) == start.closed_on
    assert end.raised_on <= day(until + 8)
    assert abs(end.since - day(until)).days <= 2
    assert found.status.recommended.threshold > 0.09


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "diagnosis"),
    [({}, "the base rate changed"), ({"shift": 0, "attack": 75}, "retrain")],
    ids=["every score's odds rise", "frauds score like any others"],
)
def test_an_attack_is_rightly_diagnosed_in_its_first_week(change, diagnosis):
    world = replace(ATTACKED, bands=ATTACKED.bands[:1], **change)
    assert backfill(world, world.draw(43, 4)).status.diagnosis == diagnosis
