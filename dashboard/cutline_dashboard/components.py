"""Drawing blocks with Mantine components."""

from collections.abc import Callable
from typing import Any

import dash_ag_grid as dag
import dash_mantine_components as dmc
import polars as pl
from dash import dcc, html

from cutline.text.advice import capital
from cutline_dashboard import blocks
from cutline_dashboard.blocks import Block, Figure
from cutline_dashboard.figures.style import CONFIG

_COLOURS = {"good": "teal", "attention": "yellow", "bad": "red", "quiet": "gray"}
_ROWS_IN_VIEW = 10
_WIDTHS = dict.fromkeys(["diagnosis", "destination"], 195)
_WIDTHS |= dict.fromkeys(
    ["segment", "kind", "started_utc", "sent_utc", "cost_recommended", "recommended"], 170
)


def draw(page: list[Block], download: Callable[[str], str]) -> Any:
    """``download`` gives the address of a table's CSV from its key."""
    return html.Div([_block(block, download) for block in page], className="blocks")


def _block(block: Block, download: Callable[[str], str]) -> Any:
    match block:
        case blocks.Lead():
            detail = (
                dmc.Text(_prose(block.detail), className="soft", mt=6) if block.detail else None
            )
            return html.Div([html.H1(block.answer), detail], className="lead")
        case blocks.Notice():
            variant = "filled" if block.tone == "bad" else "light"
            return dmc.Alert(
                _prose(block.text),
                title=block.title,
                color=_COLOURS[block.tone] + (".9" if block.tone == "bad" else ""),
                variant=variant,
                className="wide",
            )
        case blocks.Stats():
            return html.Div([_card([_stat(stat)]) for stat in block.items], className="stats wide")
        case blocks.Chart():
            return _card(
                [_heading(block.title, block.note), _graph(block.figure)],
                "wide" if block.wide else "half",
            )
        case blocks.Table():
            link = html.A("Download CSV", href=download(block.key), className="download")
            head = dmc.Group(
                [_heading(block.title, block.note), link],
                justify="space-between",
                align="start",
                wrap="nowrap",
            )
            return _card([head, _grid(block)], "wide")
        case blocks.Command():
            return _card([_heading(block.title, ""), dmc.Code(block.text, block=True)], "wide")
        case blocks.ModelCard():
            return _model(block)
        case blocks.IncidentCard():
            return _incident(block)


def _card(children: list[Any], kind: str = "") -> Any:
    return dmc.Paper(children, withBorder=True, radius="md", p="md", className=f"card {kind}")


def _heading(title: str, note: str) -> Any:
    return html.Div(
        [html.H2(title), html.P(_prose(note), className="soft small")], className="heading"
    )


def _prose(text: str) -> list[Any]:
    """Commands between backticks are set as code. Nothing else is markup."""
    return [dmc.Code(part) if place % 2 else part for place, part in enumerate(text.split("`"))]


def _stat(stat: blocks.Stat) -> Any:
    dot = html.Span(className="dot", style={"background": stat.colour}) if stat.colour else None
    return html.Div(
        [
            html.Div([dot, stat.label], className="soft small"),
            html.Div(stat.value, className="figure"),
            html.Div(stat.note, className="soft small"),
        ]
    )


def _graph(figure: Figure, **config: bool) -> Any:
    options: Any = CONFIG | config
    return dcc.Graph(figure=figure, config=options, style={"height": figure["layout"]["height"]})


def _grid(table: blocks.Table) -> Any:
    columns: list[dict[str, Any]] = []
    for name, dtype in table.frame.schema.items():
        column: dict[str, Any] = {
            "field": name,
            "headerName": blocks.heading(name),
            "minWidth": _WIDTHS.get(name, 104 if dtype.is_numeric() else 124),
            "flex": 1,
        }
        if dtype.is_numeric() and columns:
            column["type"] = "rightAligned"
        elif columns:
            column |= {"cellClass": "spaced", "headerClass": "spaced"}
        if form := table.formats.get(name):
            if form == blocks.MONEY:
                form = ",.0f" if (table.frame[name].abs() >= 100).any() else ",.2f"
            column["valueFormatter"] = {
                "function": f"params.value == null ? '' : d3.format('{form}')(params.value)"
            }
        if name in ("message", "file", "reason", "errors", "failure"):
            column |= {"flex": 4, "minWidth": 320, "wrapText": True, "autoHeight": True}
        columns.append(column | {"cellDataType": False})
    rows = table.frame.with_columns(
        pl.col(pl.Date).cast(pl.String),
        pl.col(pl.Boolean).replace_strict({True: "yes", False: "no"}),
    )
    options = {
        "domLayout": "autoHeight",
        "enableCellTextSelection": True,
        "suppressCellFocus": True,
    }
    paging = {
        "pagination": True,
        "paginationPageSize": _ROWS_IN_VIEW,
        "paginationPageSizeSelector": False,
    }
    return dag.AgGrid(
        rowData=rows.to_dicts(),
        columnDefs=columns,
        defaultColDef={"wrapHeaderText": True, "autoHeaderHeight": True},
        dashGridOptions=options | (paging if rows.height > _ROWS_IN_VIEW else {}),
        style={"height": None},
        className="grid",
    )


def _model(card: blocks.ModelCard) -> Any:
    badges = [
        dmc.Badge(text, color=_COLOURS[tone], variant="light", tt="none", size="lg")
        for text, tone in card.badges
    ]
    name = dcc.Link(card.name, href=card.link, className="model-name")
    spark = None
    if card.sparkline:
        spark = html.Div(
            [
                html.Div("Cut and advice over time", className="soft small"),
                _graph(card.sparkline, staticPlot=True),
            ],
            className="spark",
        )
    return _card(
        [
            dmc.Group([name, *badges], gap="xs"),
            dmc.Text(_prose(card.verdict), mt=6),
            html.Div([*map(_stat, card.stats), spark], className="model-stats"),
            html.Div(_prose(capital(card.freshness)), className="soft small"),
        ],
        "wide",
    )


def _incident(card: blocks.IncidentCard) -> Any:
    incident, buttons = card.incident, []
    if not incident.closed_on and not incident.acknowledged_at:
        buttons.append(
            dmc.Button("Acknowledge", id={"acknowledge": incident.id}, variant="default", size="xs")
        )
    if (
        not incident.closed_on
        and incident.topic in ("drift", "gap", "ranking")
        and not incident.part_of
    ):
        question = (
            "Take the present as this model's baseline? That closes its drift and calibration "
            "incidents, and leaves the cut as it is."
        )
        button = dmc.Button("Accept as the new baseline", variant="light", size="xs")
        buttons.append(
            dcc.ConfirmDialogProvider(button, id={"accept": incident.id}, message=question)
        )
    state = dmc.Badge(
        "Closed" if incident.closed_on else "Open",
        color="gray" if incident.closed_on else "red",
        variant="light",
        tt="none",
    )
    return _card(
        [
            dmc.Group([html.H2(f"{incident.id}. {card.title}"), state], gap="xs"),
            html.P(card.facts, className="soft small"),
            dmc.Text(_prose(incident.message), mt=6),
            dmc.Text(f"Note: {incident.note}", fs="italic") if incident.note else None,
            dmc.Group(buttons, mt="sm") if buttons else None,
        ],
        "wide",
    )
