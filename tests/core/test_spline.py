"""The spline against a reference that shares no code with it, and the jumps added to it."""

import numpy as np
import pytest
from scipy import interpolate, optimize, special, stats

from cutline.core.curve import fit_curve, fit_curves
from cutline.core.draws import draw_rates
from cutline.core.jumps import fit_candidates
from cutline.core.scale import Scale
from cutline.core.spline import Basis, Counts, fit_spline
from tests.simulation import draw, histogram

X = np.linspace(-3, 3, 121)
ROWS = np.full(len(X), 80.0)


def bases(count):
    return Basis.over(np.tile(X, (count, 1)), *np.full((count, 3), [-3, 3, len(X)]).T)


def fitted_rates(positive, rows):
    return next(draw_rates(bases(1), positive[None], rows[None])).mean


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
    fit, (eta, evidence) = fit_spline(bases(1).take(0), counts), reference(counts, bend)
    assert fit.eta[index] == pytest.approx(eta, abs=0.01)
    assert fit.evidence[index] == pytest.approx(evidence, abs=0.1)


@pytest.mark.parametrize("exposure", [0.3, 1, 1000])
def test_a_jump_is_followed_at_any_exposure(exposure):
    rate = special.expit(X / 2 - 2 + 3 * (X > 0.33))
    fitted = fitted_rates(exposure * ROWS * rate, exposure * ROWS)
    assert fitted == pytest.approx(rate, abs=0.05)


def test_more_positives_than_exposure_give_a_rate_near_one():
    positive = ROWS * special.expit(2 * X)
    fitted = fitted_rates(positive, 0.5 * ROWS)
    assert fitted[X > 1].min() > 0.99
    assert fitted[X < -2].max() < 0.05


def test_smooth_rates_seldom_pay_for_a_second_fit():
    rng = np.random.default_rng(1)
    totals = rng.binomial(80, special.expit(X - 1), (100, len(X))) * 1.0
    found = fit_candidates(bases(100), Counts(totals, np.tile(ROWS, (100, 1)), "logit"))
    assert np.mean([len(each) for each in found]) < 1.15


def test_a_curve_is_the_same_to_the_last_bit_in_any_stack():
    rng, windows = np.random.default_rng(2), []
    for kind in range(24):
        score, label = draw(rng, 3000)
        score = [score, score.round(1), score.clip(0.02, 0.4)][kind // 8]
        label = [label, score > 0.1, label | (score > 0.2), label][kind % 4]
        bins = histogram(score, label, rng.lognormal(2, 1, 3000) if kind % 3 else 10, 1)
        windows.append((bins, bins.edge < (0.3 if kind % 5 == 0 else 2)))
    for (bins, visible), fit in zip(windows, fit_curves(windows, Scale()), strict=True):
        alone = fit_curve(bins, Scale(), visible)
        for name in ("rate", "miss", "alarm"):
            assert np.array_equal(getattr(fit, name), getattr(alone, name))
