"""Noticing that flagged rows never get an outcome, as when a payment is blocked."""

from collections.abc import Iterable

import numpy as np

from cutline.core.arrays import Mask, sums_from
from cutline.core.histogram import Histogram

_ENOUGH = 20


def blind_from(
    bins: Histogram, cuts: Iterable[float], *, silence_is_negative: bool
) -> float | None:
    """The lowest of the cuts in use above which outcomes are mostly unseen, if there is one.

    A let-through sample whose weights stand for the blocked rows lifts the blindness.
    """
    for cut in sorted(cuts):
        below, above = visible_bins(bins, cut), bins.edge >= cut
        if bins.rows[above].sum() >= _ENOUGH and bins.labelled_weight[below].sum() > 0:
            check = _positives_vanish if silence_is_negative else _outcomes_vanish
            if check(bins, below, above):
                return cut
    return None


def visible_bins(bins: Histogram, blind: float | None) -> Mask:
    """The bins that lie wholly below the blind cut."""
    if blind is None:
        return np.ones(len(bins), dtype=bool)
    return np.append(bins.edge[1:], np.inf) <= blind


def _outcomes_vanish(bins: Histogram, below: Mask, above: Mask) -> bool:
    def coverage(side: Mask) -> float:
        return float(bins.labelled_weight[side].sum() / max(bins.weight[side].sum(), 1e-300))

    # A weighted sample plus the blocked rows it stands for cover about a half.
    sampled = (bins.positive_weight_squares + bins.negative_weight_squares != bins.labelled).any()
    return coverage(above) < (0.3 if sampled else 0.5) * coverage(below)


def _positives_vanish(bins: Histogram, below: Mask, above: Mask) -> bool:
    """Blocked rows pass for negatives here, so look for the rate collapsing at the cut."""
    from_top = sums_from(bins.positives * below)[:-1]
    nearest = below & (from_top - bins.positives < 2 * _ENOUGH)
    rate = bins.positive_weight[nearest].sum() / max(bins.labelled_weight[nearest].sum(), 1e-300)
    if rate * bins.rows[above].sum() < _ENOUGH or bins.positives[nearest].sum() < _ENOUGH / 2:
        return False
    weight = bins.labelled_weight[above].sum()
    return bool(weight == 0 or bins.positive_weight[above].sum() < rate * weight / 2)
