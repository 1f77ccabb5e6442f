"""The record of changes, and the policy that is served."""

import json
from datetime import UTC, datetime

import polars as pl
import pytest

import cutline
from cutline.settings import Model
from cutline.text.dated_change import what_changed
from cutline_dashboard.server import create_server
from tests.project import day, simulated_days


def cost(rows, cut):
    flagged = rows["score"] >= cut
    return (flagged & ~rows["label"]).sum() + 10 * (~flagged & rows["label"]).sum()


def test_a_change_keeps_who_why_the_advice_and_its_saving(project):
    rows = simulated_days(20, 1500)
    project.configure(threshold=0.5)
    project.write("scores/a.parquet", rows)
    advice = project.run(9).recommended
    note = 'Costs ${HOME} and "more"\nthan it should'
    cutline.apply("m", project.config, start=day(10), by="Zoë", note=note)
    project.run(14)
    assert not project.run(19).warnings
    [change] = project.table("changes").to_dicts()
    since = rows.filter(pl.col("time") >= day(10))
    assert (change["from"], change["by"], change["note"]) == (day(10), "Zoë", note)
    assert change["what"] == f"threshold from 0.5 to {advice.threshold:g}"
    assert (change["advice"], change["recommended"]) == ("move", advice.threshold)
    assert change["saving"] == pytest.approx(cost(since, 0.5) - cost(since, advice.threshold))
    assert (change["settled_days"], change["backdated"]) == (10, True)
    assert abs(datetime.now(UTC).replace(tzinfo=None) - change["recorded_at"]).seconds < 600


def test_a_change_lists_only_what_it_alters():
    changes = [{"from": day(1), "threshold": 0.14, "cost_fn": 20}, {"from": day(2), "cost_fp": 1}]
    model = Model(cost_fn=10, cost_fp=1, threshold=0.14, changes=changes, scores={"path": "-"})
    said = [what_changed(model, change) for change in model.changes]
    assert said == ["cost_fn from 10 to 20", "no change"]


@pytest.mark.parametrize(("start", "backdated"), [(30, False), (25, True)])
def test_backdating_leaves_the_dates_of_incidents(project, start, backdated):
    project.configure(threshold=0.5)
    project.write("scores/a.parquet", simulated_days(32, 1500))
    [opened] = project.run(29).incidents
    assert opened.opened_on < day(25)
    project.configure(threshold=0.5, changes=[{"from": day(start), "threshold": 0.09}])
    project.run(30)
    project.run(31)
    [after] = project.table("incidents").to_dicts()
    assert (after["raised_on"], after["closed_on"]) == (opened.raised_on, day(30))
    assert project.table("changes")["backdated"].to_list() == [backdated]


def test_the_served_policy_gives_cutlines_own_decisions(project):
    rows = simulated_days(2, 2000).with_columns(country=pl.Series(["DE", "BR", "US", "US"] * 1000))
    project.write("scores/a.parquet", rows)
    project.configure(threshold=0.5, segments="country", review={"threshold": 0.05, "cost": 1})
    cutline.apply("m", project.config, threshold=0.2, segment="country=DE", start=day(0), by="Al")
    policy = json.loads(project.cli("policy", "m").stdout)

    def decide(row):
        [(column, cuts)] = policy["thresholds"].items()
        score, cut = row[policy["score"]], cuts.get(row[column], policy["threshold"])
        return "flag" if score >= cut else "review" if score >= policy["review_threshold"] else ""

    actions = [decide(row) for row in rows.to_dicts()]
    project.run(1)
    daily = project.daily()
    assert actions.count("flag") == (daily["tp"] + daily["fp"]).sum()
    assert actions.count("review") == daily["reviewed"].sum()
    assert (policy["from"], policy["by"]) == (str(day(0)), "Al")
    assert cutline.policy("m", project.config, on=day(-1)).thresholds is None


def test_the_endpoint_needs_the_login_and_follows_apply_with_no_run(project, monkeypatch):
    monkeypatch.setenv("CUTLINE_PASSWORD", "open sesame")
    client, login = create_server(project.config, "127.0.0.1").test_client(), ("", "open sesame")
    assert client.get("/api/policy/m").status_code == 401
    assert client.get("/api/policy/other", auth=login).status_code == 404
    assert client.get("/api/policy/m", auth=login).json["threshold"] is None
    cutline.apply("m", project.config, threshold=0.3, note="why")
    served = client.get("/api/policy/m", auth=login).json
    assert (served["threshold"], served["note"]) == (0.3, "why")


def test_the_version_is_printed(project):
    assert project.cli("--version").stdout.startswith("cutline 0.")
