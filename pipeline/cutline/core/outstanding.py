"""What young days will have cost once their outcomes are all in.

A day's cost is what it would be with no positives, plus what each positive adds. Those reported so
far are counted. Those still to come are the fitted rate's, times a level that the reports of that
day and its neighbours reveal. This is the Bornhuetter-Ferguson reserve, with the level as a random
walk that is smoothed as a Gaussian process (Rasmussen and Williams 2006, chapter 2).
"""

from dataclasses import dataclass

import numpy as np

from cutline.core.arrays import Floats, Mask, divide
from cutline.core.curve import Curve
from cutline.core.nowcast import ACTIONS, FLAG, View
from cutline.core.review import Review

# The standard deviations tried for the level's daily step, and for one day's own wobble.
_MOVEMENTS = [(step, wobble) for step in (0.0, 0.02, 0.08, 0.3) for wobble in (0.0, 0.1, 0.3)]
# A level that holds still is by far the commonest, so each of the others needs some evidence.
_PRIOR = np.array([0.15 ** ((step > 0) + (wobble > 0)) for step, wobble in _MOVEMENTS])
# A level leans on the fit as much as on this many positives, or one report would set it.
_LEAN = 4


@dataclass(frozen=True)
class Eventual:
    """Each day's expected ``cost``, and the ``covariance`` of the errors between days."""

    cost: Floats
    covariance: Floats

    def total(self, days: Mask) -> tuple[float, float]:
        """The sum over some days, and its standard error."""
        return float(self.cost @ days), max(float(days @ self.covariance @ days), 0) ** 0.5

    def mixed(self, other: Eventual, shares: Floats) -> Eventual:
        """With these ``shares`` of each day's rows decided as in ``other``."""
        theirs, own = np.sqrt(shares), np.sqrt(1 - shares)
        # Both rest on the same reports, so the days' errors stay as closely tied as they are here.
        errors = np.sqrt(np.diag(self.covariance).clip(0))
        wanted = np.hypot(own * errors, theirs * np.sqrt(np.diag(other.covariance).clip(0)))
        scale = divide(wanted, errors)
        cost = self.cost + shares * (other.cost - self.cost)
        return Eventual(cost, self.covariance * np.outer(scale, scale))


def eventual_cost(
    view: View,
    population: Floats,
    curve: Curve,
    review: Review | None,
    spared: Floats,
    change: int,
    delay_error: float,
) -> Eventual:
    """The cost of each day's rows, for the weight in ``population``.

    Each day's share ``spared`` of the rows above the cut is priced as passed. The level may jump on
    the day of a ``change``. ``delay_error`` is the relative variance of the days' joint
    completeness.
    """
    bins, actions, known, every = view.bins, view.actions, view.known, view.every
    flagged, review = actions == FLAG, review or Review(0.0)
    alarms = every.cost_fp + spared[:, None] * (every.cost_tn - every.cost_fp)
    negatives = every.cost_tn, every.cost_tn + review.cost * every.weight, alarms
    as_negatives = np.choose(actions, negatives) * divide(population, bins.weight)
    missed = known.cost_fn - known.cost_tn
    looked_at = missed - review.catches * bins.miss
    caught = known.cost_tp - known.cost_fp
    added = np.choose(actions, [missed, looked_at, caught + spared[:, None] * (missed - caught)])
    squares = np.where(flagged, known.alarm_squares, known.miss_squares)
    cost = (as_negatives + added).sum(axis=1)
    covariance, scaled = np.zeros((len(cost), len(cost))), np.zeros(len(cost))
    curve = curve.at(divide(bins.score_sum.sum(0), bins.weight.sum(0), otherwise=curve.score[0]))
    for action in ACTIONS:
        side, stake = actions == action, curve.alarm if action == FLAG else curve.miss
        if (known.weight * side).sum() == 0 or stake.min() <= 0:
            continue
        # A positive is measured by its stake. What it adds to the cost is in step with that.
        stakes = np.where(flagged, known.cost_fp - known.cost_tn, bins.miss)
        seen = (stakes * side).sum(axis=1)
        expected = (side * bins.labelled_weight) @ (curve.rate * stake)
        to_come = (side * (population - bins.labelled_weight)).clip(0) @ (curve.rate * stake)
        price = divide((added * side).sum(), seen.sum())
        spread = float(divide((squares * side).sum(), seen.sum()))
        level, error = _levels(view, seen, expected, spread, change)
        cost += price * to_come * level
        covariance += price**2 * (
            np.outer(to_come, to_come) * error + np.diag(spread * to_come * level)
        )
        # The delay is estimated from these positives too, with the errors of any empirical CDF.
        whole = (to_come + expected) * level
        share = divide(expected, to_come + expected)
        bridge = np.minimum.outer(share, share) - np.outer(share, share)
        grown = price * whole * divide((to_come + expected).sum(), expected.sum())
        covariance += np.outer(grown, grown) * bridge / (known.rows * side).sum()
        # An error in completeness scales all the days' positives, and falls on those to come.
        scaled += price * divide(to_come, to_come.sum()) * whole.sum()
    return Eventual(cost, covariance + delay_error * np.outer(scaled, scaled))


def _levels(
    view: View, seen: Floats, expected: Floats, spread: float, change: int
) -> tuple[Floats, Floats]:
    """The posterior mean and covariance of each day's ``seen / expected``."""
    after, elapsed = view.days >= change, view.days - view.days[0]
    same = after[:, None] == after
    usual = (same @ seen + _LEAN * spread) / (same @ expected + _LEAN * spread)
    # Scaled so that each day's sampling error has a variance of one, which holds for empty days.
    scale = np.sqrt(divide(expected, spread * usual))
    errors = scale * (divide(seen, expected) - 1)
    means, covariances, evidence = [], [], []
    for step, wobble in _MOVEMENTS:
        shape = step**2 * np.minimum.outer(elapsed, elapsed) + wobble**2 * np.eye(len(seen))
        prior = same * np.maximum(usual, 1) ** 2 / _LEAN + shape * np.outer(usual, usual)
        lower = np.linalg.cholesky(prior * np.outer(scale, scale) + np.eye(len(seen)))
        solved = np.linalg.solve(lower, np.column_stack([errors, prior * scale[:, None]]))
        white, gain = solved[:, 0], solved[:, 1:]
        means.append(1 + white @ gain)
        covariances.append(prior - gain.T @ gain)
        evidence.append(-white @ white / 2 - np.log(np.diag(lower)).sum())
    weights = _PRIOR * np.exp(evidence - np.max(evidence))
    weights /= weights.sum()
    mean = weights @ means
    apart = np.array(means) - mean
    return mean.clip(0), np.tensordot(weights, covariances, 1) + (apart.T * weights) @ apart
