"""Penalised cubic splines (P-splines; Eilers and Marx 1996), and their posterior.

A curve is ``eta = design @ beta`` on the link's scale. Under the prior ``beta ~ N(0, P^-1)`` the
mode maximises ``loglik(eta) - beta' P beta / 2``, and Laplace's method takes the posterior to be
normal around it, with precision ``H = design' W design + P`` (Wood 2017, section 6.2). Each curve
is fitted under a few penalties ``P``. The strongest leaves a straight line, so with little data
the result is logistic recalibration, and with more it bends as far as the data supports.

Many curves are fitted at once. Bins are the last axis of each array, and a stack of curves adds
a first one. No curve's result depends on the others in its stack.
"""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from cutline.core.arrays import Floats, Ints, Mask, divide, expit, floats, logit, summed

_INTERVALS = 12
SIZE = _INTERVALS + 3
# Prior standard deviations of the bend: how far the slope may change over one unit of x.
_BENDS = np.array([0.02, 0.06, 0.15, 0.35, 0.8, 2.0])
# An outcome rate may rise steeply, but amounts change gently with the score.
_SLOPE_SD = {"logit": 15.0, "log": 0.5}
_CUBIC = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6
_CUBIC_SLOPE = _CUBIC[1:] * np.arange(1, 4)[:, None]
_FIRST, _SECOND = (np.diff(np.eye(SIZE), order, axis=0) for order in (1, 2))
_BEND = _SECOND.T @ _SECOND / _BENDS[:, None, None] ** 2
_SLOPE = _FIRST.T @ _FIRST / len(_FIRST)

Link = Literal["logit", "log"]


@dataclass(frozen=True)
class Basis:
    """B-splines on even knots. Past the ends ``line`` goes straight on, ``flat`` stays level.

    Both are by spline and bin. A curve has so many ``bins``, and any after those are padding.
    """

    line: Floats
    flat: Floats
    spacing: Floats
    bins: Ints

    @classmethod
    def over(cls, x: Floats, low: Floats, high: Floats, bins: Ints) -> Basis:
        """A basis for each row of ``x``, with knots from ``low`` to ``high`` or a unit wide."""
        spacing = np.maximum(high - low, 1.0) / _INTERVALS
        place = (x - low[:, None]) / spacing[:, None]
        inside = place.clip(0, _INTERVALS)
        interval = np.minimum(inside.astype(np.intp), _INTERVALS - 1)
        t, (curves, width) = inside - interval, x.shape
        powers = np.stack([np.ones_like(t), t, t * t, t * t * t], axis=1)
        level, slope = _CUBIC.T @ powers, _CUBIC_SLOPE.T @ powers[:, :3]
        # Four neighbouring splines cover each bin.
        first = (np.arange(curves)[:, None] * SIZE + interval) * width + np.arange(width)
        cells = first[:, None] + np.arange(4)[:, None] * width
        flat, line = np.zeros((2, curves, SIZE, width))
        flat.ravel()[cells], line.ravel()[cells] = level, level + (place - inside)[:, None] * slope
        return cls(line, flat, spacing, bins)

    def take(self, curves: int | Mask) -> Basis:
        return Basis(self.line[curves], self.flat[curves], self.spacing[curves], self.bins[curves])

    def local_ratio(self, top: Floats, bottom: Floats) -> Floats:
        """``top / bottom`` over each bin's neighbourhood, leaning on the overall ratio if empty."""
        overall = divide(summed(top), summed(bottom), otherwise=1.0)
        prior = 1e-4 * summed(bottom) + 1e-300
        near_top, near_bottom = np.matvec(self.flat, top), np.matvec(self.flat, bottom)
        return floats(np.vecmat((near_top + prior * overall) / (near_bottom + prior), self.flat))

    def penalties(self, link: Link) -> Floats:
        """The prior precision of the coefficients, for each degree of smoothness.

        Second differences price the bend. The weak terms on slope and level keep the fit finite
        when the classes do not overlap.
        """
        spacing = self.spacing[..., None, None, None]
        weak = _SLOPE / (spacing * _SLOPE_SD[link]) ** 2 + 1e-6 * np.eye(SIZE)
        return floats(_BEND / spacing**3 + weak)


