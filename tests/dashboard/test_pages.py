"""What the pages say, on data of every awkward shape."""

import json
from datetime import UTC, datetime

import numpy as np
import plotly.graph_objects as go
import polars as pl
import pytest

from cutline.results.advice import Recommendation
from cutline.text.advice import interval
from cutline_dashboard.blocks import Chart, Command, Lead, Notice, Table
from cutline_dashboard.components import draw
from cutline_dashboard.pages import PAGES, WHAT_IF
from cutline_dashboard.pages.operating_point import trend
from cutline_dashboard.report import history_report
from cutline_dashboard.scope import Scope
from cutline_dashboard.snapshot import Published
from tests.evaluate.test_history import blocked_rows
from tests.project import day, simulated_days

ROWS = simulated_days(6, 800)
SHAPES = {
    "no files": (None, {}),
    "one row": (ROWS.head(1), {}),
    "no labels": (ROWS.with_columns(label=None), {}),
    "no labels, settled by age": (ROWS.with_columns(label=None), {"outcomes": {"settle_days": 1}}),
    "only negatives": (ROWS.with_columns(label=0), {"segments": ["label"]}),
    "one score": (ROWS.with_columns(score=0.3), {}),
    "scores of 0 and 1": (ROWS.with_columns(pl.col("label").cast(float).alias("score")), {}),
    "rank with no cut": (
        ROWS.with_columns(score=600 - 50 * pl.col("score").log()),
        {"score_kind": "rank", "low_is_positive": True},
    ),
    "margin": (ROWS.with_columns(score=pl.col("score").log() + 2), {"score_kind": "margin"}),
    "flag nobody": (ROWS, {"cost_fp": 10_000}),
    "conflicting limits": (ROWS, {"max_flag_rate": 0.01, "min_recall": 0.9}),
    "every policy": (
        ROWS.with_columns(
            g=pl.col("id") % 3, h=pl.col("id") % 2, amount=9, action=pl.col("score") > 0.3
        ),
        {"cost_fn": "amount + 15", "prevents": 0.5, "threshold": 0.3, "segments": ["h"]}
        | {"thresholds": {"g": {"1": 0.2}}, "review": {"threshold": 0.1, "cost": 0.5}}
        | {"decision": {"column": "action", "flag": "true"}, "max_flagged": 50},
    ),
    "blocked": (blocked_rows(0.03, let_through=False), {"threshold": 0.03}),
}


def advised(*intervals):
    """Days of advice from their low bound, cut and high bound."""
    columns = ["recommended_low", "recommended", "recommended_high"]
    days = pl.DataFrame(intervals, dict.fromkeys(columns, pl.Float64), orient="row")
    return days.with_columns(day=pl.Series(map(day, range(days.height))), advice=pl.lit("move"))


def scope_of(project, **values):
    return Scope.of(Published(project.config).latest(), values)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.slow
def test_every_page_leads_with_an_answer_and_draws_no_blank_chart(project, shape):
    rows, settings = SHAPES[shape]
    project.configure(**settings)
    if rows is not None:
        project.write("scores/a.csv", rows)
    project.run(12)
    snapshot = Published(project.config).latest()
    for values in (
        {},
        {"from": "2030-01-01"},
        {"to": str(day(2))},
        {"threshold": "0.3", "capacity": "9"},
    ):
        for page in PAGES.values():
            blocks = page.blocks(Scope.of(snapshot, values))
            assert isinstance(next(b for b in blocks if not isinstance(b, Notice)), Lead)
            draw(blocks, str)
            for chart in (block for block in blocks if isinstance(block, Chart)):
                json.dumps(chart.figure, allow_nan=False)
                traces = go.Figure(chart.figure).data
                assert any(y is not None for trace in traces for y in trace.y), chart.title
    assert "<h1>" in history_report(project.config, None)


def test_what_if_counts_equal_the_rows(drifted):
    choices = {"cost_fn": "4", "threshold": "0.2"}
    scope = scope_of(drifted, **choices, **{"from": str(day(3)), "to": str(day(9))})
    [table] = [b for b in WHAT_IF.blocks(scope) if isinstance(b, Table)]
    rows = pl.read_parquet(drifted.folder / "scores/a.parquet").filter(
        pl.col("time").is_between(day(3), day(9))
    )
    flagged, label = rows["score"].to_numpy() >= 0.2, rows["label"].to_numpy()
    missed, alarms = np.sum(label & ~flagged), np.sum(~label & flagged)
    assert table.frame.filter(cut="Your cut").select("missed", "false_alarms", "cost").row(0) == (
        missed,
        alarms,
        pytest.approx(4 * missed + alarms, rel=0.001),  # It shares the advice's correction.
    )


def agrees_with_the_job(scope):
    return WHAT_IF.blocks(scope)[0].answer == PAGES["/operating-point"].blocks(scope)[0].answer


def test_what_if_agrees_with_the_job_after_a_drift_in_each_segment(drifted):
    for segment in ["all", *scope_of(drifted).status.segments]:
        assert agrees_with_the_job(scope_of(drifted, segment=segment))


@pytest.mark.parametrize(
    ("rows", "settings"),
    [
        (simulated_days(12, 800), {"threshold": 0.3, "changes": [{"from": day(9), "cost_fn": 30}]}),
        (simulated_days(12, 800), {"changes": [{"from": day(8), "retrained": True}]}),
        (simulated_days(200, 30), {"window_days": 190}),
        (blocked_rows(0.075, let_through=False), {"outcomes": {"settle_days": 0}}),
    ],
    ids=["new costs", "retrained", "long window", "undeclared block"],
)
def test_what_if_with_no_choices_agrees_with_the_job(project, rows, settings):
    project.write("scores/a.parquet", rows)
    project.configure(**settings)
    project.run(rows["time"].n_unique())
    assert agrees_with_the_job(scope_of(project))


