"""Whether scores mean what they say, and what their errors cost."""

from datetime import date

import polars as pl

from cutline.evaluate.findings import young_gaps
from cutline.evaluate.window import Window
from cutline.results.advice import ALL, Gaps
from cutline.text.advice import capital, diagnosis_sentence, the_cut
from cutline.text.format import percent
from cutline.text.verdict import flagged_side
from cutline_dashboard.blocks import Block, Chart, Lead, Notice, Stat, Stats, Table
from cutline_dashboard.figures import reliability, timeline
from cutline_dashboard.figures.resample import days_to_pool, pooled, pooling_note
from cutline_dashboard.pages.common import basis_sentence, blind_notice, nothing_settled, too_thin
from cutline_dashboard.scope import Scope
from cutline_sql import query

_COLUMNS = {"day": "", "diagnosis": "", "gap": "+.2%", "gap_at_cut": "+.2%"}
_COLUMNS |= dict.fromkeys(["ece", "brier", "mcb", "dsc", "unc", "log_loss", "auc"], ".4f")


def blocks(scope: Scope) -> list[Block]:
    window = scope.window
    if window is None or window.quality is None:
        return [nothing_settled(scope) if window is None else Lead("These dates have no outcomes.")]
    gaps = young_gaps(window) if scope.nowcast else window.gaps(window.bins)
    diagnosis = [] if scope.start else diagnosis_sentence(scope.standing.diagnosis, None)
    detail = " ".join([basis_sentence(scope), *diagnosis])
    days = scope.view("calibration").join(scope.daily, on="day", how="semi", maintain_order="left")
    page: list[Block] = [
        Lead(_gap_sentence(scope, gaps), detail),
        *([blind_notice(scope.standing.recommended)] if window.blind else []),
    ]
    page += window_blocks(window, gaps)
    if scope.nowcast and days.height:
        text = "Unlike those above, they leave out the outcomes that are still arriving."
        page.append(Notice(f"The charts over time stop at {days['day'][-1]}", text))
    page += _over_time(scope, window, days)
    if window.advice.curve:
        page.append(surrogate_chart(window))
    if (shares := days["wrong_side_share"].drop_nulls()).len():
        share = float(shares.sum()) / len(shares)
        size, name = days_to_pool(scope.daily), capital(the_cut(window.assumed))
        note = (
            "Rows for which the other decision would be cheaper on average, and the mean gap that "
            "the training loss puts on them."
        )
        page.append(
            Chart(
                f"{name} put {percent(share)} of rows on the wrong side, on average",
                note + pooling_note(size, scope.units),
                timeline.wrong_side(pooled(days, size)),
            )
        )
    return [
        *page,
        Table(
            "calibration",
            f"Each {scope.units.period}'s window",
            days.select(list(_COLUMNS)).reverse(),
            _COLUMNS,
        ),
    ]


def _gap_sentence(scope: Scope, gaps: Gaps) -> str:
    assert gaps.base_rate is not None
    observed = percent(gaps.base_rate, digits=3)
    if gaps.gap is None:
        return f"The scores claim no probability; {observed} of rows are positive."
    verdict = "are about right overall"
    if side := _side(gaps.base_rate, gaps.gap):
        verdict = (
            f"have {'understated' if side > 0 else 'overstated'} the risk {_since(scope, side)}"
        )
    return (
        f"The scores {verdict}: {observed} of rows are positive, against "
        f"{percent(gaps.base_rate - gaps.gap, digits=3)} predicted."
    )


def _side(observed: float | None, gap: float | None) -> int:
    """1 if outcomes run over a tenth above the prediction, -1 if as far below, and else 0."""
    if observed is None or gap is None:
        return 0
    predicted = observed - gap
    return (1 if gap > 0 else -1) * (abs(gap) > 0.1 * min(predicted, 1 - predicted))


def _since(scope: Scope, side: int) -> str:
    """When the scores went wrong: by the job's test for a change, or else by the daily windows."""
    era = scope.model.comparable_from(scope.last)
    days = scope.view("calibration").filter(pl.col("day").is_between(era, scope.last))
    right = [
        day for day, *gap in days.select("day", "base_rate", "gap").rows() if _side(*gap) != side
    ]
    if days.height and not right:
        return f"from the start, {days['day'][0]}"
    changes = [
        each.since
        for each in scope.incidents
        if each.topic in ("drift", "gap")
        and each.segment in (ALL, scope.segment)
        and era <= each.since <= scope.last <= (each.closed_on or date.max)
    ]
    if changes:
        return f"since {max(changes)}"
    if right and right[-1] < days["day"][-1]:
        return f"since about {right[-1]}"
    return "on these dates"


