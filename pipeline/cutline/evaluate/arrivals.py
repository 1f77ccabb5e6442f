"""How a model's outcomes arrive: by their own time, or else by the run that first saw them."""

from datetime import date
from functools import cache, cached_property

import numpy as np
import polars as pl

from cutline.core.arrays import Floats, Ints, divide
from cutline.core.delay import Delay, tapering_age
from cutline.core.irregular import Gap, gaps, miscounted
from cutline.core.nowcast import NEVER
from cutline.core.triangle import Triangle
from cutline.evaluate.inputs import Night

CLASSES = ("positives", "negatives")

_EPOCH = date(1970, 1, 1).toordinal()
# A feed may deliver once a week, so it takes this many nights to have watched it.
_WATCHED_NIGHTS, _WATCHED_DELIVERIES = 7, 3
# Only this many of the latest days go into the triangles.
_SPAN = 2500
# The latest nights, and those before them that count as usual, in a comparison of arrivals.
_RECENT_NIGHTS, _USUAL_NIGHTS = 14, 84


class Reporting:
    """The one estimate of a model's delays, for settling, advice, alerts, ``check`` and the pages.

    ``totals`` are the whole model's counts on the days up to tonight, of which there must be some.
    """

    def __init__(self, night: Night, totals: pl.DataFrame, arrivals: pl.DataFrame) -> None:
        self._night, self._tonight = night, night.as_of.toordinal()
        unseen = (pl.col("flagged") - pl.col("flagged_labelled")).fill_null(0)
        hidden = night.model.hides_outcomes or night.model.weight is not None
        self._totals = totals.select(
            "rows",
            "labelled",
            "positives",
            day=_ordinal(pl.col("day")),
            shown=pl.col("rows") - unseen * hidden,
        )
        self._totals = self._totals.filter(pl.col("day") > pl.col("day").max() - _SPAN)
        self._arrivals = self.dated(arrivals).join(self._totals, on="day", how="semi")
        self.triangle = self._triangle("positives")
        # Settling and each segment ask about the same nights.
        self.gaps, self.irregular = cache(self._gaps), cache(self._irregular)

    def dated(self, reports: pl.DataFrame) -> pl.DataFrame:
        """Give reports an ordinal ``day`` and ``night``. Those that came unwatched take the day."""
        first_run = pl.col("day").replace_strict(self._first_runs, return_dtype=pl.Int32)
        watched = pl.max_horizontal(self._date_of(pl.col("seen")), self._date_of(first_run) + 1)
        day = _ordinal(pl.col("day"))
        by_run = pl.when(pl.col("seen") > first_run).then(watched).otherwise(day)
        night = pl.coalesce(_ordinal(pl.col("known_on")), by_run).clip(day, self._tonight + 1)
        never = pl.col("seen").is_null()
        return reports.filter(pl.col("day") <= self._night.as_of).with_columns(
            day=day, night=pl.when(never).then(NEVER).otherwise(night)
        )

    @cached_property
    def delays(self) -> dict[str, Delay]:
        """Tonight's delay of each class that has been seen to arrive."""
        return {
            name: triangle.curve(self._tonight)
            for name, triangle in zip(CLASSES, (self.triangle, self._negatives), strict=True)
            if self._visible and self._arrivals[name].sum()
        }

    @cached_property
    def taper(self) -> int:
        """Until a feed with no dates has been watched, the age to which its positives taper off."""
        if self._night.model.outcomes.time or (self._visible and self._watched(self._tonight)):
            return 0
        totals = self._totals
        counts = (totals[name].to_numpy().astype(float) for name in ("positives", "labelled"))
        return tapering_age(self._tonight - totals["day"].to_numpy(), *counts)

    @property
    def may_be_late(self) -> bool:
        return self.triangle.ages > 1

    def settling_age(self, night: int) -> int:
        """The age that the settings ask for, or that 95% of positives take if that is more."""
        outcomes = self._night.model.outcomes
        declared = max(outcomes.settle_days or 0, outcomes.horizon_days or 0)
        if outcomes.settle_days is None or outcomes.time or self._watched(night):
            return max(declared, self.triangle.curve(night).settling_age)
        return declared

    def late_nights(self, first: date, last: date, *, begun: bool) -> list[int]:
        """The nights on which young days are used: all, once outcomes are known to come late.

        The delay is known once it has been watched, and the oldest day is old enough to settle.
        """
        nights, triangle = [], self.triangle
        for night in range(max(first.toordinal(), triangle.first), last.toordinal() + 1):
            if self._watched(night) and night - triangle.first >= self.settling_age(night):
                begun = begun or triangle.curve(night).settling_age > 0
                nights += [night] if begun else []
        return nights

    def completeness(self, days: list[date]) -> list[float] | None:
        """The share of each day's positives that should be in, or None if that is not known."""
        if "positives" not in self.delays or not self._watched(self._tonight):
            return None
        if not self.may_be_late:
            return [1.0] * len(days) if self._night.model.outcomes.time else None
        ordinals = np.array([day.toordinal() for day in days])
        regular = ~np.isin(ordinals, self.irregular(self._tonight))
        shares = self.triangle.completeness(ordinals, self._tonight).clip(0, 1)
        return [*map(float, regular * shares)]

    def coverage(self, days: Ints, night: int) -> float:
        """The share of these days' rows that should get an outcome in the end."""
        heard = sum(
            float(divide(each.known(days, night), each.curve(night).at(night - days)).sum())
            for each in (self.triangle, self._negatives)
        )
        rows = self._totals["rows"].to_numpy()[np.isin(self._totals["day"].to_numpy(), days)]
        return float(divide(heard, rows.sum()))

    def _gaps(self, night: int) -> list[Gap]:
        """Where silence is an outcome, the deliveries that seem to have been lost by this night."""
        if self._night.model.outcomes.missing != "negative" or not self.may_be_late:
            return []
        return gaps(self.triangle, *self._days_to(night), night)

    def _irregular(self, night: int) -> Ints:
        """The days whose completeness on this night cannot be told from their age."""
        days, rows = self._days_to(night)
        if self._night.model.outcomes.missing == "negative":
            return np.concatenate([days[:0], *(gap.days for gap in self.gaps(night))])
        return days[miscounted(self.triangle, self._negatives, days, rows, night)]

    def _days_to(self, night: int) -> tuple[Ints, Floats]:
        """The days up to this night, and how many rows of each can get an outcome."""
        days, rows = (self._totals[name].to_numpy() for name in ("day", "shown"))
        return days[days <= night], rows[days <= night].astype(float)

    def by_age(self) -> dict[str, list[float]]:
        """Positives per thousand rows at each age, on ``recent`` nights and the ``usual`` ones."""
        if not self.may_be_late:
            return {}
        days, rows = (self._totals[name].to_numpy() for name in ("day", "rows"))
        ages = np.arange(self.triangle.curve(self._tonight).age_by(0.98) + 1)
        nights, rates = days[:, None] + ages, {}
        came = self.triangle.known(days[:, None], nights)
        came -= self.triangle.known(days[:, None], nights - 1)
        ago, watched = self._tonight - nights, self.triangle.watched(days, len(ages))
        for name, low, high in (
            ("recent", 0, _RECENT_NIGHTS),
            ("usual", _RECENT_NIGHTS, _RECENT_NIGHTS + _USUAL_NIGHTS),
        ):
            use = watched & (ago >= low) & (ago < high)
            rate = 1000 * divide((came * use).sum(axis=0), rows @ use, otherwise=np.nan)
            rates[name] = rate.tolist()
        return rates

    @cached_property
    def _negatives(self) -> Triangle:
        return self._triangle("negatives")

    @cached_property
    def _visible(self) -> bool:
        """Whether outcomes carry dates, or have come over more than one run."""
        return bool(self._night.model.outcomes.time) or self._arrivals["seen"].n_unique() > 1

    def _watched(self, night: int) -> bool:
        """Whether the feed has been seen for long enough to trust the delay."""
        long_enough = night >= self.triangle.watched_from + _WATCHED_NIGHTS
        if self._night.model.outcomes.time:
            return long_enough or not self.may_be_late
        # The first late outcomes to be seen may be the backlog of a stall.
        return long_enough and not 0 < self.triangle.deliveries_by(night) < _WATCHED_DELIVERIES

    def _triangle(self, name: str) -> Triangle:
        days = self._totals["day"].to_numpy()
        reports = self._arrivals.filter(pl.col(name) > 0)
        day, night = reports["day"].to_numpy(), reports["night"].to_numpy()
        if not self._night.model.outcomes.time:
            runs = [self._first_runs[date.fromordinal(each)] for each in days.tolist()]
            seen = np.array([self._night.run_days[run].toordinal() for run in runs])
        elif len(night) and np.ptp(day[night == night.min()]) >= _WATCHED_NIGHTS:
            # A feed's first delivery may be a backlog, all stamped with the day of the export.
            seen = np.where(days <= night.min(), night.min(), days - 1)
        else:
            seen = days - 1
        return Triangle(days, seen, day, night, reports[name].to_numpy().astype(float))

    @cached_property
    def _first_runs(self) -> dict[date, int]:
        """What came in the run that first had both a day's scores and any outcomes is backfill."""
        night = self._night
        start = min((run for run, _ in night.outcome_readings), default=max(night.run_days))
        return {day: max(run, start) for day, run in night.first_runs.items()}

    def _date_of(self, run: pl.Expr) -> pl.Expr:
        ordinals = {number: day.toordinal() for number, day in self._night.run_days.items()}
        return run.replace_strict(ordinals, default=self._tonight, return_dtype=pl.Int64)


def last_credible(night: Night) -> date:
    """An outcome cannot have become known after it was written. A later date is a mistake."""
    return max([night.as_of, *(written for _, written in night.outcome_readings)])


def _ordinal(day: pl.Expr) -> pl.Expr:
    return day.cast(pl.Int64) + _EPOCH
