"""What every page must own up to: faults, warnings, and outcomes that have yet to come."""

import math
from datetime import date, timedelta

import polars as pl

from cutline.core.advice import MIN_RARER
from cutline.text.advice import doubt_sentence
from cutline.text.format import count
from cutline_dashboard.blocks import Lead, Notice
from cutline_dashboard.pages.common import delays
from cutline_dashboard.scope import Scope
from cutline_dashboard.snapshot import Snapshot

_FAILED_DELIVERIES = "SELECT count(failure) FROM deliveries WHERE sent_at IS NULL"


def faults(snapshot: Snapshot) -> list[Notice]:
    """Shown above every page, as they put all of its numbers in doubt."""
    status, notices = snapshot.status, []
    if snapshot.overdue_since:
        text = (
            f"A run was due on {snapshot.overdue_since:%Y-%m-%d at %H:%M}, but the last one was on "
            f"{status.last_run_at:%Y-%m-%d}. Everything here stops at {status.as_of}. Check the "
            "scheduler, or run `cutline run`."
        )
        notices.append(Notice("This history is stale", text, "bad"))
    if errors := [f"{model.model}: {text}" for model in status.models for text in model.errors]:
        notices.append(Notice("The last run had errors", "\n".join(errors), "bad"))
    if waiting := "\n".join(status.undelivered):
        failed = snapshot.frame(_FAILED_DELIVERIES).item()
        notices.append(
            Notice("Alerts are not getting through", waiting, "bad")
            if failed
            else Notice("Alerts are waiting to be sent", waiting)
        )
    return notices


def warnings(scope: Scope) -> list[Notice]:
    texts = scope.status.warnings
    title = f"The last run had {count(len(texts), 'warning')}"
    return [Notice(title, "\n".join(texts), "attention")] if texts else []


def doubts(scope: Scope) -> list[Notice]:
    """Shown before any advice, which may rest on the wrong column."""
    return [
        Notice("Check the columns", t, "attention") for t in doubt_sentence(scope.status.diagnosis)
    ]


def no_days(scope: Scope) -> Lead:
    days = scope.view("daily")["day"]
    if days.is_empty():
        return Lead(f"{scope.name} has no scores yet.")
    fix = f"There are scores from {days[0]} to {days[-1]}. Widen or clear the dates."
    return Lead("There are no scores in these dates.", fix)


def waiting(scope: Scope) -> list[Notice]:
    """What the advice and the tests for drift still need, and about how long that will take."""
    if scope.status.last_day is None:
        fix = "Add files where its scores.path points, then run `cutline run`."
        return [Notice("Waiting for scores", fix, "attention")]
    code = None if scope.past else scope.standing.recommended.reason_code
    if code == "too_few":
        return [Notice("Waiting for more outcomes", _until_enough(scope), "attention")]
    if code in ("unsettled", "retrained"):
        text = "Until a day settles there is no advice, and no test for drift. "
        text += _until_settled(scope)
        return [Notice("Waiting for outcomes", text, "attention")]
    return []


def _until_settled(scope: Scope) -> str:
    as_of, outcomes = scope.snapshot.status.as_of, scope.model.outcomes
    since = scope.model.comparable_from(scope.last)
    days = scope.view("daily").filter(pl.col("day") >= since)
    first: date = days["day"][0] if days.height else max(since, as_of + timedelta(1))
    state = f"On {first}, {days['unsettled_reason'][0]}. " if days.height else ""
    measured = delays(scope).get("positives")
    ages = [
        outcomes.settle_days,
        outcomes.horizon_days,
        measured.settling_age if measured else None,
    ]
    age = max((each for each in ages if each is not None), default=None)
    if age is None and days.is_empty():
        return f"That takes scores from {first} on, and their outcomes."
    if age is None:
        return (
            f"{state}How long outcomes take is not known yet. They have been awaited for "
            f"{count((as_of - first).days + 1, 'day')}."
        )
    due = first + timedelta(age)
    if due <= as_of:
        return f"{state}That day was due to settle on {due}, so check the outcome feed."
    return f"{state}The first should settle in about {count((due - as_of).days, 'day')}, on {due}."


def _until_enough(scope: Scope) -> str:
    days = scope.view("daily").filter(pl.col("day").is_in(scope.window_days))
    positives, labelled = int(days["positives"].sum()), int(days["labelled"].sum())
    have, rarer = min((positives, "positive"), (labelled - positives, "negative"))
    text = f"Advice needs {MIN_RARER} {rarer}s, and has {have}."
    if not 0 < have < MIN_RARER:
        return f"{text} Check that both kinds of outcome are being reported."
    needed = math.ceil(MIN_RARER * days.height / have)
    if needed > scope.model.window_days:
        return (
            f"{text} At this pace that takes {scope.units.periods(needed)}, which is more than the "
            "window holds. Raise window_days in the settings."
        )
    return (
        f"{text} At this pace that takes about {scope.units.periods(needed - days.height, 'more')}."
    )
