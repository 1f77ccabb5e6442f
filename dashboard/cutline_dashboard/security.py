"""Who may reach the dashboard, and what its pages may load."""

import hmac
import ipaddress
import os
from urllib.parse import urlsplit

from flask import Flask, Response, abort, request

from cutline.errors import UsageError
from cutline.settings import Settings

_LOOPBACK_NAMES = {"localhost", "127.0.0.1", "::1"}


def guard(server: Flask, settings: Settings, host: str, script_hashes: list[str]) -> None:
    password = os.environ.get("CUTLINE_PASSWORD", "")
    if not (password or settings.dashboard.proxy_login or _is_loopback(host)):
        raise UsageError(
            f"On {host} other machines could reach the dashboard. Set a password in the "
            "environment variable CUTLINE_PASSWORD, or, if a proxy in front does the login, set "
            "proxy_login = true under [dashboard]."
        )
    names = {*_LOOPBACK_NAMES, host, urlsplit(settings.notify.dashboard_url or "").hostname}
    names |= {name.lower() for name in settings.dashboard.hosts}

    @server.before_request
    def admit() -> Response | None:
        if request.path == "/healthz":
            return None
        # A page that rebinds its own name to this address has no password, so one is guard enough.
        if not password and urlsplit(f"//{request.host}").hostname not in names:
            abort(400, "This host name is not allowed. Add it to hosts under [dashboard].")
        if password and not _knows(password):
            return Response(
                "Enter the password.", 401, {"WWW-Authenticate": 'Basic realm="Cutline"'}
            )
        if request.method not in ("GET", "HEAD") and not _from_our_own_page():
            abort(403, "Requests from other sites are refused.")
        return None

    policy = (
        f"default-src 'self'; script-src 'self' {' '.join(script_hashes)}; "
        "style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; font-src 'self' data:; "
        "frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
    )

    @server.after_request
    def add_headers(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = policy
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Referrer-Policy"] = "same-origin"
        response.headers.setdefault("Cache-Control", "no-store")
        return response


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _knows(password: str) -> bool:
    given = request.authorization.password if request.authorization else None
    return hmac.compare_digest((given or "").encode(), password.encode())


def _from_our_own_page() -> bool:
    """Browsers say where a request came from in one of two headers; other programs in neither."""
    if "Sec-Fetch-Site" in request.headers:
        return request.headers["Sec-Fetch-Site"] == "same-origin"
    return request.origin is None or urlsplit(request.origin).netloc == request.host
