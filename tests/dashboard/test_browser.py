"""The dashboard as a reader meets it, in Chromium."""

import re
import shutil
import subprocess
import sys

import polars as pl
import pytest
from playwright.sync_api import expect

import cutline
from cutline.text.format import cut
from cutline_dashboard.pages import PAGES
from tests.dashboard.conftest import MARKUP, served, status_of, visit, watched
from tests.project import Project, day
from tests.servers import free_port

pytestmark = pytest.mark.slow

# The contrast of each element's text with its own background, as WCAG 2 defines it.
CONTRASTS = """elements => elements.map(element => {
    const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(value => value / 255)
        .map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
        .reduce((sum, c, place) => sum + c * [0.2126, 0.7152, 0.0722][place], 0.05);
    const { color, backgroundColor } = getComputedStyle(element);
    const both = [light(color), light(backgroundColor)];
    return Math.max(...both) / Math.min(...both);
})"""


def test_every_page_draws_and_users_text_stays_text(page):
    visit(page, "/data", model="m")
    for each in list(PAGES.values())[1:]:
        page.get_by_role("link", name=each.title, exact=True).click()
        expect(page.locator("nav .current")).to_have_text(each.title)
        if each.path == "/changes":
            expect(page.get_by_role("heading", name="No change is on record.")).to_be_visible()
            continue
        expect(page.locator(".js-plotly-plot .main-svg").first).to_be_visible()
        expect(page.locator(".ag-row").first).to_be_visible()
        assert page.locator("#page img, #page svg a").count() == 0


def test_a_multiple_of_a_cost_column_is_priced_as_that_column_would_be(site, page):
    rows = pl.read_parquet(site.folder / "plain/a.parquet").with_columns(pl.col("amount") * 2)
    doubled = cutline.analyze(rows, cost_fn="amount", cost_fp=1, threshold=0.09).recommended
    headline = visit(page, "/what-if", model="priced")
    for typed in ("2x", "2*amount"):
        page.get_by_label("Cost of a miss").fill(typed)
        expect(page).to_have_url(re.compile(f"cost_fn={re.escape(typed)}"))
        expect(headline).to_contain_text(f"Move from 0.09 to {cut(doubled.threshold)}, saving")
    expect(headline).to_contain_text("EUR a day")


def test_what_is_typed_is_read_as_meant_or_refused_by_its_label(page):
    visit(page, "/what-if", model="m")
    for label, typed, answer in [
        ("Reviews a day", "5%", re.compile(r"At most 250 rows a day \(5%\)")),
        ("Reviews a day", "1,200", "At most 1,200 rows a day"),
        ("Cost of a miss", "1,000", "A miss costs 1,000,"),
        ("Your cut", "7", "Your cut: 7 is outside 0 to 1"),
        ("Your cut", "0.999999", "Is 0.999999 the cut you meant?"),
    ]:
        page.get_by_label(label).fill(typed)
        expect(page.locator("#page")).to_contain_text(answer)
    expect(page.locator(".lead")).to_contain_text('The limit "Reviews a day, at most" holds')
    expect(page.locator("#page")).not_to_contain_text(re.compile("max_flag_rate|cutline apply"))


def test_a_cut_picked_on_the_curve_is_set_against_the_one_in_use(page):
    headline = visit(page, "/what-if", model="m", threshold=0.04)
    expect(headline).to_have_text(
        re.compile(r"Your cut, 0.04, would have cost [\d,]+ a day less than the cut in use, 0.091.")
    )
    expect(page.locator(".stats")).to_contain_text(re.compile("at 0.091,.*at 0.04,"))
    page.locator(".js-plotly-plot .nsewdrag").first.click(position={"x": 900, "y": 99}, force=True)
    expect(headline).to_contain_text("more than the cut in use")
    picked = page.get_by_label("Your cut").input_value()
    expect(headline).to_contain_text(f"Your cut, {picked},")
    expect(page.get_by_text(f"cutline apply m --threshold {picked}")).to_be_visible()


def test_what_if_uses_only_the_days_since_a_retrain(page):
    visit(page, "/what-if", model="retrained", from_=day(22))
    expect(page.locator(".lead")).to_contain_text(f"On 4 settled days, {day(28)} to {day(31)}")


def test_the_boxes_and_the_answer_always_agree(page):
    visit(page, "/what-if", model="m")
    box, lead = page.get_by_label("Cost of a miss"), page.locator(".lead")
    box.fill("3")
    expect(lead).to_contain_text("A miss costs 3,")
    page.get_by_role("link", name="What if").click()
    expect(box).to_have_value("3")
    expect(page).to_have_url(re.compile("cost_fn=3"))
    visit(page, "/what-if", model="m")
    expect(lead).to_contain_text("A miss costs 10,")
    expect(box).to_have_value("")
    visit(page, "/what-if", model="m", cost_fn=4, segment="g=old")
    expect(box).to_have_value("4")
    expect(lead).to_contain_text("A miss costs 4,")
    page.get_by_role("combobox", name="Model").click()
    page.get_by_role("option", name="priced").click()
    expect(lead).to_contain_text("A miss costs its amount")
    expect(box).to_have_value("")


