"""No table contradicts the headline above it, in the terminal or on a page."""

import re
from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from cutline.evaluate.cuts import as_advised
from cutline.results.advice import Recommendation
from cutline.results.cuts import CutResult
from cutline.text.format import percent
from cutline.text.verdict import naive_sentence
from cutline_dashboard.blocks import Stats
from cutline_dashboard.pages import WHAT_IF, calibration
from tests.dashboard.test_pages import scope_of
from tests.late import World, lognormal, write_nights
from tests.worlds import BAND, COUNTRIES

LATE = {"path": "outcomes", "time": "at", "all_positive": True, "missing": "negative"}


def number(text):
    return float(text.replace(",", ""))


def check(headline, costs):
    if headline.startswith("Keep"):
        assert "Advice" not in costs
    else:
        saving = number(re.search(r"saving about ([\d,.]+) a day", headline)[1])
        # Each figure is rounded for print.
        assert costs["Cut in use"] - costs["Advice"] == pytest.approx(saving, rel=0.005, abs=1)


def on_page(project, **typed):
    page = WHAT_IF.blocks(scope_of(project, **typed))
    [stats] = [block for block in page if isinstance(block, Stats)]
    return page[0].answer, {s.label.partition(":")[0]: number(s.value) for s in stats.items}


@pytest.mark.parametrize("kind", ["plain", "late", "band", "segments"])
@pytest.mark.parametrize("verdict", ["keep", "move"])
def test_the_rows_differ_by_the_saving_and_keep_has_no_other_advice(project, kind, verdict):
    far = 3 if verdict == "move" else 1
    world = {"band": BAND, "segments": COUNTRIES}.get(kind, replace(BAND, review={}))
    rows = replace(world, rows=600).draw(12 if kind == "late" else 4, seed=1)
    settings = {"cost_fn": 100, "cost_fp": 10, "threshold": 0.09 * far}
    if kind == "late":
        at = pl.col("time") + timedelta(1) * (pl.col("id") % 5)
        project.write("outcomes/a.parquet", rows.filter("would").select("id", at=at))
        settings["outcomes"] = LATE | {"settle_days": 4}
    elif kind == "band":
        review = BAND.review | {"threshold": 0.033 * far}
        settings |= {"cost_fp": 20, "threshold": 0.55, "review": review}
    elif kind == "segments":
        settings["thresholds"] = {"country": {"DE": 0.2, "BR": 0.04 * far**2}}
    project.write("scores/a.parquet", rows if kind == "late" else rows.rename({"would": "label"}))
    project.configure(**settings)
    advice = project.run(11 if kind == "late" else 3).recommended
    assert (advice.advice, advice.provisional) == (verdict, kind == "late")
    text = project.verdict()
    table = re.findall(r"^    (Cut in use|Advice|Naive cut) {2,}\S.*? {2,}([\d,.]+)", text, re.M)
    check(" ".join(text.split()[4:]), {name: number(cost) for name, cost in table})
    check(*on_page(project))
    if verdict == "move" and not advice.has_several_cuts:
        costs = on_page(project, threshold=str(advice.threshold))[1]
        assert costs["Your cut"] == costs["Advice"]


def test_whatever_the_rows_say_the_results_agree_with_the_advice():
    rng = np.random.default_rng(0)
    for _ in range(300):
        results = [
            CutResult(name=name, threshold=0.1, days=3, cost=cost, tp=1, fp=fp, fn=1, tn=99 - fp)
            for name in ("in_use", "chosen", "advice", "naive")
            for cost, fp in [(rng.uniform(0, 900), rng.integers(5))]
        ]
        saving = rng.uniform(-50, 200)
        advice = Recommendation(advice="move", reason="", saving=saving)
        costs = {each.name: each.cost_per_day for each in as_advised(results, advice)}
        assert costs["in_use"] - costs["advice"] == pytest.approx(saving)
        assert costs["advice"] >= 0
        said = naive_sentence(advice, as_advised(results, advice))
        assert bool(said) == (costs["naive"] < costs["advice"])


def test_no_cut_is_priced_on_the_first_few_reports_after_a_drift(project):
    world = World(rows=6000, change=45, shift=1.5, delay=lognormal(8), settle_days=25)
    write_nights(project, world.draw(52, seed=0), 0, 51)
    project.configure(**world.settings(window_days=14))
    model = project.run(51)
    assert model.nowcast.completeness < 0.25
    text = " ".join(project.verdict().split())
    assert "saving about" in text
    assert "Rows flagged" in text
    assert "Cost a day" not in text
    assert not any(isinstance(block, Stats) for block in WHAT_IF.blocks(scope_of(project)))
    lead = calibration.blocks(scope_of(project))[0].answer
    assert percent(model.nowcast.calibration.base_rate, digits=3) in lead
