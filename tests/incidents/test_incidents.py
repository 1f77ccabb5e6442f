"""Incidents as the job records them."""

from datetime import timedelta

import polars as pl
import pytest

import cutline
from tests.project import Project, built_once, day, simulated_days

RIGHT = {"threshold": 0.091, "window_days": 10}


def drifting(days=30, start=20):
    return simulated_days(days, 5000, shift=lambda number: 0.9 * (number >= start))


def incidents(project, topic=None):
    found = cutline.History(project.config).incidents(closed_too=True)
    return [each for each in found if topic in (None, each.topic)]


@built_once
def drifted(project):
    project.configure(**RIGHT)
    project.write("scores/a.parquet", drifting(24))
    project.run(23)


def test_a_drift_says_what_moved_and_restarts_the_window(drifted):
    [incident] = incidents(drifted, "drift")
    assert (incident.kind, incident.since, incident.opened_on) == (
        "threshold_drift",
        day(20),
        day(21),
    )
    for words in (
        "m: The best cut moved from 0.09",
        "to 0.0",
        f"since {day(20)}",
        "a day",
        "Likely cause",
        "cutline apply m",
    ):
        assert words in incident.message
    assert drifted.daily()["window_from"][-1] == day(20)
    assert drifted.cli("run", "--as-of", day(23), "--fail-on-alert").returncode == 3


def test_night_by_night_raises_what_a_backfill_does(project, tmp_path):
    rows, backfill = drifting(), Project(tmp_path / "backfill")
    for each in (project, backfill):
        each.configure(**RIGHT)
    for first, last in [(0, 4), (5, 14), *((n, n) for n in range(15, 30))]:
        project.write(
            f"scores/{first}.parquet", rows.filter(pl.col("time").is_between(day(first), day(last)))
        )
        project.run(last)
    backfill.write("scores/a.parquet", rows)
    backfill.run(29)
    assert incidents(project) == incidents(backfill)
    drift, *symptoms = incidents(project)
    assert {each.kind for each in symptoms} == {"calibration", "excess_cost"}
    assert all(each.part_of == drift.id for each in symptoms)


def test_late_positives_raise_nothing(project):
    rows = simulated_days(45, 3000)
    project.configure(**RIGHT, outcomes={"path": "outcomes"})
    delay = pl.when("label").then(pl.col("id") % 12).otherwise(1)
    outcomes = rows.select("id", "label", at=pl.col("time") + pl.duration(days=delay))
    for last in range(2, 45, 3):
        recent = (day(last - 2), day(last))
        project.write(
            f"scores/{last}.parquet", rows.filter(pl.col("time").is_between(*recent)).drop("label")
        )
        project.write(f"outcomes/{last}.parquet", outcomes.filter(pl.col("at").is_between(*recent)))
        status = project.run(last)
    assert status.last_settled_day >= day(30)
    assert incidents(project) == []


def test_accepting_closes_the_drift_for_good_but_not_the_loss(drifted):
    drifted.write("scores/b.parquet", drifting(50).filter(pl.col("time") > day(23)))
    drifted.run(29)
    cutline.accept("m", drifted.config)
    assert [each.kind for each in cutline.History(drifted.config).incidents()] == ["excess_cost"]
    assert [each.kind for each in drifted.run(49).incidents] == ["excess_cost"]
    assert len(incidents(drifted)) == 3


@pytest.mark.parametrize("changes", ["", "changes = [{from = 2020-01-01, cost_fp = 1}]\n"])
def test_applying_the_advice_keeps_comments_and_closes_everything(drifted, changes):
    text = drifted.config.read_text().replace(
        "cost_fn = 10\n", f"cost_fn = 10  # agreed with finance\n{changes}"
    )
    drifted.config.write_text(text)
    advised = drifted.run(23).recommended.threshold
    assert drifted.cli("apply", "m", "--from", day(24)).returncode == 0
    assert "# agreed with finance" in drifted.config.read_text()
    status = drifted.run(23)
    assert (status.threshold, status.incidents, status.recommended.advice) == (advised, [], "keep")
    drifted.write("scores/b.parquet", drifting(50).filter(pl.col("time") > day(23)))
    assert drifted.run(49).incidents == []


def test_a_bad_change_leaves_the_settings_alone(drifted):
    before = drifted.config.read_text()
    assert drifted.cli("apply", "m", "--threshold", 7).returncode == 2
    assert drifted.config.read_text() == before


def test_an_acknowledgement_survives_restatement(drifted):
    assert drifted.cli("acknowledge", 1, "--note", "on it").returncode == 0
    drifted.configure(**RIGHT, cost_fn=10.5)
    drifted.run(23)
    assert [(each.id, each.note) for each in incidents(drifted, "drift")] == [(1, "on it")]
    assert "acknowledged" in drifted.cli("incidents").stdout


def test_a_correction_withdraws_an_incident(drifted):
    drifted.write("scores/fixed.parquet", simulated_days(24, 5000))
    assert drifted.run(23).incidents == []
    assert "no longer shows it" in incidents(drifted, "drift")[0].resolution


