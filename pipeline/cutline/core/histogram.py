"""Sums by score bin. They add up, so a window of days is the sum of its days."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from operator import attrgetter

import numpy as np

from cutline.core.arrays import Floats, Mask, carried, divide, floats


@dataclass(frozen=True)
class Histogram:
    """Bins in ascending order of their lower ``edge``.

    The three counts are plain; every other sum is weighted. Each ``cost_*`` is what the bin's
    rows of that class would cost under that decision. A miss is ``cost_fn - cost_tp`` for one
    weighted row and an alarm ``cost_fp - cost_tn``; their squares give variances.
    """

    edge: Floats
    rows: Floats
    labelled: Floats
    positives: Floats
    weight: Floats
    positive_weight: Floats
    negative_weight: Floats
    positive_weight_squares: Floats
    negative_weight_squares: Floats
    score_sum: Floats
    cost_fn: Floats
    cost_fp: Floats
    cost_tp: Floats
    cost_tn: Floats
    miss_squares: Floats
    alarm_squares: Floats

    @staticmethod
    def joined(parts: Sequence[Histogram]) -> Histogram:
        """The bins of several histograms end to end, for work that treats each bin alike."""
        return Histogram(*map(np.concatenate, zip(*map(_columns, parts), strict=True)))

    def __len__(self) -> int:
        return len(self.edge)

    @cached_property
    def score(self) -> Floats:
        """Each bin's mean score, held inside the bin against rounding."""
        return np.maximum(divide(self.score_sum, self.weight, otherwise=self.edge), self.edge)

    @cached_property
    def labelled_weight(self) -> Floats:
        return self.positive_weight + self.negative_weight

    @cached_property
    def cuts(self) -> Floats:
        """The cut that flags each bin and those above it, followed by "flag nobody"."""
        return np.concatenate([np.where(np.isinf(self.edge), self.score, self.edge), [np.inf]])

    @cached_property
    def if_flagged(self) -> Floats:
        return self.cost_tp + self.cost_fp

    @cached_property
    def if_passed(self) -> Floats:
        return self.cost_fn + self.cost_tn

    @cached_property
    def miss(self) -> Floats:
        return self.cost_fn - self.cost_tp

    @cached_property
    def alarm(self) -> Floats:
        return self.cost_fp - self.cost_tn

    @property
    def flag_all_is_cheaper(self) -> bool:
        """Whether flagging every row costs no more than flagging none."""
        return bool(self.if_flagged.sum() <= self.if_passed.sum())

    def where(self, keep: Mask) -> Histogram:
        return self if keep.all() else Histogram(*[each[keep] for each in _columns(self)])

    def take(self, days: int | slice | Mask) -> Histogram:
        """Some days of a histogram whose sums are by day and bin."""
        return Histogram(self.edge, *(getattr(self, name)[days] for name in SUMS))

    def evened(self) -> Histogram:
        """The same sums with no bin's negatives below zero, where allowing for a treatment has
        left some so by chance."""
        if self.negative_weight.min(initial=0) >= 0:
            return self
        negatives = carried(self.negative_weight)
        cost_tn = negatives * divide(self.cost_tn.sum(), self.negative_weight.sum())
        cost_fp = carried(self.alarm) + cost_tn
        return replace(self, negative_weight=negatives, cost_fp=cost_fp, cost_tn=cost_tn)

    def flagged_by(self, cut: float) -> Mask:
        """The bins that a cut flags.

        This is exact for a cut on an edge. One inside a bin flags it if it flags its mean score.
        """
        return np.arange(len(self)) >= self.place_of(cut)

    def place_of(self, cut: float) -> int:
        """The first bin that a cut flags, or the number of bins if it flags none."""
        place = int(self.edge.searchsorted(cut))
        if math.isinf(cut) or (place < len(self.edge) and self.edge[place] == cut):
            return place
        # A mean of equal scores can fall a rounding error short of them.
        return len(self.edge) - int(np.count_nonzero(self.score >= cut - 1e-10 * abs(cut)))

    def newly_flagged(self, old: float, new: float) -> Floats:
        """For each bin, 1 if only the new cut flags it, -1 if only the old one does, or else 0."""
        return floats(self.flagged_by(new)) - floats(self.flagged_by(old))

    def cost_at(self, cut: float) -> float:
        return float(np.where(self.flagged_by(cut), self.if_flagged, self.if_passed).sum())

    def repriced(self, costs: dict[str, float | str]) -> Histogram:
        """The same rows under other costs. A cost that names a column is left as it is."""
        changed = {}
        for weight, squares, wrong, right, stake in _CLASSES:
            for cell in (wrong, right):
                if not isinstance(cost := costs[cell], str):
                    changed[cell] = cost * getattr(self, weight)
            if wrong in changed and right in changed:
                gap = float(costs[wrong]) - float(costs[right])
                changed[stake] = gap**2 * getattr(self, squares)
        return replace(self, **changed)


SUMS = tuple(field.name for field in fields(Histogram))[1:]
_columns = attrgetter("edge", *SUMS)

_CLASSES = (
    ("positive_weight", "positive_weight_squares", "cost_fn", "cost_tp", "miss_squares"),
    ("negative_weight", "negative_weight_squares", "cost_fp", "cost_tn", "alarm_squares"),
)
