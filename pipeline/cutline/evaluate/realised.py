"""What a change of policy has saved on the rows since, with a 95% interval.

Only the bands whose action changed can differ. With ``d`` for the rise in a share of a band,

    saving = d(flagged) * (miss - alarm) + d(reviewed) * (catches * miss - fee * rows).

Where decisions are logged, the shares are those of the log, before the change and after it.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from cutline.core.arrays import Mask, divide
from cutline.core.blocking import lowest_count_once
from cutline.core.histogram import Histogram
from cutline.core.nowcast import FLAG, REVIEW
from cutline.core.review import Review
from cutline.evaluate.logged import shows_each_class
from cutline.evaluate.out_of_sample import Rule
from cutline.results.advice import SparedByClass
from cutline.settings import Model

DAYS_FOR_AN_INTERVAL = 3

_Z = 1.96
# A class's share leans on that of all the band's rows, as if by this many more rows.
_LEAN = 2


@dataclass(frozen=True)
class Estimate:
    """An amount, and how far its 95% interval reaches ``below`` it and ``above`` it."""

    value: float
    below: float = 0.0
    above: float = 0.0

    def times(self, factor: float) -> Estimate:
        below, above = (self.below, self.above) if factor >= 0 else (self.above, self.below)
        return Estimate(factor * self.value, abs(factor) * below, abs(factor) * above)


def total(parts: Iterable[Estimate]) -> Estimate:
    """The sum of independent estimates, whose reaches add in squares (Zou and Donner 2008)."""
    listed = list(parts)
    below, above = (math.hypot(*(getattr(e, end) for e in listed)) for end in ("below", "above"))
    return Estimate(math.fsum(each.value for each in listed), below, above)


def over_days(savings: Sequence[float]) -> Estimate:
    """The sum of three or more days' savings, with Student's interval from how they differ."""
    days = len(savings)
    quantile = _Z + 2.37 / (days - 1) + 2.8 / (days - 1) ** 2 + 2.6 / (days - 1) ** 3
    reach = quantile * float(np.std(savings, ddof=1)) * math.sqrt(days)
    return Estimate(math.fsum(savings), reach, reach)


@dataclass(frozen=True)
class _Shares:
    """How much of a band's rows was reviewed, and how much of its stakes was acted on.

    ``of_miss`` is the share of the miss that was averted, and ``of_alarm`` that of the alarm that
    was paid. Each ``doubt`` is a variance.
    """

    reviewed: float
    of_miss: float
    of_alarm: float
    miss_doubt: float = 0.0
    alarm_doubt: float = 0.0

    @classmethod
    def ruled(cls, action: int, spared: float | SparedByClass, catches: float) -> Self:
        if not isinstance(spared, SparedByClass):
            spared = SparedByClass(positives=spared, negatives=spared)
        flagged, reviewed = action == FLAG, float(action == REVIEW)
        of_miss = flagged * (1 - spared.positives) + catches * reviewed
        return cls(reviewed, of_miss, flagged * (1 - spared.negatives))

    @classmethod
    def logged(cls, sums: Mapping[str, float], catches: float, *, by_class: bool) -> Self:
        """People may know more than the score, so each class has its own share if that shows."""
        flagged, reviewed = sums["flagged"] / sums["rows"], sums["reviewed"] / sums["rows"]
        of_rows = {"miss": flagged + catches * reviewed, "alarm": flagged}
        acted = {"miss": sums["flagged_miss"] + catches * sums["reviewed_miss"]}
        acted["alarm"] = sums["flagged_alarm"]
        shares, doubts = [], []
        for stake, usual in of_rows.items():
            share, rows = usual, sums["rows"]
            if by_class and sums[stake] > 0 and sums[f"{stake}_squares"] > 0:
                rows = sums[stake] ** 2 / sums[f"{stake}_squares"]
                share = (rows * acted[stake] / sums[stake] + _LEAN * usual) / (rows + _LEAN)
            shares.append(share)
            doubts.append(max(usual * (1 - usual), 0) / rows)
        return cls(reviewed, *shares, *doubts)


def in_bands(
    bins: Histogram,
    rules: tuple[Rule, Rule],
    logs: Sequence[pl.DataFrame],
    model: Model,
    review: Review | None,
    spared: float | SparedByClass,
) -> Iterator[Estimate]:
    """The terms of a segment's saving. ``logs`` are its bands before the change and since, if any.

    With no log to go by, a rule is taken to be obeyed, but for the share that is ``spared``.
    """
    fee, catches = (review.cost, review.catches) if review else (0.0, 0.0)
    counted = not shows_each_class(model)
    # The shares are then of all the rows, so the rows with an outcome must stand for them all.
    scaled = logs and counted and lowest_count_once(bins)
    old, new = (rule.actions(bins) for rule in rules)
    for was, now in sorted({*zip(old.tolist(), new.tolist(), strict=True)}):
        if was == now:
            continue
        band, shares = (old == was) & (new == now), []
        for place, action in enumerate((was, now)):
            log = logs[place].filter(was=was, now=now) if logs else pl.DataFrame()
            shares.append(
                _Shares.logged(log.sum().row(0, named=True), catches, by_class=not counted)
                if log.height
                else _Shares.ruled(action, spared, catches)
            )
        before, after = shares
        seen = float(bins.labelled_weight.sum(where=band))
        scale = float(bins.rows.sum(where=band)) / seen if scaled and seen else 1.0
        miss, alarm = (each.times(scale) for each in _stakes(bins, band))
        yield miss.times(after.of_miss - before.of_miss)
        yield alarm.times(before.of_alarm - after.of_alarm)
        yield Estimate(fee * scale * seen * (before.reviewed - after.reviewed))
        reach = _Z * math.sqrt(
            sum(e.miss_doubt * miss.value**2 + e.alarm_doubt * alarm.value**2 for e in shares)
        )
        yield Estimate(0.0, reach, reach)


def _stakes(bins: Histogram, band: Mask) -> Iterator[Estimate]:
    """What passing the band's positives costs, and then what flagging its negatives does.

    Each is a weighted count, with the gamma interval of Fay and Feuer (1997). Its upper end allows
    for one more row, so that a sample which happens to hold few positives is not trusted.
    """
    row_weight = divide(
        (bins.positive_weight_squares + bins.negative_weight_squares).sum(where=band),
        bins.labelled_weight.sum(where=band),
    )
    for stake, squares, weights in (
        (bins.miss, bins.miss_squares, bins.positive_weight_squares),
        (bins.alarm, bins.alarm_squares, bins.negative_weight_squares),
    ):
        value, variance = float(stake.sum(where=band)), float(squares.sum(where=band))
        one = float(row_weight * np.sqrt(divide(squares.sum(), weights.sum())))
        size = abs(value)
        low, high = _gamma(size, variance, -_Z), _gamma(size + one, variance + one**2, _Z)
        yield Estimate(size, size - low, high - size).times(math.copysign(1, value))


def _gamma(mean: float, variance: float, z: float) -> float:
    """The quantile ``z`` of a gamma distribution, by Wilson and Hilferty's cube root."""
    if variance <= 0 or mean**2 < variance / 2:
        return max(mean + z * math.sqrt(max(variance, 0)), 0)
    spread = variance / (9 * mean**2)
    return mean * max(1 - spread + z * math.sqrt(spread), 0) ** 3
