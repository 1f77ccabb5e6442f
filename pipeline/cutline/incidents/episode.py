"""A stretch of days during which something was wrong."""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date

from cutline.results.facts import Better, Facts, Failed, Refused, Resolution

# Each topic is one test, and reports under one kind.
KINDS = {
    "drift": "threshold_drift",
    "max_cut_change": "threshold_drift",
    "excess": "excess_cost",
    "change": "excess_cost",
    "losses": "excess_cost",
    "max_excess_per_day": "excess_cost",
    "gap": "calibration",
    "ranking": "calibration",
    "max_gap": "calibration",
    "min_auc": "calibration",
    "missing": "data",
    "volume": "data",
    "flag_rate": "data",
    "max_flag_rate": "data",
    "max_flagged": "data",
    "review_capacity": "data",
    "stalled": "data",
    "unserved": "data",
    "refused": "data",
    "failed": "job",
    "challenger": "challenger",
}

# These describe the moment of a run, and cannot be replayed from the history.
MOMENTARY = {"change", "unserved", "stalled", "refused", "failed", "challenger"}
REPLAYED = KINDS.keys() - MOMENTARY
NIGHTLY = KINDS.keys() - {"failed"}


@dataclass(frozen=True)
class Episode:
    """It began on ``since``, and the evidence was enough on ``opened_on``.

    That evidence was in hand on ``raised_on``, if not on the day itself.
    """

    segment: str
    topic: str
    since: date
    opened_on: date
    facts: Facts
    closed_on: date | None = None
    resolution: Resolution | None = None
    raised_on: date | None = None
    provisional: bool = False

    @property
    def causes(self) -> list[str]:
        """Digests of the refused files, the error or the challenger, to tell it from another."""
        if isinstance(self.facts, Refused):
            return [digest(refusal.name) for refusal in self.facts.refusals]
        if isinstance(self.facts, Failed):
            # Dates, counts and ids in an error change from night to night while its cause lasts.
            return [digest(re.sub(r"\w*\d\w*", "", self.facts.cause))]
        if isinstance(self.facts, Better):
            return [challenger_digest(self.facts.name, self.facts.challenger.score)]
        return []


def digest(cause: str) -> str:
    return hashlib.sha256(cause.encode()).hexdigest()[:16]


def challenger_digest(name: str, score: str) -> str:
    return digest(f"{name} {score}")


def spells(
    days: Sequence[date],
    segment: str,
    topic: str,
    opens: Sequence[bool | None],
    ends: Callable[[int, int], Resolution | None],
    facts: Callable[[int], Facts],
) -> list[Episode]:
    """Episodes that start where ``opens``, and last until ``ends(start, now)`` gives a reason."""
    found, start = [], None
    for now, day in enumerate(days):
        if start is not None and (resolution := ends(start, now)):
            found.append(
                Episode(segment, topic, days[start], days[start], facts(start), day, resolution)
            )
            start = None
        elif start is None and opens[now]:
            start = now
    if start is not None:
        found.append(Episode(segment, topic, days[start], days[start], facts(start)))
    return found
