"""Whoever follows the advice about a drift does not hear of the same drift again."""

import polars as pl

import cutline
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
