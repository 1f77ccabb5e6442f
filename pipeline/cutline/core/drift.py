"""Sequential tests that open once on a lasting change, and close once when it is gone.

Each is a CUSUM of daily log-likelihood ratios. No single day can add more than a share of the
limit, so one wild day opens nothing. A change opens only if the days since it began also differ
from the baseline allowing for the baseline's own error, and by enough to matter. It closes when
a second CUSUM shows that less than half of the change tested for remains.
"""

import math
from collections.abc import Callable
from dataclasses import astuple, dataclass, field
from datetime import date
from typing import Literal

import numpy as np

from cutline.core.advice import Advice, flags
from cutline.core.baseline import Baseline, Reach, Residual
from cutline.core.histogram import Histogram

Topic = Literal["drift", "gap", "ranking", "excess"]

# The size of a confirmed change and its cost a day.
Finding = tuple[float, float] | None

# The fewest days that can open each topic, and close any.
_DAYS_TO_OPEN: dict[Topic, int] = {"drift": 2, "gap": 5, "ranking": 3, "excess": 3}
_DAYS_TO_CLOSE = 4
_GAP_SHIFT, _MATERIAL_GAP_SHIFT = 0.5, 0.4
_AUC_DROP, _MATERIAL_AUC_DROP = 0.06, 0.05
_RATE_WOBBLE = 0.15


@dataclass(frozen=True)
class Sensitivity:
    """``streams`` is how many ways the false-alarm budget is split, and ``memory`` is in days."""

    min_loss: float
    min_loss_per_day: float
    false_alarms_per_year: float
    streams: int
    memory: int

    @property
    def limit(self) -> float:
        """Six tests a day; such a CUSUM runs over e^2 times its bound of e^limit days."""
        return max(math.log(365 * 6 * self.streams / self.false_alarms_per_year) - 2, 2.0)

    @property
    def shift(self) -> float:
        """Loss grows with the square of a shift, and 0.5 in log-odds typically costs 2 to 3%."""
        return min(max(0.5 * math.sqrt(self.min_loss / 0.02), 0.15), 0.5)

    def convincing(self, difference: float, variance: float) -> bool:
        return difference > 0 and difference**2 >= 2 * self.limit * variance

    def matters(self, share: float, per_day: float) -> bool:
        return share >= self.min_loss and per_day >= self.min_loss_per_day


@dataclass
class Cusum:
    """``sums`` pools the evidence since the score last left zero. The last is a variance."""

    score: float = 0.0
    since: date | None = None
    days: int = 0
    sums: list[float] = field(default_factory=list)

    def add(
        self, day: date, ratio: float, sums: list[float], steps: int, sensitivity: Sensitivity
    ) -> bool:
        """Whether the score has reached the limit, which takes at least ``steps`` days."""
        limit = sensitivity.limit
        self.score = min(self.score + min(max(ratio, -limit / steps), limit / steps), 1.5 * limit)
        if self.score <= 0:
            self.score, self.since, self.days, self.sums = 0.0, None, 0, []
            return False
        self.since, self.days = self.since or day, self.days + 1
        # Past a window's worth of days, old evidence fades, so that a growing change shows.
        fade = 1.0 if self.days <= sensitivity.memory else 1 - 1 / (sensitivity.memory + 1)
        fades = [*[fade] * (len(sums) - 1), fade**2]
        before = self.sums or [0.0] * len(sums)
        self.sums = [old * f + new for old, f, new in zip(before, fades, sums, strict=True)]
        return self.score >= limit * (1 - 1e-9)


@dataclass(frozen=True)
class Event:
    """``size`` is a shift in log-odds, a change in AUC, or a share of the cost."""

    topic: Topic
    opened: bool
    since: date
    size: float = 0.0
    per_day: float = 0.0


@dataclass(frozen=True)
class Sign:
    """One day's evidence for a change in one direction."""

    direction: int
    ratio: float
    sums: list[float]


@dataclass
class Watch:
    """``open`` is the direction of the change that is open, or 0."""

    open: int = 0
    rising: dict[int, Cusum] = field(default_factory=dict)
    fading: Cusum = field(default_factory=Cusum)


