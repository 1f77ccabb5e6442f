"""Figures from brute force, and one published table, on public data."""

import shutil
from datetime import date

import pytest
from polars.testing import assert_frame_equal

import cutline
from tests.project import Project
from tests.reduce.test_exactness import FIGURES

pytestmark = pytest.mark.slow

RAIN = {"time": "date", "score": "1_days_out", "label": "actual"}


@pytest.mark.parametrize(
    ("file", "score", "label", "options", "naive", "best", "cut"),
    [
        (
            "nfl/nfl_games.csv",
            "elo_prob1",
            "result1",
            {"cost_fn": 1, "cost_fp": 3},
            12783,
            8609,
            0.760548,
        ),
        (
            "rain/boston_nws_forecast_log.csv",
            "1_days_out",
            "actual",
            {"score_kind": "percent"},
            488,
            104,
            2,
        ),
        (
            "census/employment_MA_reference.pq",
            "predicted_probability",
            "employed",
            {},
            25347,
            17910,
            0.22427,
        ),
    ],
)
def test_reference_figures(real_data, file, score, label, options, naive, best, cut):
    options = {"cost_fn": 4, "cost_fp": 1} | options
    result = cutline.analyze(real_data / file, score=score, label=label, **options)
    assert (result.naive.cost, result.best.cost) == (naive, best)
    assert result.best.threshold == pytest.approx(cut, abs=1e-6)


@pytest.mark.parametrize(
    ("forecast", "table"), [("NOAA", (0.144, 0.006, 0.073)), ("ASSA", (0.184, 0.007, 0.035))]
)
def test_published_flare_decomposition(real_data, forecast, table):
    """Table 2 of Dimitriadis et al., "Evaluating Probabilistic Classifiers: The Triptych"."""
    file = real_data / "flares/c1_flares.csv"
    gaps = cutline.analyze(file, score=forecast, label="flare", cost_fn=1, cost_fp=1).calibration
    assert (gaps.brier, gaps.mcb, gaps.dsc, gaps.unc) == pytest.approx((*table, 0.211), abs=5e-4)


@pytest.mark.thorough
def test_a_century_of_games_through_init_and_the_nightly_job(project, real_data):
    project.config.unlink()
    games = real_data / "nfl/nfl_games.csv"
    assert project.cli("init", games, "--cost-fn", 1, "--cost-fp", 3).returncode == 0
    status = project.run()
    assert (status.rows_rejected, status.recommended.advice) == (316, "move")
    daily = project.daily()
    assert (daily.height, daily["rows"].sum(), daily["cost_naive"].sum()) == (3499, 16810, 12783)


@pytest.mark.parametrize("same_name", [True, False])
def test_rain_snapshots_night_by_night_equal_the_last_alone(
    project, tmp_path, real_data, same_name
):
    last = Project(tmp_path / "last")
    for each in (project, last):
        each.configure(
            cost_fn=4, score_kind="percent", scores=RAIN | ({} if same_name else {"id": "date"})
        )
        (each.folder / "scores").mkdir()
    snapshots = sorted((real_data / "rain/snapshots").iterdir())
    for snapshot in snapshots:
        shutil.copyfile(
            snapshot, project.folder / "scores" / ("log.csv" if same_name else snapshot.name)
        )
        night = date.fromisoformat(snapshot.stem[-10:])
        assert not cutline.run(project.config, as_of=night).failed
    shutil.copyfile(snapshots[-1], last.folder / "scores/log.csv")
    cutline.run(last.config, as_of=night)
    assert_frame_equal(project.daily().select(FIGURES), last.daily().select(FIGURES))
    assert project.daily()["cost_naive"].sum() == 488
    assert not same_name or project.table("rejected").height == last.table("rejected").height
