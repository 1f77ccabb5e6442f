"""Sequential tests that open once on a lasting change, and close once when it is gone.

Each test is a CUSUM (Page 1954, "Continuous inspection schemes") of daily log-likelihood ratios
of a change of a given size against none::

    score = max(0, score + clip(ratio, -limit / steps, limit / steps))

The clipping means that reaching the limit takes at least ``steps`` days, so one wild day opens
nothing. Reaching it is not enough either. The days since the score last left zero must also
differ from the baseline, allowing for the baseline's own error, and by enough to matter. An open
change closes when a CUSUM of the opposite ratio reaches the limit, which happens once less than
half of the change tested for remains.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from typing import Literal

from cutline.core.advice import Advice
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
# A drift's direction is 1 or -1 at the cut, and so many times that at the review cut.
_AT_REVIEW = 2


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
        """The score at which a CUSUM signals, set by the false alarms allowed in a year.

        With no change, a CUSUM runs for at least ``e^limit`` days between signals (Lorden 1971),
        and these run for over ``e^2`` times as long. Each stream has six: drift and gap in both
        directions, ranking and excess. So ``limit = ln(365 * 6 * streams / false_alarms) - 2``.
        """
        return max(math.log(365 * 6 * self.streams / self.false_alarms_per_year) - 2, 2.0)

    @property
    def shift(self) -> float:
        """The shift in log-odds to test for: one that costs about ``min_loss``.

        Loss grows with the square of a shift, and a shift of 0.5 typically costs 2 to 3%.
        """
        return min(max(0.5 * math.sqrt(self.min_loss / 0.02), 0.15), 0.5)

    def convincing(self, difference: float, variance: float) -> bool:
        """Whether a normal estimate's log-likelihood ratio, ``z^2 / 2``, reaches the limit."""
        return difference > 0 and difference**2 >= 2 * self.limit * variance

    def matters(self, share: float, per_day: float) -> bool:
        return share >= self.min_loss and per_day >= self.min_loss_per_day


@dataclass(frozen=True)
class Sums:
    """Evidence that adds up over days. ``variance`` is that of ``observed``.

    For drift and gap, the last five are those of a ``Residual``. For ranking, ``observed`` is the
    fall in AUC times its precision, and ``total`` is the precision. For excess, ``observed`` is
    the loss against the advice, and ``total`` is the advice's cost.
    """

    days: float = 0.0
    rows: float = 0.0
    observed: float = 0.0
    expected: float = 0.0
    total: float = 0.0
    information: float = 0.0
    variance: float = 0.0

    @property
    def residual(self) -> Residual:
        return Residual(self.observed, self.expected, self.total, self.information, self.variance)

    def then(self, new: Sums, fade: float) -> Sums:
        """These sums weighted by ``fade``, which weights a variance by its square, plus the new."""
        return Sums(
            **{
                name: old * (fade**2 if name == "variance" else fade) + getattr(new, name)
                for name, old in vars(self).items()
            }
        )


