"""The figures that explain a drift test's opening: what moved, what it costs, and why."""

from datetime import date
from typing import Any

from cutline.core.diagnosis import diagnose
from cutline.core.drift import Event
from cutline.evaluate.monitor import Watcher
from cutline.evaluate.window import Window
from cutline.results.facts import Drift, ExcessCost, GapShift, RankingFall, Tested
from cutline.text.format import days_between


def facts_of(event: Event, watcher: Watcher, window: Window, days: list[date]) -> Tested:
    """``window`` holds the settled ``days`` up to the one on which the event opened."""
    policy, baseline = window.terms.policy, watcher.baseline
    common: dict[str, Any] = {
        "threshold": policy.threshold,
        "assumed": policy.assumed,
        "advice": window.recommendation(len(days)),
        "days_between_scores": days_between(watcher.calendar.days),
    }
    if event.topic == "excess":
        return _excess(event, window, common)
    if event.topic == "drift":
        return _drift(event, watcher, window, common)
    assert baseline
    if event.topic == "ranking":
        return RankingFall(**common, auc_before=baseline.auc, auc_after=baseline.auc + event.size)
    recent = watcher.series.over(watcher.calendar.between(max(event.since, days[0]), days[-1]))
    sums = baseline.residuals(recent)["overall"]
    return GapShift(
        **common, observed=sums.observed / sums.total, expected=sums.expected / sums.total
    )


def _excess(event: Event, window: Window, common: dict[str, Any]) -> ExcessCost:
    cut, gap, rate = window.question.cut, window.gap_at_cut, None
    if cut is not None and gap is not None:
        rate = float(window.model.scale.probability(cut)) + gap
    return ExcessCost(
        **common,
        loss_per_day=event.per_day,
        loss_share=min(event.size, 99),
        rate_at_cut=rate,
        break_even=window.terms.costs.bayes_probability,
    )


def _drift(event: Event, watcher: Watcher, window: Window, common: dict[str, Any]) -> Drift:
    baseline, then = watcher.baseline, watcher.baseline_window
    assert baseline and then
    scale, advice, cause = window.model.scale, window.advice, "odds"
    overall = baseline.residuals(window.bins)["overall"]
    if window.quality and diagnose(advice, window.quality, then.quality) == "retrain":
        cause = "ranking"
    elif window.terms.costs.columns and overall.total and overall.shift / event.size < 0.5:
        # Positives are hardly more or less common, so it is their amounts that have moved.
        cause = "stakes"
    return Drift(
        **common,
        before=scale.outward(baseline.cut),
        after=scale.outward(baseline.after(event.size).cut if advice.cut is None else advice.cut),
        shift=event.size,
        loss_per_day=event.per_day,
        cause=cause,
    )
