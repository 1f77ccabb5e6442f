"""Which of a segment's days belong to a window or a baseline."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from cutline.settings import Model


def comparable(model: Model, settled: Sequence[date], first: date, day: date) -> list[date]:
    """The settled days from ``first`` to ``day`` whose scores mean what they mean on ``day``."""
    first = max(first, model.comparable_from(day))
    return list(settled[bisect_left(settled, first) : bisect_right(settled, day)])


@dataclass(frozen=True)
class Calendar:
    """A segment's reported ``days``, the ``settled`` ones, and the date each settled on.

    ``resets`` are the dates, in order, from which a new baseline holds.
    """

    model: Model
    days: list[date]
    settled: list[date]
    settled_on: dict[date, date]
    resets: list[date]

    def between(self, first: date, last: date) -> list[date]:
        return self.settled[bisect_left(self.settled, first) : bisect_right(self.settled, last)]

    def window(self, day: date, restart: date = date.min) -> list[date]:
        """The latest comparable settled days up to ``day``, and none before ``restart``."""
        return comparable(self.model, self.settled, restart, day)[-self.model.window_days :]

    def last_reset(self, day: date) -> date:
        return max((reset for reset in self.resets if reset <= day), default=date.min)
