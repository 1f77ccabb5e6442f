"""The advice over time, what it was worth, and where the cut sits on the model's curves."""

import polars as pl

from cutline.core.calibration import Calibration
from cutline.evaluate.window import Window
from cutline.results.advice import ALL, Gaps
from cutline.text.advice import (
    capital,
    change_sentence,
    cut_label,
    limit_sentence,
    nowcast_sentence,
    saving_sentence,
    what_ran,
)
from cutline.text.format import cut, percent, period
from cutline.text.policy import effect_sentence, overrides_sentence
from cutline.text.verdict import action, assumed_sentence, estimate_sentence
from cutline_dashboard.blocks import MONEY, Block, Chart, Lead, Notice, Stat, Stats, Table
from cutline_dashboard.figures import cuts, timeline
from cutline_dashboard.figures.resample import days_to_pool, latest_advice, pooled, pooling_note
from cutline_dashboard.pages.common import blind_notice, cut_stats, filled, window_phrase
from cutline_dashboard.scope import Scope

_COSTS = ["cost", "cost_naive", "cost_recommended"]
_FORMATS = {"rows": ",", "threshold": ".6~g", "recommended": ".6~g", "nightly": ".6~g"}
_FORMATS |= {"completeness": ".0%"}
_FORMATS |= dict.fromkeys([*_COSTS, "cost_provisional"], MONEY)
_SETTLED = "Each point of the advice rests on what had settled up to it."
_NIGHTLY = (
    "The dashed line is what was advised each night, from the outcomes that had come by then. The "
    "solid line is what the outcomes showed once they were final."
)
_SINGLE = " The advice drawn here is the best single cut; choose a segment to see its own."
# Advice that stays within this share of its latest value has not moved to speak of.
_STEADY = 0.25


def blocks(scope: Scope) -> list[Block]:
    daily, blind = scope.costed, scope.standing.blind
    settled = daily.filter("settled", pl.col("labelled") > 0)
    page: list[Block] = [
        _lead(scope),
        Stats([*cut_stats(scope), *([] if blind else _totals(scope, settled))]),
        Chart(
            trend(latest_advice(daily), by_segment=bool(scope.policy.column)),
            f"{_NIGHTLY if daily['nightly'].count() else _SETTLED} A {scope.units.period}'s own "
            f"optimum is hindsight, and mostly noise.{_SINGLE if scope.policy.column else ''}",
            timeline.cuts(daily, scope.model, scope.incidents, scope.assumed),
            wide=True,
        ),
    ]
    if settled.is_empty() and daily["cost_provisional"].count():
        note = "Nothing in these dates has settled, so the costs are estimates."
        page.append(
            Chart("Provisional costs", note, timeline.costs(daily, _what_ran(scope)), wide=True)
        )
    elif settled.is_empty():
        page.append(Notice("No settled outcomes in these dates", "Costs show once a day is final."))
    elif blind:
        page.append(blind_notice(scope.standing.recommended))
    elif settled["cost"].count():
        settled = settled.drop_nulls("cost")
        page += [*_money(scope, settled), *_curves(scope, settled)]
    return [*page, *_tables(scope)]


def _lead(scope: Scope) -> Lead:
    standing, units = scope.standing, scope.units
    advice, change = standing.recommended, scope.status.last_change
    answer = action(advice, scope.threshold, units)
    detail = [*estimate_sentence(advice, units), *assumed_sentence(scope.threshold, scope.assumed)]
    detail += saving_sentence(advice, units)
    if standing.nowcast:
        detail.append(nowcast_sentence(standing.nowcast))
    elif advice.provisional:
        detail.append("That was provisional, as outcomes were still arriving.")
    elif standing.window_from and standing.window_to:
        detail.append(
            f"From the settled {units.period}s {period(standing.window_from, standing.window_to)}."
        )
    detail += limit_sentence(advice, units, per=units.per)
    if scope.past:
        detail.append("Clear To for today's advice.")
        return Lead(f"As things stood on {scope.last}: {answer}", " ".join(detail))
    if scope.segment == ALL:
        detail += overrides_sentence(scope.status.overrides, units)
        detail += effect_sentence(scope.status.effect)
    detail += change_sentence(change if scope.segment == ALL else None, units)
    return Lead(answer, " ".join(detail))


def _totals(scope: Scope, settled: pl.DataFrame) -> list[Stat]:
    cost, units = settled["cost"], scope.units
    figures = {"Cost": cost, "Saved against the naive cut": settled["cost_naive"] - cost}
    return [
        Stat(label, units.money(float(by_day.sum())), f"over {units.periods(days, 'settled')}")
        for label, by_day in figures.items()
        if (days := by_day.count())
    ]


