"""The evaluation on plain values: nights against a backfill, and how much each night refits."""

from dataclasses import replace

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from cutline.evaluate import window
from cutline.job import assess
from cutline.log import Refusal
from cutline.settings import Model
from tests.detector import TESTED, Scenario, after, simulate
from tests.project import day

DAYS, STREAMS = 45, 3


@pytest.fixture(scope="module")
def backfill():
    night, history = simulate(Scenario(segments=2, shift=lambda n, _: 1.0 * (n >= 36)), DAYS, 3)
    return night, history, assess(night, history)


@pytest.fixture
def fits(monkeypatch):
    """The size of the stack that each window was fitted in."""
    calls, advise = [], window.advise_each

    def counted(asked):
        calls.extend([len(asked)] * len(asked))
        return advise(asked)

    monkeypatch.setattr(window, "advise_each", counted)
    return calls


def with_change(night, **change):
    values = night.model.model_dump(by_alias=True) | {"changes": [change]}
    return replace(night, model=Model.model_validate(values), refit_from=change["from"])


def test_nights_equal_a_backfill_and_each_fits_one_window_and_one_baseline(backfill, fits):
    night, history, expected = backfill
    for number in range(33, DAYS):
        fits.clear()
        found = assess(replace(night, as_of=day(number)), history)
        history = after(history, found)
        assert number == 33 or len(fits) == 2 * STREAMS
    assert_frame_equal(found.walked.advice, expected.walked.advice)
    assert_frame_equal(found.walked.costs, expected.walked.costs, check_row_order=False)
    assert found.status.recommended == expected.status.recommended
    assert "drift" in [each.topic for each in found.incidents]
    assert sorted(each.message for each in found.incidents) == sorted(
        each.message for each in expected.incidents
    )


def test_a_backfill_fits_its_windows_in_stacks_and_a_drift_wastes_at_most_one(backfill, fits):
    night, history, _ = backfill
    assess(night, history)
    assert (DAYS + 1) * STREAMS <= len(fits) <= (DAYS + 1 + max(fits)) * STREAMS
    assert sum(1 / size for size in fits) <= 6 * STREAMS


def test_a_night_with_nothing_new_fits_no_baseline(backfill, fits):
    night, history, before = backfill
    assert assess(night, after(history, before)).status == before.status
    assert len(fits) == STREAMS


def test_a_change_dated_tomorrow_refits_only_the_latest_window(backfill, fits):
    night, history, before = backfill
    changed = with_change(night, **{"from": night.today, "threshold": 0.04})
    found = assess(changed, after(history, before), TESTED)
    assert len(fits) == STREAMS
    assert found.walked.new_advice == []
    assert found.status == assess(changed, history, TESTED).status
    assert found.status.last_change.expected_per_day > 0


def test_after_a_retrain_costs_and_savings_leave_the_old_scores_out(backfill):
    night, history, _ = backfill
    status = assess(with_change(night, **{"from": day(40), "retrained": True}), history).status
    cost = history.costs.filter(pl.col("day") >= day(40), segment="all")["cost"].sum()
    assert (status.costs.first_day, status.costs.cost) == (day(40), cost)
    assert status.walk_forward.days == 4

    status = assess(with_change(night, **{"from": night.today, "retrained": True}), history).status
    assert (status.costs, status.walk_forward, status.separate_cuts) == (None, None, [])


def test_each_nights_newly_refused_files_are_one_incident(backfill):
    night, history, found = backfill

    def refuse(*names):
        nonlocal history, found
        history = after(history, found)
        refusals = [Refusal(name, f"{name} was refused.") for name in names]
        found = assess(replace(night, refusals=refusals), history)
        return [each for each in found.incidents if each.topic == "refused" and not each.closed_on]

    many = [f"{number}.csv" for number in range(40)]
    [first] = refuse(*many)
    assert "40 files" in first.message
    found.incidents[-1] = first.model_copy(update={"note": "seen"})

    old, new = refuse("39.csv", "other.csv")
    assert (old.id, old.note, new.note) == (first.id, "seen", None)
    assert "1 file " in old.message and "other.csv" not in old.message
    assert refuse("other.csv") == [new]
    assert [each.id for each in refuse("other.csv", "39.csv")] == [new.id, new.id + 1]
