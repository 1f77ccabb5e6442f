"""Tests of young days against a baseline, made afresh each night as their outcomes come in.

A CUSUM takes each day once, but a young day changes nightly. So each night, for each day on which
a change might have begun, the positives seen since then are set against the baseline's rate times
the days' exposure. This is a scan statistic. On the log of that ratio, the variance is

    sampling error + wobble between days + the delay's own error + the baseline's own error.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from cutline.core.arrays import Floats, Mask, divide, floats, sums_from
from cutline.core.baseline import Baseline, Residual, between_days
from cutline.core.drift import Sensitivity
from cutline.core.histogram import Histogram
from cutline.core.nowcast import View
from cutline.core.triangle import Triangle

Topic = Literal["drift", "gap", "losses", "excess"]

# Each probe is a weighted count of positives. By their stakes: those near the best cut, and those
# that were passed. Plainly: all of them, those near the best cut, and those among the low scores.
_NEAR, _MISSED, _OVERALL, _NEAR_COUNT, _LOW, _LOWEST = range(6)
_STAKED = np.arange(6) < 2
_LOW_QUANTILES = (0.85, 0.6)

# Wobble between days, on the log of the ratio: the least assumed, and what a test must allow for.
_LEAST_WOBBLE = 0.13
# However regular the feed has been, the part of a day still to come may be off by this share.
_LEAST_DELAY_ERROR = 0.05
# The fewest days that each topic rests on, counting unequal days by their effective number.
_DAYS_TO_OPEN: dict[Topic, float] = {"drift": 2, "gap": 5, "losses": 3, "excess": 3}
# A slow feed looks like a fall, and slow spells last for days.
_NIGHTS_FOR_A_FALL = 7
# A gap must be this large in log-odds, and losses this share of the cost.
_MATERIAL_GAP, _MATERIAL_LOSSES = 0.4, 0.1
_TESTED = 0.5


@dataclass(frozen=True)
class Finding:
    """A change that began on ``since``, in the ``direction`` of more positives or fewer.

    ``size`` is a shift in log-odds or a share of the cost, and ``ratio`` is the log of observed
    over expected. ``per_day`` is what it costs.
    """

    direction: int
    since: int
    size: float
    ratio: float
    per_day: float


@dataclass(frozen=True)
class Evidence:
    """Sums by probe and day, over the rows that the day's exposure stands for.

    With a probe's weight ``k`` on each row and the baseline's rate ``p``, ``expected`` sums
    ``k * p``, ``total`` sums ``k`` and ``information`` sums ``k * p * (1 - p)``. ``variance`` is
    that of ``observed`` if all rows weigh the same. Unequal weights and stakes multiply it by
    ``squares / first``. The weight that a positive should have, going by all the rows near it, is
    ``weighted / exposed``.
    """

    observed: Floats
    expected: Floats
    total: Floats
    negatives: Floats
    information: Floats
    variance: Floats
    first: Floats
    squares: Floats
    exposed: Floats
    weighted: Floats

    def map(self, change: Callable[[Floats], Floats]) -> Evidence:
        return Evidence(*map(change, vars(self).values()))

    @property
    def ratio(self) -> Floats:
        """Observed over expected, in units of what the negatives have at stake."""
        size = divide(self.observed + self.negatives, self.total, otherwise=1)
        return np.maximum(divide(self.observed, self.expected * size, otherwise=1), 0.02)


class Reference:
    """A baseline, with what its own days showed on each probe."""

    def __init__(self, baseline: Baseline, view: View) -> None:
        question = baseline.question
        cut = baseline.cut if question.cut is None else question.cut
        visible = math.inf if question.blind is None else min(question.blind, cut)
        self.baseline, self.cut, self._visible = baseline, cut, visible
        rows = view.bins.rows.sum(axis=0).cumsum()
        edges = view.bins.edge[np.searchsorted(rows, np.array(_LOW_QUANTILES) * rows[-1])]
        passing = cut if question.review_cut is None else min(question.review_cut, cut)
        self._tops = np.minimum([cut, *edges], passing)
        bins = view.completed()
        mistakes = np.where(bins.flagged_by(cut), bins.alarm, bins.miss) @ (bins.score < visible)
        self.cost_per_row = float(mistakes / bins.rows.sum())
        days = self.evidence(view)
        whole = days.map(lambda sums: sums.sum(axis=1))
        self.ratio, self.spread = whole.ratio, divide(whole.squares, whole.first, otherwise=1)
        self.row_weight = divide(whole.weighted, whole.exposed, otherwise=1)
        noise = divide(days.variance, days.expected**2) * self.spread[:, None]
        errors = days.ratio / self.ratio[:, None] - 1
        wobble = [between_days(e[v > 0], v[v > 0]) for e, v in zip(errors, noise, strict=True)]
        self.wobble = np.maximum(np.array(wobble) * 4 / 3, _LEAST_WOBBLE**2)
        # What the days clearly showed, which is all that an interval allows for.
        chance = float(np.median(noise[_NEAR])) * math.sqrt(2 / len(view.days))
        self.shown_wobble = max(wobble[_NEAR] - chance, 0)
        own = whole.variance * self.spread + self.wobble * (days.expected**2).sum(axis=1)
        self.variance = divide(own, whole.expected**2, otherwise=np.inf)

    def evidence(self, view: View) -> Evidence:
        """Each probe's sums, by probe and day."""
        bins = view.bins
        weight = bins.weight.sum(axis=0)
        score = divide(bins.score_sum.sum(axis=0), weight, otherwise=bins.edge.clip(-1e300))
        curve = self.baseline.curve.at(score)
        near, (passed, low, lowest) = self.baseline.kernel(curve), score < self._tops[:, None]
        kernels = np.array([near, passed * curve.miss, np.ones(len(near)), near, low, lowest])
        kernels *= score < self._visible
        exposed, rate = bins.labelled_weight, curve.rate

        def summed(power: int, staked: Floats, plain: Floats, unit: Floats) -> Floats:
            by_stake = divide(kernels[_STAKED] ** power, unit) @ staked.T
            return np.concatenate([by_stake, kernels[~_STAKED] ** power @ plain.T])

        miss, positives = bins.miss, bins.positive_weight
        observed, total = summed(1, miss, positives, curve.miss), kernels @ exposed.T
        negatives = total - observed
        if curve.alarm.min() > 0:
            negatives[_NEAR] = bins.alarm @ (kernels[_NEAR] / curve.alarm)
        settled = view.completeness * (kernels**2 * rate**2 @ exposed.T)
        poisson = kernels**2 * rate @ exposed.T
        return Evidence(
            observed=observed,
            expected=kernels * rate @ exposed.T,
            total=total,
            negatives=negatives,
            information=kernels * rate * (1 - rate) @ exposed.T,
            variance=poisson - settled,
            first=summed(2, miss, positives, curve.miss),
            squares=summed(2, bins.miss_squares, bins.positive_weight_squares, curve.miss**2),
            exposed=poisson,
            weighted=kernels**2 * rate @ bins.negative_weight_squares.T,
        )