def trend(days: pl.DataFrame, *, by_segment: bool = False) -> str:
    """How the latest advice differs from that of the day whose interval lies furthest from it.

    With cuts ``by_segment``, a day may have advice and no best single cut, as under a block.
    """
    advised = days.filter(pl.col("advice") != "none")
    if advised.is_empty():
        return "No day in these dates has advice"
    last, with_cut = advised.row(-1, named=True), advised.drop_nulls("recommended")
    if last["recommended"] is None:
        if by_segment:
            return "Each segment has its own advice, and no single cut stands for them"
        if with_cut.is_empty():
            return "Flagging nobody has been best throughout"
        return f"Flagging nobody has been best since {with_cut['day'][-1]}"
    now, low, high = (
        pl.lit(last[f"recommended{end}"], pl.Float64) for end in ("", "_low", "_high")
    )
    gap = pl.max_horizontal(pl.col("recommended_low") - high, low - pl.col("recommended_high"))
    near = f"The best cut is near {cut(last['recommended'])}"
    if (apart := with_cut.filter(gap > 0).sort(gap, maintain_order=True)).height:
        then = apart.row(-1, named=True)
        verb = "fallen" if then["recommended"] > last["recommended"] else "risen"
        before = f"{cut(then['recommended'])} on {then['day']}"
        return f"The best cut has {verb} from {before} to {cut(last['recommended'])}"
    if with_cut.height < advised.height and not by_segment:
        return f"{near}, and on some days was to flag nobody"
    if with_cut.filter((pl.col("recommended") - now).abs() > _STEADY * now.abs()).is_empty():
        return f"{near}, much as it was" if with_cut.height > 1 else near
    lowest, *_, highest = with_cut["recommended"].sort()
    return f"{near}; it has ranged from {cut(lowest)} to {cut(highest)}, which may be chance"


def _tables(scope: Scope) -> list[Block]:
    """Settled and unsettled days have different figures, so each kind has a table."""
    days, headings = scope.daily.reverse(), {"threshold": cut_label(scope.assumed)}
    final = days.filter("settled").select(
        "day", "advice", "rows", "threshold", "recommended", *_COSTS
    )
    young = days.filter(~pl.col("settled")).select(
        "day",
        "rows",
        "threshold",
        "nightly",
        "completeness",
        "cost_provisional",
        "unsettled_reason",
    )
    return [
        Table(key, title, filled(frame), _FORMATS, headings=headings)
        for key, title, frame in [
            ("daily", f"Settled {scope.units.period}s", final),
            ("unsettled", f"Unsettled {scope.units.period}s", young),
        ]
        if frame.height
    ]


def _what_ran(scope: Scope) -> str:
    """What to call the cuts of these dates, which need not be today's."""
    model, days = scope.model, [*scope.daily["day"], scope.last]
    policies = {model.policy_on(day).within(scope.segment) for day in days}
    other = len(policies) > 1 or model.decision is not None
    return what_ran(scope.standing.recommended, assumed=scope.assumed, logged=other)


def _money(scope: Scope, settled: pl.DataFrame) -> list[Block]:
    daily, name, units = scope.costed, _what_ran(scope), scope.units
    mean = units.money(float(settled["cost"].sum()) / settled.height)
    size = days_to_pool(daily)
    note = "Provisional costs assume that calibration still holds."
    if daily["cost_provisional_low"].count():
        note = "Provisional costs add what should still come to the outcomes so far."
    cost = Chart(
        f"{capital(name)} cost {mean}{units.per} over {units.periods(settled.height, 'settled')}",
        note + pooling_note(size, scope.units),
        timeline.costs(pooled(daily, size), name),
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
    title = f"Over {units.periods(advised.height, 'settled')} to {advised['day'][-1]}, "
    title += f"the advice would have {units.saved(saving)} against {name}"
    note = "Running total, once settled. Each row is priced at the advice known before it."
    return [cost, Chart(title, note, timeline.savings(advised, name))]


def _curves(scope: Scope, settled: pl.DataFrame) -> list[Block]:
    tp, fp, fn, tn = (float(settled[name].sum()) for name in ("tp", "fp", "fn", "tn"))
    window = scope.window
    if not (tp + fn and fp + tn and window and window.quality and window.quality.calibration.auc):
        return []
    scores, size = window.quality.calibration, days_to_pool(scope.daily)
    title = (
        f"Once settled, it catches {percent(tp / (tp + fn))} of positives by flagging "
        f"{percent((tp + fp) / (tp + fp + fn + tn))} of rows"
    )
    note = f"The curve is for {window_phrase(scope)}."
    return [
        Chart(
            title,
            f"For {_what_ran(scope)}. The flag rate needs no outcomes."
            + pooling_note(size, scope.units),
            timeline.rates(pooled(scope.daily, size)),
            wide=True,
        ),
        *ranking_charts(window, scores, note, pooled(settled, size)),
    ]


def ranking_charts(
    window: Window, scores: Calibration | Gaps, note: str = "", days: pl.DataFrame | None = None
) -> list[Block]:
    roc = cuts.rate_curve(window, "false_alarm_rate", "recall", days)
    precision = cuts.rate_curve(window, "recall", "precision", days)
    return [
        Chart(f"The ROC curve has an area of {scores.auc:.3f}", note, roc),
        Chart(f"Average precision is {scores.average_precision:.3f}", note, precision),
    ]
