"""Thin feeds that keep office hours, on simulated counts."""

from datetime import date, timedelta

import numpy as np
import pytest

from cutline.incidents.freshness import missing_scores

DAYS = [date(2025, 1, 6) + timedelta(n) for n in range(730)]
FIXED = {(1, 1), (5, 1), (7, 4), (12, 24), (12, 25), (12, 26), (12, 31)}
MOVING = {date(2025, 4, 18), date(2025, 4, 21), date(2026, 4, 3), date(2026, 4, 6)}


def office(seed, weekday, weekend):
    rng = np.random.default_rng(seed)
    open_days = [day for day in DAYS if (day.month, day.day) not in FIXED and day not in MOVING]
    counts = {day: rng.poisson(weekday if day.weekday() < 5 else weekend) for day in open_days}
    return {day: rows for day, rows in counts.items() if rows}


def opened(rows, due):
    return [each.opened_on for each in missing_scores(rows, due)]


@pytest.mark.parametrize("weekend", [0, 0.3, 1, 3])
@pytest.mark.parametrize("seed", range(3))
def test_quiet_weekends_and_holidays_raise_nothing_but_a_stop_does(seed, weekend):
    rows = office(seed, 10, weekend)
    assert opened(rows, DAYS[-1]) == []
    until_june = {day: count for day, count in rows.items() if day <= date(2026, 6, 10)}
    [missed] = opened(until_june, date(2026, 6, 30))
    assert missed <= date(2026, 6, 18)


def test_a_busy_feed_or_one_with_no_quiet_days_is_missed_at_once():
    for weekday, weekend in ((500, 0), (20, 20)):
        assert opened(office(0, weekday, weekend), date(2025, 4, 18))[0] == date(2025, 4, 18)


def test_a_busy_office_raises_only_its_first_two_holidays_and_then_a_stop():
    rows = office(0, 500, 0)
    assert opened(rows, DAYS[-1]) == [date(2025, 4, 18), date(2025, 5, 1)]
    until_june = {day: count for day, count in rows.items() if day <= date(2026, 6, 10)}
    assert opened(until_june, date(2026, 6, 30))[2:] == [date(2026, 6, 15)]


def test_a_busy_feed_that_never_closes_is_still_missed_at_once_after_outages():
    assert date(2026, 5, 1) in opened(office(0, 500, 250), DAYS[-1])
