"""The report on a phone, on paper, and in a mail preview that runs no script."""

import re

import pytest
from playwright.sync_api import expect

from cutline_dashboard.report import history_report
from tests.dashboard.conftest import MARKUP, watched

pytestmark = pytest.mark.slow

CLIPPED = """() => [...document.querySelectorAll("main :not(.graph *)")]
    .filter(each => each.checkVisibility() && each.getBoundingClientRect().right > innerWidth
        || each.matches(".card, td") && each.scrollWidth > each.clientWidth + 1)
    .map(each => each.outerHTML.slice(0, 80))"""


@pytest.fixture(scope="module")
def report(drifted, tmp_path_factory):
    file = tmp_path_factory.mktemp("report") / "report.html"
    assert drifted.cli("report", "--output", file).returncode == 0
    return file.as_uri()


def test_the_summary_reads_without_a_script_and_links_to_each_model(site, browser, tmp_path):
    (tmp_path / "report.html").write_text(history_report(site.config, None), encoding="utf-8")
    with watched(browser, java_script_enabled=False) as page:
        page.goto((tmp_path / "report.html").as_uri())
        entry = page.locator(".contents li", has_text="priced")
        expect(entry).to_contain_text("A miss costs its amount, and a false alarm costs 1 EUR.")
        expect(page.locator(".contents li", has_text="nobody").first).to_contain_text(
            "saving about"
        )
        entry.get_by_role("link").click()
        expect(page.locator("section:target .title")).to_contain_text("priced")
        expect(page.locator(".graph:visible")).to_have_count(0)


def test_it_is_short_and_nothing_is_clipped_on_a_phone_or_on_paper(report, browser):
    with watched(browser, viewport={"width": 390, "height": 800}) as page:
        page.goto(report)
        expect(page.locator(".contents")).to_be_in_viewport(ratio=1)
        expect(page.get_by_role("cell", name=f"g={MARKUP}")).to_be_visible()
        assert page.evaluate("document.body.scrollHeight") < 5000
        assert len(re.findall(rb"/Type /Page\b", page.pdf())) <= 4
        page.get_by_text("Calibration.", exact=True).click()
        expect(page.locator("details[open] .main-svg").last).to_be_visible()
        assert page.evaluate(CLIPPED) == page.faults == []


@pytest.mark.slow
def test_an_analysis_is_one_file_too(drifted, browser, tmp_path):
    options = "scores/a.parquet --cost-fn 10 --cost-fp 1 --segment g --report"
    assert drifted.cli("analyze", *options.split(), tmp_path / "report.html").returncode == 0
    with watched(browser, viewport={"width": 390, "height": 800}) as page:
        page.goto((tmp_path / "report.html").as_uri())
        assert page.locator(".js-plotly-plot").count() == page.locator(".graph").count() >= 7
        expect(page.get_by_role("cell", name=f"g={MARKUP}")).to_be_visible()
        assert page.evaluate(CLIPPED) == page.faults == []
