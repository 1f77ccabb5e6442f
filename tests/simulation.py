"""Simulated scores and outcomes whose true best cut is known."""

import numpy as np

from cutline.core.arrays import expit, logit
from cutline.core.grid import fixed_grid
from cutline.core.histogram import Histogram
from cutline.core.scale import Scale

# True log-odds as a function of the score's log-odds.
SHAPES = {
    "calibrated": lambda x: x,
    "shifted": lambda x: x + 0.7,
    "overconfident": lambda x: 0.6 * x - 1.0,
    "saturating": lambda x: logit(0.01 + 0.7 * expit(x)),
    "kinked": lambda x: np.where(x < -2.5, 1.5 * (x + 2.5), 0.7 * (x + 2.5)) - 2.5,
    "wavy": lambda x: x + 0.5 * np.sin(1.5 * x),
    "forest": lambda x: logit(expit(x) ** 1.6 * 0.98) + 1.2,
}
MEAN, SPREAD = -3.7, 1.4


def edges_of(grid):
    stretches = zip(grid.bounds, grid.bounds[1:], grid.per, strict=False)
    inner = [np.arange(round(a * per), round(b * per)) / per for a, b, per in stretches]
    return np.concatenate([*inner, grid.bounds[-1:]])


EDGES = edges_of(fixed_grid(Scale()))


def draw(rng, rows, shape="calibrated", *, mean=MEAN, spread=SPREAD, shift=0.0):
    """Scores with about 5% positives, and their labels."""
    x = rng.normal(mean, spread, rows)
    return expit(x), rng.random(rows) < expit(SHAPES[shape](x) + shift)


def histogram(score, label, cost_fn, cost_fp, weight=1.0):
    """The slow, obvious twin of the SQL reduction, for fully labelled probabilities."""
    place = np.searchsorted(EDGES, score, side="right") - 1
    one = np.ones(len(score))
    yes, no = weight * label * one, weight * ~label * one
    columns = [one, one, label * one, weight * one, yes, no, yes**2, no**2, weight * score]
    columns += [yes * cost_fn, no * cost_fp, 0 * one, 0 * one]
    columns += [(yes * cost_fn) ** 2, (no * cost_fp) ** 2]
    bins = Histogram(EDGES, *(np.bincount(place, column, len(EDGES)) for column in columns))
    return bins.where(bins.rows > 0)


class Truth:
    """The expected cost per row of any cut, by numerical integration."""

    def __init__(self, shape, miss, alarm, *, mean=MEAN, spread=SPREAD):
        x = np.linspace(mean - 7 * spread, mean + 7 * spread, 40_001)
        mass = np.exp(-(((x - mean) / spread) ** 2) / 2)
        mass /= mass.sum()
        rate = expit(SHAPES[shape](x))
        miss = miss(x) if callable(miss) else miss
        passed, flagged = mass * rate * miss, mass * (1 - rate) * alarm
        self.cuts = expit(x)
        self.costs = np.cumsum(passed - flagged) + flagged.sum()
        self.best = self.cuts[self.costs.argmin()]

    def excess(self, cut):
        """How much more than the best this cut costs, as a share."""
        return np.interp(min(cut, 1.0), self.cuts, self.costs) / self.costs.min() - 1
