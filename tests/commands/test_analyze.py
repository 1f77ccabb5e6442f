import json
from itertools import chain

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import cutline
from cutline.core.arrays import logit
from tests.project import day
from tests.simulation import draw

COSTS = {"cost_fn": 10, "cost_fp": 1}
SCORE, LABEL = draw(np.random.default_rng(0), 30_000)


def analyze(score=SCORE, label=LABEL, **options):
    return cutline.analyze(score, label, **COSTS | options)


def test_all_negative_means_flag_nobody():
    result = analyze([0.1, 0.2, 0.9], [0, 0, 0])
    assert (result.best.threshold, result.best.cost, result.naive.cost) == (None, 0, 1)
    assert result.naive.recall is None
    assert "no positives" in result.naive.null_reason
    assert result.recommended.advice == "none"
    assert "0 positive" in result.recommended.reason


def test_the_lowest_of_equally_cheap_scores_wins():
    result = analyze([0.1, 0.4, 0.7, 0.9], [0, 1, 0, 1], cost_fn=1)
    assert (result.best.threshold, result.best.cost) == (0.4, 1)


@pytest.mark.parametrize(("positives", "advice", "cut"), [(300, "move", 0.3), (30, "keep", None)])
def test_one_score_for_all_is_flag_all_against_flag_nobody(positives, advice, cut):
    result = analyze([0.3] * 1000, np.arange(1000) < positives)
    assert (result.recommended.advice, result.recommended.threshold) == (advice, cut)
    assert "does not rank" in str(result)


def test_flag_nobody_is_advised_when_no_score_is_worth_flagging():
    result = analyze(label=np.random.default_rng(1).random(len(SCORE)) < 0.01, threshold=0.05)
    assert (result.recommended.advice, result.recommended.threshold) == ("flag_nobody", None)


def test_float32_scores_meet_a_decimal_cut():
    assert analyze(np.array([0.7, 0.1], dtype=np.float32), [1, 0], threshold=0.7).current.tp == 1


def test_extreme_scores_give_strict_json():
    result = analyze([0.0, 1.0, 1e-320, 0.0, 1.0] * 20, [1, 0, 1, 0, 1] * 20)
    parsed = json.loads(result.model_dump_json(), parse_constant=pytest.fail)
    assert parsed["calibration"]["log_loss"] > 0


@pytest.mark.slow
def test_more_rows_than_float32_can_count():
    rows = 2**24 + 3
    ones = np.ones(rows, dtype=np.int8)
    frame = pl.DataFrame({"score": ones, "label": ones, "w": ones.astype(np.float32)})
    assert cutline.analyze(frame, **COSTS, weight="w").current.tp == rows


def test_advice_keeps_its_resolution_near_zero():
    score, label = draw(np.random.default_rng(2), 400_000, mean=-8, spread=1.4)
    assert np.mean(score < 0.01) > 0.99
    advice = analyze(score, label, cost_fn=999).recommended
    assert advice.low <= 0.001 <= advice.high < 1.5 * advice.low


@pytest.mark.parametrize("frame", [pl.DataFrame, pl.LazyFrame, pd.DataFrame, pa.table, dict])
def test_any_frame_gives_the_arrays_result(frame):
    columns = {"score": SCORE, "label": np.where(LABEL, "yes", "no"), "g": np.arange(30_000) % 2}
    result = cutline.analyze(frame(columns), **COSTS, segments="g")
    assert result.best == analyze().best
    assert list(result.segments) == ["g=0", "g=1"]


def test_row_order_and_cost_units_do_not_matter():
    base, order = analyze(), np.random.default_rng(0).permutation(len(SCORE))
    other = analyze(SCORE[order], LABEL[order], cost_fn=1.0, cost_fp=0.1)
    assert other.best.threshold == base.best.threshold
    assert other.best.cost == pytest.approx(base.best.cost / 10)
    assert other.recommended.threshold == base.recommended.threshold


