"""Which of tonight's episodes are the incidents already on record."""

from dataclasses import replace

import pytest

import cutline
from cutline.incidents.episode import Episode
from cutline.incidents.register import reconcile
from cutline.results.facts import Failed, Worded
from cutline.text.incidents import RESOLUTIONS
from tests.policy.test_challengers import V2, two_models
from tests.project import day, simulated_days


def fail(before, number, cause):
    episodes = [Episode("all", "failed", day(number), day(number), Failed(cause))]
    options = {"topics": {"failed"}, "as_of": day(number), "last_id": len(before)}
    return reconcile("m", before, episodes, **options)


def test_a_failure_keeps_its_incident_until_its_cause_changes():
    [first] = fail([], 0, "No answer from process 311.")
    seen = first.model_copy(update={"note": "seen"})
    [same] = fail([seen], 1, "No answer from process 4072.")
    assert (same.id, same.opened_on, same.note) == (1, day(0), "seen")

    old, new = fail([same], 2, "The disk is full.")
    assert (old.closed_on, old.resolution) == (day(2), "the run now fails for another reason")
    assert (new.id, new.closed_on, new.note) == (2, None, None)


def test_a_failure_recorded_with_no_cause_is_not_raised_again():
    [first] = fail([], 0, "The disk is full.")
    assert [each.id for each in fail([first.model_copy(update={"causes": []})], 1, "Full.")] == [1]


def test_a_loss_that_a_change_ended_before_its_days_settled_is_not_raised():
    def raised(settled_on):
        found = Episode("all", "excess", day(0), day(5), Worded(message="It loses."))
        ended = replace(found, closed_on=day(30), resolution="changed", raised_on=day(settled_on))
        return len(reconcile("m", [], [ended], topics={"excess"}, as_of=day(95), last_id=0))

    assert (raised(20), raised(95)) == (1, 0)


def test_a_message_gives_money_in_the_models_currency(project):
    project.configure(currency="EUR")
    project.write("scores/a.csv", simulated_days(12, 1000))
    [incident] = project.run(11).incidents
    assert " EUR a day" in incident.message


@pytest.mark.parametrize(("start", "closed"), [(12, 12), (8, 11)], ids=["dated", "backdated"])
@pytest.mark.parametrize("promotion", [False, True])
def test_skipped_nights_do_not_move_the_day_on_which_a_change_closes_one(start, closed, promotion):
    found = Episode("all", "excess", day(0), day(5), Worded(message="It loses."))
    ended = [] if promotion else [replace(found, closed_on=day(start), resolution="changed")]
    options = {"topics": {"excess"}, "last_id": 0}
    before = reconcile("m", [], [found], as_of=day(10), **options)
    options |= {"promoted_on": day(start)} if promotion else {}
    [after] = reconcile("m", before, ended, as_of=day(20), last_run=day(10), **options)
    assert (after.closed_on, after.resolution) == (day(closed), "a change was recorded")


@pytest.mark.parametrize("ending", ["promoted", "removed", "same"])
def test_a_challengers_incident_says_why_it_closed(project, ending):
    project.write("scores/a.parquet", two_models(12, 1500, noise=(2.0, 0.0)))
    project.configure(threshold=0.09, challengers=V2)
    assert [each.topic for each in project.run(11).incidents] == ["challenger"]
    if ending == "promoted":
        cutline.apply("m", project.config, promote="v2", start=day(12))
    elif ending == "removed":
        project.configure(threshold=0.09)
    else:
        project.configure(threshold=0.09, challengers=V2, alerts={"min_loss_per_day": 1e6})
    project.run(11)
    assert project.table("incidents")["resolution"].to_list() == [RESOLUTIONS[ending]]
