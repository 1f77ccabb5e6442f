from math import erf, log, sqrt

import numpy as np
import pytest

from cutline.core.delay import tapering_age
from cutline.core.triangle import Triangle
from tests.late import stalls, weekly


def true_share(age):
    """Of log-normal delays that start at any hour of the day."""
    hours = (np.arange(24) + 0.5) / 24
    return np.mean([0.5 + erf(log((age + 1 - h) / 14) / 0.7 / sqrt(2)) / 2 for h in hours])


def triangle(days, per_day=lambda day: 400, feed=lambda night: night, first_seen=None, until=None):
    rng, every = np.random.default_rng(0), np.arange(days)
    day = np.repeat(every, [per_day(each) for each in every])
    night = feed((day + rng.lognormal(log(14), 0.7, len(day)) + rng.random(len(day))).astype(int))
    seen = every - 1 if first_seen is None else np.maximum(every, first_seen)
    came = night <= (until or night.max())
    return Triangle(every, seen, day[came], night[came], np.ones(came.sum()))


@pytest.mark.parametrize(
    "reports",
    [
        {"days": 150},
        {"days": 150, "per_day": lambda day: 1200 if day > 130 else 300},
        {"days": 150, "first_seen": 135},
        {"days": 32},
    ],
    ids=["steady", "after a rise", "watched for two weeks", "too short to see the tail"],
)
def test_the_curve_is_the_true_delay(reports):
    curve, ages = triangle(**reports).curve(reports["days"] - 1), np.array([3, 7, 14, 28, 44])
    assert curve.at(ages) == pytest.approx([true_share(age) for age in ages], abs=0.06)


def test_nothing_after_the_night_is_used():
    whole, known = triangle(150, feed=stalls), triangle(150, feed=stalls, until=120)
    days = np.arange(60, 121)
    assert whole.completeness(days, 120) == pytest.approx(known.completeness(days, 120))
    assert whole.error(120, 30) == pytest.approx(known.error(120, 30))
    assert whole.feed_change(110, 120, 120, -1) == known.feed_change(110, 120, 120, -1)


@pytest.mark.parametrize(("feed", "nights"), [(weekly, range(140, 147)), (stalls, range(180, 190))])
def test_completeness_follows_batches_and_stalls(feed, nights):
    reports = triangle(200, feed=feed)
    for night in nights:
        days = np.arange(night - 20, night + 1)
        expected = 400 * reports.completeness(days, night).sum()
        assert reports.known(days, night).sum() == pytest.approx(expected, rel=0.06)


def test_a_thin_steady_feed_has_no_taper():
    for seed in range(200):
        positives = np.random.default_rng(seed).poisson(4, 60).astype(float)
        assert tapering_age(np.arange(60)[::-1], positives, np.full(60, 80.0)) == 0


def test_a_fixed_deadline_has_no_tail():
    days = np.arange(36)
    reports = Triangle(days, days - 1, days[:6], days[:6] + 30, np.full(6, 100.0))
    assert reports.curve(35).at(np.array([29, 30])).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("share", "low", "high"),
    [
        (true_share, 30, 50),
        (lambda age: age >= 10, 10, 10),
        (lambda age: 1, 0, 0),
        (lambda age: 0.35 if age < 20 else 1, 0, 0),
    ],
    ids=["labels flip late", "all flip at one age", "complete", "the rate fell"],
)
def test_a_taper_is_told_from_a_fall(share, low, high):
    ages = np.arange(150)[::-1]
    positives = np.random.default_rng(0).poisson([250 * share(age) for age in ages])
    assert low <= tapering_age(ages, positives.astype(float), np.full(150, 5000.0)) <= high
