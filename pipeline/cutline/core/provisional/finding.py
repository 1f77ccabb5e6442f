"""What a test of young days finds, and what every such test must allow for."""

from dataclasses import dataclass
from typing import Literal

from cutline.core.arrays import Floats, divide, sums_from
from cutline.core.feeds import Feeds
from cutline.core.nowcast import View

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


def doubted(view: View, night: int, feeds: Feeds) -> Floats:
    """The delay's error for a test. A feed's worst nights lie further out than a normal law's."""
    worth = view.completeness
    to_come = divide(sums_from(worth * (1 - worth))[:-1], sums_from(worth)[:-1])
    return 1.5 * feeds.error(view.days, night) + (_LEAST_DELAY_ERROR * to_come) ** 2
