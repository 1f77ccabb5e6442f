"""The verdict that ``run`` and ``status`` end with."""

from datetime import date

from cutline.results.advice import ALL
from cutline.results.status import Incident, ModelStatus, Status, WindowCosts
from cutline.text.advice import (
    BLIND,
    advice_sentence,
    change_sentence,
    diagnosis_sentence,
    doubt_sentence,
    limit_sentence,
    nowcast_sentence,
    rounded,
    saved,
    savings_clause,
    separate_sentence,
    the_cut,
)
from cutline.text.format import amount, count, cut, paragraphs, percent, period
from cutline.text.units import Units

_SEGMENTS_SHOWN = 3


def describe_status(status: Status) -> str:
    blocks = [
        f"{model.model}\n{paragraphs(_lines(model, status.as_of))}" for model in status.models
    ]
    blocks += [paragraphs([f"Warning: {text}"], indent="") for text in status.warnings]
    return "\n\n".join([f"As of {status.as_of}", *blocks, *status.undelivered])


def _lines(model: ModelStatus, as_of: date) -> list[str]:
    lines = [f"Error: {error}" for error in model.errors]
    lines += doubt_sentence(model.diagnosis)
    if model.incidents:
        lines.append(
            f"Open incidents: {', '.join(map(_named, model.incidents))}. See `cutline incidents`."
        )
    if model.last_day is None:
        return [*lines, "No scores yet.", *_data(model, as_of), *_notices(model)]
    units = Units(gap=model.days_between_scores)
    per, assumed = units.per, model.threshold_assumed
    lines += [advice_sentence(model.recommended, model.threshold, per=per, assumed=assumed)]
    if model.recommended.reason_code == "too_few":
        lines[-1] += " A larger window_days would gather more."
    elif model.nowcast:
        lines[-1] += f" {nowcast_sentence(model.nowcast)}"
    elif model.costs and model.window_from and model.window_from > model.costs.first_day:
        lines[-1] += f" That rests on the rows from {model.window_from}, when things changed."
    lines += limit_sentence(model.recommended, per=per)
    lines += change_sentence(model.last_change, per=per, gap=units.gap)
    if model.blind:
        lines.append(BLIND)
    elif model.costs:
        lines.append(cost_sentence(model.costs, model.naive_threshold, units, assumed=assumed))
    if model.walk_forward and not model.blind:
        walked = model.walk_forward
        clause = savings_clause(walked, model.naive_threshold, model.threshold, assumed=assumed)
        timing = f" (assuming past {units.period}s settled on time)" if walked.assumed else ""
        lines.append(
            f"Following each {units.period}'s advice for {units.periods(walked.days)} would have "
            f"{clause}{timing}."
        )
        if model.per_row_costs and walked.against_bayes is not None:
            lines.append(
                "Deciding each row by its own Bayes threshold would have "
                f"{saved(-walked.against_bayes)} against that advice."
            )
    if model.recommended.binding_limit and not model.blind:
        lines.append("Only the advice keeps to the limit; the cuts it is compared with need not.")
    lines += diagnosis_sentence(model.diagnosis, (model.nowcast or model).calibration)
    lines += [separate_sentence(separate) for separate in model.separate_cuts]
    if any(separate.pays for separate in model.separate_cuts):
        lines += _segments(model)
    return [*lines, *_data(model, as_of), *_notices(model)]


def _notices(model: ModelStatus) -> list[str]:
    """One that quotes settings to paste keeps its lines apart."""
    notices = [f"Note: {text}" for text in model.notes]
    notices += [f"Warning: {text}" for text in model.warnings]
    return [line for notice in notices for line in notice.split("\n")]


def _named(incident: Incident) -> str:
    where = "" if incident.segment == ALL else f" in {incident.segment}"
    provisional = " (provisional)" if incident.provisional else ""
    return f"{incident.kind}{where} since {incident.since}{provisional}"


def describe_incidents(incidents: list[Incident]) -> str:
    blocks = []
    for each in incidents:
        body = [each.message, *([f"Note: {each.note}"] if each.note else [])]
        blocks.append(f"{each.id}. {incident_facts(each)}\n{paragraphs(body)}")
    return "\n\n".join(blocks) or "No incidents."


def incident_facts(incident: Incident) -> str:
    facts = [incident.kind, f"began {incident.since}", f"raised {incident.raised_on}"]
    facts += ["provisional"] if incident.provisional else []
    facts += [f"closed {incident.closed_on}: {incident.resolution}"] if incident.closed_on else []
    facts += [f"part of incident {incident.part_of}"] if incident.part_of else []
    facts += ["acknowledged"] if incident.acknowledged_at else []
    return ", ".join(facts)


def cost_sentence(costs: WindowCosts, naive: float | None, units: Units, *, assumed: bool) -> str:
    days = units.periods(costs.days, "settled" if costs.settled else "unsettled")
    over = f"Over {days} ({period(costs.first_day, costs.last_day)})"
    over += "" if costs.settled else ", on the outcomes so far,"
    best = f"the best single cut, {cut(costs.best_threshold)}, would have cost "
    best += amount(costs.best_cost)
    if costs.cost is None:
        return f"{over} no cut was set. In hindsight {best}."
    against = ""
    if costs.cost_naive is not None and costs.cost_naive != costs.cost:
        gap = costs.cost_naive - costs.cost
        share = f" ({percent(abs(gap) / costs.cost_naive)})" if costs.cost_naive > 0 else ""
        against = f", {amount(abs(gap))}{share} {'less' if gap > 0 else 'more'} than {cut(naive)}"
    return f"{over} {the_cut(assumed)} cost {amount(costs.cost)}{against}. In hindsight {best}."


def _segments(model: ModelStatus) -> list[str]:
    moves = {
        name: s.recommended for name, s in model.segments.items() if s.recommended.advice == "move"
    }
    largest = sorted(moves, key=lambda name: -(moves[name].saving or 0))[:_SEGMENTS_SHOWN]
    per = Units(gap=model.days_between_scores).per
    return [f"{name}: {advice_sentence(moves[name], model.threshold, per=per)}" for name in largest]


def _data(model: ModelStatus, as_of: date) -> list[str]:
    facts = data_facts(model, as_of)
    hint = " (see `cutline export rejected`)" if model.rows_rejected else ""
    return [f"Data: {facts}{hint}."] if facts else []


def _provisional_cost(model: ModelStatus) -> str:
    if model.provisional_cost is None:
        return ""
    low, high = model.provisional_cost_low, model.provisional_cost_high
    interval = (
        "" if low is None or high is None else f", 95% interval {rounded(low)} to {rounded(high)}"
    )
    return f" (provisional cost about {rounded(model.provisional_cost)}{interval})"


def data_facts(model: ModelStatus, as_of: date) -> str:
    facts = []
    if model.last_day:
        behind = max((as_of - model.last_day).days - model.days_between_scores + 1, 0)
        facts.append(
            f"scores to {model.last_day}" + (f", {count(behind, 'day')} behind" if behind else "")
        )
    if model.unsettled_days:
        unsettled = Units(gap=model.days_between_scores).periods(model.unsettled_days)
        facts.append(f"{unsettled} not settled{_provisional_cost(model)}")
    if model.rows_after_as_of:
        facts.append(f"{count(model.rows_after_as_of, 'row')} dated after {as_of}")
    if model.outcomes_waiting:
        facts.append(f"{count(model.outcomes_waiting, 'outcome')} with no score yet")
    if model.rows_rejected:
        facts.append(f"{count(model.rows_rejected, 'row')} set aside")
    return "; ".join(facts)
