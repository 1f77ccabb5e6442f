import urllib.request

import pytest
from prometheus_client.parser import text_string_to_metric_families

from cutline.errors import UsageError
from cutline_dashboard.server import create_server
from tests.dashboard.conftest import served
from tests.project import simulated_days
from tests.servers import wait_until


def client(project, host="127.0.0.1"):
    return create_server(project.config, host).test_client()


def test_only_its_own_host_names_and_pages_are_served(drifted):
    site = client(drifted)
    assert site.get("/data").status_code == 200
    assert site.get("/nope").status_code == 404
    assert site.get("/", headers={"Host": "elsewhere.example"}).status_code == 400
    assert site.get("/healthz", headers={"Host": "elsewhere.example"}).text == "ok"


def test_a_models_own_address_and_a_bare_one_are_answered(project):
    project.configure(notify={"dashboard_url": "https://Team.example:8443/"})
    for host in ("team.example:8443", "10.2.0.7:8050", "[fd00::7]:8050"):
        assert client(project).get("/metrics", headers={"Host": host}).status_code == 200


@pytest.mark.parametrize(
    "header",
    [
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
        {"Origin": "http://elsewhere.example", "X-Cutline-Origin": "http://localhost"},
    ],
)
def test_writes_from_other_sites_are_refused(drifted, header):
    assert (
        client(drifted).post("/_dash-update-component", json={}, headers=header).status_code == 403
    )


def test_another_address_needs_a_password_or_a_proxy(project, monkeypatch):
    with pytest.raises(UsageError, match="CUTLINE_PASSWORD"):
        client(project, "0.0.0.0")
    project.configure(top={"dashboard": {"proxy_login": True, "hosts": ["cutline.example"]}})
    assert (
        client(project, "0.0.0.0").get("/", headers={"Host": "cutline.example"}).status_code == 200
    )
    monkeypatch.setenv("CUTLINE_PASSWORD", "s3cret")
    site = client(project, "0.0.0.0")
    for path in ("/", "/metrics", "/_dash-layout"):
        codes = [
            site.get(path, auth=auth).status_code for auth in (None, ("a", "no"), ("a", "s3cret"))
        ]
        assert codes == [401, 401, 200]


def test_responses_are_compressed_and_carry_security_headers(drifted):
    headers = client(drifted).get("/", headers={"Accept-Encoding": "gzip"}).headers
    assert headers["Content-Encoding"] == "gzip"
    assert "default-src 'self'" in headers["Content-Security-Policy"]
    assert headers["X-Content-Type-Options"] == "nosniff"


def test_metrics(drifted):
    families = text_string_to_metric_families(client(drifted).get("/metrics").text)
    found = {(s.name, s.labels.get("kind")): s.value for family in families for s in family.samples}
    advice = drifted.last.models[0].recommended
    assert found["cutline_recommended_threshold", None] == advice.threshold
    assert found["cutline_excess_cost_per_day", None] == advice.saving
    assert found["cutline_open_incidents", "threshold_drift"] == 1
    assert (
        found["cutline_last_success_timestamp_seconds", None]
        == drifted.last.last_run_at.timestamp()
    )


def test_serve_runs_the_overdue_job_and_shows_it(project):
    project.write("scores/a.csv", simulated_days(2, 5))

    def published():
        with urllib.request.urlopen(f"{address}/metrics") as response:
            return b'cutline_threshold{model="m"} 0.5' in response.read()

    with served(project, "serve") as address:
        assert wait_until(published)
