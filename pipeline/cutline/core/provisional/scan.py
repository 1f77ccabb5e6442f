"""Tests of young days against a baseline, made afresh each night as their outcomes come in.

A CUSUM takes each day once, but a young day changes nightly. So each night, for each day on which
a change might have begun, the positives seen since then are set against the baseline's rate times
the days' exposure. This is a scan statistic. On the log of that ratio, the variance is

    sampling error + wobble between days + the delay's own error + the baseline's own error.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from cutline.core.arrays import Floats, Mask, divide, sums_from
from cutline.core.baseline import Residual
from cutline.core.drift import Sensitivity
from cutline.core.feeds import Feeds
from cutline.core.nowcast import View
from cutline.core.provisional.finding import (
    DAYS_TO_OPEN,
    NIGHTS_FOR_A_FALL,
    Finding,
    Topic,
    doubted,
)
from cutline.core.provisional.probes import (
    LOW,
    LOWEST,
    MISSED,
    NEAR,
    NEAR_COUNT,
    OVERALL,
    Evidence,
    Reference,
)

# A gap must be this large in log-odds, and losses this share of the cost.
_MATERIAL_GAP, _MATERIAL_LOSSES = 0.4, 0.1
_TESTED = 0.5


class Scan:
    """One night's tests of the days in a view."""

    def __init__(
        self,
        view: View,
        night: int,
        reference: Reference,
        feeds: Feeds,
        sensitivity: Sensitivity,
    ) -> None:
        self._view, self._night, self._reference = view, night, reference
        self.baseline = reference.baseline
        self._feeds, self._sensitivity = feeds, sensitivity
        self.days, self._worth = view.days, view.completeness
        self._evidence = reference.evidence(view)
        self._delay_error = doubted(view, night, feeds)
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
        observed, expected = self._evidence.observed[MISSED], self._evidence.expected[MISSED]
        expected = expected * self._reference.ratio[MISSED]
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
        usable &= self._night - self.days + 1 >= NIGHTS_FOR_A_FALL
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
        sums = self._evidence.map(lambda each: each[OVERALL] @ use)
        # Reviewed rows are reported first, so the level is that of all the rows.
        view = self._view.between(first, last)
        bins = replace(view.bins, negative_weight=view.full - view.bins.positive_weight)
        whole = self._reference.evidence(replace(view, bins=bins))
        expected = float(whole.expected[OVERALL].sum() / whole.total[OVERALL].sum())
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
        usable = (self.days >= earliest) & (self._all.days[probe] >= DAYS_TO_OPEN[topic])
        if direction < 0:
            usable &= self._night - self.days + 1 >= NIGHTS_FOR_A_FALL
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
        return self._feeds.change(int(self.days[start]), self._night, direction)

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
        shift = max(stretches.shift(NEAR_COUNT, start), 0)
        doubt = divide(1, stretches.counts[NEAR_COUNT, start], otherwise=np.inf)
        beyond = replace(stretches, doubt=np.full_like(stretches.doubt, doubt)).score(shift)
        # During a drift this is asked night after night, so it takes more to be sure.
        errors = self._limit if shift > _MATERIAL_GAP else 3
        unexplained = (beyond[:, start] >= errors) & (stretches.ratio[:, start] > shift + 0.3)
        return (
            bool(unexplained[[MISSED, LOW, LOWEST]].any())
            and found.size >= _MATERIAL_LOSSES
            and sensitivity.matters(found.size, found.per_day)
        )


_TESTS: dict[Topic, list[tuple[int, int]]] = {
    "drift": [(NEAR, 1), (NEAR, -1)],
    "gap": [(OVERALL, 1), (OVERALL, -1)],
    "losses": [(MISSED, 1), (LOW, 1), (LOWEST, 1)],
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