class Scan:
    """One night's tests of the days in a view."""

    def __init__(
        self,
        view: View,
        night: int,
        reference: Reference,
        triangle: Triangle,
        sensitivity: Sensitivity,
    ) -> None:
        self._view, self._night, self._reference = view, night, reference
        self.baseline = reference.baseline
        self._triangle, self._sensitivity = triangle, sensitivity
        self.days, self._worth = view.days, view.completeness
        self._evidence = reference.evidence(view)
        self._delay_error = _doubted(view, night, triangle)
        self._limit = math.sqrt(2 * sensitivity.limit)
        self._all = self._stretches(np.ones(len(self.days), dtype=bool))

    def find(self, topic: Topic, earliest: int) -> Finding | None:
        """A change that is convincing and that matters, beginning on ``earliest`` or later."""
        for probe, direction in _TESTS[topic]:
            start = self._convincing(topic, probe, direction, earliest)
            if start is not None and self._matters(topic, found := self._finding(topic, start)):
                return found
        return None

    def tested(self, topic: Topic) -> float:
        """The log ratio of a change that just matters."""
        return self._sensitivity.shift if topic == "drift" else _TESTED

    def ratios(self) -> dict[Topic, Floats]:
        """For each topic, the log of observed over expected since each day."""
        return {topic: self._all.ratio[tests[0][0]] for topic, tests in _TESTS.items()}

    def missed(self, first: int, last: int) -> tuple[float, float]:
        """What the positives that were passed cost a day: above expectation, and expected."""
        use = (self.days >= first) & (self.days <= last)
        observed, expected = self._evidence.observed[_MISSED], self._evidence.expected[_MISSED]
        expected = expected * self._reference.ratio[_MISSED]
        extra, usual = divide([(observed - expected) @ use, expected @ use], self._worth @ use)
        return float(extra), float(usual)

    def drifting(self, since: int) -> bool:
        """Whether the days since then point to a drift that matters, convincingly or not."""
        return self._matters("drift", self.measure("drift", since, self._night))

    def measure(self, topic: Topic, first: int, last: int) -> Finding:
        """What the days from ``first`` to ``last`` show now."""
        start = min(int(np.searchsorted(self.days, first)), len(self.days) - 1)
        return self._finding(topic, start, self._stretches(self.days <= last))

    def onset(self, topic: Topic, direction: int, earliest: int, last: int) -> int:
        """The likeliest first day of a change that had begun by ``last``."""
        stretches = self._stretches(self.days <= last)
        probes = [probe for probe, way in _TESTS[topic] if way == direction]
        scores = direction * stretches.score(sure=True)[probes].sum(axis=0)
        return int(self.days[np.where(self.days >= earliest, scores, -np.inf).argmax()])

    def ended(self, topic: Topic, found: Finding, tested: float) -> int | None:
        """The day from which under half of the ``tested`` log ratio is left, if that is clear."""
        probe, way, stretches = _TESTS[topic][0][0], found.direction, self._all
        usable = (self.days > found.since) & (stretches.days[probe] >= 3)
        usable &= self._night - self.days + 1 >= _NIGHTS_FOR_A_FALL
        was = way * max(way * found.ratio, tested)
        scores = np.where(usable, -way * stretches.score(was)[probe], 0)
        start = int(scores.argmax())
        if scores[start] < self._limit:
            return None
        pace = self._pace(start, -way)
        left = way * (stretches.ratio[probe, start] - pace)
        clear = [-way * stretches.score(at + pace)[probe, start] for at in (was, way * tested)]
        over = left < tested / 2 and clear[0] >= self._limit and clear[1] >= 2.5
        return int(self.days[start]) if over else None

    def rates(self, first: int, last: int) -> tuple[float, float]:
        """The share of these days' rows that are positive, and what the baseline expects."""
        use = (self.days >= first) & (self.days <= last)
        sums = self._evidence.map(lambda each: each[_OVERALL] @ use)
        # Reviewed rows are reported first, so the level is that of all the rows.
        view = self._view.between(first, last)
        bins = replace(view.bins, negative_weight=view.full - view.bins.positive_weight)
        whole = self._reference.evidence(replace(view, bins=bins))
        expected = float(whole.expected[_OVERALL].sum() / whole.total[_OVERALL].sum())
        return expected * float(divide(sums.observed, sums.expected)), expected

    def score_range(self, first: int, last: int) -> tuple[float, float]:
        """The inward scores that hold the middle 80% of the losses above expectation."""
        bins = self._view.between(first, last).completed()
        bins = bins.where(~bins.flagged_by(self._reference.cut))
        usual = bins.labelled_weight * self.baseline.curve.at(bins.score).if_passed
        above = np.maximum.accumulate(np.cumsum(bins.miss - usual))
        low, high = np.searchsorted(above, np.array([0.1, 0.9]) * above[-1]).clip(0, len(bins) - 1)
        edges = np.append(np.where(np.isinf(bins.edge), bins.score, bins.edge), self._reference.cut)
        return float(edges[low]), float(edges[high + 1])

    def _stretches(self, use: Mask) -> _Stretches:
        reference, days = self._reference, self._evidence.map(lambda each: each * use)
        sums = days.map(lambda each: sums_from(each)[:, :-1])
        # A lower cut puts more rows in a weighted hold-out. If its few positives happen not to
        # come, those that did come cannot show how much more the count varies now.
        heavier = divide(sums.weighted, sums.exposed * reference.row_weight[:, None]).clip(min=1)
        spread = np.maximum(divide(sums.squares, sums.first), heavier * reference.spread[:, None])
        concentration = divide(sums_from(days.expected**2)[:, :-1], sums.expected**2, otherwise=1)
        return _Stretches(
            sums,
            ratio=np.log(sums.ratio / reference.ratio[:, None]),
            counts=divide(sums.expected**2, sums.variance * spread),
            days=1 / concentration,
            worth=sums_from(self._worth * use)[:-1],
            wobble=reference.wobble[:, None] * concentration,
            doubt=reference.variance[:, None] + self._delay_error,
        )

    def _convincing(self, topic: Topic, probe: int, direction: int, earliest: int) -> int | None:
        usable = (self.days >= earliest) & (self._all.days[probe] >= _DAYS_TO_OPEN[topic])
        if direction < 0:
            usable &= self._night - self.days + 1 >= _NIGHTS_FOR_A_FALL
        scores = np.where(usable, direction * self._all.score()[probe], 0)
        start = int(scores.argmax())
        if scores[start] < self._limit:
            return None
        pace = self._pace(start, direction)
        if direction * self._all.score(pace)[probe, start] < self._limit:
            return None
        # One wild day opens nothing, so the others must bear it out.
        excess = direction * (self._evidence.observed - self._evidence.expected)[probe]
        others = np.arange(len(self.days)) != start + excess[start:].argmax()
        rest = direction * self._stretches(others).score(pace)[probe, start]
        if rest < self._limit / 2:
            return None
        likeliest = np.where(usable, direction * self._all.score(sure=True)[probe], 0)
        return int(likeliest.argmax())

    def _pace(self, start: int, direction: int) -> float:
        """How much of a change in this direction the feed's own change of pace could explain."""
        return self._triangle.feed_change(
            int(self.days[start]), self._night, self._night, direction
        )

    def _finding(self, topic: Topic, start: int, stretches: _Stretches | None = None) -> Finding:
        stretches = stretches or self._all
        probe, worth = _TESTS[topic][0][0], max(float(stretches.worth[start]), 1e-9)
        ratio, baseline = float(stretches.ratio[probe, start]), self.baseline
        rows = float(self._view.bins.rows[start:].sum()) / (len(self.days) - start)
        size, per_day = stretches.shift(probe, start), 0.0
        if topic == "drift":
            per_day = baseline.after(size).loss_per_row * rows
        elif topic == "losses":
            per_day = float(stretches.sums.expected[probe, start]) * math.expm1(ratio) / worth
            per_day *= float(self._reference.ratio[probe])
            size = float(divide(per_day, self._reference.cost_per_row * rows))
        return Finding(1 if ratio > 0 else -1, int(self.days[start]), size, ratio, per_day)

    def _matters(self, topic: Topic, found: Finding) -> bool:
        sensitivity, stretches = self._sensitivity, self._all
        start = int(np.searchsorted(self.days, found.since))
        if topic == "drift":
            share = self.baseline.after(found.size).loss_share
            return sensitivity.matters(share, found.per_day)
        if topic == "gap":
            return abs(found.size) >= _MATERIAL_GAP
        # A shift of every score's odds is a drift, which a new cut answers. This must go beyond it.
        shift = max(stretches.shift(_NEAR_COUNT, start), 0)
        doubt = divide(1, stretches.counts[_NEAR_COUNT, start], otherwise=np.inf)
        beyond = replace(stretches, doubt=np.full_like(stretches.doubt, doubt)).score(shift)
        # During a drift this is asked night after night, so it takes more to be sure.
        errors = self._limit if shift > _MATERIAL_GAP else 3
        unexplained = (beyond[:, start] >= errors) & (stretches.ratio[:, start] > shift + 0.3)
        return (
            bool(unexplained[[_MISSED, _LOW, _LOWEST]].any())
            and found.size >= _MATERIAL_LOSSES
            and sensitivity.matters(found.size, found.per_day)
        )


