"""Limits that a recommended cut must respect."""

from dataclasses import dataclass

import numpy as np

from cutline.core.arrays import Floats, Mask, divide, sums_from
from cutline.core.capacity import Capacity

ROUNDING = 1e-9
NO_CAPACITY = Capacity()


@dataclass(frozen=True)
class Limits:
    """Each segment must meet the limits on recall and precision, and they share the capacity."""

    capacity: Capacity = NO_CAPACITY
    min_recall: float | None = None
    min_precision: float | None = None

    def met(self, population: Floats, positives: Floats) -> dict[str, Mask]:
        """For each limit on outcomes that is set, which cuts meet it. Cuts are the last axis.

        Flagging nobody has no precision; it counts as precise enough if any real cut is.
        """
        if self.min_recall is None and self.min_precision is None:
            return {}
        flagged, caught = sums_from(population), sums_from(positives)
        met = {}
        if self.min_recall is not None:
            met["min_recall"] = caught >= (self.min_recall - ROUNDING) * caught[..., :1]
        if self.min_precision is not None:
            precise = divide(caught, flagged) >= self.min_precision - ROUNDING
            precise[..., -1] = precise.any(axis=-1)
            met["min_precision"] = precise
        return met


NO_LIMITS = Limits()


def within(costs: Floats, met: dict[str, Mask]) -> Floats:
    """The costs, with infinity at each cut that breaks a limit."""
    for allowed in met.values():
        costs = np.where(allowed, costs, np.inf)
    return costs
