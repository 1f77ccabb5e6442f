"""Who may reach the dashboard, and what its pages may load."""

import hmac
import ipaddress
import os
from urllib.parse import urlsplit

from flask import Flask, Response, request

from cutline.errors import UsageError
from cutline.settings import Settings
from cutline_dashboard.snapshot import Published

# The dashboard's own script sends this. A browser lets no other site add a header of its own.
_OWN_PAGE = "X-Cutline-Origin"


def guard(server: Flask, published: Published, host: str, script_hashes: list[str]) -> None:
    password = os.environ.get("CUTLINE_PASSWORD", "")
    if not (password or published.settings.dashboard.proxy_login or _is_loopback(host)):
        raise UsageError(
            f"On {host} other machines could reach the dashboard. Set a password in the "
            "environment variable CUTLINE_PASSWORD, or, if a proxy in front does the login, set "
            "proxy_login = true under [dashboard]."
        )

    @server.before_request
    def admit() -> Response | None:
        if request.path == "/healthz":
            return None
        public, name = _public_names(published.settings), _host_name(f"//{request.host}")
        # Another site can point its own name at this address, but it has no password, and cannot
        # make a browser ask for a bare address.
        if not (password or _address(name) or name in {"localhost", host, *public}):
            message = f"The host name {name!r} is not allowed. Add it to hosts under [dashboard]."
            return Response(message, 400, mimetype="text/plain")
        if password and not _knows(password):
            return Response(
                "Enter the password.", 401, {"WWW-Authenticate": 'Basic realm="Cutline"'}
            )
        if request.method not in ("GET", "HEAD") and not _from_our_own_page(public):
            return Response("Requests from other sites are refused.", 403, mimetype="text/plain")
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


def _public_names(settings: Settings) -> set[str]:
    """The names that the settings say the dashboard goes by."""
    notify = [settings.notify, *map(settings.notify_for, settings.models)]
    urls = [*(each.dashboard_url or "" for each in notify), *settings.dashboard.hosts]
    return {_host_name(url if "//" in url else f"//{url}") for url in urls} - {""}


def _host_name(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"


def _knows(password: str) -> bool:
    given = request.authorization.password if request.authorization else None
    return hmac.compare_digest((given or "").encode(), password.encode())


def _from_our_own_page(public: set[str]) -> bool:
    """Browsers say where a request came from, and other programs do not.

    Over plain HTTP they give only the Origin, which a proxy's Host header need not match.
    """
    if "Sec-Fetch-Site" in request.headers:
        return request.headers["Sec-Fetch-Site"] == "same-origin"
    origin = request.origin
    if origin in (None, request.headers.get(_OWN_PAGE)):
        return True
    name = _host_name(origin or "")
    own = origin in (f"http://{request.host}", f"https://{request.host}")
    return own or (name in public and not _is_loopback(name))
