"""Every model, those that need attention first."""

from cutline.results.status import ModelStatus
from cutline.text.advice import advice_sentence, change_sentence, rounded
from cutline.text.format import amount, count, cut
from cutline.text.status import data_facts
from cutline_dashboard.blocks import Block, Lead, ModelCard, Stat, Tone
from cutline_dashboard.figures import timeline
from cutline_dashboard.pages.common import cut_stats
from cutline_dashboard.scope import Scope

_BADGES: dict[str, tuple[str, Tone]] = {
    "keep": ("Keep the cut", "good"),
    "move": ("Move the cut", "attention"),
    "flag_nobody": ("Flag nobody", "attention"),
    "none": ("No advice yet", "quiet"),
}
_SPARKLINES = (
    "SELECT model, day, threshold, recommended FROM daily WHERE segment = 'all' "
    "QUALIFY row_number() OVER (PARTITION BY model ORDER BY day DESC) <= 120 ORDER BY day"
)


def blocks(scope: Scope) -> list[Block]:
    models = scope.snapshot.by_attention
    return [_lead(models), *(card(Scope(scope.snapshot, model)) for model in models)]


def _lead(models: list[ModelStatus]) -> Lead:
    moving = [m.model for m in models if m.recommended.advice in ("move", "flag_nobody")]
    incidents = sum(not each.part_of for model in models for each in model.incidents)
    detail = f"{count(incidents, 'incident')} open." if incidents else "No incident is open."
    if moving:
        which = (
            " and ".join(moving) if len(moving) <= 2 else f"{len(moving)} of {len(models)} models"
        )
        return Lead(f"Move the cut on {which}.", detail)
    if all(model.recommended.advice == "none" for model in models):
        return Lead("There is no advice yet.", f"{detail} Each model says why below.")
    return Lead("No cut needs to move.", detail)


def card(scope: Scope) -> ModelCard:
    model = scope.status
    badges = [_BADGES[model.recommended.advice]]
    if incidents := sum(not each.part_of for each in model.incidents) or len(model.incidents):
        badges.append((count(incidents, "incident"), "bad"))
    days = scope.snapshot.frame(_SPARKLINES).filter(model=model.model)
    return ModelCard(
        name=model.model,
        link=scope.link("/operating-point"),
        badges=badges,
        verdict=" ".join(
            [
                advice_sentence(
                    model.recommended, model.threshold, per=scope.per, assumed=scope.assumed
                ),
                *change_sentence(model.last_change, per=scope.per),
                *model.warnings,
            ]
        ),
        stats=[*cut_stats(scope), _saved(model), _left(model, scope.per)],
        sparkline=timeline.sparkline(days, scope.assumed)
        if days["recommended"].count() > 1
        else None,
        freshness=data_facts(model, scope.snapshot.status.as_of),
    )


def _saved(model: ModelStatus) -> Stat:
    costs, change = model.costs, model.last_change
    if change and change.saving is not None:
        days = f"over {count(change.days, 'settled day')}"
        return Stat(f"Saved by moving from {cut(change.previous)}", amount(change.saving), days)
    label = (
        f"Saved against {'naive' if model.naive_threshold is None else cut(model.naive_threshold)}"
    )
    if model.blind or not costs or costs.cost is None or costs.cost_naive is None:
        return Stat(label, "n/a")
    days = count(costs.days, "settled day" if costs.settled else "unsettled day")
    return Stat(label, amount(costs.cost_naive - costs.cost), f"over {days}")


def _left(model: ModelStatus, per: str) -> Stat:
    advice = model.recommended
    if advice.saving is None:
        return Stat("Left on the table", "n/a")
    if advice.advice == "keep":
        return Stat("Left on the table", "Nothing", "worth a move")
    return Stat("Left on the table", rounded(max(advice.saving, 0)), f"{per.strip()}, estimated")
