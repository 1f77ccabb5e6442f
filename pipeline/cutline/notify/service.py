"""Sending a message through Apprise, within each service's limits and by its conventions.

Apprise is slow to import and most nights send nothing, so import this module only to send.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any

import apprise
import requests
from apprise.plugins import jira, opsgenie, pagerduty

from cutline.errors import CutlineError
from cutline.notify.messages import Message
from cutline.settings.load import expand

_SECONDS_TO_CONNECT = 30
_SECONDS_TO_ANSWER = 60
_SECONDS_IN_ALL = 180
_TYPES = {
    "opened": apprise.NotifyType.WARNING,
    "failed": apprise.NotifyType.FAILURE,
    "closed": apprise.NotifyType.SUCCESS,
    "test": apprise.NotifyType.INFO,
}
_ALERT_APIS: dict[type, dict[str, str]] = {
    opsgenie.NotifyOpsgenie: opsgenie.OPSGENIE_API_LOOKUP,
    jira.NotifyJira: jira.JIRA_API_LOOKUP,
}


class SendError(CutlineError):
    """A message did not arrive. The text holds nothing of the URL."""

    def __init__(self, cause: str, status: int | None = None) -> None:
        super().__init__(cause)
        self.status = status

    @property
    def blames_the_message(self) -> bool:
        """Whether a shorter message, or another one, might get through."""
        return self.status in (400, 413, 414, 422)


class Service:
    """One destination. It ``pages`` if it keeps each alert open until that is resolved."""

    def __init__(self, url: str) -> None:
        with _watching_http():
            plugin: Any = apprise.Apprise.instantiate(expand(url))
        if plugin is None:
            raise SendError(
                "it is not a URL that Apprise knows; a webhook is json://host/path or jsons://"
            )
        self._plugin = plugin
        self.pages = isinstance(plugin, (pagerduty.NotifyPagerDuty, *_ALERT_APIS))
        # Apprise waits 4 s, and a message that arrives later than that would be sent every night.
        if plugin.socket_connect_timeout == type(plugin).socket_connect_timeout:
            plugin.socket_connect_timeout = _SECONDS_TO_CONNECT
        if plugin.socket_read_timeout == type(plugin).socket_read_timeout:
            plugin.socket_read_timeout = _SECONDS_TO_ANSWER
        # One incident's text can be too long by itself, and must not page once for each piece.
        if self.pages:
            plugin.overflow_mode = apprise.OverflowMode.TRUNCATE
        elif plugin.overflow_mode == apprise.OverflowMode.UPSTREAM:
            plugin.overflow_mode = apprise.OverflowMode.SPLIT

    @property
    def room(self) -> int:
        """How many bytes a digest may have. With none, each incident gets a message of its own."""
        return 0 if self.pages or self._plugin.body_max_line_count else self._plugin.body_maxlen

    def send(self, message: Message) -> None:
        with _watching_http() as statuses:
            arrived = self._page(message) if self.pages else self._notify(message)
        if arrived:
            return
        if statuses and (status := statuses[-1]) >= 300:
            phrase = next((f" {each.phrase}" for each in HTTPStatus if each == status), "")
            raise SendError(f"it answered HTTP {status}{phrase}", status)
        raise SendError("it could not be reached, did not answer in time, or refused the message")

    def _notify(self, message: Message) -> bool:
        sender = apprise.Apprise(self._plugin)
        kind = _TYPES[message.event]
        return bool(
            sender.notify(
                message.body, message.title, kind, body_format="text", timeout=_SECONDS_IN_ALL
            )
        )

    def _page(self, message: Message) -> bool:
        plugin, closing = self._plugin, message.event == "closed"
        if isinstance(plugin, pagerduty.NotifyPagerDuty):
            plugin.dedup, plugin.action = message.key, "resolve" if closing else "trigger"
            return self._notify(message)
        if not closing:
            plugin.alias, plugin.action = message.key, "new"
            return self._notify(message)
        # Apprise closes only alerts that it remembers, and else reports success with no request.
        address = f"{_ALERT_APIS[type(plugin)][plugin.region_name]}/{message.key}/close"
        note = {"source": "Cutline", "note": message.body[: plugin.body_maxlen]}
        with _watching_http() as statuses:
            closed, _ = plugin._fetch(requests.post, address, note, {"identifierType": "alias"})
        # An alert that somebody has deleted needs no closing.
        return bool(closed) or statuses[-1:] == [HTTPStatus.NOT_FOUND]


@contextmanager
def _watching_http() -> Iterator[list[int]]:
    """Collect the HTTP status of each answer, and silence logs and errors that may quote a URL.

    Apprise returns no status, but urllib3 logs one for every request of every service.
    """
    statuses: list[int] = []

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            # The arguments end with the protocol's version, the status and the body's length.
            match record.args:
                case (_, _, _, _, _, _, int(status), _):
                    statuses.append(status)

    for name in ("apprise", "urllib3"):
        logging.getLogger(name).propagate = False
        logging.getLogger(name).handlers = [logging.NullHandler()]
    http, collector = logging.getLogger("urllib3.connectionpool"), Collector()
    level = http.level
    http.setLevel(logging.DEBUG)
    http.addHandler(collector)
    try:
        yield statuses
    except CutlineError:
        raise
    except Exception as error:
        raise SendError(f"Apprise raised {type(error).__name__}") from None
    finally:
        http.removeHandler(collector)
        http.setLevel(level)
