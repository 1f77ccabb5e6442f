"""How long outcomes take to arrive, and when a day's may be trusted as final."""

from dataclasses import dataclass

import numpy as np

from cutline.core.arrays import Floats, Ints, Mask, divide, sums_from

TOLERATED_SHARE = 0.05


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

    All have arrived by the last age. It is empty if no arrival has been watched.
    """

    arrived: tuple[float, ...] = ()

    def age_by(self, share: float = 1 - TOLERATED_SHARE) -> int:
        """The first age by which this share has arrived."""
        return next((age for age, by in enumerate(self.arrived) if by >= share - 1e-12), 0)


def estimate_delay(
    arrival_age: Ints, arrived: Floats, watched_from: Ints, watched_to: Ints, outcomes: Floats
) -> Delay:
    """The delay by a life table, so that neither young days nor a backfill hides a long one.

    ``arrived`` outcomes were seen to come at each ``arrival_age``. Each day, with its ``outcomes``
    so far, was watched at the ages ``watched_from`` to ``watched_to``. The share that comes at an
    age is taken among the days watched at that age (compare Kalbfleisch and Lawless 1989)::

        share(a) = arrived at age a / outcomes of the days watched at age a
        arrived by age a = 1 - sum(share(k), k > a)
    """
    if not len(arrival_age):
        return Delay()
    ages = int(arrival_age.max()) + 1

    def tally(at: Ints, weights: Floats) -> Floats:
        return np.bincount(np.clip(at, 0, ages), weights, ages + 1)[:ages].astype(float)

    end = np.maximum(watched_to + 1, watched_from)
    watched = np.cumsum(tally(watched_from, outcomes) - tally(end, outcomes))
    came = tally(arrival_age, arrived)
    later = sums_from(divide(came, np.maximum(watched, came)))[1:]
    return Delay(tuple(np.maximum(1 - later, 0).tolist()))
