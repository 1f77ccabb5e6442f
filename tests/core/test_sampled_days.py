"""Days whose high scores are sampled, against a baseline whose rows were all seen."""

import numpy as np

from cutline.core.advice import advise
from cutline.core.baseline import Baseline
from cutline.core.diagnosis import diagnose, quality
from cutline.core.question import Question
from cutline.core.scale import Scale
from tests.simulation import draw, histogram


def sampled(rng, rows):
    score, label = draw(rng, rows)
    weight = np.where(score < 0.09, 1.0, 20.0 * (rng.random(rows) < 0.05))
    return histogram(score[weight > 0], label[weight > 0], 10, 1, weight[weight > 0])


def test_a_sample_with_no_positive_is_no_sure_fall():
    rng = np.random.default_rng(0)
    bins = histogram(*draw(rng, 200_000), 10, 1)
    question = Question(Scale("probability"), 0.09, weighted=True)
    baseline = Baseline(bins, [], question, advise(bins, question))
    days = [sampled(rng, 1000) for _ in range(300)]
    near = [each["near"] for each in baseline.daily_residuals(days)]
    errors = np.array([(each.observed - each.expected) / each.variance**0.5 for each in near])
    assert abs(errors.mean()) < 0.25
    assert errors.std() < 1.1


def test_sampled_days_pool_to_the_baselines_auc():
    rng = np.random.default_rng(1)
    bins, question = sampled(rng, 400_000), Question(Scale("probability"), 0.09, weighted=True)
    baseline = Baseline(bins, [], question, advise(bins, question))
    areas, variances = np.array([baseline.area(sampled(rng, 500)) for _ in range(400)]).T
    assert abs(np.average(areas, weights=1 / variances) - baseline.auc) < 0.03


def test_a_cut_lowered_since_the_baseline_leaves_its_auc_as_it_was():
    rng = np.random.default_rng(2)
    bins = histogram(*draw(rng, 30_000), 10, 1)
    question = Question(Scale("probability"), 0.09, weighted=True)
    baseline = Baseline(bins, [], question, advise(bins, question))
    areas, variances = np.array([baseline.area(sampled(rng, 1000)) for _ in range(200)]).T
    assert abs(np.average(areas, weights=1 / variances) - baseline.auc) < 0.03


def test_a_thin_sample_is_no_reason_to_retrain():
    rng, question = np.random.default_rng(3), Question(Scale("probability"), 0.09, weighted=True)
    bins = histogram(*draw(rng, 100_000), 10, 1)
    advice, then = advise(bins, question), quality(bins, question.scale)
    windows = (quality(sampled(rng, 3000), question.scale) for _ in range(200))
    assert [diagnose(advice, each, then) for each in windows].count("retrain") <= 1


def test_a_hold_out_with_no_positive_does_not_rule_out_the_best_cut():
    rng = np.random.default_rng(4)
    score, label = draw(rng, 4000)
    weight = np.where(score < 0.05, 1.0, 40.0 * (rng.random(4000) < 0.025) * ~label)
    bins = histogram(score[weight > 0], label[weight > 0], 10, 1, weight[weight > 0])
    advice = advise(bins, Question(Scale("probability"), 0.05, weighted=True))
    assert advice.low <= 0.091


def test_one_heavy_positive_does_not_set_the_amount_at_stake():
    rng = np.random.default_rng(5)
    score, label = draw(rng, 4000)
    amount, through = 10 * rng.lognormal(-0.28, 0.75, 4000), rng.random(4000) < 0.025
    weight = np.where(score < 0.09, 1.0, 40.0 * through * ~label)
    one = np.flatnonzero(label & (score > 0.12))[0]
    weight[one], amount[one], kept = 40, 1, (weight > 0) | (np.arange(4000) == one)
    bins = histogram(score[kept], label[kept], amount[kept], 1, weight[kept])
    curve = advise(bins, Question(Scale("probability"), 0.09, weighted=True)).curve
    assert curve.at(score[[one]]).miss > 2