def window_blocks(window: Window, gaps: Gaps) -> list[Block]:
    figures = [
        ("Gap at the cut", gaps.gap_at_cut, "{:+z.1%}", "observed minus predicted"),
        ("Calibration error", gaps.ece, "{:.2%}", "ECE, in ten equal groups"),
        ("Brier score", gaps.brier, "{:.4f}", "lower is better"),
        ("ROC AUC", gaps.auc, "{:.3f}", "0.5 is chance"),
    ]
    stats = Stats(
        [
            Stat(name, form.format(value), note)
            for name, value, form, note in figures
            if value is not None
        ]
    )
    if window.advice.curve is None:
        return [stats, too_thin(window.recommendation())]
    title = "The outcome rate at each score"
    if gaps.gap_at_cut is not None:
        title = (
            f"At the cut, outcomes run {100 * abs(gaps.gap_at_cut):.1f} points "
            f"{'above' if gaps.gap_at_cut > 0 else 'below'} the prediction"
        )
    low, area = window.model.low_is_positive, 0.5 if gaps.auc is None else gaps.auc
    side = "lower" if low else "higher"
    separation = f"A positive scores {side} than a negative {percent(area)} of the time"
    where = f"Where each class's scores fall. Scores {flagged_side(low)} the cut are flagged."
    return [
        stats,
        Chart(
            title,
            "Rates are spaced by log-odds, so that small ones stay apart.",
            reliability.diagram(window),
        ),
        Chart(separation, where, reliability.distribution(window)),
    ]


def surrogate_chart(window: Window) -> Chart:
    note = (
        "The gap is the least extra loss a model pays for putting a row on the wrong side, as a "
        "share of what is at stake. Where it is zero, training cannot tell the sides apart. q is "
        "what a model trained with the costs as weights estimates; it is 0.5 at the Bayes "
        "threshold."
    )
    title = (
        f"A {window.model.loss} loss "
        f"{'cannot see' if window.model.loss == 'perceptron' else 'pushes rows to'} the cheaper "
        "side"
    )
    return Chart(title, note, reliability.surrogate_gaps(window.cost_ratio, window.model.loss))


def _over_time(scope: Scope, window: Window, days: pl.DataFrame) -> list[Block]:
    days = days.drop_nulls("base_rate")
    if days.is_empty():
        return []
    last, charts = days.row(-1, named=True), list[Block]()
    if last["gap"] is not None:
        title = (
            f"The overall gap was {100 * last['gap']:+z.1f} points on {last['day']}, and "
            f"{100 * days['gap'][0]:+z.1f} on {days['day'][0]}"
        )
        charts.append(
            Chart(
                title,
                "Observed minus predicted, over the window that ends on each date.",
                timeline.gaps(days, scope.assumed),
            )
        )
    cells = scope.frame(
        query("banded_days"), starts=reliability.band_starts(window.bins), **scope.span
    )
    cells = cells.filter(pl.col("day").is_in(days["day"].implode()))
    note = (
        "Warm cells had higher odds of a positive than expected at their scores, and cool ones "
        "lower. Dates with few outcomes are pooled."
    )
    charts.append(
        Chart(
            "When and where outcomes strayed from the scores",
            note,
            reliability.heat_map(cells, window.question.scale),
        )
    )
    if last["cost_unc"]:
        best = last["cost_dsc"] / last["cost_unc"]
        left = best - max(last["cost_mcb"], 0) / last["cost_unc"]
        plain = window.terms.costs.bayes_cut(window.question.scale) is not None
        title = (
            f"At their best cut the scores save {percent(best)}; "
            f"{'taken at face value' if plain else 'at the cut of the time'}, they "
            f"{'save' if left >= 0 else 'lose'} {percent(abs(left))}"
        )
        note = (
            "Shares of the cost of flagging all or nobody, in hindsight. The difference is "
            "miscalibration, which a cut in the right place cures. Only a better model adds "
            "discrimination."
        )
        charts.append(Chart(title, note, timeline.split(days, in_cost=True)))
    if last["brier"]:
        title = f"Miscalibration is {percent(last['mcb'] / last['brier'])} of the Brier score"
        note = (
            "Brier = miscalibration - discrimination + uncertainty. Uncertainty follows the base "
            "rate."
        )
        charts.append(Chart(title, note, timeline.split(days, in_cost=False)))
    return charts
