"""The same rows under other costs, another cut or a review capacity."""

import shlex
from dataclasses import replace

import numpy as np
import polars as pl

from cutline.evaluate.cuts import as_advised, compare_cuts, compare_policies, for_all_rows
from cutline.evaluate.saving import recommendation
from cutline.evaluate.window import Window
from cutline.results.advice import ALL, Recommendation
from cutline.results.cuts import CutResult
from cutline.text.advice import limit_sentence, rounded, the_cut
from cutline.text.format import cut, percent
from cutline.text.policy import cuts_name
from cutline.text.verdict import (
    TOO_EARLY,
    action,
    assumed_sentence,
    cut_name,
    estimate_sentence,
    naive_sentence,
)
from cutline_dashboard.blocks import MONEY, Block, Chart, Command, Lead, Notice, Stat, Stats, Table
from cutline_dashboard.choices import Choices, Multiple, labels, read_choices
from cutline_dashboard.figures import cuts, style
from cutline_dashboard.pages.common import (
    basis_sentence,
    blind_notice,
    costs_sentence,
    nothing_settled,
    side_sentence,
    too_thin,
    window_phrase,
)
from cutline_dashboard.scope import Scope

_COLOURS = {
    "in_use": style.IN_USE,
    "chosen": style.CHOSEN,
    "advice": style.ADVICE,
    "naive": style.NAIVE,
}
_FORMATS = dict.fromkeys(["caught", "missed", "false_alarms", "passed"], ",.0f")
_FORMATS |= {"precision": ".1%", "recall": ".1%", "cost": MONEY}


def blocks(scope: Scope) -> list[Block]:
    days, units = len(scope.window_days), scope.units
    if not days:
        return [nothing_settled(scope)]
    rows = float(scope.bins.rows.sum()) / days
    choices = read_choices(scope.values, scope.model.scale, scope.terms, units, rows)
    if choices.problems:
        problems = Notice("Change or clear these", "\n".join(choices.problems), "bad")
        return [Lead("These values cannot be used."), problems]
    model, terms = choices.applied(scope.model, scope.terms)
    windows = scope.judge(model, terms, lambda bins: choices.priced(bins, scope.terms.costs))
    window, limit = windows[scope.segment], choices.limit(scope.model, scope.terms)[0]
    labelled = {**windows, scope.segment: _with_label(window, limit, labels(units)["capacity"])}
    by_class = scope.standing.recommended.spared_by_class
    advice = recommendation(scope.segment, labelled, days, by_class)
    named = scope.threshold, advice, choices.threshold
    whole = {name: replace(w, bins=for_all_rows(w.bins, w.question)) for name, w in windows.items()}
    priced = whole[scope.segment]
    results = [] if window.blind else compare_cuts(priced.bins, scope.model.scale, days, *named)
    if window.several:
        results = compare_policies(scope.segment, whole, choices.threshold, by_class)
    early = scope.nowcast and scope.nowcast.too_early_to_price
    results = [] if early else as_advised(results, advice)
    page: list[Block] = [_lead(scope, window, advice, choices, results, rows)]
    if window.blind:
        return [*page, blind_notice(advice)]
    doubts = _doubts_about_the_cut(window, choices)
    page += [*doubts, *([Notice("It is early", TOO_EARLY)] if early else [])]
    if results:
        chart = [] if window.several else [cost_chart(priced, advice, choices.threshold)]
        page += [_stats(scope, results), *chart, _table(scope, results)]
    page += ratio_charts(window) if window.advice.curve else [too_thin(advice)]
    # Advice for one segment, or for the past, is not advice for the model now.
    if doubts or scope.segment != ALL or scope.past:
        return page
    if scope.start and scope.standing.nowcast:
        text = "The latest advice also uses the days that have not settled. Clear From to see it."
        return [page[0], Notice("These are settled days only", text), *page[1:]]
    return [*page, *_command(scope, advice, choices)]


def _with_label(window: Window, limit: str, label: str) -> Window:
    """Call the limit on volume by the label of its box."""
    advice, names = window.advice, {limit: f'"{label}"'}
    reason = replace(advice.reason, limits=tuple(names.get(n, n) for n in advice.reason.limits))
    binding = " and ".join(names.get(n, n) for n in (advice.binding or "").split(" and "))
    return replace(window, advice=replace(advice, reason=reason, binding=binding or None))


def _lead(
    scope: Scope,
    window: Window,
    advice: Recommendation,
    choices: Choices,
    results: list[CutResult],
    rows: float,
) -> Lead:
    units = scope.units
    answers = [*_against_the_cut_in_use(scope, results), action(advice, scope.threshold, units)]
    if scope.past:
        answers[0] = f"On the days to {scope.window_days[-1]}: {answers[0]}"
    elif len(answers) > 1 and advice.advice != "none":
        answers[1] = f"The advice: {answers[1]}"
    multiples = {cell: str(c) for cell, c in choices.costs.items() if isinstance(c, Multiple)}
    detail = [
        *answers[1:],
        *estimate_sentence(advice, units),
        *naive_sentence(advice, results),
        *limit_sentence(advice, units, per=units.per),
        *assumed_sentence(scope.threshold, scope.assumed),
    ]
    basis = [basis_sentence(scope), costs_sentence(window.terms, units, multiples)]
    if share := window.model.max_flag_rate:
        basis.append(
            f"At most {rounded(share * rows)} rows{units.per} ({percent(share)}) are flagged."
        )
    return Lead(answers[0], f"{' '.join(detail)}\n{' '.join(basis)} {side_sentence(scope)}".strip())


