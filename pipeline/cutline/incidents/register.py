"""Matching tonight's episodes to the incidents on record, so that each keeps its identity."""

from collections.abc import Collection, Sequence
from datetime import date

from cutline.incidents.episode import KINDS, MOMENTARY, Episode
from cutline.results.advice import ALL
from cutline.results.facts import Resolution
from cutline.results.status import Incident
from cutline.text.incidents import RESOLUTIONS, Subject, incident_message

# A drift brings these with it, and they are no separate news while it is open.
_SYMPTOMS = ("gap", "excess")


def reconcile(
    model: str,
    before: Sequence[Incident],
    episodes: Sequence[Episode],
    *,
    topics: Collection[str],
    as_of: date,
    last_id: int,
) -> list[Incident]:
    """The model's incidents, with those of these topics brought in line with the episodes.

    An episode that matches an incident keeps its id and acknowledgement. A new one takes the next
    id after ``last_id``, and an open incident with no episode is closed.
    """
    unmatched = [incident for incident in before if incident.topic in topics]
    after = [incident for incident in before if incident.topic not in topics]
    for episode in (episode for episode in episodes if episode.topic in topics):
        found = _incident(model, episode, last_id + 1)
        known = next((each for each in reversed(unmatched) if _same(each, found)), None)
        if known is None:
            last_id += 1
            after.append(found)
            continue
        unmatched.remove(known)
        kept = ["id", "acknowledged_at", "note"]
        kept += ["since", "opened_on"] if episode.topic in MOMENTARY else []
        after.append(found.model_copy(update={name: getattr(known, name) for name in kept}))
    for incident in unmatched:
        resolution = RESOLUTIONS[_why_gone(incident, episodes)]
        closed = {"closed_on": max(as_of, incident.opened_on), "resolution": resolution}
        after.append(incident if incident.closed_on else incident.model_copy(update=closed))
    drifts = [incident for incident in after if incident.topic == "drift"]
    return sorted((_with_cause(incident, drifts) for incident in after), key=lambda each: each.id)


def _incident(model: str, episode: Episode, number: int) -> Incident:
    about = Subject(model, episode.segment, episode.topic, episode.since)
    return Incident(
        **vars(about),
        id=number,
        kind=KINDS[episode.topic],
        opened_on=episode.opened_on,
        closed_on=episode.closed_on,
        message=incident_message(about, episode.facts),
        resolution=episode.resolution and RESOLUTIONS[episode.resolution],
        causes=episode.causes,
    )


def _same(known: Incident, found: Incident) -> bool:
    if (known.segment, known.topic) != (found.segment, found.topic):
        return False
    if found.topic in MOMENTARY:
        return known.closed_on is None and known.covers(found.causes)
    ends = known.closed_on or date.max, found.closed_on or date.max
    return known.since == found.since or max(known.since, found.since) < min(ends)


def _why_gone(incident: Incident, episodes: Sequence[Episode]) -> Resolution:
    if incident.topic == "change":
        return "superseded"
    if incident.topic == "failed" and any(each.topic == "failed" for each in episodes):
        return "other"
    return "normal" if incident.topic in MOMENTARY else "withdrawn"


def _with_cause(incident: Incident, drifts: list[Incident]) -> Incident:
    causes = (
        drift.id
        for drift in drifts
        if incident.topic in _SYMPTOMS
        and drift.segment in (ALL, incident.segment)
        and drift.since <= incident.opened_on < (drift.closed_on or date.max)
    )
    return incident.model_copy(update={"part_of": next(causes, None)})
