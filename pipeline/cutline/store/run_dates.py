"""The date that each run reported up to."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta


@dataclass(frozen=True)
class RunDates:
    """``run`` is the number of this run, and ``days`` has the as-of date of it and all before."""

    run: int
    days: Mapping[int, date]

    @property
    def as_of(self) -> date:
        return self.days[self.run]

    @property
    def today(self) -> date:
        """The day that the cut in use and the advice are for."""
        return self.as_of + timedelta(1)
