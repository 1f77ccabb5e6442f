import os

import polars as pl
import pytest

import cutline
from tests.incidents.test_incidents import RIGHT, drifting
from tests.project import day, simulated_days
from tests.servers import mail_server


def notifying(project, *urls, **model):
    top = {"notify": {"urls": list(urls), "dashboard_url": "https://cutline.example/"}}
    project.configure(top=top, **RIGHT | model)


def test_a_drift_is_one_message_however_often_it_is_recomputed(project, hook):
    notifying(project, hook.url)
    project.write("scores/a.parquet", drifting())
    for as_of in (19, 22, 22, 29):
        project.run(as_of)
    notifying(project, hook.url, cost_fn=10.5)
    project.run(29)
    [message] = hook.messages
    assert message["title"] == "Cutline: 1 incident opened"
    assert "m: The best cut moved" in message["message"]
    assert "https://cutline.example/incidents?model=m&segment=all" in message["message"]
    notifying(project, hook.url, changes=[{"from": day(30), "threshold": 0.04}])
    project.run(29)
    assert hook.messages[1]["title"] == "Cutline: 1 incident closed"


@pytest.mark.parametrize("has_the_variable", [True, False])
def test_accepting_leaves_no_alert_undelivered(project, hook, monkeypatch, has_the_variable):
    monkeypatch.setenv("HOOK", hook.url)
    notifying(project, "${HOOK}")
    project.write("scores/a.parquet", drifting(24))
    project.run(23)
    with monkeypatch.context() as dashboard:
        if not has_the_variable:
            dashboard.delenv("HOOK")
        cutline.accept("m", project.config)
    assert cutline.History(project.config).status().undelivered == []
    assert len(hook.messages) == 1 + has_the_variable
    project.run(23)
    assert [each["title"].split()[-1] for each in hook.messages] == ["opened", "closed"]


def test_a_backfill_sends_only_what_is_still_open(project, hook):
    notifying(project, hook.url)
    project.write("scores/a.parquet", simulated_days([n for n in range(30) if n != 15], 5))
    project.write("scores/empty.csv", "")
    project.run(29)
    assert project.table("incidents").height == 2
    [message] = hook.messages
    assert "empty.csv" in message["message"]
    assert "No scores" not in message["message"]


def test_what_could_not_be_sent_is_folded_into_the_next_digest(project, hook):
    notifying(project, "${HOOK}", "nonsense://SECRET-TOKEN")
    environment = os.environ | {"HOOK": f"{hook.url}/SECRET-TOKEN", "CUTLINE_DEBUG": "1"}
    project.write("scores/a.parquet", simulated_days(20, 5))
    hook.status = 500
    failed = project.cli("run", "--as-of", day(21), env=environment)
    assert failed.returncode == 1
    status = project.cli("status").stdout
    assert "1 alert not yet delivered to destination 1 (${HOOK}): it answered HTTP 500" in status
    assert "not a URL that Apprise knows" in status
    assert project.table("incidents")["kind"].to_list() == ["data"]

    stored = b"".join(path.read_bytes() for path in project.folder.glob("cutline-data/*.duckdb"))
    assert "SECRET" not in failed.stdout + failed.stderr + status + stored.decode("latin-1")

    hook.status = 200
    notifying(project, "${HOOK}")
    for _ in range(2):
        assert project.cli("run", "--as-of", day(21), env=environment).returncode == 0
    assert [message["path"] for message in hook.messages] == ["/SECRET-TOKEN"]


def test_an_incident_that_closed_while_undelivered_is_told_once_whole(project, hook):
    notifying(project, hook.url)
    project.write("scores/a.parquet", simulated_days(20, 5))
    hook.status = 503
    project.run(21)
    hook.status = 200
    project.write("scores/b.parquet", simulated_days([22], 5))
    project.run(22)
    [message] = hook.messages
    assert "No scores have arrived" in message["message"]
    assert f"It closed on {day(22)}" in message["message"]


def test_a_model_can_have_destinations_of_its_own(project, hook):
    project.write("scores/a.parquet", simulated_days(20, 5))
    notifying(project, f"{hook.url}/team", notify={"urls": [f"{hook.url}/own"]})
    other = '\n[models.b]\ncost_fn = 1\ncost_fp = 1\nscores.path = "scores"\n'
    project.config.write_text(project.config.read_text() + other)
    project.run(21)
    told = {each["path"]: each["message"].split(". ")[1][:2] for each in hook.messages}
    assert told == {"/own": "m:", "/team": "b:"}


def test_a_run_that_cannot_publish_still_tells_someone(project, hook):
    notifying(project, hook.url)
    project.write("cutline-data/history.duckdb", "damaged")
    assert project.cli("run").returncode == 1
    assert hook.messages[0]["title"] == "Cutline: the run failed"


def test_email_keeps_a_segments_markup_as_text(project):
    with mail_server() as (port, received):
        url = f"mailto://127.0.0.1:{port}?from=cutline@example.com&to=team@example.com"
        notifying(project, url, segments=["g"])
        assert project.cli("test-alert").returncode == 0
        rows = simulated_days(20, 200).with_columns(
            g=pl.when(pl.col("id") % 2 == 0).then(pl.lit("<b>x</b>"))
        )
        project.write(
            "scores/a.parquet", rows.filter((pl.col("time") < day(19)) | pl.col("g").is_null())
        )
        project.run(19)
    mails = [mail for _, mail in received]
    assert [mail["Subject"] for mail in mails] == [
        "Cutline: a test message",
        "Cutline: 1 incident opened",
    ]
    assert mails[1].get_content_type() == "text/plain"
    assert "g=<b>x</b>: Volume collapsed" in mails[1].get_content()
