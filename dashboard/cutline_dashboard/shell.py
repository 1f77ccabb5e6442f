"""The frame around every page: navigation, and the controls that the URL remembers."""

from collections.abc import Mapping
from typing import Any

import dash_mantine_components as dmc
from dash import dcc, html

from cutline.results.advice import ALL
from cutline.text.format import cut
from cutline_dashboard.pages import OVERVIEW, PAGES, WHAT_IF, Page
from cutline_dashboard.pages.what_if import CHOICES
from cutline_dashboard.scope import Scope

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
            html.Main([html.Div(id="controls"), html.Div(id="problem"), html.Div(id="page")]),
        ],
        defaultColorScheme="auto",
        theme={"fontFamily": "Inter, system-ui, sans-serif", "defaultRadius": "md"},
    )


def navigation(current: Page, scope: Scope | None) -> list[Any]:
    return [
        dcc.Link(
            page.title,
            href=scope.link(path) if scope else path,
            className="current" if page is current else "",
        )
        for path, page in PAGES.items()
    ]


def controls(page: Page, scope: Scope, values: Mapping[str, str]) -> list[Any]:
    """Each control's id holds the key that it sets in the URL."""
    if page is OVERVIEW:
        return []
    select = {"allowDeselect": False, "searchable": True}
    names = [model.model for model in scope.snapshot.status.models]
    segments = [
        {"value": ALL, "label": "All rows"},
        *({"value": s, "label": s} for s in scope.status.segments),
    ]
    fields = [
        dmc.Select(id={"key": "model"}, label="Model", data=names, value=scope.name, **select),
        dmc.Select(
            id={"key": "segment"},
            label="Segment",
            data=segments,
            value=scope.segment,
            disabled=len(segments) == 1,
            **select,
        ),
        *(
            dmc.DateInput(
                id={"key": key},
                label=key.capitalize(),
                value=day and str(day),
                placeholder=placeholder,
                valueFormat="YYYY-MM-DD",
                maxDate=str(scope.status.last_day or scope.snapshot.status.as_of),
                clearable=True,
                debounce=600,
            )
            for key, day, placeholder in [
                ("from", scope.start, "Recent days"),
                ("to", scope.end, "Latest"),
            ]
        ),
    ]
    if page is WHAT_IF and scope.name in scope.snapshot.models:
        now = {
            name: f"now {value if isinstance(value, str) else cut(value)}"
            for name, value in scope.terms.settings.items()
            if value is not None
        }
        if scope.assumed:
            now["threshold"] = f"assumed {cut(scope.status.threshold)}"
        fields += [
            dmc.NumberInput(
                id={"key": key},
                label=label,
                value=values.get(key, ""),
                placeholder=now.get(key, "not set"),
                hideControls=True,
                debounce=400,
            )
            for key, label in CHOICES.items()
        ]
    return fields
