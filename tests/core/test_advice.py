"""Small seeded versions of the claims that tests/benchmarks/advice.py measures at length."""

import numpy as np
import pytest

from cutline.core.advice import MIN_RARER, advise
from cutline.core.question import Question
from cutline.core.scale import Scale
from cutline.core.sweep import cheapest
from tests.simulation import DISTORTED, EDGES, EVERY_SHAPE, SHAPES, STEPS, Truth, draw, histogram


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


def awkward_rows(rng):
    """Scores and labels of a random size and shape, with steps, gaps, piles and rounding."""
    rows = int(10 ** rng.uniform(2, 5))
    if rng.random() < 0.4:
        return draw(rng, rows, rng.choice(list(EVERY_SHAPE)), mean=rng.uniform(-3.7, 0))
    score = rng.beta(*rng.uniform(0.2, 3, 2), rows)
    steps = np.sort(rng.choice([0.5, *rng.random(7)], rng.integers(1, 8), replace=False))
    rates = np.sort(rng.choice([0, 0.01, 0.1, 0.5, 0.9, 1], len(steps) + 1))
    rates[[0, -1]] = rng.choice([0, 0.01]), rng.choice([0.9, 1])
    label = rng.random(rows) < rates[np.searchsorted(steps, score)]
    if rng.random() < 0.3:
        score = np.where(label, 0.7 + 0.3 * score, 0.2 * score)
    if rng.random() < 0.4:
        score = np.clip(1.6 * score - 0.3, 0, 1)
    return score.round(rng.choice([1, 2, 9])), label


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.slow
def test_advice_never_contradicts_the_rows(seed):
    rng, moves = np.random.default_rng(seed), 0
    for _ in range(100):
        score, label = awkward_rows(rng)
        miss = rng.choice([0.1, 1, 10, 100]) * rng.lognormal(0, rng.choice([0, 1]), len(score))
        weight = rng.uniform(0.05, 1, len(score)) if rng.random() < 0.3 else 1.0
        bins = histogram(score, label, miss, 1, weight)
        mistake = weight * np.where(label, miss, 1)
        hindsight = cheapest(bins.edge, bins.if_flagged, bins.if_passed)
        for cut in (0.5, hindsight.cut, rng.choice(EDGES)):
            advice = advise(bins, Question(Scale(), cut))
            if advice.verdict == "none":
                assert min(label.sum(), (~label).sum()) < MIN_RARER
                continue
            now, advised = (mistake[(score >= each) != label].sum() for each in (cut, advice.cut))
            assert advice.low <= advice.cut <= advice.high
            assert advice.saving <= now - hindsight.cost + 1e-6
            assert advised <= 1.5 * hindsight.cost + 1e-6
            if advice.verdict != "keep":
                moves += 1
                assert advised < now and advice.saving > 0
    assert moves > 80


@pytest.mark.parametrize("rows", [400, 5000, 300_000])
@pytest.mark.parametrize("cost_fn", [0.1, 1, 10])
def test_a_perfect_cut_inside_a_bin_is_kept(rows, cost_fn):
    rng = np.random.default_rng(rows)
    for cut in rng.uniform(0.2, 0.8, 10):
        score = rng.random(rows)
        advice = advise(histogram(score, score >= cut, cost_fn, 1), Question(Scale(), cut))
        assert advice.verdict == "keep"
        assert advice.saving == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("shape", [*STEPS, *DISTORTED])
def test_the_interval_covers_the_best_cut_at_steps_gaps_and_piles(shape):
    rng, truth = np.random.default_rng(4), Truth(shape, 10, 1)
    samples = (histogram(*draw(rng, 10_000, shape), 10, 1) for _ in range(40))
    advised = [advise(bins, Question(Scale(), 0.5)) for bins in samples]
    assert np.mean([truth.covered(each.low, each.high) for each in advised]) >= 0.9


def test_after_a_drift_a_wide_interval_is_no_reason_to_keep_the_old_cut():
    rng, moved = np.random.default_rng(0), []
    for _ in range(40):
        bins = histogram(*draw(rng, 300, shift=0.6), 10, 1)
        unaware, aware = (advise(bins, Question(Scale(), 1 / 11, drifted=d)) for d in (False, True))
        if unaware.verdict == "keep" and unaware.saving_share > 0.02:
            assert (aware.verdict, aware.reason.code, aware.saving > 0) == ("move", "drifted", True)
            moved.append(aware.cut)
    assert len(moved) >= 5
    assert np.median(moved) == pytest.approx(0.052, rel=0.3)


@pytest.mark.parametrize("seed", [188, 331])
def test_amounts_are_not_projected_to_scores_that_had_no_positive(seed):
    rng = np.random.default_rng(seed)
    score, label = draw(rng, 600)
    amount = 10 * rng.lognormal(-0.5, 1, len(score))
    advice = advise(histogram(score, label, amount, 1), Question(Scale("probability"), 0.09))
    assert advice.curve.miss.max() < amount[label].max()
