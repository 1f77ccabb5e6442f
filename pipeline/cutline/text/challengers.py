"""How a challenger compares with the score in use, in words."""

import shlex
from datetime import date

from cutline.core.scale import COST_ADJUSTED, PREVIOUS
from cutline.results.status import Challenger, ModelStatus
from cutline.text.format import cut, percent
from cutline.text.units import Units

_BUILT_IN = {
    COST_ADJUSTED: f"Deciding each row by its own costs ({COST_ADJUSTED})",
    PREVIOUS: f"The score that was displaced ({PREVIOUS})",
}
_OBSTACLES = {
    "no_scores": "no recent row has a value for {score!r}. Check its name, and that it "
    "comes in the same files as the score in use",
    "out_of_range": "{score!r} runs outside the range of its kind. Set its score_kind",
    "blocked": "the rows that are flagged now get no outcome, so nothing shows what passing some "
    "would cost. Let a weighted sample of them through",
    "partial": "it scores only some rows, so it cannot be held to a limit on the number of rows",
    "early": "it takes {week} with advice before them",
}


def challenger_sentences(model: ModelStatus, units: Units, *, details: bool = False) -> list[str]:
    """A built-in challenger is mentioned once it is better, and in the details once compared."""
    return [
        challenger_sentence(model.model, name, each, units)
        for name, each in model.challengers.items()
        if name not in _BUILT_IN or each.verdict == "better" or (details and not each.reason_code)
    ]


def challenger_sentence(model: str, name: str, found: Challenger, units: Units) -> str:
    subject = _BUILT_IN.get(name, f"Challenger {name}")
    if found.reason_code or found.saving is None or found.low is None or found.high is None:
        why = _OBSTACLES[found.reason_code or "early"]
        why = why.format(score=found.score, week=units.periods(7, "settled"))
        return f"{subject} cannot be judged yet: {why}."
    verdict = {"same": "much the same", "undecided": "still undecided"}.get(found.verdict)
    sign = 1 if found.saving >= 0 else -1
    low, high = sorted([sign * found.low, sign * found.high])
    share = f"{percent(abs(found.saving_share))}; " if found.saving_share else ""
    rows = (
        ""
        if found.coverage > 0.98
        else f", on the {percent(found.coverage)} of rows that it scores"
    )
    text = (
        f"{subject} is {verdict or found.verdict}: with each score at its own advice, it "
        f"{'saves' if sign > 0 else 'loses'} about {units.about(abs(found.saving))}{units.per} "
        f"({share}95% interval {units.about(low)} to {units.about(high)}) over "
        f"{units.periods(found.days, 'settled')}{rows}."
    )
    if found.verdict == "better" and found.advised:
        command = f"cutline apply {shlex.quote(model)} --promote {shlex.quote(name)}"
        text += f" To use it, {_policy(found)}, run `{command}`."
    elif found.verdict == "better" and found.changed_on:
        text += f" It has no cuts to offer yet. {_waiting(found.changed_on)}"
    return text


def no_cuts_sentence(changed_on: date | None, *, reviews: bool) -> str:
    """How to promote a challenger that has no advised cuts."""
    options = "cuts with --threshold and --review-threshold" if reviews else "one with --threshold"
    if changed_on is None:
        return f"Name {options}."
    return (
        f"{_waiting(changed_on)} To promote it now, name {options}. Then, before you serve it, "
        "move to the best estimate in `cutline run --details`, which rests on the days since."
    )


def _waiting(changed_on: date) -> str:
    return f"Things changed on {changed_on}, so its cuts wait for the days from then to settle."


def _policy(found: Challenger) -> str:
    flagging = "flagging nobody" if found.threshold is None else f"at {cut(found.threshold)}"
    if found.thresholds:
        flagging = f"cutting by {min(found.thresholds)}"
    if found.review_threshold is None:
        return flagging
    return f"{flagging} with reviews from {cut(found.review_threshold)}"
