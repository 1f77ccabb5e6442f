"""Files and tables as teams really rewrite them: nothing is lost or doubled, or the run asks."""

import os
import pty
import shutil
import subprocess
import sys
from datetime import datetime, timedelta

import duckdb
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import cutline
from cutline.ingest import tables
from cutline.ingest.feed import Feed
from cutline.store.ledger import Ledger
from cutline.store.manifest import Batch
from tests.project import built_once, day, simulated_days

ROWS = simulated_days(8, 200)
SCORES = ROWS.drop("label")
CHARGEBACKS = ROWS.filter(pl.col("id") % 5 == 0).select("id", at=pl.col("time") + timedelta(1))
SILENCE = {"path": "outcomes", "all_positive": True, "missing": "negative", "settle_days": 1}


def total(project, column="rows"):
    return project.daily()[column].sum()


def days(rows, first, last, column="time"):
    return rows.filter(pl.col(column).is_between(day(first), day(last)))


def minutes(first, last, seed=0):
    """A row every ten minutes, between these hours after the first midnight."""
    start, steps = datetime(2026, 3, 1), range(6 * first, 6 * last)
    scores = np.random.default_rng(seed).random(6 * last).round(3)[6 * first :]
    return pl.DataFrame(
        {"time": [start + timedelta(minutes=10 * n) for n in steps], "score": scores, "label": 0}
    )


def as_table(project, name, rows):
    with duckdb.connect(project.folder / "team.db") as database:
        database.execute(f"CREATE OR REPLACE TABLE {name} AS FROM rows")
    return {"path": None, "database": "team.db", "query": f"FROM {name}"}


@pytest.mark.parametrize("kind", ["query", "delta"])
@pytest.mark.parametrize("second", [(2, 5), (4, 7), (6, 7)])
@pytest.mark.slow
def test_tables_that_keep_their_last_days_lose_nothing(project, tmp_path, kind, second):
    for first, last in [(0, 3), second]:
        sources = {}
        for role, rows, time in [("scores", SCORES, "time"), ("outcomes", CHARGEBACKS, "at")]:
            own = days(rows, first + (time == "at"), last + (time == "at"), time)
            if kind == "delta":
                own.write_delta(tmp_path / role, mode="overwrite")
            sources[role] = (
                {"path": str(tmp_path / role)} if kind == "delta" else as_table(project, role, own)
            )
        outcomes = {k: v for k, v in (SILENCE | sources["outcomes"]).items() if v is not None}
        project.configure(scores=sources["scores"], outcomes=outcomes | {"time": "at"})
        assert project.run(last + 1).errors == []
    seen = sorted({*range(4), *range(second[0], second[1] + 1)})
    assert project.daily().select("day", "rows", "positives").rows() == [
        (day(n), 200, 40) for n in seen
    ]


def test_a_staging_table_from_two_to_two_keeps_both_parts_of_a_day(project):
    for night in range(3):
        project.configure(
            scores=as_table(project, "staged", minutes(24 * night + 2, 24 * night + 26))
        )
        assert project.run(night + 1).errors == []
    assert project.daily()["rows"].to_list() == [132, 144, 144, 12]


def test_another_polars_recomputes_no_day_of_a_table_and_brings_none_back(project, monkeypatch):
    project.configure(scores=as_table(project, "scored", ROWS))
    project.run(7)
    cutline.forget(project.config, first=day(5))
    hashed = tables._hashed
    monkeypatch.setattr(tables, "_HASHER", "a later polars")
    monkeypatch.setattr(tables, "_hashed", lambda frame: (hashed(frame), "salt"))
    for _ in range(2):
        project.run(7)
        assert (project.table("runs")["days_recomputed"][-1], total(project)) == (0, 1400)


@pytest.mark.parametrize("digits", [1, 2, 4])
def test_a_file_with_only_dates_that_splits_a_day_is_asked_about(project, digits):
    def export(night):
        rows = minutes(24 * night + 2, 24 * night + 26, seed=night)
        rows = rows.with_columns(pl.col("time").dt.date(), pl.col("score").round(digits))
        project.write("scores/latest.csv", rows)
        return project.run(night + 1)

    export(0)
    assert '"continued"' in export(1).errors[0]
    assert total(project) == 144
    project.configure(scores={"rewritten": "continued"})
    assert project.run(2).errors == export(2).errors == []
    assert project.daily()["rows"].to_list() == [132, 144, 144, 12]


