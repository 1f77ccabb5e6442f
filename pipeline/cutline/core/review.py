"""Sending the rows between two cuts to a person, who catches some of the positives.

    reviewed negative = cost + cost_tn
    reviewed positive = cost + catches * cost_tp + (1 - catches) * cost_fn

Each cut then chooses between two actions, as a single cut does: the upper one between flagging and
reviewing, and the lower one between reviewing and passing. These are the band's two sides.
"""

from dataclasses import dataclass, replace
from typing import Any

from cutline.core.arrays import Floats, divide
from cutline.core.curve import Curve
from cutline.core.histogram import Histogram


@dataclass(frozen=True)
class Review:
    """What one review costs, the share of positives that it ``catches``, and how many fit a day."""

    cost: float
    catches: float = 1.0
    capacity: float | None = None

    def of_positives(self, sums: Any) -> Any:
        """What reviewing the positives costs. ``sums`` has a histogram's columns as attributes."""
        missed = self.catches * sums.cost_tp + (1 - self.catches) * sums.cost_fn
        return self.cost * sums.positive_weight + missed

    def of_negatives(self, sums: Any) -> Any:
        return self.cost * sums.negative_weight + sums.cost_tn

    def price(self, sums: Any) -> Any:
        return self.of_positives(sums) + self.of_negatives(sums)

    def beyond_perfect(self, passed: Floats) -> Floats:
        """What reviewing a row costs beyond a perfect decision, given what passing it does."""
        return self.cost + (1 - self.catches) * passed

    def sides(self, bins: Histogram) -> tuple[Histogram, Histogram]:
        """The rows priced for the upper cut and for the lower one."""
        positives, negatives = self.of_positives(bins), self.of_negatives(bins)
        upper = replace(bins, cost_fn=positives, cost_tn=negatives)
        lower = replace(bins, cost_tp=positives, cost_fp=negatives)
        return _with_squares(upper, bins), _with_squares(lower, bins)

    def side_curves(self, curve: Curve) -> tuple[Curve, Curve]:
        """The same for a fitted curve."""
        missed = self.beyond_perfect(curve.miss)
        upper = replace(curve, miss=missed, alarm=curve.alarm - self.cost)
        return upper, replace(curve, miss=curve.miss - missed, alarm=0 * curve.alarm + self.cost)


def _with_squares(side: Histogram, bins: Histogram) -> Histogram:
    """Within a bin, the stakes are taken to vary by the same share as before."""
    return replace(
        side,
        miss_squares=bins.miss_squares * divide(side.miss, bins.miss) ** 2,
        alarm_squares=bins.alarm_squares * divide(side.alarm, bins.alarm) ** 2,
    )
