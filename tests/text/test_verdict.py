"""The verdict leads with the action, and its table can be checked against the rows."""

import re

import numpy as np
import polars as pl
import pytest

from cutline.core.arrays import expit
from cutline.results.advice import Gaps
from cutline.results.cuts import CutResult
from cutline.results.status import Nowcast, Standing
from cutline.settings import load_settings
from cutline.store.windows import read_verdict
from cutline.text.advice import nowcast_sentence
from cutline.text.units import Units
from cutline.text.verdict import (
    action,
    capacity_sentence,
    describe_status,
    naive_sentence,
    young_days_phrase,
)
from tests.project import day, simulated_days


def test_the_action_comes_first_and_the_table_starts_from_the_rows(project):
    rows = simulated_days(8, 2000)
    project.write("scores/a.parquet", rows)
    project.configure(threshold=0.3, currency="EUR", window_days=5)
    advice = project.run(7).recommended
    _, _, name, action, *table = project.verdict().splitlines()[:8]
    assert name == "m"
    assert re.fullmatch(
        rf"  Move from 0.3 to {advice.threshold}, saving about \d+ EUR a day.", action
    )
    assert len(set(map(len, table))) == 1
    window = rows.filter(pl.col("time") >= day(3))
    for line, cut in zip(table[1:], (0.3, advice.threshold, 0.5), strict=True):
        flagged, label = window["score"] >= cut, window["label"]
        cost = (10 * (label & ~flagged).sum() + (flagged & ~label).sum()) / 5
        if cut == 0.3:
            in_use = cost
        elif cut == advice.threshold:
            cost = in_use - advice.saving
        assert re.split(" {2,}", line.strip())[1:3] == [str(cut), f"{cost:,.0f} EUR"]


@pytest.mark.parametrize("details", [False, True])
def test_faults_always_show_and_the_evidence_only_on_request(project, details):
    project.write("scores/a.parquet", simulated_days(4, 1000).drop("id"))
    project.write("scores/b.csv", time=day(4), score=["0.2"] * 200 + ["?"], label=0)
    project.write("scores/c.csv", "")
    project.run(6)
    text = " ".join(project.verdict(details).split())
    for fault in ("Error: scores/c.csv", "Open incidents: ", "1 row set aside", "2 days behind"):
        assert fault in text
    assert ("95% interval" in text, "In hindsight" in text) == (details, details)


def test_a_new_currency_restates_nothing(project):
    project.write("scores/a.parquet", simulated_days(2, 1000))
    project.run(1)
    project.configure(currency="$")
    assert project.run(1).warnings == []
    assert project.table("runs")["days_recomputed"].to_list() == [2, 0]
    assert "saving about $" in project.verdict()


def test_the_table_stands_for_all_rows_as_the_saving_does(project):
    rows = simulated_days(10, 10_000)
    project.write(
        "scores/a.parquet", rows.with_columns(pl.when(pl.col("id") % 10 == 0).then("label"))
    )
    project.configure(threshold=0.5, outcomes={"settle_days": 0})
    saving = project.run(9).recommended.saving
    in_use, advised = read_verdict(load_settings(project.config))[1]["m"]
    flagged, label = rows["score"] >= 0.5, rows["label"]
    true = 10 * (label & ~flagged).sum() + (flagged & ~label).sum()
    assert in_use.cost == pytest.approx(true, rel=0.1)
    assert in_use.cost_per_day - advised.cost_per_day == pytest.approx(saving)
    text = " ".join(project.verdict(details=True).split())
    assert "on the 10% of rows that have an outcome" in text


def test_cuts_by_segment_have_a_table_and_a_saving_since_their_change(project):
    rows = simulated_days(8, 2000).with_columns(g=pl.col("id") % 2)
    project.write("scores/a.parquet", rows)
    changes = [{"from": day(4), "thresholds": {"g": {"1": 0.1}}}]
    project.configure(threshold=0.3, thresholds={"g": {"1": 0.4}}, changes=changes)

    def cost(rows, own):
        flagged, label = rows["score"] >= rows["g"] * own + (1 - rows["g"]) * 0.3, rows["label"]
        return 10 * (label & ~flagged).sum() + (flagged & ~label).sum()

    since = rows.filter(pl.col("time") >= day(4))
    assert project.run(7).last_change.saving == pytest.approx(cost(since, 0.4) - cost(since, 0.1))
    text = project.verdict()
    assert re.search(rf"Cut in use +by g +{cost(rows, 0.1) / 8:,.0f} ", text)


