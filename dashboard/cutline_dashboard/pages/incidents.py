"""What went wrong and when, with the evidence."""

from datetime import UTC, date
from zoneinfo import ZoneInfo

import polars as pl

from cutline.results.advice import ALL
from cutline.results.status import Incident
from cutline.text.format import count
from cutline_dashboard.blocks import PROVISIONAL, Badge, Block, Chart, IncidentCard, Lead, Table
from cutline_dashboard.figures import timeline
from cutline_dashboard.pages.notices import waiting
from cutline_dashboard.scope import Scope

_SHOWN = 15
# By kind, or by topic where that says more.
_TITLES = {
    "losses": "Losses are above expectation",
    "gap": "Calibration has shifted",
    "ranking": "The scores rank worse",
    "unserved": "The recorded cut is not served",
    "refused": "Input was refused",
    "threshold_drift": "The best cut has moved",
    "excess_cost": "The cut loses money",
    "calibration": "Calibration or ranking changed",
    "data": "The data is off",
    "job": "A run failed",
    "challenger": "A challenger is better",
}
_COLUMNS = ["id", "kind", "segment", "since", "raised_on", "closed_on", "message"]


def blocks(scope: Scope) -> list[Block]:
    first, last = scope.start or date.min, scope.end or date.max
    found = [i for i in scope.incidents if i.since <= last and (i.closed_on or date.max) >= first]
    page: list[Block] = [_lead(scope, found)]
    if not found:
        return page
    still_open = [each for each in found if not each.closed_on]
    closed = [each for each in reversed(found) if each.closed_on]
    shown = still_open + closed[: max(_SHOWN - len(still_open), 0)]
    page += [_card(scope, each) for each in shown]
    labels = [f"{each.id}. {each.kind.replace('_', ' ')}" for each in shown[:_SHOWN]]
    spans = timeline.incident_spans(shown[:_SHOWN], labels, scope.snapshot.status.as_of)
    note = "From when it likely began. Closed ones are grey."
    page.append(Chart("How long each has lasted", note, spans, wide=True))
    if any(each.kind != "job" for each in shown) and scope.daily.height:
        title = "The evidence: the best cut around each incident"
        evidence = timeline.cuts(scope.daily, scope.model, found, scope.assumed)
        page.append(Chart(title, "Red lines mark the days they were raised.", evidence, wide=True))
    table = pl.DataFrame([vars(each) for each in found], infer_schema_length=None)
    return [*page, Table("incidents", "All incidents", table.select(_COLUMNS).reverse())]


def headline(incident: Incident) -> str:
    provisional = " (provisional)" if incident.provisional else ""
    return f"{_title(incident)} since {incident.since}{provisional}."


def _lead(scope: Scope, found: list[Incident]) -> Lead:
    """Dates may hide incidents, but never the fact that some are open."""
    every = [each for each in scope.status.incidents if each in scope.incidents]
    still_open = [each for each in found if not each.closed_on]
    notes = []
    if hidden := len(every) - len(still_open):
        notes.append(f"{count(hidden, 'open incident')} began later. Clear To to see all.")
    if others := len(scope.status.incidents) - len(every):
        notes.append(f"Other segments have {count(others, 'open incident')}.")
    if still_open:
        symptoms = sum(each.part_of in {i.id for i in still_open} for each in still_open)
        cause = min(still_open, key=lambda each: each.part_of is not None)
        among = f", with {count(symptoms, 'symptom')} among them" if symptoms else ""
        summary = f"{count(len(still_open), 'incident')} open{among}."
        return Lead(headline(cause), " ".join([summary, *notes]))
    dates = " in these dates" if scope.start or scope.end else ""
    if hidden:
        answer = f"{count(hidden, 'incident')} open now, and none{dates}."
    elif waiting(scope):
        answer = f"It is too early to tell whether the cut suits {scope.name}."
        notes.append("No incident is open, but only the data and the runs can be watched so far.")
    elif found:
        answer = f"Nothing is open; {count(len(found), 'incident')} came and went{dates}."
    else:
        subject = scope.name if scope.segment == ALL else scope.segment
        answer = f"{subject} has had no incidents{dates}."
        notes.append(
            "One opens when the best cut, calibration or the data changes enough to matter."
        )
    return Lead(answer, " ".join(notes))


def _card(scope: Scope, incident: Incident) -> IncidentCard:
    facts = [f"Began {incident.since}", f"raised {incident.raised_on}"]
    facts += [f"closed {incident.closed_on}: {incident.resolution}"] if incident.closed_on else []
    facts += [f"a symptom of incident {incident.part_of}"] if incident.part_of else []
    seen = ""
    if incident.acknowledged_at:
        zone = ZoneInfo(scope.snapshot.settings.timezone)
        at = incident.acknowledged_at.replace(tzinfo=UTC).astimezone(zone)
        seen = f"Acknowledged {at:%Y-%m-%d at %H:%M %Z}" + (
            f": {incident.note}" if incident.note else "."
        )
    badges = [Badge("Closed", "quiet") if incident.closed_on else Badge("Open", "bad")]
    badges += [PROVISIONAL] if incident.provisional and not incident.closed_on else []
    return IncidentCard(incident, _title(incident), badges, f"{', '.join(facts)}.", seen)


def _title(incident: Incident) -> str:
    title = _TITLES.get(incident.topic, _TITLES[incident.kind])
    return title + ("" if incident.segment == ALL else f" in {incident.segment}")
