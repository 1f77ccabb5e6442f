"""Stored days whose rows or outcomes have left the lake. Unless told to, a run drops none."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date

from cutline.ingest.retention import guard_frozen_days
from cutline.results.advice import ALL
from cutline.text.format import count, period
from cutline.work import Work
from cutline_sql import query

# Smaller losses are taken for corrections.
_KEPT_SHARE = 0.95


@dataclass(frozen=True)
class Losses:
    """``rows`` has each stored day looked for. Only a settled day counts as ``shrunk``."""

    rows: dict[date, int]
    vanished: set[date]
    shrunk: set[date]

    def expired_to(self) -> date | None:
        """The end of the oldest run of lost days, which a few stray rows do not break."""
        last, total, lost = None, 0, 0
        for day, rows in self.rows.items():
            total += rows
            if day in self.vanished or day in self.shrunk:
                lost += rows
                last = day if lost >= 0.9 * total else last
        return last


def find_losses(
    work: Work,
    first: date,
    last: date,
    rows: Mapping[date, int],
    outcomes: Mapping[date, int] | None,
) -> Losses:
    """Compare the stored days from ``first`` to ``last`` with what each has now."""
    where = {"model": work.name, "all": ALL, "frozen_to": work.frozen_to}
    stored = work.database.run(query("stored_sizes"), first=first, last=last, **where)
    shrunk = {
        day
        for day, had_rows, had_outcomes, settled in stored
        if settled
        and day in rows
        and (
            rows[day] < _KEPT_SHARE * had_rows
            or (outcomes is not None and outcomes[day] < _KEPT_SHARE * had_outcomes)
        )
    }
    sizes = {day: size for day, size, *_ in stored}
    return Losses(sizes, sizes.keys() - rows.keys(), shrunk)


def freeze_expired(work: Work, losses: Losses) -> None:
    if last := losses.expired_to():
        work.manifest.frozen_to = last
        guard_frozen_days(work)
        message = f"The rows or outcomes up to {last} are gone. Those days keep their figures."
        work.journal.say("note", message)


def named(days: Collection[date]) -> str:
    return f"{count(len(days), 'day')} ({period(min(days), max(days))})"
