"""Sentences about a policy that is more than one cut, and about what flagging does to outcomes."""

from collections.abc import Collection, Sequence

from cutline.core.effect import Step
from cutline.results.advice import Effect, Overrides, Recommendation
from cutline.results.status import LastChange
from cutline.settings.policy import Policy, Terms
from cutline.text.fixes import set_to, set_values
from cutline.text.format import count, cut, listed, percent
from cutline.text.units import Units

OVERRIDES_SUFFICE = "with the overrides as they are, a move would save nothing"

_MOVES_SHOWN = 6


def step_reason(where: float | None, step: Step | None) -> str:
    """``step`` is None for a segment that is too thin to show what the whole model does."""
    seen = "the whole model's outcome rate falls at the cut"
    if step:
        rates = f"from {percent(step.below)} to {percent(step.above)}"
        seen = f"the outcome rate falls {rates} at {cut(where)}"
    share = f", here about {step.fall:.1f}" if step else ""
    return (
        f"{seen}, as if flagging changes outcomes; "
        f"{set_to('prevents', f'the share of positives that it prevents{share}')}, or "
        f"{set_values(blocks=True)} if flagged rows get none"
    )


def seems_blocked(where: float | None) -> str:
    return (
        f"Outcomes fall away at the cut, {cut(where)}, as if flagged rows were blocked, so what "
        f"those rows cost is left unknown. If they are, {set_values(blocks=True)}."
    )


def step_remains(step: Step, where: float | None, prevents: float) -> str:
    implied = max(1 - (1 - prevents) * (1 - step.fall), 0)
    return (
        f"Allowing for prevents = {prevents:g}, the outcome rate still steps from "
        f"{percent(step.below)} to {percent(step.above)} at {cut(where)}. That points to about "
        f"{implied:.2f}. Check the setting, best with a random hold-out."
    )


def cut_is_needed(setting: str) -> str:
    return (
        f"{setting} needs to know which rows were flagged, and the naive cut stands in. If another "
        f"is in use, {set_to('threshold', 'it')}."
    )


def unknown_values(policy: Policy, segments: Collection[str]) -> list[str]:
    unknown = [v for v, _ in policy.thresholds if f"{policy.column}={v}" not in segments]
    said = f"thresholds.{policy.column} has a cut for {listed(unknown)}, which no row has."
    return [f"{said} Check the spelling."] if unknown else []


def unlisted(column: str, values: Sequence[str], rows: int) -> str:
    return (
        f"In {count(rows, 'row')}, {column} is {listed([v or '(blank)' for v in values])}, which "
        "decision does not list. They are priced as if they had followed the policy."
    )


def mostly_unlisted(column: str, values: Sequence[str]) -> str:
    return (
        f"In most rows, {column} is {listed(values)}, which decision does not list. Put each value "
        "under flag, review or pass."
    )


def none_flagged(column: str, values: Sequence[str]) -> str:
    return f"Few or no recent rows have {listed(values)} in {column}. Check decision.flag."


def misweighted(weight: float, rows: float) -> str:
    return (
        f"Above the cut, the weights add up to {weight:,.0f} but there are {rows:,.0f} rows, so "
        "costs there are off by as much. A held-out row's weight should be 1 over the share that "
        "is held out, and that of every other row above the cut should be 0."
    )


def not_served(change: LastChange | None, model: str) -> list[str]:
    if change is None or change.unserved is None:
        return []
    what = "policy" if change.several_cuts or change.promoted else f"cut, {cut(change.threshold)},"
    since, followed = change.unserved.since, change.unserved.followed
    seen = "many more rows have been overridden than before"
    if followed is not None:
        share = f"only {percent(followed)}" if followed else "none"
        seen = f"it has reached {share} of the rows that it should decide differently"
    return [
        f"The logged decisions do not follow the {what} recorded from {change.start}. Since "
        f"{since}, {seen}. The advice assumes that it is served. Serve what "
        f"`cutline policy {model}` prints, or correct that change in the settings."
    ]


def effect_sentence(effect: Effect | None) -> list[str]:
    if effect is None:
        return []
    return [
        f"Going by {count(effect.held_out, 'row')} above the cut that were left alone, flagging "
        f"prevents {percent(effect.prevents)} of positives (95% interval {percent(effect.low)} to "
        f"{percent(effect.high)}), if those were chosen at random."
    ]


