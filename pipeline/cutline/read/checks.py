"""What makes a row bad, and when bad rows are too many, whichever engine reads them."""

from dataclasses import dataclass

from cutline.errors import InputError
from cutline.settings.columns import Amount, Layout
from cutline.text.format import listed

# Larger numbers would overflow when multiplied, squared or binned.
HUGE = 1e15


@dataclass(frozen=True)
class Check:
    """``fix`` is the advice for when most rows fail. With none, any number may."""

    reason: str
    fix: str | None
    keeps_row: bool = False


NO_ID = Check("no id", "Check the id setting")
NO_DATE = Check("is not a date", 'Set time_format to how the dates are written, such as "%d/%m/%y"')
NO_SCORE = Check(
    "is not a finite number",
    'Check the score setting; for values like 45%, set score_kind = "percent"',
)
UNDATED_POSITIVE = Check(
    "a positive with no time cannot be matched by horizon_days", "Check the time setting"
)


def score_outside(top: float) -> Check:
    fix = 'Set score_kind to what the scores are, such as "logit", "margin" or "rank"'
    return Check(f"is outside 0 to {top:g}", fix)


def bad_amount(amount: Amount) -> Check:
    reason = "is not a finite number" if amount.signed else "is not a number of 0 or more"
    return Check(reason, "Check the cost and weight settings")


def unreadable_label(values: list[str], layout: Layout) -> Check:
    # With both classes named, other values are expected, and may be all that a young file has.
    fix = f"The labels are {listed(values)}. Set positive to the one that is positive"
    return Check(
        "is neither positive nor negative, so the outcome is unknown",
        None if layout.negative else fix,
        keeps_row=True,
    )


def mostly_wrong(bad: int, total: int) -> bool:
    return bad >= 10 and bad > total / 2


def check_not_percent(column: str, *, rows: int, above: int, below: int, highest: float) -> None:
    """Percentages of 1 or less would pass as probabilities, so a few ``above`` 1 are enough."""
    many = above > rows / 2 or above >= max(2, rows / 100)
    if many and highest <= 100 and below < above / 2:
        raise InputError(
            f"column {column!r} runs up to {highest}, so it does not hold probabilities. "
            'For percentages, set score_kind = "percent"; for deciles or points, "rank"'
        )