@dataclass
class Monitor:
    """All that a segment's tests remember from one settled day to the next."""

    watches: dict[Topic, Watch] = field(default_factory=dict)

    def test_baseline(
        self, day: date, bins: Histogram, baseline: Baseline, sensitivity: Sensitivity
    ) -> list[Event]:
        residuals, rows = baseline.residuals(bins), float(bins.rows.sum())

        def signs(reach: Reach, shift: float) -> list[Sign]:
            residual = residuals[reach]
            sums = [1.0, rows, *astuple(residual)]
            return [Sign(way, residual.log_likelihood_ratio(way * shift), sums) for way in (1, -1)]

        def shift_since(reach: Reach, direction: int, sums: list[float]) -> float:
            now, then = Residual(*sums[2:]), baseline.own[reach]
            shift = now.shift - then.shift
            variance = now.shift_variance + then.shift_variance + baseline.doubt(reach) / sums[0]
            return shift if sensitivity.convincing(direction * shift, variance) else 0.0

        def drift(direction: int, sums: list[float]) -> Finding:
            shift = shift_since("near", direction, sums)
            outcome = baseline.after(shift)
            per_day = outcome.loss_per_row * sums[1] / sums[0]
            return (
                (shift, per_day)
                if shift and sensitivity.matters(outcome.loss_share, per_day)
                else None
            )

        def gap(direction: int, sums: list[float]) -> Finding:
            shift = shift_since("overall", direction, sums)
            return (shift, 0.0) if abs(shift) >= _MATERIAL_GAP_SHIFT else None

        def ranking(_: int, sums: list[float]) -> Finding:
            drop = sums[0] / sums[1]
            sure = sensitivity.convincing(drop, sums[2] / sums[1] ** 2 + baseline.auc_variance)
            return (-drop, 0.0) if sure and drop >= _MATERIAL_AUC_DROP else None

        events = self._step("drift", day, signs("near", sensitivity.shift), drift, sensitivity)
        events += self._step("gap", day, signs("overall", _GAP_SHIFT), gap, sensitivity)
        if area := baseline.area(bins):
            drop, weight = baseline.auc - area[0], 1 / area[1]
            sign = Sign(
                -1, _normal_ratio(drop, _AUC_DROP, area[1]), [drop * weight, weight, weight]
            )
            events += self._step("ranking", day, [sign], ranking, sensitivity)
        return events

    def test_excess(
        self, day: date, excess: "Excess", advice: Advice, sensitivity: Sensitivity
    ) -> list[Event]:
        """``advice`` is the latest, and must agree that the cut should move."""
        if advice.saving_share is None:
            return []
        moving = advice.verdict != "keep" and advice.saving_share >= sensitivity.min_loss / 2
        hoped = max(advice.saving_share, 2 * sensitivity.min_loss) * excess.cost
        ratio = _normal_ratio(excess.loss, hoped, excess.variance) if excess.variance else -math.inf
        if self.watches.setdefault("excess", Watch()).open:
            # Once open, it lasts until the advice has been to keep the cut for some days running.
            ratio = math.inf if moving else -math.inf

        def losing(_: int, sums: list[float]) -> Finding:
            days, loss, cost, variance = sums
            share = loss / cost if cost > 0 else math.inf
            real = moving and sensitivity.convincing(loss, variance)
            return (
                (share, loss / days) if real and sensitivity.matters(share, loss / days) else None
            )

        sign = Sign(1, ratio, [1.0, excess.loss, excess.cost, excess.variance])
        return self._step("excess", day, [sign], losing, sensitivity)

    def _step(
        self,
        topic: Topic,
        day: date,
        signs: list[Sign],
        confirm: Callable[[int, list[float]], Finding],
        sensitivity: Sensitivity,
    ) -> list[Event]:
        watch = self.watches.setdefault(topic, Watch())
        if watch.open:
            ratio = next(sign.ratio for sign in signs if sign.direction == watch.open)
            if not watch.fading.add(day, -ratio, [0.0], _DAYS_TO_CLOSE, sensitivity):
                return []
            self.watches[topic] = Watch()
            return [Event(topic, False, watch.fading.since or day)]
        for sign in signs:
            cusum = watch.rising.setdefault(sign.direction, Cusum())
            crossed = cusum.add(day, sign.ratio, sign.sums, _DAYS_TO_OPEN[topic], sensitivity)
            if crossed and (finding := confirm(sign.direction, cusum.sums)):
                self.watches[topic] = Watch(open=sign.direction)
                return [Event(topic, True, cusum.since or day, *finding)]
        return []


@dataclass(frozen=True)
class Excess:
    """What the cut in use lost on one day against earlier advice, and that advice's stakes."""

    loss: float
    cost: float
    variance: float

    @classmethod
    def of(cls, bins: Histogram, in_use: float, advised: float) -> "Excess":
        miss, alarm = bins.miss, bins.alarm
        mine, theirs = flags(bins, in_use), bins.edge >= advised
        costs = [float(np.where(flagged, alarm, miss).sum()) for flagged in (mine, theirs)]
        differ = mine != theirs
        # One more row of each class, as a day with none between the cuts is still uncertain.
        squares = bins.miss_squares, bins.alarm_squares
        counts = bins.positives.sum(), (bins.labelled - bins.positives).sum()
        variance = sum(
            s @ differ + s.sum() / max(n, 1) for s, n in zip(squares, counts, strict=True)
        )
        variance += (_RATE_WOBBLE * float(miss @ differ)) ** 2
        return cls(costs[0] - costs[1], costs[1], float(variance) if differ.any() else 0.0)


def _normal_ratio(observed: float, hoped: float, variance: float) -> float:
    return hoped * (observed - hoped / 2) / variance