def test_weight_two_equals_a_repeated_row():
    weight = 1 + np.arange(len(SCORE)) % 2
    weighted, repeated = analyze(weight=weight), analyze(SCORE.repeat(weight), LABEL.repeat(weight))
    assert (weighted.best, weighted.naive) == (repeated.best, repeated.naive)
    assert weighted.calibration.mcb == pytest.approx(repeated.calibration.mcb)


@pytest.mark.parametrize(
    ("kind", "low", "convert"),
    [
        ("percent", False, lambda p: 100 * p),
        ("logit", False, logit),
        ("margin", False, lambda p: logit(p) / 50),
        ("cost_adjusted", False, lambda p: cutline.cost_adjusted(p, 10, 1)),
        ("rank", False, lambda p: 1e6 * p),
        ("probability", True, lambda p: 1 - p),
        ("logit", True, lambda p: -logit(p)),
        ("rank", True, lambda p: 600 - 30 * logit(p)),
    ],
)
def test_every_kind_of_score_gets_the_same_advice_in_its_own_units(kind, low, convert):
    base, result = analyze(), analyze(convert(SCORE), score_kind=kind, low_is_positive=low)
    assert result.best.cost == base.best.cost
    assert result.best.threshold == pytest.approx(convert(base.best.threshold))
    advice = result.recommended
    assert advice.low <= convert(1 / 11) <= advice.high
    assert advice.near_low < advice.threshold < advice.near_high
    assert (result.naive is None) == (kind == "rank")
    if kind not in ("rank", "margin"):
        assert result.bayes_threshold == pytest.approx(convert(1 / 11))
        assert result.calibration.brier == pytest.approx(base.calibration.brier)
    assert result.warnings == []


def test_a_margin_of_zero_is_not_flagged():
    assert analyze([0.0, 1e-9, -1.0], [1, 1, 0], score_kind="margin").naive.tp == 1


def test_deciles_need_no_smoothing():
    deciles = 1 + np.argsort(np.argsort(SCORE)) * 10 // len(SCORE)
    result = analyze(deciles, score_kind="rank", cost_fn=30)
    assert result.recommended.threshold == result.best.threshold


def test_weighted_scores_declared_as_probabilities_are_pointed_out():
    [warning] = analyze(cutline.cost_adjusted(SCORE, 20, 1)).warnings
    assert 'score_kind = "cost_adjusted"' in warning
    assert float(warning.split("about ")[1].split()[0]) == pytest.approx(20, rel=0.1)


def test_backward_scores_are_pointed_out():
    assert "low_is_positive" in analyze(1 - SCORE).warnings[0]


@pytest.mark.parametrize(
    ("limit", "value", "measure"),
    [
        ("max_flag_rate", 0.05, "flag_rate"),
        ("min_recall", 0.9, "recall"),
        ("min_precision", 0.35, "precision"),
    ],
)
def test_a_binding_limit_is_met_named_and_priced(limit, value, measure):
    advice = analyze(threshold=0.09, **{limit: value}).recommended
    assert (advice.advice, advice.binding_limit) == ("move", limit)
    at_advice = analyze(threshold=advice.threshold).current
    found = getattr(at_advice, measure)
    assert found <= value if limit.startswith("max") else found >= value
    assert found == pytest.approx(value, rel=0.06)
    assert advice.limit_cost == pytest.approx(at_advice.cost - analyze().cost_bayes, rel=0.25)


def test_slack_and_conflicting_limits():
    assert analyze(max_flag_rate=0.9).recommended.binding_limit is None
    advice = analyze(max_flag_rate=0.01, min_recall=0.9).recommended
    assert advice.advice == "none"
    assert "max_flag_rate and min_recall" in advice.reason


def test_each_row_has_its_own_bayes_threshold_under_per_row_costs():
    amount = np.random.default_rng(3).lognormal(2, 1.2, len(SCORE))
    result = analyze(cost_fn=amount, cost_tp=0.5)
    flagged = SCORE * (amount - 0.5) >= 1 - SCORE
    expected = amount[LABEL & ~flagged].sum() + (flagged * np.where(LABEL, 0.5, 1)).sum()
    assert result.cost_bayes == pytest.approx(expected)
    assert result.bayes_threshold is None
    assert result.cost_bayes < result.best.cost


