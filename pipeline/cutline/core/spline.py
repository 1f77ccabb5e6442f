"""Penalised cubic splines (P-splines; Eilers and Marx 1996), and their posterior.

A curve is ``eta = design @ beta`` on the link's scale. Under the prior ``beta ~ N(0, P^-1)`` the
mode maximises ``loglik(eta) - beta' P beta / 2``, and Laplace's method takes the posterior to be
normal around it, with precision ``H = design' W design + P`` (Wood 2017, section 6.2). Each curve
is fitted under a few penalties ``P``. The strongest leaves a straight line, so with little data
the result is logistic recalibration, and with more it bends as far as the data supports.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from cutline.core.arrays import Floats, divide, expit, floats, logit

_INTERVALS = 12
SIZE = _INTERVALS + 3
# Prior standard deviations of the bend: how far the slope may change over one unit of x.
_BENDS = np.array([0.02, 0.06, 0.15, 0.35, 0.8, 2.0])
# An outcome rate may rise steeply, but amounts change gently with the score.
_SLOPE_SD = {"logit": 15.0, "log": 0.5}
_CUBIC = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6
_CUBIC_SLOPE = _CUBIC[1:] * np.arange(1, 4)[:, None]
_FIRST, _SECOND = (np.diff(np.eye(SIZE), order, axis=0) for order in (1, 2))

Link = Literal["logit", "log"]


@dataclass(frozen=True)
class Basis:
    """B-splines on even knots. Past the ends ``line`` goes straight on, ``flat`` stays level."""

    line: Floats
    flat: Floats
    spacing: float

    @classmethod
    def over(cls, x: Floats, low: float, high: float) -> "Basis":
        """The basis at each ``x``, with knots from ``low`` to ``high`` and at least a unit wide."""
        spacing = max(high - low, 1.0) / _INTERVALS
        place = (x - low) / spacing
        inside = np.clip(place, 0, _INTERVALS)
        interval = np.minimum(inside.astype(np.intp), _INTERVALS - 1)
        powers = np.vander(inside - interval, 4, increasing=True)
        flat, line = np.zeros((2, len(x), SIZE))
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

    def penalties(self, link: Link) -> Floats:
        """The prior precision of the coefficients, for each degree of smoothness.

        Second differences price the bend. The weak terms on slope and level keep the fit finite
        when the classes do not overlap.
        """
        bend = _SECOND.T @ _SECOND / (self.spacing**3 * _BENDS[:, None, None] ** 2)
        slope = _FIRST.T @ _FIRST / (len(_FIRST) * (self.spacing * _SLOPE_SD[link]) ** 2)
        return floats(bend + slope + 1e-6 * np.eye(SIZE))


@dataclass(frozen=True)
class Counts:
    """Each bin's ``total`` out of its ``exposure``. Neither need be a whole number.

    Totals are binomial for the logit link and Poisson for the log link. For anything more
    scattered, divide both by the dispersion (quasi-likelihood; Wedderburn 1974).
    """

    total: Floats
    exposure: Floats
    link: Link

    def mean(self, eta: Floats) -> Floats:
        return expit(eta) if self.link == "logit" else np.exp(eta)

    def information(self, mean: Floats) -> Floats:
        """Minus the second derivative of each bin's log-likelihood in ``eta``."""
        return self.exposure * (mean * (1 - mean) if self.link == "logit" else mean)

    def log_likelihood(self, eta: Floats) -> Floats:
        """``total * eta - exposure * b`` by bin, where b is ``log(1 + e^eta)`` or ``e^eta``."""
        cumulant = np.logaddexp(0, eta) if self.link == "logit" else np.exp(eta)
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

    @property
    def likeliest(self) -> int:
        return int(self.evidence.argmax())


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
    eta = np.tile(start, (len(penalties), 1))
    for _ in range(60):
        mean = counts.mean(eta)
        weight = counts.information(mean)
        precision = (design.T * weight[:, None, :]) @ design + penalties
        target = (weight * eta + counts.total - counts.exposure * mean) @ design
        coefficients = np.linalg.solve(precision, target[..., None])[..., 0]
        step = coefficients @ design.T - eta
        size = np.sqrt((weight * step**2).sum(axis=1))
        # Newton's method can overshoot where the curve is still far off, so go at most so far.
        # A step towards a bin's only class cannot overshoot.
        risky = np.where(step < 0, counts.total > 0, counts.exposure > 0)
        if counts.link == "logit":
            risky &= (step < 0) | (counts.total < counts.exposure)
        reach = np.abs(step * risky).max(axis=1, keepdims=True)
        eta = eta + step / np.maximum(1, reach / 5)
        if size.max() < 0.2 and reach.max() <= 5:
            break
    lower = np.linalg.cholesky(precision)
    evidence = (
        counts.log_likelihood(eta).sum(axis=1)
        - np.einsum("li,lij,lj->l", coefficients, penalties, coefficients) / 2
        + np.linalg.slogdet(penalties).logabsdet / 2
        - np.log(np.diagonal(lower, axis1=1, axis2=2)).sum(axis=1)
    )
    return Posterior(design, floats(coefficients), eta, np.linalg.inv(lower), evidence)
