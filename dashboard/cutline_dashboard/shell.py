"""The frame around every page: navigation, and the controls that the URL remembers."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

import dash_mantine_components as dmc
from dash import dcc, html

from cutline.results.advice import ALL
from cutline.text.format import cut
from cutline_dashboard.choices import labels
from cutline_dashboard.pages import OVERVIEW, PAGES, WHAT_IF, Page
from cutline_dashboard.scope import Scope
from cutline_dashboard.snapshot import Snapshot

# The values that follow a reader from page to page.
_SHARED = ("model", "segment", "from", "to")
_SECONDS_BETWEEN_CHECKS = 10


def layout() -> Any:
    toggle = dmc.ColorSchemeToggle(
        lightIcon="\u263e",
        darkIcon="\u2600",
        color="gray",
        size="lg",
        id="theme",
        **{"aria-label": "Light or dark"},
    )
    header = html.Header(
        [
            dcc.Link("Cutline", href="/", className="brand"),
            html.Nav(id="nav"),
            html.Span(id="as-of", className="soft small"),
            toggle,
        ]
    )
    return dmc.MantineProvider(
        [
            dcc.Location(id="url", refresh=False),
            dcc.Store(id="version"),
            dcc.Store(id="shown"),
            dcc.Interval(id="check", interval=1000 * _SECONDS_BETWEEN_CHECKS),
            header,
            html.Main([html.Div(id="controls"), html.Div(id="page")]),
            dmc.NotificationContainer(id="outcome"),
        ],
        defaultColorScheme="auto",
        theme={"fontFamily": "Inter, system-ui, sans-serif", "defaultRadius": "md"},
    )


def navigation(current: Page, values: Mapping[str, str]) -> list[Any]:
    shared = {key: text for key, text in values.items() if key in _SHARED}
    return [
        dcc.Link(
            page.title,
            href=f"{path}?{urlencode(values if page is current else shared)}".rstrip("?"),
            className="current" if page is current else "",
        )
        for path, page in PAGES.items()
    ]


def controls(page: Page, snapshot: Snapshot, values: Mapping[str, str]) -> list[Any]:
    """Each control's id holds its key in the URL, and it shows the URL's text, valid or not."""
    if page is OVERVIEW:
        return []
    model, segment = snapshot.model_for(values), values.get("segment") or ALL
    segments = {ALL: "All rows"} | {name: name for name in (model.segments if model else ())}
    day = str((model and model.last_day) or snapshot.status.as_of)
    fields = [
        _select("model", {m.model: m.model for m in snapshot.status.models}, model and model.model),
        _select("segment", segments, segment if segment in segments else None),
        _box("from", "From", "Recent days", values, rightSection=_calendar("from", day)),
        _box("to", "To", "Latest", values, rightSection=_calendar("to", day)),
    ]
    if page is WHAT_IF and model:
        scope = Scope(snapshot, model)
        now = {
            name: f"now {value if isinstance(value, str) else cut(value)}"
            for name, value in scope.terms.settings.items()
            if isinstance(value, str | float)
        }
        hints = {name: f"{now[name]}; try 2x" for name in ("cost_fn", "cost_fp")}
        hints["threshold"] = (
            f"assumed {cut(scope.threshold)}" if scope.assumed else now.get("threshold", "not set")
        )
        hints["capacity"] = "such as 500, or 5%"
        fields += [
            _box(key, label, hints[key], values) for key, label in labels(scope.units).items()
        ]
    return fields


def _select(key: str, options: dict[str, str], value: Any) -> Any:
    return dmc.Select(
        id={"key": key},
        label=key.capitalize(),
        data=[{"value": name, "label": label} for name, label in options.items()],
        value=value,
        placeholder="Choose one",
        disabled=key == "segment" and list(options) == [value],
        allowDeselect=False,
        searchable=True,
    )


def _box(key: str, label: str, hint: str, values: Mapping[str, str], **options: Any) -> Any:
    """Boxes take any text. One for numbers or dates would silently drop what it cannot read."""
    text = values.get(key, "")
    return dmc.TextInput(
        id={"key": key}, label=label, value=text, placeholder=hint, debounce=500, **options
    )


def _calendar(key: str, latest: str) -> Any:
    """A button that opens a calendar, whose choice goes into the box with this key."""
    label = {"aria-label": f"Pick the {'first' if key == 'from' else 'last'} day"}
    button = dmc.ActionIcon("\u25be", variant="subtle", color="gray", **label)
    picker = dmc.DatePicker(id={"calendar": key}, defaultDate=latest)
    return dmc.Popover(
        [dmc.PopoverTarget(button), dmc.PopoverDropdown(picker)], position="bottom-end"
    )
