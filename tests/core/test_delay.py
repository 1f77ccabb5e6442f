"""The life table of outcome delays."""

import numpy as np
import pytest

from cutline.core.delay import estimate_delay

AGES = np.arange(1, 101)


def test_one_watched_night_after_a_backfill_reveals_the_delay():
    # 100 backfilled days, each watched at one age. A tenth of positives comes at each age 11 to 20.
    delay = estimate_delay(np.arange(11, 21), np.full(10, 5.0), AGES, AGES, np.full(100, 50.0))
    assert delay.arrived == pytest.approx([0] * 11 + [tenths / 10 for tenths in range(1, 11)])
    assert (delay.age_by(0.5), delay.age_by()) == (15, 20)


def test_one_old_correction_is_no_reason_to_distrust_every_younger_day():
    assert estimate_delay(np.array([90]), np.ones(1), AGES, AGES, np.full(100, 50.0)).age_by() == 0
