"""Carried sums, pooled rows and joins in memory give what the plain queries give."""

import shutil

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from cutline.reduce import count, held, links, stage
from cutline.reduce.queries import Queries
from cutline.store import ledger
from cutline.store.publish import read_history
from tests.project import Project, day

DAYS, ROWS = 3, 300
TABLES = ["day_bins", "day_totals", "day_arrivals", "day_reports", "day_hold_outs"]
TABLES += ["challenger_bins", "day_results"]
DECISION = {"column": "action", "flag": "stop"}
SILENT = {"time": "at", "missing": "negative", "settle_days": 9}
MODELS = {
    "plain": ({}, {}),
    "low scores": ({"low_is_positive": True, "threshold": 0.3}, {"time": "at"}),
    "amounts": ({"cost_fn": "amount", "cost_tn": -0.1, "weight": "w"}, SILENT),
    "hold-out": ({"cost_fn": "amount", "weight": "w", "blocks": True}, SILENT),
    "offers": ({"prevents": 0.3, "decision": DECISION}, {"time": "at"}),
    "rival": ({"challengers": {"next": {"score": "rival"}}}, {}),
}


def world(seed):
    """Scores with some repeats, and each night's outcomes: late, corrected, unreadable or stray."""
    rng, size = np.random.default_rng(seed), DAYS * ROWS
    score = rng.random(size).round(2)
    ids = pl.Series(rng.permutation(size))
    scores = pl.DataFrame(
        {
            "id": "k" + ids.cast(pl.String) if seed % 2 else ids,
            "time": [day(n // ROWS) for n in range(size)],
            "score": score,
            "rival": np.where(rng.random(size) < 0.9, rng.random(size), np.nan),
            "g": rng.choice(["a", "b"], size),
            "action": rng.choice(["stop", "look", "go"], size),
            "amount": rng.lognormal(3, 2, size),
            "w": np.where(score < 0.4, 1, 5 * (rng.random(size) < 0.2)),
        }
    )
    outcomes = [
        scores[rng.integers(size, size=150), "id"]
        .to_frame()
        .with_columns(
            label=pl.Series(rng.choice(["0", "1", "#N/A"], 150, p=[0.6, 0.38, 0.02])),
            at=pl.Series([day(int(n)) for n in rng.integers(DAYS, DAYS + night + 1, 150)]),
        )
        for night in range(3)
    ]
    return pl.concat([scores, scores.head(3).with_columns(score=0.5)]), outcomes


def assert_same_tables(ours, theirs):
    for name in TABLES:
        frames = []
        for project in (ours, theirs):
            with read_history(project.folder / "cutline-data") as database:
                frame = database.frame(f"FROM {name}")
            frames.append(frame.sort(pl.exclude(pl.Float64), *{"edge"} & {*frame.columns}))
        assert_frame_equal(*frames, rel_tol=1e-9, abs_tol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "name"), [*enumerate(MODELS)])
def test_carried_sums_equal_a_plain_count(tmp_path, monkeypatch, seed, name):
    quick, plain = Project(tmp_path / "quick"), Project(tmp_path / "plain")
    (settings, outcomes), (scores, nights) = MODELS[name], world(seed)
    histograms, seen = Queries.histogram, []

    def run(project, night):
        project.configure(
            **{"threshold": 0.4, "segments": ["g"], **settings},
            outcomes={"path": "outcomes", **outcomes},
        )
        if not night:
            project.write("scores/a.parquet", scores)
        project.write(f"outcomes/{night}.parquet", nights[night])
        assert project.run(DAYS + night).errors == []

    def noting(self, column):
        found = histograms(self, column)
        seen.append(bool(self.rows._earlier) and "_whole" not in vars(self.rows))
        return found

    with monkeypatch.context() as patched:
        patched.setattr(count, "CARRIED_ROWS", 1)
        patched.setattr(links, "INDEXED_ROWS", 200)
        patched.setattr(ledger, "KEYED_ROWS", 1)
        patched.setattr(Queries, "histogram", noting)
        for night in range(3):
            run(quick, night)
    monkeypatch.setattr(stage, "_BYTES_A_ROW", 10**12)
    for night in range(3):
        run(plain, night)
    assert_same_tables(quick, plain)
    assert len([*(quick.folder / "cutline-data/ledger").glob("*.arrow")]) == DAYS
    if name == "plain":
        assert seen == [False, True, True]


@pytest.mark.parametrize("dated", [False, True])
def test_repeats_among_labelled_rows_equal_a_join_on_disk(tmp_path, monkeypatch, dated):
    rng, (scores, _) = np.random.default_rng(0), world(1)
    rows = scores.with_columns(
        id=rng.integers(2000, size=scores.height),
        label=rng.choice(["0", "1", ""], scores.height),
        at=pl.col("time") + pl.duration(days=pl.Series(rng.integers(3, size=scores.height))),
    )
    projects = Project(tmp_path / "memory"), Project(tmp_path / "disk")
    for project in projects:
        outcomes = {"time": "at"} if dated else None
        project.configure(segments=["g"], scores={"rewritten": "corrected"}, outcomes=outcomes)
        project.write("scores/a.csv", rows)
        assert project.run().errors == []
        monkeypatch.setattr(stage, "_BYTES_A_ROW", 10**12)
    assert_same_tables(*projects)
    assert projects[0].daily()["rows"].sum() == rows.n_unique(["id", "time"]) < rows.height


def test_a_carried_day_follows_an_outcome_that_is_taken_back(project, monkeypatch):
    monkeypatch.setattr(count, "CARRIED_ROWS", 1)
    project.configure(outcomes={"path": "outcomes"})
    project.write("scores/a.csv", id=[1, 2, 3], time=day(0), score=0.5)
    for file, ids, positives in (("a", [1], 1), ("b", [2], 2), ("a", [2], 2), ("c", [3], 3)):
        project.write(f"outcomes/{file}.csv", id=ids, label=1)
        project.run()
        assert project.daily()["positives"].item() == positives
    project.cli("forget", "outcomes/c.csv", "--yes")
    assert project.daily()["positives"].item() == 2


@pytest.mark.parametrize(
    "settings",
    [
        {"threshold": 0.1234},
        {"threshold": 0.1234, "challengers": {"next": {"score": "rival"}}},
        {"threshold": 0.3, "low_is_positive": True, "score_kind": "percent"},
        {"threshold": 0.5, "thresholds": {"g": {"a": 0.2345}}, "score_kind": "logit"},
        {"threshold": 0.61, "review": {"threshold": 0.3001, "cost": 0.5}, "score_kind": "rank"},
    ],
)
@pytest.mark.slow
def test_pooled_rows_equal_single_ones(tmp_path, monkeypatch, settings):
    rng, size = np.random.default_rng(0), 30_000
    marks = np.array([0, 0.1234, 1 / 11, 0.2345, 0.3, 0.3001, 0.5, 0.61, 1])
    near = np.r_[marks, np.nextafter(marks, 0), np.nextafter(marks, 1)]
    score = np.where(rng.random(size) < 0.3, rng.choice(near, size), rng.random(size).round(3))
    label = pl.Series(rng.random(size) < score / 3).set(pl.Series(rng.random(size) < 0.1), None)
    plain = Project(tmp_path / "plain")
    plain.configure(segments=["g"], **settings)
    others = {"g": ["a", "b"] * 15_000, "rival": rng.random(size)}
    plain.write("scores/a.parquet", time=day(0), score=score, label=label, **others)
    shutil.copytree(plain.folder, tmp_path / "pooled", dirs_exist_ok=True)
    assert plain.run().errors == []
    sizes, alike = [], held._alike
    monkeypatch.setattr(held, "FEWEST_POOLED", 1)
    monkeypatch.setattr(held, "_alike", lambda *a: sizes.append(len(found := alike(*a))) or found)
    pooled = Project(tmp_path / "pooled")
    pooled.configure(segments=["g"], **settings)
    assert pooled.run().errors == []
    assert 0 < max(sizes) < size / 5
    assert_same_tables(pooled, plain)


def test_links_hold_whichever_days_a_day_is_read_with(project, monkeypatch):
    monkeypatch.setattr(count, "CARRIED_ROWS", 1)
    project.configure(threshold=0.5, outcomes={"path": "outcomes"})
    project.write("scores/a.csv", id=[1, 2], time=day(1), score=0.9)
    project.write("scores/b.csv", id=[3, 4, 5], time=[day(0), day(1), day(1)], score=0.1)
    for name, ids in (("a", [1, 3]), ("b", [4]), ("c", [1])):
        project.write(f"outcomes/{name}.csv", id=ids, label=int(name != "c"))
        project.run()
    assert project.daily()["tp", "fp", "fn", "tn"].row(1) == (0, 1, 1, 0)


@pytest.mark.parametrize("seed", range(10))
def test_slots_equal_a_plain_search(seed):
    rng = np.random.default_rng(seed)
    finite = rng.normal(size=200) * 10.0 ** rng.integers(-12, 12, size=1 if seed % 2 else 200)
    breaks = np.unique([*finite, *[np.inf, -np.inf][: seed % 3]])
    beside = [np.nextafter(finite, way) for way in (-np.inf, np.inf)]
    scores = np.concatenate([finite, *beside, rng.choice(finite, 2000) * rng.normal(size=2000)])
    assert (held._slots(scores, breaks) == breaks.searchsorted(scores, side="right")).all()
