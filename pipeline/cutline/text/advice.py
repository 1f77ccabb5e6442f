"""Sentences about advice and calibration, shared by the verdict and the analysis."""

from collections.abc import Iterable

from cutline.results.advice import Gaps, Recommendation, Savings, SeparateCuts
from cutline.results.status import LastChange, Nowcast
from cutline.text.format import amount, cut, listed, percent
from cutline.text.policy import kept_policy, overflow_sentence, policy_moves
from cutline.text.units import Units

BLIND = "Flagged rows get no outcome, so nothing shows what they cost or whether a higher cut pays."

_DIAGNOSES = {
    "healthy": "healthy, as nothing calls for a move or a retrain",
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


def what_ran(advice: Recommendation, *, assumed: bool, logged: bool) -> str:
    """What to call the thing whose cost is given: one cut, several, or the logged decisions."""
    if logged:
        return "what was done"
    return "the policy in use" if advice.has_several_cuts else the_cut(assumed)


def cut_label(assumed: bool) -> str:
    return capital(the_cut(assumed).removeprefix("the "))


def interval(advice: Recommendation) -> str:
    """A missing bound runs on to "flag nobody", or into scores whose outcomes are unseen."""
    if advice.low is None and advice.high is None:
        return "in every plausible case"
    if advice.high is None:
        return f"95% interval {cut(advice.low)} or above"
    if advice.low is None:
        return f"95% interval {cut(advice.high)} or below"
    return f"95% interval {cut(advice.low)} to {cut(advice.high)}"


def advice_sentence(
    advice: Recommendation, current: float | None, *, per: str, assumed: bool = False
) -> str:
    if advice.advice == "none":
        return f"No advice: {advice.reason}."
    unset = f" No threshold is set, so {cut(current)} is assumed." if assumed else ""
    if advice.has_several_cuts:
        said = kept_policy(advice, current) + f": {advice.reason}."
        if advice.advice != "keep":
            said = policy_moves(advice, current) + _gain(advice, per)
        said = " ".join([said, *policy_estimates(advice)])
    else:
        said = _advice(advice, current, per)
    return said + ("" if current is None else unset)


def policy_estimates(advice: Recommendation) -> list[str]:
    """Where the two ends of a review band are best put. Segments have intervals of their own."""
    if advice.review_in_use is None:
        return []
    band = advice.model_copy(update={"low": advice.review_low, "high": advice.review_high})
    spread = "" if band.low is None and band.high is None else f" ({interval(band)})"
    ends = [f"to review from {cut(advice.review_threshold)}{spread}"]
    if advice.thresholds is None:
        flag = "nobody" if advice.threshold is None else f"from {cut(advice.threshold)}"
        ends.append(f"to flag {flag} ({interval(advice)})")
    return [f"The best estimate is {' and '.join(ends)}."]


def _advice(advice: Recommendation, current: float | None, per: str) -> str:
    if advice.advice == "keep":
        return (
            f"Keep {cut(current)}: {advice.reason}. The best estimate is "
            f"{cut(advice.threshold)} ({interval(advice)})."
        )
    if advice.extra_flagged is None:
        return f"Use {cut(advice.threshold)} ({interval(advice)}): {advice.reason}."
    move = f"Move from {cut(current)} to {cut(advice.threshold)} ({interval(advice)})"
    return move + _gain(advice, per)


def _gain(advice: Recommendation, per: str) -> str:
    """The end of a sentence that says to move. A saving among blocked rows is not known."""
    money, extra = "", advice.extra_flagged or 0
    if advice.saving is not None:
        verb = "saving" if advice.saving >= 0 else "costing"
        money = f", {verb} about {rounded(abs(advice.saving))}{per}"
    why = "" if advice.reason_code == "outside_interval" else f" {capital(advice.reason)}."
    more = "more" if extra >= 0 else "fewer"
    return f"{money}, flagging {_whole(abs(extra))} {more} rows{per}.{why}"


def nowcast_sentence(nowcast: Nowcast) -> str:
    changed = ", when things changed" if nowcast.since_change else ""
    why = f"about {percent(nowcast.completeness)} of their positives are in"
    if nowcast.nearly_complete:
        why = "the newest have not settled, though few positives if any are still to come"
    return (
        f"This is provisional: it rests on the rows from {nowcast.first_day}{changed}, and {why}."
    )


def saving_sentence(advice: Recommendation, units: Units, *, per: str | None = None) -> list[str]:
    if advice.saving_low is None or advice.saving_high is None:
        return []
    spread = units.between(advice.saving_low, advice.saving_high)
    return [f"The saving's 95% interval is {spread}{units.per if per is None else per}."]


def limit_cost_sentence(advice: Recommendation, units: Units, *, per: str) -> list[str]:
    if advice.limit_cost is None:
        return []
    hold = "s {} hold" if " and " in (advice.binding_limit or "") else " {} holds"
    limits, price = f"The limit{hold.format(advice.binding_limit)}", units.about(advice.limit_cost)
    return [f"{limits} the advice back, at a cost of about {price}{per}."]


def limit_sentence(advice: Recommendation, units: Units, *, per: str) -> list[str]:
    """What the limits cost, what the reviews come to, and how often a limit would have broken."""
    lines = limit_cost_sentence(advice, units, per=per)
    if advice.reviewed is not None and advice.advice != "none":
        worth = "More reviews would save nothing."
        if advice.review_worth:
            saving = units.about(advice.review_worth)
            worth = f"One more review{per} would save about {saving}{per}."
        lines.append(
            f"The best cuts send about {_whole(advice.reviewed)} rows{per} to review. {worth}"
        )
    return lines + overflow_sentence(advice)


def savings_clause(
    savings: Savings, naive: float | None, current: float | None, units: Units, *, in_use: str
) -> str:
    rivals = [
        (savings.against_current, in_use),
        (None if naive == current else savings.against_naive, cut(naive)),
        (savings.against_trivial, "flagging all or nobody"),
    ]
    parts = [
        f"{units.saved(saving)} against {rival}" for saving, rival in rivals if saving is not None
    ]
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


def separate_sentence(separate: SeparateCuts, units: Units) -> str:
    answer = "pay" if separate.pays else "do not clearly pay"
    result = f"they {units.saved(separate.saving)} on unseen rows"
    result += f" over {units.periods(separate.days, 'settled')}" if separate.days else ""
    return f"Separate cuts by {separate.column} {answer}: {result}."


def change_sentence(change: LastChange | None, units: Units) -> list[str]:
    """What the latest change is worth, and what an earlier one saved if that is all there is."""
    return _worth(change, units) + change_sentence(change.earlier, units) if change else []


def _worth(change: LastChange, units: Units) -> list[str]:
    previous = f"{'the assumed ' if change.previous_assumed else ''}{cut(change.previous)}"
    move = f"The move from {previous} to {cut(change.threshold)} on {change.start}"
    move = f"The change of cuts on {change.start}" if change.several_cuts else move
    move = f"The promotion on {change.start}" if change.promoted else move
    if change.saving is not None:
        over = f"over {units.periods(change.days, 'settled')}"
        if change.saving_low is None or change.saving_high is None:
            return [f"{move} has too few settled {units.period}s to show what it saves."]
        if change.saving_low == change.saving_high == 0:
            return [f"{move} has made no difference {over}."]
        if not change.is_clear:
            spread = units.between(change.saving_low, change.saving_high)
            return [f"{move} shows no clear saving or loss {over} (95% interval {spread})."]
        spread = units.between(*sorted(map(abs, (change.saving_low, change.saving_high))))
        return [f"{move} has {units.saved(change.saving)} {over} (95% interval {spread})."]
    if change.expected_per_day is None or change.unserved:
        return []
    verb = "save" if change.expected_per_day >= 0 else "lose"
    return [f"{move} should {verb} about {units.about(abs(change.expected_per_day))}{units.per}."]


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