def test_windows_that_overlap_by_a_few_late_rows_keep_them_all(project):
    for night in range(3):
        late = minutes(24 * night + 22, 24 * night + 24, seed=9).with_columns(
            pl.col("time") + timedelta(days=-1, seconds=7)
        )
        rows = minutes(24 * night, 24 * night + 24)
        project.write("scores/latest.csv", pl.concat([late, rows]) if night else rows)
        assert project.run(night).errors == []
    assert total(project) == 3 * 144 + 2 * 12


def test_parts_that_leave_a_night_after_their_compaction_came_count_once(project):
    rows = days(ROWS, 0, 0).drop("id")
    parts = [project.write(f"scores/part-{n}.csv", rows[n::2]) for n in range(2)]
    project.run()
    project.write("scores/whole.csv", rows)
    assert "repeats 100 rows" in project.run().errors[0]
    for part in parts:
        part.unlink()
    assert project.run().errors == []
    assert total(project) == 200


@pytest.mark.parametrize("name", ["all.csv", "export-{}.csv"])
@pytest.mark.parametrize("dated", [False, True])
@pytest.mark.slow
def test_reversed_chargebacks_go(project, name, dated):
    outcomes = SILENCE | ({"time": "at"} if dated else {})
    project.configure(outcomes=outcomes)
    project.write("scores/a.csv", SCORES)
    first = project.write(f"outcomes/{name.format(1)}", CHARGEBACKS)
    project.run()
    first.unlink()
    project.write(f"outcomes/{name.format(2)}", CHARGEBACKS.sample(200, seed=1).sort("id"))
    if not dated:
        assert "leaves out 120" in project.run().errors[0]
        assert total(project, "positives") == 320
        project.configure(outcomes=outcomes | {"rewritten": "corrected"})
    assert project.run().errors == []
    assert total(project, "positives") == 200
    assert "Replaced or dropped 120 earlier rows" in project.notices()


def test_undated_outcomes_may_grow_or_come_a_night_at_a_time(project):
    project.configure(outcomes=SILENCE)
    project.write("scores/a.csv", SCORES)
    for rows in (CHARGEBACKS[:100], CHARGEBACKS[:200], CHARGEBACKS[200:], CHARGEBACKS.clear()):
        project.write("outcomes/latest.csv", rows.select("id"))
        assert project.run().errors == []
    assert total(project, "positives") == 320


@pytest.mark.parametrize("with_id", [False, True])
@pytest.mark.parametrize("right", [0, 2])
def test_a_corrected_date_moves_the_rows(project, with_id, right):
    rows = days(ROWS, 1, 1).drop([] if with_id else ["id"])
    project.write("scores/a.csv", rows)
    project.run()
    project.write("scores/a.csv", rows.with_columns(time=day(right)))
    if right > 1:
        assert "same scores under later dates" in project.run().errors[0]
        project.configure(scores={"rewritten": "corrected"})
    project.run()
    assert (project.only_day()["day"], total(project)) == (day(right), 200)


def test_a_feed_of_changed_labels_leaves_the_other_rows_alone(project):
    project.write("scores/latest.csv", days(ROWS, 0, 0).with_columns(label=None))
    project.run(0)
    project.write("scores/latest.csv", pl.concat([days(ROWS, 0, 0)[:150], days(ROWS, 1, 1)]))
    project.run(1)
    assert project.daily().select("rows", "labelled").rows() == [(200, 150), (200, 200)]


@pytest.mark.parametrize("names", ["abc", "aaa"])
@pytest.mark.parametrize("nightly", [False, True])
def test_an_outcome_that_goes_back_to_an_earlier_value_has_it(project, names, nightly):
    project.configure(outcomes={"path": "outcomes"})
    project.write("scores/a.csv", id=[1, 2], time=day(0), score=0.1)
    for name, label in zip(names, [1, 0, 1], strict=True):
        project.write(f"outcomes/{name}.csv", id=[1], label=label)
        if nightly:
            project.run()
            assert total(project, "positives") == label
    project.run()
    assert total(project, "positives") == 1


