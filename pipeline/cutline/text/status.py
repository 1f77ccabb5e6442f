"""Sentences about a model's costs, data and incidents."""

from datetime import date

from cutline.core.scale import COST_ADJUSTED
from cutline.results.advice import ALL
from cutline.results.status import Incident, ModelStatus, WindowCosts
from cutline.text.advice import savings_clause, what_ran
from cutline.text.format import count, cut, paragraphs, percent, period
from cutline.text.units import Units


def incident_name(incident: Incident) -> str:
    where = "" if incident.segment == ALL else f" in {incident.segment}"
    provisional = " (provisional)" if incident.provisional else ""
    return f"{incident.kind}{where} since {incident.since}{provisional}"


def describe_incidents(incidents: list[Incident]) -> str:
    blocks = []
    for each in incidents:
        body = [each.message, *([f"Note: {each.note}"] if each.note else [])]
        blocks.append(f"{each.id}. {_incident_facts(each)}\n{paragraphs(body)}")
    return "\n\n".join(blocks) or "No incidents."


def _incident_facts(incident: Incident) -> str:
    facts = [incident.kind, f"began {incident.since}", f"raised {incident.raised_on}"]
    facts += ["provisional"] if incident.provisional else []
    facts += [f"closed {incident.closed_on}: {incident.resolution}"] if incident.closed_on else []
    facts += [f"part of incident {incident.part_of}"] if incident.part_of else []
    facts += ["acknowledged"] if incident.acknowledged_at else []
    return ", ".join(facts)


def money_sentences(model: ModelStatus, units: Units) -> list[str]:
    """What the cut has cost, and what the advice would have saved on days it had not seen."""
    lines = [_cost_sentence(model, model.costs, units)] if model.costs else []
    if walked := model.walk_forward:
        clause = savings_clause(
            walked, model.naive_threshold, model.threshold, units, in_use=_ran(model)
        )
        timing = f" (assuming past {units.period}s settled on time)" if walked.assumed else ""
        days = units.periods(walked.days)
        lines.append(
            f"Following each {units.period}'s advice for {days} would have {clause}{timing}."
        )
        # Once it has been compared, the challenger's own sentence says how that went.
        adjusted = model.challengers.get(COST_ADJUSTED)
        told = adjusted and not adjusted.reason_code
        if model.per_row_costs and walked.against_bayes is not None and not told:
            lines.append(
                "Deciding each row by its own Bayes threshold would have "
                f"{units.saved(-walked.against_bayes)} against that advice."
            )
    if model.recommended.binding_limit:
        lines.append("Only the advice keeps to the limit; the cuts it is compared with need not.")
    return lines


def _ran(model: ModelStatus) -> str:
    logged = model.overrides is not None
    if model.last_change and model.costs and model.costs.first_day < model.last_change.start:
        # The days began under an earlier cut than the one in use.
        logged = True
    return what_ran(model.recommended, assumed=model.threshold_assumed, logged=logged)


def _cost_sentence(model: ModelStatus, costs: WindowCosts, units: Units) -> str:
    days = units.periods(costs.days, "settled" if costs.settled else "unsettled")
    over = f"Over {days} ({period(costs.first_day, costs.last_day)})"
    over += "" if costs.settled else ", on the outcomes so far,"
    if costs.settled and (costs.labelled_share or 1) < 0.99:
        over += f", on the {percent(costs.labelled_share or 1)} of rows that have an outcome,"
    best = f"the best single cut, {cut(costs.best_threshold)}, would have cost "
    best += units.money(costs.best_cost)
    if model.overrides and model.overrides.rows > model.overrides.flagged:
        best += ", with the same share of the rows above it passed"
    if costs.cost is None:
        return f"{over} in hindsight {best}."
    text = f"{over} {_ran(model)} cost {units.money(costs.cost)}."
    if costs.cost_naive is not None and (gap := costs.cost_naive - costs.cost):
        share = f" ({percent(abs(gap) / costs.cost_naive)})" if costs.cost_naive > 0 else ""
        text += f" That is {units.money(abs(gap))}{share} {'less' if gap > 0 else 'more'} than "
        text += f"{cut(model.naive_threshold)} would have."
    return f"{text} In hindsight {best}."


def data_facts(model: ModelStatus, as_of: date, units: Units) -> str:
    """How far the data goes, followed by its faults."""
    facts = [f"scores to {model.last_day}"] if model.last_day else []
    if model.unsettled_days:
        estimate = _provisional_cost(model, units)
        facts.append(f"{units.periods(model.unsettled_days)} not settled{estimate}")
    return "; ".join(filter(None, [*facts, data_faults(model, as_of)]))


def data_faults(model: ModelStatus, as_of: date) -> str:
    behind = (as_of - (model.last_day or as_of)).days - model.days_between_scores + 1
    faults = [
        (max(behind, 0), "day", "behind"),
        (model.rows_after_as_of, "row", f"dated after {as_of}"),
        (model.outcomes_waiting, "outcome", "with no score yet"),
        (model.rows_rejected, "row", "set aside"),
    ]
    return "; ".join(f"{count(number, noun)} {what}" for number, noun, what in faults if number)


def _provisional_cost(model: ModelStatus, units: Units) -> str:
    if model.provisional_cost is None:
        return ""
    text = f"provisional cost about {units.about(model.provisional_cost)}"
    low, high = model.provisional_cost_low, model.provisional_cost_high
    if low is not None and high is not None and units.about(low) != units.about(high):
        text += f", 95% interval {units.between(low, high)}"
    return f" ({text})"
