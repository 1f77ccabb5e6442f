"""Posterior draws of a curve, shared among its fits by their evidence.

This is Bayesian model averaging (Hoeting and others 1999) over smoothness and jumps.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import DTypeLike

from cutline.core.arrays import Floats, Ints
from cutline.core.jumps import MAX_JUMPS, Candidate, fit_candidates
from cutline.core.spline import SIZE, Basis, Counts, fit_spline

DRAWS = 200

# How far a draw's log-likelihood may fall short of what the normal approximation promised.
_SLACK = 5.0
# Single precision is several times faster, and far finer than the draws' scatter.
_SINGLE: DTypeLike = np.float32


@dataclass(frozen=True)
class Draws:
    """The posterior ``mean`` of each bin, and draws around it, one in each row of ``curves``."""

    mean: Floats
    curves: Floats


def draw_rates(basis: Basis, positive: Floats, rows: Floats) -> Draws:
    """The outcome rate in each bin. The draws are fixed, so results repeat exactly."""
    counts = Counts(positive, np.maximum(rows, positive), "logit")
    rates = np.exp(_mixture(fit_candidates(basis, counts), counts, stream=0))
    rates /= rates + 1
    return Draws(rates.mean(axis=0), rates)


def draw_amounts(basis: Basis, total: Floats, rows: Floats, *, stream: int) -> Draws:
    """The mean amount in each bin. Draws from different streams are independent."""
    counts = Counts(total, rows, "log")
    eta = _mixture([Candidate(fit_spline(basis, counts))], counts, stream)
    # Where few rows back an amount, its draws are wild, and a plain mean would follow the wildest.
    return Draws(np.exp(eta.mean(axis=0)), np.exp(eta))


def _mixture(candidates: list[Candidate], counts: Counts, stream: int) -> Floats:
    """Draws of ``eta``, shared in opposite pairs among all the fits by their evidence."""
    evidence = np.concatenate([each.posterior.evidence for each in candidates])
    shares = np.cumsum(np.exp(evidence - evidence.max()))
    fits = np.searchsorted(shares / shares[-1], np.arange(1, DRAWS, 2) / DRAWS).repeat(2)
    owner, penalty = np.divmod(fits, len(evidence) // len(candidates))
    normals = _fixed_normals(stream)
    eta: Floats = np.concatenate(
        [
            _draw(each, counts, penalty[owner == index], normals[owner == index])
            for index, each in enumerate(candidates)
        ]
    )
    return np.clip(eta, -40, 40, out=eta)


def _draw(candidate: Candidate, counts: Counts, penalty: Ints, normals: Floats) -> Floats:
    """Draws of ``eta`` from one candidate, each under its own penalty."""
    fit = candidate.posterior
    design: Floats = fit.design.T.astype(_SINGLE)
    offsets = (normals[:, None, : len(design)] @ fit.roots[penalty])[:, 0]
    if counts.link == "logit":
        offsets *= _reach(fit.eta, penalty, offsets.astype(design.dtype) @ design, counts)[:, None]
    coefficients: Floats = (fit.coefficients[penalty] + offsets).astype(design.dtype)
    eta: Floats = coefficients[:, :SIZE] @ design[:SIZE]
    for jump, chance in enumerate(candidate.chances):
        quantiles = (np.random.default_rng(jump).permutation(len(eta)) + 0.5) / max(len(eta), 1)
        eta += coefficients[:, SIZE + jump, None] * (np.cumsum(chance) >= quantiles[:, None])
    return eta


def _reach(modes: Floats, penalty: Ints, offsets: Floats, counts: Counts) -> Floats:
    """The share of each draw's offset from its mode that the rows allow.

    Where the rows are all of one class, the likelihood is flat on one side of the mode and a wall
    on the other. A normal draw goes through the wall, and would give a high rate to hundreds of
    negatives. So a draw is pulled in until its likelihood is near the quadratic approximation's.
    """
    mean = counts.mean(modes)
    # Seen from each bin's rarer class, the rate is small and single precision holds it well.
    sign = np.where(modes > 0, -1, 1).astype(np.float32)[penalty]
    rare = np.minimum(mean, 1 - mean).astype(np.float32)[penalty]
    reach, left = np.ones(len(offsets)), np.arange(len(offsets))
    step, exposure = offsets * sign, counts.exposure.astype(np.float32)
    for _ in range(12):
        exact = np.log1p(rare * np.expm1(np.clip(step, -15, 80)))
        promised = rare * step * (1 + (1 - rare) * step / 2)
        far = (exact - promised) @ exposure > _SLACK
        if not far.any():
            break
        left, rare, step = left[far], rare[far], step[far] * 0.7
        reach[left] *= 0.7
    return reach


@cache
def _fixed_normals(stream: int) -> Floats:
    """Standard normal draws in opposite pairs, with a mean of exactly 0 and a variance of 1."""
    rng = np.random.default_rng(stream)
    half = np.hstack([rng.standard_normal((DRAWS // 2, size)) for size in (SIZE, MAX_JUMPS)])
    half = half @ np.linalg.inv(np.linalg.cholesky(half.T @ half / len(half))).T
    return np.stack([half, -half], axis=1).reshape(DRAWS, -1)