def test_spoilt_undated_outcomes_go_when_the_good_file_is_restored(project):
    project.configure(outcomes=SILENCE)
    project.write("scores/a.csv", SCORES)
    for ids in (CHARGEBACKS, SCORES, CHARGEBACKS):
        project.write("outcomes/all.csv", ids.select("id"))
        project.run()
        assert total(project, "positives") == ids.height


@pytest.mark.parametrize("nightly", [False, True])
def test_an_id_that_only_numbers_each_files_rows_is_refused(project, nightly):
    for hour in range(2):
        rows = minutes(20 * hour, 20 + 4 * hour).with_row_index("id")
        project.write(f"scores/{hour}.csv", rows)
        status = project.run() if nightly or hour else None
    assert "set id = []" in status.errors[0]
    project.configure(scores={"id": []})
    project.run()
    assert total(project) == 144


def test_two_model_versions_are_refused_but_a_later_correction_is_not(project):
    shadow = ROWS.with_columns(score=pl.col("score") / 2)
    project.write("scores/live.csv", ROWS)
    path = project.write("scores/shadow.csv", shadow)
    assert "two model versions" in project.run().errors[0]
    path.unlink()
    project.run()
    project.write("scores/rescored.csv", shadow)
    assert project.run().errors == []
    assert "1,600 rows gave way" in project.notices()


def test_a_few_ids_scored_twice_are_refused_if_they_are_the_positives(project):
    project.configure(outcomes=SILENCE)
    again = SCORES[:8].with_columns(time=day(3))
    project.write("scores/a.csv", pl.concat([SCORES, again]))
    assert project.run().errors == []
    project.write("outcomes/a.csv", again.select("id"))
    assert "8 positives would count as 16" in project.run().errors[0]


def test_forgetting_a_nightly_copy_leaves_the_files_it_copied(project):
    for night in range(3):
        for name in (f"{day(night)}.csv", "latest.csv"):
            project.write(f"scores/{name}", days(ROWS, night, night).drop("id"))
        project.run(night)
    cutline.forget(project.config, file="scores/latest.csv")
    assert "drops 0 rows. It leaves 600 rows" in project.notices()
    project.run(2)
    assert total(project) == 600


def test_forgetting_a_file_drops_it_though_a_nightly_copy_once_held_it(project):
    for night in range(2):
        for name in (f"{night}.csv", "latest.csv"):
            project.write(f"scores/{name}", days(ROWS, night, night))
        project.run(night)
    cutline.forget(project.config, file="scores/0.csv")
    project.run(1)
    assert project.only_day()["day"] == day(1)


def test_quiet_nights_lose_nothing_and_bring_no_advice_to_forget(project):
    for rows in (days(ROWS, 0, 0), ROWS.clear(), days(ROWS, 1, 1), ROWS.clear()):
        project.write("scores/latest.csv", rows)
        assert project.run().errors == []
        assert "forget" not in project.notices()
    assert total(project) == 400


@pytest.mark.parametrize(("answer", "left"), [("n", 8), ("y", 7)])
def test_at_a_terminal_forget_says_what_goes_and_asks(project, answer, left):
    project.write("scores/a.csv", ROWS)
    project.run()
    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"{answer}\n".encode())
    command = [sys.executable, "-m", "cutline", "forget", "--from", str(day(2))]
    result = subprocess.run(
        command, cwd=project.folder, stdin=terminal, capture_output=True, text=True
    )
    for end in (keyboard, terminal):
        os.close(end)
    assert "drops 1 day and 200 rows.\nGo ahead?" in result.stderr
    assert project.daily().height == left


@built_once
def watched(project):
    """Outcomes that came night by night, so that each day was seen to settle."""
    project.configure(outcomes={"path": "outcomes", "time": "at"})
    for night in range(7):
        project.write(f"scores/{night}.csv", days(SCORES, night, night))
        known = days(ROWS, night - 2, night - 2).select("id", "label", at=day(night))
        project.write(f"outcomes/{night}.csv", known)
        project.run(night)


