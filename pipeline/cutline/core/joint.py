"""Advice on several cuts at once: one for each segment, and a review cut that they share.

``plan.py`` finds the cheapest cuts by the fitted curves. Their intervals come from doing so for
each posterior draw. Under a limit, that holds the prices of a flag and a review fixed, which makes
the intervals wider than they need be.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cutline.core.advice import (
    NEAR,
    TAIL,
    Advice,
    Band,
    Reason,
    Verdict,
    as_observed,
    decide,
    widened,
)
from cutline.core.arrays import Floats, Ints, divide, floats, sums_from
from cutline.core.blocking import visible_bins
from cutline.core.capacity import REVIEWS, Capacity, Load
from cutline.core.lean import Part
from cutline.core.limits import within
from cutline.core.plan import Costs, Plan, Planner, cheapest


@dataclass(frozen=True)
class Joint:
    """The advice for each part, and for all of them together, whose totals are for one day."""

    whole: Advice
    parts: list[Advice]


class _Table:
    """One part's costs on the grid: by its ``fitted`` curve, its ``draws``, and as ``paid``.

    The ``net`` costs are the fitted ones, with the share of flagged rows that is spared passed.
    """

    def __init__(self, part: Part, grid: Floats) -> None:
        assert part.fit
        bins, question, fit, curve = part.bins, part.question, part.fit, part.fit.curve
        self.bins, self.question, self.fit = bins, question, fit
        self.places = np.searchsorted(bins.cuts, grid)
        self.daily = question.scores(bins).from_cuts(grid)
        self._visible = visible_bins(bins, question.blind)
        self._rows = question.tomorrow(bins) / question.days

        def trusted(observed: Floats, fitted: Floats) -> Floats:
            return fitted + part.trust * (observed - fitted)

        passed, flagged = as_observed(bins, self._visible, curve)
        seen = divide(
            bins.positive_weight, bins.labelled_weight * self._visible, otherwise=curve.rate
        )
        population = question.population(bins)
        met = question.limits.met(population, population * trusted(seen, curve.rate))
        self.met = {name: ok[self.places] for name, ok in met.items()}
        rates = fit.rate * question.doubted()
        self.fitted = self._costs(curve.if_passed, curve.if_flagged)
        gain = curve.if_passed - curve.if_flagged
        self.net = self._costs(curve.if_passed, curve.if_flagged + question.spared * gain)
        self.draws = self._costs(rates * fit.miss, (1 - rates) * fit.alarm)
        self.paid = self._costs(
            trusted(passed, curve.if_passed), trusted(flagged, curve.if_flagged)
        )

    @property
    def now(self) -> Ints:
        """The place of the cut in use."""
        own = self.bins.place_of(np.inf if self.question.cut is None else self.question.cut)
        return np.asarray(np.searchsorted(self.places, own, side="right") - 1)

    def allowed(self, costs: Costs) -> Costs:
        return replace(costs, flagging=within(costs.flagging, self.met))

    def cut_at(self, place: Ints | int) -> float:
        return float(self.bins.cuts[self.places[place]])

    def interval(self, drawn: Ints, best: Ints) -> tuple[float, float]:
        low, high = widened(self.bins, self.fit.curve, *self.places[list(_range(drawn, best))])
        return float(self.bins.cuts[low]), float(self.bins.cuts[high])

    def _costs(self, passed: Floats, flagged: Floats) -> Costs:
        review = self.question.review
        reviewed = review.beyond_perfect(passed) if review else passed
        # Where outcomes are unseen, nothing shows that flagging fewer rows would pay.
        added = np.where(self._visible, flagged - reviewed, np.minimum(flagged - reviewed, -1e-9))
        sums = (
            sums_from(self._rows * each)[..., self.places] for each in (reviewed - passed, added, 1)
        )
        return Costs(floats(passed @ self._rows), *sums)


def advise_jointly(parts: Sequence[Part], capacity: Capacity, spare: Load) -> Joint:
    """The cheapest cuts for parts that all have a fit, and whether moving to them is worth it.

    ``spare`` is what the rows outside these parts take of the capacity.
    """
    grid = np.unique(np.concatenate([part.bins.cuts for part in parts]))
    tables = [_Table(part, grid) for part in parts]
    for table in tables if len(tables) > 1 else ():
        # A segment that no cut makes precise enough flags nobody, and holds no other back.
        table.met.get("min_precision", np.ones(1, dtype=bool))[-1] = True
    conflict = [
        name for t in tables if np.isinf(t.allowed(t.fitted).flagging).all() for name in t.met
    ]
    if not conflict:
        adviser = _Adviser(tables, grid, capacity, spare)
        if not (conflict := adviser.conflict):
            return adviser.joint()
    none = Advice("none", Reason("limits_conflict", tuple(dict.fromkeys(conflict))))
    return Joint(none, [replace(none, fit=table.fit) for table in tables])


class _Adviser:
    """Holds the ``best`` plan, the one in use ``now``, and the best for each of the draws."""

    def __init__(self, tables: list[_Table], grid: Floats, capacity: Capacity, spare: Load) -> None:
        self._tables, self._grid, self._capacity = tables, grid, capacity
        self._review_cut = review_cut = tables[0].question.review_cut
        reviews, allowed = review_cut is not None, [t.allowed(t.fitted) for t in tables]
        self._planner = planner = Planner(
            allowed, [t.daily for t in tables], spare, reviews=reviews
        )
        self._best, price = planner.within(capacity)
        self.conflict = planner.broken(self._best, capacity)
        # A limit binds if the best plan without it would break it.
        without = replace(capacity, max_reviewed=None), Capacity(max_reviewed=capacity.max_reviewed)
        self._binding = [
            name for each in without for name in planner.broken(planner.within(each)[0], capacity)
        ]
        worth = planner.review_worth(self._best) if REVIEWS in self._binding else 0.0
        self._prices = max(price + worth, 0) if set(self._binding) - {REVIEWS} else 0.0, worth
        in_use = np.searchsorted(grid, np.inf if review_cut is None else review_cut)
        self._now = Plan(np.asarray(in_use), [table.now for table in tables])
        self._drawn = cheapest(
            [t.allowed(t.draws).priced(*self._prices) for t in tables], reviews=reviews
        )

    def joint(self) -> Joint:
        planner, best, now = self._planner, self._best, self._now
        parts = [self._part(at) for at in range(len(self._tables))]
        broken = self._capacity.exceeded(planner.load(now))
        # Alone, a cut moves only if that is worth it. Under a limit, all move or none does.
        alone = zip(parts, best.cuts, now.cuts, strict=True)
        chosen = Plan(best.review, [old if p.verdict == "keep" else new for p, new, old in alone])
        tied = len(parts) == 1 or self._binding or broken or planner.broken(chosen, self._capacity)
        chosen = best if tied else chosen
        verdict, reason = self._verdict(parts, chosen, broken)
        if tied:
            parts = [replace(part, verdict=verdict, reason=reason) for part in parts]
        net = [table.net for table in self._tables]
        cost, in_use, limited, free = (
            float(planner.cost(plan, net).sum()) for plan in (chosen, now, best, planner.free)
        )
        saving, limit_cost = in_use - cost, max(limited - free, 0.0)
        before, after = planner.load(now), planner.load(chosen)
        whole = Advice(
            verdict,
            reason,
            saving=None if any(part.saving is None for part in parts) else saving,
            saving_share=float(divide(saving, cost, otherwise=1)),
            extra_flagged=float(after.recent.lately(after.flagged - before.flagged)),
            binding=" and ".join(self._binding) or None,
            limit_cost=limit_cost if self._binding else None,
            band=self._band(planner.load(best).reviewed),
            overflow=self._capacity.overflow(after if verdict == "move" else before),
        )
        return Joint(whole, [_finished(part, whole) for part in parts])

    def _verdict(
        self, parts: list[Advice], chosen: Plan, broken: list[str]
    ) -> tuple[Verdict, Reason]:
        def saving(by: str) -> Floats:
            costs = [getattr(table, by) for table in self._tables]
            return floats(
                (self._planner.cost(self._now, costs) - self._planner.cost(chosen, costs)).sum(
                    axis=0
                )
            )

        inside = all(part.reason.code == "inside_interval" for part in parts)
        if (band := parts[0].band) and self._review_cut is not None:
            no_band = self._now.review >= max(self._now.cuts) and self._best.review >= max(
                self._best.cuts
            )
            inside &= bool(no_band) or band.low <= self._review_cut <= band.high
        broken = [
            *dict.fromkeys([*broken, *(name for part in parts for name in part.reason.limits)])
        ]
        return decide(
            inside=inside and not broken and float(np.quantile(saving("draws"), TAIL)) <= 0,
            broken=broken,
            worthwhile=bool(saving("net") > NEAR * abs(self._planner.cost(chosen).sum())),
            borne_out=bool(saving("paid") > 0),
            drifted=any(table.question.drifted for table in self._tables),
        )

    def _part(self, at: int) -> Advice:
        """One part's advice on its own, with totals over its own window."""
        table, old, new, review = (
            self._tables[at],
            self._now.cuts[at],
            self._best.cuts[at],
            self._best.review,
        )
        question, fitted = table.question, table.fitted
        low, high = table.interval(self._drawn.cuts[at], new)
        before, after = float(table.net.at(self._now.review, old)), float(table.net.at(review, new))
        verdict, reason = decide(
            inside=low <= table.cut_at(old) <= high
            or (question.cut is not None and low <= question.cut <= high),
            broken=[name for name, ok in table.met.items() if not ok[old]],
            worthwhile=bool(table.net.at(review, old) - after > NEAR * abs(after)),
            borne_out=bool(table.paid.at(review, old) > table.paid.at(review, new)),
            drifted=question.drifted,
        )
        costs = table.allowed(fitted).priced(*self._prices).at(review, np.arange(len(self._grid)))
        near = np.flatnonzero(costs <= costs[new] + NEAR * abs(after))
        blind = np.inf if question.blind is None else question.blind
        unseen = table.cut_at(new) > max(blind, table.cut_at(old))
        return Advice(
            verdict,
            reason,
            cut=table.cut_at(new),
            low=low,
            high=high if high < blind or question.blind is None else None,
            near_low=table.cut_at(int(near[0])),
            near_high=table.cut_at(int(near[-1])),
            saving=None if unseen else (before - after) * question.days,
            saving_share=float(divide(before, after, otherwise=2)) - 1,
            extra_flagged=float(fitted.volume[new] - fitted.volume[old]) * question.days,
            fit=table.fit,
            band=self._band(self._planner.reviewed(self._best)[at] * question.days),
        )

    def _band(self, reviewed: Floats) -> Band | None:
        if self._review_cut is None:
            return None
        low, high = _range(self._drawn.review, self._best.review)
        cuts = self._grid[
            np.clip([int(self._best.review), low - 1, high + 1], 0, len(self._grid) - 1)
        ]
        rows = float(self._planner.load(self._best).recent.lately(reviewed))
        return Band(float(cuts[0]), float(cuts[1]), float(cuts[2]), rows, self._prices[1])


def _finished(part: Advice, whole: Advice) -> Advice:
    nobody = part.verdict == "move" and part.cut == np.inf and not part.band
    verdict: Verdict = "flag_nobody" if nobody else part.verdict
    return replace(part, verdict=verdict, binding=whole.binding, overflow=whole.overflow)


def _range(drawn: Ints, best: Ints) -> tuple[int, int]:
    """The places of the best cut over the draws, less the tails."""
    places, tail = np.sort(drawn), int(TAIL * len(drawn))
    return min(int(places[tail]), int(best)), max(int(places[-1 - tail]), int(best))
