"""Matching tonight's episodes to the incidents on record, so that each keeps its identity."""

from collections.abc import Collection
from datetime import date

from cutline.incidents.episode import BACK_TO_NORMAL, KINDS, MOMENTARY, Episode
from cutline.results.advice import ALL
from cutline.results.status import Incident
from cutline.store.database import Database
from cutline.store.history import load_incidents

_WITHDRAWN = "new or corrected data no longer shows it"
_SUPERSEDED = "the cut or the advice has changed, or its own days have settled"

# A drift brings these with it, and they are no separate news while it is open.
_SYMPTOMS = ("gap", "excess")


def register(
    database: Database, model: str, episodes: list[Episode], topics: Collection[str], as_of: date
) -> None:
    """Bring the record of these topics in line with the episodes, and leave the others alone."""
    before = load_incidents(database, model)
    unmatched = [incident for incident in before if incident.topic in topics]
    after = [incident for incident in before if incident.topic not in topics]
    last_id = database.value("SELECT coalesce(max(id), 0) FROM incident_log") if episodes else 0
    for episode in (episode for episode in episodes if episode.topic in topics):
        values = vars(episode) | {
            "message": f"{_subject(model, episode.segment)}: {episode.message}"
        }
        known = next((each for each in reversed(unmatched) if _same(each, episode)), None)
        if known is None:
            last_id += 1
            after.append(Incident(id=last_id, model=model, kind=KINDS[episode.topic], **values))
            continue
        unmatched.remove(known)
        if episode.topic in MOMENTARY:
            values |= {"since": known.since, "opened_on": known.opened_on}
        after.append(known.model_copy(update=values))
    for incident in unmatched:
        resolution = BACK_TO_NORMAL if incident.topic in MOMENTARY else _WITHDRAWN
        resolution = _SUPERSEDED if incident.topic == "change" else resolution
        closed = {"closed_on": max(as_of, incident.opened_on), "resolution": resolution}
        after.append(incident if incident.closed_on else incident.model_copy(update=closed))

    drifts = [incident for incident in after if incident.topic == "drift"]
    after = sorted((_with_cause(incident, drifts) for incident in after), key=lambda each: each.id)
    if after != before:
        database.run("DELETE FROM incident_log WHERE model = $model", model=model)
        database.insert_rows("incident_log", [vars(incident) for incident in after])


def _subject(model: str, segment: str) -> str:
    return model if segment == ALL else f"{model}, {segment}"


def _same(incident: Incident, episode: Episode) -> bool:
    if (incident.segment, incident.topic) != (episode.segment, episode.topic):
        return False
    if episode.topic in MOMENTARY:
        return incident.closed_on is None
    ends = incident.closed_on or date.max, episode.closed_on or date.max
    return incident.since == episode.since or max(incident.since, episode.since) < min(ends)


def _with_cause(incident: Incident, drifts: list[Incident]) -> Incident:
    causes = (
        drift.id
        for drift in drifts
        if incident.topic in _SYMPTOMS
        and drift.segment in (ALL, incident.segment)
        and drift.since <= incident.opened_on < (drift.closed_on or date.max)
    )
    return incident.model_copy(update={"part_of": next(causes, None)})