def test_a_setting_that_is_taken_out_and_put_back_changes_nothing(watched):
    before = watched.daily()
    (watched.folder / "outcomes/3.csv").unlink()
    for time in ({}, {"time": "at"}):
        watched.configure(outcomes={"path": "outcomes", **time})
        assert watched.run(6).errors == []
    assert_frame_equal(watched.daily(), before)


@pytest.mark.parametrize("move", [os.rename, shutil.copytree])
def test_moving_the_outcomes_changes_nothing(watched, move):
    before = watched.daily()
    move(watched.folder / "outcomes", watched.folder / "labels")
    watched.configure(outcomes={"path": "labels", "time": "at"})
    watched.run(6)
    assert_frame_equal(watched.daily(), before)
    assert watched.table("runs").select("files_read", "days_recomputed").row(-1) == (0, 0)


def test_a_linked_folder_is_read_once_even_if_it_leads_back(project):
    project.write("scores/a.csv", days(ROWS, 0, 0))
    project.write("archive/b.csv", days(ROWS, 1, 1))
    (project.folder / "scores/old").symlink_to("../archive")
    (project.folder / "archive/again").symlink_to("../scores")
    project.run()
    assert (total(project), project.table("runs")["files_read"][0]) == (400, 2)


@pytest.mark.parametrize(
    "path", ["", "*", "table/g=1", "table/g=1/*.parquet", "table/g=1*/*", "**/*.parquet"]
)
@pytest.mark.slow
def test_a_delta_tables_files_are_never_read_past_its_log(project, tmp_path, path):
    partitioned = {"delta_write_options": {"partition_by": ["g"]}}
    for rows in (ROWS, ROWS.head(10)):
        rows.with_columns(g=1).write_delta(tmp_path / "lake/table", mode="overwrite", **partitioned)
    project.configure(scores={"path": f"{tmp_path}/lake/{path}"})
    assert "Set path to the table itself" in project.run().errors[0]
    project.configure(scores={"path": f"{tmp_path}/lake/table/*/*.parquet"})
    project.run()
    assert total(project) == 10


def test_a_renamed_model_can_be_let_go(project):
    project.write("scores/a.csv", ROWS)
    project.run(20)
    project.config.write_text(project.config.read_text().replace("models.m", "models.n"))
    project.run(20)
    assert "cutline forget --model m" in project.notices()
    with pytest.raises(cutline.CutlineError, match="still in the settings"):
        cutline.forget(project.config, model="n")
    cutline.forget(project.config, model="m")
    incidents = project.table("incidents").filter(model="m")
    assert set(incidents["resolution"]) == {"the model was removed"}
    assert (
        set(project.table("daily")["model"]) == set(project.table("histograms")["model"]) == {"n"}
    )
    assert len(list((project.folder / "cutline-data/ledger").iterdir())) == 1
    project.run(20)
    assert project.notices() == ""


def test_many_files_in_a_day_with_no_id_are_each_read_a_few_times(project, monkeypatch):
    reads, read = [], Ledger.read
    monkeypatch.setattr(Ledger, "read", lambda *arguments: reads.append(1) or read(*arguments))
    looks, overlaps, live = [], Batch.overlaps, Feed.live.fget
    monkeypatch.setattr(Batch, "overlaps", lambda *given: looks.append(1) or overlaps(*given))
    monkeypatch.setattr(Feed, "live", property(lambda feed: looks.extend(live(feed)) or live(feed)))
    for number in range(40):
        project.write(f"scores/{number}.csv", simulated_days(1, 30, seed=number).drop("id"))
    project.run()
    assert total(project) == 1200
    assert len(reads) <= 80
    assert len(looks) <= 120


@pytest.mark.parametrize("clock", [False, True])
def test_a_file_that_was_read_before_it_was_rotated_counts_once(project, clock):
    def hours(first, last):
        rows = minutes(first, last).with_columns(pl.col("score").round(1))
        return rows if clock else rows.with_columns(pl.col("time").dt.date())

    for night in range(3):
        project.write(f"scores/{day(night)}.csv", hours(24 * night, 24 * night + 24))
        project.write("scores/current.csv", hours(24 * night + 24, 24 * night + 26))
        assert project.run(night).errors == []
    assert project.daily()["rows"].to_list() == [144] * 3
