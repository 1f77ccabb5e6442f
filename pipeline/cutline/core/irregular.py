"""Days whose outcomes did not come as the delay says, as when a night's file goes missing.

How complete such a day is cannot be told from its age, so nothing should be learnt from it. Days
and nights are ordinals, and each function uses only what had arrived by the night that it is given.
"""

from dataclasses import dataclass

import numpy as np

from cutline.core.arrays import Floats, Ints, Mask, divide
from cutline.core.triangle import Triangle

# A day's count of outcomes may stray by this share of the usual count, beyond chance.
_STRAY = 0.1
# A lost delivery matters to a day that was due this share of its positives in it, and this many.
_LOST_SHARE, _LOST_POSITIVES = 0.15, 15
_USUAL_DAYS = 28


@dataclass(frozen=True)
class Gap:
    """The nights ``first`` to ``last`` brought nothing, and these ``days`` never made that up."""

    first: int
    last: int
    days: Ints


def miscounted(
    positives: Triangle, negatives: Triangle, days: Ints, rows: Floats, night: int
) -> Mask:
    """The days with far more or far fewer negatives than their age implies.

    Positives stand in for the negatives that they displace, so a change of rate has no effect.
    ``rows`` are those of each day that can get an outcome.
    """
    share, usual = (each(night).at(night - days) for each in (negatives.on, negatives.usual))
    displaced = divide(usual, positives.usual(night).at(night - days), otherwise=1).clip(0, 1)
    heard = negatives.known(days, night) + positives.known(days, night) * displaced * (usual > 0)
    typical = divide(heard, rows * usual)[usual > 0.5][-2 * _USUAL_DAYS :]
    due = rows * (np.median(typical) if len(typical) else 1) * np.array([share, usual])
    off: Mask = (np.abs(heard - due) > _STRAY * due + 0.02 * rows + 4 * np.sqrt(due)).any(axis=0)
    return off


def gaps(positives: Triangle, days: Ints, rows: Floats, night: int) -> list[Gap]:
    """The feed's unusual pauses after which no backlog came, with the days that are short for it.

    A day is short if its reports since the pause exceed a working feed's by under a quarter of the
    backlog. The outcome rate may have fallen meanwhile, so both go by the lower of the rates on
    the days before the pause and after it.
    """
    curve, found = positives.curve(night), []
    shown = curve.at(positives.last_delivery(night) - days)
    for first, last in positives.stalls(night):
        by_start, by_end = curve.at(first - 1 - days), curve.at(last - days)
        lost = by_end - by_start
        before = np.flatnonzero(days < first)[-_USUAL_DAYS:]
        after = np.flatnonzero(days > last)[:_USUAL_DAYS]
        seen = positives.known(days[before], first - 1).sum()
        rate = divide(seen, rows[before] @ by_start[before])
        if rate * (exposure := rows[after] @ shown[after]) >= _LOST_POSITIVES:
            rate = np.minimum(rate, positives.known(days[after], night).sum() / exposure)
        backlog, usual = rate * rows * lost, rate * rows * (shown - by_end)
        since = positives.known(days, night) - positives.known(days, last)
        short = (lost >= _LOST_SHARE) & (backlog >= _LOST_POSITIVES)
        short &= since + np.sqrt(usual.clip(0)) < usual + backlog / 4
        found += [Gap(first, last, days[short])] if short.any() else []
    return found
