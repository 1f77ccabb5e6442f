"""A short tour in Firefox. Playwright cannot drive a stock build, so this speaks Marionette."""

import json
import shutil
import socket
import subprocess
from contextlib import suppress

import pytest

from cutline_dashboard.pages import PAGES
from cutline_dashboard.report import history_report
from tests.servers import free_port, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def firefox(tmp_path):
    """A function that sends one WebDriver command, and returns its value."""
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        pytest.skip("Firefox is not on the PATH")
    port = free_port()
    preferences = {"marionette.port": port, "network.dns.disabled": True, "network.proxy.type": 0}
    lines = (f'user_pref("{name}", {json.dumps(value)});' for name, value in preferences.items())
    (tmp_path / "user.js").write_text("\n".join(lines))

    def connect():
        with suppress(OSError):
            return socket.create_connection(("127.0.0.1", port), timeout=90)

    def receive():
        size = b"".join(iter(lambda: stream.read(1) or b":", b":"))
        return json.loads(stream.read(int(size)))

    def send(command, **values):
        message = json.dumps([0, 0, f"WebDriver:{command}", values]).encode()
        connection.sendall(b"%d:%s" % (len(message), message))
        _, _, error, result = receive()
        assert error is None, error
        return result.get("value")

    command = [program, "--headless", "--marionette", "--profile", tmp_path]
    with subprocess.Popen(command) as process:
        try:
            with wait_until(connect) as connection, connection.makefile("rb") as stream:
                receive()
                send("NewSession")
                yield send
        finally:
            process.terminate()


@pytest.mark.thorough
def test_pages_boxes_and_the_report_work(site, firefox, tmp_path):
    def find(selector, text=""):
        script = (
            "return [...document.querySelectorAll(arguments[0])]"
            ".find(each => each.textContent.includes(arguments[1]))"
        )
        found = wait_until(lambda: firefox("ExecuteScript", script=script, args=[selector, text]))
        return next(iter(found.values()))

    firefox("Navigate", url=f"{site.address}/what-if?model=m")
    firefox("ElementSendKeys", id=find("input[id*=cost_fn]"), text="2x")
    find(".lead", "A miss costs 20,")
    for page in PAGES.values():
        firefox("ElementClick", id=find("nav a", page.title))
        find("nav .current", page.title)
        find(".lead" if page.path == "/changes" else ".js-plotly-plot .main-svg")
    (tmp_path / "report.html").write_text(history_report(site.config, "m"), encoding="utf-8")
    firefox("Navigate", url=(tmp_path / "report.html").as_uri())
    assert find(".graph .main-svg")
