"""The delay as one watched night after a backfill shows it."""

import numpy as np
import pytest

from cutline.core.triangle import Triangle

DAYS = np.arange(100)


def watched_once(by_then, that_night):
    """Both counts are by age on the night that is watched, from 1 to 100."""
    nights = np.repeat([99, 100], 100)
    counts = np.concatenate([by_then[::-1], that_night[::-1]])
    return Triangle(DAYS, np.full(100, 99), np.tile(DAYS, 2), nights, counts).curve(100)


def test_one_watched_night_after_a_backfill_reveals_the_delay():
    # A tenth of a day's 50 positives comes at each age from 11 to 20.
    ages = np.arange(1, 101)
    delay = watched_once(5.0 * (ages - 11).clip(0, 10), 5.0 * ((ages >= 11) & (ages <= 20)))
    assert delay.arrived == pytest.approx([0] * 11 + [tenths / 10 for tenths in range(1, 11)])
    assert (delay.age_by(0.5), delay.settling_age) == (15, 20)


def test_one_old_correction_is_no_reason_to_distrust_every_younger_day():
    assert watched_once(np.full(100, 50.0), 1.0 * (DAYS == 89)).settling_age == 0
