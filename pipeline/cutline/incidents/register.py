"""Matching tonight's episodes to the incidents on record, so that each keeps its identity."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date, timedelta

from cutline.incidents.episode import KINDS, MOMENTARY, Episode
from cutline.results.advice import ALL
from cutline.results.facts import Resolution
from cutline.results.status import Incident
from cutline.text.incidents import RESOLUTIONS, Subject, incident_message

# The topics that bring each of these with them. It is no separate news while one is open.
_CAUSES = {"gap": ("drift", "losses"), "excess": ("drift",), "ranking": ("losses",)}
# A run that catches up more days than this is a backfill.
_CATCHING_UP = timedelta(31)


def reconcile(
    model: str,
    before: Sequence[Incident],
    episodes: Sequence[Episode],
    *,
    topics: Collection[str],
    as_of: date,
    last_id: int,
    currency: str | None = None,
    last_run: date | None = None,
    promoted_on: date = date.min,
    endings: Mapping[str, Resolution] | None = None,
) -> list[Incident]:
    """The model's incidents, with those of these topics brought in line with the episodes.

    An episode that matches an incident keeps its id and acknowledgement. A new one takes the next
    id after ``last_id``, and an open incident with no episode is closed. ``last_run`` is the
    as-of date of the model's run before tonight's, if it has had one. ``endings`` say what
    became of challengers, by cause.
    """
    unmatched = [incident for incident in before if incident.topic in topics]
    after = [incident for incident in before if incident.topic not in topics]
    first_night = last_run + timedelta(1) if last_run else as_of
    openings = {_opening(episode) for episode in episodes}
    for episode in (episode for episode in episodes if episode.topic in topics):
        found = _incident(model, currency, episode, last_id + 1)
        # An incident that another episode matches to the day is that one's.
        free = (
            e
            for e in unmatched
            if _opening(e) == _opening(found) or _opening(e) not in openings or e.topic in MOMENTARY
        )
        known = next((each for each in reversed(list(free)) if _same(each, found)), None)
        if known is None and _forestalled(episode):
            continue
        if known is None:
            last_id += 1
            backfill = not last_run or last_run < found.raised_on < as_of - _CATCHING_UP
            after.append(found if backfill else found.model_copy(update={"raised_on": as_of}))
            continue
        unmatched.remove(known)
        kept = ["id", "acknowledged_at", "note", "raised_on"]
        kept += ["since", "opened_on"] if episode.topic in MOMENTARY else []
        values = {name: getattr(known, name) for name in kept}
        after.append(found.model_copy(update=values | _closing(known, found, first_night)))
    for incident in unmatched:
        resolution = RESOLUTIONS[_why_gone(incident, episodes, promoted_on, endings or {})]
        promoted = resolution == RESOLUTIONS["changed"] or (
            incident.topic == "challenger" and first_night <= promoted_on
        )
        night = min(max(promoted_on, first_night, incident.raised_on), as_of) if promoted else as_of
        closed = {"closed_on": max(night, incident.opened_on), "resolution": resolution}
        after.append(incident if incident.closed_on else incident.model_copy(update=closed))
    return sorted((_with_cause(incident, after) for incident in after), key=lambda each: each.id)


def _forestalled(episode: Episode) -> bool:
    """Whether a change or a new baseline had ended it before its days settled and showed it."""
    reset = episode.resolution in ("changed", "accepted")
    return reset and (episode.closed_on or date.max) < (episode.raised_on or date.min)


def _closing(known: Incident, found: Incident, first_night: date) -> dict[str, object]:
    """A change closes an incident on its own day, but on no night that a run left it open.

    ``first_night`` is the first since the last run.
    """
    if found.closed_on is None or found.resolution != RESOLUTIONS["changed"]:
        return {}
    if known.closed_on:
        return {"closed_on": known.closed_on, "resolution": known.resolution}
    return {"closed_on": max(found.closed_on, first_night, known.raised_on)}


def _opening(each: Episode | Incident) -> tuple[str, str, date]:
    return each.segment, each.topic, each.opened_on


def _incident(model: str, currency: str | None, episode: Episode, number: int) -> Incident:
    about = Subject(model, episode.segment, episode.topic, episode.since, currency)
    return Incident(
        model=model,
        segment=episode.segment,
        topic=episode.topic,
        since=episode.since,
        id=number,
        kind=KINDS[episode.topic],
        opened_on=episode.opened_on,
        closed_on=episode.closed_on,
        raised_on=max(episode.raised_on or date.min, episode.opened_on),
        provisional=episode.provisional,
        message=incident_message(about, episode.facts, provisional=episode.provisional),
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


def _why_gone(
    incident: Incident,
    episodes: Sequence[Episode],
    promoted_on: date,
    endings: Mapping[str, Resolution],
) -> Resolution:
    if incident.topic == "challenger":
        return next((why for cause, why in endings.items() if incident.covers([cause])), "removed")
    if incident.topic not in MOMENTARY and incident.opened_on < promoted_on:
        return "changed"
    if incident.topic == "unserved":
        return "served"
    if incident.topic == "change":
        return "superseded"
    if incident.topic == "failed" and any(each.topic == "failed" for each in episodes):
        return "other"
    return "normal" if incident.topic in MOMENTARY else "withdrawn"


def _with_cause(incident: Incident, others: list[Incident]) -> Incident:
    causes = (
        other.id
        for other in (others if incident.topic in _CAUSES else [])
        if other.topic in _CAUSES[incident.topic]
        and other.segment in (ALL, incident.segment)
        and other.since <= incident.opened_on < (other.closed_on or date.max)
    )
    return incident.model_copy(update={"part_of": next(causes, None)})
