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
# Outcome rates that jump. No jump lies on a bin's edge.
STEPS = {
    "sharp step": lambda x: np.where(x < -1.5, -40.0, 40.0),
    "noisy step": lambda x: np.where(x < -1.8, -4.5, 0.5),
    "step on a slope": lambda x: x - 1 + 2.5 * (x >= -2.2),
    "staircase": lambda x: -5 + 2.0 * (x >= -3.3) + 1.5 * (x >= -2.4) + 2.0 * (x >= -1.2),
}
# Scores that are not smooth: the outcome's log-odds, and the score reported, for each x.
DISTORTED = {
    "separated": (STEPS["sharp step"], lambda x: expit(np.where(x < -1.5, x - 1, x + 3))),
    "clipped to 0 and 1": (
        SHAPES["calibrated"],
        lambda x: np.where(x < -4, 0.0, np.where(x > -1, 1.0, expit(x))),
    ),
    "failures scored 0": (
        lambda x: np.where(x < -4.5, -3.9, x),
        lambda x: np.where(x < -4.5, 0.0, expit(x)),
    ),
    "separated piles": (
        STEPS["sharp step"],
        lambda x: np.clip(np.where(x < -1.5, (x + 2) / 10, 1.05 + x / 10), 0, 1),
    ),
}
EVERY_SHAPE = {name: (odds, expit) for name, odds in (SHAPES | STEPS).items()} | DISTORTED
MEAN, SPREAD = -3.7, 1.4


def edges_of(grid):
    stretches = zip(grid.bounds, grid.bounds[1:], grid.per, strict=False)
    inner = [np.arange(round(a * per), round(b * per)) / per for a, b, per in stretches]
    return np.concatenate([*inner, grid.bounds[-1:]])


EDGES = edges_of(fixed_grid(Scale()))


def draw(rng, rows, shape="calibrated", *, mean=MEAN, spread=SPREAD, shift=0.0):
    """Scores with about 5% positives, and their labels."""
    x = rng.normal(mean, spread, rows)
    log_odds, score = EVERY_SHAPE[shape]
    return score(x), rng.random(rows) < expit(log_odds(x) + shift)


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

    def __init__(self, shape, miss, alarm, *, mean=MEAN, spread=SPREAD, shift=0.0):
        x = np.linspace(mean - 7 * spread, mean + 7 * spread, 40_001)
        mass = np.exp(-(((x - mean) / spread) ** 2) / 2)
        mass /= mass.sum()
        log_odds, score = EVERY_SHAPE[shape]
        rate = expit(log_odds(x) + shift)
        miss = miss(x) if callable(miss) else miss
        passed, flagged = mass * rate * miss, mass * (1 - rate) * alarm
        scores, first = np.unique(score(x), return_index=True)
        self.cuts = np.append(scores, np.inf)
        self.costs = (np.append(0, np.cumsum(passed - flagged)) + flagged.sum())[[*first, -1]]
        self.best = self.cuts[self.costs.argmin()]

    def loss(self, cut):
        """How much more than the best this cut costs, for each row."""
        return self.costs[np.searchsorted(self.cuts, cut)] - self.costs.min()

    def covered(self, low, high):
        """Whether a best cut lies in this range. All cuts in a gap between scores are as good."""
        return (
            np.searchsorted(self.cuts, low)
            <= self.costs.argmin()
            <= np.searchsorted(self.cuts, high)
        )

    def excess(self, cut):
        """How much more than the best this cut costs, as a share."""
        return self.loss(cut) / self.costs.min()
