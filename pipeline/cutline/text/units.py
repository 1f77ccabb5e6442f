"""A model's money and time, as sentences need them."""

from dataclasses import dataclass
from math import floor, log10

from cutline.text.format import amount, count


@dataclass(frozen=True)
class Units:
    """A model's ``currency``, and the usual ``gap`` in days between its days with scores."""

    currency: str | None = None
    gap: int = 1

    @property
    def period(self) -> str:
        """What one day with scores stands for.

        >>> [Units(gap=gap).period for gap in (1, 3, 7, 30)]
        ['day', 'scoring day', 'week', 'month']
        """
        names = {1: "day", 7: "week"} | dict.fromkeys(range(28, 32), "month")
        return names.get(self.gap, "scoring day")

    @property
    def per(self) -> str:
        return f" a {self.period}"

    def periods(self, number: int, kind: str = "") -> str:
        """
        >>> Units(gap=7).periods(4, "settled")
        '4 settled weeks'
        """
        return count(number, f"{kind} {self.period}".strip())

    def money(self, value: float) -> str:
        """A code follows the amount, and a sign goes before it.

        >>> Units("EUR").money(1234.4), Units("$").money(-2.5), Units().money(8)
        ('1,234 EUR', '-$2.5', '8')
        """
        if self.currency and not self.currency[-1].isalpha():
            return f"{'-' * (value < 0)}{self.currency}{amount(abs(value))}"
        return f"{amount(value)} {self.currency or ''}".rstrip()

    def about(self, value: float) -> str:
        """An estimate of money, to three significant digits."""
        return self.money(float(f"{value:.3g}"))

    def between(self, low: float, high: float) -> str:
        """An interval, with both ends rounded to the third significant digit of the larger.

        >>> Units().between(-9.58, 336.2), Units("EUR").between(1234, 45678)
        ('-10 to 336', '1,200 to 45,700 EUR')
        >>> Units("$").between(-0.004, 2.5)
        '$0 to $2.5'
        """
        places = 2 - floor(log10(max(abs(low), abs(high)) or 1))
        first, last = (self.money(round(end, places) + 0.0) for end in (low, high))
        return f"{first.removesuffix(f' {self.currency}')} to {last}"

    def saved(self, saving: float) -> str:
        return f"{'saved' if saving >= 0 else 'lost'} {self.money(abs(saving))}"