def effect_is_off(effect: Effect) -> str:
    said = (
        "no effect is declared" if effect.declared is None else f"prevents is {effect.declared:g}"
    )
    if effect.prevents <= 0:
        return f"The hold-out shows no effect of flagging, but {said}. Check the setting."
    return (
        f"The hold-out shows that flagging prevents {percent(effect.prevents)} of positives, but "
        f"{said}. If the hold-out is random, {set_values(prevents=round(effect.prevents, 2))}."
    )


def overrides_sentence(overrides: Overrides | None, units: Units) -> list[str]:
    if overrides is None:
        return []
    start = "The" if overrides.days is None else f"Over {units.periods(overrides.days)} the"

    lines, held, rows = [], overrides.held_out, overrides.rows - overrides.held_out
    if held:
        price = overrides.held_out_cost
        gap = f"{units.money(abs(price))} {'more' if price >= 0 else 'less'}"
        sample = f"{count(held, 'row')}, and passing them cost {gap} than flagging would have"
        lines, start = [f"{start} hold-out had {sample}."], "Otherwise the"
    if not rows:
        return lines or [f"{start} policy was never overridden."]
    share = percent(overrides.share * rows / overrides.rows)
    how = (
        "was bypassed, by a hold-out or an override,"
        if overrides.may_be_held_out
        else "was overridden"
    )
    often, priced = (
        f"{start} policy {how} on {count(rows, 'row')} ({share})",
        overrides.priced - held,
    )
    if overrides.cost is None or priced <= 0:
        return [*lines, f"{often}. With no outcome or no weight, what that cost is unknown."]
    cost, low, high = overrides.cost - overrides.held_out_cost, overrides.low, overrides.high
    added = f"{'cost' if cost > 0 else 'saved'} {units.money(abs(cost))}"
    if low is not None and high is not None and low < 0 < high:
        ends = f"a saving of {units.about(-low)} to a cost of {units.about(high)}"
        added = f"made no clear difference (95% interval {ends})"
    if priced < rows:
        return [*lines, f"{often}. That {added} on the {priced:,} that can be priced."]
    return [*lines, f"{often}, which {added}."]


def policy_moves(advice: Recommendation, current: float | None) -> str:
    """What to change in a policy of several cuts, as a sentence with no full stop."""
    moves = [
        f"{column}={value} to {cut(threshold)}"
        for column, cuts in (advice.thresholds or {}).items()
        for value, threshold in cuts.items()
    ]
    if len(moves) > _MOVES_SHOWN:
        moves[_MOVES_SHOWN - 1 :] = [f"{len(moves) - _MOVES_SHOWN + 1} more segments' cuts"]
    if advice.thresholds is None and advice.threshold != current:
        moves.append(f"the cut from {cut(current)} to {cut(advice.threshold)}")
    if advice.review_in_use not in (None, advice.review_threshold):
        start = "no reviews" if advice.review_threshold is None else cut(advice.review_threshold)
        moves.append(f"the review cut from {cut(advice.review_in_use)} to {start}")
    return f"Move {' and '.join(filter(None, [', '.join(moves[:-1]), *moves[-1:]]))}"


def kept_policy(advice: Recommendation, current: float | None) -> str:
    review = advice.review_in_use
    band = "" if review is None else f", with reviews from {cut(review)}"
    return f"Keep {cut(current) if advice.thresholds is None else 'the cuts by segment'}{band}"


def overflow_sentence(advice: Recommendation) -> list[str]:
    if advice.overflow_days is None or advice.recent_days is None:
        return []
    days = f"{advice.overflow_days or 'none'} of the last {count(advice.recent_days, 'day')}"
    return [f"The advice would have gone over the limit on {days} with scores."]


def cuts_name(threshold: float | None, column: str | None, review_threshold: float | None) -> str:
    """A policy's cuts in a few words."""
    band = "" if review_threshold is None else f", review from {cut(review_threshold)}"
    return (f"by {column}" if column else cut(threshold)) + band


def policy_sentences(terms: Terms, units: Units) -> list[str]:
    """The parts of the terms that a plain cut does not have."""
    policy, review, lines = terms.policy, terms.costs.review, []
    if policy.column:
        lines.append(f"Each {policy.column} can have its own cut.")
    if review:
        lines.append(
            f"A review costs {units.money(review.cost)} and catches {percent(review.catches)} of "
            "positives."
        )
    if terms.costs.unprevented is not None:
        lines.append(f"Flagging prevents {percent(1 - terms.costs.unprevented)} of positives.")
    return lines
