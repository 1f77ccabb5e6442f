"""A paired comparison of two daily costs, which may be looked at every night.

The interval is Lai's confidence sequence for a mean with an unknown variance (Lai 1976; Wang and
Ramdas 2023, "Anytime-valid t-tests", theorem 4.9). With ``n`` differences of variance ``s^2``::

    a = (alpha^2 * c / (n + c)) ^ (1 / n)
    radius = s * sqrt((n + c) * (1 - a) / ((n + c) * a - c))

It holds the true mean on all nights at once with probability ``1 - alpha``.
"""

import math
from dataclasses import dataclass
from typing import Literal

from cutline.core.arrays import Floats

Outcome = Literal["better", "worse", "same", "undecided"]

# A whole week, so that no verdict rests on some weekdays alone.
FEWEST_DAYS = 7
_ALPHA = 0.05
# The precision c of the prior on mean / s, which makes the interval tightest after a few weeks.
_PRECISION = 2.0


@dataclass(frozen=True)
class Paired:
    verdict: Outcome
    mean: float
    low: float | None = None
    high: float | None = None


def compare_paired(savings: Floats, stakes: float, margin: float) -> Paired:
    """Judge the daily savings. Two sides within ``margin`` a day of each other are the same.

    Rare, dear mistakes may not have happened yet, so the sum of squares gets one more of each
    kind. ``stakes`` is their mean square.
    """
    count, mean = len(savings), float(savings.mean())
    if count < FEWEST_DAYS:
        return Paired("undecided", mean)
    variance = (float(((savings - mean) ** 2).sum()) + stakes) / count
    total = count + _PRECISION
    shrunk = (_ALPHA**2 * _PRECISION / total) ** (1 / count)
    radius = math.sqrt(variance * total * (1 - shrunk) / (total * shrunk - _PRECISION))
    low, high = mean - radius, mean + radius
    verdict: Outcome = "better" if low > 0 else "worse" if high < 0 else "undecided"
    return Paired("same" if -margin < low and high < margin else verdict, mean, low, high)