def test_the_segment_and_dates_follow_the_reader(page):
    visit(page, "/what-if", model="m")
    page.get_by_label("From", exact=True).fill(str(day(5)))
    expect(page.locator(".lead")).to_contain_text(f"On 25 settled days, {day(5)}")
    page.get_by_role("combobox", name="Segment").click()
    page.get_by_role("option", name=f"g={MARKUP}").click()
    expect(page.locator("nav .current")).to_have_attribute("href", re.compile("segment=g"))
    page.get_by_role("link", name="Calibration", exact=True).click()
    expect(page.locator("nav .current")).to_have_text("Calibration")
    page.reload()
    expect(page.get_by_role("combobox", name="Segment")).to_have_value(f"g={MARKUP}")
    expect(page.get_by_label("From", exact=True)).to_have_value(str(day(5)))
    page.get_by_label("Pick the last day").click()
    page.get_by_role("button", name="30 March 2026").click()
    expect(page).to_have_url(re.compile(f"to={day(29)}"))


def test_a_past_range_shows_how_things_stood(site, page):
    then = site.daily().filter(model="m", day=day(15)).row(0, named=True)
    headline = visit(page, "/operating-point", model="m", to=day(15))
    expect(headline).to_contain_text(f"As things stood on {day(15)}: Keep 0.091")
    expect(page.locator(".stats")).to_contain_text(f"Advice on {day(15)}{then['recommended']}")
    expect(visit(page, "/segments", model="m", to=day(15))).to_contain_text("As things stood")
    expect(page.get_by_text("0.091, suited every segment")).to_be_visible()
    visit(page, "/operating-point", model="m", from_=day(19))
    expect(page.get_by_text(re.compile("The best cut has fallen from 0.0[89]"))).to_be_visible()


def test_choosing_a_discontinued_segment_leaves_the_others_figures(page):
    tables = []
    for segment in ("all", "g=old"):
        visit(page, "/segments", model="m", segment=segment)
        with page.expect_download() as download:
            page.get_by_text("Download CSV").click()
        tables.append(download.value.path().read_text())
    assert tables[0] == tables[1]
    assert tables[0].startswith("segment,rows,advice")


@pytest.mark.parametrize(
    ("values", "answer"),
    [
        ({"model": "nope"}, "There is no model 'nope'."),
        ({"model": "m", "segment": "g=nope"}, "m has no segment 'g=nope'."),
        ({"model": "m", "to": "2026-02-30"}, "To is '2026-02-30', which is not a date."),
        ({"model": "m", "from": day(9), "to": day(2)}, f"From, {day(9)}, is after To, {day(2)}."),
    ],
)
def test_a_bad_link_shows_nothing_else_in_its_place(page, values, answer):
    expect(visit(page, "/incidents", **values)).to_have_text(answer)
    expect(page.locator("#page button")).to_have_count(0)


def test_an_impossible_date_stays_as_typed(page):
    headline = visit(page, "/data", model="m")
    page.get_by_label("From", exact=True).fill("2026-13-45")
    page.keyboard.press("Tab")
    expect(headline).to_have_text("From is '2026-13-45', which is not a date.")
    expect(page.get_by_label("From", exact=True)).to_have_value("2026-13-45")


def test_dates_never_hide_that_incidents_are_open(site, page):
    number = len(status_of(site, "m").incidents)
    headline = visit(page, "/incidents", model="m", to=day(5))
    expect(headline).to_have_text(re.compile(f"{number} incidents? open now, and none in these"))


def test_acknowledging_and_accepting(site, page):
    visit(page, "/incidents", model="acted")
    page.get_by_placeholder("Note (optional)").first.fill("Asked <b>Ana</b>")
    page.get_by_role("button", name="Acknowledge").first.click()
    expect(page.get_by_text("is acknowledged.")).to_be_visible()
    seen = re.compile(r"Acknowledged [\d-]{10} at \d\d:\d\d UTC: Asked <b>Ana</b>")
    expect(page.get_by_text(seen)).to_be_visible()

    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Accept as the new baseline").click()
    expect(page.locator("button[data-loading]")).to_have_text("Accept as the new baseline")
    expect(page.get_by_text("acted has a new baseline.")).to_be_visible()
    expect(page.get_by_text("a new baseline was accepted").first).to_be_visible()
    expect(page.get_by_text(re.compile("Alerts are"))).to_have_count(0)
    assert "closed" in site.hook.messages[-1]["title"]

    visit(page, "/")
    models = cutline.History(site.config).status().models
    expect(page.locator(".lead")).to_contain_text(f"{sum(len(m.incidents) for m in models)} incid")
    for model in (each for each in models if each.incidents):
        badge = page.locator(f"a.badge[href='/incidents?model={model.model}']")
        expect(badge).to_contain_text(f"{len(model.incidents)} incident")


