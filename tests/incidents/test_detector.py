"""Small seeded versions of the claims that tests/benchmarks/alerts.py measures at length."""

from dataclasses import replace

import pytest

from tests.benchmarks.alerts import CHANGE, HARMFUL, HARMLESS, step
from tests.detector import Scenario, detect
from tests.project import day

pytestmark = pytest.mark.slow


def drifts(scenario, days):
    return [episode for episode in detect(scenario, days, 7) if episode.topic == "drift"]


@pytest.mark.parametrize("name", HARMLESS)
def test_harmless_changes_raise_nothing(name):
    assert detect(replace(HARMLESS[name], segments=0), 250, 7) == []


@pytest.mark.parametrize("name", [name for name in HARMFUL if "5000" in name] + ["amounts double"])
def test_a_lasting_shift_opens_once_and_stays_open(name):
    [episode] = drifts(replace(HARMFUL[name], segments=0), CHANGE + 60)
    assert day(CHANGE) <= episode.opened_on <= day(CHANGE + 2)
    assert episode.closed_on is None
    assert ("a miss costs" in episode.message) == (name == "amounts double")


def test_a_model_wide_drift_is_one_incident_and_a_local_one_names_its_segment():
    assert [each.segment for each in drifts(Scenario(shift=step(0.7)), 80)] == ["all"]
    assert [each.segment for each in drifts(HARMFUL["+0.7 in one segment of 8"], 80)] == ["g=0"]


def test_one_wild_day_raises_nothing():
    assert detect(Scenario(segments=0, shift=lambda n, _: 2.0 * (n == 40)), 70, 7) == []


def test_it_closes_only_when_most_of_the_shift_is_gone():
    def shift(number, _):
        return 0 if number < 40 or number >= 90 else 0.8 if number < 60 else 0.38

    [episode] = drifts(Scenario(segments=0, shift=shift), 120)
    assert day(90) <= episode.closed_on <= day(102)


@pytest.mark.parametrize("alerts", [{"min_loss": 0.3}, {"min_loss_per_day": 1e6}])
def test_a_shift_that_costs_too_little_is_let_be(alerts):
    assert drifts(Scenario(segments=0, shift=step(0.7), alerts=alerts), 90) == []
