import polars as pl
import pytest
from polars.testing import assert_frame_equal

import cutline
from cutline.store.ledger import Ledger
from tests.project import Project, built_once, day, simulated_days

ROWS = simulated_days(20, 300)
SEPARATE = {"outcomes": {"path": "outcomes"}}


def nights(project, last):
    for first in range(0, last + 1, 4):
        part = ROWS.filter(pl.col("time").is_between(day(first), day(first + 3)))
        project.write(f"scores/{first}.parquet", part.drop("label"))
        project.write(f"outcomes/{first}.parquet", part.select("id", "label"))
        status = project.run(first + 3)
    return status


@built_once
def trimmed(project):
    project.configure(keep_rows_days=6, **SEPARATE)
    assert nights(project, 19).outcomes_waiting == 0


def test_old_rows_go_and_the_history_stays(trimmed, tmp_path):
    whole = Project(tmp_path / "whole")
    whole.configure(**SEPARATE)
    nights(whole, 19)
    trimmed.run(19)
    assert_frame_equal(trimmed.table("daily"), whole.table("daily"))
    assert trimmed.table("runs")["days_recomputed"][-1] == 0
    ledger = (trimmed.folder / "cutline-data/ledger").iterdir()
    assert sum(pl.read_parquet(path.read_bytes()).height for path in ledger) == 2 * 6 * 300


def test_frozen_days_are_not_restated_and_the_run_says_so(trimmed):
    before = trimmed.daily()
    trimmed.write("scores/late.csv", id=[-1], time=day(2), score=0.9)
    trimmed.configure(keep_rows_days=6, threshold=0.1, **SEPARATE)
    trimmed.run(19)
    assert_frame_equal(trimmed.daily().head(14), before.head(14))
    assert trimmed.daily()["threshold"].to_list() == [0.5] * 14 + [0.1] * 6
    assert "Left out 1 row" in trimmed.notices()
    assert f"Days up to {day(13)} keep their old numbers" in trimmed.notices()
    trimmed.configure(keep_rows_days=6, low_is_positive=True, **SEPARATE)
    assert "cannot follow the edit" in trimmed.run(19).errors[0]


def test_frozen_days_can_be_forgotten(trimmed):
    cutline.forget(trimmed.config, first=day(0), last=day(3))
    assert trimmed.daily()["day"].to_list() == [day(n) for n in range(4, 20)]


def test_nothing_is_dropped_before_a_day_has_settled(project):
    project.configure(keep_rows_days=2, **SEPARATE)
    project.write("scores/a.parquet", ROWS.drop("label"))
    project.run(19)
    project.write("outcomes/a.parquet", ROWS.select("id", "label"))
    project.run(19)
    assert project.daily()["labelled"].sum() == ROWS.height


def test_with_random_ids_each_part_is_read_a_few_times(project, monkeypatch):
    project.configure(keep_rows_days=3, **SEPARATE)
    rows = ROWS.with_columns(pl.col("id").hash().cast(pl.String))
    days = rows.partition_by("time")
    for number, own in enumerate(days):
        project.write(f"scores/{number}.parquet", own.drop("label"))
        project.write(f"outcomes/{number}.parquet", own.select("id", "label"))
    reads, path = [], Ledger._path
    monkeypatch.setattr(Ledger, "_path", lambda *given: reads.append(1) or path(*given))
    assert project.run(19).errors == []
    assert len(reads) <= 4 * 2 * len(days)


@pytest.mark.parametrize("name", ["all.parquet", "{}.parquet"])
def test_a_cumulative_file_brings_back_no_outcome_whose_row_has_gone(project, name):
    project.configure(keep_rows_days=3, **SEPARATE)
    early = pl.DataFrame({"id": [-1], "label": True})
    for night in range(3, 20, 4):
        so_far = ROWS.filter(pl.col("time") <= day(night))
        project.write(f"scores/{night}.parquet", so_far.tail(1200).drop("label"))
        path = project.write(
            f"outcomes/{name.format(night)}", pl.concat([so_far.select("id", "label"), early])
        )
        status = project.run(night)
        assert (status.errors, status.outcomes_waiting) == ([], 1)
        path.unlink()
    assert project.daily()["labelled"].sum() == ROWS.height
