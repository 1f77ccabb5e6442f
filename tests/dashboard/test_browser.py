import re
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from cutline_dashboard.pages import PAGES
from tests.dashboard.conftest import MARKUP, served
from tests.project import Project, day

expect.set_options(timeout=60_000)


@pytest.fixture
def site(drifted, tmp_path):
    """Ask for this before ``page``, so that the browser closes before the server does."""
    project = Project(tmp_path / "copy")
    shutil.copytree(drifted.folder, project.folder, dirs_exist_ok=True)
    with served(project) as project.address:
        yield project


def test_every_page_draws_while_a_run_publishes(site, page):
    page.goto(site.address)
    expect(page.locator("h1")).to_have_text("Move the cut on m.")
    command = [sys.executable, "-m", "cutline", "run", "--as-of", str(day(33))]
    with subprocess.Popen(command, cwd=site.folder) as run:
        for each in list(PAGES.values())[1:]:
            page.get_by_role("link", name=each.title, exact=True).click()
            expect(page.locator("nav .current")).to_have_text(each.title)
            expect(page.locator(".js-plotly-plot .main-svg").first).to_be_visible()
            expect(page.locator(".ag-row").first).to_be_visible()
            assert page.locator("#page img, #page svg a").count() == 0
    assert run.returncode == 0
    expect(page.locator("#as-of")).to_have_text(f"As of {day(33)}")


def test_controls_live_in_the_url(site, page):
    page.goto(f"{site.address}/what-if")
    page.get_by_label("Cost of a miss").fill("1")
    expect(page.locator("h1")).to_contain_text(re.compile(r"Move from 0.091 to 0\.[23]"))
    expect(page.get_by_text("cutline apply m --cost-fn 1.0 --threshold")).to_be_visible()
    page.get_by_label("Reviews a day").fill("50")
    expect(page.get_by_text("max_flag_rate holds the advice back")).to_be_visible()
    page.get_by_label("Your cut").fill("7")
    expect(page.get_by_text("outside 0 to 1")).to_be_visible()
    page.get_by_label("Your cut").fill("")
    page.get_by_label("From", exact=True).fill(str(day(5)))
    expect(page.get_by_text(f"On 25 settled days, {day(5)}")).to_be_visible()
    page.get_by_role("combobox", name="Segment").click()
    page.get_by_role("option", name=f"g={MARKUP}").click()
    expect(page.locator("nav .current")).to_have_attribute("href", re.compile("segment=g"))
    page.get_by_role("link", name="Calibration", exact=True).click()
    expect(page.locator("nav .current")).to_have_text("Calibration")
    page.reload()
    expect(page.get_by_role("combobox", name="Segment")).to_have_value(f"g={MARKUP}")
    expect(page.get_by_label("From", exact=True)).to_have_value(str(day(5)))


def test_sorting_downloading_theme_and_phone_width(site, page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{site.address}/segments")
    page.get_by_role("columnheader", name="Segment").click()
    expect(page.locator(".ag-row[row-index='0']").first).to_contain_text(MARKUP)
    with page.expect_download() as download:
        page.get_by_text("Download CSV").click()
    assert download.value.path().read_text().startswith("segment,rows,advice")
    page.locator("#theme").click()
    expect(page.locator("html")).to_have_attribute("data-mantine-color-scheme", "dark")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_acknowledging_and_accepting(site, page):
    page.goto(f"{site.address}/incidents")
    page.get_by_role("button", name="Acknowledge").first.click()
    expect(page.get_by_text(re.compile("threshold_drift, opened .*, acknowledged"))).to_be_visible()
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Accept as the new baseline").click()
    expect(
        page.get_by_text(re.compile("threshold_drift, .* a new baseline was accepted"))
    ).to_be_visible()
    assert site.table("incidents")["acknowledged_at"].count() == 1


@pytest.mark.parametrize(
    "command",
    [
        ["report", "--output"],
        [
            "analyze",
            "scores/a.parquet",
            "--cost-fn",
            10,
            "--cost-fp",
            1,
            "--segment",
            "g",
            "--report",
        ],
    ],
)
def test_a_report_is_one_file(page, drifted, tmp_path, command):
    assert drifted.cli(*command, tmp_path / "report.html").returncode == 0
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator(".js-plotly-plot").count() == page.locator(".graph").count() >= 7
    expect(page.get_by_role("cell", name=f"g={MARKUP}")).to_be_visible()
