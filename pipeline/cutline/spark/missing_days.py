"""Stored days whose rows or outcomes have left the lake, and which of them keep their figures.

With no copy of the rows, a day's stored figures stand in for what the lake no longer reaches.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date

import polars as pl

from cutline.errors import CutlineError
from cutline.log import Journal
from cutline.settings.columns import Role
from cutline.spark.request import LakeRequest
from cutline.spark.span import Changes, Span
from cutline.store.manifest import Manifest
from cutline.text.format import count, period
from cutline.text.restatement import guard_frozen_days

# In the days that each night reads anyway, smaller losses are taken for corrections.
_KEPT_SHARE = 0.95


@dataclass(frozen=True)
class Losses:
    """``rows`` has the size of each stored day that is known to be lost or intact, in order.

    A ``shrunk`` day has lost over 5% of its rows or outcomes, and an ``eroded`` one fewer.
    """

    rows: Mapping[date, int]
    vanished: set[date]
    shrunk: set[date]
    eroded: set[date]

    def expired_to(self) -> date:
        """The end of the oldest run of lost days, which a few stray rows do not break."""
        last, total, lost = date.min, 0, 0
        for day, rows in self.rows.items():
            total += rows
            if day in self.vanished or day in self.shrunk:
                lost += rows
                last = day if lost >= 0.9 * total else last
        return last

    def expiring(self, day: date) -> bool:
        """Whether the day is among the oldest, of which the lake has let some go whole."""
        return min([date.max, *self.vanished]) <= self.expired_to() >= day


def find_losses(
    request: LakeRequest,
    now: pl.DataFrame,
    span: Span,
    usual: Span,
    changes: Mapping[Role, Changes],
) -> Losses:
    """Compare the span's stored days with the ``rows`` and ``outcomes`` that they have ``now``.

    A day that was rewritten has lost nothing, since what the lake holds for it is the truth.
    """
    scores, outcomes, arrivals = changes["scores"], changes.get("outcomes"), request.arrivals
    stored = request.stored_days.filter(pl.col("day") > (request.manifest.frozen_to or date.min))
    present = {day: rest for day, *rest in now.select("day", "rows", "outcomes").rows()}
    by_day = arrivals.group_by("day").agg(
        (pl.col("positives") + pl.col("negatives")).sum(), pl.col("known_on").unique()
    )
    arrived = {day: (number, days) for day, number, days in by_day.rows()}
    sizes, shrunk, eroded, rewritten = {}, set(), set(), set()
    for day, rows, settled in stored.sort("day").select("day", "rows", "settled").rows():
        reported, known_on = arrived.get(day, (0, []))
        dated = [each for each in known_on if each] if outcomes else []
        purged = outcomes is not None and min(dated, default=date.max) < outcomes.oldest
        if day in span or not (purged or day < scores.reach):
            sizes[day] = rows
        # A young day is expected to change, so it follows the lake.
        if day not in present or not (settled or day < usual.first):
            continue
        kept = present[day][0] / rows, present[day][1] / reported if reported else 1
        if min(kept) < _KEPT_SHARE:
            shrunk.add(day)
        elif min(kept) < 1 and (purged or day < usual.first):
            eroded.add(day)
        if outcomes is None or kept[1] >= 1:
            follows = scores.rewritten(day)
        else:
            # An undated feed that drops outcomes may be correcting them, or only moving on.
            covered = dated == known_on and min(dated) > outcomes.oldest
            redone = kept[0] >= 1 and any(map(outcomes.rewritten, dated))
            follows = covered and (redone or scores.rewritten(day))
        rewritten |= {day} if follows else set()
    vanished = {day for day in sizes if day in span and day not in present}
    losses = Losses(sizes, vanished, shrunk, eroded)
    rewritten = {day for day in rewritten & (shrunk | eroded) if not losses.expiring(day)}
    return Losses(sizes, vanished, shrunk - rewritten, eroded - rewritten)


def freeze_expired(
    request: LakeRequest, manifest: Manifest, losses: Losses, journal: Journal
) -> None:
    """Put the days that the lake has expired beyond the reach of edits."""
    if (last := losses.expired_to()) > date.min:
        guard_frozen_days(request.stale, last)
        manifest.frozen_to = last
        message = f"The rows or outcomes up to {last} are gone. Those days keep their figures."
        journal.say("note", message)


def days_to_hold(
    manifest: Manifest,
    losses: Losses,
    stale: set[date],
    asked: Span | None,
    refused: set[date],
    journal: Journal,
) -> set[date]:
    """The days that keep their figures. A ``stale`` one cannot, nor can one ``asked`` for."""
    vanished, smaller = (
        {day for day in days if not manifest.is_frozen(day)}
        for days in (losses.vanished, losses.shrunk | losses.eroded)
    )
    if stuck := vanished & stale:
        raise CutlineError(
            f"The lake has no good rows for {named(stuck)}, so those cannot follow the new "
            "settings. Restore the rows, or drop the days with `cutline forget --from --to`."
        )
    wanted = {day for day in smaller if asked and day in asked and not losses.expiring(day)}
    if taken := wanted | (smaller & stale):
        journal.say("warning", f"Fewer rows or outcomes than before count on {named(taken)}.")
    held = vanished | (smaller - taken)
    if unexplained := held - refused:
        journal.say(
            "note" if max(unexplained) <= losses.expired_to() else "warning",
            f"The lake has lost rows or outcomes of {named(unexplained)}, whose figures stay as "
            "they were. To follow it, use `cutline restate`, or for whole days `cutline forget`.",
        )
    return held


def named(days: Collection[date]) -> str:
    return f"{count(len(days), 'day')} ({period(min(days), max(days))})"
