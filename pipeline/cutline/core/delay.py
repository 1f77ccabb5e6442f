"""How long outcomes take to arrive, and when a day's may be trusted as final."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cutline.core.arrays import Floats, Ints, Mask, divide

TOLERATED_SHARE = 0.05

# A taper shows in the newest days that should have this many positives, and they must be recent.
_ENOUGH, _NEWEST_DAYS = 30, 14


def nearly_complete(rows: Ints, labelled: Ints, positives: Ints) -> Mask:
    """Whether the missing outcomes number at most 5% of the rarer class.

    Coverage alone is no guide: with 2% positives, 99% coverage can hide half of them.
    """
    rarer = np.minimum(positives, labelled - positives)
    complete: Mask = rows - labelled <= TOLERATED_SHARE * rarer
    return complete


@dataclass(frozen=True)
class Delay:
    """The share of a day's outcomes that have ``arrived`` by each age in days, from age 0.

    The last share holds for all older ages.
    """

    arrived: Floats

    def at(self, age: Ints) -> Floats:
        return self.arrived.take(age, mode="clip") * (age >= 0)

    def age_by(self, share: float) -> int:
        """The first age by which this share has arrived."""
        return int(np.searchsorted(self.arrived, share - 1e-9))

    @cached_property
    def settling_age(self) -> int:
        return self.age_by(1 - TOLERATED_SHARE)


def tapering_age(age: Ints, positives: Floats, labelled: Floats) -> int:
    """The age from which days have their usual positives, if the newest taper off, or else 0.

    Labels that start as 0 and flip later leave this mark on a single reading. It differs from a
    fall in the outcome rate in that the newest days have almost no positives, or far fewer than
    the days before them that are also short. The days are in order, oldest first.
    """
    older = slice(0, len(age) // 3)
    if positives[older].sum() < 2 * _ENOUGH:
        return 0
    rate = positives[older].sum() / labelled[older].sum()
    observed, expected, age = positives[::-1].cumsum(), rate * labelled[::-1].cumsum(), age[::-1]
    newest = int(np.searchsorted(expected, _ENOUGH))
    if age[newest] - age[0] > _NEWEST_DAYS:
        return 0
    short = (1 - TOLERATED_SHARE) * expected - observed
    # The taper ends where the shortfall stops growing by more than chance.
    chance = 1.5 * np.sqrt(np.abs(expected[short.argmax()] - expected))
    last = int((short.max() - short <= chance).argmax())
    share, middle = observed[newest] / expected[newest], min((newest + last) // 2, last)
    due = expected[last] - expected[middle]
    later = float(divide(observed[last] - observed[middle], due))
    rises = later - share > 0.1 + 2 * np.sqrt(share / expected[newest] + divide(later, due))
    return int(age[last]) + 1 if share < 0.1 or (share < 0.45 and rises) else 0
