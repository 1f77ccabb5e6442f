"""Advice against simulated truth and on real data: python -m tests.benchmarks.advice"""

import itertools
import os
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import make_scorer
from sklearn.model_selection import TunedThresholdClassifierCV

import cutline
from cutline.core.advice import advise
from cutline.core.arrays import logit
from cutline.core.question import Question
from cutline.core.scale import Scale
from cutline.core.sweep import cheapest
from tests.simulation import EVERY_SHAPE, SHAPES, Truth, draw, histogram

REPEATS = 200
ROWS = (2_000, 10_000, 100_000)


class Scored(ClassifierMixin, BaseEstimator):
    """A classifier whose one feature is already its probability."""

    def fit(self, features, labels):
        self.classes_ = np.array([False, True])
        return self

    def predict_proba(self, features):
        return np.c_[1 - features[:, 0], features[:, 0]]


def raw_optimum(score, label, cost_fn, cost_fp):
    distinct, place = np.unique(score, return_inverse=True)
    flagged, passed = np.bincount(place, cost_fp * ~label), np.bincount(place, cost_fn * label)
    return cheapest(distinct, flagged, passed).cut


def tuned(score, label, cost_fn, cost_fp):
    def gain(truth, flagged):
        return -(cost_fn * np.sum(truth & ~flagged) + cost_fp * np.sum(~truth & flagged))

    search = TunedThresholdClassifierCV(Scored(), scoring=make_scorer(gain))
    return search.fit(score[:, None], label).best_threshold_


def simulate(shape, cost_fn, rows, tail):
    """Each method's mean true loss for a row, and how often the interval held a best cut."""
    rng = np.random.default_rng([20270102, list(EVERY_SHAPE).index(shape), cost_fn, rows])

    def mean_amount(x):
        return cost_fn * np.exp((0.2 if tail else 0) * (x + 2.3))

    truth, found = Truth(shape, mean_amount, 1), []
    for _ in range(REPEATS):
        score, label = draw(rng, rows, shape)
        miss = mean_amount(logit(score)) * rng.lognormal(-(tail**2) / 2, tail, rows)
        advice = advise(histogram(score, label, miss, 1), Question(Scale(), 0.5))
        raw = truth.loss(raw_optimum(score, label, miss, 1))
        found.append((truth.loss(advice.cut), raw, truth.covered(advice.low, advice.high)))
    means = dict(zip(("advice", "raw", "covered"), np.mean(found, axis=0), strict=True))
    return {"case": f"{shape}, {cost_fn} to 1, {rows:,} rows", **means}


def report(title, shapes, costs=(3, 10, 30), tail=0):
    table = pl.DataFrame([simulate(*case, tail) for case in itertools.product(shapes, costs, ROWS)])
    ratio, covered = table["advice"] / table["raw"], table["covered"]
    print(f"\n{title}: {table.height} cases, {REPEATS} samples each")
    print(
        f"  advice / raw: geometric mean {np.exp(ratio.log().mean()):.3f}, worst {ratio.max():.2f}"
    )
    print(
        f"  most lost for a row: advice {table['advice'].max():.4f}, raw {table['raw'].max():.4f}"
    )
    print(f"  coverage {covered.mean():.1%}, lowest in a case {covered.min():.1%}", flush=True)
    for case, share in table.filter(covered < 0.9).select("case", "covered").iter_rows():
        print(f"    {share:.1%} for {case}", flush=True)


def real(title, score, label, cost_fn, cost_fp, size):
    """Choose a cut on each block of rows, in order, and pay for it on the next."""
    totals = dict.fromkeys(["advice", "raw optimum", "tuned", "naive"], 0)
    for start in range(0, len(score) - size, size):
        past, coming = slice(start, start + size), slice(start + size, start + 2 * size)
        known = score[past], label[past]
        advice = cutline.analyze(*known, cost_fn=cost_fn, cost_fp=cost_fp).recommended.threshold
        cuts = [
            advice or np.inf,
            raw_optimum(*known, cost_fn, cost_fp),
            tuned(*known, cost_fn, cost_fp),
            0.5,
        ]
        for name, cut in zip(totals, cuts, strict=True):
            flagged = score[coming] >= cut
            totals[name] += int(cost_fn * np.sum(label[coming] & ~flagged))
            totals[name] += int(cost_fp * np.sum(~label[coming] & flagged))
    print(f"\n{title}, blocks of {size:,} rows: {totals}")


def main():
    report("Smooth", SHAPES)
    report("One sharp step", ["sharp step", "noisy step", "step on a slope"])
    report("Three small steps", ["staircase"])
    report("Separated classes", ["separated", "separated piles"])
    report("Scores piled at 0 and 1", ["clipped to 0 and 1", "failures scored 0"])
    report("Smooth, log-normal costs with sigma 1.5", SHAPES, costs=[10], tail=1.5)
    if "CUTLINE_REAL_DATA" in os.environ:
        folder = Path(os.environ["CUTLINE_REAL_DATA"])
        games = pl.read_csv(folder / "nfl/nfl_games.csv", infer_schema_length=None).filter(
            pl.col("result1") != 0.5
        )
        real(
            "NFL, costs 1 and 3",
            games["elo_prob1"].to_numpy(),
            games["result1"].to_numpy() == 1,
            1,
            3,
            500,
        )
        people = pl.read_parquet(folder / "census/employment_MA_reference.pq")
        score, label = (
            people["predicted_probability"].to_numpy(),
            people["employed"].to_numpy() == 1,
        )
        real("Census, costs 4 and 1", score, label, 4, 1, 2000)


if __name__ == "__main__":
    main()
