"""The verdict that ``run`` and ``status`` end with: what to do, and what that is worth."""

from collections.abc import Mapping, Sequence
from datetime import date
from textwrap import indent

from cutline.core.capacity import REVIEWS
from cutline.results.advice import Recommendation
from cutline.results.cuts import CutName, CutResult
from cutline.results.status import ModelStatus, Nowcast, Status
from cutline.text.advice import (
    BLIND,
    capital,
    change_sentence,
    cut_label,
    diagnosis_sentence,
    doubt_sentence,
    interval,
    limit_cost_sentence,
    limit_sentence,
    nowcast_sentence,
    policy_estimates,
    rounded,
    saving_sentence,
    separate_sentence,
)
from cutline.text.challengers import challenger_sentences
from cutline.text.format import amount, columns, cut, paragraphs, percent, period
from cutline.text.policy import (
    cuts_name,
    effect_sentence,
    kept_policy,
    overrides_sentence,
    policy_moves,
)
from cutline.text.status import data_facts, data_faults, incident_name, money_sentences
from cutline.text.units import Units

TOO_EARLY = "Too few of these days' outcomes are in to say what each cut costs in all."

_SEGMENTS_SHOWN = 3


def describe_status(
    status: Status,
    cuts: Mapping[str, Sequence[CutResult]],
    currencies: Mapping[str, str | None],
    *,
    details: bool = False,
) -> str:
    """For each model the action, a table of its ``cuts``, and whatever must not be missed."""
    blocks = [f"As of {status.as_of}"]
    for model in status.models:
        units = Units(currencies[model.model], model.days_between_scores)
        more = (
            _details(model, units, status.as_of) if details else _brief(model, units, status.as_of)
        )
        parts = [
            model.model,
            paragraphs([*(f"Error: {text}" for text in model.errors), *_headline(model, units)]),
            *_table(model, cuts[model.model], units),
            paragraphs([*more, *_notices(model)]),
        ]
        blocks.append("\n".join(filter(None, parts)))
    blocks += [paragraphs([f"Warning: {text}"], indent="") for text in status.warnings]
    hint = [] if details else ["For the evidence, run `cutline status --details`."]
    return "\n\n".join([*blocks, *status.undelivered, *hint, *_failures(status)])


def _failures(status: Status) -> list[str]:
    """Among several models an error scrolls out of sight, so the last line names them all."""
    failed = [model.model for model in status.models if model.errors]
    if not failed or len(status.models) == 1:
        return []
    text = f"{len(failed):,} of {len(status.models):,} models had errors: {', '.join(failed)}."
    return [paragraphs([text], indent="")]


def action(advice: Recommendation, current: float | None, units: Units) -> str:
    """What to do about the cut and what that is worth, in one line."""
    if advice.advice == "none":
        return f"No advice: {advice.reason}."
    if advice.advice == "keep":
        if advice.reason_code == "one_score":
            return f"Keep {cut(current)}: {advice.reason}."
        allowed = " within the limit" if advice.binding_limit else ""
        other = "policy" if advice.has_several_cuts else "cut"
        return f"{kept_policy(advice, current)}: no other {other}{allowed} is clearly cheaper."
    if advice.has_several_cuts:
        move = policy_moves(advice, current)
    elif advice.advice == "flag_nobody":
        move = "Flag nobody" + ("" if current is None else f" instead of cutting at {cut(current)}")
    elif current is None:
        move = f"Use {cut(advice.threshold)}"
    else:
        move = f"Move from {cut(current)} to {cut(advice.threshold)}"
    if advice.saving is None:
        return f"{move}: {advice.reason}."
    worth = f"about {units.about(abs(advice.saving))}{units.per}"
    why = f": {advice.reason}" if advice.reason_code in ("breaks_limit", "one_score") else ""
    if why and (advice.saving_low or 0) < 0 < (advice.saving_high or 0):
        return f"{move}, with no clear change in cost{why}."
    return f"{move}, {'saving' if advice.saving >= 0 else 'costing'} {worth}{why}."


