"""Numbers and counts as a sentence needs them."""

import math
import re
import textwrap
from collections.abc import Iterable, Sequence
from datetime import date
from itertools import pairwise
from statistics import median_low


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


def percent(share: float, *, digits: int = 2) -> str:
    """
    >>> percent(0.256), percent(0.0123), percent(1.0), percent(0.998)
    ('26%', '1.2%', '100%', '99.8%')
    """
    digits += 0.995 <= share < 1
    return f"{float(f'{100 * share:.{digits}g}'):,g}%"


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


def days_between(days: Sequence[date]) -> int:
    """The usual gap of late between these days, which are in order."""
    gaps = [(later - earlier).days for earlier, later in pairwise(days[-30:])]
    return median_low(gaps) if len(gaps) > 1 else 1


def period(first: date, last: date) -> str:
    return str(first) if first == last else f"{first} to {last}"


def printable(text: str) -> str:
    """Users' text with control characters spelled out, so that it cannot drive a terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def paragraphs(lines: Iterable[str], *, indent: str = "  ") -> str:
    wrapper = textwrap.TextWrapper(
        100, indent, indent + "  ", break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(wrapper.fill(line) for line in lines)


def columns(rows: Sequence[Sequence[str]]) -> str:
    """A table with its first column to the left and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:], strict=True)])
        for row in rows
    )


def listed(values: Sequence[object], *, most: int = 6) -> str:
    """Some of the user's values, quoted and kept short, for a message."""
    shown = ", ".join(repr(str(value)[:60]) for value in values[:most])
    return shown + (f" and {len(values) - most:,} more" if len(values) > most else "")
