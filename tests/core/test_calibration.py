import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.isotonic import IsotonicRegression

import cutline
from cutline.core.calibration import isotonic
from tests.simulation import draw


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)).filter(any), min_size=1))
def test_isotonic_fit_equals_scikit_learn(groups):
    positive, negative = np.array(groups, dtype=float).T
    steps = isotonic(positive, negative)
    fitted = np.repeat(steps.rate, np.diff(steps.start, append=len(groups)))
    weight = positive + negative
    expected = IsotonicRegression().fit_transform(
        np.arange(len(groups)), positive / weight, sample_weight=weight
    )
    assert fitted == pytest.approx(expected)


def test_isotonic_fit_weighs_tied_scores():
    result = cutline.analyze([0.2, 0.2, 0.2, 0.8], [1, 1, 1, 0], cost_fn=10, cost_fp=1)
    assert [(step.low, step.high, step.rate) for step in result.reliability] == [(0.2, 0.8, 0.75)]


@pytest.mark.parametrize("weighted", [False, True])
def test_metrics_equal_scikit_learn(weighted):
    rng = np.random.default_rng(0)
    score, label = draw(rng, 5000, "wavy")
    score, weight = score.round(3).clip(0.001), rng.uniform(0.5, 3, 5000) if weighted else None
    gaps = cutline.analyze(score, label, cost_fn=10, cost_fp=1, weight=weight).calibration
    for found, metric in [
        (gaps.brier, metrics.brier_score_loss),
        (gaps.log_loss, metrics.log_loss),
        (gaps.auc, metrics.roc_auc_score),
        (gaps.average_precision, metrics.average_precision_score),
    ]:
        assert found == pytest.approx(metric(label, score, sample_weight=weight))
    assert gaps.brier == pytest.approx(gaps.mcb - gaps.dsc + gaps.unc)
    assert gaps.gap == pytest.approx(np.average(label - score, weights=weight))


def test_ece_uses_ten_groups_of_equal_size():
    score, label = draw(np.random.default_rng(1), 1000, "overconfident")
    groups = np.argsort(score).reshape(10, 100)
    expected = np.abs((label[groups] - score[groups]).mean(axis=1)).mean()
    assert cutline.analyze(score, label, cost_fn=3, cost_fp=1).calibration.ece == pytest.approx(
        expected
    )
