"""Counts and rates at every cut of a histogram, and the best cut under other costs."""

from dataclasses import dataclass

import numpy as np

from cutline.core.arrays import Floats, Ints, divide, sums_from
from cutline.core.curve import Curve
from cutline.core.histogram import Histogram
from cutline.core.sweep import cost_curve


@dataclass(frozen=True)
class Operating:
    """Entry i is for flagging bin i and up; the last is for flagging nobody. Undefined is NaN."""

    tp: Floats
    fp: Floats
    cost: Floats

    @classmethod
    def of(cls, bins: Histogram) -> Operating:
        costs = cost_curve(bins.if_flagged, bins.if_passed)
        return cls(sums_from(bins.positive_weight), sums_from(bins.negative_weight), costs)

    @property
    def fn(self) -> Floats:
        return self.tp[:1] - self.tp

    @property
    def tn(self) -> Floats:
        return self.fp[:1] - self.fp

    @property
    def recall(self) -> Floats:
        return divide(self.tp, self.tp[0], otherwise=np.nan)

    @property
    def false_alarm_rate(self) -> Floats:
        return divide(self.fp, self.fp[0], otherwise=np.nan)

    @property
    def precision(self) -> Floats:
        return divide(self.tp, self.tp + self.fp, otherwise=np.nan)

    @property
    def flag_rate(self) -> Floats:
        return divide(self.tp + self.fp, self.tp[0] + self.fp[0], otherwise=np.nan)

    def net_benefit(self, cuts: Ints | int, ratios: Floats) -> Floats:
        """``(tp - fp / ratio) / rows``, as in a decision curve (Vickers and Elkin 2006)."""
        return divide(self.tp[cuts] - self.fp[cuts] / ratios, self.tp[0] + self.fp[0])


def best_by_ratio(bins: Histogram, curve: Curve, ratios: Floats) -> Ints:
    """The best cut by the fitted curve, were a miss to cost each ratio of a false alarm."""
    weight = bins.labelled_weight
    missed = ratios[:, None] * weight * curve.rate
    best: Ints = np.argmin(cost_curve(weight * (1 - curve.rate), missed), axis=1)
    return best
