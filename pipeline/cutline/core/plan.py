"""The cheapest cuts for several segments that share a review cut and limits on volume.

For one segment, let ``A(x)`` be what reviewing the rows from ``x`` up adds to passing them, and
``B(x)`` what flagging them adds to reviewing them. With a review cut ``r`` and a cut ``c``,

    cost = cost of passing all + A(min(r, c)) + B(c),

so running minima give the best cuts. Under limits, each review cut is tried in turn. That fixes
the rows that get either action, so one price on a flag shares them out (Everett 1963): it is raised
until the flags fit, or lowered until the reviews do. Cuts here are places on a shared grid.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cutline.core.arrays import Floats, Ints, Mask, divide, floats
from cutline.core.capacity import Capacity, Load
from cutline.core.limits import ROUNDING


@dataclass(frozen=True)
class Plan:
    """The place of the review cut and of each segment's cut. Arrays hold many plans at once."""

    review: Ints
    cuts: list[Ints]


@dataclass(frozen=True)
class Costs:
    """A day's cost of ``passing`` all, ``A`` and ``B``, and the ``volume`` from each place up.

    Where there are draws, they run down the first axis.
    """

    passing: Floats
    reviewing: Floats
    flagging: Floats
    volume: Floats

    def at(self, review: Ints, cut: Ints) -> Floats:
        start = np.minimum(review, cut)
        return floats(self.passing + self.reviewing[..., start] + self.flagging[..., cut])

    def priced(self, flag: float, review: float) -> Costs:
        """With a price on each row that is flagged, and on each that is reviewed."""
        reviewing = self.reviewing + review * self.volume
        return replace(
            self, reviewing=reviewing, flagging=self.flagging + (flag - review) * self.volume
        )


def cheapest(segments: Sequence[Costs], *, reviews: bool) -> Plan:
    """The best plan where nothing limits the volumes."""
    places = np.arange(len(segments[0].volume))
    review = np.full(segments[0].flagging.shape[:-1], places[-1])
    if reviews:
        totals = [
            np.minimum(
                each.reviewing
                + np.minimum.accumulate(each.flagging[..., ::-1], axis=-1)[..., ::-1],
                np.minimum.accumulate(each.reviewing + each.flagging, axis=-1),
            )
            for each in segments
        ]
        review = np.sum(totals, axis=0).argmin(axis=-1)
    start = np.minimum(places, np.expand_dims(review, -1))
    cuts = [
        (np.take_along_axis(s.reviewing, start, -1) + s.flagging).argmin(axis=-1) for s in segments
    ]
    return Plan(np.minimum(review, np.max(cuts, axis=0)) if reviews else review, cuts)


