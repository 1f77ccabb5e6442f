"""The same blocks as one HTML file that loads nothing from anywhere."""

from datetime import date
from importlib.resources import files
from pathlib import Path

import jinja2
import polars as pl
from plotly.offline import get_plotlyjs

from cutline.commands.analyze.result import Analysis
from cutline.evaluate.window import Window
from cutline.settings import Model
from cutline.text.advice import capital, cut_label
from cutline.text.analysis import cut_rows, findings, segment_rows
from cutline.text.format import amount, count, listed, percent
from cutline_dashboard import blocks
from cutline_dashboard.blocks import Block, Chart, Lead, Notice, Table
from cutline_dashboard.figures import cuts
from cutline_dashboard.figures.style import CONFIG
from cutline_dashboard.pages import OVERVIEW, PAGES, calibration, overview, what_if
from cutline_dashboard.pages.common import BLIND_NOTICE, warnings
from cutline_dashboard.scope import Scope
from cutline_dashboard.snapshot import Published

# Day-by-day tables belong in an export, and would bury the findings.
_TABLES = ("confusion", "segments")


def history_report(config: Path, model: str | None) -> str:
    snapshot = Published(config).latest()
    if model is not None:
        snapshot.settings.model_named(model)
    scopes = [
        Scope(snapshot, each) for each in snapshot.by_attention if model in (None, each.model)
    ]
    banners = warnings(snapshot)
    summary = OVERVIEW.blocks(scopes[0]) if model is None else [*banners, overview.card(scopes[0])]
    sections = {"Overview": summary}
    for scope in scopes:
        for page in list(PAGES.values())[1:] if scope.status.last_day else ():
            if page.path != "/segments" or scope.model.segments:
                title = "Costs" if page.path == "/what-if" else page.title
                sections[f"{scope.name}: {title}"] = page.blocks(scope)[len(banners) :]
    return _html(f"As of {snapshot.status.as_of}", sections)


def analysis_report(result: Analysis, window: Window, name: str) -> str:
    answer, *details = findings(result)
    size = f"{count(result.rows, 'row')}, {result.labelled:,} with an outcome."
    page: list[Block] = [Lead(answer, " ".join([size, *details]))]
    page += [Notice("What was assumed", _assumptions(window.model))]
    page += [Notice("Warning", warning) for warning in result.warnings]
    if window.blind:
        page.append(BLIND_NOTICE)
    elif result.labelled:
        page += [
            _point_table(result),
            what_if.cost_chart(window, result.recommended, cut_label(window.assumed)),
        ]
    if result.calibration.auc is not None:
        page += calibration.window_blocks(window, result.calibration)
        page += [
            Chart(
                f"The ROC curve has an area of {result.calibration.auc:.3f}", "", cuts.roc(window)
            ),
            Chart(
                f"Average precision is {result.calibration.average_precision:.3f}",
                "",
                cuts.precision_recall(window),
            ),
        ]
    if window.advice.curve and not window.blind:
        page += what_if.ratio_charts(window)
    if result.segments:
        header, *rows = segment_rows(result)
        page.append(Table("segments", "Segments", pl.DataFrame(rows, schema=header, orient="row")))
    return _html(name, {"": page})


def _assumptions(model: Model) -> str:
    names = {"cost_fn": "a miss", "cost_fp": "a false alarm"}
    names |= {"cost_tp": "a caught positive", "cost_tn": "a passed negative"}
    costs = ", ".join(
        f"{names[cell]} costs " + (f"its {cost!r}" if isinstance(cost, str) else f"{cost:,.12g}")
        for cell, cost in model.costs_on(date.min).cells.items()
        if cost
    )
    positive = listed(model.outcomes.positive) or "1, true or yes"
    return (
        f"{capital(costs)}; savings are totals over this file in those units. A row is flagged "
        f"when {model.scores.score!r} is at or {'below' if model.low_is_positive else 'above'} "
        f"the cut, and is positive when {model.scores.label!r} is {positive}."
    )


def _point_table(result: Analysis) -> Table:
    header, *rows = cut_rows(result)
    return Table(
        "confusion",
        "What each cut catches and misses",
        pl.DataFrame(rows, schema=[" ", *header[1:]], orient="row"),
    )


def _html(subject: str, sections: dict[str, list[Block]]) -> str:
    folder = files("cutline_dashboard")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {
        "heading": blocks.heading,
        "cell": _cell,
        "kind": lambda b: type(b).__name__,
    }
    return environment.from_string((folder / "report.html").read_text("utf-8")).render(
        subject=subject,
        sections={
            title: [b for b in page if not isinstance(b, Table) or b.key in _TABLES]
            for title, page in sections.items()
        },
        css=(folder / "assets" / "cutline.css").read_text("utf-8"),
        plotly=get_plotlyjs(),
        config=CONFIG,
    )


def _cell(value: object, form: str | None) -> str:
    if isinstance(value, float | int):
        return percent(value, digits=3) if form and "%" in form else amount(value)
    return "" if value is None else str(value)
