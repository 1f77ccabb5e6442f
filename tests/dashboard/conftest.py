"""One store, one server and one browser, which all the tests here share."""

import os
import re
import shutil
import subprocess
import sys
import urllib.request
from contextlib import contextmanager, suppress
from urllib.parse import urlencode, urlsplit

import polars as pl
import pytest
import tomlkit
from playwright.sync_api import expect, sync_playwright

import cutline
from tests.incidents.test_incidents import RIGHT, drifting
from tests.late import World, lognormal, write_nights
from tests.project import Project, day, simulated_days
from tests.servers import free_port, wait_until, webhook

MARKUP = '<img src=x onerror="console.error(1)"><a href="/x">b</a></script>'
# The browser finds this name on loopback, but treats it as any other insecure site.
PUBLIC_NAME = "cutline.test"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def drifted(tmp_path_factory):
    """A drift on day 20, in a model with three segments of which one ends on day 9."""
    project = Project(tmp_path_factory.mktemp("drifted"))
    segment = (
        pl.when((pl.col("id") % 5 == 0) & (pl.col("time") < day(10)))
        .then(pl.lit("old"))
        .when(pl.col("id") % 2 == 0)
        .then(pl.lit(MARKUP))
        .otherwise(pl.lit("=1+1"))
    )
    project.write("scores/a.parquet", drifting(34).with_columns(g=segment))
    project.configure(**RIGHT, segments=["g"], outcomes={"settle_days": 2})
    project.run(31)
    return project


@pytest.fixture(scope="package")
def site(drifted, tmp_path_factory):
    """The drifted model and some awkward ones, served. Only ``acted`` may be changed by a test."""
    project = Project(tmp_path_factory.mktemp("site"))
    shutil.copytree(drifted.folder, project.folder, dirs_exist_ok=True)
    rows = simulated_days(range(20, 32), 800)
    rows = rows.with_columns(amount=5.0 + pl.col("id") % 11, rank=600 - 50 * pl.col("score").log())
    project.write("plain/a.parquet", rows)
    project.write("young/a.parquet", rows.drop("label").filter(pl.col("time") >= day(28)))
    for name in ("renamed", "deleted"):
        when = day(30 + (name == "deleted"))
        project.write(f"messy/{name}.csv", time=when, score=["0.2"] * 200 + ["?"], label=0)

    world = World(rows=1500, change=22, shift=1.2, delay=lognormal(4, 0.5), settle_days=12)
    write_nights(Project(project.folder / "late"), world.draw(32, seed=0), 0, 31)
    late = world.settings(window_days=8)
    late["outcomes"]["path"] = "late/outcomes"

    def model(path="plain", score="score", **settings):
        return {"cost_fn": 10, "cost_fp": 1, "scores": {"path": path, "score": score}} | settings

    settings = tomlkit.parse(project.config.read_text())
    with webhook() as project.hook:
        notify = {"urls": [project.hook.url], "dashboard_url": "https://team.example/"}
        settings["models"] |= {
            "acted": model("scores", **RIGHT, notify=notify),
            "priced": model(cost_fn="amount", threshold=0.09, currency="EUR"),
            "low": model(score="rank", score_kind="rank", low_is_positive=True, threshold=700),
            "nobody": model(cost_fp=10_000, threshold=0.3),
            "retrained": model(threshold=0.5, changes=[{"from": day(28), "retrained": True}]),
            "young": model("young", outcomes={"path": "otucomes", "settle_days": 30}),
            "late": model("late/scores", **late),
            "messy": model("messy"),
        }
        project.config.write_text(tomlkit.dumps(settings))
        project.run(31)
        (project.folder / "messy/renamed.csv").rename(project.folder / "messy/moved.csv")
        (project.folder / "messy/deleted.csv").unlink()
        for name in ("first", "second"):
            project.write(f"messy/{name}.csv", f"{name},other\n1,2\n")
        project.run(31)
        with served(project) as project.address:
            yield project


def status_of(project, name):
    return next(m for m in cutline.History(project.config).status().models if m.model == name)


@contextmanager
def served(project, command="dashboard", port=None):
    port = port or free_port()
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


@pytest.fixture(scope="package")
def browser():
    chromium = shutil.which("chromium") or os.environ.get("CUTLINE_CHROMIUM")
    if not chromium:
        pytest.skip("chromium is not on the PATH")
    arguments = [
        "--disable-background-networking",
        "--disable-component-update",
        "--no-proxy-server",
        f"--host-resolver-rules=MAP {PUBLIC_NAME} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=arguments)
        yield browser
        browser.close()


@contextmanager
def watched(browser, **options):
    """A tab whose ``faults`` are its console errors and its requests to any other host."""
    tab = browser.new_page(**options)
    tab.faults = []

    def check(request):
        if urlsplit(request.url).hostname not in (None, "127.0.0.1", PUBLIC_NAME):
            tab.faults.append(request.url)

    tab.on("request", check)
    tab.on("console", lambda line: tab.faults.append(line.text) if line.type == "error" else None)
    tab.on("pageerror", lambda error: tab.faults.append(str(error)))
    try:
        yield tab
    finally:
        tab.close()


@pytest.fixture(scope="package")
def loaded(site, browser):
    with watched(browser) as tab:
        tab.goto(site.address)
        expect(tab.locator("h1")).to_be_visible()
        yield tab


@pytest.fixture
def page(loaded):
    """The site in a tab that has loaded it already, as loading takes longer than most tests."""
    loaded.faults.clear()
    loaded.set_viewport_size({"width": 1280, "height": 900})
    yield loaded
    assert loaded.faults == []


def visit(page, path, **values):
    """Go to a link as the back button does, and wait until its page is drawn."""
    query = urlencode({key.rstrip("_"): value for key, value in values.items()})
    go = "url => { history.pushState({}, '', url); dispatchEvent(new PopStateEvent('popstate')) }"
    link = f"{path}?{query}".rstrip("?")
    page.evaluate(go, link)
    if "model" in values:
        expect(page.locator("nav .current")).to_have_attribute("href", link)
    expect(page.locator("nav .current")).to_have_attribute("href", re.compile(rf"^{path}(\?|$)"))
    return page.locator("h1")
