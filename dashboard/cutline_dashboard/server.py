"""Serving the dashboard, its downloads, and the policy, health and metrics endpoints."""

import io
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import waitress
from flask import Flask, Response, abort, request
from prometheus_client import CONTENT_TYPE_LATEST
from threadpoolctl import threadpool_limits

from cutline.commands.policy import policy
from cutline.errors import CutlineError
from cutline.log import log
from cutline.settings import load_settings
from cutline.store.export import write_table
from cutline_dashboard.app import create_app
from cutline_dashboard.blocks import Table
from cutline_dashboard.metrics import metrics
from cutline_dashboard.pages import PAGES
from cutline_dashboard.scope import Scope, ScopeError
from cutline_dashboard.security import guard
from cutline_dashboard.snapshot import Published

_MAX_REQUEST_BYTES = 1_000_000


def create_server(config: Path, host: str) -> Flask:
    published, server = Published(config), Flask(__name__, static_folder=None)

    @server.get("/healthz")
    def health() -> str:
        return "ok"

    @server.get("/metrics")
    def prometheus() -> Response:
        snapshot = published.latest() if published.version() else None
        return Response(metrics(snapshot), content_type=CONTENT_TYPE_LATEST)

    @server.get("/api/policy/<path:model>")
    def served_policy(model: str) -> Response:
        # The file is read each time, as `apply` changes it with no run.
        if model not in load_settings(config).models:
            return Response("There is no such model.", 404, mimetype="text/plain")
        return Response(policy(model, config).as_json(), mimetype="application/json")

    @server.get("/download/<key>.csv")
    def download(key: str) -> Response:
        page = PAGES.get(request.args.get("page", "")) or abort(404)
        blocks = page.blocks(Scope.of(published.latest(), request.args))
        tables = {block.key: block for block in blocks if isinstance(block, Table)}
        table = tables.get(key) or abort(404)
        content = io.BytesIO()
        write_table(table.frame, "csv", content)
        headers = {"Content-Disposition": f"attachment; filename={table.key}.csv"}
        return Response(content.getvalue(), headers=headers, mimetype="text/csv")

    @server.errorhandler(CutlineError)
    def unavailable(error: CutlineError) -> Response:
        return Response(
            str(error), 404 if isinstance(error, ScopeError) else 503, mimetype="text/plain"
        )

    app = create_app(server, published)
    guard(server, published, host, list(app.csp_hashes()))

    @server.before_request
    def only_known_pages() -> None:
        # Dash answers every path with the app.
        if request.endpoint == "/<path:path>" and request.path not in PAGES:
            abort(404)

    return server


@contextmanager
def serving(config: Path, host: str, port: int) -> Iterator[None]:
    application = create_server(config, host)
    # The matrices are tiny, so further BLAS threads would only spin.
    threadpool_limits(1, "blas")
    try:
        server = waitress.create_server(
            application,
            host=host,
            port=port,
            ident="Cutline",
            max_request_body_size=_MAX_REQUEST_BYTES,
        )
    except (OSError, ValueError) as error:
        raise CutlineError(
            f"Cannot listen on {host}:{port}: {error}. Try another --port."
        ) from None
    # A browser's first burst of requests makes it warn of a queue, which is no fault.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    threading.Thread(target=server.run, daemon=True).start()
    log.info(
        "The dashboard is at http://%s:%s (Ctrl-C stops it).",
        host,
        getattr(server, "effective_port", port),
    )
    yield
