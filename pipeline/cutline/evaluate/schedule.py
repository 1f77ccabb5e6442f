"""What a segment's night starts from: the days that it looks at, and what earlier nights left.

Days and nights here are ordinals.
"""

from dataclasses import dataclass, field
from datetime import date
from functools import cache, cached_property

import numpy as np
from pydantic import TypeAdapter

from cutline.core.arrays import Ints
from cutline.evaluate.alarms import Alarms
from cutline.evaluate.arrivals import Reporting
from cutline.evaluate.calendar import Calendar
from cutline.evaluate.monitor import LONGEST_BASELINE

REFIT_NIGHTS = 7


@dataclass
class Recall:
    """What a segment carries from one night to the next.

    The baseline is the days ``baseline_from`` to ``baseline_to`` as they looked on the night
    ``fitted_on``. That moves on each week until they are complete. The tests have seen the reports
    that were ``delivered`` up to a night, which is before tonight if the feed lags. ``wobble``
    is the variance between the last baseline's days.
    """

    reset: int = 1
    baseline_from: int = 1
    baseline_to: int | None = None
    fitted_on: int | None = None
    delivered: int = 0
    wobble: float = 0.0
    alarms: Alarms = field(default_factory=Alarms)

    @staticmethod
    def loads(text: str) -> Recall:
        return _recalls().validate_json(text)

    def dumps(self) -> str:
        return _recalls().dump_json(self, exclude_defaults=True).decode()


@cache
def _recalls() -> TypeAdapter[Recall]:
    return TypeAdapter(Recall)


class Schedule:
    """Which of a segment's days a night looks at. It needs no histograms."""

    def __init__(self, calendar: Calendar, reporting: Reporting) -> None:
        self.calendar, self.reporting, self.size = calendar, reporting, calendar.model.window_days
        days = np.array([day.toordinal() for day in calendar.days])
        self.days: Ints = days[days >= reporting.triangle.first]

    def between(self, first: int, last: int) -> Ints:
        return self.days[slice(*np.searchsorted(self.days, [first, last + 1]))]

    def first_watched(self, night: int) -> int:
        """The young days are watched, and a window of days before them."""
        triangle = self.reporting.triangle
        young = triangle.last_delivery(night) - triangle.curve(night).settling_age
        return self._before(young, int(1.1 * self.size) + 1)

    def settled(self, night: int) -> Ints:
        """The days that had settled by then."""
        days = self.between(0, night - self.reporting.settling_age(night))
        if self.calendar.model.outcomes.settle_days is not None:
            return days
        return days[self._settled_on[: len(days)] <= night]

    def needed(self, recall: Recall, first_night: int) -> list[date]:
        """The days that the nights from this one on may look at."""
        earliest = first_night - REFIT_NIGHTS
        recent = [self.first_watched(night) for night in (earliest, first_night)]
        recent += self.settled(earliest)[-self.size :][:1].tolist()
        # A new baseline reaches a window back, and the delay may prove longer than it seems now.
        start = self._before(min(recent), self.size // 2)
        baseline = self.between(recall.baseline_from, recall.baseline_to or first_night)
        oldest = self._before(min([start, *baseline[-1:]]), LONGEST_BASELINE * self.size)
        used = [baseline[: self.size], baseline[baseline >= oldest], self.days[self.days >= start]]
        days = np.unique(np.concatenate(used))
        lately = self.calendar.recent_days(date.fromordinal(first_night))
        days = (
            np.union1d(days, self.between(lately[0].toordinal(), first_night)) if lately else days
        )
        return list(map(date.fromordinal, days.tolist()))

    def _before(self, day: int, count: int) -> int:
        """The day that is so many of the segment's days before this one."""
        return int(self.days[max(int(np.searchsorted(self.days, day)) - count, 0)])

    @cached_property
    def _settled_on(self) -> Ints:
        dates = map(self.calendar.settled_on.get, map(date.fromordinal, self.days.tolist()))
        return np.array([(each or date.max).toordinal() for each in dates])
