import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cutline
from cutline.core.scale import Scale
from cutline.core.surrogates import LOSSES

SCORES = [0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0.0]
LABELS = [1, 1, 1, 0, 1, 0, 1, 0, 0, 0]


@pytest.mark.parametrize(("costs", "cut"), [((10, 1), 0.3), ((1, 10), 0.7)])
def test_worked_sweep(costs, cut):
    result = cutline.analyze(SCORES, LABELS, cost_fn=costs[0], cost_fp=costs[1])
    assert (result.naive.fn, result.naive.fp, result.naive.cost) == (1, 1, 11)
    assert (result.best.threshold, result.best.cost) == (cut, 2)


@pytest.mark.parametrize(
    ("costs", "bayes", "eta", "risks"),
    [
        ((4, 1), 0.2, 0.15, (0.85, 0.6)),
        ((4, 1), 0.2, 0.3, (0.7, 1.2)),
        ((2, 3), 0.6, 0.7, (0.9, 1.4)),
    ],
)
def test_bayes_threshold_and_risks(costs, bayes, eta, risks):
    assert cutline.bayes_threshold(*costs) == pytest.approx(bayes)
    found = cutline.conditional_risks(eta, *costs)
    assert (found.flagging, found.passing) == pytest.approx(risks)


def test_risks_meet_at_the_bayes_threshold_when_right_decisions_cost_too():
    right = {"cost_tp": 2, "cost_tn": -1}
    eta = cutline.bayes_threshold(10, 1, **right)
    risks = cutline.conditional_risks(eta, 10, 1, **right)
    assert eta == pytest.approx(0.2)
    assert risks.flagging == pytest.approx(risks.passing)


def test_cost_adjusted_probability():
    q = cutline.cost_adjusted([0.3, 0.15, 0.2], 4, 1)
    assert q == pytest.approx([12 / 19, 12 / 29, 0.5])
    assert cutline.invert_cost_adjusted(q, 4, 1) == pytest.approx([0.3, 0.15, 0.2])


def test_balanced_weights_move_the_right_cut():
    cut = Scale("cost_adjusted", trained_weight=99).score(cutline.bayes_threshold(10, 1))
    assert cut == pytest.approx(0.908, abs=5e-4)


def test_worked_margins_and_hinge_gaps():
    margins = cutline.best_margin([0.3, 0.15], 4, 1, loss="logistic")
    assert margins == pytest.approx([math.log(12 / 7), math.log(12 / 17)])
    for eta, free, wrong_side in [(0.3, 1.4, 1.9), (0.15, 1.2, 1.45)]:
        found = cutline.risk_infima(eta, 4, 1, loss="hinge")
        assert (found.free, found.wrong_side) == pytest.approx((free, wrong_side))
        assert cutline.surrogate_gap(eta, 4, 1, loss="hinge") == pytest.approx(wrong_side - free)


@pytest.mark.parametrize("loss", LOSSES)
@settings(max_examples=25)
@given(eta=st.sampled_from([0, 1]) | st.floats(0.001, 0.999), cost_fn=st.floats(0.1, 50))
def test_closed_forms_equal_the_numeric_infimum(loss, eta, cost_fn):
    found = cutline.risk_infima(eta, cost_fn, 1, loss=loss)
    closed = cutline.surrogate_gap(eta, cost_fn, 1, loss=loss)
    assert closed == pytest.approx(found.wrong_side - found.free, abs=1e-8)
    margin = np.clip(cutline.best_margin(eta, cost_fn, 1, loss=loss), -500, 500)
    risk = cutline.surrogate_risk(margin, eta, cost_fn, 1, loss=loss)
    assert risk == pytest.approx(found.free, abs=1e-8)


def test_any_function_is_a_loss():
    def sigmoid_loss(z):
        return 1 - np.tanh(z)

    gaps = cutline.surrogate_gap([0.3, 0.2, 0.15], 4, 1, loss=sigmoid_loss)
    assert gaps == pytest.approx([0.5, 0, 0.25], abs=1e-8)


def test_only_the_perceptron_is_not_calibrated():
    eta = np.array([0.05, 0.19, 0.21, 0.9])
    for loss in LOSSES:
        assert (cutline.surrogate_gap(eta, 4, 1, loss=loss) > 0).all() == (loss != "perceptron")
