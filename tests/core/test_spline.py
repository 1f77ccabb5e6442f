"""The spline against a reference that shares no code with it, and the jumps added to it."""

import numpy as np
import pytest
from scipy import interpolate, optimize, special, stats

from cutline.core.draws import draw_rates
from cutline.core.jumps import fit_candidates
from cutline.core.spline import Basis, Counts, fit_spline

X = np.linspace(-3, 3, 121)
BASIS = Basis.over(X, -3, 3)
ROWS = np.full(len(X), 80.0)


def reference(counts, bend):
    """The mode and log evidence, by scipy's B-splines, densities and a general optimiser."""
    design = interpolate.BSpline(np.arange(-4.5, 4.6, 0.5), np.eye(15), 3)(X)
    slopes, bends = (np.diff(np.eye(15), order, axis=0) for order in (1, 2))
    slope_sd = 15 if counts.link == "logit" else 0.5
    penalty = bends.T @ bends / (0.5**3 * bend**2) + 1e-6 * np.eye(15)
    penalty += slopes.T @ slopes / (14 * (0.5 * slope_sd) ** 2)
    prior = stats.multivariate_normal(cov=stats.Covariance.from_precision(penalty))

    def loss(beta):
        eta = design @ beta
        if counts.link == "logit":
            negative = counts.exposure - counts.total
            fit = counts.total @ special.log_expit(eta) + negative @ special.log_expit(-eta)
        else:
            fit = counts.total @ eta - counts.exposure @ np.exp(eta)
        return -fit - prior.logpdf(beta)

    beta = optimize.minimize(loss, np.zeros(15), jac="3-point").x
    steps = 1e-3 * np.eye(15)
    hessian = [
        [
            loss(beta + a + b) - loss(beta + a - b) - loss(beta - a + b) + loss(beta - a - b)
            for a in steps
        ]
        for b in steps
    ]
    volume = np.linalg.slogdet(np.array(hessian) / 4e-6 / (2 * np.pi)).logabsdet / 2
    return design @ beta, -loss(beta) - volume


@pytest.mark.parametrize("link", ["logit", "log"])
@pytest.mark.parametrize(("index", "bend"), [(1, 0.06), (4, 0.8)])
def test_the_fit_and_its_evidence_match_a_reference(link, index, bend):
    total = np.random.default_rng(0).binomial(80, special.expit(X + np.sin(2 * X) / 2 - 1))
    counts = Counts(0.37 * total, 0.37 * ROWS, link)
    fit, (eta, evidence) = fit_spline(BASIS, counts), reference(counts, bend)
    assert fit.eta[index] == pytest.approx(eta, abs=0.01)
    assert fit.evidence[index] == pytest.approx(evidence, abs=0.1)


@pytest.mark.parametrize("exposure", [0.3, 1, 1000])
def test_a_jump_is_followed_at_any_exposure(exposure):
    rate = special.expit(X / 2 - 2 + 3 * (X > 0.33))
    fitted = draw_rates(BASIS, exposure * ROWS * rate, exposure * ROWS).mean
    assert fitted == pytest.approx(rate, abs=0.05)


def test_more_positives_than_exposure_give_a_rate_near_one():
    positive = ROWS * special.expit(2 * X)
    fitted = draw_rates(BASIS, positive, 0.5 * ROWS).mean
    assert fitted[X > 1].min() > 0.99
    assert fitted[X < -2].max() < 0.05


def test_smooth_rates_seldom_pay_for_a_second_fit():
    rng = np.random.default_rng(1)
    samples = [rng.binomial(80, special.expit(X - 1)) * 1.0 for _ in range(100)]
    fits = [len(fit_candidates(BASIS, Counts(total, ROWS, "logit"))) for total in samples]
    assert np.mean(fits) < 1.15
