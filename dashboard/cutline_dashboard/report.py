"""The same blocks as one HTML file that loads nothing from anywhere."""

from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

import jinja2
import polars as pl
from plotly.offline import get_plotlyjs

from cutline.commands.analyze.result import Analysis
from cutline.evaluate.window import Window
from cutline.text.advice import doubt_sentence, saving_sentence
from cutline.text.analysis import cut_rows, findings, segment_rows
from cutline.text.format import amount, count, cut, listed, percent
from cutline.text.units import Units
from cutline.text.verdict import action, assumed_sentence, flagged_side
from cutline_dashboard.blocks import Badge, Block, Chart, IncidentCard, Lead, Notice, Table
from cutline_dashboard.figures.style import CONFIG
from cutline_dashboard.pages import PAGES, calibration, notices, operating_point, overview, what_if
from cutline_dashboard.pages.common import blind_notice, costs_sentence
from cutline_dashboard.scope import Scope
from cutline_dashboard.snapshot import Published

# Day-by-day tables belong in an export, and would bury the findings.
_TABLES = ("confusion", "segments", "challengers", "changes")
# A policy of several cuts has no chart of costs to take a finding from.
_POLICIES = "What each policy would have cost on the same rows."


@dataclass(frozen=True)
class Fold:
    """The rest of one page, closed until its finding is clicked."""

    title: str
    finding: str
    blocks: list[Block]


@dataclass(frozen=True)
class Section:
    """One model's entry in the summary, and the part of the report that it links to."""

    name: str
    badges: list[Badge]
    action: str
    costs: str
    blocks: list[Block] = field(default_factory=list)
    folds: list[Fold] = field(default_factory=list)


def history_report(config: Path, model: str | None) -> str:
    snapshot = Published(config).latest()
    if model is not None:
        snapshot.settings.model_named(model)
    models = [each for each in snapshot.by_attention if model in (None, each.model)]
    opening: list[Block] = [overview.lead(models), *notices.faults(snapshot)]
    opening += [Notice("Warning", text, "attention") for text in snapshot.status.warnings]
    sections = [_section(Scope(snapshot, each)) for each in models]
    return _html(f"As of {snapshot.status.as_of}", opening, sections)


def _section(scope: Scope) -> Section:
    """The advice, its main chart, the open incidents and the tables show. The rest is folded."""
    pages = {page.title: _printed(page.body(scope)) for page in list(PAGES.values())[1:]}
    main, rest = pages["Operating point"][:3], pages.pop("Operating point")[3:]
    shown = [
        *notices.doubts(scope),
        main[0],
        *notices.waiting(scope),
        *notices.warnings(scope),
        *main[1:],
    ]
    folds = [Fold("Costs and savings", _first_title(rest), rest)] if rest else []
    for title, (lead, *body) in pages.items():
        assert isinstance(lead, Lead)
        shown += filter(_always_shown, body)
        if folded := [block for block in body if not _always_shown(block)]:
            finding = (_first_title(folded) or _POLICIES) if title == "What if" else lead.answer
            folds.append(Fold("Other cuts" if title == "What if" else title, finding, folded))
    advised = action(scope.status.recommended, scope.threshold, scope.units)
    spread = saving_sentence(scope.status.recommended, scope.units)
    todo = " ".join([*doubt_sentence(scope.status.diagnosis), advised, *spread])
    costs = [
        costs_sentence(scope.terms, scope.units),
        *assumed_sentence(scope.threshold, scope.assumed),
    ]
    return Section(scope.name, overview.badges(scope), todo, " ".join(costs), shown, folds)


def _printed(page: list[Block]) -> list[Block]:
    return [block for block in page if not isinstance(block, Table) or block.key in _TABLES]


def _always_shown(block: Block) -> bool:
    is_open = isinstance(block, IncidentCard) and not block.incident.closed_on
    return is_open or isinstance(block, Table)


def _first_title(page: list[Block]) -> str:
    return next((f"{block.title}." for block in page if isinstance(block, Chart | Notice)), "")


def analysis_report(result: Analysis, window: Window, name: str) -> str:
    answer, *details = findings(result)
    size = f"{count(result.rows, 'row')}, {result.labelled:,} with an outcome."
    page: list[Block] = [Lead(answer, " ".join([size, *details]))]
    page += [Notice("What was assumed", _assumptions(window))]
    page += [Notice("Warning", warning) for warning in result.warnings]
    if window.blind:
        page.append(blind_notice(result.recommended))
    elif result.labelled:
        page.append(_point_table(result))
        page += [] if window.several else [what_if.cost_chart(window, result.recommended)]
    if result.calibration.auc is not None:
        page += calibration.window_blocks(window, result.calibration)
        page += operating_point.ranking_charts(window, result.calibration)
    if window.advice.curve and not window.blind:
        page += what_if.ratio_charts(window)
    if result.segments:
        header, *rows = segment_rows(result)
        page.append(Table("segments", "Segments", pl.DataFrame(rows, schema=header, orient="row")))
    return _html(name, page, [])


def _assumptions(window: Window) -> str:
    model = window.model
    positive = listed(model.outcomes.positive) or "1, true or yes"
    return (
        f"{costs_sentence(window.terms, Units(model.currency))} Savings are totals over this file "
        f"in those units. A row is flagged when {model.scores.score!r} is "
        f"{flagged_side(model.low_is_positive)} the cut, and is positive when "
        f"{model.scores.label!r} is {positive}."
    )


def _point_table(result: Analysis) -> Table:
    header, *rows = cut_rows(result)
    return Table(
        "confusion",
        "What each cut catches and misses",
        pl.DataFrame(rows, schema=[" ", *header[1:]], orient="row"),
    )


def _html(subject: str, opening: list[Block], sections: list[Section]) -> str:
    folder = files("cutline_dashboard")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"cell": _cell, "kind": lambda block: type(block).__name__}
    return environment.from_string((folder / "report.html").read_text("utf-8")).render(
        subject=subject,
        opening=opening,
        sections=sections,
        css=(folder / "assets" / "cutline.css").read_text("utf-8"),
        plotly=get_plotlyjs(),
        config=CONFIG,
    )


def _cell(value: object, form: str | None) -> str:
    if isinstance(value, float | int):
        if form and form.endswith("g"):
            return cut(value)
        if form and form.endswith("f"):
            return format(value, form)
        return percent(value, digits=3) if form and "%" in form else amount(value)
    return "" if value is None else str(value)