@pytest.mark.parametrize(("share", "told"), [(0.6, True), (0.9999, False), (1, False)])
def test_a_share_of_positives_is_given_only_while_some_are_to_come(share, told):
    days = {"first_day": day(0), "last_day": day(21), "since_change": False}
    nowcast = Nowcast(**days, completeness=share, calibration=Gaps())
    for text in (nowcast_sentence(nowcast), young_days_phrase(4, nowcast, Units(gap=7))):
        assert ("%" in text, "settled" in text) == (told, not told)


def result(name, cost, flagged, **more):
    return CutResult(name=name, threshold=0.5, cost=cost, tp=0, fp=flagged, fn=0, tn=900, **more)


@pytest.mark.parametrize(
    ("limit", "flagged", "blamed"),
    [
        ("review.capacity", 20, False),
        ("max_flagged", 5, False),
        ("max_flagged and review.capacity", 20, True),
        ("min_recall", 5, True),
        ("min_recall", 20, False),
    ],
)
def test_a_limit_is_blamed_only_if_the_naive_cut_strains_it(limit, flagged, blamed):
    advice = advised("move", binding_limit=limit)
    [text] = naive_sentence(advice, [result("advice", 9, 10), result("naive", 8, flagged)])
    assert ("a limit" in text) == blamed


def advised(advice, **more):
    return Standing().recommended.model_copy(update={"advice": advice, **more})


def test_reviews_over_the_capacity_are_not_kept_without_a_word():
    said = [
        capacity_sentence(advised("keep"), [result("in_use", 9, 1, **band)], Units())
        for band in ({"reviewed": rows, "capacity": 200} for rows in (200.4, 202))
    ]
    assert said[0] == []
    assert "over the capacity of 200 a day" in said[1][0]


def test_a_forced_move_has_no_price_that_its_interval_cannot_tell_from_nothing():
    saving = {"saving": -0.0987, "saving_low": -178, "saving_high": 171}
    advice = advised("move", threshold=0.2, reason_code="breaks_limit", **saving)
    assert "to 0.2, with no clear change in cost:" in action(advice, 0.1, Units())


def test_young_figures_do_not_hang_on_what_a_thin_hold_out_has_shown(project):
    """Rows from 0.2 up are blocked, and the hold-out has no high score or late positive."""
    rng, rows = np.random.default_rng(0), simulated_days(24, 1000).drop("label")
    score = expit(rng.normal(-3.3, 1.5, rows.height))
    held = (score < 0.48) & (rng.random(rows.height) < 0.04)
    weight = np.where(score < 0.2, 1, np.where(held, 25, 0))
    rows = rows.with_columns(score=score, weight=weight)
    delay = pl.duration(days=pl.Series(rng.integers(0, 10, rows.height)))
    reports = rows.with_columns(at=pl.col("time") + delay, label=rng.random(rows.height) < score)
    reports = reports.filter("label", pl.col("weight") > 0, pl.col("at") <= day(23))
    reports = reports.filter((pl.col("weight") == 1) | (pl.col("time") < day(13)))
    project.write("scores/a.parquet", rows)
    project.write("outcomes/a.parquet", reports["id", "at", "label"])
    late = {"path": "outcomes", "time": "at", "missing": "negative", "settle_days": 10}
    project.configure(threshold=0.2, blocks=True, weight="weight", window_days=8, outcomes=late)
    young = project.run(23).nowcast
    scores = rows.filter(pl.col("time").is_between(young.first_day, young.last_day))["score"]
    status, cuts = read_verdict(load_settings(project.config))
    naive = cuts["m"][-1]
    assert naive.flag_rate == pytest.approx((scores >= 0.5).mean())
    assert young.calibration.base_rate == pytest.approx(scores.mean(), rel=0.1)
    early = {"nowcast": young.model_copy(update={"completeness": 0.3})}
    status = status.model_copy(update={"models": [status.models[0].model_copy(update=early)]})
    rough = {"m": [naive.model_copy(update={"cost": 27_421 * naive.days})]}
    assert " 27,400 " in describe_status(status, rough, {"m": None})
