"""The verdict leads with the action, and its table can be checked against the rows."""

import re

import polars as pl
import pytest

from cutline.results.advice import Gaps
from cutline.results.status import Nowcast
from cutline.settings import load_settings
from cutline.store.windows import read_verdict
from cutline.text.advice import nowcast_sentence
from cutline.text.units import Units
from cutline.text.verdict import young_days_phrase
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
