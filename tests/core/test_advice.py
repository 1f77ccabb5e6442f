"""Small seeded versions of the claims that tests/benchmarks/advice.py measures at length."""

import numpy as np
import pytest

from cutline.core.advice import Question, advise
from cutline.core.scale import Scale
from cutline.core.sweep import cheapest
from tests.simulation import SHAPES, Truth, draw, histogram


def test_advice_beats_the_raw_optimum_and_its_interval_covers_the_truth():
    rng = np.random.default_rng(0)
    ratios, covered = [], []
    for shape in SHAPES:
        truth, advised, raw = Truth(shape, 10, 1), [], []
        for _ in range(60):
            score, label = draw(rng, 8000, shape)
            advice = advise(histogram(score, label, 10, 1), Question(Scale(), 0.5))
            order = np.argsort(score)
            raw.append(
                truth.excess(cheapest(score[order], 1.0 - label[order], 10.0 * label[order]).cut)
            )
            advised.append(truth.excess(advice.cut))
            covered.append(advice.low <= truth.best <= advice.high)
        ratios.append(np.mean(advised) / np.mean(raw))
    assert max(ratios) < 1
    assert np.exp(np.mean(np.log(ratios))) < 0.25
    assert 0.92 <= np.mean(covered) <= 0.98


@pytest.mark.parametrize("rows", [1500, 50_000])
def test_a_right_cut_is_left_alone(rows):
    rng = np.random.default_rng(1)
    question = Question(Scale(), 1 / 11)
    verdicts = [advise(histogram(*draw(rng, rows), 10, 1), question).verdict for _ in range(100)]
    assert verdicts.count("keep") >= 95


def test_heavy_tailed_amounts_on_few_rows_still_beat_the_raw_optimum():
    rng, truth, advised, raw = np.random.default_rng(3), Truth("calibrated", 10, 1), [], []
    for _ in range(150):
        score, label = draw(rng, 2000)
        amount, order = 10 * rng.lognormal(-1.125, 1.5, 2000), np.argsort(score)
        advice = advise(histogram(score, label, amount, 1), Question(Scale(), 0.5))
        advised.append(truth.excess(advice.cut))
        raw.append(
            truth.excess(cheapest(score[order], 1.0 - label[order], (amount * label)[order]).cut)
        )
    assert np.mean(advised) < 0.6 * np.mean(raw)


def test_amounts_that_grow_with_the_score_lower_the_cut():
    rng = np.random.default_rng(2)
    score, label = draw(rng, 100_000)
    log_odds = np.log(score / (1 - score))

    def mean_amount(x):
        return 40 * np.exp(0.3 * (x + 2))

    amount = mean_amount(log_odds) * rng.lognormal(-0.5, 1, len(score))
    advice = advise(histogram(score, label, amount, 1), Question(Scale(), 0.5))
    truth = Truth("calibrated", mean_amount, 1)
    assert advice.low <= truth.best <= advice.high
    assert truth.excess(advice.cut) < 0.002