def test_hinge_gap_is_the_expected_excess_cost():
    result = analyze(threshold=0.3, loss="hinge")
    total = result.calibration.surrogate_gap * result.rows
    assert total == pytest.approx(result.recommended.saving, rel=0.01)
    between = np.mean((result.recommended.threshold <= SCORE) & (SCORE < 0.3))
    assert result.calibration.wrong_side_share == pytest.approx(between, abs=0.003)


@pytest.mark.parametrize("differ", [False, True])
def test_separate_cuts_pay_only_when_segments_differ(differ):
    rng = np.random.default_rng(4)
    parts = [draw(rng, 30_000, shift=shift * differ) for shift in (-1, 1)]
    score, label = (np.concatenate(columns) for columns in zip(*parts, strict=True))
    frame = {"score": score, "label": label, "g": np.repeat(["a", "b"], 30_000)}
    [answer] = cutline.analyze(frame, **COSTS, segments=["g"]).separate_cuts
    assert answer.pays == differ


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"cost_fn": 0}, "cost_fn: must be above 0"),
        ({"cost_fp": float("nan")}, "finite"),
        ({"label": LABEL[:5]}, "30,000 rows but 5"),
        ({"score": np.ones((3, 2))}, r"\[:, 1\]"),
        ({"threshold": 9}, "outside 0 to 1"),
    ],
)
def test_bad_arguments_name_the_cause(arguments, words):
    with pytest.raises(cutline.CutlineError, match=words):
        analyze(**arguments)


def test_silent_rows_count_as_negatives_in_every_figure():
    rows = {"score": [0.95, 0.6, 0.55, 0.4, 0.1], "label": [1, None, None, 1, None]}
    result = cutline.analyze(rows, **COSTS, missing="negative")
    assert (result.naive.tp, result.naive.fp, result.naive.fn, result.naive.tn) == (1, 2, 1, 1)
    assert result.calibration.auc == pytest.approx(4 / 6)
    assert result.calibration.brier == pytest.approx((0.0025 + 0.36 + 0.3025 + 0.36 + 0.01) / 5)


def test_a_cut_on_a_sharp_step_is_kept():
    score = np.random.default_rng(5).beta(1, 3, 500)
    advice = analyze(score, score >= 0.5).recommended
    assert (advice.advice, advice.saving) == ("keep", 0)


def test_separated_classes_are_cut_in_the_gap():
    score = np.r_[np.zeros(300), np.arange(1, 7) / 100, np.arange(85, 100) / 100, np.ones(15)]
    result = analyze(score, score > 0.5, threshold=0.0)
    assert (result.recommended.advice, result.at_recommended.cost) == ("move", 0)
    assert 0.06 < result.recommended.threshold <= 0.85


