"""Any input gives a result or a message written for users. CUTLINE_FUZZ multiplies the examples."""

import os
from contextlib import suppress
from datetime import date
from unittest.mock import patch

import pytest
import tomlkit
from hypothesis import given, settings
from hypothesis import strategies as st

import cutline
from cutline import runner
from cutline.commands.init.propose import propose
from cutline.commands.init.sample import sample
from cutline.errors import UsageError
from cutline.settings import Model, Outcomes, Scores
from cutline.settings.columns import Layout
from cutline.settings.model_tables import Alerts
from tests.project import Project, simulated_days

pytestmark = pytest.mark.slow

TIMES = int(os.environ.get("CUTLINE_FUZZ", 1))
ODD = [
    "",
    " ",
    "NaN",
    "-inf",
    "1e999",
    "1e99",
    "-1",
    "0",
    "1",
    "0.5",
    "0,5",
    "1,234",
    "$3",
    "45%",
    "yes",
    "x",
    '"',
    '""',
    "\0",
    "é",
]
ODD += [
    "2026-03-01",
    "01/02/2026",
    "31/12/2026",
    "9999-12-31",
    "2026-03-01T25:00",
    "1e18",
    "20260301",
    "9" * 30,
    "\n",
    ";",
]
GOOD = {
    "id": st.integers(0, 5).map(str),
    "time": st.sampled_from(["2026-03-01", "2026-03-02 10:00"]),
    "score": st.sampled_from(["0", "0.3", "1"]),
    "label": st.sampled_from("01"),
    "g": st.sampled_from("ab"),
    "amount": st.sampled_from(["0", "7"]),
}
ROW = st.tuples(*(st.one_of(good, good, st.sampled_from(ODD)) for good in GOOD.values())).map(
    ",".join
)
TEXT = st.lists(ROW, max_size=6).map(lambda rows: "\n".join([",".join(GOOD), *rows, ""]).encode())
DAMAGED = st.tuples(TEXT, st.integers(0, 80), st.binary(max_size=4)).map(
    lambda t: t[0][: t[1]] + t[2] + t[0][t[1] + 2 :]
)


def run_with_no_surprise(project):
    """A model may fail, but only by an error that was written for users."""
    with patch.object(runner, "plain_message", wraps=runner.plain_message) as told:
        status = project.run()
    for call in told.call_args_list:
        if not isinstance(call.args[0], cutline.CutlineError):
            raise call.args[0]
    return status


@settings(max_examples=40 * TIMES)
@given(
    content=st.one_of(TEXT, TEXT, DAMAGED, st.binary(max_size=40)),
    suffix=st.sampled_from([*["csv"] * 12, "jsonl", "xlsx", "parquet", "csv.gz"]),
    options=st.sampled_from(
        [{}, {"cost_fn": "amount", "segments": ["g"]}, {"score_kind": "rank", "weight": "amount"}]
    ),
)
@pytest.mark.thorough
def test_any_file(tmp_path_factory, content, suffix, options):
    project = Project(tmp_path_factory.mktemp("fuzz"))
    path = project.write(f"scores/a.{suffix}", content)
    project.configure(**options)
    run_with_no_surprise(project)
    with suppress(cutline.CutlineError):
        assert str(cutline.analyze(path, **{"cost_fn": 10, "cost_fp": 1} | options))
    with suppress(cutline.CutlineError):
        assert propose(sample(str(path), None, Layout(), project.folder), None, {})[0].scores


VALUES = st.sampled_from(
    [
        0,
        1,
        -1,
        0.5,
        2,
        36_500,
        1e-300,
        1e300,
        float("nan"),
        True,
        "",
        "x",
        "g",
        "score",
        "time",
        "%",
        "%Y",
        "\0",
        "${}",
        "rank",
        "logit",
        "negative",
        "cost_adjusted",
        "utf-16",
        [],
        ["g", "g"],
        [1],
        {},
        date.min,
        date.max,
        [{"from": date.min}],
        [{"from": date.max, "cost_fn": "id"}],
        [{"from": date(2026, 3, 2), "retrained": True}],
    ]
)
KEYS = [
    (table, key)
    for table, fields in [
        ("", Model),
        ("scores", Scores),
        ("outcomes", Outcomes),
        ("alerts", Alerts),
    ]
    for key in fields.model_fields
    # These two say where to read, and the test keeps to its own file.
    if key not in ("path", "database", "scores")
]


@pytest.fixture(scope="module")
def rows():
    frame = simulated_days(4, 400)
    return frame.with_columns(g=frame["id"] % 2)


def test_any_settings(tmp_path_factory, rows):
    ran = []

    @settings(max_examples=100 * TIMES)
    @given(edits=st.lists(st.tuples(st.sampled_from(KEYS), VALUES), min_size=1, max_size=2))
    def attempt(edits):
        project = Project(tmp_path_factory.mktemp("fuzz"))
        project.write("a.csv", rows)
        model = {"cost_fn": 10, "cost_fp": 1, "window_days": 2, "scores": {"path": "a.csv"}}
        for (table, key), value in edits:
            target = model.get(table) if table else model
            target = target if isinstance(target, dict) else {}
            model |= {table: target | {key: value}} if table else {key: value}
        project.config.write_text(tomlkit.dumps({"models": {"m": model}}))
        with suppress(UsageError):
            ran.append(not run_with_no_surprise(project).errors)

    attempt()
    assert sum(ran) >= 3, "nearly all the settings were refused, so the job itself was not tried"