_TESTS: dict[Topic, list[tuple[int, int]]] = {
    "drift": [(_NEAR, 1), (_NEAR, -1)],
    "gap": [(_OVERALL, 1), (_OVERALL, -1)],
    "losses": [(_MISSED, 1), (_LOW, 1), (_LOWEST, 1)],
}


@dataclass(frozen=True)
class _Stretches:
    """By probe, the figures for the stretch from each day on.

    ``ratio`` is the log of observed over expected. The stretch is as precise as a Poisson count
    with mean ``counts``, spread over as many equal ``days``, and is ``worth`` so many complete
    days. ``wobble`` and ``doubt`` are further variances of the ratio.
    """

    sums: Evidence
    ratio: Floats
    counts: Floats
    days: Floats
    worth: Floats
    wobble: Floats
    doubt: Floats

    def score(self, against: float = 0.0, *, sure: bool = False) -> Floats:
        """Standard errors from a log ratio, by the Poisson deviance, which holds for few counts."""
        gap = self.ratio - against
        deviance = 2 * self.counts * math.exp(against) * (np.exp(gap) * (gap - 1) + 1)
        sampling = divide(gap**2, np.maximum(deviance, 0), otherwise=np.inf)
        return gap / np.sqrt(sampling + self.wobble + (0 if sure else self.doubt) + 1e-12)

    def shift(self, probe: int, start: int) -> float:
        """The shift in log-odds that would explain a stretch's ratio."""
        sums = self.sums.expected, self.sums.total, self.sums.information
        expected, total, information = (float(each[probe, start]) for each in sums)
        if information <= 1e-9:
            return 0.0
        observed = expected * math.exp(self.ratio[probe, start])
        return Residual(observed, expected, total, information).shift


