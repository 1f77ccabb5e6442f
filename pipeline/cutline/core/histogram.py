"""Sums by score bin. They add up, so a window of days is the sum of its days."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from cutline.core.arrays import Floats, Mask, divide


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

    def __len__(self) -> int:
        return len(self.edge)

    @cached_property
    def score(self) -> Floats:
        """Each bin's mean score, held inside the bin against rounding."""
        return np.maximum(divide(self.score_sum, self.weight, otherwise=self.edge), self.edge)

    @cached_property
    def labelled_weight(self) -> Floats:
        return self.positive_weight + self.negative_weight

    @property
    def if_flagged(self) -> Floats:
        return self.cost_tp + self.cost_fp

    @property
    def if_passed(self) -> Floats:
        return self.cost_fn + self.cost_tn

    @property
    def miss(self) -> Floats:
        return self.cost_fn - self.cost_tp

    @property
    def alarm(self) -> Floats:
        return self.cost_fp - self.cost_tn

    @property
    def flag_all_is_cheaper(self) -> bool:
        """Whether flagging every row costs no more than flagging none."""
        return bool(self.if_flagged.sum() <= self.if_passed.sum())

    def trivial_cost(self, *, flag_all: bool) -> float:
        return self.cost_at(-np.inf if flag_all else np.inf)

    def where(self, keep: Mask) -> "Histogram":
        return Histogram(*(getattr(self, name)[keep] for name in ("edge", *SUMS)))

    def cost_at(self, edge: float) -> float:
        """The cost of flagging from this edge up. Exact for any edge of the grid."""
        return float(np.where(self.edge >= edge, self.if_flagged, self.if_passed).sum())

    def repriced(self, costs: dict[str, float | str]) -> "Histogram":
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

_CLASSES = (
    ("positive_weight", "positive_weight_squares", "cost_fn", "cost_tp", "miss_squares"),
    ("negative_weight", "negative_weight_squares", "cost_fp", "cost_tn", "alarm_squares"),
)
