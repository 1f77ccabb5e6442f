"""When a day's outcomes may be trusted as final. Days here are ordinals."""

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


def arrival_delay(
    arrival_age: Ints, arrived: Floats, watched_from: Ints, watched_to: Ints, positives: Floats
) -> int:
    """The age in days by which 95% of positives have arrived.

    ``arrived`` positives were seen to come at each ``arrival_age``. Each day, with its
    ``positives``, was watched at ages ``watched_from`` to ``watched_to``. The share arriving at
    an age is taken among the days watched at that age, as in a life table, so neither young days
    nor a backfill of old ones hides a long delay.
    """
    if not len(arrival_age):
        return 0
    ages = int(arrival_age.max()) + 1

    def tally(at: Ints, weights: Floats) -> Floats:
        return np.bincount(np.clip(at, 0, ages), weights, ages + 1)[:ages].astype(float)

    end = np.maximum(watched_to + 1, watched_from)
    watched = np.cumsum(tally(watched_from, positives) - tally(end, positives))
    came = tally(arrival_age, arrived)
    later = sums_from(divide(came, np.maximum(watched, came)))[1:]
    return int(np.argmax(later <= TOLERATED_SHARE + 1e-12))
