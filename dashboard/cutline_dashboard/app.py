"""The Dash app. The URL is its only state, so every view can be linked to."""

from datetime import UTC, datetime
from typing import Any
from urllib.parse import parse_qsl, urlencode

import dash
from dash import ALL, Input, Output, State, ctx, no_update
from flask import Flask

import cutline
from cutline.errors import CutlineError, plain_message
from cutline.log import log
from cutline_dashboard import shell
from cutline_dashboard.blocks import Block, Lead, Notice
from cutline_dashboard.components import draw
from cutline_dashboard.pages import OVERVIEW, PAGES
from cutline_dashboard.scope import Scope
from cutline_dashboard.snapshot import Published


def create_app(server: Flask, published: Published) -> dash.Dash:
    # Mantine 3 draws nothing on Dash's default React.
    dash._dash_renderer._set_react_version("19.2.4")  # type: ignore[no-untyped-call]
    app = dash.Dash(
        __name__,
        server=server,  # type: ignore[arg-type]
        title="Cutline",
        update_title="",
        compress=True,
        suppress_callback_exceptions=True,
        add_log_handler=False,
        enable_mcp=False,
    )
    app.layout = shell.layout()
    _show_pages(app, published)
    _take_actions(app, published)
    app.clientside_callback(  # type: ignore[no-untyped-call]
        dash.ClientsideFunction("cutline", "remember"),
        Output("url", "search"),
        Input({"key": ALL}, "value"),
        prevent_initial_call=True,
    )
    return app


def _show_pages(app: dash.Dash, published: Published) -> None:
    @app.callback(
        Output("page", "children"),
        Output("nav", "children"),
        Output("as-of", "children"),
        Output("controls", "children"),
        Output("shown", "data"),
        Input("url", "pathname"),
        Input("url", "search"),
        Input("version", "data"),
        State("shown", "data"),
    )
    def show(path: str, search: str | None, _: str, shown: list[str] | None) -> tuple[Any, ...]:
        page, values = PAGES.get(path, OVERVIEW), dict(parse_qsl((search or "").lstrip("?")))
        try:
            scope = Scope.of(published.latest(), values)
            blocks = page.blocks(scope, values)
        except Exception as error:
            return _failure(error), shell.navigation(page, None), "", [], None
        # Redrawing the controls while someone types in one would take the cursor away.
        same_controls = [page.path, scope.name, *scope.status.segments]
        return (
            draw(
                blocks, lambda key: f"/download/{key}.csv?{urlencode(values | {'page': page.path})}"
            ),
            shell.navigation(page, scope),
            f"As of {scope.snapshot.status.as_of}",
            no_update if shown == same_controls else shell.controls(page, scope, values),
            same_controls,
        )

    @app.callback(
        Output("version", "data"), Input("check", "n_intervals"), State("version", "data")
    )
    def notice_a_new_run(_: int, seen: str | None) -> Any:
        # A history also goes stale by the clock alone.
        version = f"{published.version()} {datetime.now(UTC):%H}"
        return no_update if version == seen else version


def _take_actions(app: dash.Dash, published: Published) -> None:
    @app.callback(
        Output("problem", "children"),
        Output("version", "data", allow_duplicate=True),
        Input({"acknowledge": ALL}, "n_clicks"),
        Input({"accept": ALL}, "submit_n_clicks"),
        prevent_initial_call=True,
    )
    def act(*_: list[int | None]) -> tuple[Any, Any]:
        if not any(trigger["value"] for trigger in ctx.triggered):
            return no_update, no_update
        [(action, number)] = ctx.triggered_id.items()
        try:
            if action == "acknowledge":
                cutline.acknowledge(number, published.settings.file)
            else:
                model = next(i.model for i in published.latest().incidents if i.id == number)
                cutline.accept(model, published.settings.file)
        except Exception as error:
            return draw(
                [Notice("Nothing was changed", plain_message(error), "bad")], str
            ), no_update
        return None, published.version()


def _failure(error: Exception) -> Any:
    if not isinstance(error, CutlineError):
        log.error("A page failed", exc_info=error)
    blocks: list[Block] = [
        Lead(
            "There is nothing to show yet."
            if isinstance(error, CutlineError)
            else "This page failed.",
            plain_message(error),
        )
    ]
    return draw(blocks, str)
