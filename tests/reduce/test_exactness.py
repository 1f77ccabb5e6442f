"""Stored numbers equal brute force, however the rows are split into files and nights."""

import itertools
from functools import partial

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from cutline.reduce import count, plan
from cutline.reduce.queries import Queries
from tests.brute_force import figures
from tests.project import Project, day, simulated_days

FIGURES = ["segment", "day", "rows", "labelled", "positives", "tp", "fp", "fn", "tn", "cost"]
FIGURES += ["cost_naive", "best_threshold", "best_cost"]

# Edges, near-edges, and several scores inside one bin.
SCORE = st.sampled_from([0.0, 1e-7, 0.09, 0.0901, 0.0904, 0.3, 0.301, 0.302, 0.5, 0.999, 1.0])
ROW = st.fixed_dictionaries(
    {
        "time": st.integers(0, 2).map(day),
        "score": SCORE | st.floats(0, 1),
        "label": st.sampled_from([0, 0, 1, 1, None]),
        "g": st.sampled_from("ab"),
        "amount": st.sampled_from([0, 0.1, 3, 250]),
        "w": st.sampled_from([0.5, 1, 2]),
    }
)
COSTS = st.sampled_from(
    [
        {"cost_fn": 10, "cost_fp": 1},
        {"cost_fn": 0.3, "cost_fp": 0.1},
        {"cost_fn": 1, "cost_fp": 1, "weight": "w"},
        {"cost_fn": "amount", "cost_fp": 2, "cost_tp": 1, "cost_tn": -0.5, "weight": "w"},
    ]
)
SCHEMA = {"time": pl.Date, "score": pl.Float64, "label": pl.Int8, "g": pl.String}
SCHEMA |= {"amount": pl.Float64, "w": pl.Float64}


def assert_equals_brute_force(project, rows, cut, costs):
    stored = project.table("daily").to_dicts()
    assert len(stored) == len({(r["time"], g) for r in rows for g in (r["g"], "all")})
    for found in stored:
        own = [
            r
            for r in rows
            if r["time"] == found["day"] and found["segment"] in ("all", f"g={r['g']}")
        ]
        own = [row | {"weight": row["w"]} if "weight" in costs else row for row in own]
        expected = figures(own, cut, costs)
        assert found["best_threshold"] == expected["best_threshold"]
        assert {name: found[name] for name in expected} == pytest.approx(expected)


@settings(max_examples=30)
@given(rows=st.lists(ROW, min_size=1, max_size=40), cut=SCORE, costs=COSTS)
@pytest.mark.parametrize("narrow", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_stored_numbers_equal_brute_force(tmp_path_factory, monkeypatch, narrow, rows, cut, costs):
    monkeypatch.setattr(count, "Queries", partial(Queries, narrow=narrow))
    project = Project(tmp_path_factory.mktemp("exact"))
    project.configure(threshold=cut, segments=["g"], **costs)
    project.write("scores/a.parquet", pl.DataFrame(rows, schema=SCHEMA))
    assert project.run().errors == []
    assert_equals_brute_force(project, rows, cut, costs)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.slow
def test_any_split_into_files_and_nights_gives_the_same_history(project, monkeypatch, seed):
    monkeypatch.setattr(plan, "CHUNK_ROWS", 10)
    rng = np.random.default_rng(seed)
    names = (lambda n: f"id-{n}") if seed % 3 == 0 else int
    final = {
        names(n): {
            "time": day(int(rng.integers(4))),
            "score": round(rng.random(), 2),
            "g": "ab"[n % 2],
        }
        for n in range(60)
    }
    scores = [{"id": key, **row} for key, row in final.items()]
    scores += [row for row in scores if rng.random() < 0.2]
    reports = [
        {"id": names(int(rng.integers(70))), "label": int(rng.integers(2)), "at": day(10 + n)}
        for n in range(90)
    ]
    labels = {report["id"]: report["label"] for report in reports}
    reports += [{"id": key, "label": None, "at": day(240)} for key in list(labels)[:5]]

    files = []
    for folder, rows in (("scores", scores), ("outcomes", reports)):
        order = rng.permutation(len(rows)) if seed % 2 else np.arange(len(rows))
        files += [(folder, [rows[i] for i in part]) for part in np.array_split(order, 5)]
    project.configure(threshold=0.4, segments=["g"], outcomes={"path": "outcomes", "time": "at"})
    nights = itertools.count(250)
    for place in rng.permutation(len(files)):
        folder, rows = files[place]
        project.write(f"{folder}/{place}.{rng.choice(['csv', 'parquet'])}", pl.DataFrame(rows))
        if rng.random() < 0.6:
            project.run(next(nights))
    status = project.run()
    assert status.errors == []
    rows = [row | {"label": labels.get(key)} for key, row in final.items()]
    assert_equals_brute_force(project, rows, 0.4, {"cost_fn": 10, "cost_fp": 1})
    orphans = [r for r in reports if r["id"] not in final and r["label"] is not None]
    assert status.outcomes_waiting == len(orphans)


def test_exact_optimum_on_many_rows_equals_a_full_sort(project):
    rows = simulated_days(2, 60_000, shape="wavy")
    project.write("scores/a.parquet", rows)
    project.run()
    for found in project.daily().to_dicts():
        own = rows.filter(time=found["day"]).sort("score")
        label = own["label"].to_numpy()
        costs = (~label).sum() + np.r_[0, np.cumsum(np.where(label, 10, -1))]
        assert found["best_cost"] == costs.min()
        assert found["best_threshold"] == own["score"][int(costs.argmin())]


@pytest.mark.parametrize("kind", ["probability", "percent", "logit", "rank"])
@pytest.mark.parametrize("low", [False, True])
def test_counts_at_every_edge_are_exact(project, kind, low):
    rng = np.random.default_rng(0)
    round_ones = np.r_[np.arange(1001) / 1000, np.arange(100) / 1e5]
    score = np.r_[round_ones, np.nextafter(round_ones, 0), rng.random(500)]
    score = {
        "percent": (score * 100).round(12),
        "logit": 90 * score - 45,
        "rank": 5e4 * score**3,
    }.get(kind, score)
    project.write("scores/a.parquet", time=day(0), score=score, label=1)
    project.configure(score_kind=kind, low_is_positive=low)
    project.run()
    bins = project.table("histograms").sort("edge")
    inward = np.sort(-score if low else score)
    below = np.searchsorted(inward, bins["edge"].to_numpy())
    assert bins["rows"].to_list() == np.diff(below, append=len(score)).tolist()


def test_running_twice_changes_nothing_and_reads_nothing(project):
    project.write("scores/a.csv", simulated_days(3, 500))
    project.run()
    before = project.table("daily")
    project.run()
    assert_frame_equal(project.table("daily"), before)
    assert project.table("runs").select("files_read", "days_recomputed").rows() == [(1, 3), (0, 0)]


def test_a_late_outcome_recomputes_only_its_day(project):
    rows = simulated_days(5, 100)
    project.configure(outcomes={"path": "outcomes"})
    project.write("scores/a.csv", rows.drop("label"))
    project.write("outcomes/a.csv", rows.select("id", label=0))
    project.run()
    project.write("outcomes/b.csv", id=[2_000_005], label=[1])
    project.run()
    assert project.table("runs").select("files_read", "days_recomputed").row(-1) == (1, 1)
    assert project.daily()["positives"].to_list() == [0, 0, 1, 0, 0]
