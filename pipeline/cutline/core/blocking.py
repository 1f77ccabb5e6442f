"""Noticing that flagged rows never get an outcome, as when a payment is blocked."""

from collections.abc import Iterable

import numpy as np

from cutline.core.arrays import Mask, divide, sums_from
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


def hidden_from(bins: Histogram) -> float | None:
    """Where flagged rows are known to be blocked, the edge from which most have no outcome.

    It is the edge above which the rows with an outcome fall furthest short of a quarter of the
    usual share. A weighted sample leaves gaps of a few times its weight, and those do not count.
    """
    due = np.maximum(bins.rows, bins.weight - bins.labelled_weight)
    lowest = _lowest_fifth(bins)
    usual = min(float(divide(bins.labelled_weight @ lowest, bins.weight @ lowest)), 1.0)
    shortfall = sums_from(usual * due / 4 - bins.labelled_weight)
    gaps = 3 * (_sample_weight(bins) - 1)
    return float(bins.cuts[shortfall.argmax()]) if shortfall.max() > max(gaps, 0) else None


def _sample_weight(bins: Histogram) -> float:
    """How many rows one outcome stands for, in the bin where that is most.

    Young days count rows outside the sample as labelled too, so there only the squares show it.
    """
    squares = bins.positive_weight_squares + bins.negative_weight_squares
    by_squares = divide(squares, np.maximum(bins.weight, bins.labelled_weight))
    by_count = divide(bins.labelled_weight, bins.labelled)
    return float(max(by_count.max(), by_squares[bins.weight > bins.rows + 0.5].max(initial=0)))


def cliff(bins: Histogram, *, silence_is_negative: bool) -> float | None:
    """An edge at which outcomes fall away as if rows were blocked, for when no cut is declared."""
    hits = np.r_[0, np.cumsum(bins.positives if silence_is_negative else bins.labelled)]
    rows = np.r_[0, np.cumsum(bins.rows)]
    if hits[-1] == rows[-1]:
        return None
    # A hit is an outcome, or a positive where silence means negative. At each edge, take the rows
    # just below it that hold 40 hits, and ask whether as many rows above it hold far fewer.
    start = (np.searchsorted(hits, hits - 2 * _ENOUGH, side="right") - 1).clip(0)
    size, below = rows - rows[start], hits - hits[start]
    reach = np.minimum(size, rows[-1] - rows)
    expected = divide(below * reach, size)
    above = np.interp(rows + reach, rows, hits) - hits
    steep = (expected >= _ENOUGH) & (above < expected / 3)
    if silence_is_negative:
        # Scores that rank backwards also run out of positives, but not after a rise.
        steep &= (rows[start] >= size) & (
            divide(below, size) > 1.5 * divide(hits[start], rows[start])
        )
    if not steep.any():
        return None
    edge = float(bins.edge[np.where(steep, divide(above + 1, expected), np.inf).argmin()])
    return blind_from(bins, [edge], silence_is_negative=silence_is_negative)


def lowest_count_once(bins: Histogram) -> bool:
    """Whether the fifth of the rows with the lowest scores have no weights but 1."""
    return bool((bins.weight == bins.rows)[_lowest_fifth(bins)].all())


def _lowest_fifth(bins: Histogram) -> Mask:
    lowest: Mask = np.cumsum(bins.rows) - bins.rows < bins.rows.sum() / 5
    return lowest


def sample_stands_for_the_rest(bins: Histogram) -> bool:
    """Whether weights only let a sample stand for blocked rows that are themselves in the data.

    Then the plain count of rows is the population, exactly, where the weights would estimate it.
    """
    total = bins.labelled_weight.sum()
    variance = (bins.positive_weight_squares + bins.negative_weight_squares).sum() - total
    return bool(
        (bins.labelled_weight == 0).any()
        and lowest_count_once(bins)
        and (total - bins.rows.sum()) ** 2 < 16 * variance
    )


def visible_bins(bins: Histogram, blind: float | None) -> Mask:
    """The bins that lie wholly below the blind cut."""
    if blind is None:
        return bins.edge < np.inf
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
