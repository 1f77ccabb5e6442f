"""What a test of young days finds, and what every such test must allow for."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from cutline.core.arrays import Floats, divide, floats, sums_from
from cutline.core.nowcast import View
from cutline.core.triangle import Triangle

Topic = Literal["drift", "gap", "losses", "excess"]

# Wobble between days, on the log of the ratio: the least assumed, and what a test must allow for.
LEAST_WOBBLE = 0.13
# However regular the feed has been, the part of a day still to come may be off by this share.
_LEAST_DELAY_ERROR = 0.05
# The fewest days that each topic rests on, counting unequal days by their effective number.
DAYS_TO_OPEN: dict[Topic, float] = {"drift": 2, "gap": 5, "losses": 3, "excess": 3}
# A slow feed looks like a fall, and slow spells last for days.
NIGHTS_FOR_A_FALL = 7


@dataclass(frozen=True)
class Finding:
    """A change that began on ``since``, in the ``direction`` of more positives or fewer.

    ``size`` is a shift in log-odds or a share of the cost, and ``ratio`` is the log of observed
    over expected. ``per_day`` is what it costs.
    """

    direction: int
    since: int
    size: float
    ratio: float
    per_day: float


def delay_error(view: View, night: int, triangle: Triangle) -> Floats:
    """For the stretch from each day on, the relative variance of its completeness."""
    delivered = triangle.last_delivery(night)
    age = (delivered - view.days).clip(0)
    measured = triangle.error(delivered, max(triangle.curve(delivered).settling_age, 1))
    # Older days add exposure and no error.
    exposure = triangle.on(delivered).at(np.arange(max(age[0] + 1, len(measured)))).cumsum()
    place = np.minimum(age, len(measured) - 1)
    return floats(measured[place] * divide(exposure[place], exposure[age]) ** 2)


def doubted(view: View, night: int, triangle: Triangle) -> Floats:
    """The delay's error for a test. A feed's worst nights lie further out than a normal law's."""
    worth = view.completeness
    to_come = divide(sums_from(worth * (1 - worth))[:-1], sums_from(worth)[:-1])
    return 1.5 * delay_error(view, night, triangle) + (_LEAST_DELAY_ERROR * to_come) ** 2
