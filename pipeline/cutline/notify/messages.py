"""The words of an alert, and packing news into messages that a service will take."""

import hashlib
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlencode

from cutline.results.status import Incident
from cutline.settings import Settings
from cutline.text.format import count, printable

Event = Literal["opened", "failed", "closed", "test"]


@dataclass(frozen=True)
class Message:
    """The title is never escaped on its way out, so it holds no text of the user's.

    A paging service knows the alert by ``key``, which lets a later message resolve it.
    """

    event: Event
    title: str
    body: str
    key: str | None = None


@dataclass(frozen=True)
class News:
    """An incident that a destination has yet to hear of, or has yet to hear the end of."""

    incident: Incident
    is_new: bool
    text: str

    @property
    def opening(self) -> Event:
        return "failed" if self.incident.topic == "failed" else "opened"


def news_of(settings: Settings, incident: Incident, *, is_new: bool) -> News:
    name = f"incident {incident.id} ({incident.kind})"
    how = "provisionally, " if incident.provisional else ""
    text = f"Opened {name}, {how}from the data up to {incident.opened_on}. {incident.message}"
    if incident.closed_on and is_new:
        text += f" It closed on {incident.closed_on}: {incident.resolution}."
    elif incident.closed_on:
        text = f"Closed {name} on {incident.closed_on}: {incident.resolution}. "
        text += f"It was: {incident.message.partition('. ')[0]}."
    if incident.model in settings.models and (
        address := settings.notify_for(incident.model).dashboard_url
    ):
        where = urlencode({"model": incident.model, "segment": incident.segment})
        text += f"\n{address.rstrip('/')}/incidents?{where}"
    return News(incident, is_new, inert(text))


def inert(text: str) -> str:
    """Chat services would take "@everyone" in a segment's name as a call to everyone."""
    return printable(text).replace("@", "@\u200b")


def digest(news: list[News]) -> Message:
    """One message about several incidents, as urgent as the most urgent of them."""
    still_open = [each.opening for each in news if each.incident.closed_on is None]
    totals = {"opened": len(still_open), "closed": len(news) - len(still_open)}
    title = ", ".join(f"{count(n, 'incident')} {what}" for what, n in totals.items() if n)
    event: Event = "failed" if "failed" in still_open else "opened" if still_open else "closed"
    return Message(event, f"Cutline: {title}", "\n\n".join(each.text for each in news))


def pages(news: News) -> list[Message]:
    """For a paging service: raise the incident's own alert, resolve it, or both in turn."""
    incident = news.incident
    # Other stores can send to the same service, and they number their incidents from 1 too.
    subject = f"{incident.model}\n{incident.segment}\n{incident.topic}".encode()
    key = f"cutline-{incident.id}-{hashlib.sha256(subject).hexdigest()[:12]}"
    events: list[Event] = [news.opening] if news.is_new or not incident.closed_on else []
    if incident.closed_on:
        events.append("closed")
    title = f"Cutline: incident {incident.id} ({incident.kind})"
    return [Message(event, title, news.text, key) for event in events]


def packed(news: list[News], room: int) -> list[list[News]]:
    """Whole items in order, in groups whose digest has at most ``room`` bytes where it can."""
    groups: list[list[News]] = []
    for each in news:
        joined = digest([*groups[-1], each]) if groups else None
        if joined and len(f"{joined.title}\r\n{joined.body}".encode()) <= room:
            groups[-1].append(each)
        else:
            groups.append([each])
    return groups
