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


def lost(first: date, last: date) -> str:
    nights = f"on {first}" if first == last else f"from {first} to {last}"
    return f"no outcome came {nights}, and no backlog has come since"


def not_settled(reason: str) -> str:
    return f"not settled: {reason}"


def tapers(age: int) -> str:
    return f"positives taper off in days less than {count(age, 'day')} old"


def tapering(age: int) -> str:
    return (
        f"Positives taper off in days less than {count(age, 'day')} old, as if labels start as "
        "negative and flip later, so the advice leaves those days out. Set time under outcomes to "
        "use them now. Otherwise a week of runs will show how long labels take."
    )


def settles_later(declared: int, age: int) -> str:
    return (
        f"95% of positives take {count(age, 'day')} to arrive, so days settle at that age and not "
        f"at settle_days = {declared}. Younger days count for what they have shown so far."
    )


def cannot_settle(days: int, reason: str) -> str:
    return (
        f"{count(days, 'day')} cannot settle, because {reason}. Check that the feed has not "
        "stalled."
    )


def short_of_outcomes(days: list[date], reason: str) -> str:
    return (
        f"The advice leaves out {count(len(days), 'day')} for which outcomes seem to have been "
        f"lost. For the first, {days[0]}, {reason}. If files are missing, put them back."
    )


def none_settled(first: date, reason: str) -> str:
    return (
        f"No day has settled: on {first}, {reason}. If some outcomes never come, set settle_days "
        "under outcomes to the age at which a day is final."
    )


def delay_sentence(delay: Delay | None) -> str:
    if delay is None:
        return "How long outcomes take cannot be seen from one reading with no outcomes.time."
    half, most, nearly_all = map(delay.age_by, (0.5, 0.95, 0.99))
    return (
        f"Half of positives were known within {count(half, 'day')}, 95% within {most}, and 99% "
        f"within {nearly_all}."
    )