@dataclass
class Cusum:
    """``sums`` pools the evidence of the ``days`` since the score last left zero."""

    score: float = 0.0
    since: date | None = None
    days: int = 0
    sums: Sums = Sums()

    def add(
        self, day: date, ratio: float, sums: Sums, steps: int, sensitivity: Sensitivity
    ) -> bool:
        """Whether the score has reached the limit, which takes at least ``steps`` days."""
        limit = sensitivity.limit
        self.score = min(self.score + min(max(ratio, -limit / steps), limit / steps), 1.5 * limit)
        if self.score <= 0:
            self.score, self.since, self.days, self.sums = 0.0, None, 0, Sums()
            return False
        self.since, self.days = self.since or day, self.days + 1
        # Past a window's worth of days, old evidence fades, so that a growing change shows.
        fade = 1.0 if self.days <= sensitivity.memory else 1 - 1 / (sensitivity.memory + 1)
        self.sums = self.sums.then(sums, fade)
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
    sums: Sums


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
        self,
        day: date,
        bins: Histogram,
        residuals: dict[Reach, Residual],
        baseline: Baseline,
        sensitivity: Sensitivity,
    ) -> list[Event]:
        """``residuals`` are those of the day's ``bins`` against the baseline."""
        rows = float(bins.rows.sum())

        def signs(reach: Reach, shift: float) -> list[Sign]:
            if reach not in residuals:
                return []
            residual, mark = residuals[reach], _AT_REVIEW if reach == "review" else 1
            sums = Sums(days=1.0, rows=rows, **vars(residual))
            return [
                Sign(way * mark, residual.log_likelihood_ratio(way * shift), sums)
                for way in (1, -1)
            ]

        def shift_since(reach: Reach, direction: int, sums: Sums) -> float:
            now, then = sums.residual, baseline.own[reach]
            shift = now.shift - then.shift
            variance = now.shift_variance + then.shift_variance + baseline.doubt(reach) / sums.days
            return shift if sensitivity.convincing(direction * shift, variance) else 0.0

        def drift(direction: int, sums: Sums) -> Finding:
            reach: Reach = "review" if abs(direction) == _AT_REVIEW else "near"
            shift = shift_since(reach, 1 if direction > 0 else -1, sums)
            outcome = baseline.after(shift, reach)
            per_day = outcome.loss_per_row * sums.rows / sums.days
            return (
                (shift, per_day)
                if shift and sensitivity.matters(outcome.loss_share, per_day)
                else None
            )

        def gap(direction: int, sums: Sums) -> Finding:
            shift = shift_since("overall", direction, sums)
            return (shift, 0.0) if abs(shift) >= _MATERIAL_GAP_SHIFT else None

        def ranking(_: int, sums: Sums) -> Finding:
            drop = sums.observed / sums.total
            sure = sensitivity.convincing(
                drop, sums.variance / sums.total**2 + baseline.auc_variance
            )
            return (-drop, 0.0) if sure and drop >= _MATERIAL_AUC_DROP else None

        either = signs("near", sensitivity.shift) + signs("review", sensitivity.shift)
        events = self._step("drift", day, either, drift, sensitivity)
        events += self._step("gap", day, signs("overall", _GAP_SHIFT), gap, sensitivity)
        if area := baseline.area(bins):
            drop, weight = baseline.auc - area[0], 1 / area[1]
            sums = Sums(observed=drop * weight, total=weight, variance=weight)
            sign = Sign(-1, _normal_ratio(drop, _AUC_DROP, area[1]), sums)
            events += self._step("ranking", day, [sign], ranking, sensitivity)
        return events

    def test_excess(
        self, day: date, excess: Excess, advice: Advice, sensitivity: Sensitivity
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

        def losing(_: int, sums: Sums) -> Finding:
            days, loss, cost = sums.days, sums.observed, sums.total
            share = loss / cost if cost > 0 else math.inf
            real = moving and sensitivity.convincing(loss, sums.variance)
            return (
                (share, loss / days) if real and sensitivity.matters(share, loss / days) else None
            )

        sums = Sums(days=1.0, observed=excess.loss, total=excess.cost, variance=excess.variance)
        sign = Sign(1, ratio, sums)
        return self._step("excess", day, [sign], losing, sensitivity)

    def _step(
        self,
        topic: Topic,
        day: date,
        signs: list[Sign],
        confirm: Callable[[int, Sums], Finding],
        sensitivity: Sensitivity,
    ) -> list[Event]:
        watch = self.watches.setdefault(topic, Watch())
        if watch.open:
            ratio = next((sign.ratio for sign in signs if sign.direction == watch.open), -math.inf)
            if not watch.fading.add(day, -ratio, Sums(), _DAYS_TO_CLOSE, sensitivity):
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
    """What the cut in use lost on one day against earlier advice, and what that advice cost.

    Only the rows between the two cuts count towards the loss. Its variance is the sum of their
    squared stakes, plus a 15% swing from day to day in the positives among them.
    """

    loss: float
    cost: float
    variance: float

    @classmethod
    def total(cls, sides: list[Excess]) -> Excess:
        return cls(*(sum(terms) for terms in zip(*(vars(s).values() for s in sides), strict=True)))

    @classmethod
    def of(cls, bins: Histogram, in_use: float, advised: float) -> Excess:
        mine, theirs = bins.place_of(in_use), bins.place_of(advised)
        cost = float(bins.miss[:theirs].sum() + bins.alarm[theirs:].sum())
        if mine == theirs:
            return cls(0.0, cost, 0.0)
        between = slice(min(mine, theirs), max(mine, theirs))
        miss, alarm = float(bins.miss[between].sum()), float(bins.alarm[between].sum())
        positives, variance = bins.positives.sum(), (_RATE_WOBBLE * miss) ** 2
        counts = positives, bins.labelled.sum() - positives
        for squares, count in zip((bins.miss_squares, bins.alarm_squares), counts, strict=True):
            # One more row of each class, as a day with none between the cuts is still uncertain.
            variance += float(squares[between].sum() + squares.sum() / max(count, 1))
        return cls(miss - alarm if mine > theirs else alarm - miss, cost, variance)


def _normal_ratio(observed: float, hoped: float, variance: float) -> float:
    """The log-likelihood ratio of a normal mean of ``hoped`` against one of zero."""
    return hoped * (observed - hoped / 2) / variance