class Planner:
    """``daily`` has each segment's rows from each place up, by day. ``spare`` is any others'."""

    def __init__(
        self, segments: list[Costs], daily: list[Floats], spare: Load, *, reviews: bool
    ) -> None:
        self.segments, self._daily, self._spare, self._reviews = segments, daily, spare, reviews
        self.free = cheapest(segments, reviews=reviews)
        self._plans: dict[Capacity, tuple[Plan, float]] = {}

    def cost(self, plan: Plan, segments: Sequence[Costs] | None = None) -> Floats:
        """Each segment's cost a day, by the planner's own costs or by others."""
        pairs = zip(segments or self.segments, plan.cuts, strict=True)
        return np.array([each.at(plan.review, cut) for each, cut in pairs])

    def reviewed(self, plan: Plan) -> list[Floats]:
        """Each segment's reviews on each recent day."""
        pairs = zip(self._daily, plan.cuts, strict=True)
        return [rows[:, np.minimum(plan.review, cut)] - rows[:, cut] for rows, cut in pairs]

    def load(self, plan: Plan) -> Load:
        flagged = np.sum(
            [rows[:, cut] for rows, cut in zip(self._daily, plan.cuts, strict=True)], axis=0
        )
        reviewed, spare = np.sum(self.reviewed(plan), axis=0), self._spare
        return Load(spare.recent, (flagged.T + spare.flagged).T, (reviewed.T + spare.reviewed).T)

    def broken(self, plan: Plan, capacity: Capacity) -> list[str]:
        strain = capacity.strain(self.load(plan)) if capacity else {}
        return [name for name, used in strain.items() if used > 1 + ROUNDING]

    def within(self, capacity: Capacity) -> tuple[Plan, float]:
        """The best plan that fits, if any does, and the price of a flag over that of a review."""
        if capacity not in self._plans:
            self._plans[capacity] = self._search(capacity)
        return self._plans[capacity]

    def _search(self, capacity: Capacity) -> tuple[Plan, float]:
        if not self.broken(self.free, capacity):
            return self.free, 0.0
        places = np.arange(len(self.segments[0].volume))
        reviews = places if self._reviews else places[-1:]
        over_review = [_Demand(each.flagging, each.volume) for each in self.segments]
        over_pass = [_Demand(each.flagging + each.reviewing, each.volume) for each in self.segments]
        prices = np.unique(
            np.concatenate([[-np.inf, 0], *(d.prices for d in (*over_review, *over_pass))])
        )

        def plans(at: Ints) -> Plan:
            # A segment that would flag even the rows below the review cut has no band.
            cuts = [
                np.where(
                    upper >= reviews, upper, np.minimum(passing.cut(prices[at].clip(0)), reviews)
                )
                for upper, passing in zip(
                    (d.cut(prices[at]) for d in over_review), over_pass, strict=True
                )
            ]
            return Plan(reviews, cuts)

        def fits(at: Ints, limits: Capacity) -> Mask:
            strain = limits.strain(self.load(plans(at))) if limits else {}
            met = [used <= 1 + ROUNDING for used in strain.values()]
            return np.asarray(np.all([np.ones(len(at), dtype=bool), *met], axis=0))

        of_flags = replace(capacity, max_reviewed=None)
        of_reviews = Capacity(max_reviewed=capacity.max_reviewed)
        lowest = _first(lambda at: fits(at, of_flags), len(prices), len(reviews))
        highest = _first(lambda at: ~fits(at, of_reviews), len(prices), len(reviews)) - 1
        chosen = np.clip(np.searchsorted(prices, 0), lowest, highest).clip(0, len(prices) - 1)
        found = plans(chosen)
        best = np.where(lowest <= highest, self.cost(found).sum(axis=0), np.inf).argmin()
        cuts = [each[best] for each in found.cuts]
        review = np.minimum(reviews[best], max(cuts)) if self._reviews else reviews[best]
        return Plan(np.asarray(review), cuts), float(np.nan_to_num(prices[chosen[best]], neginf=0))

    def review_worth(self, plan: Plan) -> float:
        """What one more review would save, going by the rows about the review cut."""
        ends = np.clip([plan.review - 2, plan.review + 2], 0, len(self.segments[0].volume) - 1)
        banded = [
            each for each, cut in zip(self.segments, plan.cuts, strict=True) if cut >= plan.review
        ]
        saved, rows = np.sum(
            [np.diff([-s.reviewing[ends], s.volume[ends]]) for s in banded], axis=0
        )[:, 0]
        return max(float(divide(saved, rows)), 0.0)


class _Demand:
    """The cheapest cut at each price on a flag. It steps along the lower hull of cost by volume."""

    def __init__(self, costs: Floats, volume: Floats) -> None:
        places: list[int] = []
        prices: list[float] = []
        cost, rows = costs.tolist(), volume.tolist()
        for place in np.flatnonzero(np.isfinite(costs)).tolist():
            while places:
                added, fewer = cost[place] - cost[places[-1]], rows[places[-1]] - rows[place]
                if fewer <= 0:
                    break
                if not prices or added / fewer > prices[-1]:
                    places.append(place)
                    prices.append(added / fewer)
                    break
                del places[-1], prices[-1]
            places = places or [place]
        self._places, self.prices = np.array(places), np.array(prices)

    def cut(self, price: Floats) -> Ints:
        return self._places[np.searchsorted(self.prices, price, side="right")]


def _first(holds: Callable[[Ints], Mask], count: int, size: int) -> Ints:
    """For ``size`` searches at once, the first of ``count`` places from which a test holds."""
    low, high = np.zeros(size, dtype=np.intp), np.full(size, count)
    while (open_ := low < high).any():
        middle = np.minimum((low + high) // 2, count - 1)
        found = holds(middle)
        low, high = np.where(open_ & ~found, middle + 1, low), np.where(open_ & found, middle, high)
    return low
