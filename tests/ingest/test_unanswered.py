"""A question about a file loses no rows, however long it waits for its answer."""

import polars as pl
import pytest

import cutline
from tests.ingest.test_rewrites import CHARGEBACKS, SCORES, SILENCE, minutes, total
from tests.project import built_once, day


def export(project, night, name="latest", **columns):
    """The last 24 hours, with dates only, so that each export splits two days."""
    rows = minutes(24 * night + 2, 24 * night + 26, seed=night)
    for old in project.folder.glob("scores/*"):
        old.unlink()
    rows = rows.with_columns(pl.col("time").dt.date(), **columns)
    project.write(f"scores/{name}.csv", rows)
    return project.run(night + 1)


@built_once
def asked(project):
    export(project, 0)
    assert '"continued"' in export(project, 1).errors[0]


def answer(project, as_of, **settings):
    project.configure(scores={"rewritten": "continued"}, **settings)
    assert project.run(as_of).errors == []
    return project.daily()["rows"].to_list()


@pytest.mark.parametrize("name", ["latest", "export-{}"])
def test_a_late_answer_recovers_every_night(asked, name):
    for night in (2, 3):
        errors = export(asked, night, name.format(night)).errors
        assert errors and all('"continued"' in each for each in errors)
    assert total(asked) == 144
    assert answer(asked, 4) == [132, 144, 144, 144, 12]


def test_the_rows_that_wait_follow_edited_settings(asked):
    export(asked, 2)
    assert answer(asked, 3, top={"timezone": "Asia/Tokyo"}) == [132, 144, 144, 12]


def test_putting_the_file_back_takes_the_question_back(asked):
    rows = minutes(2, 26).with_columns(pl.col("time").dt.date())
    asked.write("scores/latest.csv", rows)
    assert asked.run(2).errors == []
    assert answer(asked, 2) == [132, 12]


def test_a_file_that_has_gone_is_asked_about_until_it_is_forgotten(asked):
    (asked.folder / "scores/latest.csv").unlink()
    assert "cutline forget scores/latest.csv" in asked.run(2).errors[0]
    cutline.forget(asked.config, file="scores/latest.csv")
    assert asked.run(2).errors == []
    assert not list(asked.folder.glob("cutline-data/**/*.parquet"))


def test_forgotten_days_do_not_come_back_with_the_answer(asked):
    export(asked, 2)
    cutline.forget(asked.config, first=day(1))
    assert answer(asked, 3) == [132, 144, 12]


def test_days_that_froze_meanwhile_keep_their_figures(asked):
    asked.configure(keep_rows_days=1)
    export(asked, 2)
    assert answer(asked, 3, keep_rows_days=1) == [132, 12, 144, 12]
    assert "Left out 132 rows" in asked.notices()


def test_a_version_that_replaces_the_doubtful_one_needs_no_answer(project):
    project.configure(outcomes=SILENCE)
    project.write("scores/a.csv", SCORES)
    for rows, refused in [(slice(300), False), (slice(100, 310), True), (slice(320), False)]:
        project.write("outcomes/all.csv", CHARGEBACKS[rows].select("id"))
        assert bool(project.run().errors) == refused
    assert total(project, "positives") == 320
