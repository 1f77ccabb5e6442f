"""What each destination has yet to hear."""

import hashlib
import re
from dataclasses import dataclass, field
from datetime import date

from cutline.errors import UsageError
from cutline.settings import Settings
from cutline.settings.load import expand
from cutline.store.database import Database
from cutline.store.history import load_incidents
from cutline.variables import VARIABLE, passwords


@dataclass(frozen=True)
class Destination:
    """``key`` and ``label`` are safe to store and show. The URL is not."""

    key: str
    label: str
    url: str = field(repr=False)
    models: list[str] = field(default_factory=list)


def destinations(settings: Settings) -> list[Destination]:
    found: dict[str, Destination] = {}
    for model in settings.models:
        for url in settings.notify_for(model).urls:
            if url not in found:
                name = VARIABLE.fullmatch(url) or re.match(r"\w+(?=://)", url)
                label = f"destination {len(found) + 1}" + (f" ({name[0]})" if name else "")
                found[url] = Destination(_key(url, earlier=list(found)), label, url)
            found[url].models.append(model)
    return list(found.values())


def _key(url: str, earlier: list[str]) -> str:
    """A password could be guessed from a digest, and changing one makes no new destination.

    URLs that differ in nothing else are told apart by their order.
    """
    public = _without_passwords(url)
    twins = [_without_passwords(other) for other in earlier].count(public)
    return hashlib.sha256(f"{twins} {public}".encode()).hexdigest()[:20]


def _without_passwords(url: str) -> str:
    for password in passwords(url):
        url = re.sub(rf"(?<=[:=]){re.escape(password)}(?=[@&;]|$)", "", url, count=1)
    return url


def _take_over_old_keys(database: Database, targets: list[Destination]) -> None:
    """Version 0.1.0 gave some different URLs one key, and sent only to the first of them."""
    for target in targets:
        public = re.sub(r":[^/]*@|pass\w*=[^&]*", "", target.url)
        database.run(
            "UPDATE outbox SET destination = $key WHERE destination = $old",
            key=target.key,
            old=hashlib.sha256(public.encode()).hexdigest()[:16],
        )


def require_variables(settings: Settings) -> None:
    """Refuse at once if a destination's ``${NAME}`` is unset, not on the night it is needed."""
    for destination in destinations(settings):
        expand(destination.url)


def can_send(settings: Settings) -> bool:
    """Whether this process has every destination's variables, which a dashboard's may lack."""
    try:
        require_variables(settings)
    except UsageError:
        return False
    return True


def queue(database: Database, settings: Settings, run: int, news_after: dict[str, date]) -> None:
    """Queue each incident whose state is not what a destination was last told.

    One that opened and closed unseen is news only if it did so after its model's ``news_after``.
    Whoever heard of an opening hears of the closing, even if the model has since left the settings.
    """
    targets = destinations(settings)
    _take_over_old_keys(database, targets)
    database.run(
        "DELETE FROM outbox WHERE sent_at IS NULL AND destination NOT IN (SELECT unnest($keys))",
        keys=["", *(target.key for target in targets)],
    )
    if not targets:
        return
    for target in targets:
        # An opening that is still waiting must not go to somebody whose model it no longer is.
        database.run(
            "DELETE FROM outbox WHERE sent_at IS NULL AND opened AND destination = $key AND "
            "incident IN (SELECT id FROM incident_log WHERE model IN (SELECT unnest($others)))",
            key=target.key,
            others=["", *(settings.models.keys() - target.models)],
        )
    told = {
        (destination, incident): opened
        for destination, incident, opened in database.run(
            "SELECT destination, incident, opened FROM outbox ORDER BY run, opened DESC"
        )
    }
    incidents = load_incidents(database)
    open_ids = {incident.id for incident in incidents if incident.closed_on is None}
    rows = []
    for target in targets:
        for incident in incidents:
            is_open, last = incident.id in open_ids, told.get((target.key, incident.id))
            if incident.model not in target.models:
                news = [False] if last and not is_open else []
            elif last is None and is_open:
                news = [] if incident.part_of in open_ids else [True]
            elif last is None:
                fresh = incident.opened_on > news_after.get(incident.model, date.max)
                news = [True, False] if fresh and incident.part_of is None else []
            else:
                news = [] if last == is_open else [is_open]
            where = {"destination": target.key, "label": target.label, "run": run}
            rows += [where | {"incident": incident.id, "opened": opened} for opened in news]
    database.insert_rows("outbox", rows)
