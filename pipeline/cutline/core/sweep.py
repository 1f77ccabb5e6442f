"""The cost of every cut, and the cheapest one.

A row is flagged when ``score >= cut``. The functions take groups of rows in ascending order of
score, as what each group costs if flagged and if passed. A group is one distinct score or one bin.
Cut ``i`` flags group ``i`` and all later ones, so the cut after the last group is "flag nobody".
"""

import math
from dataclasses import dataclass

import numpy as np

from cutline.core.arrays import Floats, Mask, sums_from

FLAG_NOBODY = math.inf

# Costs closer than this share of the total differ only by the order of summing.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Optimum:
    cut: float
    cost: float


def cost_curve(flagged: Floats, passed: Floats) -> Floats:
    """The total cost of each cut, along the last axis."""
    return sums_from(flagged) + sums_from(passed[..., ::-1])[..., ::-1]


def cheapest(scores: Floats, flagged: Floats, passed: Floats) -> Optimum:
    """The cheapest cut. The lowest wins a tie, so "flag nobody" wins only when strictly cheaper.

    >>> cheapest(np.array([0.1, 0.4, 0.7]), np.array([1.0, 0.0, 1.0]), np.array([0.0, 5.0, 0.0]))
    Optimum(cut=0.4, cost=1.0)
    """
    costs = cost_curve(flagged, passed)
    best = int((costs <= costs.min() + rounding(costs)).argmax())
    cut = float(scores[best]) if best < len(scores) else FLAG_NOBODY
    return Optimum(cut, float(costs[best]))


def could_hold_optimum(flagged: Floats, passed: Floats, floor: Floats) -> Mask:
    """The bins in which some cut might be as cheap as the cheapest bin edge.

    ``floor`` is each bin's cost with every row decided the cheaper way, which no cut inside the
    bin can beat. Only the rows of these bins need sorting to find the exact optimum.
    """
    costs = cost_curve(flagged, passed)
    bound: Floats = costs[:-1] - flagged + floor
    return bound <= float(costs.min()) + 2 * rounding(costs)


def rounding(costs: Floats) -> float:
    """How far apart two points of this cost curve can be and still tie."""
    return _ROUNDING * float(np.abs(costs).max())
