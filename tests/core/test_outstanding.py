from types import SimpleNamespace

import numpy as np
import pytest

from cutline.core.outstanding import _levels


@pytest.mark.parametrize(("seen", "expected"), [(0, 1.0), (1, 0.2)])
def test_the_first_report_since_a_change_or_its_lack_does_not_set_the_level(seen, expected):
    """The true level is 1 on the 30 days before the change, and on the day since."""
    counts = np.array([[100.0] * 30 + [seen], [100.0] * 30 + [expected]])
    level, covariance = _levels(SimpleNamespace(days=np.arange(31)), *counts, 1.0, change=30)
    assert level[-1] == pytest.approx(1, abs=0.3)
    assert abs(level[-1] - 1) < np.sqrt(covariance[-1, -1])


def test_many_reports_overrule_the_fit():
    counts = np.array([[100.0] * 30 + [300], [100.0] * 31])
    level, _ = _levels(SimpleNamespace(days=np.arange(31)), *counts, 1.0, change=30)
    assert level[[0, -1]] == pytest.approx([1, 3], rel=0.03)
