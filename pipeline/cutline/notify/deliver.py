"""Sending each destination what it has yet to hear, and recording what arrived."""

from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from textwrap import shorten

from cutline.errors import CutlineError, UsageError
from cutline.log import log
from cutline.notify.messages import Message, News, digest, inert, news_of, packed, pages
from cutline.notify.outbox import Destination, destinations
from cutline.settings import Settings
from cutline.store.history import load_incidents
from cutline.store.publish import drafting, read_history
from cutline.text.format import count
lazy from cutline.notify.service import SendError, Service

# What one incident is cut to for a destination that refuses its whole text.
_BRIEF_CHARACTERS = 300


def deliver(settings: Settings) -> None:
    """Send what the published outbox holds, and publish what came of it. Needs the lock.

    A crash between the two sends those messages again, which beats losing them.
    """
    targets = destinations(settings)
    if not targets:
        return
    with read_history(settings.store_folder) as database:
        unsent = database.run(
            "SELECT destination, incident, bool_or(opened) FROM outbox WHERE sent_at IS NULL "
            "GROUP BY ALL"
        )
        incidents = load_incidents(database) if unsent else []
    incidents.sort(key=lambda each: each.closed_on is not None)
    results = {}
    for target in targets:
        due = {incident: is_new for key, incident, is_new in unsent if key == target.key}
        if news := [news_of(settings, i, is_new=due[i.id]) for i in incidents if i.id in due]:
            results[target.key] = failures = _tell(target, news)
            _log_result(target, next(filter(None, failures.values()), None))
    if results:
        with drafting(settings.store_folder) as draft:
            for key, failures in results.items():
                for failure in set(failures.values()):
                    draft.database.run(
                        "UPDATE outbox SET sent_at = $now, failure = $failure "
                        "WHERE sent_at IS NULL AND destination = $key "
                        "AND incident IN (SELECT unnest($incidents))",
                        now=None if failure else datetime.now(UTC).replace(tzinfo=None),
                        failure=failure,
                        key=key,
                        incidents=[each for each in failures if failures[each] == failure],
                    )


def broadcast(settings: Settings, message: Message, *, model: str | None = None) -> None:
    """Send one message now, outside the outbox, to every destination or to one model's."""

    targets = [each for each in destinations(settings) if model is None or model in each.models]
    if not targets:
        raise UsageError('There is nowhere to send to. Add urls = ["..."] under [notify].')
    missed = 0
    for target in targets:
        try:
            Service(target.url).send(message)
            _log_result(target, None)
        except CutlineError as error:
            _log_result(target, str(error).rstrip("."))
            missed += 1
    if missed:
        raise CutlineError(f"{count(missed, 'destination')} of {len(targets)} did not get it.")


def report_failure(settings: Settings, cause: str) -> None:
    """Tell people about a run that could not even record an incident."""
    with suppress(CutlineError):
        broadcast(settings, Message("failed", "Cutline: the run failed", inert(cause)))


def _tell(target: Destination, news: list[News]) -> dict[int, str | None]:
    """For each incident, None if the destination now knows of it, and otherwise why not."""

    results: dict[int, str | None] = {}

    def tell(service: Service, group: list[News]) -> None:
        try:
            for message in pages(group[0]) if service.pages else [digest(group)]:
                service.send(message)
            results.update({each.incident.id: None for each in group})
        except SendError as error:
            # A webhook may have a limit that Apprise does not know, so try again with less.
            if not error.blames_the_message:
                raise
            if half := len(group) // 2:
                tell(service, group[:half])
                tell(service, group[half:])
            elif len(group[0].text) > _BRIEF_CHARACTERS:
                tell(service, [replace(group[0], text=shorten(group[0].text, _BRIEF_CHARACTERS))])
            else:
                results[group[0].incident.id] = str(error)

    try:
        service = Service(target.url)
        for group in packed(news, service.room):
            tell(service, group)
    except CutlineError as error:
        return {each.incident.id: str(error).rstrip(".") for each in news} | results
    return results


def _log_result(target: Destination, failure: str | None) -> None:
    if failure:
        log.error("Could not send to %s: %s.", target.label, failure)
    else:
        log.info("Sent to %s.", target.label)
