"""The figures that explain a drift test's opening: what moved, what it costs, and why."""

import json
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np

from cutline.core.arrays import divide, floats
from cutline.core.baseline import Baseline
from cutline.core.blocking import visible_bins
from cutline.core.calibration import Calibration
from cutline.core.diagnosis import Diagnosis, Quality, diagnose, quality
from cutline.core.drift import Event
from cutline.core.provisional import Finding, Scan
from cutline.evaluate.alarms import Alarm
from cutline.evaluate.calendar import Calendar
from cutline.evaluate.cuts import for_all_rows
from cutline.evaluate.monitor import Watcher
from cutline.evaluate.window import Case, Exact, Window
from cutline.results.advice import Gaps
from cutline.results.facts import Drift, ExcessCost, GapShift, Losses, RankingFall, Tested
from cutline.text.format import days_between


def diagnosis_of(window: Window, baseline: Case | None) -> Diagnosis | None:
    """What most needs attention in a window, given the baseline's.

    Where flagged rows get no outcome, a lower cut leaves fewer positives and a lower AUC in what is
    seen. The two windows are then compared on the scores that both of them saw. A hold-out
    shows the other scores only thinly, so those that both saw in full are also compared alone.
    """
    now, then, parts = window.quality, None, []
    if baseline and baseline.blind == window.blind:
        both = window, baseline
        tops = (min([w.question.blind, *w.cuts]) for w in both if w.question.blind is not None)
        top = min(tops, default=None)
        now, then = (even_quality(each, top) for each in both)
        if top is None and window.model.hides_outcomes and window.cuts:
            new, old = (even_quality(each, min(window.cuts | baseline.cuts)) for each in both)
            parts = [(new, old)] if new and old else []
    return diagnose(window.advice, now, then, *parts) if now else None


def even_quality(window: Case, top: float | None) -> Quality | None:
    """The quality of the scores below ``top``, had all of them been reported alike.

    Reviewed rows show their outcomes first, and would otherwise make young days look riskier.
    """
    bins = window.bins
    if top is None and np.array_equal(bins.labelled, bins.rows):
        return window.quality
    if top not in window.evened:
        # Below the cuts, no weight stands for blocked rows.
        question = window.question if top is None else replace(window.question, weighted=False)
        below = for_all_rows(bins.where(visible_bins(bins, top)), question)
        window.evened[top] = quality(below, window.question.scale)
    return window.evened[top]


def young_gaps(window: Window) -> Gaps:
    """The calibration of a window whose outcomes are still arriving."""
    even = even_quality(window, window.question.blind)
    exact = Exact(_at_fitted_rate(even, window), {}, None) if even else None
    return window.gaps(window.bins, exact)


def _at_fitted_rate(even: Quality, window: Window) -> Calibration:
    """The calibration of young days, with the share of positives that their fit gives.

    Scaling each bin up by itself lets the first few reports from a hold-out stand for all the
    blocked rows. The fit weighs each bin by how much it has shown.
    """
    found, curve, question = even.calibration, window.advice.curve, window.question
    rows = question.population(window.bins) * visible_bins(window.bins, question.blind)
    if curve is None or not rows.any():
        return found
    rate = float(rows @ curve.rate / rows.sum())
    gap = None if found.gap is None else found.gap + rate - found.base_rate
    return replace(found, base_rate=rate, gap=gap)


def facts_of(event: Event, watcher: Watcher, window: Window, days: list[date]) -> Tested:
    """``window`` holds the settled ``days`` up to the one on which the event opened."""
    common, baseline = _common(window, len(days), watcher.calendar), watcher.baseline
    if event.topic == "excess":
        return _excess(event, window, common)
    assert baseline and watcher.baseline_window
    if event.topic == "drift":
        return _drift(event, baseline, watcher.baseline_window, window, common)
    if event.topic == "ranking":
        return RankingFall(**common, auc_before=baseline.auc, auc_after=baseline.auc + event.size)
    recent = watcher.series.over(watcher.calendar.between(max(event.since, days[0]), days[-1]))
    sums = baseline.residuals(recent)["overall"]
    return GapShift(
        **common, observed=sums.observed / sums.total, expected=sums.expected / sums.total
    )


def alarm_facts(
    alarm: Alarm,
    scan: Scan | None,
    then: Window | None,
    window: Window,
    days: int,
    calendar: Calendar,
) -> str:
    """The same for an alarm, as of tonight's ``window``. ``then`` is the baseline's window.

    Once the alarm's first days are no longer scanned, only the advice is brought up to date.
    """
    common, found = _common(window, days, calendar), alarm.found
    facts: Tested
    if alarm.topic == "excess":
        facts = _excess(found, window, common)
    elif scan is None or then is None:
        return alarm.facts
    elif alarm.topic == "drift":
        facts = _drift(found, scan.baseline, then, window, common)
    elif alarm.first < scan.days[0]:
        return json.dumps(json.loads(alarm.facts) | json.loads(Tested(**common).model_dump_json()))
    elif alarm.topic == "gap":
        observed, expected = scan.rates(*alarm.measured)
        facts = GapShift(**common, observed=observed, expected=expected)
    else:
        scale = window.model.scale
        low, high = [scale.outward(each) for each in scan.score_range(*alarm.measured)][
            :: scale.sign
        ]
        facts = Losses(
            **common, loss_per_day=found.per_day, loss_share=found.size, low=low, high=high
        )
    return facts.model_dump_json()


def _common(window: Window, days: int, calendar: Calendar) -> dict[str, Any]:
    return {
        "threshold": window.terms.policy.threshold,
        "assumed": window.terms.policy.assumed,
        "advice": window.recommendation(days),
        "days_between_scores": days_between(calendar.days),
        "own_cut": window.model.policy_on(date.max).value_of(calendar.segment) is not None,
    }


def _excess(event: Event | Finding, window: Window, common: dict[str, Any]) -> ExcessCost:
    cut, curve = window.question.cut, window.advice.curve
    if (
        cut is not None
        and curve
        and not window.several
        and curve.score[0] <= cut <= curve.score[-1]
    ):
        at = curve.at(floats([cut]))
        even = divide(at.alarm, at.alarm + at.miss)
        common = common | {"rate_at_cut": at.rate.item(), "break_even": even.item()}
    return ExcessCost(**common, loss_per_day=event.per_day * (1 - window.question.spared))


def _drift(
    event: Event | Finding, baseline: Baseline, then: Window, window: Window, common: dict[str, Any]
) -> Drift:
    scale, advice, cause = window.model.scale, window.advice, "odds"
    overall = baseline.residuals(window.bins)["overall"]
    if diagnosis_of(window, then) == "retrain":
        cause = "ranking"
    elif window.terms.costs.columns and overall.total and overall.shift / event.size < 0.5:
        # Positives are hardly more or less common, so it is their amounts that have moved.
        cause = "stakes"
    return Drift(
        **common,
        before=scale.outward(baseline.cut),
        after=scale.outward(baseline.after(event.size).cut if advice.cut is None else advice.cut),
        review_before=scale.outward(then.advice.review_cut),
        shift=event.size,
        loss_per_day=event.per_day * (1 - window.question.spared),
        cause=cause,
    )
