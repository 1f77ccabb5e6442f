"""How many rows a cut will flag or send to review, judged on the latest scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from cutline.core.arrays import Floats, divide, floats, sums_from
from cutline.core.histogram import Histogram

# Calendar days. A whole week evens out the weekdays.
WEEK, _RECENT_DAYS = 7, 28
# The standard errors of a mean count that a plan leaves spare.
_MARGIN = 1.5
# Those by which a policy in use must pass a limit to break it. It is looked at every night, and at
# two a policy that is just within its limit would be found over it in most quarters.
_SURELY = 3.0
REVIEWS = "review.capacity"


def last_weeks(days: Sequence[date]) -> list[date]:
    """Of some days in order, those that count as recent on the last."""
    return [day for day in days[-_RECENT_DAYS:] if (days[-1] - day).days < _RECENT_DAYS]


@dataclass(frozen=True)
class Recent:
    """The ``rows`` of each recent day by bin, oldest day first, and each bin's mean ``score``.

    The last ``week`` of the days say how things stand, and the earlier ones only steady that.
    ``weight`` is the same for the rows' weights.
    """

    score: Floats
    rows: Floats
    week: int
    weight: Floats | None = None

    @classmethod
    def like(cls, bins: Histogram, population: Floats, days: int) -> Recent:
        """For rows that are not known by day: every day is like their average."""
        return cls(bins.score, np.tile(population / days, (days, 1)), days)

    def weighted(self) -> Recent:
        return self if self.weight is None else Recent(self.score, self.weight, self.week)

    def from_cuts(self, cuts: Floats | float) -> Floats:
        """The rows at or above each cut, with the days along the first axis."""
        # A mean of equal scores can fall a rounding error short of them.
        lowered = floats(cuts) * (1 - 1e-10 * np.sign(cuts))
        return sums_from(self.rows)[:, np.searchsorted(self.score, lowered)]

    def lately(self, daily: Floats) -> Floats:
        return floats(daily[-self.week :].mean(axis=0))

    def error(self, daily: Floats) -> Floats:
        """The standard error of the week's mean, for a Poisson count."""
        return floats(np.sqrt(self.lately(daily).clip(0) / self.week))

    def planned(self, daily: Floats) -> Floats:
        """The rows a day to plan for: at least the week's mean, and seldom under the true mean.

        It is the mean of all the days plus a margin, held between the week's mean and that plus
        its own margin. So it is steady while the scores are, and follows them within a week.
        """
        week, mean = self.lately(daily), daily.mean(axis=0).clip(0)
        steady = mean + _MARGIN * np.sqrt(mean / len(daily))
        return floats(np.clip(steady, week, week + _MARGIN * self.error(daily)))

    def mix(self, cuts: Floats) -> Floats:
        """The rows a day from each cut up to the next. The first also takes all below it."""
        daily = self.from_cuts(np.append(-np.inf, cuts[1:]))
        week, slack = self.lately(daily), _MARGIN * self.error(daily)
        return floats(-np.diff(np.clip(daily.mean(axis=0), week - slack, week + slack)).clip(max=0))


@dataclass(frozen=True)
class Load:
    """What a policy would have asked of the team on each recent day."""

    recent: Recent
    flagged: Floats
    reviewed: Floats


@dataclass(frozen=True)
class Overflow:
    """The advice would have gone past a limit on ``days`` of the ``recent`` ones.

    It is ``pressing`` if the last day was well past it, as when the scores have only just risen.
    """

    days: int
    recent: int
    pressing: bool


@dataclass(frozen=True)
class Capacity:
    """Limits on volume, which all of a model's segments share. The last two are rows a day."""

    max_flag_rate: float | None = None
    max_flagged: float | None = None
    max_reviewed: float | None = None

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def strain(self, load: Load, *, allowing: Floats | float = 0.0) -> dict[str, Floats]:
        """The share of each limit that a load uses, less this many standard errors."""
        recent, strain = load.recent, {}
        for name, (daily, limit) in self._limited(load).items():
            rows = recent.lately(daily) if name == "max_flag_rate" else recent.planned(daily)
            strain[name] = divide(rows - allowing * recent.error(daily), recent.lately(limit))
        return strain

    def exceeded(self, load: Load) -> list[str]:
        """The limits that a load is surely over: in the last week, or on all the days and still."""
        recent, over = load.recent, []
        for name, (daily, limit) in self._limited(load).items():
            week, error = recent.lately(daily - limit), recent.error(daily)
            longer = (daily - limit).mean() - _SURELY * np.sqrt(daily.mean().clip(0) / len(daily))
            over += [name] if week > _SURELY * error or (week > 0 and longer > 0) else []
        return over

    def overflow(self, load: Load) -> Overflow | None:
        if not self:
            return None
        used = np.max([divide(*pair) for pair in self._limited(load).values()], axis=0)
        return Overflow(int((used > 1 + 1e-9).sum()), len(used), pressing=bool(used[-1] > 1.1))

    def _limited(self, load: Load) -> dict[str, tuple[Floats, Floats]]:
        """For each limit that is set, the rows that count against it and its size, by day."""
        rows = load.recent.rows.sum(axis=1)
        limits = {
            "max_flag_rate": (load.flagged, self.max_flag_rate, rows),
            "max_flagged": (load.flagged, self.max_flagged, np.ones(len(rows))),
            REVIEWS: (load.reviewed, self.max_reviewed, np.ones(len(rows))),
        }
        return {name: (used, size * unit) for name, (used, size, unit) in limits.items() if size}