@dataclass(frozen=True)
class Counts:
    """Each bin's ``total`` out of its ``exposure``. Neither need be a whole number.

    Totals are binomial for the logit link and Poisson for the log link. For anything more
    scattered, divide both by the dispersion (quasi-likelihood; Wedderburn 1974).
    """

    total: Floats
    exposure: Floats
    link: Link

    def take(self, curves: int) -> Counts:
        return Counts(self.total[curves], self.exposure[curves], self.link)

    def mean(self, eta: Floats) -> Floats:
        return expit(eta) if self.link == "logit" else np.exp(eta)

    def information(self, mean: Floats) -> Floats:
        """Minus the second derivative of each bin's log-likelihood in ``eta``."""
        return self.exposure * (mean * (1 - mean) if self.link == "logit" else mean)

    def log_likelihood(self, eta: Floats) -> Floats:
        """``total * eta - exposure * b`` by bin, where b is ``log(1 + e^eta)`` or ``e^eta``."""
        if self.link == "log":
            return floats(self.total * eta - self.exposure * np.exp(eta))
        cumulant = np.maximum(eta, 0) + np.log(1 + np.exp(-np.abs(eta)))
        return floats(self.total * eta - self.exposure * cumulant)


@dataclass(frozen=True)
class Posterior:
    """One design fitted under several penalties. All but the design has a row for each penalty.

    For standard normal ``z``, ``coefficients + z @ roots`` is a draw. ``evidence`` is the log
    marginal likelihood, ``loglik - beta' P beta / 2 + (log det P - log det H) / 2``.
    """

    design: Floats
    coefficients: Floats
    eta: Floats
    roots: Floats
    evidence: Floats

    def take(self, curve: int) -> Posterior:
        return Posterior(*[each[curve] for each in vars(self).values()])

    def likeliest(self, values: Floats) -> Floats:
        """Of some values by penalty, those under the penalty with the most evidence."""
        best = self.evidence.argmax(axis=-1)
        return floats(values[*np.indices(best.shape), best])


def fit_spline(basis: Basis, counts: Counts) -> Posterior:
    """The spline through each bin's ``total / exposure``, at every degree of smoothness."""
    rough = basis.local_ratio(counts.total, counts.exposure)
    if counts.link == "logit":
        design, start = basis.line, logit(rough, clip=1e-6)
    else:
        design, start = basis.flat, np.log(np.maximum(rough, 1e-6))
    return fit_penalised(design, basis.penalties(counts.link), counts, start)


def fit_penalised(design: Floats, penalties: Floats, counts: Counts, start: Floats) -> Posterior:
    """Find the mode under each penalty by Newton's method, from the curve ``start``."""
    counts = Counts(counts.total[..., None, :], counts.exposure[..., None, :], counts.link)
    left, right, cells = _overlaps(design.shape[-2])
    products = design.take(left, axis=-2)
    products *= design.take(right, axis=-2)
    # Newton's method can overshoot where the curve is still far off, so steps are limited.
    # A step towards a bin's only class cannot overshoot.
    risky_down, risky_up = 1.0 * (counts.total > 0), 1.0 * (counts.exposure > 0)
    if counts.link == "logit":
        risky_up *= counts.total < counts.exposure
    eta = start[..., None, :]
    for _ in range(60):
        mean = counts.mean(eta)
        weight = counts.information(mean)
        precision = (weight @ products.mT).take(cells, axis=-1) * (cells >= 0) + penalties
        target = (weight * eta + counts.total - counts.exposure * mean) @ design.mT
        coefficients = np.linalg.solve(precision, target[..., None])[..., 0]
        step = coefficients @ design - eta
        reach = np.maximum((step * risky_up).max(axis=-1), -(step * risky_down).min(axis=-1))
        done = ((np.vecdot(weight * step, step) < 0.2**2) & (reach <= 5)).all(axis=-1)
        if done.all():
            break
        # A curve that has converged waits where it is, and so repeats its last step exactly.
        eta = eta + step * (~done[..., None] / np.maximum(1, reach / 5))[..., None]
    eta = eta + step * done[..., None, None]
    lower = np.linalg.cholesky(precision)
    shrinkage = np.linalg.diagonal(np.linalg.cholesky(penalties)) / np.linalg.diagonal(lower)
    evidence = (
        counts.log_likelihood(eta).sum(axis=-1)
        - np.vecdot(coefficients, np.matvec(penalties, coefficients)) / 2
        + np.log(shrinkage).sum(axis=-1)
    )
    return Posterior(design, floats(coefficients), eta, floats(np.linalg.inv(lower)), evidence)


@cache
def _overlaps(size: int) -> tuple[Ints, Ints, Ints]:
    """The pairs of terms that share any bin, and each pair's number as a matrix, or else -1.

    A spline meets only its three neighbours on each side. Any further terms meet all.
    """
    left, right = np.triu_indices(size)
    meet = (right - left <= 3) | (right >= SIZE)
    left, right, cells = left[meet], right[meet], np.full((size, size), -1)
    cells[left, right] = cells[right, left] = np.arange(len(left))
    return left, right, cells
