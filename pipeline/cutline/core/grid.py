"""The round-numbered edges that scores are binned by."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cutline.core.arrays import Floats
from cutline.core.scale import Scale

# Quantiles that split the range of an unbounded score into stretches of about _BINS bins each.
QUANTILES = (0.0, 0.001, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 0.999, 1.0)
_BINS = 30


@dataclass(frozen=True)
class Grid:
    """Between ``bounds[i]`` and ``bounds[i + 1]`` the edges are the multiples of ``1 / per[i]``.

    A score's bin is named by the highest edge at or below it. Dividing two whole numbers gives
    the double nearest to the round decimal, so counts at an edge are exact. Scores past the
    last bound share its bin, and scores under the first share the bin at minus infinity.
    """

    bounds: tuple[float, ...]
    per: tuple[float, ...]

    def edges(self) -> Floats:
        stretches = zip(pairwise(self.bounds), self.per, strict=True)
        within = (np.arange(round(a * per), round(b * per)) / per for (a, b), per in stretches)
        return np.concatenate([*within, self.bounds[-1:]])

    def mirrored(self) -> Grid:
        return Grid(tuple(0.0 - bound for bound in self.bounds[::-1]), self.per[::-1])


_TAIL = (1e-5, 1e-4, 1e-3, 1e-2, 1e-1)
_TAIL_PER = (1e6, 2e5, 2e4, 5e3, 1e3)
_LOGIT = Grid((-40.0, -15.0, -5.0, 5.0, 15.0, 40.0), (1.0, 20.0, 50.0, 20.0, 1.0))


def fixed_grid(scale: Scale) -> Grid | None:
    """The grid of inward scores, dense in both tails. None where only data can tell the range."""
    if scale.top is None:
        return _LOGIT if scale.kind == "logit" else None
    shares = (0.0, *_TAIL, *(1 - share for share in _TAIL[::-1]), 1.0)
    grid = Grid(
        tuple(round(share * scale.top, 9) for share in shares),
        tuple(per / scale.top for per in (*_TAIL_PER, 200.0, *_TAIL_PER[::-1])),
    )
    return grid.mirrored() if scale.low_is_positive else grid


def grid_for(scale: Scale) -> Grid:
    """A grid that needs no data. Unbounded scores get edges of about three significant digits."""
    if fixed := fixed_grid(scale):
        return fixed
    bounds = (0.0, 1e-3, 1e-2, 1e-1, *(4.0**power for power in range(17)))
    per = (1e5, 2e4, 2e3, 2e2, *(64 / bound for bound in bounds[4:-1]))
    negative = Grid(bounds, per).mirrored()
    return Grid(negative.bounds + bounds[1:], negative.per + per)


def grid_from_data(quantiles: Floats) -> Grid:
    """A grid for inward scores with these ``QUANTILES``, reaching well past their range."""
    marks = np.unique(quantiles)
    reach = 4 * (float(marks[-1] - marks[0]) or max(abs(float(marks[0])), 1.0))
    marks = np.concatenate(
        [
            marks[0] - np.array([reach, reach / 8]),
            marks,
            marks[-1] + np.array([reach / 8, reach]),
        ]
    )
    finest = float(np.abs(marks).max()) * 1e-12
    per = [_per_unit(max((high - low) / _BINS, finest)) for low, high in pairwise(marks)]
    # Each bound must be an edge of the stretches on both its sides, so take the coarser's.
    shared = [per[0], *map(min, pairwise(per)), per[-1]]
    bounds = [round(mark * unit) / unit for mark, unit in zip(marks, shared, strict=True)]
    return _without_empty_stretches(bounds, per)


def _without_empty_stretches(bounds: list[float], per: list[float]) -> Grid:
    kept_bounds, kept_per = [bounds[0]], []
    for high, unit in zip(bounds[1:], per, strict=True):
        low = kept_bounds[-1]
        if high > low:
            while round(low * unit) / unit != low:
                unit = _per_unit(0.9 / unit)
            kept_bounds.append(float(high))
            kept_per.append(unit)
    return Grid(tuple(kept_bounds), tuple(kept_per))


def _per_unit(step: float) -> float:
    """Edges per unit for the largest round step up to ``step``. Each step divides all larger."""
    if step >= 1:
        return float(2.0 ** -math.floor(math.log2(step)))
    decade = 10.0 ** math.ceil(-math.log10(step))
    return decade / 5 if 5 / decade <= step else decade
