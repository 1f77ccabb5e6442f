"""Each service gets every incident, within its limits, at receivers that stand in for it."""

import hashlib
import re
from urllib.parse import urlsplit

import duckdb
import pytest
import requests
import tomlkit
from typer.testing import CliRunner

from cutline.cli import app
from cutline.runner import running
from cutline.settings import load_settings
from cutline.variables import passwords
from tests.project import day, simulated_days
from tests.servers import mail_server

pytestmark = pytest.mark.slow

PAGERDUTY = "pagerduty://routing@apikey"
DISCORD = f"discord://{'1' * 18}/{'t' * 64}"


@pytest.fixture
def service(hook, monkeypatch):
    """Every HTTP request goes to the receiver on loopback, whatever host it names."""
    send = requests.Session.send

    def to_receiver(session, request, **options):
        address = urlsplit(request.url)._replace(
            scheme="http", netloc=f"127.0.0.1:{hook.server_port}"
        )
        request.url = address.geturl()
        return send(session, request, **options | {"proxies": {}})

    monkeypatch.setattr(requests.Session, "send", to_receiver)
    return hook


def configure(project, urls, names, **own_urls):
    """Models whose scores stop on day 19, so that each has an incident by day 21."""
    project.write("scores/a.parquet", simulated_days(20, 5))
    models = {name: {"cost_fn": 5, "cost_fp": 1, "scores": {"path": "scores"}} for name in names}
    for name, url in own_urls.items():
        models[name]["notify"] = {"urls": [url]}
    notify = {"urls": urls, "dashboard_url": "https://cutline.example"}
    project.config.write_text(tomlkit.dumps({"notify": notify, "models": models}))


def mend(project):
    project.write("scores/b.parquet", simulated_days([22], 5))
    project.run(22)


@pytest.mark.parametrize(
    ("url", "text_of", "limit"),
    [
        (PAGERDUTY, lambda body: body["payload"]["summary"], 1024),
        (DISCORD, lambda body: body["content"], 2000),
        ("json://127.0.0.1/unknown-limit", lambda body: body["message"], 700),
    ],
    ids=["pagerduty", "discord", "webhook"],
)
def test_every_incident_is_told_once_within_the_limit(project, service, url, text_of, limit):
    service.accepts = lambda body: len(text_of(body)) <= limit
    configure(project, [url], ["é" * 1100, *(f"model_{n}_{'x' * 60}" for n in range(7))])
    for _ in range(2):
        project.run(21)
        assert project.last.undelivered == []
    told = re.findall(r"Opened incident (\d+)", " ".join(map(text_of, service.messages)))
    assert sorted(map(int, told)) == list(range(1, 9))
    assert url.startswith("json") or not service.refused


def test_a_message_that_is_refused_holds_up_no_other(project, hook):
    hook.accepts = lambda body: "rude" not in body["message"]
    configure(project, [hook.url], ["rude", "polite"])
    for _ in range(2):
        project.run(21)
    [message] = hook.messages
    assert "polite: No scores" in message["message"]
    assert project.last.undelivered == [
        "1 alert not yet delivered to destination 1 (json): it answered HTTP 400 Bad Request."
    ]


def test_a_slow_webhook_gets_its_digest_once(project, hook):
    hook.delay = 6
    configure(project, [hook.url], ["m"])
    for _ in range(2):
        project.run(21)
    assert len(hook.messages) == 1


def test_a_closing_resolves_its_own_page(project, service):
    configure(project, [PAGERDUTY], ["a", "b"])
    project.run(21)
    mend(project)
    events = [(each["event_action"], each["dedup_key"]) for each in service.messages]
    (_, first), (_, second) = events[:2]
    assert first != second
    assert events == [(act, key) for act in ("trigger", "resolve") for key in (first, second)]
    assert service.messages[0]["payload"]["severity"] == "warning"


def test_a_failure_is_critical_on_pagerduty(project, service):
    project.configure(top={"notify": {"urls": [PAGERDUTY]}})
    project.run()
    project.write("cutline-data/history.duckdb", "damaged")
    assert CliRunner().invoke(app, ["run", "--config", str(project.config)]).exit_code == 1
    assert [each["payload"]["severity"] for each in service.messages] == ["critical"] * 2


@pytest.mark.parametrize("url", ["opsgenie://apikey", "jira://apikey"])
def test_every_message_makes_a_request_and_a_closing_closes(project, service, url):
    configure(project, [url], ["m"])
    options = ["--config", str(project.config)]
    assert CliRunner().invoke(app, ["test-alert", *options]).exit_code == 0
    project.run(21)
    mend(project)
    project.write("cutline-data/history.duckdb", "damaged")
    CliRunner().invoke(app, ["run", *options])
    test, opened, closed, failed = service.messages
    assert (test["message"], failed["message"]) == (
        "Cutline: a test message",
        "Cutline: the run failed",
    )
    assert closed["path"].endswith(f"/alerts/{opened['alias']}/close?identifierType=alias")


def test_two_addresses_on_one_mail_server_stay_apart_after_an_upgrade_too(project):
    with mail_server() as (port, mails):

        def url(name, password="pw"):
            return (
                f"mailto://bot:{password}@127.0.0.1:{port}?from=c@example.com&to={name}@example.com"
            )

        def told():
            found = [(*to, *re.findall(r"(\w): No scores", m.get_content())) for to, m in mails]
            mails.clear()
            return found

        configure(project, [], ["a", "b"], a=url("alice"), b=url("bob"))
        project.run(21)
        assert told() == [("alice@example.com", "a"), ("bob@example.com", "b")]

        # Version 0.1.0 had one key for both, and sent both incidents to the first.
        old_key = hashlib.sha256(b"mailto://botexample.com").hexdigest()[:16]
        with duckdb.connect(project.folder / "cutline-data/history.duckdb") as database:
            database.execute("UPDATE outbox SET destination = ?", [old_key])
        project.run(21)
        assert told() == [("bob@example.com", "b")]

        configure(project, [], ["a", "b"], a=url("alice", "new"), b=url("bob", "new"))
        project.run(21)
        assert told() == []


def test_urls_that_differ_only_in_a_token_are_two_destinations(project, hook):
    configure(project, [hook.url.replace("//", f"//bot:{word}@") for word in "ab"], ["m"])
    project.run(21)
    assert len(hook.messages) == 2


def test_a_closing_is_sent_for_a_model_that_has_left_the_settings(project, hook):
    configure(project, [hook.url], ["old"])
    project.run(21)
    configure(project, [hook.url, f"{hook.url}/never-told"], ["new"])
    with running(load_settings(project.config), "forget") as now:
        now.database.run("UPDATE incident_log SET closed_on = $on, resolution = 'gone'", on=day(21))
    project.run(21)
    assert [each["path"] for each in hook.messages if "Closed" in each["message"]] == ["/"]


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("mailto://bot:pw@host?to=a@example.com", ["pw"]),
        ("mailto://host:25?to=a@example.com", []),
        ("json://${HOST}:${PORT}/x?to=a@b", []),
        ("postgresql://team:a/b#c@host/db", ["a/b#c"]),
        ("postgresql://team:[é]@[::1]:5432/db?sslpassword=x", ["[é]", "x"]),
        ("sc://host:15002/;token=abc;user_id=me", ["abc"]),
        ("team.db", []),
    ],
)
def test_passwords_are_found_and_nothing_else(url, expected):
    assert passwords(url) == expected
