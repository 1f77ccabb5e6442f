"""Reviewed rows and the others, as two feeds of reports with a pace each.

A review finds a positive at once, where a passed row waits for a chargeback. Moving the band
changes how many positives come by each way. One triangle of both would take that for a change of
pace, and would doubt every young day for months afterwards.
"""

from dataclasses import dataclass

import numpy as np

from cutline.core.arrays import Floats, Ints, divide, floats, sums_from
from cutline.core.triangle import Triangle

# A feed stands alone once it has had this many reports on days old enough to settle.
_ENOUGH = 100


@dataclass(frozen=True)
class Feeds:
    """The triangle of all of a model's positives, and any ``parts``: the unreviewed, then the rest.

    Days and nights are ordinals.
    """

    whole: Triangle
    parts: tuple[Triangle, ...] = ()

    def on(self, night: int) -> tuple[Triangle, ...]:
        """The parts if each has shown its pace by this night, and otherwise the whole."""
        if not self.parts:
            return (self.whole,)
        old = np.arange(self.whole.first, night - self.whole.curve(night).settling_age + 1)
        known = all(each.known(old, night).sum() >= _ENOUGH for each in self.parts)
        return self.parts if known else (self.whole,)

    def error(self, days: Ints, night: int) -> Floats:
        """For the stretch from each day on, the relative variance of its completeness.

        The feeds' errors are taken to go together, which is the worst case.
        """
        errors = np.sqrt([_error(each, days, night) for each in self.on(night)])
        return floats((self._shares(days, night) * errors).sum(axis=0) ** 2)

    def change(self, first: int, night: int, direction: int) -> float:
        """How much of a rise or fall since a day may be the feeds' doing, as a log ratio."""
        changes = [each.feed_change(first, night, night, direction) for each in self.on(night)]
        return float(self._shares(np.arange(first, night + 1), night)[:, 0] @ changes)

    def _shares(self, days: Ints, night: int) -> Floats:
        """By feed, its share of the reports so far on the stretch from each day on."""
        known = np.array([sums_from(each.known(days, night))[:-1] + 1 for each in self.on(night)])
        return floats(known / known.sum(axis=0))


def _error(triangle: Triangle, days: Ints, night: int) -> Floats:
    delivered = triangle.last_delivery(night)
    age = (delivered - days).clip(0)
    measured = triangle.error(delivered, max(triangle.curve(delivered).settling_age, 1))
    # Older days add exposure and no error.
    exposure = triangle.on(delivered).at(np.arange(max(age[0] + 1, len(measured)))).cumsum()
    place = np.minimum(age, len(measured) - 1)
    return floats(measured[place] * divide(exposure[place], exposure[age]) ** 2)
