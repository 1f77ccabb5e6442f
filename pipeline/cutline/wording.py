"""Numbers and counts as a sentence needs them."""

import math
from datetime import date


def count(number: int, noun: str) -> str:
    """
    >>> count(1, "day"), count(1200, "row")
    ('1 day', '1,200 rows')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def amount(value: float) -> str:
    """Whole units from 100 up, and three significant digits below.

    >>> amount(12783.4), amount(2.0), amount(0.04567)
    ('12,783', '2', '0.0457')
    """
    return f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 9) + 0.0:.3g}"


def percent(share: float) -> str:
    """
    >>> percent(0.256), percent(0.0123)
    ('26%', '1.2%')
    """
    return f"{share:.0%}" if abs(share) >= 0.095 else f"{100 * share:.2g}%"


def cut(threshold: float | None) -> str:
    """
    >>> cut(0.09), cut(None), cut(5e-324)
    ('0.09', 'flag nobody', 'just above 0')
    """
    if threshold is None:
        return "flag nobody"
    if abs(threshold) == math.ulp(0.0):
        return f"just {'above' if threshold > 0 else 'below'} 0"
    return f"{threshold:.7g}"


def period(first: date, last: date) -> str:
    return str(first) if first == last else f"{first} to {last}"
