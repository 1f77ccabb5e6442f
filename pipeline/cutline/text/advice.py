"""Sentences about advice and calibration, shared by the verdict and the analysis."""

from collections.abc import Iterable

from cutline.results.advice import Gaps, Recommendation, Savings, SeparateCuts
from cutline.results.status import LastChange, Nowcast
from cutline.text.format import amount, cut, listed, percent
from cutline.text.units import Units

BLIND = "Flagged rows get no outcome, so what they cost is unknown and cuts cannot be compared."

_DIAGNOSES = {
    "healthy": "healthy",
    "move the cut": "move the cut",
    "retrain": "the scores rank worse than they did, so retrain",
    "the base rate changed": "the base rate changed",
    "check the score": "check the score",
    "check the label": "check the label",
}
_DOUBTS = {
    "check the score": "Every score is 0 or 1. That usually means that the score column holds the "
    "model's decision, and not its probability.",
    "check the label": "The labels equal the scores' own decision at some cut, with no mistake. "
    "That usually means that the label column holds the model's prediction, and not what happened.",
}


def the_cut(assumed: bool) -> str:
    """With no threshold in the settings, nobody has said that the naive cut is really in use."""
    return "the assumed cut" if assumed else "the cut in use"


def cut_label(assumed: bool) -> str:
    return capital(the_cut(assumed).removeprefix("the "))


def saved(saving: float) -> str:
    return f"{'saved' if saving >= 0 else 'lost'} {amount(abs(saving))}"


def interval(advice: Recommendation) -> str:
    """A missing bound runs on to "flag nobody", or into scores whose outcomes are unseen."""
    if advice.low is None and advice.high is None:
        return "in every plausible case"
    if advice.high is None:
        return f"95% interval from {cut(advice.low)} up"
    if advice.low is None:
        return f"95% interval from {cut(advice.high)} down"
    return f"95% interval {cut(advice.low)} to {cut(advice.high)}"


def advice_sentence(
    advice: Recommendation, current: float | None, *, per: str, assumed: bool = False
) -> str:
    if advice.advice == "none":
        return f"No advice: {advice.reason}."
    unset = f" No threshold is set, so {cut(current)} is assumed." if assumed else ""
    return _advice(advice, current, per) + ("" if current is None else unset)


def _advice(advice: Recommendation, current: float | None, per: str) -> str:
    if advice.advice == "keep":
        return (
            f"Keep {cut(current)}: {advice.reason}. The best estimate is "
            f"{cut(advice.threshold)} ({interval(advice)})."
        )
    if advice.saving is None or advice.extra_flagged is None:
        return f"Use {cut(advice.threshold)} ({interval(advice)}): {advice.reason}."
    money = f"{'saving' if advice.saving >= 0 else 'costing'} about {rounded(abs(advice.saving))}"
    more = "more" if advice.extra_flagged >= 0 else "fewer"
    why = "" if advice.reason_code == "outside_interval" else f" {capital(advice.reason)}."
    return (
        f"Move from {cut(current)} to {cut(advice.threshold)} ({interval(advice)}), {money}{per}, "
        f"flagging {_whole(abs(advice.extra_flagged))} {more} rows{per}.{why}"
    )


def nowcast_sentence(nowcast: Nowcast) -> str:
    changed = ", when things changed" if nowcast.since_change else ""
    return (
        f"This is provisional: it rests on the days from {nowcast.first_day}{changed}, and about "
        f"{percent(nowcast.completeness)} of their positives are in."
    )


def limit_sentence(advice: Recommendation, *, per: str) -> list[str]:
    if advice.limit_cost is None:
        return []
    price = f"{rounded(advice.limit_cost)}{per}"
    return [f"The limit {advice.binding_limit} holds the advice back, at a cost of about {price}."]


def savings_clause(
    savings: Savings, naive: float | None, current: float | None, *, assumed: bool
) -> str:
    rivals = [
        (savings.against_current, the_cut(assumed)),
        (None if naive == current else savings.against_naive, cut(naive)),
        (savings.against_trivial, "flagging all or nobody"),
    ]
    parts = [f"{saved(saving)} against {rival}" for saving, rival in rivals if saving is not None]
    return ", ".join(parts)


def doubt_sentence(diagnosis: str | None) -> list[str]:
    """What must be said before any advice, since the advice may rest on the wrong column."""
    return [_DOUBTS[diagnosis]] if diagnosis in _DOUBTS else []


def diagnosis_sentence(diagnosis: str | None, gaps: Gaps | None) -> list[str]:
    if diagnosis is None:
        return []
    if gaps is None or gaps.base_rate is None:
        return [f"Diagnosis: {_DIAGNOSES[diagnosis]}."]
    facts = f"{percent(gaps.base_rate, digits=3)} of rows are positive"
    if gaps.gap is not None:
        facts += f" against {percent(gaps.base_rate - gaps.gap, digits=3)} predicted"
    if gaps.auc is not None:
        facts += f", AUC {gaps.auc:.3f}"
    return [f"Diagnosis: {_DIAGNOSES[diagnosis]} ({facts})."]


def separate_sentence(separate: SeparateCuts) -> str:
    answer = "pay" if separate.pays else "do not clearly pay"
    result = f"they {saved(separate.saving)} on unseen rows"
    return f"Separate cuts by {separate.column} {answer}: {result}."


def change_sentence(change: LastChange | None, *, per: str, gap: int = 1) -> list[str]:
    if change is None:
        return []
    previous = f"{'the assumed ' if change.previous_assumed else ''}{cut(change.previous)}"
    move = f"The move from {previous} to {cut(change.threshold)} on {change.start}"
    if change.saving is not None:
        over = Units(gap=gap).periods(change.days, "settled")
        return [f"{move} has {saved(change.saving)} over {over}."]
    if change.expected_per_day is None:
        return []
    verb = "save" if change.expected_per_day >= 0 else "lose"
    return [f"{move} should {verb} about {rounded(abs(change.expected_per_day))}{per}."]


def lookalike_segments(names: Iterable[str]) -> list[str]:
    first: dict[str, str] = {}
    pairs = [[first.setdefault(name.casefold(), name), name] for name in names]
    return [
        f"The segments {listed(pair)} differ only in letter case, and are counted apart."
        for pair in pairs
        if pair[0] != pair[1]
    ][:1]


def _whole(rows: float) -> str:
    return rounded(round(rows) if rows >= 10 else rows)


def rounded(value: float) -> str:
    """An estimate, to three significant digits."""
    return amount(float(f"{value:.3g}"))


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]
