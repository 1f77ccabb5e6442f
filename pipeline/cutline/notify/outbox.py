"""What each destination has yet to hear."""

import hashlib
import re
from dataclasses import dataclass, field
from datetime import date

from cutline.settings import Settings
from cutline.settings.load import expand
from cutline.store.database import Database
from cutline.store.history import load_incidents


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
            # A password could be guessed from a digest, and changing one is no new destination.
            key = hashlib.sha256(re.sub(r":[^/]*@|pass\w*=[^&]*", "", url).encode()).hexdigest()[
                :16
            ]
            name = re.fullmatch(r"\$\{\w+\}", url) or re.match(r"\w+(?=://)", url)
            label = f"destination {len(found) + 1}" + (f" ({name[0]})" if name else "")
            found.setdefault(key, Destination(key, label, url)).models.append(model)
    return list(found.values())


def require_variables(settings: Settings) -> None:
    """Refuse at once if a destination's ``${NAME}`` is unset, not on the night it is needed."""
    for destination in destinations(settings):
        expand(destination.url)


def queue(database: Database, settings: Settings, run: int, news_after: dict[str, date]) -> None:
    """Queue each incident whose state is not what a destination was last told.

    One that opened and closed unseen is news only if it did so after its model's ``news_after``.
    """
    targets = destinations(settings)
    database.run(
        "DELETE FROM outbox WHERE sent_at IS NULL AND destination NOT IN (SELECT unnest($keys))",
        keys=["", *(target.key for target in targets)],
    )
    if not targets:
        return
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
        for incident in (each for each in incidents if each.model in target.models):
            is_open, last = incident.id in open_ids, told.get((target.key, incident.id))
            if last is None and is_open:
                news = [] if incident.part_of in open_ids else [True]
            elif last is None:
                fresh = incident.opened_on > news_after.get(incident.model, date.max)
                news = [True, False] if fresh and incident.part_of is None else []
            else:
                news = [] if last == is_open else [is_open]
            where = {"destination": target.key, "label": target.label, "run": run}
            rows += [where | {"incident": incident.id, "opened": opened} for opened in news]
    database.insert_rows("outbox", rows)
