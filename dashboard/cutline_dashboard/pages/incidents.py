"""What went wrong and when, with the evidence."""

from datetime import date

import polars as pl

from cutline.results.advice import ALL
from cutline.results.status import Incident
from cutline.text.format import count
from cutline.text.status import incident_facts
from cutline_dashboard.blocks import Block, Chart, IncidentCard, Lead, Table
from cutline_dashboard.figures import timeline
from cutline_dashboard.scope import Scope

_SHOWN = 15
_TITLES = {
    "threshold_drift": "The best cut has moved",
    "excess_cost": "The cut loses money",
    "calibration": "Calibration or ranking changed",
    "data": "The data is off",
    "job": "A run failed",
}
_COLUMNS = ["id", "kind", "segment", "opened_on", "closed_on", "message"]


def blocks(scope: Scope) -> list[Block]:
    first, last = scope.start or date.min, scope.end or date.max
    found = [i for i in scope.incidents if i.since <= last and (i.closed_on or date.max) >= first]
    if not found:
        detail = (
            "An incident opens when the best cut, calibration or the data changes for real and by "
            "enough to matter."
        )
        return [
            Lead(
                f"{scope.name} has had no incidents{' in these dates' if scope.start else ''}.",
                detail,
            )
        ]
    still_open = [each for each in found if not each.closed_on]
    shown = (still_open + [each for each in reversed(found) if each.closed_on])[:_SHOWN]
    lead = Lead(f"Nothing is open; {count(len(found), 'incident')} came and went.")
    if still_open:
        causes = [each for each in still_open if not each.part_of] or still_open
        effects = len(still_open) - len(causes)
        detail = f"{count(len(causes), 'incident')} open" + (
            f", with {count(effects, 'symptom')}." if effects else "."
        )
        lead = Lead(f"{_title(causes[0])} since {causes[0].since}.", detail)
    labels = [f"{each.id}. {each.kind}" for each in shown]
    spans = timeline.incident_spans(shown, labels, scope.snapshot.status.as_of)
    page: list[Block] = [
        lead,
        Chart(
            "How long each has lasted",
            "From when it likely began. Closed ones are grey.",
            spans,
            wide=True,
        ),
    ]
    page += [IncidentCard(each, _title(each), incident_facts(each)) for each in shown]
    if any(each.kind != "job" for each in shown) and scope.status.last_day and scope.daily.height:
        changes = [change.start for change in scope.model.changes]
        evidence = timeline.cuts(scope.daily, scope.status, found, changes)
        page.append(
            Chart(
                "The evidence: the best cut around each incident",
                "Red lines mark the days they opened.",
                evidence,
                wide=True,
            )
        )
    table = pl.DataFrame([vars(each) for each in found], infer_schema_length=None)
    return [*page, Table("incidents", "All incidents", table.select(_COLUMNS).reverse())]


def _title(incident: Incident) -> str:
    return _TITLES[incident.kind] + ("" if incident.segment == ALL else f" in {incident.segment}")
