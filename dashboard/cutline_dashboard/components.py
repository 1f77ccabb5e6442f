"""Drawing blocks with Mantine components."""

from collections.abc import Callable
from typing import Any

import dash_ag_grid as dag
import dash_mantine_components as dmc
from dash import dcc, html

from cutline.results.status import Incident
from cutline.text.advice import capital
from cutline_dashboard import blocks
from cutline_dashboard.blocks import Block, Figure
from cutline_dashboard.figures.style import CONFIG

_ROWS_IN_VIEW = 10
_WIDTHS = dict.fromkeys(["diagnosis", "destination"], 195)
_WIDTHS |= dict.fromkeys(["segment", "started_utc", "sent_utc"], 170)
_WIDTHS |= {"id": 80, "kind": 140}
_WIDTHS |= dict.fromkeys(["mcb", "dsc"], 124)
_PROSE = ("message", "file", "reason", "unsettled_reason", "failure")
_ACCEPT_QUESTION = (
    "Take the present as this model's baseline? That closes its drift and calibration incidents, "
    "and leaves the cut as it is."
)


def draw(page: list[Block], download: Callable[[str], str]) -> Any:
    """``download`` gives the address of a table's CSV from its key."""
    return html.Div([_block(block, download) for block in page], className="blocks")


def _block(block: Block, download: Callable[[str], str]) -> Any:
    match block:
        case blocks.Lead():
            detail = html.P(_prose(block.detail), className="soft") if block.detail else None
            return html.Div([html.H1(block.answer), detail], className="lead")
        case blocks.Notice():
            return _notice(block)
        case blocks.Stats():
            return html.Div([_card([_stat(stat)]) for stat in block.items], className="stats wide")
        case blocks.Chart():
            note = block.note + (" Click the curve to try a cut." if block.picks else "")
            graph = _graph(block.figure, picks=block.picks)
            return _card([_heading(block.title, note), graph], "wide" if block.wide else "half")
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


def _notice(notice: blocks.Notice) -> Any:
    parts = [html.H2(notice.title), html.P(_prose(notice.text))]
    role = "alert" if notice.tone == "bad" else "note"
    return html.Div(parts, className=f"notice {notice.tone}", role=role)


def _badge(badge: blocks.Badge) -> Any:
    kind = f"badge {badge.tone}"
    if badge.link:
        return dcc.Link(badge.text, href=badge.link, className=kind)
    return html.Span(badge.text, className=kind)


def _heading(title: str, note: str) -> Any:
    return html.Div(
        [html.H2(title), html.P(_prose(note), className="soft small")], className="heading"
    )


def _prose(text: str) -> list[Any]:
    """Commands between backticks are set as code. Nothing else is markup."""
    return [html.Code(part) if place % 2 else part for place, part in enumerate(text.split("`"))]


def _stat(stat: blocks.Stat) -> Any:
    dot = html.Span(className="dot", style={"background": stat.colour}) if stat.colour else None
    return html.Div(
        [
            html.Div([dot, stat.label], className="soft small"),
            html.Div(stat.value, className="figure"),
            html.Div(stat.note, className="soft small"),
        ]
    )


def _graph(figure: Figure, picks: str = "", **config: bool) -> Any:
    options: Any = {"config": CONFIG | config} | ({"id": {"picks": picks}} if picks else {})
    return dcc.Graph(figure=figure, style={"height": figure["layout"]["height"]}, **options)


def _grid(table: blocks.Table) -> Any:
    columns: list[dict[str, Any]] = []
    for name, dtype in table.frame.schema.items():
        column: dict[str, Any] = {
            "field": name,
            "headerName": table.heading(name),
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
        if name in _PROSE:
            column |= {
                "flex": 4,
                "minWidth": 380 if name == "message" else 220,
                "wrapText": True,
                "autoHeight": True,
            }
        columns.append(column | {"cellDataType": False})
    rows = table.shown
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
            dmc.Group([name, *map(_badge, card.badges)], gap="xs"),
            html.P(_prose(card.verdict), className="verdict"),
            html.P(card.incidents, className="soft") if card.incidents else None,
            *map(_notice, card.notices),
            html.Div([*map(_stat, card.stats), spark], className="model-stats"),
            html.Div(_prose(capital(card.freshness)), className="soft small"),
        ],
        "wide",
    )


def _incident(card: blocks.IncidentCard) -> Any:
    incident, seen = card.incident, card.acknowledgement
    return _card(
        [
            dmc.Group(
                [html.H2(f"{incident.id}. {card.title}"), *map(_badge, card.badges)], gap="xs"
            ),
            html.P(card.facts, className="soft small"),
            html.P(_prose(incident.message), className="message"),
            html.P(seen, className="acknowledged") if seen else None,
            None if incident.closed_on else dmc.Group(_actions(incident), mt="sm", gap="xs"),
        ],
        "wide",
    )


def _actions(incident: Incident) -> list[Any]:
    """Each id has the incident's number, which pairs a button with its note in the callbacks."""

    def part(name: str) -> dict[str, object]:
        return {"part": name, "incident": incident.id}

    label = {"aria-label": f"Note on incident {incident.id}", "placeholder": "Note (optional)"}
    verb = "Save note" if incident.acknowledged_at else "Acknowledge"
    actions = [
        dmc.TextInput(id=part("note"), value="", size="xs", className="note", **label),
        dmc.Button(verb, id=part("acknowledge"), variant="default", size="xs"),
    ]
    if incident.topic in ("drift", "gap", "ranking", "losses") and not incident.part_of:
        accept = "Accept as the new baseline"
        actions += [
            dmc.Button(accept, id=part("accept"), variant="default", size="xs"),
            dcc.ConfirmDialog(id=part("confirm"), message=_ACCEPT_QUESTION),
        ]
    return actions
