"""Every model, those that need attention first."""

from cutline.results.advice import ALL
from cutline.results.status import ModelStatus
from cutline.text.advice import change_sentence, doubt_sentence, saving_sentence
from cutline.text.challengers import challenger_sentences
from cutline.text.format import count, cut
from cutline.text.status import data_facts
from cutline.text.units import Units
from cutline.text.verdict import action, assumed_sentence
from cutline_dashboard.blocks import PROVISIONAL, Badge, Block, Lead, ModelCard, Notice, Stat
from cutline_dashboard.figures import timeline
from cutline_dashboard.pages import notices
from cutline_dashboard.pages.common import cut_stats
from cutline_dashboard.pages.incidents import headline
from cutline_dashboard.scope import Scope
from cutline_sql import query

_BADGES = {
    "keep": Badge("Keep the cut", "good"),
    "move": Badge("Move the cut", "attention"),
    "flag_nobody": Badge("Flag nobody", "attention"),
    "none": Badge("No advice yet", "quiet"),
}
_INCIDENTS_NAMED = 4


def blocks(scope: Scope) -> list[Block]:
    snapshot = scope.snapshot
    return [
        lead(snapshot.by_attention),
        *(Notice("Warning", text, "attention") for text in snapshot.status.warnings),
        *(_card(Scope(snapshot, model)) for model in snapshot.by_attention),
    ]


def lead(models: list[ModelStatus]) -> Lead:
    moving = [m.model for m in models if m.recommended.advice in ("move", "flag_nobody")]
    unjudged = [m.model for m in models if m.recommended.advice == "none"]
    incidents = sum(len(model.incidents) for model in models)
    detail = f"{count(incidents, 'incident')} open." if incidents else "No incident is open."
    if doubted := [model.model for model in models if doubt_sentence(model.diagnosis)]:
        return Lead(
            f"Check the columns of {_some(doubted, models)} before trusting the advice.", detail
        )
    if len(unjudged) == len(models):
        return Lead("There is no advice yet.", f"{detail} Each model says why below.")
    if unjudged:
        detail += f" There is no advice yet for {_some(unjudged, models)}."
    if unserved := [model.model for model in models if is_unserved(model)]:
        detail += f" Move the cut on {_some(moving, models)}." if moving else ""
        return Lead(f"The recorded cut is not served on {_some(unserved, models)}.", detail)
    if moving:
        return Lead(f"Move the cut on {_some(moving, models)}.", detail)
    return Lead(f"No cut {'with advice ' if unjudged else ''}needs to move.", detail)


def is_unserved(model: ModelStatus) -> bool:
    return bool(model.last_change and model.last_change.unserved)


def badges(scope: Scope) -> list[Badge]:
    model = scope.status
    doubted = doubt_sentence(model.diagnosis)
    found = [
        Badge("Check the columns", "attention") if doubted else _BADGES[model.recommended.advice]
    ]
    if is_unserved(model) and model.recommended.advice == "keep" and not doubted:
        found = [Badge("Serve the recorded cut", "attention")]
    found += [PROVISIONAL] if model.recommended.provisional else []
    if model.incidents:
        found.append(
            Badge(count(len(model.incidents), "incident"), "bad", scope.link("/incidents"))
        )
    return found


def _some(names: list[str], models: list[ModelStatus]) -> str:
    return " and ".join(names) if len(names) <= 2 else f"{len(names)} of {len(models)} models"


def _card(scope: Scope) -> ModelCard:
    model, units = scope.status, scope.units
    days = scope.snapshot.frame(query("sparklines"), all=ALL).filter(model=model.model)
    verdict = [
        *doubt_sentence(model.diagnosis),
        action(model.recommended, model.threshold, units),
        *saving_sentence(model.recommended, units),
        *assumed_sentence(model.threshold, scope.assumed),
        *change_sentence(model.last_change, units),
        *challenger_sentences(model, units),
    ]
    named = [headline(each) for each in model.incidents[:_INCIDENTS_NAMED]]
    if unnamed := len(model.incidents) - len(named):
        named.append(f"And {count(unnamed, 'other incident')}.")
    drawn = days["recommended"].count() > 1
    return ModelCard(
        name=model.model,
        link=scope.link("/operating-point"),
        badges=badges(scope),
        verdict=" ".join(verdict),
        incidents=" ".join(named),
        notices=[*notices.waiting(scope), *notices.warnings(scope)],
        stats=[*cut_stats(scope), _saved(model, units), _gain(model, units)],
        sparkline=timeline.sparkline(days, scope.assumed) if drawn else None,
        freshness=data_facts(model, scope.snapshot.status.as_of, units),
    )


def _saved(model: ModelStatus, units: Units) -> Stat:
    costs, last = model.costs, model.last_change
    change = last and (last.earlier or last)
    if change and change.saving is not None:
        days = f"over {units.periods(change.days, 'settled')}"
        plain = not (change.several_cuts or change.promoted)
        how = f"moving from {cut(change.previous)}" if plain else f"the change on {change.start}"
        if change.saving_low is not None and change.saving_high is not None:
            days += f", 95% interval {units.between(change.saving_low, change.saving_high)}"
        saved = units.money(change.saving) if change.is_clear else "Nothing sure"
        return Stat(f"Saved by {how}", saved, days)
    naive = "the naive cut" if model.naive_threshold is None else cut(model.naive_threshold)
    label = f"Saved against {naive}"
    if model.blind or not costs or costs.cost is None or costs.cost_naive is None:
        return Stat(label, "Unknown")
    days = units.periods(costs.days, "settled" if costs.settled else "unsettled")
    return Stat(label, units.money(costs.cost_naive - costs.cost), f"over {days}")


def _gain(model: ModelStatus, units: Units) -> Stat:
    advice, label = model.recommended, "Moving would save"
    if advice.saving is None:
        return Stat(label, "Unknown")
    if advice.advice == "keep":
        return Stat(label, "Nothing sure", "so keep the cut")
    label = label if advice.saving >= 0 else "Keeping to the limit costs"
    return Stat(label, units.about(abs(advice.saving)), f"{units.per.strip()}, estimated")