def _against_the_cut_in_use(scope: Scope, results: list[CutResult]) -> list[str]:
    named, units = {each.name: each for each in results}, scope.units
    if "chosen" not in named:
        return []
    yours, now = named["chosen"], named.get("in_use")
    start = f"Your cut, {cut(yours.threshold)}, would have cost"
    if now is None:
        return [f"{start} {units.money(yours.cost_per_day)}{units.per}."]
    gap, rival = yours.cost_per_day - now.cost_per_day, the_cut(scope.assumed)
    size = f"{units.about(abs(gap))}{units.per} {'more' if gap > 0 else 'less'} than"
    return [f"{start} {size if gap else 'the same as'} {rival}, {_cuts_of(now)}."]


def _doubts_about_the_cut(window: Window, choices: Choices) -> list[Block]:
    if choices.threshold is None:
        return []
    bins, scale, typed = window.bins, window.question.scale, cut(choices.threshold)
    flagged = bins.flagged_by(scale.inward(choices.threshold))
    if flagged.all() or not flagged.any():
        low, high = np.sort(scale.sign * bins.score[[0, -1]])
        text = (
            f"It flags {'every' if flagged.all() else 'no'} row, as these days' scores run from "
            f"about {low:.4g} to {high:.4g}."
        )
        return [Notice(f"Is {typed} the cut you meant?", text, "attention")]
    population = window.question.population(bins)
    share, limit = population[flagged].sum() / population.sum(), window.model.max_flag_rate
    if limit and share > limit:
        text = f"It flags {percent(share)} of rows, and there is room for {percent(limit)}."
        return [Notice(f"Your cut, {typed}, flags too many", text, "attention")]
    return []


def _cuts_of(result: CutResult) -> str:
    return cuts_name(result.threshold, result.column, result.review_threshold)


def _what_it_flags(result: CutResult) -> str:
    if (cuts := _cuts_of(result)) == cut(None):
        return "flagging nobody"
    return f"{'' if result.column else 'at '}{cuts}, flagging {percent(result.flag_rate)}"


def _stats(scope: Scope, results: list[CutResult]) -> Stats:
    return Stats(
        [
            Stat(
                f"{cut_name(each.name, scope.assumed)}: cost{scope.units.per}",
                scope.units.money(each.cost_per_day),
                _what_it_flags(each),
                _COLOURS[each.name],
            )
            for each in results
        ]
    )


def _table(scope: Scope, results: list[CutResult]) -> Table:
    rows = [
        (cut_name(c.name, scope.assumed), c.tp, c.fn, c.fp, c.tn, c.precision, c.recall, c.cost)
        for c in results
    ]
    schema = {"cut": pl.String} | dict.fromkeys(_FORMATS, pl.Float64)
    frame = pl.DataFrame(rows, schema, orient="row")
    over, days = window_phrase(scope), results[0].days
    if days != len(scope.window_days):
        over = f"{scope.units.periods(days)}, the longest of the segments' windows"
    note = f"Totals over {over}. Rows with an outcome stand for any without."
    if {"in_use", "advice"} <= {each.name for each in results}:
        note += " Counts are as observed, and the move to the advice is priced by the fit."
    return Table("confusion", "What each cut catches and misses", frame, _FORMATS, note)


def cost_chart(window: Window, advice: Recommendation, chosen: float | None = None) -> Chart:
    title = "The cost of every cut"
    if advice.near_low is not None and advice.near_low == advice.near_high:
        title = f"No cut comes within 1% of the best, {cut(advice.near_low)}"
    elif advice.near_low is not None and advice.near_high is not None:
        near = f"{cut(advice.near_low)} to {cut(advice.near_high)}"
        title = f"Any cut from {near} is within 1% of the best"
    elif advice.advice != "none" and advice.threshold is None:
        title = "No cut is cheaper than flagging nobody"
    note = "In hindsight. A cut between two bin edges counts as the nearer one."
    return Chart(title, note, cuts.cost_curve(window, chosen), wide=True, picks="threshold")


def ratio_charts(window: Window) -> list[Block]:
    if len(window.bins) < 3 or window.several:
        return []
    best, benefit = cuts.by_ratio(window)
    return [
        Chart(
            "The dearer a miss, the more to flag",
            "The best cut for each ratio of costs, with no limits.",
            best,
        ),
        Chart(
            "A fixed cut suits only a range of costs",
            "Positives caught per row, less false alarms at their share of a miss's cost.",
            benefit,
        ),
    ]


def _command(scope: Scope, advice: Recommendation, choices: Choices) -> list[Block]:
    """Cuts by segment are too many for one line, so the next run's advice gives them."""
    values: dict[str, object] = {
        cell: str(cost) if isinstance(cost, Multiple) else cost
        for cell, cost in choices.costs.items()
        if not isinstance(cost, Multiple) or cost.factor != 1
    }
    moving = advice.advice == "move" and choices.threshold is None
    threshold = advice.threshold if moving else choices.threshold
    if scope.policy.column is None and threshold is not None:
        values["threshold"] = threshold
    if moving and advice.review_threshold is not None:
        values["review_threshold"] = advice.review_threshold
    options = "".join(f" --{k.replace('_', '-')} {shlex.quote(str(v))}" for k, v in values.items())
    apply = f"cutline apply {shlex.quote(scope.name)}"
    lines = [apply + options] if values else []
    setting, size = choices.limit(scope.model, scope.terms)
    lines += [f"# In cutline.toml, set {setting} = {size:.4g}"] if size else []
    lines += ["cutline run", apply] if moving and scope.policy.column else []
    return [Command("To record this choice", "\n".join(lines))] if lines else []
