"""The verdict that ``run`` and ``status`` end with: what to do, and what that is worth."""

from collections.abc import Sequence

from cutline.results.advice import Recommendation
from cutline.results.cuts import CutName, CutResult
from cutline.results.status import Nowcast
from cutline.text.advice import capital, cut_label, interval, rounded
from cutline.text.format import cut, percent, period
from cutline.text.units import Units


def action(advice: Recommendation, current: float | None, units: Units) -> str:
    """What to do about the cut and what that is worth, in one line."""
    if advice.advice == "none":
        return f"No advice: {advice.reason}."
    if advice.advice == "keep":
        if advice.reason_code == "one_score":
            return f"Keep {cut(current)}: {advice.reason}."
        allowed = " within the limit" if advice.binding_limit else ""
        return f"Keep {cut(current)}: no other cut{allowed} is clearly cheaper."
    if advice.advice == "flag_nobody":
        move = "Flag nobody" + ("" if current is None else f" instead of cutting at {cut(current)}")
    elif current is None:
        move = f"Use {cut(advice.threshold)}"
    else:
        move = f"Move from {cut(current)} to {cut(advice.threshold)}"
    if advice.saving is None:
        return f"{move}: {advice.reason}."
    worth = f"about {units.about(abs(advice.saving))}{units.per}"
    why = f": {advice.reason}" if advice.reason_code in ("breaks_limit", "one_score") else ""
    return f"{move}, {'saving' if advice.saving >= 0 else 'costing'} {worth}{why}."


def estimate_sentence(advice: Recommendation, units: Units) -> list[str]:
    """Where the best cut lies, and how the workload would change there."""
    if advice.advice == "none":
        return []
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
    return (
        f"{units.periods(days)}, {period(nowcast.first_day, nowcast.last_day)}, allowing for the "
        f"{percent(1 - nowcast.completeness)} of positives still to come"
    )


def flagged_side(low_is_positive: bool) -> str:
    return f"at or {'below' if low_is_positive else 'above'}"


def cut_name(name: CutName, assumed: bool) -> str:
    others = {"chosen": "Your cut", "advice": "Advice", "naive": "Naive cut"}
    return others.get(name, cut_label(assumed))


def cut_table(results: Sequence[CutResult], units: Units, *, assumed: bool) -> list[list[str]]:
    """A header, and a row for each cut."""
    header = ["", "cut", f"cost{units.per}", "rows flagged", "positives caught"]
    rows = [
        [
            cut_name(each.name, assumed),
            cut(each.threshold),
            units.money(each.cost_per_day),
            percent(each.flag_rate),
            "-" if each.recall is None else percent(each.recall),
        ]
        for each in results
    ]
    return [list(map(capital, header)), *rows]