def test_a_cut_that_was_wrong_from_the_first_day(project):
    project.write("scores/a.parquet", simulated_days(10, 2000))
    assert [each.kind for each in project.run(9).incidents] == ["excess_cost"]


def test_lost_ranking_power_is_a_calibration_incident(project):
    project.configure(**RIGHT)
    project.write("scores/a.parquet", simulated_days(15, 5000))
    project.write(
        "scores/b.parquet", simulated_days(range(15, 25), 5000, seed=1, mean=-3, spread=0.6)
    )
    project.run(24)
    [incident] = incidents(project, "ranking")
    assert incident.kind == "calibration"
    assert "retrain" in incident.message


def test_fixed_limits(project):
    limits = {"max_cut_change": 0.02, "max_excess_per_day": 50, "max_gap": 0.02, "min_auc": 0.9}
    project.configure(**RIGHT, alerts=limits)
    project.write("scores/a.parquet", drifting())
    assert {each.topic for each in project.run(29).incidents} >= limits.keys()


@pytest.mark.parametrize(
    ("numbers", "as_of", "missing"),
    [
        (range(20), 21, [20]),
        ([n for n in range(29) if day(n).weekday() < 5], 28, []),
        ([n for n in range(29) if day(n).weekday() < 5], 29, [29]),
        ([n for n in range(30) if n != 15], 29, [15]),
        (range(0, 240, 30), 235, []),
        (range(0, 240, 30), 260, [256]),
    ],
)
def test_scores_are_missed_by_the_models_own_rhythm(project, numbers, as_of, missing):
    project.write("scores/a.parquet", simulated_days(numbers, 5))
    project.run(as_of)
    assert [each.opened_on for each in incidents(project)] == [day(n) for n in missing]


def test_a_feed_that_always_comes_two_days_late_is_not_missed_again(project):
    for number in range(10, 16):
        project.write(
            f"scores/{number}.parquet", simulated_days([number] if number > 10 else 11, 5)
        )
        status = project.run(number + 2)
    assert status.incidents == []
    assert len(incidents(project)) == 1


@pytest.mark.parametrize(
    ("change", "topic", "segment"),
    [
        (lambda rows: rows.filter(pl.col("id") % 10 < 2), "volume", "all"),
        (lambda rows: rows.filter(g=0), "volume", "g=1"),
        (lambda rows: rows.with_columns(pl.col("score").sqrt()), "flag_rate", "all"),
    ],
)
def test_changes_in_the_scores_need_no_labels(project, change, topic, segment):
    rows = simulated_days(30, 1000).with_columns(label=None, g=pl.col("id") % 2)
    odd = pl.col("time").is_between(day(20), day(23))
    project.write("scores/a.csv", pl.concat([rows.filter(~odd), change(rows.filter(odd))]))
    project.configure(threshold=0.09, segments=["g"])
    project.run(29)
    found = [(i.kind, i.topic, i.segment, i.opened_on, i.closed_on) for i in incidents(project)]
    assert found == [("data", topic, segment, day(20), day(24))]


@pytest.mark.parametrize(("usual", "last", "topics"), [(11, 2, []), (60, 2, ["flag_rate"])])
def test_a_handful_of_flags_may_fall_by_chance(project, usual, last, topics):
    for number, flags in enumerate([usual] * 15 + [last]):
        scores = [0.9] * flags + [0.1] * (1000 - flags)
        project.write(f"scores/{number}.csv", time=day(number), score=scores, label=None)
    assert [each.topic for each in project.run(15).incidents] == topics


def test_a_flag_rate_past_its_limit(project):
    project.write("scores/a.csv", simulated_days(3, 2000).with_columns(label=None))
    project.configure(threshold=0.05, max_flag_rate=0.1)
    assert [each.topic for each in project.run(2).incidents] == ["max_flag_rate"]


@pytest.mark.parametrize("contract", [{}, {"missing": "negative", "settle_days": 5, "time": "at"}])
def test_outcomes_that_stop_coming(project, contract):
    rows = simulated_days(30, 300)
    outcomes = rows.select("id", "label", at=pl.col("time") + timedelta(1))
    project.configure(**RIGHT, outcomes={"path": "outcomes", **contract})
    project.write("scores/a.csv", rows.drop("label"))
    project.write("outcomes/a.csv", outcomes.filter(pl.col("at") <= day(20)))
    assert project.run(20).incidents == []
    assert [each.topic for each in project.run(26).incidents] == ["stalled"]
    project.write("outcomes/b.csv", outcomes.filter(pl.col("at") <= day(27)))
    assert project.run(27).incidents == []


def test_refused_files_and_failed_runs_open_once_and_close(project):
    project.write("scores/a.csv", simulated_days(1, 5))
    bad = project.write("scores/b.csv", "")
    for settings in ({}, {}, {"segments": ["nope"]}, {"segments": ["nope"]}):
        project.configure(**settings)
        status = project.run(0)
    assert [each.kind for each in status.incidents] == ["data", "job"]
    bad.unlink()
    project.configure()
    assert project.run(0).incidents == []
    assert len(incidents(project)) == 2
