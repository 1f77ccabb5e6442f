"""Posterior draws of a curve, shared among its fits by their evidence.

This is Bayesian model averaging (Hoeting and others 1999) over smoothness and jumps. A stack of
curves is fitted at once, but each curve's draws are large, and are made only when asked for.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import DTypeLike

from cutline.core.arrays import Floats, Ints, floats
from cutline.core.jumps import MAX_JUMPS, Candidate, fit_candidates
from cutline.core.spline import SIZE, Basis, Counts, fit_spline

DRAWS = 200

# How far a draw's log-likelihood may fall short of what the normal approximation promised.
_SLACK = 5.0
# Single precision is several times faster, and far finer than the draws' scatter.
_SINGLE: DTypeLike = np.float32
_PAIRS = np.arange(1, DRAWS, 2) / DRAWS
_EITHER_WAY = np.array([1, -1], dtype=np.float32)


@dataclass(frozen=True)
class Draws:
    """The posterior ``mean`` of each bin, and draws around it, one in each row of ``curves``."""

    mean: Floats
    curves: Floats


def draw_rates(basis: Basis, positive: Floats, rows: Floats) -> Iterator[Draws]:
    """Each curve's outcome rate in each bin. The draws are fixed, so results repeat exactly."""
    counts = Counts(positive, np.maximum(rows, positive), "logit")
    for curve, candidates in enumerate(fit_candidates(basis, counts)):
        rates = _mixture(candidates, counts.take(curve), basis.bins[curve], stream=0)
        np.exp(rates, out=rates)
        rates /= rates + 1
        yield Draws(rates.sum(axis=0) / DRAWS, rates)


def draw_amounts(basis: Basis, total: Floats, rows: Floats, *, stream: int) -> Iterator[Draws]:
    """Each curve's mean amount in each bin. Draws from different streams are independent."""
    counts = Counts(total, rows, "log")
    fits = fit_spline(basis, counts)
    for curve, bins in enumerate(basis.bins):
        eta = _mixture([Candidate(fits.take(curve))], counts.take(curve), bins, stream)
        # Where few rows back an amount its draws are wild, and a plain mean follows the wildest.
        yield Draws(np.exp(eta.mean(axis=0)), np.exp(eta))


def _mixture(candidates: list[Candidate], counts: Counts, bins: int, stream: int) -> Floats:
    """Draws of ``eta``, shared in opposite pairs among all the fits by their evidence."""
    evidence = np.concatenate([each.posterior.evidence for each in candidates])
    shares = np.exp(evidence - evidence.max()).cumsum()
    fits = (shares / shares[-1]).searchsorted(_PAIRS)
    owner, penalty = np.divmod(fits, len(evidence) // len(candidates))
    eta, normals, start = np.empty((DRAWS, bins), _SINGLE), _fixed_normals(stream), 0
    for each, end in zip(candidates, np.bincount(owner).cumsum().tolist(), strict=False):
        if end > start:
            _draw(each, counts, penalty[start:end], normals[start:end], eta[2 * start : 2 * end])
        start = end
    return eta.clip(-40, 40, out=eta)


def _draw(
    candidate: Candidate, counts: Counts, penalty: Ints, normals: Floats, eta: Floats
) -> None:
    """Fill ``eta`` from one candidate, with an opposite pair of draws for each ``penalty``."""
    fit = candidate.posterior
    design: Floats = fit.design.astype(_SINGLE)
    offsets = (normals[:, : len(design)] @ fit.roots)[penalty, np.arange(len(penalty))]
    ways = floats(_EITHER_WAY)
    if counts.link == "logit":
        ways = ways * _reach(fit.eta, penalty, offsets.astype(_SINGLE) @ design, counts)
    pairs = fit.coefficients.take(penalty, axis=0)[:, None] + ways[..., None] * offsets[:, None]
    coefficients: Floats = pairs.reshape(len(eta), -1).astype(_SINGLE)
    np.matmul(coefficients[:, :SIZE], design[:SIZE, : eta.shape[1]], out=eta)
    for jump, chance in enumerate(candidate.chances):
        quantiles = (np.random.default_rng(jump).permutation(len(eta)) + 0.5) / len(eta)
        above = chance[: eta.shape[1]].cumsum() >= quantiles[:, None]
        eta += coefficients[:, SIZE + jump, None] * above


def _reach(modes: Floats, penalty: Ints, offsets: Floats, counts: Counts) -> Floats:
    """The share of each offset from its mode that the rows allow, forwards and backwards.

    Where the rows are all of one class, the likelihood is flat on one side of the mode and a wall
    on the other. A normal draw goes through the wall, and would give a high rate to hundreds of
    negatives. So a draw is pulled in until its likelihood is near the quadratic approximation's.
    """
    # Seen from each bin's rarer class, the rate is small and single precision holds it well.
    odds, exposure = np.exp(-np.abs(modes.astype(_SINGLE))), counts.exposure.astype(_SINGLE)
    rare = odds / (1 + odds)
    # By Taylor's theorem, a step s costs a row at most rare * |s|^3 * e^|s| / 6 more than promised.
    # That clears most draws, and is far cheaper than the exact figure.
    size = np.abs(offsets)
    bound = size * size
    bound *= size
    bound = (bound @ (rare * exposure).T)[np.arange(len(penalty)), penalty] / 6
    reach = np.ones((len(offsets), 2))
    pair, way = (reach * (bound > _SLACK * np.exp(-size.max(axis=1)))[:, None]).nonzero()
    if not len(pair):
        return reach
    sign = np.where(modes > 0, -1, 1).astype(_SINGLE)[penalty[pair]]
    rare, step = rare[penalty[pair]], offsets[pair] * sign * _EITHER_WAY[way, None]
    for _ in range(12):
        exact = np.log1p(rare * np.expm1(step.clip(-15, 80)))
        promised = rare * step * (1 + (1 - rare) * step / 2)
        far = (exact - promised) @ exposure > _SLACK
        if not far.any():
            break
        pair, way, rare, step = pair[far], way[far], rare[far], step[far] * 0.7
        reach[pair, way] *= 0.7
    return reach


@cache
def _fixed_normals(stream: int) -> Floats:
    """One standard normal draw for each opposite pair, with a variance of exactly 1."""
    rng = np.random.default_rng(stream)
    half = np.hstack([rng.standard_normal((DRAWS // 2, size)) for size in (SIZE, MAX_JUMPS)])
    return floats(half @ np.linalg.inv(np.linalg.cholesky(half.T @ half / len(half))).T)
