"""Blocks and phrases that several pages use."""

from cutline.results.advice import Recommendation
from cutline.text.advice import BLIND, capital, cut_label, interval
from cutline.text.format import count, cut, period
from cutline_dashboard.blocks import Block, Lead, Notice, Stat
from cutline_dashboard.figures import style
from cutline_dashboard.scope import Scope
from cutline_dashboard.snapshot import Snapshot

BLIND_NOTICE = Notice("Flagged rows get no outcome", BLIND, "attention")


def warnings(snapshot: Snapshot) -> list[Block]:
    """Shown above every page, as they put all of its numbers in doubt."""
    status, notices = snapshot.status, []
    if snapshot.overdue_since:
        text = (
            f"A run was due on {snapshot.overdue_since:%Y-%m-%d at %H:%M}, but the last one was on "
            f"{status.last_run_at:%Y-%m-%d}. Everything here stops at {status.as_of}. Check the "
            "scheduler, or run `cutline run`."
        )
        notices.append(Notice("This history is stale", text, "bad"))
    failed = [f"{model.model}: {model.errors[0]}" for model in status.models if model.errors]
    if failed:
        notices.append(Notice("The last run had errors", " ".join(failed), "bad"))
    if status.undelivered:
        notices.append(
            Notice("Alerts are not getting through", " ".join(status.undelivered), "bad")
        )
    return [*notices]


def no_days(scope: Scope) -> list[Block]:
    if scope.status.last_day is None:
        fix = "Add files where its scores.path points, then run `cutline run`."
        return [Lead(f"{scope.name} has no scores yet.", fix)]
    return [
        Lead(
            "There are no scores in these dates.",
            f"The latest are for {scope.status.last_day}. Widen or clear the dates.",
        )
    ]


def nothing_settled(scope: Scope) -> list[Block]:
    if scope.daily["settled"].any():
        since = scope.model.comparable_from(scope.last)
        detail = "Earlier scores meant something else. To see them, end the dates before then."
        return [Lead(f"No day has settled since the change on {since}.", detail)]
    reason = scope.daily["unsettled_reason"][0]
    detail = (
        f"This page uses only days whose outcomes are final. On {scope.daily['day'][0]}, {reason}."
    )
    return [Lead("No day in these dates has settled yet.", detail)]


def too_thin(advice: Recommendation) -> Notice:
    fix = "Choose a longer range of dates, or raise window_days."
    return Notice("Too few outcomes to fit a curve", f"{capital(advice.reason)}. {fix}")


def window_phrase(scope: Scope) -> str:
    days = scope.window_days
    return f"{count(len(days), 'settled day')}, {period(days[0], days[-1])}"


def cut_stats(scope: Scope) -> list[Stat]:
    advice, threshold = scope.standing.recommended, scope.status.threshold
    advised, note = "None", "see why above"
    if advice.advice != "none":
        advised = capital(cut(advice.threshold))
        note = interval(advice)
    in_use = "Not set" if threshold is None else cut(threshold)
    return [
        Stat(cut_label(scope.assumed), in_use, colour=style.IN_USE),
        Stat("Advice", advised, note, style.ADVICE),
    ]
