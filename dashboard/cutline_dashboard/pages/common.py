"""Blocks and phrases that several pages use."""

import numpy as np
import polars as pl

from cutline.core.delay import Delay
from cutline.evaluate.arrivals import CLASSES
from cutline.results.advice import Recommendation
from cutline.settings import Terms
from cutline.text.advice import BLIND, capital, cut_label, interval
from cutline.text.format import count, cut, period
from cutline.text.policy import policy_sentences
from cutline.text.units import Units
from cutline.text.verdict import flagged_side, young_days_phrase
from cutline_dashboard.blocks import Lead, Notice, Stat
from cutline_dashboard.figures import style
from cutline_dashboard.scope import Scope

_MISTAKES = {
    "cost_fn": "a miss",
    "cost_fp": "a false alarm",
    "cost_tp": "a caught positive",
    "cost_tn": "a passed negative",
}


def blind_notice(advice: Recommendation) -> Notice:
    if advice.reason_code == "undeclared_step":
        text = "Until the settings say how, flagged rows do not show what another cut would cost."
        return Notice("Flagging seems to change outcomes", text, "attention")
    return Notice("Flagged rows get no outcome", BLIND, "attention")


def nothing_settled(scope: Scope) -> Lead:
    if scope.daily["settled"].any():
        since = scope.model.comparable_from(scope.last)
        detail = "Earlier scores meant something else. To see them, end the dates before then."
        return Lead(f"No day has settled since the change on {since}.", detail)
    detail = "This page needs days whose outcomes are final."
    if latest := scope.status.last_settled_day:
        detail += f" The latest is {latest}."
    return Lead("No day in these dates has settled yet.", detail)


def too_thin(advice: Recommendation) -> Notice:
    fix = "Choose an earlier date under From."
    return Notice("Too few outcomes to fit a curve", f"{capital(advice.reason)}. {fix}")


def window_phrase(scope: Scope) -> str:
    days = scope.window_days
    if scope.nowcast:
        return young_days_phrase(len(days), scope.nowcast, scope.units)
    return f"{scope.units.periods(len(days), 'settled')}, {period(days[0], days[-1])}"


def basis_sentence(scope: Scope) -> str:
    return f"{'Provisional, on' if scope.nowcast else 'On'} {window_phrase(scope)}."


def side_sentence(scope: Scope) -> str:
    return f"Scores {flagged_side(scope.model.low_is_positive)} the cut are flagged."


def costs_sentence(terms: Terms, units: Units, typed: dict[str, str] | None = None) -> str:
    """What each mistake costs. ``typed`` words any cost that is a multiple of its column."""
    prices = {
        cell: _worded(cost) if isinstance(cost, str) else units.money(cost)
        for cell, cost in terms.costs.cells.items()
        if cost and (cell != "cost_tp" or terms.costs.unprevented is None)
    }
    *most, last = (f"{_MISTAKES[cell]} costs {p}" for cell, p in (prices | (typed or {})).items())
    listed = capital(f"{', '.join(most)}, and {last}." if most else f"{last}.")
    return " ".join([listed, *policy_sentences(terms, units)])


def _worded(cost: str) -> str:
    """A column is each row's own, and arithmetic reads as it is written."""
    return f"its {cost}" if cost.isidentifier() else cost


def cut_stats(scope: Scope) -> list[Stat]:
    advice, threshold = scope.standing.recommended, scope.threshold
    advised, note = "None", "see why above"
    if advice.advice != "none":
        advised, note = capital(cut(advice.threshold)), interval(advice)
        note += ", provisional" if advice.provisional else ""
    then = f" on {scope.last}" if scope.past else ""
    in_use = "Not set" if threshold is None else cut(threshold)
    side = f"flags scores {flagged_side(scope.model.low_is_positive)} it"
    if column := scope.policy.column:
        in_use, side = f"By {column}", f"see Segments; other rows use {cut(threshold)}"
    if column and advice.thresholds:
        moves = len(advice.thresholds[column])
        advised, note = f"Move {count(moves, 'cut')}" if moves else "Keep", "see Segments"
    stats = [
        Stat(cut_label(scope.assumed) + then, in_use, side, style.IN_USE),
        Stat(f"Advice{then}", advised, note, style.ADVICE),
    ]
    if (review := scope.policy.review_threshold) is not None:
        best = (
            "no advice" if advice.advice == "none" else f"advised: {cut(advice.review_threshold)}"
        )
        stats.append(Stat(f"Review cut{then}", cut(review), best, style.IN_USE))
    return stats


def filled(frame: pl.DataFrame) -> pl.DataFrame:
    """The columns that have any value."""
    return frame[[column.name for column in frame if column.count()]]


def delays(scope: Scope) -> dict[str, Delay]:
    """The job's estimate of how long each class of outcome takes to arrive."""
    stored = scope.frame("SELECT class, arrived FROM delays WHERE model = $model").rows()
    return {name: Delay(np.array(arrived)) for name, arrived in stored if name in CLASSES}
