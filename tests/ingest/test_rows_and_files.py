"""What a row means when files repeat, change, overlap and vanish."""

import os
import shutil
from datetime import datetime, timedelta

import polars as pl
import pytest

import cutline
from tests.project import day, simulated_days

SEPARATE = {"path": "outcomes"}


@pytest.fixture
def joined(project):
    project.configure(outcomes=SEPARATE)
    project.write("scores/a.csv", id=[1, 2], time=day(0), score=[0.9, 0.1])
    return project


def counts(project):
    return project.daily().select("rows", "labelled", "positives").sum().row(0)


def test_repeats_and_copies_count_once(joined):
    joined.write("outcomes/a.csv", id=[1, 1, 2], label=[1, 1, 0])
    shutil.copy(joined.folder / "scores/a.csv", joined.folder / "scores/copy.csv")
    joined.run()
    assert counts(joined) == (2, 2, 1)
    assert "copy of scores/a.csv" in joined.notices()


def test_a_correction_restates_the_day_but_a_blank_erases_nothing(joined):
    for name, label, positives in [("a", "0", 0), ("b", "1", 1), ("c", "", 1), ("d", "#N/A", 1)]:
        joined.write(f"outcomes/{name}.csv", f"id,label\n1,{label}\n2,0\n")
        joined.run()
        assert counts(joined) == (2, 2, positives)


def test_a_rescored_row_keeps_its_known_label(project):
    project.write("scores/a.csv", id=[1], time=day(0), score=[0.1], label=[1])
    project.write("scores/b.csv", f"id,time,score,label\n1,{day(0)},0.9,\n")
    project.run()
    assert (project.only_day()["rows"], project.only_day()["tp"]) == (1, 1)
    assert "1 row gave way" in project.notices()


def test_an_outcome_waits_for_its_score(joined):
    joined.write("outcomes/a.csv", id=[1, 3], label=[1, 1])
    assert joined.run().outcomes_waiting == 1
    joined.write("scores/b.csv", id=[3], time=day(1), score=[0.2])
    assert joined.run().outcomes_waiting == 0
    assert counts(joined) == (3, 2, 2)


def test_ids_join_across_types_and_stay_exact(project):
    big = 2**53 + 1
    project.configure(outcomes=SEPARATE)
    project.write("scores/a.parquet", id=[17, 18, 7, big, big - 1], time=day(0), score=0.5)
    project.write("scores/b.csv", id=["007"], time=day(1), score=0.5)
    project.write("outcomes/a.csv", f"id,label\n17,1\n18.0,1\n{big},1\n")
    project.write("outcomes/b.csv", "id,label\n007,0\n")
    project.run()
    assert project.daily().select("labelled", "positives").rows() == [(3, 3), (1, 0)]


def test_no_match_at_all_shows_ids_from_both_sides(joined):
    joined.write("outcomes/a.csv", id=["tx-1", "tx-2"], label=[1, 0])
    joined.run()
    assert "Score ids look like '1', '2'; outcome ids like 'tx-1', 'tx-2'" in joined.notices()


def test_restoring_a_backup_changes_nothing(joined):
    old = joined.write("outcomes/z_old.csv", id=[1], label=[0])
    joined.run()
    correction = joined.write("outcomes/a_correction.csv", id=[1], label=[1])
    joined.run()
    os.utime(correction)
    os.utime(old)
    joined.run()
    assert counts(joined) == (2, 1, 1)


def test_a_refused_file_keeps_its_place_behind_later_corrections(joined):
    joined.write("outcomes/old.csv", id=[1], label=["fraud"])
    joined.run()
    joined.write("outcomes/correction.csv", id=[1], label=[0])
    joined.run()
    joined.configure(outcomes=SEPARATE | {"positive": "fraud"})
    assert joined.run().errors == []
    assert counts(joined) == (2, 1, 0)


@pytest.fixture
def customer(project):
    days = [day(number) for number in range(60)]
    project.write("scores/a.parquet", id="ann", time=days, score=0.4)
    project.write("outcomes/a.csv", id=["ann"], time=day(50), label=1)
    return project


def test_a_customer_scored_daily_needs_a_horizon_or_a_dated_key(customer):
    customer.configure(outcomes=SEPARATE)
    [error] = customer.run().errors
    assert "horizon_days" in error
    assert 'id = ["customer", "date"]' in error
    assert customer.daily().is_empty()


def test_an_outcome_counts_for_the_predictions_within_the_horizon(customer):
    customer.configure(outcomes=SEPARATE | {"time": "time", "horizon_days": 7})
    customer.run()
    assert customer.daily().filter(positives=1)["day"].to_list() == [day(n) for n in range(43, 51)]


@pytest.mark.parametrize(("horizon", "said"), [(30, ["counts for 4.0 predictions"]), (7, [])])
def test_a_horizon_that_spans_several_scores_is_pointed_out(customer, horizon, said):
    customer.write("scores/a.parquet", id="ann", time=[day(n) for n in range(4, 50, 7)], score=0.4)
    customer.configure(outcomes=SEPARATE | {"time": "time", "horizon_days": horizon})
    warnings = [each for each in customer.run().warnings if "horizon_days" in each]
    assert [text for text, each in zip(said, warnings, strict=True) if text in each] == said


def test_the_date_can_be_part_of_the_key(customer):
    customer.configure(scores={"id": ["id", "time"]}, outcomes=SEPARATE)
    customer.run()
    assert customer.daily().filter(positives=1)["day"].to_list() == [day(50)]


