"""Which cut to run, how sure that is, and whether moving is worth it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from cutline.core.arrays import Floats, Mask, divide
from cutline.core.blocking import sample_stands_for_the_rest, visible_bins
from cutline.core.curve import Curve, Fit, fit_curve
from cutline.core.histogram import Histogram
from cutline.core.limits import NO_LIMITS, Limits, within
from cutline.core.scale import Scale
from cutline.core.spline import DRAWS
from cutline.core.sweep import FLAG_NOBODY, cost_curve

Verdict = Literal["keep", "move", "flag_nobody", "none"]

MIN_RARER = 20
NEAR = 0.01
TOO_FEW = "too few outcomes"


@dataclass(frozen=True)
class Question:
    """Cuts are inward. Outcomes are unseen from ``blind`` up, if it is set."""

    scale: Scale
    cut: float | None
    limits: Limits = NO_LIMITS
    weighted: bool = False
    blind: float | None = None

    def population(self, bins: Histogram) -> Floats:
        """The rows each bin stands for. Weights may stand for rows that have no outcome."""
        if not self.weighted:
            return bins.weight
        if sample_stands_for_the_rest(bins):
            return bins.rows
        return np.where(visible_bins(bins, self.blind), bins.labelled_weight, bins.weight)


@dataclass(frozen=True)
class Advice:
    """Cuts are inward; savings and row counts are totals over the window, by the fitted curve.

    ``low`` to ``high`` is a 95% interval for the best cut. Cuts from ``near_low`` to ``near_high``
    cost within 1% of it. ``limit_cost`` is what the ``binding`` limit adds to the cost.
    """

    verdict: Verdict
    reason: str
    cut: float | None = None
    low: float | None = None
    high: float | None = None
    near_low: float | None = None
    near_high: float | None = None
    saving: float | None = None
    saving_share: float | None = None
    extra_flagged: float | None = None
    binding: str | None = None
    limit_cost: float | None = None
    curve: Curve | None = None


def advise(bins: Histogram, question: Question) -> Advice:
    """The cut that minimises the cost implied by a smooth fit to the window's histogram."""
    visible = visible_bins(bins, question.blind)
    positives = int(bins.positives[visible & (bins.positive_weight > 0)].sum())
    negatives = int((bins.labelled - bins.positives)[visible & (bins.negative_weight > 0)].sum())
    if min(positives, negatives) < MIN_RARER:
        rarer = f"{positives} positive" if positives <= negatives else f"{negatives} negative"
        return Advice("none", f"{TOO_FEW}: {rarer}, and advice needs {MIN_RARER} of each")

    fit = fit_curve(bins, question.scale, visible)
    curve, population = fit.curve, question.population(bins)
    costs = cost_curve(population * curve.if_flagged, population * curve.if_passed)
    # Limits are judged on the outcomes as observed, so that users can check them.
    observed = divide(bins.positive_weight, bins.labelled_weight * visible, otherwise=curve.rate)
    met = question.limits.met(population, population * observed)
    allowed = within(costs, met)
    best, free = int(allowed.argmin()), int(costs.argmin())
    if np.isinf(allowed[best]):
        return Advice("none", f"no cut meets {' and '.join(met)}; loosen a limit", curve=curve)

    cuts = _cuts(bins)
    if question.blind is not None and cuts[best] > question.blind:
        return Advice("none", _BLIND, curve=curve)
    low, high = _interval(fit, bins, population, question.limits, best)
    near = np.flatnonzero(allowed <= costs[best] + NEAR * abs(costs[best]))
    binding = " and ".join(name for name, ok in met.items() if not ok[free]) or None
    now = None if question.cut is None else int(np.searchsorted(curve.score, nudged(question.cut)))
    verdict, reason = _verdict(now, best, (low, high), costs, met)
    if len(bins) == 1:
        reason = "the score does not rank: all rows share it, so flag all or none"
    return Advice(
        "flag_nobody" if verdict == "move" and best == len(bins) else verdict,
        reason,
        cut=float(cuts[best]),
        low=float(cuts[low]),
        high=float(cuts[high]) if question.blind is None or cuts[high] <= question.blind else None,
        near_low=float(cuts[near[0]]),
        near_high=float(cuts[near[-1]]),
        saving=None if now is None else float(costs[now] - costs[best]),
        saving_share=None
        if now is None
        else float(divide(costs[now], costs[best], otherwise=2)) - 1,
        extra_flagged=None
        if now is None
        else float(population[best:].sum() - population[now:].sum()),
        binding=binding,
        limit_cost=float(costs[best] - costs[free]) if binding else None,
        curve=curve,
    )


_BLIND = (
    "flagged rows get no outcome, so the cost of raising the cut is unknown; let a small random "
    "share through and name its weight column"
)


def flags(bins: Histogram, cut: float) -> Mask:
    """The bins that a cut flags. One inside a bin flags it if it flags the bin's mean score."""
    return bins.score >= nudged(cut)


def nudged(cut: float) -> float:
    """A mean of equal scores can fall a rounding error short of them."""
    return cut - 1e-10 * abs(cut) if np.isfinite(cut) else cut


def _cuts(bins: Histogram) -> Floats:
    return np.append(np.where(np.isinf(bins.edge), bins.score, bins.edge), FLAG_NOBODY)


def _interval(
    fit: Fit, bins: Histogram, population: Floats, limits: Limits, best: int
) -> tuple[int, int]:
    """Where the best cut falls in 95% of the posterior draws."""
    mass = (population / population.sum()).astype(np.float32)
    costs = np.zeros((DRAWS, len(bins) + 1), dtype=fit.rate.dtype)
    gain = np.multiply(fit.rate, fit.miss + fit.alarm, out=costs[:, 1:])
    gain -= fit.alarm
    gain *= mass
    np.cumsum(costs, axis=1, out=costs)
    if limits != NO_LIMITS:
        # The score mix is a sample too, and decides where a flag-rate limit falls.
        noise = np.random.default_rng(0).standard_normal(gain.shape) / np.sqrt(bins.rows)
        drawn = population * np.maximum(1 + noise, 0)
        costs = within(costs, limits.met(drawn, drawn * fit.rate))
    places = costs.argmin(axis=1)
    places = np.sort(places[np.isfinite(costs[np.arange(DRAWS), places])])
    if not len(places):
        return best, best
    tail = int(0.025 * len(places))
    return min(int(places[tail]), best), max(int(places[-1 - tail]), best)


def _verdict(
    now: int | None, best: int, interval: tuple[int, int], costs: Floats, met: dict[str, Mask]
) -> tuple[Verdict, str]:
    if now is None:
        return "move", "no cut is in use yet"
    if interval[0] <= now <= interval[1]:
        return "keep", "the cut in use is within the interval"
    broken = [name for name, ok in met.items() if not ok[now]]
    if broken:
        return "move", f"the cut in use breaks {' and '.join(broken)}"
    if costs[now] - costs[best] <= NEAR * abs(costs[best]):
        return "keep", "moving would save under 1%"
    return "move", "the cut in use is outside the interval and costs over 1% more"
