import os
import shutil
import subprocess
import sys
import urllib.request
from contextlib import contextmanager, suppress

import polars as pl
import pytest
from playwright.sync_api import sync_playwright

from tests.incidents.test_incidents import RIGHT, drifting
from tests.project import Project
from tests.servers import free_port, wait_until

MARKUP = '<img src=x onerror="console.error(1)"><a href="/x">b</a></script>'


@pytest.fixture(scope="module")
def drifted(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("dashboard"))
    segment = pl.when(pl.col("id") % 2 == 0).then(pl.lit(MARKUP)).otherwise(pl.lit("=1+1"))
    project.write("scores/a.parquet", drifting(34).with_columns(g=segment))
    project.configure(**RIGHT, segments=["g"], outcomes={"settle_days": 2})
    project.run(31)
    return project


@contextmanager
def served(project, command="dashboard"):
    port = free_port()
    address = f"http://127.0.0.1:{port}"

    def is_up():
        with suppress(OSError), urllib.request.urlopen(f"{address}/healthz") as response:
            return response.read() == b"ok"

    arguments = [sys.executable, "-m", "cutline", command, "--port", str(port)]
    with subprocess.Popen(arguments, cwd=project.folder) as process:
        try:
            wait_until(is_up)
            yield address
        finally:
            process.terminate()
    assert process.returncode == 0


@pytest.fixture
def page():
    """A page in real Chromium. Any console error, or request to another host, fails the test."""
    chromium = shutil.which("chromium") or os.environ.get("CUTLINE_CHROMIUM")
    if not chromium:
        pytest.skip("chromium is not on the PATH")
    faults = []

    def check(route):
        if route.request.url.startswith(("http://127.0.0.1:", "file:")):
            return route.continue_()
        faults.append(route.request.url)
        return route.abort()

    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=chromium, args=quiet)
        page = browser.new_page()
        page.set_default_timeout(60_000)
        page.route("**/*", check)
        page.on("console", lambda line: faults.append(line.text) if line.type == "error" else None)
        page.on("pageerror", lambda error: faults.append(str(error)))
        yield page
        browser.close()
    assert faults == []
