"""What the pages say, on data of every awkward shape."""

import json
from datetime import UTC, datetime

import numpy as np
import plotly.graph_objects as go
import polars as pl
import pytest

from cutline_dashboard.blocks import Chart, Lead, Notice, Table
from cutline_dashboard.components import draw
from cutline_dashboard.pages import PAGES, WHAT_IF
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
    "blocked": (blocked_rows(0.03, let_through=False), {"threshold": 0.03}),
}


def scope_of(project, **values):
    return Scope.of(Published(project.config).latest(), values)


@pytest.mark.parametrize("shape", SHAPES)
def test_every_page_leads_with_an_answer_and_draws_no_blank_chart(project, shape):
    rows, settings = SHAPES[shape]
    project.configure(**settings)
    if rows is not None:
        project.write("scores/a.csv", rows)
    project.run(12)
    for values in ({}, {"from": "2030-01-01"}, {"model": "nope", "segment": "nope", "to": "x"}):
        for page in PAGES.values():
            blocks = page.blocks(scope_of(project, **values))
            assert isinstance(next(b for b in blocks if not isinstance(b, Notice)), Lead)
            draw(blocks, str)
            for chart in (block for block in blocks if isinstance(block, Chart)):
                json.dumps(chart.figure, allow_nan=False)
                traces = go.Figure(chart.figure).data
                assert any(y is not None for trace in traces for y in trace.y), chart.title
    assert "<h1>" in history_report(project.config, None)


def test_what_if_counts_equal_the_rows(drifted):
    choices = {"cost_fn": "4", "threshold": "0.2"}
    scope = scope_of(drifted, **{"from": str(day(3)), "to": str(day(9))})
    [table] = [b for b in WHAT_IF.blocks(scope, choices) if isinstance(b, Table)]
    rows = pl.read_parquet(drifted.folder / "scores/a.parquet").filter(
        pl.col("time").is_between(day(3), day(9))
    )
    flagged, label = rows["score"].to_numpy() >= 0.2, rows["label"].to_numpy()
    missed, alarms = np.sum(label & ~flagged), np.sum(~label & flagged)
    assert table.frame.select("missed", "false_alarms", "cost").row(0) == (
        missed,
        alarms,
        4 * missed + alarms,
    )


def test_what_if_with_no_choices_agrees_with_the_job(drifted):
    scope = scope_of(drifted)
    assert WHAT_IF.blocks(scope)[0].answer == PAGES["/operating-point"].blocks(scope)[0].answer


def test_a_stale_history_is_announced_on_every_page(drifted):
    scope = scope_of(drifted)
    long_ago = {"last_run_at": datetime(2026, 4, 2, 2, 0, 5, tzinfo=UTC)}
    scope.snapshot.status = scope.snapshot.status.model_copy(update=long_ago)
    assert {page.blocks(scope)[0].title for page in PAGES.values()} == {"This history is stale"}
