"""The Dash app. The URL is its only state, so every view can be linked to."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any
from urllib.parse import parse_qsl, urlencode

import dash
from dash import ALL, MATCH, Input, Output, State, ctx, no_update, set_props
from flask import Flask

import cutline
from cutline.errors import CutlineError, plain_message
from cutline.log import log
from cutline_dashboard import shell
from cutline_dashboard.blocks import Block, Lead
from cutline_dashboard.components import draw
from cutline_dashboard.pages import OVERVIEW, PAGES, Page
from cutline_dashboard.scope import Scope, ScopeError
from cutline_dashboard.snapshot import Published, Snapshot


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
    for function, *wiring in [
        ("remember", Output("url", "search"), Input({"key": ALL}, "value")),
        ("pick", Input({"picks": ALL}, "clickData"), Input({"calendar": ALL}, "value")),
        ("ask", Output(_part("confirm"), "displayed"), Input(_part("accept"), "n_clicks")),
    ]:
        app.clientside_callback(  # type: ignore[no-untyped-call]
            dash.ClientsideFunction("cutline", function), *wiring, prevent_initial_call=True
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
        State({"key": ALL}, "value"),
    )
    def show(
        path: str, search: str | None, _: str, shown: str | None, boxes: list[str | None]
    ) -> tuple[Any, ...]:
        page, values = PAGES.get(path, OVERVIEW), dict(parse_qsl((search or "").lstrip("?")))
        try:
            snapshot = published.latest()
        except Exception as error:
            return draw([_failure(error)], str), shell.navigation(page, values), "", [], None
        controls = shell.controls(page, snapshot, values)
        # Redrawing the controls while someone types in one would take the cursor away. So they
        # are redrawn only if they offer other things, or no longer say what the URL says.
        offered = repr([getattr(each, "data", each.placeholder) for each in controls])
        agree = offered == shown and boxes == [each.value for each in controls]
        if model := snapshot.model_for(values):
            values = {"model": model.model} | values
        query = urlencode(values | {"page": page.path})
        return (
            draw(_blocks(page, snapshot, values), lambda key: f"/download/{key}.csv?{query}"),
            shell.navigation(page, values),
            f"As of {snapshot.status.as_of}",
            no_update if agree else controls,
            offered,
        )

    @app.callback(
        Output("version", "data"), Input("check", "n_intervals"), State("version", "data")
    )
    def notice_a_new_run(_: int, seen: str | None) -> Any:
        # A history also goes stale by the clock alone.
        version = f"{published.version()} {datetime.now(UTC):%H}"
        return no_update if version == seen else version


def _blocks(page: Page, snapshot: Snapshot, values: dict[str, str]) -> list[Block]:
    try:
        # The overview has no controls, so it neither uses nor questions the URL's values.
        return page.blocks(Scope.of(snapshot, {} if page is OVERVIEW else values))
    except Exception as error:
        return [_failure(error)]


def _failure(error: Exception) -> Lead:
    if isinstance(error, ScopeError):
        return Lead(error.problem, error.fix)
    if isinstance(error, CutlineError):
        return Lead("There is nothing to show yet.", plain_message(error))
    log.error("A page failed", exc_info=error)
    return Lead("This page failed.", plain_message(error))


def _take_actions(app: dash.Dash, published: Published) -> None:
    def attempt(action: Callable[[], None], done: str) -> None:
        """Tell the reader what came of it. A failure stays on the screen until it is dismissed."""
        try:
            action()
            outcome: dict[str, Any] = {"message": done, "color": "teal", "autoClose": 6000}
        except Exception as error:
            outcome = {"title": "That did not work", "message": plain_message(error)}
            outcome |= {"color": "red", "autoClose": False}
        else:
            set_props("version", {"data": published.version()})
        set_props("outcome", {"sendNotifications": [outcome | {"action": "show"}]})

    @app.callback(
        Input(_part("acknowledge"), "n_clicks"),
        State(_part("note"), "value"),
        running=[(Output(_part("acknowledge"), "loading"), True, False)],
        prevent_initial_call=True,
    )
    def acknowledge(clicks: int | None, note: str | None) -> None:
        if clicks:
            number, file = ctx.triggered_id["incident"], published.settings.file
            attempt(
                lambda: cutline.acknowledge(number, file, note=(note or "").strip()),
                f"Incident {number} is acknowledged.",
            )

    @app.callback(
        Input(_part("confirm"), "submit_n_clicks"),
        running=[(Output(_part("accept"), "loading"), True, False)],
        prevent_initial_call=True,
    )
    def accept(clicks: int | None) -> None:
        if clicks:
            number, file = ctx.triggered_id["incident"], published.settings.file
            model = next(each.model for each in published.latest().incidents if each.id == number)
            attempt(lambda: cutline.accept(model, file), f"{model} has a new baseline.")


def _part(name: str) -> dict[str, Any]:
    """The id of this part of whichever incident's card was used."""
    return {"part": name, "incident": MATCH}
