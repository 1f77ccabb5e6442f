"""Which of a segment's days belong to a window or a baseline."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date

from cutline.core.advice import ReasonCode
from cutline.core.capacity import Recent, last_weeks
from cutline.core.histogram import Histogram
from cutline.evaluate.logged import Spared
from cutline.evaluate.series import Series
from cutline.evaluate.served import Lag, Move
from cutline.evaluate.window import Window, judge_days
from cutline.settings import Model, Terms


def comparable(model: Model, settled: Sequence[date], first: date, day: date) -> list[date]:
    """The settled days from ``first`` to ``day`` whose scores mean what they mean on ``day``."""
    first = max(first, model.comparable_from(day))
    return list(settled[bisect_left(settled, first) : bisect_right(settled, day)])


@dataclass(frozen=True)
class Calendar:
    """A segment's reported ``days``, the ``settled`` ones, and the date each settled on.

    ``resets`` are the dates, in order, from which a new baseline holds, and ``changes`` are those
    of them that are dated changes. ``scored`` are the whole model's days. ``terms_on`` is the
    model's, with its answers kept for all the segments.
    """

    model: Model
    days: list[date]
    settled: list[date]
    settled_on: dict[date, date]
    resets: list[date]
    segment: str
    changes: list[date]
    scored: list[date]
    terms_on: Callable[[date], Terms]
    spared: Spared
    moves: dict[date, Move]

    def judge(
        self,
        bins: Histogram,
        days: Sequence[date],
        terms: Terms,
        doubt: float = 0.0,
        *,
        recent: Recent | None = None,
        suspected: ReasonCode | None = None,
        drifted: bool = False,
    ) -> Window:
        return judge_days(
            bins,
            days,
            self.model,
            terms,
            doubt,
            segment=self.segment,
            recent=recent,
            suspected=suspected,
            spared=self.spared.over(days),
            drifted=drifted,
        )

    def spared_in_cost(self, day: date) -> float:
        """The share spared, as the day's own cost has it: only if decisions are logged."""
        return self.spared.in_cost(day)

    def lag(self, day: date) -> Lag | None:
        """Set if the day's logged decisions fall short of the recorded policy."""
        lags = (move.lagging(day, self.segment) for move in self.moves.values())
        return next(filter(None, lags), None)

    def recent_days(self, night: date) -> list[date]:
        """The days whose scores show the volumes to expect, for a model that needs to know."""
        if not self.model.advises_jointly:
            return []
        return last_weeks(comparable(self.model, self.scored, date.min, night))

    def recent(self, series: Series, night: date) -> Recent | None:
        return series.recent(days) if (days := self.recent_days(night)) else None

    def between(self, first: date, last: date) -> list[date]:
        return self.settled[bisect_left(self.settled, first) : bisect_right(self.settled, last)]

    def window(self, day: date, restart: date = date.min) -> list[date]:
        """The latest comparable settled days up to ``day``, and none before ``restart``."""
        return comparable(self.model, self.settled, restart, day)[-self.model.window_days :]

    def last_reset(self, day: date) -> date:
        return max((reset for reset in self.resets if reset <= day), default=date.min)
