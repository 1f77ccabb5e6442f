"""The advice over time, what it was worth, and where the cut sits on the model's curves."""

import polars as pl

from cutline.results.advice import ALL
from cutline.text.advice import (
    advice_sentence,
    capital,
    change_sentence,
    limit_sentence,
    saved,
    the_cut,
)
from cutline.text.format import amount, count, cut, percent
from cutline_dashboard.blocks import MONEY, Block, Chart, Lead, Notice, Stat, Stats, Table
from cutline_dashboard.figures import cuts, timeline
from cutline_dashboard.figures.resample import days_to_pool, pooled, pooling_note
from cutline_dashboard.pages.common import BLIND_NOTICE, cut_stats, window_phrase
from cutline_dashboard.scope import Scope

_FINAL = ["cost", "cost_naive", "cost_recommended"]
_FORMATS = {"rows": ",", "threshold": ".6~g", "recommended": ".6~g"}
_FORMATS |= dict.fromkeys([*_FINAL, "cost_provisional"], MONEY)


def blocks(scope: Scope) -> list[Block]:
    standing, daily, threshold = scope.standing, scope.daily, scope.status.threshold
    settled = daily.filter("settled", pl.col("labelled") > 0)
    changes = [change.start for change in scope.model.changes]
    basis = (
        [f"From the settled days {standing.window_from} to {standing.window_to}."]
        if standing.window_to
        else []
    )
    change = scope.status.last_change if scope.segment == ALL else None
    moved = change_sentence(change, per=scope.per)
    page: list[Block] = [
        Lead(
            advice_sentence(standing.recommended, threshold, per=scope.per, assumed=scope.assumed),
            " ".join([*basis, *limit_sentence(standing.recommended, per=scope.per), *moved]),
        ),
        Stats([*cut_stats(scope), *([] if standing.blind else _totals(settled))]),
        Chart(
            _trend(daily),
            "Each day's advice rests on the settled days up to it. A day's own optimum is "
            "hindsight, and mostly noise.",
            timeline.cuts(daily, scope.status, scope.incidents, changes),
            wide=True,
        ),
    ]
    if settled.is_empty():
        reason = daily["unsettled_reason"][0] or "it has no outcomes"
        page.append(
            Notice(
                "No settled outcomes in these dates",
                f"Costs will show once a day is final. On {daily['day'][0]}, {reason}.",
            )
        )
    elif standing.blind:
        page.append(BLIND_NOTICE)
    elif settled["cost"].count():
        page += [*_money(scope, settled), *_curves(scope, settled)]
    final = [pl.when("settled").then(name) for name in _FINAL]
    table = daily.select(
        "day", "advice", "rows", "threshold", "recommended", *final, "cost_provisional"
    )
    note = "Days that have not settled show only a provisional cost."
    return [*page, Table("daily", "Day by day", table.reverse(), _FORMATS, note)]


def _totals(settled: pl.DataFrame) -> list[Stat]:
    if not settled["cost"].count():
        return []
    days = f"over {count(settled.height, 'settled day')}"
    stats = [Stat("Cost", amount(float(settled["cost"].sum())), days)]
    if settled["cost_naive"].count():
        saving = float((settled["cost_naive"] - settled["cost"]).sum())
        stats.append(Stat("Saved against the naive cut", amount(saving), days))
    return stats


def _trend(daily: pl.DataFrame) -> str:
    advised = daily.drop_nulls("recommended")
    if advised.is_empty():
        return "No day in these dates has advice"
    early = advised.row(min(len(advised) // 4, 27), named=True)
    last = advised.row(-1, named=True)
    for verb, lower, upper in [("fallen", last, early), ("risen", early, last)]:
        top, bottom = lower["recommended_high"], upper["recommended_low"]
        if top is not None and bottom is not None and top < bottom:
            before, now = cut(early["recommended"]), cut(last["recommended"])
            return f"The best cut has {verb} from {before} to {now}"
    return f"The best cut is near {cut(last['recommended'])}, much as it was"


def _money(scope: Scope, settled: pl.DataFrame) -> list[Block]:
    daily, name = scope.daily, the_cut(scope.assumed)
    mean = float(settled["cost"].sum()) / settled["cost"].count()
    size = days_to_pool(daily)
    note = f"Provisional costs assume that calibration still holds.{pooling_note(size)}"
    cost = Chart(
        f"{capital(name)} costs {amount(mean)}{scope.per} on average",
        note,
        timeline.costs(pooled(daily, size), scope.assumed),
    )
    advised = settled.drop_nulls("cost_recommended")
    if advised.is_empty():
        return [
            cost,
            Notice(
                "No savings to show yet", "They start on the first day that had advice before it."
            ),
        ]
    saving = float((advised["cost"] - advised["cost_recommended"]).sum())
    title = f"Following the advice would have {saved(saving)} against {name}"
    note = "Running total. Each day is priced at the advice known before it."
    return [cost, Chart(title, note, timeline.savings(advised, scope.assumed))]


def _curves(scope: Scope, settled: pl.DataFrame) -> list[Block]:
    tp, fp, fn, tn = (float(settled[name].sum()) for name in ("tp", "fp", "fn", "tn"))
    window = scope.window()
    if not (tp + fn and fp + tn and window and window.quality and window.quality.calibration.auc):
        return []
    scores, size = window.quality.calibration, days_to_pool(scope.daily)
    path = pooled(settled, size)
    title = (
        f"It catches {percent(tp / (tp + fn))} of positives by flagging "
        f"{percent((tp + fp) / (tp + fp + fn + tn))} of rows"
    )
    note = f"The curve is for {window_phrase(scope)}."
    return [
        Chart(
            title,
            f"At {the_cut(scope.assumed)}. The flag rate needs no outcomes.{pooling_note(size)}",
            timeline.rates(pooled(scope.daily, size)),
            wide=True,
        ),
        Chart(f"The ROC curve has an area of {scores.auc:.3f}", note, cuts.roc(window, path)),
        Chart(
            f"Average precision is {scores.average_precision:.3f}",
            note,
            cuts.precision_recall(window, path),
        ),
    ]
