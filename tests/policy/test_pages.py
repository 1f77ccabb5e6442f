"""What if, for a policy of several cuts."""

import re
from dataclasses import replace

import polars as pl
import pytest

from cutline.settings import load_settings
from cutline.store.windows import read_verdict
from cutline.text.units import Units
from cutline.text.verdict import action
from cutline_dashboard.blocks import Table
from cutline_dashboard.pages import WHAT_IF
from cutline_dashboard.report import history_report
from tests.dashboard.test_pages import scope_of
from tests.worlds import BAND, CHURN, COUNTRIES

REVIEW = BAND.review | {"threshold": 0.1}
POLICY = {"cost_fn": 100, "cost_fp": 20, "threshold": 0.3, "thresholds": {"country": {"DE": 0.5}}}
OFFER = {"cost_fn": "amount", "cost_fp": 20, "prevents": 0.3, "threshold": 0.222}


def figures(sentence):
    found = re.findall(r"\d[\d,]*(?:\.\d+)?", sentence)
    assert found
    return [float(each.replace(",", "")) for each in found]


@pytest.mark.parametrize(
    ("settings", "typed", "edited"),
    [
        (POLICY | {"review": REVIEW}, {"capacity": "300"}, {"review": REVIEW | {"capacity": 300}}),
        (POLICY | {"max_flagged": 100}, {"capacity": "200"}, {"max_flagged": 200}),
        (OFFER, {"cost_fn": "2x", "cost_fp": "30"}, {"cost_fn": "2 * amount", "cost_fp": 30}),
    ],
)
def test_what_if_says_what_the_job_would_under_those_settings(project, settings, typed, edited):
    world = replace(CHURN if "prevents" in settings else BAND, countries=COUNTRIES.countries)
    rows = world.treated(world.draw(4), 0.222).with_columns(amount=200 + pl.col("id") % 200)
    project.write("scores/a.parquet", rows)
    project.configure(**settings)
    project.run(3)
    page = WHAT_IF.blocks(scope_of(project, **typed))
    project.configure(**settings | edited)
    status = project.run(3)
    expected = action(status.recommended, status.threshold, Units())
    assert figures(page[0].answer) == pytest.approx(figures(expected), rel=0.01)
    [table] = [block for block in page if isinstance(block, Table)]
    assert table.frame["cost"][0] == pytest.approx(status.costs.cost, rel=1e-3)  # To the bin.


@pytest.mark.parametrize(("edited", "verdict"), [({}, "keep"), ({"DE": 0.6}, "move")])
def test_the_pages_price_the_advice_by_segment_as_the_terminal_does(project, edited, verdict):
    project.write("scores/a.parquet", COUNTRIES.draw(4).rename({"would": "label"}))
    cuts = {"DE": 0.2, "US": 0.09, "BR": 0.04} | edited
    project.configure(threshold=0.09, thresholds={"country": cuts})
    advice = project.run(3).recommended
    assert (advice.advice, advice.thresholds["country"].keys()) == (verdict, edited.keys())
    printed = [each.cost for each in read_verdict(load_settings(project.config))[1]["m"]]
    [table] = [block for block in WHAT_IF.blocks(scope_of(project)) if isinstance(block, Table)]
    assert table.frame["cost"].to_list() == pytest.approx(printed)
    assert "What each policy would have cost" in history_report(project.config, None)
