import polars as pl
import pytest

from tests.project import day, simulated_days

ROWS = simulated_days(20, 600)
SILENCE = {"path": "outcomes", "missing": "negative", "settle_days": 5}


def settled(project):
    return [(each - day(0)).days for each in project.daily().filter("settled")["day"]]


def test_a_day_missing_most_of_its_positives_gives_no_advice(project):
    share = pl.when("label").then(3).otherwise(9)
    arrived = (pl.col("time") < day(19)) | (pl.col("id") % 10 < share)
    project.write("scores/a.csv", ROWS.with_columns(label=pl.when(arrived).then("label")))
    project.run(19)
    assert settled(project) == list(range(19))
    last = project.daily().row(-1, named=True)
    assert (last["recommended"], last["advice"]) == (None, "none")
    assert "outcomes are missing" in last["advice_reason"]


@pytest.mark.parametrize("with_id", [False, True])
def test_young_days_stay_unsettled_once_labels_have_been_seen_to_flip(project, with_id):
    for night in (17, 18, 19):
        known = pl.col("label") & (pl.col("time") <= day(night - 10))
        rows = ROWS.filter(pl.col("time") <= day(night)).with_columns(label=known)
        project.write("scores/all.csv", rows.drop([] if with_id else ["id"]))
        project.run(night)
    assert settled(project) == list(range(10))


def test_outcome_times_reveal_the_delay_in_a_backfill(project):
    project.configure(outcomes={"path": "outcomes", "time": "at"})
    project.write("scores/a.csv", ROWS.drop("label"))
    project.write("outcomes/zeros.csv", ROWS.select("id", at="time", label=0))
    flips = ROWS.filter("label").select("id", at=pl.col("time") + pl.duration(days=6), label=1)
    project.write("outcomes/flips.csv", flips.filter(pl.col("at") <= day(19)))
    project.run(19)
    assert settled(project) == list(range(14))


def test_with_settle_days_age_decides(project):
    project.write("scores/a.csv", ROWS)
    project.configure(outcomes={"settle_days": 5})
    project.run(19)
    assert settled(project) == list(range(15))


@pytest.mark.parametrize("timed", [False, True])
def test_days_do_not_settle_as_all_negative_when_the_feed_stops(project, timed):
    project.configure(outcomes=SILENCE | ({"time": "at"} if timed else {}))
    project.write("scores/a.csv", ROWS.drop("label"))
    reports = ROWS.filter("label").select("id", at=pl.col("time") + pl.duration(days=2), label=1)
    project.write("outcomes/a.csv", reports.filter(pl.col("at") <= day(12)))
    assert project.run(12).warnings == []
    assert project.daily()["labelled"].to_list() == [600] * 13
    [warning] = project.run(30).warnings
    assert settled(project) == list(range(8))
    assert "stalled" in warning
    project.write("outcomes/b.csv", reports)
    project.run(30)
    assert settled(project) == list(range(17 if timed else 20))


def test_an_unreadable_label_is_unknown_even_where_silence_is_negative(project):
    project.configure(outcomes=SILENCE)
    project.write("scores/a.csv", id=[1, 2, 3], time=day(0), score=0.5)
    project.write("outcomes/a.csv", "id,label\n1,1\n2,#N/A\n")
    project.run()
    assert (project.only_day()["labelled"], project.only_day()["positives"]) == (2, 1)


def test_a_feed_of_only_positives_names_the_setting(project):
    project.configure(outcomes={"path": "outcomes"})
    project.write("scores/a.csv", ROWS.drop("label"))
    project.write("outcomes/a.csv", ROWS.filter("label").select("id", "label"))
    [warning] = project.run().warnings
    assert 'missing = "negative"' in warning
    assert settled(project) == []


def test_when_no_day_settles_the_setting_is_named(project):
    project.write(
        "scores/a.csv", ROWS.with_columns(label=pl.when(pl.col("id") % 5 > 0).then("label"))
    )
    assert "settle_days" in project.run().warnings[0]