def delay_error(view: View, night: int, triangle: Triangle) -> Floats:
    """For the stretch from each day on, the relative variance of its completeness."""
    delivered = triangle.last_delivery(night)
    age = (delivered - view.days).clip(0)
    measured = triangle.error(delivered, max(triangle.curve(delivered).settling_age, 1))
    # Older days add exposure and no error.
    exposure = triangle.on(delivered).at(np.arange(max(age[0] + 1, len(measured)))).cumsum()
    place = np.minimum(age, len(measured) - 1)
    return floats(measured[place] * divide(exposure[place], exposure[age]) ** 2)


def _doubted(view: View, night: int, triangle: Triangle) -> Floats:
    """The delay's error for a test. A feed's worst nights lie further out than a normal law's."""
    worth = view.completeness
    to_come = divide(sums_from(worth * (1 - worth))[:-1], sums_from(worth)[:-1])
    return 1.5 * delay_error(view, night, triangle) + (_LEAST_DELAY_ERROR * to_come) ** 2


class Losing:
    """What the cut in use has lost on each day against the advice of the night before.

    ``sides`` are as ``Question.sides`` gives them. ``advised`` has a row of inward cuts for each of
    the view's days, or NaN where there was no advice.
    """

    def __init__(
        self,
        view: View,
        sides: list[tuple[Histogram, float]],
        advised: Floats,
        night: int,
        triangle: Triangle,
        sensitivity: Sensitivity,
    ) -> None:
        self.days, self._night, self._triangle = view.days, night, triangle
        self._sensitivity, self._doubt = sensitivity, _doubted(view, night, triangle)
        had = ~np.isnan(advised[:, 0])
        self._worth = view.completeness * had
        self._loss, self._missed, self._variance, self._cost = np.zeros((4, len(had)))
        row_weight = divide(view.bins.negative_weight_squares, view.bins.labelled_weight)
        for (bins, in_use), cuts in zip(sides, advised.T, strict=False):
            theirs = bins.edge >= cuts[:, None]
            extra = (theirs.astype(float) - (bins.score >= in_use)) * had[:, None]
            miss, alarm = bins.miss, bins.alarm
            missed, alarms = (extra * miss).sum(axis=1), (extra * alarm).sum(axis=1)
            # Were the two cuts equally good, the misses between them would match the false alarms.
            # Those in a weighted hold-out would be heavier than the misses that have been seen.
            heavier = divide(row_weight * miss.sum(), (row_weight * miss).sum()).clip(min=1)
            even = np.abs((extra * alarm * heavier).sum(axis=1))
            even *= divide(bins.miss_squares.sum(), miss.sum())
            self._variance += np.maximum((np.abs(extra) * bins.miss_squares).sum(axis=1), even)
            self._variance += (_LEAST_WOBBLE * np.maximum(np.abs(missed), np.abs(alarms))) ** 2
            self._loss += missed - alarms
            self._missed += missed
            self._cost += np.where(theirs, alarm, miss).sum(axis=1) * had

    def find(self) -> Finding | None:
        """A loss that is convincing and that matters."""
        loss, missed, variance, worth, squares = (
            sums_from(each)[:-1]
            for each in (self._loss, self._missed, self._variance, self._worth, self._worth**2)
        )
        variance += missed**2 * self._doubt
        usable = (self._worth > 0) & (worth**2 >= _DAYS_TO_OPEN["excess"] * squares)
        usable &= (missed > 0) | (self._night - self.days + 1 >= _NIGHTS_FOR_A_FALL)
        start = int((divide(loss, np.sqrt(variance)) * usable).argmax())
        if not usable[start] or not self._sensitivity.convincing(loss[start], variance[start]):
            return None
        since, night = int(self.days[start]), self._night
        pace = self._triangle.feed_change(since, night, night, 1 if missed[start] > 0 else -1)
        # Allow for the feed's change of pace, and for one wild day.
        least = loss[start] + missed[start] * math.expm1(-pace) - self._loss[start:].max() / 2
        # Earlier days that lost nothing do not weaken the evidence, but are no part of the loss.
        onset = start + int((divide(loss, np.sqrt(worth)) * usable)[start:].argmax())
        found, sure = (
            self.measure(int(self.days[onset]), night),
            self._sensitivity.convincing(least, variance[start]),
        )
        return found if sure and self._sensitivity.matters(found.size, found.per_day) else None

    def measure(self, first: int, last: int) -> Finding:
        """What the days from ``first`` to ``last`` show now. Its size is a share of the cost."""
        use = (self.days >= first) & (self.days <= last)
        loss = float(self._loss @ use)
        share = float(divide(loss, self._cost @ use, otherwise=99 * np.sign(loss)))
        return Finding(1, first, share, share, float(divide(loss, self._worth @ use)))
