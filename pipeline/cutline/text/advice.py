"""Sentences about advice and calibration, shared by the verdict and the analysis."""

from cutline.records import Gaps, Recommendation, Savings, SeparateCuts
from cutline.wording import amount, cut, percent

BLIND = "Flagged rows get no outcome, so what they cost is unknown and cuts cannot be compared."

_DIAGNOSES = {
    "healthy": "nothing to fix",
    "move the cut": "move the cut",
    "retrain": "the scores rank worse than they did, so retrain",
    "the base rate changed": "the base rate changed",
}


def advice_sentence(advice: Recommendation, current: float | None, *, per: str = " a day") -> str:
    if advice.advice == "none":
        return f"No advice: {advice.reason}."
    interval = f"95% interval {cut(advice.low)} to {cut(advice.high)}"
    if advice.low is None and advice.high is None:
        interval = "in every plausible case"
    elif advice.high is None:
        interval = f"95% interval from {cut(advice.low)} up"
    elif advice.low is None:
        interval = f"95% interval from {cut(advice.high)} down"
    if advice.advice == "keep":
        return (
            f"Keep {cut(current)}: {advice.reason}. The best estimate is "
            f"{cut(advice.threshold)} ({interval})."
        )
    if advice.saving is None or advice.extra_flagged is None:
        return f"Use {cut(advice.threshold)} ({interval}): {advice.reason}."
    money = f"{'saving' if advice.saving >= 0 else 'costing'} about {rounded(abs(advice.saving))}"
    more = "more" if advice.extra_flagged >= 0 else "fewer"
    why = "" if "interval" in advice.reason else f" {capital(advice.reason)}."
    return (
        f"Move from {cut(current)} to {cut(advice.threshold)} ({interval}), {money}{per}, "
        f"flagging {rounded(abs(advice.extra_flagged))} {more} rows{per}.{why}"
    )


def limit_sentence(advice: Recommendation, *, per: str = " a day") -> list[str]:
    if advice.limit_cost is None:
        return []
    return [f"{advice.binding_limit} binds, and costs about {rounded(advice.limit_cost)}{per}."]


def savings_clause(savings: Savings, naive: float | None, current: float | None) -> str:
    rivals = [
        (savings.against_current, "the cut in use"),
        (None if naive == current else savings.against_naive, cut(naive)),
        (savings.against_trivial, "flagging all or nobody"),
    ]
    parts = [
        f"{'saved' if saving >= 0 else 'lost'} {amount(abs(saving))} against {rival}"
        for saving, rival in rivals
        if saving is not None
    ]
    return ", ".join(parts)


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
    result = f"{'saved' if separate.saving >= 0 else 'lost'} {amount(abs(separate.saving))}"
    answer = "pay" if separate.pays else "do not clearly pay"
    return f"Separate cuts by {separate.column} {answer}: they {result} on unseen rows."


def rounded(value: float) -> str:
    """An estimate, to three significant digits."""
    return amount(float(f"{value:.3g}"))


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]