_CONTRACT = ("positive", "negative", "missing")
_COLUMNS = ("score", "label", "encoding")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"threshold": 0.1234},
        {"cost_tp": 2, "cost_tn": 0.25},
        {"cost_fn": "amount", "cost_fp": "fee", "cost_tp": "fee"},
        {"weight": "fee"},
        {"label": "sparse"},
        {"label": "silent", "missing": "negative"},
        {"label": "silent", "missing": "negative", "weight": "fee", "segments": ["shop"]},
        {"label": "word", "positive": "débit", "negative": "paid", "encoding": "latin-1"},
        {"segments": ["shop"]},
        {"score": "percent", "score_kind": "percent"},
        {"score": "odds", "score_kind": "logit"},
        {"score": "odds", "score_kind": "margin"},
        {"score": "percent", "score_kind": "rank", "threshold": 20},
        {"score_kind": "cost_adjusted", "trained_weight": 3},
        {"score": "safety", "low_is_positive": True},
        {"max_flag_rate": 0.05},
        {"min_recall": 0.9},
        {"min_precision": 0.35},
        {"loss": "hinge"},
    ],
    ids=lambda options: "-".join(map(str, chain(*options.items()))),
)
@pytest.mark.slow
def test_analyze_equals_the_job(project, options):
    rng, score, label = np.random.default_rng(6), SCORE[:4000], LABEL[:4000]
    rows = pl.DataFrame(
        {
            "time": day(0),
            "score": score,
            "percent": 100 * score,
            "odds": logit(score),
            "safety": 1 - score,
            "label": label,
            "sparse": np.where(rng.random(4000) < 0.8, label.astype(int), None).tolist(),
            "silent": np.where(label, 1, None).tolist(),
            "word": np.where(label, "débit", rng.choice(["paid", "open"], 4000, p=[0.9, 0.1])),
            "amount": 3 + rng.lognormal(2, 1, 4000),
            "fee": rng.uniform(0.5, 2, 4000),
            "shop": rng.choice(["a", "b"], 4000),
        }
    )
    path = project.write("scores/a.csv", rows.write_csv().encode(options.get("encoding", "utf-8")))
    project.configure(
        scores={name: options[name] for name in _COLUMNS if name in options},
        outcomes={name: options[name] for name in _CONTRACT if name in options}
        | {"settle_days": 0},
        **{name: value for name, value in options.items() if name not in _CONTRACT + _COLUMNS},
    )
    status, whole = project.run(as_of=2), cutline.analyze(path, **COSTS | options)
    assert whole.segments.keys() == status.segments.keys()
    for name, result in {"all": whole, **whole.segments}.items():
        standing = status.segments.get(name, status)
        [daily] = project.daily(name).to_dicts()
        figures = result.current.model_dump(include={"tp", "fp", "fn", "tn", "cost"})
        figures |= result.model_dump(include={"rows", "labelled", "positives", "cost_bayes"})
        figures |= {"best_cost": result.best.cost, "best_threshold": result.best.threshold}
        assert figures == pytest.approx({column: daily[column] for column in figures})
        # An analysis has no days to overflow on.
        dump = {"exclude": {"overflow_days", "recent_days"}}
        advice = result.recommended.model_dump(**dump)
        assert advice == pytest.approx(standing.recommended.model_dump(**dump), abs=0.01)
        assert advice["threshold"] == standing.recommended.threshold
        assert result.diagnosis == standing.diagnosis
        # The job measures calibration on bins, and an analysis on distinct scores.
        measures = {"base_rate", "gap", "gap_at_cut", "brier", "auc", "surrogate_gap"}
        exact, binned = (
            each.calibration.model_dump(include=measures) for each in (result, standing)
        )
        assert exact == pytest.approx(binned, abs=1e-3)


@pytest.mark.parametrize(
    "wrap", [pl.DataFrame, np.c_.__getitem__, lambda v: [[each] for each in v]]
)
def test_one_column_is_taken_as_an_array(wrap):
    scores, labels = wrap([0.9, 0.6, 0.3, 0.1]), wrap([1, 0, 1, 0])
    assert cutline.analyze(scores, labels, cost_fn=10, cost_fp=1).naive.cost == 11


def test_masked_values_are_missing_and_two_columns_are_explained():
    labels = np.ma.array([1, 0, 1, 0], mask=[0, 0, 1, 0])
    result = cutline.analyze([0.9, 0.6, 0.3, 0.1], labels, cost_fn=10, cost_fp=1)
    assert (result.labelled, result.naive.cost) == (3, 1)
    for both in (np.full((4, 2), 0.5), pl.DataFrame({"p0": [0.5] * 4, "p1": 0.5})):
        with pytest.raises(cutline.CutlineError, match="positive class's column"):
            cutline.analyze(both, labels, cost_fn=10, cost_fp=1)


def test_a_confidence_is_refused_unless_it_is_converted():
    said = (SCORE >= 0.5).astype(int)
    rows = pl.DataFrame({"score": np.maximum(SCORE, 1 - SCORE), "said": said, "label": LABEL})
    with pytest.raises(cutline.CutlineError, match="confidence in the predicted class"):
        cutline.analyze(rows, **COSTS)
    assert cutline.analyze(rows, predicted_label="said", **COSTS).naive == analyze().naive
    flagged_only = analyze(SCORE[said == 1], LABEL[said == 1])
    assert "No score is below 0.5" in flagged_only.warnings[0]
