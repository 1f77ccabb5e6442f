"""The message for each statistical incident: what moved, what it costs, why, and what to do."""

import math
import shlex
from datetime import date

from cutline.core.diagnosis import diagnose
from cutline.core.drift import Event
from cutline.evaluate.monitor import Watcher
from cutline.evaluate.window import Window
from cutline.results.advice import ALL
from cutline.text.advice import rounded
from cutline.text.format import cut, days_between, per_day, percent


def describe_event(
    event: Event, name: str, segment: str, watcher: Watcher, window: Window, days: list[date]
) -> str | None:
    if not event.opened:
        return None
    if event.topic == "excess":
        return _excess(event, name, segment, watcher, window)
    describe = {"drift": _drift, "gap": _gap, "ranking": _ranking}[event.topic]
    return describe(event, name, segment, watcher, window, days)


def _excess(event: Event, name: str, segment: str, watcher: Watcher, window: Window) -> str:
    advised = window.model.scale.outward(window.advice.cut)
    cause = "the cut does not suit the costs" if window.gap_at_cut is None else _gap_cause(window)
    return (
        f"The cut in use, {cut(window.terms.policy.threshold)}, has lost about "
        f"{_rate(event.per_day, watcher)} ({percent(min(event.size, 99))} extra) against the "
        f"advice since {event.since}, on days the advice had not seen. Likely cause: {cause}. "
        f"{_move(name, segment, advised)}"
    )


def _gap_cause(window: Window) -> str:
    scale, threshold = window.model.scale, window.terms.policy.threshold
    assert threshold is not None and window.gap_at_cut is not None
    claimed = float(scale.probability(scale.inward(threshold)))
    rate = claimed + window.gap_at_cut
    if window.terms.costs.bayes_probability is None:
        return "the cut does not suit the amounts at stake"
    return (
        f"{percent(rate)} of rows at the cut are positive, while flagging breaks even at "
        f"{percent(window.terms.costs.bayes_probability)}"
    )


def _drift(
    event: Event, name: str, segment: str, watcher: Watcher, window: Window, days: list[date]
) -> str:
    baseline, then = watcher.baseline, watcher.baseline_window
    assert baseline and then
    scale, advice = window.model.scale, window.advice
    best = scale.outward(baseline.after(event.size).cut if advice.cut is None else advice.cut)
    cause = f"near the cut, the odds of a positive are {_times(event.size)} what they were"
    overall = baseline.residuals(window.bins)["overall"]
    if window.quality and diagnose(advice, window.quality, then.quality) == "retrain":
        cause = "the scores rank worse than before, so also consider retraining"
    elif window.terms.costs.columns and overall.total and overall.shift / event.size < 0.5:
        cause = f"a miss costs {_times(event.size)} as much as before, relative to a false alarm"
    action = _move(name, segment, best)
    held = f", as far as {advice.binding} allows," if advice.binding else ""
    if advice.verdict == "keep":
        action = f"The cut in use, {cut(window.terms.policy.threshold)}, suits the new state."
    elif advice.verdict == "none":
        action = f"There is no advice yet: {advice.reason}."
    return (
        f"The best cut moved from {cut(scale.outward(baseline.cut))} to {cut(best)}{held} since "
        f"{event.since}. Staying at the old one costs about {_rate(event.per_day, watcher)}. "
        f"Likely cause: {cause}. {action} {_accept(name)}"
    )


def _gap(
    event: Event, name: str, segment: str, watcher: Watcher, window: Window, days: list[date]
) -> str:
    assert watcher.baseline
    recent = watcher.series.over(watcher.calendar.between(max(event.since, days[0]), days[-1]))
    residual = watcher.baseline.residuals(recent)["overall"]
    rates = [percent(part / residual.total) for part in (residual.observed, residual.expected)]
    return (
        f"Calibration has shifted since {event.since}: {rates[0]} of rows are positive, where the "
        f"baseline expects {rates[1]} at the same scores. {_price(watcher, window, days)} Likely "
        "cause: a new base rate, or a change in how outcomes are recorded. Check the outcome feed, "
        f"then recalibrate whatever reads the scores as probabilities. {_accept(name)}"
    )


def _ranking(
    event: Event, name: str, segment: str, watcher: Watcher, window: Window, days: list[date]
) -> str:
    assert watcher.baseline
    before = watcher.baseline.auc
    return (
        f"The scores rank worse since {event.since}: AUC fell from {before:.3f} to "
        f"{before + event.size:.3f}. {_price(watcher, window, days)} No cut can win back lost "
        "ranking. Likely cause: a broken input, or a model that has aged. Check its inputs, then "
        f"retrain and record that with `cutline apply {shlex.quote(name)} --retrained`."
    )


def _rate(cost: float, watcher: Watcher) -> str:
    return rounded(cost) + per_day(days_between(watcher.calendar.days))


def _price(watcher: Watcher, window: Window, days: list[date]) -> str:
    saving = window.advice.saving
    if saving is None:
        return "Its cost is not known yet."
    if window.advice.verdict == "keep":
        return "The cut in use is still about the best."
    return f"The cut in use costs about {_rate(saving / len(days), watcher)} more than the best."


def _move(name: str, segment: str, threshold: float | None) -> str:
    if threshold is None:
        return "Flagging nobody is now cheapest: check the costs and the model."
    if segment != ALL:
        return f"Consider a cut of {cut(threshold)} for this segment."
    command = f"cutline apply {shlex.quote(name)}"
    return (
        f"Move the cut to {cut(threshold)}, or to the latest advice in `cutline status`, and "
        f"record that with `{command} --threshold {threshold!r}`."
    )


def _accept(name: str) -> str:
    return f"To take this as the new normal instead, run `cutline accept {shlex.quote(name)}`."


def _times(shift: float) -> str:
    return f"{math.exp(min(shift, 20)):.2g} times"
