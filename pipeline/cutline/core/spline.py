"""Penalised cubic splines, averaged over smoothness by marginal likelihood.

A P-spline (Eilers and Marx 1996) is fitted at each of a few penalties, and each fit is weighted by
its Laplace-approximated evidence. Full smoothing leaves a straight line, so with little data the
result is logistic recalibration, and with more it bends as far as the data supports.
"""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from cutline.core.arrays import Floats, divide, expit, floats, logit

DRAWS = 200

_INTERVALS = 12
_SIZE = _INTERVALS + 3
# Prior standard deviations of the bend: how far the slope may change over one unit of x.
_BENDS = np.array([0.02, 0.06, 0.15, 0.35, 0.8, 2.0])
# An outcome rate may rise almost as a step, but amounts change gently with the score.
_SLOPE_SD = {"logit": 15.0, "log": 0.5}
_CUBIC = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6
_CUBIC_SLOPE = _CUBIC[1:] * np.arange(1, 4)[:, None]
_FIRST, _SECOND = (np.diff(np.eye(_SIZE), order, axis=0) for order in (1, 2))

Link = Literal["logit", "log"]


@dataclass(frozen=True)
class Basis:
    """B-splines on even knots. Past the ends ``line`` goes straight on, ``flat`` stays level."""

    line: Floats
    flat: Floats
    spacing: float

    @classmethod
    def over(cls, x: Floats, low: float, high: float) -> "Basis":
        spacing = max(high - low, 1.0) / _INTERVALS
        place = (x - low) / spacing
        inside = np.clip(place, 0, _INTERVALS)
        interval = np.minimum(inside.astype(np.intp), _INTERVALS - 1)
        powers = np.vander(inside - interval, 4, increasing=True)
        flat, line = np.zeros((2, len(x), _SIZE))
        cells = np.arange(len(x))[:, None], interval[:, None] + np.arange(4)
        flat[cells] = powers @ _CUBIC
        line[cells] = flat[cells] + (place - inside)[:, None] * (powers[:, :3] @ _CUBIC_SLOPE)
        return cls(line, flat, spacing)

    def local_ratio(self, top: Floats, bottom: Floats) -> Floats:
        """``top / bottom`` over each bin's neighbourhood, leaning on the overall ratio if empty."""
        overall = divide(top.sum(), bottom.sum(), otherwise=1.0)
        prior = 1e-4 * bottom.sum() + 1e-300
        return floats(
            self.flat @ ((top @ self.flat + prior * overall) / (bottom @ self.flat + prior))
        )


def fit_draws(basis: Basis, total: Floats, exposure: Floats, link: Link, *, stream: int) -> Floats:
    """Posterior draws, one to a row, of each bin's mean ``total / exposure``.

    The totals are binomial for the logit link and Poisson for the log link; divide both inputs by
    the dispersion of anything else. Draws are fixed for each ``stream``, so results repeat exactly.
    """
    design = basis.line if link == "logit" else basis.flat
    penalties = _penalties(basis.spacing, link)
    start = basis.local_ratio(total, exposure)
    start = logit(start, clip=1e-6) if link == "logit" else np.log(np.maximum(start, 1e-6))
    eta = np.tile(start, (len(_BENDS), 1))
    for _ in range(60):
        mean = expit(eta) if link == "logit" else np.exp(eta)
        weight = exposure * (mean * (1 - mean) if link == "logit" else mean)
        precision = (design.T * weight[:, None, :]) @ design + penalties
        target = (weight * eta + total - exposure * mean) @ design
        coefficients = np.linalg.solve(precision, target[..., None])[..., 0]
        step = coefficients @ design.T - eta
        size = np.sqrt((weight * step**2).sum(axis=1))
        # Newton's method can overshoot where the curve is still far off, so go at most so far.
        reach = np.abs(step[:, exposure > 0]).max(axis=1, initial=0, keepdims=True)
        eta = eta + step / np.maximum(1, reach / 5)
        if size.max() < 0.2 and reach.max() <= 5:
            break

    lower = np.linalg.cholesky(precision)
    cumulant = np.logaddexp(0, eta) if link == "logit" else np.exp(eta)
    evidence = (
        (total * eta - exposure * cumulant).sum(axis=1)
        - np.einsum("li,lij,lj->l", coefficients, penalties, coefficients) / 2
        + np.linalg.slogdet(penalties).logabsdet / 2
        - np.log(np.diagonal(lower, axis1=1, axis2=2)).sum(axis=1)
    )
    shares = np.cumsum(np.exp(evidence - evidence.max()))
    ends = 2 * np.round(shares / shares[-1] * DRAWS / 2).astype(int)
    roots = np.linalg.inv(lower)
    normals = _fixed_normals(stream)
    drawn = [
        coefficients[fit] + normals[begin:end] @ roots[fit]
        for fit, (begin, end) in enumerate(zip([0, *ends], ends, strict=False))
    ]
    # Single precision, in place, is several times faster and far finer than the draws' scatter.
    sign = np.float32(-1 if link == "logit" else 1)
    curves: Floats = np.concatenate(drawn, dtype=np.float32) @ (sign * design.T.astype(np.float32))
    np.exp(np.clip(curves, -40, 40, out=curves), out=curves)
    if link == "logit":
        curves += 1
        np.reciprocal(curves, out=curves)
    return curves


@cache
def _fixed_normals(stream: int) -> Floats:
    """Standard normal draws in opposite pairs, so that their mean is exactly zero."""
    half = np.random.default_rng(stream).standard_normal((DRAWS // 2, _SIZE))
    half = half @ np.linalg.inv(np.linalg.cholesky(half.T @ half / len(half))).T
    return np.stack([half, -half], axis=1).reshape(DRAWS, _SIZE)


def _penalties(spacing: float, link: Link) -> Floats:
    """The weak terms on slope and level keep the fit finite when the classes do not overlap."""
    bend = _SECOND.T @ _SECOND / (spacing**3 * _BENDS[:, None, None] ** 2)
    slope = _FIRST.T @ _FIRST / (len(_FIRST) * (spacing * _SLOPE_SD[link]) ** 2)
    return floats(bend + slope + 1e-6 * np.eye(_SIZE))
