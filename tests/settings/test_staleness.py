"""Each edit redoes the work that it invalidates, and no more."""

import json
from datetime import date

import pytest
from polars.testing import assert_frame_equal

from cutline.settings import Model, Outcomes, Scores, staleness
from cutline.settings.edits import snapshot
from cutline.settings.staleness import INVALIDATES, METHODS, Redo, Stale, find_stale
from tests.project import day, simulated_days

BASE = {"cost_fn": 10, "cost_fp": 1, "scores": {"path": "a"}, "outcomes": {"path": "b"}}


def stale_after(stored=None, **edited):
    stored = stored or snapshot(Model(**BASE), "UTC")
    return find_stale(stored, METHODS, Model(**BASE | edited), "UTC")


def test_every_setting_says_what_it_invalidates():
    names = [f"scores.{name}" for name in Scores.model_fields]
    names += [f"outcomes.{name}" for name in Outcomes.model_fields]
    names += Model.model_fields.keys() - {"scores", "outcomes", "notify"}
    assert [name for name in names if name not in INVALIDATES] == []


def test_a_setting_that_the_store_has_never_heard_of_is_no_edit():
    stored = json.loads(snapshot(Model(**BASE), "UTC"))
    del stored["outcomes"]["all_positive"], stored["window_days"]
    assert stale_after(json.dumps(stored)) == Stale()


def test_a_dated_change_invalidates_only_its_own_days():
    stale = stale_after(changes=[{"from": day(5), "threshold": 0.1}])
    assert [stale.must_reduce(day(number)) for number in (4, 5)] == [False, True]
    assert stale.refit_from == day(5)
    assert stale_after(cost_fn=3).refit_from == date.min


def test_joining_outcomes_in_place_of_labels_invalidates_everything():
    assert Redo.REDUCE | Redo.SETTLE in stale_after(outcomes={}).redo


@pytest.mark.parametrize(
    "harmless",
    [{"keep_rows_days": 900}, {"alerts": {"min_loss": 0.5}}, {"scores": {"path": "scores/*.csv"}}],
)
def test_a_harmless_edit_changes_no_figure(project, harmless):
    project.write("scores/a.csv", simulated_days(5, 300))
    project.run(4)
    before = project.daily()
    project.configure(**harmless)
    project.run(4)
    assert_frame_equal(project.daily(), before)
    assert (project.notices(), project.table("runs")["days_recomputed"][-1]) == ("", 0)


def test_a_new_method_recomputes_once_and_blames_nobody(project, monkeypatch):
    project.write("scores/a.csv", simulated_days(5, 300))
    project.run(4)
    monkeypatch.setitem(staleness.METHODS, "REDUCE", 99)
    for _ in range(2):
        project.run(4)
        assert project.notices() == ""
    assert project.table("runs")["days_recomputed"].to_list() == [5, 5, 0]
