"""Why a day has not settled, and warnings about how outcomes arrive."""

from datetime import date

from cutline.core.delay import Delay
from cutline.text.format import count

OUTCOMES_MISSING = "{} of {} outcomes are missing"
ONLY_POSITIVES = (
    "Only positive outcomes have arrived. If silence means negative, set missing = "
    '"negative" and settle_days under outcomes.'
)


def too_young(age: int, *, measured: bool) -> str:
    days = count(age, "day")
    return f"positives take up to {days} to arrive" if measured else f"it is less than {days} old"


def feed_silent(*, since: date | None = None, after: date | None = None) -> str:
    """The last positive was reported on ``since``, or was for the day ``after``, or never came."""
    when = f"since {since}" if since else f"for a day after {after}" if after else "yet"
    return f"the outcome feed has reported no positive {when}"


def not_settled(reason: str) -> str:
    return f"not settled: {reason}"


def settles_too_early(delay: int) -> str:
    return (
        "Days settle too early, and so look cheaper than they are: 95% of positives take "
        f"{count(delay, 'day')} to arrive. Raise settle_days to at least that."
    )


def cannot_settle(days: int, reason: str) -> str:
    return (
        f"{count(days, 'day')} cannot settle, because {reason}. Check that the feed has not "
        "stalled."
    )


def none_settled(first: date, reason: str) -> str:
    return (
        f"No day has settled: on {first}, {reason}. If some outcomes never come, set settle_days "
        "under outcomes to the age at which a day is final."
    )


def early_surge(first: date, ratio: float) -> str:
    return (
        f"The unsettled days from {first} already have {ratio:.2g} times the positives that "
        "settled days had at the same age. The advice and the provisional cost rest on the "
        "settled days, so they may be out of date."
    )


def delay_sentence(delay: Delay) -> str:
    if not delay.arrived:
        return "How long outcomes take cannot be seen from one reading with no outcomes.time."
    half, most, last = map(delay.age_by, (0.5, 0.95, 1))
    return (
        f"Half of positives were known within {count(half, 'day')}, 95% within {most}, and all "
        f"within {last}."
    )