def test_every_page_says_what_it_waits_for_and_what_the_run_warned_of(page):
    for path in PAGES:
        headline = visit(page, path, model="young")
        expect(page.locator("#page")).to_contain_text(f"in about 27 days, on {day(58)}")
        expect(page.locator("#page")).to_contain_text("otucomes")
        if path == "/incidents":
            expect(headline).to_contain_text("too early to tell")


def test_young_days_show_as_provisional_and_what_if_agrees_with_them(site, page):
    status = status_of(site, "late")
    advice, incident = status.recommended, status.incidents[0]
    assert (advice.advice, advice.provisional, incident.provisional) == ("move", True, True)
    answer = visit(page, "/operating-point", model="late").inner_text()
    assert f"to {cut(advice.threshold)}," in answer
    expect(page.locator(".lead")).to_contain_text("This is provisional")
    drawn = "plot => plot.data.find(line => line.name == 'Provisional advice').y.at(-1)"
    assert page.locator(".js-plotly-plot").first.evaluate(drawn) == advice.threshold
    then = f"As things stood on {day(30)}: Move from"
    expect(visit(page, "/operating-point", model="late", to=day(30))).to_contain_text(then)
    expect(visit(page, "/what-if", model="late")).to_have_text(answer)
    expect(visit(page, "/calibration", model="late")).to_contain_text("understated the risk since")
    visit(page, "/incidents", model="late")
    facts = f"Provisional\nBegan {incident.since}, raised {incident.raised_on}"
    expect(page.locator(".card").first).to_contain_text(facts, use_inner_text=True)
    visit(page, "/data", model="late")
    expect(page.get_by_text(re.compile(r"Positives arrive at [12]\.?\d? times"))).to_be_visible()


def test_every_refused_file_shows_and_bad_rows_follow_their_files(page):
    visit(page, "/data", model="messy")
    expect(page.get_by_role("alert").first).to_contain_text(re.compile("first.csv[^$]*second.csv"))
    for name in ("messy/moved.csv", "messy/deleted.csv (gone since)"):
        expect(page.get_by_role("gridcell", name=name, exact=True)).to_be_visible()


@pytest.mark.parametrize(
    ("model", "path", "words"),
    [
        ("low", "/calibration", "A positive scores lower than a negative"),
        ("low", "/operating-point", "flags scores at or below it"),
        ("low", "/what-if", "Scores at or below the cut are flagged"),
        ("nobody", "/operating-point", "Flagging nobody has been best"),
        ("nobody", "/what-if", "Flag nobody instead of cutting at 0.3"),
        ("m", "/calibration", f"have understated the risk since {day(20)}"),
    ],
)
def test_the_words_suit_the_model(page, model, path, words):
    visit(page, path, model=model)
    expect(page.locator("#page")).to_contain_text(words)


def test_the_daily_table_opens_on_figures_under_plain_headings(page):
    visit(page, "/operating-point", model="m")
    table = page.locator(".grid").first
    expect(table.get_by_role("columnheader", name="Cost following the advice")).to_be_visible()
    expect(table.locator(".ag-row[row-index='0'] [col-id=cost]")).to_have_text(re.compile(r"\d"))


def test_badges_can_be_read_in_both_themes_and_a_phone_needs_no_scrolling(page):
    visit(page, "/")
    for theme in ("dark", "light"):
        page.locator("#theme").click()
        expect(page.locator("html")).to_have_attribute("data-mantine-color-scheme", theme)
        assert min(page.locator(".badge, .notice").evaluate_all(CONTRASTS)) >= 4.5
    page.set_viewport_size({"width": 390, "height": 800})
    visit(page, "/segments", model="m")
    page.get_by_role("columnheader", name="Segment").click()
    expect(page.locator(".ag-row[row-index='0']").first).to_contain_text(MARKUP)
    page.wait_for_function("() => document.documentElement.scrollWidth <= 390")


@pytest.mark.thorough
def test_a_new_run_a_failed_button_and_a_lost_server_all_show(drifted, browser, tmp_path):
    project, port = Project(tmp_path), free_port()
    shutil.copytree(drifted.folder, project.folder, dirs_exist_ok=True)
    with watched(browser) as page:
        with served(project, port=port) as address:
            page.goto(f"{address}/incidents")
            command = [sys.executable, "-m", "cutline", "run", "--as-of", str(day(33))]
            subprocess.run(command, cwd=project.folder, check=True)
            expect(page.locator("#as-of")).to_have_text(f"As of {day(33)}")

            settings = project.config.read_text()
            project.config.write_text("[broken")
            page.get_by_role("button", name="Acknowledge").first.click()
            expect(page.get_by_text("That did not work")).to_be_visible()
            project.config.write_text(settings)
            visit(page, "/what-if", model="m")
            assert page.faults == []
        page.get_by_label("Cost of a miss").fill("3")
        expect(page.get_by_text("The server is not answering")).to_be_visible()
        with served(project, port=port):
            expect(page.locator(".lead")).to_contain_text("A miss costs 3,")
            expect(page.get_by_text("The server is not answering")).to_have_count(0)