def test_cumulative_exports_under_new_names_need_an_id(project):
    rows = simulated_days(3, 20).drop("id")
    project.write("scores/1.csv", rows.head(40))
    project.write("scores/2.csv", rows)
    [error] = project.run().errors
    assert "scores/2.csv was refused" in error
    assert "Set id" in error
    assert counts(project)[0] == 40


def test_latest_csv_from_two_to_two_loses_and_doubles_no_hour(project):
    start = datetime(2026, 3, 1, 2)
    for night in range(3):
        hours = [start + timedelta(night, hours=hour) for hour in range(25)]
        project.write("scores/latest.csv", time=hours, score=0.3, label=0)
        project.run()
    assert project.daily()["rows"].to_list() == [22, 24, 24, 3]


@pytest.mark.parametrize("with_id", [False, True])
def test_a_growing_export_does_not_fill_the_store(project, with_id):
    rows = simulated_days(4, 50).drop([] if with_id else ["id"])
    for night in range(1, 5):
        project.write("scores/all.csv", rows.head(50 * night))
        project.run()
    ledger = (project.folder / "cutline-data/ledger").iterdir()
    assert sum(pl.read_parquet(path.read_bytes()).height for path in ledger) == 200
    assert counts(project)[0] == 200


def test_a_vanished_file_takes_nothing_with_it(joined):
    joined.run()
    (joined.folder / "scores/a.csv").unlink()
    joined.write("outcomes/a.csv", id=[1], label=[1])
    assert joined.run().errors == []
    assert counts(joined) == (2, 1, 1)


def test_forgetting_a_correction_brings_back_the_outcome_before_it(joined):
    joined.write("outcomes/a.csv", id=[1], label=[0])
    wrong = joined.write("outcomes/b.csv", id=[1], label=[1])
    joined.run()
    cutline.forget(joined.config, file="outcomes/b.csv")
    assert counts(joined) == (2, 1, 0)
    joined.run()
    assert counts(joined) == (2, 1, 0)
    cutline.forget(joined.config, file=wrong, reread=True)
    joined.run()
    assert counts(joined) == (2, 1, 1)


def test_forgotten_days_stay_forgotten_when_settings_change(project):
    project.write("scores/a.csv", simulated_days(4, 10).with_columns(g=1))
    project.run()
    cutline.forget(project.config, first=day(1), last=day(2))
    project.configure(segments=["g"])
    project.run()
    assert project.daily("g=1")["day"].to_list() == [day(0), day(3)]
    with pytest.raises(cutline.CutlineError, match="nothing to forget"):
        cutline.forget(project.config, first=day(1))


def test_degenerate_days_leave_their_neighbours_alone(project):
    text = "time,score,label\n1969-12-31,.9,1\n2026-03-03,.2,1\n2026-03-03,.9,1\n2025-01-01,.3,\n"
    project.write("scores/a.csv", text)
    project.run()
    daily = project.daily()
    assert daily["cost"].to_list() == [0, None, 10]
    assert daily["null_reason"].to_list() == [None, "no outcomes yet", None]
    assert daily["window_days"].to_list() == [1, None, 2]


def test_days_after_as_of_wait_and_are_counted(project):
    project.write("scores/a.csv", simulated_days(3, 10))
    assert project.run(1).rows_after_as_of == 10
    assert project.daily().height == 2
    project.run(2)
    assert project.daily().height == 3
    with pytest.raises(cutline.CutlineError, match="already published"):
        project.run(1)


def test_a_late_row_in_latest_csv_does_not_erase_the_nights_between(project):
    start = datetime(2026, 3, 1)
    for night in range(4):
        hours = [start + timedelta(night, hours=hour) for hour in range(24)]
        late = [start + timedelta(hours=20.5)] if night == 3 else []
        project.write("scores/latest.csv", time=[*late, *hours], score=0.3, label=0)
        project.run()
    assert project.daily()["rows"].to_list() == [25, 24, 24, 24]


def test_a_rewrite_with_fewer_rows_replaces_its_range(project):
    for days in ([0, 0, 0, 0, 1, 2, 2], [0, 2]):
        project.write("scores/all.csv", time=[day(n) for n in days], score=0.3, label=0)
        project.run()
    assert project.daily().select("day", "rows").rows() == [(day(0), 1), (day(2), 1)]


def test_rescored_rows_under_a_new_path_are_not_added_to_the_old(project):
    project.write("scores/a.csv", time=day(0), score=[0.1, 0.2], label=1)
    project.write("rescored/a.csv", time=day(0), score=[0.7, 0.8], label=1)
    project.run()
    project.configure(scores={"path": "rescored"})
    for _ in range(2):
        assert 'rewritten = "corrected"' in project.run().errors[0]
    project.configure(scores={"path": "rescored", "rewritten": "corrected"})
    project.run()
    assert (project.only_day()["rows"], project.only_day()["cost"]) == (2, 0)


def test_a_row_set_aside_in_a_trimmed_file_returns_when_the_settings_allow(project):
    project.configure(cost_fn="amount")
    days = [day(0), day(0), day(1), day(1)]
    project.write("scores/a.csv", time=days, score=0.1, label=1, amount=[5, None, 5, None])
    project.run()
    cutline.forget(project.config, first=day(0))
    project.configure()
    project.run()
    assert (project.only_day()["rows"], project.only_day()["cost"]) == (2, 20)