def estimate_sentence(advice: Recommendation, units: Units) -> list[str]:
    """Where the best cut lies, and how the workload would change there."""
    if advice.advice == "none":
        return []
    if advice.has_several_cuts:
        return policy_estimates(advice)
    best = "to flag nobody" if advice.threshold is None else cut(advice.threshold)
    text = f"The best estimate is {best} ({interval(advice)})"
    if advice.advice == "keep" or advice.extra_flagged is None:
        return [f"{text}."]
    extra = abs(advice.extra_flagged)
    rows = rounded(round(extra) if extra >= 10 else extra)
    more = "more" if advice.extra_flagged >= 0 else "fewer"
    return [f"{text}, which flags {rows} {more} rows{units.per}."]


def assumed_sentence(threshold: float | None, assumed: bool) -> list[str]:
    return [f"No threshold is set, so {cut(threshold)} is assumed."] if assumed else []


def young_days_phrase(days: int, nowcast: Nowcast, units: Units) -> str:
    span = f"{units.periods(days)}, {period(nowcast.first_day, nowcast.last_day)}"
    if nowcast.nearly_complete:
        return f"{span}, not all of which have settled"
    return (
        f"{span}, allowing for the {percent(1 - nowcast.completeness)} of positives still to come"
    )


def naive_sentence(advice: Recommendation, cuts: Sequence[CutResult]) -> list[str]:
    """Why the naive cut is not advised, where a table makes it look the cheapest."""
    named = {each.name: each for each in cuts}
    best, naive = named.get("advice", named.get("in_use")), named.get("naive")
    if advice.advice == "none" or best is None or naive is None or naive.cost >= best.cost:
        return []
    # A cut that flags more strains every limit but that on recall. The naive one has no reviews.
    limits = set((advice.binding_limit or "").split(" and ")) - {"", REVIEWS}
    more = naive.flag_rate > best.flag_rate
    held = bool(limits - {"min_recall"}) if more else "min_recall" in limits
    why = "a limit holds the advice back" if held else "that may well be chance"
    return [f"The naive cut cost less on these rows, but {why}."]


def capacity_sentence(advice: Recommendation, cuts: Sequence[CutResult], units: Units) -> list[str]:
    """Why a table's reviews can be over the capacity for a policy that is to be run."""
    named = {each.name: each for each in cuts}
    best = named.get("advice", named.get("in_use"))
    if advice.advice == "none" or best is None or not best.capacity:
        return []
    if round((best.reviewed or 0) / best.days) <= best.capacity:
        return []
    past = f"Reviews on these days are over the capacity of {amount(best.capacity)}{units.per}"
    if best.name == "advice":
        return [f"{past}, but the advice keeps to it on the latest scores."]
    return [f"{past}, but on the latest scores any excess may well be chance."]


def flagged_side(low_is_positive: bool) -> str:
    return f"at or {'below' if low_is_positive else 'above'}"


def cut_name(name: CutName, assumed: bool) -> str:
    others = {"chosen": "Your cut", "advice": "Advice", "naive": "Naive cut"}
    return others.get(name, cut_label(assumed))


def _row_name(model: ModelStatus, name: CutName) -> str:
    """A cut that the logged decisions do not follow is not in use."""
    if name == "in_use" and model.last_change and model.last_change.unserved:
        return "Recorded, not served"
    return cut_name(name, model.threshold_assumed)


def _headline(model: ModelStatus, units: Units) -> list[str]:
    if model.last_day is None:
        return [] if model.errors else ["No scores yet."]
    advice = model.recommended
    line = [action(advice, model.threshold, units)]
    line += ["This is provisional."] if advice.provisional else []
    line += saving_sentence(advice, units) if advice.saving_is_unsure else []
    line += ["A larger window_days would gather more."] if advice.reason_code == "too_few" else []
    line += assumed_sentence(model.threshold, model.threshold_assumed)
    return [*doubt_sentence(model.diagnosis), " ".join(line)]


