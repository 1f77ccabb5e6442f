"""Sending each destination one digest of what it has yet to hear, through Apprise."""

import logging
from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import urlencode

from cutline.errors import CutlineError, UsageError
from cutline.log import log
from cutline.notify.outbox import Destination, destinations
from cutline.results.status import Incident
from cutline.settings import Settings
from cutline.settings.load import expand
from cutline.store.history import load_incidents
from cutline.store.publish import drafting, read_history
from cutline.text.format import count, printable

_SECONDS_TO_SEND = 60
_MOST_IN_A_DIGEST = 20


def deliver(settings: Settings) -> None:
    """Send what the published outbox holds, and publish what came of it. Needs the lock.

    A crash between the two sends that digest again, which beats losing it.
    """
    targets = destinations(settings)
    if not targets:
        return
    with read_history(settings.store_folder) as database:
        unsent = database.run(
            "SELECT destination, incident, opened FROM outbox WHERE sent_at IS NULL"
        )
        incidents = load_incidents(database) if unsent else []
    failures = {}
    for target in targets:
        events = {(incident, opened) for key, incident, opened in unsent if key == target.key}
        if events:
            failures[target.key] = send(target, *_digest(settings, incidents, events))
    if failures:
        with drafting(settings.store_folder) as draft:
            for key, failure in failures.items():
                draft.database.run(
                    "UPDATE outbox SET sent_at = $now, failure = $failure "
                    "WHERE destination = $key AND sent_at IS NULL",
                    now=None if failure else datetime.now(UTC).replace(tzinfo=None),
                    failure=failure,
                    key=key,
                )


def broadcast(settings: Settings, title: str, body: str, *, model: str | None = None) -> None:
    """Send one message now, outside the outbox, to every destination or to one model's."""
    targets = [each for each in destinations(settings) if model is None or model in each.models]
    if not targets:
        raise UsageError('There is nowhere to send to. Add urls = ["..."] under [notify].')
    failures = [failure for target in targets if (failure := send(target, title, body))]
    if failures:
        raise CutlineError(
            f"{count(len(failures), 'destination')} of {len(targets)} did not get it."
        )


def report_failure(settings: Settings, cause: str) -> None:
    """Tell people about a run that could not even record an incident."""
    with suppress(CutlineError):
        broadcast(settings, "Cutline: the run failed", cause)


def send(target: Destination, title: str, body: str) -> str | None:
    """None if it was delivered, and otherwise why not, with nothing of the URL in it."""
    import apprise  # Slow to import, and most nights send nothing.

    # Its logs, and those of its HTTP library, can quote a token in the URL.
    for name in ("apprise", "urllib3"):
        logging.getLogger(name).propagate = False
        logging.getLogger(name).handlers = [logging.NullHandler()]
    sender, failure = apprise.Apprise(), None
    # Chat services would take "@everyone" in a segment's name as a call to everyone.
    body = printable(body).replace("@", "@\u200b")
    kind = apprise.NotifyType.INFO if "opened" not in title else apprise.NotifyType.WARNING
    try:
        if not sender.add(expand(target.url)):
            failure = (
                "it is not a URL that Apprise knows; a webhook is json://host/path or jsons://"
            )
        elif not sender.notify(body, title, kind, body_format="text", timeout=_SECONDS_TO_SEND):
            failure = "it could not be reached, or refused the message"
    except UsageError as error:
        failure = str(error).rstrip(".")
    except Exception as error:
        failure = f"Apprise raised {type(error).__name__}"
    if failure:
        log.error("Could not send to %s: %s.", target.label, failure)
    else:
        log.info("Sent to %s.", target.label)
    return failure


def _digest(
    settings: Settings, incidents: list[Incident], events: set[tuple[int, bool]]
) -> tuple[str, str]:
    """The title is never escaped on its way out, so it holds no text of the user's."""
    news = [each for each in incidents if {(each.id, True), (each.id, False)} & events]
    news.sort(key=lambda each: each.closed_on is not None)
    opened = sum(each.closed_on is None for each in news)
    totals = {"opened": opened, "closed": len(news) - opened}
    title = ", ".join(f"{count(n, 'incident')} {what}" for what, n in totals.items() if n)
    parts = [_item(settings, each, (each.id, True) in events) for each in news[:_MOST_IN_A_DIGEST]]
    if len(news) > _MOST_IN_A_DIGEST:
        parts.append(f"And {len(news) - _MOST_IN_A_DIGEST} more: run `cutline incidents --all`.")
    return f"Cutline: {title}", "\n\n".join(parts)


def _item(settings: Settings, incident: Incident, is_new: bool) -> str:
    name = f"incident {incident.id} ({incident.kind})"
    text = f"Opened {name}, from the data up to {incident.opened_on}. {incident.message}"
    if incident.closed_on and is_new:
        text += f" It closed on {incident.closed_on}: {incident.resolution}."
    elif incident.closed_on:
        text = f"Closed {name} on {incident.closed_on}: {incident.resolution}. "
        text += f"It was: {incident.message.partition('. ')[0]}."
    address = (
        settings.notify_for(incident.model).dashboard_url
        if incident.model in settings.models
        else None
    )
    if address:
        where = urlencode({"model": incident.model, "segment": incident.segment})
        text += f"\n{address.rstrip('/')}/incidents?{where}"
    return text
