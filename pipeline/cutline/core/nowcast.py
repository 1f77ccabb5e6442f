"""Young days as histograms with less exposure.

Of the rows in a day and bin, only a share ``v`` of the positives can have shown by a given night:

    positives seen ~ Binomial(rows, rate(score) * v)

So a young day stands for ``rows * v`` rows. It still adds up, and goes into the same fit. Only the
positives' delay matters, because the rows are counted when they are scored.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from cutline.core.arrays import Floats, Ints, carried, divide
from cutline.core.feeds import Feeds
from cutline.core.histogram import SUMS, Histogram
from cutline.core.triangle import Triangle, shares_from

# The night of a report that has not come.
NEVER = 10**8

# What a policy does with a bin's rows.
ACTIONS = PASS, REVIEW, FLAG = range(3)

# The rows that get each action are banded at these quantiles of the day's scores.
_BAND_QUANTILES = (0.6, 0.85, 0.96)
_BANDS = len(_BAND_QUANTILES) + 1
# A band's delay leans on its action's, and that on the model's, as much as this many positives.
_BAND_PRIOR = 20


@dataclass(frozen=True)
class Sums:
    """Sums over some rows, as a histogram has them. The costs are those of either class."""

    rows: Floats
    weight: Floats
    weight_squares: Floats
    cost_fn: Floats
    cost_tp: Floats
    miss_squares: Floats
    cost_fp: Floats
    cost_tn: Floats
    alarm_squares: Floats


@dataclass(frozen=True)
class Reports:
    """A segment's rows that are not known negatives, grouped by ``day``, ``edge`` and ``night``.

    The night is the one on which they were reported positive, or ``NEVER`` for rows that have no
    outcome. ``sums`` has a row for each of ``SUMS``.
    """

    SUMS: ClassVar = tuple(field.name for field in fields(Sums))

    day: Ints
    edge: Floats
    night: Ints
    sums: Floats


@dataclass(frozen=True)
class View:
    """Some ``days`` as they looked on one night. Each sum in ``bins`` is by day and bin.

    The labelled rows are those that the positives so far stand for, so a bin's negatives can fall
    below zero by chance. ``full`` is the labelled weight that each bin will have in the end.
    ``known`` sums the positives so far, and ``every`` sums all the rows.
    """

    days: Ints
    bins: Histogram
    actions: Ints
    full: Floats
    known: Sums
    every: Sums

    @cached_property
    def completeness(self) -> Floats:
        exposed = self.bins.labelled_weight.sum(axis=1)
        return divide(exposed, self.full.sum(axis=1)).clip(0, 1)

    def between(self, first: int, last: int = NEVER) -> View:
        part = slice(*np.searchsorted(self.days, [first, last + 1]))
        known, every = (
            Sums(*(s[part] for s in vars(x).values())) for x in (self.known, self.every)
        )
        return View(
            self.days[part], self.bins.take(part), self.actions[part], self.full[part], known, every
        )

    def completed(self) -> Histogram:
        """The sum of the days, scaled up to what it should be when they are complete.

        The squares grow with the scaling, so the fit knows how little a young day has shown.
        """
        bins = Histogram(self.bins.edge, *(getattr(self.bins, n).sum(0) for n in SUMS))
        exposed, full = self.bins.labelled_weight, self.full
        size = divide(self.every.weight_squares.sum(axis=0), bins.weight)
        # Thinning adds rate^2 * v * (1 - v) to a row's variance, on top of the binomial's.
        thinned = (exposed - divide(exposed**2, full)).sum(axis=0)
        negatives, alarm = carried(bins.negative_weight), carried(bins.alarm)
        squares = (negatives + thinned * (negatives > 0)) * size
        every = self.every.cost_tn, self.every.alarm_squares
        cost_tn = negatives * divide(every[0].sum(axis=0), bins.weight)
        grow = float(divide(full.sum(), exposed.sum()))
        sums = {
            "positive_weight": bins.positive_weight,
            "negative_weight": negatives,
            "cost_fn": bins.cost_fn,
            "cost_tp": bins.cost_tp,
            "cost_fp": alarm + cost_tn,
            "cost_tn": cost_tn,
        }
        second = {
            "positive_weight_squares": bins.positive_weight_squares,
            "negative_weight_squares": squares,
            "miss_squares": bins.miss_squares,
            "alarm_squares": squares * divide(every[1].sum(axis=0), size * bins.weight),
        }
        return replace(
            bins,
            labelled=np.maximum(bins.labelled, bins.positives),
            **{name: grow * value for name, value in sums.items()},
            **{name: grow**2 * value for name, value in second.items()},
        ).where(bins.rows > 0)


class Cohorts:
    """One segment's days, ready to be seen as they were on any night.

    ``bins`` has the sums as they are now, by day and bin, and ``actions`` has what the policy did
    with each. Where it ``blocks``, the flagged rows that get an outcome are those let through.
    A day with no ``reports`` is taken to have had its positives at the model's pace.
    """

    def __init__(
        self,
        days: Ints,
        bins: Histogram,
        actions: Ints,
        reports: Reports,
        feeds: Feeds,
        *,
        blocks: bool,
    ) -> None:
        self.days, self.bins, self._actions, self.feeds = days, bins, actions, feeds
        self._triangle = feeds.whole
        order = np.argsort(reports.night, kind="stable")
        self._night, self._sums = reports.night[order], reports.sums[:, order]
        self._cells = (
            np.searchsorted(days, reports.day[order]),
            np.searchsorted(bins.edge, reports.edge[order]),
        )
        self._known, self._applied = np.zeros((len(Reports.SUMS), *bins.rows.shape)), 0
        self._undated = bins.positives.any(axis=1) & ~np.isin(days, reports.day)
        self._every = self._all_rows()
        rank = divide(bins.rows.cumsum(axis=1) - bins.rows / 2, bins.rows.sum(axis=1)[:, None])
        reported_as = np.where((actions == FLAG) & blocks, PASS, actions)
        self._band = _BANDS * reported_as + np.searchsorted(_BAND_QUANTILES, rank)
        self._came, self._at_risk = self._by_band()

    def view(
        self, first: int, last: int, night: int, coverage: Floats | None, irregular: Ints
    ) -> View:
        """The days from ``first`` to ``last``. The ``irregular`` ones have shown nothing yet.

        ``coverage`` is the share of rows that get an outcome, by action and bin.
        It is None where silence is an outcome, so that the rows with none are known already.
        """
        part = slice(*np.searchsorted(self.days, [first, last + 1]))
        regular = ~np.isin(self.days[part], irregular)[:, None]
        known, every = Sums(*self._positives(part, night) * regular), Sums(*self._every[:, part])
        if coverage is None:
            share = divide(self.bins.labelled_weight[part], every.weight, otherwise=1)
        else:
            share = np.choose(self._actions[part], coverage)
        exposure = share * self._completeness(part, night) * regular
        bins = Histogram(
            edge=self.bins.edge,
            rows=every.rows,
            labelled=exposure * every.rows,
            positives=known.rows,
            weight=every.weight,
            positive_weight=known.weight,
            negative_weight=exposure * every.weight - known.weight,
            positive_weight_squares=known.weight_squares,
            negative_weight_squares=exposure * every.weight_squares,
            score_sum=self.bins.score_sum[part],
            cost_fn=known.cost_fn,
            cost_fp=exposure * every.cost_fp - known.cost_fp,
            cost_tp=known.cost_tp,
            cost_tn=exposure * every.cost_tn - known.cost_tn,
            miss_squares=known.miss_squares,
            alarm_squares=exposure * every.alarm_squares,
        )
        return View(self.days[part], bins, self._actions[part], share * every.weight, known, every)

    def coverage(self, days: Ints, model: float) -> Floats:
        """By action and bin, the share of rows that got an outcome on these days.

        If nearly all did, the whole ``model``'s share stands for every bin. Otherwise a thin bin
        leans on its action, so that the answer follows a cut when that moves.
        """
        use = np.isin(self.days, days)
        weight, labelled = self.bins.weight[use], self.bins.labelled_weight[use]
        actions = self._actions[use]
        overall = divide(labelled.sum(), weight.sum(), otherwise=model)
        if model >= 0.97 and overall >= 0.97:
            return np.full((len(ACTIONS), 1), 1.0 if model >= 0.99 else model)
        sides = np.array(
            [
                divide((labelled * side).sum(), (weight * side).sum(), otherwise=overall)
                for side in (actions == action for action in ACTIONS)
            ]
        )
        usual = (weight * sides[actions]).sum(axis=0)
        prior = 10 * divide(weight.sum(), self.bins.rows[use].sum(), otherwise=1)
        return np.outer(sides, divide(labelled.sum(axis=0) + prior, usual + prior)).clip(0, 1)

    def _positives(self, part: slice, night: int) -> Floats:
        due = int(np.searchsorted(self._night, night, side="right"))
        if due < self._applied:
            self._known[:], self._applied = 0, 0
        self._add(self._known, slice(self._applied, due))
        self._applied = due
        known, undated = self._known[:, part].copy(), self._undated[part]
        if undated.any():
            days, triangle = self.days[part][undated], self._triangle
            share = divide(triangle.known(days, night), triangle.known(days, NEVER))
            positives = _positives_of(self.bins.take(part).take(undated))
            known[:, undated] = positives * share[:, None]
        return known

    def _add(self, totals: Floats, entries: slice) -> None:
        cells = np.ravel_multi_index([each[entries] for each in self._cells], totals.shape[1:])
        for total, values in zip(totals, self._sums[:, entries], strict=True):
            np.add.at(total.reshape(-1), cells, values)

    def _all_rows(self) -> Floats:
        """Sums over every row. Of the costs, only those of a negative are filled in."""
        bins, others = self.bins, np.zeros_like(self._known)
        self._add(others, slice(None))
        others[:, self._undated] = _positives_of(bins.take(self._undated))
        listed = Sums(*others)
        # Rows that no report lists are taken to be like the negatives.
        unlisted = np.maximum(bins.weight - bins.negative_weight - listed.weight, 0)
        unlisted *= unlisted > 1e-9 * bins.weight

        def total(negatives: Floats, more: Floats) -> Floats:
            usual = divide(negatives.sum(), bins.negative_weight.sum(), otherwise=1)
            mean = divide(negatives.sum(axis=1), bins.negative_weight.sum(axis=1), otherwise=usual)
            return negatives + more + unlisted * mean[:, None]

        none = np.zeros_like(bins.rows)
        squares = total(bins.negative_weight_squares, listed.weight_squares)
        costs = [
            total(getattr(bins, name), getattr(listed, name))
            for name in ("cost_fp", "cost_tn", "alarm_squares")
        ]
        return np.array([bins.rows, bins.weight, squares, none, none, none, *costs])

    def _by_band(self) -> tuple[Floats, Floats]:
        """Positives by day, band and age: those that came at it, and those in by it."""
        dated = self._night < NEVER
        day, place = (each[dated] for each in self._cells)
        age = np.maximum(self._night[dated] - self.days[day], 0)
        ages = min(self._triangle.ages, 365) + 1
        came = np.zeros((len(self.days), len(ACTIONS) * _BANDS, ages))
        np.add.at(came, (day, self._band[day, place], age.clip(0, ages - 1)), self._sums[0, dated])
        watched = self._triangle.watched(self.days, ages)[:, None]
        return (came * watched)[..., :-1], (came.cumsum(axis=2) * watched)[..., :-1]

    def _completeness(self, part: slice, night: int) -> Floats:
        """A feed's completeness, times how much faster each band has been than its feed.

        Reviewed rows may be judged within a day while passed ones wait for a chargeback, and
        one country's banks may be slower than another's. When a cut moves, the rows that it passes
        over take on the pace of their new action.
        """
        by_feed = [self._by_age(part, night, each) for each in self.feeds.on(night)]
        reviewed = np.arange(len(ACTIONS)).repeat(_BANDS) == REVIEW
        by_band = np.where(reviewed, by_feed[-1], by_feed[0])
        return np.take_along_axis(by_band, self._band[part], axis=1)

    def _by_age(self, part: slice, night: int, triangle: Triangle) -> Floats:
        """The completeness by day and band, were every band in this feed."""
        days = self.days[part]
        delivered = triangle.last_delivery(night)
        age = delivered - days
        ages = max(min(self._came.shape[2], int(age.max(initial=0)) + 1), 1)
        due = (np.arange(ages) <= age[:, None]).astype(float)
        came, known = (
            np.einsum("dba,da->ba", each[part, :, :ages], due).reshape(-1, _BANDS, ages)
            for each in (self._came, self._at_risk)
        )
        shared = triangle.hazards(days[~self._undated[part]], delivered, ages)
        by_action = (came.sum(axis=1) + _BAND_PRIOR * shared) / (known.sum(axis=1) + _BAND_PRIOR)
        hazards = (came + _BAND_PRIOR * by_action[:, None]) / (known + _BAND_PRIOR)
        own = shares_from(hazards.reshape(-1, ages))
        faster = divide(own, shares_from(shared), otherwise=1)[:, age.clip(0, ages - 1)]
        return np.minimum(faster * triangle.completeness(days, night), 1).T


def _positives_of(bins: Histogram) -> Floats:
    """A histogram's positives as ``Sums``. As negatives they would cost what negatives do."""
    share = divide(bins.positive_weight, bins.negative_weight.sum(axis=1, keepdims=True))
    own = bins.positives, bins.positive_weight, bins.positive_weight_squares
    costs = bins.cost_fp, bins.cost_tn, bins.alarm_squares
    as_negatives = (share * sums.sum(axis=1, keepdims=True) for sums in costs)
    return np.array([*own, bins.cost_fn, bins.cost_tp, bins.miss_squares, *as_negatives])