def _table(model: ModelStatus, cuts: Sequence[CutResult], units: Units) -> list[str]:
    if model.blind or not cuts:
        blocked = model.blind and model.recommended.reason_code != "undeclared_step"
        return [paragraphs([BLIND])] if blocked else []
    days = units.periods(cuts[0].days, "" if model.nowcast else "settled")
    partial = model.costs and (model.costs.labelled_share or 1) < 0.99
    estimated = model.nowcast or partial or any(each.name == "advice" for each in cuts)
    basis = f"Estimated over {days}" if estimated else f"Over {days}"
    header = [basis, "Cut", f"Cost{units.per}", "Rows flagged", "Positives caught"]
    advice, rough = model.recommended, model.nowcast and model.nowcast.completeness < 0.5
    money = units.about if rough else units.money
    rows = [
        [
            _row_name(model, each.name),
            cuts_name(each.threshold, each.column, None),
            money(each.cost_per_day),
            percent(each.flag_rate),
            "-" if each.recall is None else percent(each.recall),
        ]
        for each in cuts
    ]
    if model.review_threshold is not None:
        header[-1:] = ["Review cut", f"Reviews{units.per}"]
        for row, each in zip(rows, cuts, strict=True):
            band = "-" if each.review_threshold is None else cut(each.review_threshold)
            row[-1:] = [band, f"{(each.reviewed or 0) / each.days:,.0f}"]
    if model.nowcast and model.nowcast.too_early_to_price:
        kept = [at for at, name in enumerate(header) if not name.startswith(("Cost", "Positives"))]
        lines = [[line[at] for at in kept] for line in (header, *rows)]
        return [indent(columns(lines), "    "), paragraphs([TOO_EARLY])]
    return [
        indent(columns([header, *rows]), "    "),
        paragraphs([*naive_sentence(advice, cuts), *capacity_sentence(advice, cuts, units)]),
    ]


def _brief(model: ModelStatus, units: Units, as_of: date) -> list[str]:
    """Of the details, only what calls for an action or shows what the last one was worth."""
    lines = change_sentence(model.last_change, units)
    lines += limit_cost_sentence(model.recommended, units, per=units.per)
    if model.overrides and model.overrides.rows:
        lines += overrides_sentence(model.overrides, units)
    lines += effect_sentence(model.effect)
    lines += challenger_sentences(model, units)
    if model.diagnosis == "retrain":
        lines += diagnosis_sentence(model.diagnosis, None)
    if model.thresholds is None:
        lines += [separate_sentence(each, units) for each in model.separate_cuts if each.pays]
    return lines + _data(model, data_faults(model, as_of))


def _details(model: ModelStatus, units: Units, as_of: date) -> list[str]:
    advice = model.recommended
    lines = estimate_sentence(advice, units)
    lines += [f"{capital(advice.reason)}."] if lines else []
    lines += [] if advice.saving_is_unsure else saving_sentence(advice, units)
    if model.nowcast:
        lines.append(nowcast_sentence(model.nowcast))
    elif model.costs and model.window_from and model.window_from > model.costs.first_day:
        lines.append(f"That rests on the rows from {model.window_from}, when things changed.")
    lines += limit_sentence(advice, units, per=units.per)
    lines += change_sentence(model.last_change, units)
    lines += overrides_sentence(model.overrides, units) + effect_sentence(model.effect)
    lines += [] if model.blind else money_sentences(model, units)
    lines += challenger_sentences(model, units, details=True)
    lines += diagnosis_sentence(model.diagnosis, (model.nowcast or model).calibration)
    lines += [separate_sentence(each, units) for each in model.separate_cuts]
    if model.thresholds or any(each.pays for each in model.separate_cuts):
        lines += _segments(model, units)
    return lines + _data(model, data_facts(model, as_of, units))


def _segments(model: ModelStatus, units: Units) -> list[str]:
    moves = {n: s.recommended for n, s in model.segments.items() if s.recommended.advice == "move"}
    largest = sorted(moves, key=lambda name: -(moves[name].saving or 0))[:_SEGMENTS_SHOWN]
    return [f"{n}: {action(moves[n], model.segments[n].threshold, units)}" for n in largest]


def _data(model: ModelStatus, facts: str) -> list[str]:
    hint = " (see `cutline export rejected`)" if model.rows_rejected else ""
    return [f"Data: {facts}{hint}."] if facts else []


def _notices(model: ModelStatus) -> list[str]:
    """One that quotes settings to paste keeps its lines apart."""
    names = ", ".join(map(incident_name, model.incidents))
    notices = [f"Open incidents: {names}. See `cutline incidents`."] if names else []
    notices += [f"Note: {text}" for text in model.notes]
    notices += [f"Warning: {text}" for text in model.warnings]
    return [line for notice in notices for line in notice.split("\n")]