def test_what_if_never_offers_a_cut_from_the_scores_before_a_retrain(project):
    project.write("scores/a.parquet", ROWS)
    project.configure(threshold=0.5, changes=[{"from": day(6), "retrained": True}])
    project.run(5)
    for values in ({}, {"from": str(day(0))}):
        [lead] = WHAT_IF.body(scope_of(project, **values))
        assert lead.answer == f"No day has settled since the change on {day(6)}."
    before = WHAT_IF.blocks(scope_of(project, to=str(day(4))))
    assert before[0].answer.startswith(f"On the days to {day(4)}: Move from 0.5")
    assert not any(isinstance(block, Command) for block in before)


def test_a_cut_that_nobody_set_is_called_assumed_everywhere(project):
    project.write("scores/a.parquet", simulated_days(12, 2000).with_columns(g=pl.col("id") % 2))
    project.configure(segments=["g"])
    assert project.run(11).incidents
    report = history_report(project.config, None)
    for text in (project.verdict(details=True), report):
        assert "No threshold is set, so 0.5 is assumed." in text
        assert "ut in use" not in text
    assert "The assumed cut, 0.5, has lost" in report


def test_an_unknown_bound_is_not_flag_nobody_and_a_bound_of_zero_is_known():
    blocked = Recommendation(advice="keep", reason="", threshold=0.03, low=0.02)
    assert interval(blocked) == "95% interval 0.02 or above"
    assert "fallen" in trend(advised((0.2, 0.5, 1.0), (-1.0, -0.5, 0.0)))


@pytest.mark.parametrize(
    ("intervals", "title"),
    [
        ([(0.08, 0.09, 0.1)] + [(0.03, 0.04, 0.05)] * 40, f"fallen from 0.09 on {day(0)} to 0.04"),
        ([(0.01, 0.3, 0.9), (0.03, 0.04, 0.05), (0.08, 0.09, 0.1)], "risen from 0.04"),
        ([(0.01, 0.2, 0.9), (0.08, 0.09, 0.1)], "ranged from 0.09 to 0.2"),
        ([(0.08, 0.095, 0.1), (0.08, 0.09, 0.1)], "much as it was"),
        ([(0.5, 0.9, None), (0.9, None, None)], "Flagging nobody has been best since"),
    ],
)
def test_the_title_over_the_cuts_says_what_the_line_does(intervals, title):
    assert title in trend(advised(*intervals))


def test_blocked_segments_with_no_best_single_cut_are_not_said_to_flag_nobody():
    known, unknown = (0.1, 0.15, 0.2), (None, None, None)
    assert "its own advice" in trend(advised(known, unknown), by_segment=True)
    assert trend(advised(unknown, known), by_segment=True) == "The best cut is near 0.15"


def heat_map(project):
    charts = (b for b in PAGES["/calibration"].body(scope_of(project)) if isinstance(b, Chart))
    traces = (trace for chart in charts for trace in chart.figure["data"])
    cells = next(trace for trace in traces if trace["type"] == "heatmap")
    return np.array(cells["z"], dtype=float), np.array(cells["customdata"])


def test_the_heat_map_shows_rain_that_came_far_more_often_than_forecast(project, real_data):
    project.write("scores/a.csv", (real_data / "rain/boston_nws_forecast_log.csv").read_bytes())
    columns = {"time": "date", "score": "1_days_out", "label": "actual"}
    project.configure(cost_fn=4, score_kind="percent", scores=columns)
    project.run()
    colours, rates = heat_map(project)
    far_off = rates[..., 0] > 3 * rates[..., 1]
    assert far_off.any()
    assert (colours[far_off] > 1).all()


def test_thin_days_of_true_scores_leave_the_heat_map_quiet(project):
    project.write("scores/a.parquet", simulated_days(60, 60))
    project.run(59)
    assert np.nanmax(np.abs(heat_map(project)[0])) < 1


def test_too_few_outcomes_say_how_much_longer(project):
    rows = simulated_days(4, 50).with_columns(label=pl.col("id") % 25 == 0)
    project.write("scores/a.parquet", rows)
    project.run(3)
    for page in list(PAGES.values())[1:]:
        [notice] = [b for b in page.blocks(scope_of(project))[1:2] if isinstance(b, Notice)]
        assert notice.text.endswith("has 8. At this pace that takes about 6 more days.")


def test_a_doubtful_column_comes_before_any_advice(project):
    project.write("scores/a.parquet", ROWS.with_columns(label=pl.col("score") >= 0.1))
    project.run(5)
    assert PAGES["/"].blocks(scope_of(project))[0].answer.startswith("Check the columns of m")
    for page in list(PAGES.values())[1:]:
        assert "the label column holds" in page.blocks(scope_of(project))[0].text


def test_a_stale_history_is_announced_on_every_page(drifted):
    scope = scope_of(drifted)
    long_ago = {"last_run_at": datetime(2026, 4, 2, 2, 0, 5, tzinfo=UTC)}
    scope.snapshot.status = scope.snapshot.status.model_copy(update=long_ago)
    assert {page.blocks(scope)[0].title for page in PAGES.values()} == {"This history is stale"}
