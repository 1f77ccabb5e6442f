"""The test of whether the cut in use is losing money on young days."""

import math

import numpy as np

from cutline.core.arrays import Floats, divide, sums_from
from cutline.core.drift import Sensitivity
from cutline.core.feeds import Feeds
from cutline.core.histogram import Histogram
from cutline.core.nowcast import View
from cutline.core.provisional.finding import (
    DAYS_TO_OPEN,
    LEAST_WOBBLE,
    NIGHTS_FOR_A_FALL,
    Finding,
    doubted,
)


class Losing:
    """What the cut in use has lost on each day against the advice of the night before.

    ``sides`` are as ``Question.sides`` gives them. ``advised`` has a row of inward cuts for each of
    the view's days, or NaN where there was no advice.
    """

    def __init__(
        self,
        view: View,
        sides: list[tuple[Histogram, float]],
        advised: Floats,
        night: int,
        feeds: Feeds,
        sensitivity: Sensitivity,
    ) -> None:
        self.days, self._night, self._feeds = view.days, night, feeds
        self._sensitivity, self._doubt = sensitivity, doubted(view, night, feeds)
        had = ~np.isnan(advised[:, 0])
        self._worth = view.completeness * had
        self._loss, self._missed, self._variance, self._cost = np.zeros((4, len(had)))
        row_weight = divide(view.bins.negative_weight_squares, view.bins.labelled_weight)
        for (bins, in_use), cuts in zip(sides, advised.T, strict=False):
            theirs = bins.edge >= cuts[:, None]
            extra = (theirs.astype(float) - (bins.score >= in_use)) * had[:, None]
            miss, alarm = bins.miss, bins.alarm
            missed, alarms = (extra * miss).sum(axis=1), (extra * alarm).sum(axis=1)
            # Were the two cuts equally good, the misses between them would match the false alarms.
            # Those in a weighted hold-out would be heavier than the misses that have been seen.
            heavier = divide(row_weight * miss.sum(), (row_weight * miss).sum()).clip(min=1)
            even = np.abs((extra * alarm * heavier).sum(axis=1))
            even *= divide(bins.miss_squares.sum(), miss.sum())
            self._variance += np.maximum((np.abs(extra) * bins.miss_squares).sum(axis=1), even)
            self._variance += (LEAST_WOBBLE * np.maximum(np.abs(missed), np.abs(alarms))) ** 2
            self._loss += missed - alarms
            self._missed += missed
            self._cost += np.where(theirs, alarm, miss).sum(axis=1) * had

    def find(self) -> Finding | None:
        """A loss that is convincing and that matters."""
        loss, missed, variance, worth, squares = (
            sums_from(each)[:-1]
            for each in (self._loss, self._missed, self._variance, self._worth, self._worth**2)
        )
        variance += missed**2 * self._doubt
        usable = (self._worth > 0) & (worth**2 >= DAYS_TO_OPEN["excess"] * squares)
        usable &= (missed > 0) | (self._night - self.days + 1 >= NIGHTS_FOR_A_FALL)
        start = int((divide(loss, np.sqrt(variance)) * usable).argmax())
        if not usable[start] or not self._sensitivity.convincing(loss[start], variance[start]):
            return None
        since, night = int(self.days[start]), self._night
        pace = self._feeds.change(since, night, 1 if missed[start] > 0 else -1)
        # Allow for the feed's change of pace, and for one wild day.
        least = loss[start] + missed[start] * math.expm1(-pace) - self._loss[start:].max() / 2
        # Earlier days that lost nothing do not weaken the evidence, but are no part of the loss.
        onset = start + int((divide(loss, np.sqrt(worth)) * usable)[start:].argmax())
        found, sure = (
            self.measure(int(self.days[onset]), night),
            self._sensitivity.convincing(least, variance[start]),
        )
        return found if sure and self._sensitivity.matters(found.size, found.per_day) else None

    def measure(self, first: int, last: int) -> Finding:
        """What the days from ``first`` to ``last`` show now. Its size is a share of the cost."""
        use = (self.days >= first) & (self.days <= last)
        loss = float(self._loss @ use)
        share = float(divide(loss, self._cost @ use, otherwise=99 * np.sign(loss)))
        return Finding(1, first, share, share, float(divide(loss, self._worth @ use)))
