"""Limits that a recommended cut must respect."""

from dataclasses import dataclass

import numpy as np

from cutline.core.arrays import Floats, Mask, divide, sums_from

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Limits:
    max_flag_rate: float | None = None
    min_recall: float | None = None
    min_precision: float | None = None

    def met(self, population: Floats, positives: Floats) -> dict[str, Mask]:
        """For each limit that is set, which cuts meet it. Cuts run along the last axis.

        Flagging nobody has no precision; it counts as precise enough if any real cut is.
        """
        if self == NO_LIMITS:
            return {}
        flagged, caught = sums_from(population), sums_from(positives)
        met = {}
        if self.max_flag_rate is not None:
            met["max_flag_rate"] = flagged <= (self.max_flag_rate + _ROUNDING) * flagged[..., :1]
        if self.min_recall is not None:
            met["min_recall"] = caught >= (self.min_recall - _ROUNDING) * caught[..., :1]
        if self.min_precision is not None:
            precise = divide(caught, flagged) >= self.min_precision - _ROUNDING
            precise[..., -1] = precise.any(axis=-1)
            met["min_precision"] = precise
        return met


NO_LIMITS = Limits()


def within(costs: Floats, met: dict[str, Mask]) -> Floats:
    """The costs, with infinity at each cut that breaks a limit."""
    for allowed in met.values():
        costs = np.where(allowed, costs, np.inf)
    return costs
