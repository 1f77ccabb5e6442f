import pytest

import cutline
from cutline.errors import UsageError
from cutline.settings import load_settings
from tests.project import day

TWO_DAYS = {"time": [day(0), day(1)], "score": 0.3, "label": 1}


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"cost_fn": 0}, "models.m.cost_fn: must be above 0"),
        ({"cost_fp": -1}, "must be above 0"),
        ({"cost_fp": float("nan")}, "finite"),
        ({"cost_fn": True}, "a number, the name of a column"),
        ({"cost_tp": 10}, "cost_fn must be above cost_tp"),
        ({"treshold": 0.1}, r"did you mean threshold\?"),
        ({"scores": {"scor": "p"}}, r"did you mean score\?"),
        ({"settle_days": 3}, r"belongs under \[models.NAME.outcomes\]"),
        ({"window_days": 0}, "window_days: should be greater than or equal to 1"),
        ({"threshold": 9}, "outside 0 to 1"),
        ({"outcomes": {"missing": "negative"}}, "needs settle_days"),
        ({"changes": [{"threshold": 0.1}]}, "from: is required"),
        ({"top": {"timezone": "Mars"}}, "not a time zone"),
        ({"scores": {"path": "${NOT_SET_ANYWHERE}"}}, "NOT_SET_ANYWHERE is not set"),
    ],
)
def test_mistakes_are_named(project, settings, words):
    project.configure(**settings)
    with pytest.raises(UsageError, match=words):
        load_settings(project.config)


def test_the_environment_fills_in_values(project, monkeypatch):
    monkeypatch.setenv("INBOX", "elsewhere")
    project.configure(scores={"path": "${INBOX}/*.csv"})
    project.write("elsewhere/a.CSV", **TWO_DAYS)
    assert project.run().last_day == day(1)


def test_a_plain_edit_restates_history_and_shows_how_to_date_it(project):
    project.write("scores/a.csv", **TWO_DAYS)
    project.run()
    project.configure(cost_fn=4)
    project.run()
    assert project.daily()["cost"].to_list() == [4, 4]
    assert "[[models.m.changes]]\n    from = 2026-03-03\n    cost_fn = 4" in project.notices()
    assert project.table("edits").rows() == [(2, "m", "cost_fn", "10.0", "4.0")]


def test_a_dated_change_keeps_the_past(project):
    project.write("scores/a.csv", **TWO_DAYS)
    project.run()
    project.configure(changes=[{"from": day(1), "threshold": 0.2, "cost_fp": 2}])
    project.run()
    assert project.daily()["cost"].to_list() == [10, 0]
    assert project.table("terms").select("threshold", "cost_fp").rows() == [
        (0.5, "1.0"),
        (0.2, "2.0"),
    ]
    assert project.table("runs")["days_recomputed"][-1] == 1


def test_a_cost_column_is_needed_only_from_its_date(project):
    project.write("scores/a.csv", time=[day(0)], score=0.3, label=1)
    project.write("scores/b.csv", time=[day(1)], score=0.3, label=1, amount=77)
    project.configure(changes=[{"from": day(1), "cost_fn": "amount"}])
    assert project.run().errors == []
    assert project.daily()["cost"].to_list() == [10, 77]


@pytest.mark.parametrize("vanished", [False, True])
def test_new_zone_and_positive_label_restate_files_even_if_gone(project, vanished):
    zoned = project.write("scores/a.csv", time=["2026-03-01T23:30:00-05:00"], score=0.3, label="ok")
    local = project.write("scores/b.csv", time=["2026-03-05 00:30"], score=0.3, label="fraud")
    project.configure(outcomes={"positive": "fraud"})
    project.run()
    assert project.daily().select("day", "positives").rows() == [(day(1), 0), (day(4), 1)]
    for path in (zoned, local) if vanished else ():
        path.unlink()
    project.configure(outcomes={"positive": "ok"}, top={"timezone": "America/New_York"})
    assert project.run().errors == []
    assert project.daily().select("day", "positives").rows() == [(day(0), 1), (day(4), 0)]


def test_an_edit_that_a_vanished_file_cannot_follow_changes_nothing(project):
    path = project.write("scores/a.csv", **TWO_DAYS, other=0.9)
    project.run()
    path.unlink()
    project.configure(scores={"score": "other"})
    [error] = project.run().errors
    assert "scores/a.csv, which is gone" in error
    assert project.daily()["cost"].to_list() == [10, 10]
    cutline.forget(project.config, file="scores/a.csv")
    assert project.run().errors == []


def test_a_new_segment_is_not_invented_for_vanished_files(project):
    old = project.write("scores/a.csv", time=[day(0)], score=0.3, label=1, g="x")
    project.write("scores/b.csv", time=[day(1)], score=0.3, label=1, g="x")
    project.run()
    old.unlink()
    project.configure(segments=["g"])
    project.run()
    found = project.table("daily").select("segment", "day").rows()
    assert found[2:] == [("g=(not recorded)", day(0)), ("g=x", day(1))]


@pytest.mark.parametrize("name", ["master", "options", "spark"])
def test_a_model_may_share_its_name_with_a_spark_setting(project, monkeypatch, name):
    monkeypatch.setenv("WHERE", "here")
    model = f'[models.{name}]\ncost_fn = 1\ncost_fp = 1\nscores.path = "${{WHERE}}"\n'
    project.config.write_text('spark.master = "${UNSET}"\n' + model)
    assert load_settings(project.config).models[name].scores.path == "here"
