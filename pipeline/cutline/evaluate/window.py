"""Judging one window of rows: the advice and everything that explains it."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np

from cutline.core.advice import Advice, Reason, ReasonCode, advise_each
from cutline.core.blocking import sample_stands_for_the_rest, visible_bins
from cutline.core.calibration import Calibration, apparent_weight
from cutline.core.capacity import Capacity, Recent
from cutline.core.diagnosis import (
    CostSplit,
    Quality,
    WrongSide,
    gap_at,
    quality,
    split_cost,
    wrong_side,
)
from cutline.core.effect import step_at
from cutline.core.histogram import Histogram
from cutline.core.joint import advise_jointly
from cutline.core.lean import Part
from cutline.core.question import Question
from cutline.core.sweep import cost_curve
from cutline.evaluate.unseen import Unseen, find_unseen, inherited
from cutline.results.advice import ALL, Gaps, Recommendation
from cutline.settings import Model, Terms
from cutline.text import hints
from cutline.text import policy as words
from cutline.text.reasons import reason_text


@dataclass(frozen=True)
class Exact:
    """Figures from the rows themselves, which an analysis uses in place of those from bins."""

    calibration: Calibration | None
    costs: Mapping[str, float]
    best_cost: float | None


@dataclass(frozen=True)
class Case:
    """A window that is ready to be judged. Its ``bins`` are priced under the ``terms``.

    ``cuts`` are the inward cuts that the rows were decided by.
    """

    model: Model
    terms: Terms
    bins: Histogram
    question: Question
    unseen: Unseen
    cuts: frozenset[float]

    @cached_property
    def seen(self) -> Histogram:
        """The bins that have outcomes which can be relied on."""
        bins = self.bins
        return bins.where(visible_bins(bins, self.unseen.blind) & (bins.labelled_weight > 0))

    @cached_property
    def quality(self) -> Quality | None:
        return quality(self.seen, self.question.scale)

    @cached_property
    def evened(self) -> dict[float | None, Quality | None]:
        """Keeps the answers of ``even_quality``, which a baseline is asked for every day."""
        return {}

    @property
    def blind(self) -> bool:
        return self.question.blind is not None


@dataclass(frozen=True)
class Window(Case):
    """A case with its advice."""

    advice: Advice

    @property
    def blocked(self) -> bool:
        """Whether flagged rows get no outcome at all, so that what they cost is unknown."""
        return self.blind and self.unseen.code != "undeclared_step"

    @property
    def cost_ratio(self) -> float:
        """How many false alarms a miss costs, on average. Both classes must be present."""
        bins = self.bins
        miss = bins.miss.sum() / bins.positive_weight.sum()
        alarm = bins.alarm.sum() / bins.negative_weight.sum()
        return float(max(miss, 1e-9) / max(alarm, 1e-9))

    @property
    def assumed(self) -> bool:
        """Whether no threshold is set, and the naive cut stands in."""
        return self.terms.policy.assumed and self.question.cut is not None

    @property
    def pressed(self) -> bool:
        """Whether the latest scores have outrun the advice, so that it is no fair comparison."""
        return bool(self.advice.overflow and self.advice.overflow.pressing)

    @property
    def several(self) -> bool:
        """Whether the policy has more than one cut."""
        return not self.terms.policy.is_one_cut

    def recommendation(self, days: int = 1) -> Recommendation:
        """The advice in the score's own units, with its totals shared among this many days."""
        scale, policy, moves = self.question.scale, self.terms.policy, self.advice.moves
        reason = reason_text(self.advice.reason, scale, assumed=self.assumed, several=self.several)
        found = Recommendation.of(self.advice, scale, reason=reason, days=days)
        if self.question.spared:
            found = found.model_copy(update={"spared": self.question.spared})
        if policy.review_threshold is not None:
            found = found.model_copy(update={"review_in_use": policy.review_threshold})
        if moves is None:
            return found
        thresholds = {policy.column: {value: scale.outward(cut) for value, cut in moves.items()}}
        return found.model_copy(update={"thresholds": thresholds})

    def on(self, bins: Histogram) -> Window:
        """The same question put to other rows."""
        return next(judge([replace(self, bins=bins.evened())]))

    def suspecting(self, sign: Reason) -> Window:
        """The window judged again, given an effect of flagging that other rows have shown."""
        unseen = inherited(self.unseen, sign.code, set(self.cuts))
        if unseen is self.unseen:
            return self
        if self.terms.policy.column:
            unseen = replace(unseen, sign=sign)
        question = replace(self.question, blind=unseen.blind)
        return next(judge([replace(self, question=question, unseen=unseen)]))

    def gaps(self, rows: Histogram, exact: Exact | None = None) -> Gaps:
        """The window's calibration, with the wrong-side figures taken over ``rows``."""
        source = exact or self.quality
        calibration = source.calibration if source else None
        return Gaps.of(calibration, self.gap_at_cut, self._split(exact), self.wrong_side(rows))

    @property
    def gap_at_cut(self) -> float | None:
        cut, curve = self.question.cut, self.advice.curve
        return None if cut is None or curve is None else gap_at(cut, curve)

    def wrong_side(self, rows: Histogram) -> WrongSide | None:
        cut, curve = self.question.cut, self.advice.curve
        if cut is None or curve is None or self.several:
            return None
        return wrong_side(rows, self.question.population(rows), curve, cut, self.model.loss)

    def expected_cost(
        self, rows: Histogram, spared: float, cuts: tuple[float, float] | None = None
    ) -> float | None:
        """What the cut in use should cost on these rows, if the window's outcome rates hold.

        The share ``spared`` of the rows that it flags is priced as passed. ``cuts`` are where
        flagging and reviewing begin, if not at those in use.
        """
        past, (cut, start) = self.bins, cuts or (self.question.cut, self.question.review_cut)
        if self.advice.curve is None or cut is None or self.blind:
            return None
        curve = self.advice.curve.at(rows.score)
        row_weight = np.interp(rows.score, past.score, self.question.population(past) / past.rows)
        unflagged, review = curve.if_passed, self.question.review
        if review and start is not None:
            unflagged = np.where(
                rows.flagged_by(start), review.beyond_perfect(unflagged), unflagged
            )
        flagged = curve.if_flagged + spared * (curve.if_passed - curve.if_flagged)
        mistakes = np.where(rows.flagged_by(cut), flagged, unflagged)
        right = curve.rate * past.cost_tp.sum() / past.positive_weight.sum()
        right += (1 - curve.rate) * past.cost_tn.sum() / past.negative_weight.sum()
        return float((rows.rows * row_weight) @ (mistakes + right))

    def hints(self) -> list[str]:
        """Signs that the scores are not what the settings declare."""
        scale, seen = self.question.scale, self.seen
        if self.advice.curve is None or self.quality is None:
            return []
        area = self.quality.calibration.auc
        if area is not None and area < 0.4:
            return [hints.ranks_backwards(area, low_is_positive=scale.low_is_positive)]
        if scale.kind == "percent" and np.abs(seen.score).max() <= 1:
            return [hints.not_percent()]
        if area is not None and area < 0.55 and len(seen) > 1:
            return [hints.barely_ranks(area)]
        return self._weight_hint()

    def policy_hints(self) -> list[str]:
        """Signs that flagging does something else to outcomes than the settings declare."""
        model, scale, sign = self.model, self.model.scale, self.unseen.sign
        if sign and sign.code == "blind":
            return [words.seems_blocked(scale.outward(sign.cut))]
        if model.alters_outcomes and self.assumed and not model.decision:
            return [words.cut_is_needed("blocks" if model.blocks else "prevents")]
        if not model.prevents or self.blind or self.terms.policy.column:
            return []
        steps = (
            step_at(self.bins, scale, cut, rising=up) for cut in self.cuts for up in (False, True)
        )
        return [words.step_remains(s, scale.outward(s.cut), model.prevents) for s in steps if s][:1]

    def _weight_hint(self) -> list[str]:
        scale, seen = self.question.scale, self.seen
        assumed = scale.kind == "cost_adjusted" and self.model.trained_weight is None
        if not (assumed or scale.kind == "probability"):
            return []
        rates = scale.probability(seen.score), seen.positive_weight, seen.negative_weight
        below, above = (0.8, 1.25) if assumed else (0, 2.5)
        factor = apparent_weight(*rates, below=below, above=above)
        if factor is None:
            return []
        return [hints.class_weighted(factor * scale.trained_weight, declared=assumed)]

    def _split(self, exact: Exact | None) -> CostSplit | None:
        bins, bayes = self.bins, self.terms.costs.bayes_cut(self.question.scale)
        cut = self.question.cut if bayes is None else bayes
        if cut is None or self.blind or self.quality is None:
            return None
        if (
            exact
            and exact.best_cost is not None
            and (bayes is not None or not (self.several or self.model.decision))
        ):
            cost, best = exact.costs["in_use" if bayes is None else "bayes"], exact.best_cost
        else:
            costs = cost_curve(bins.if_flagged, bins.if_passed)
            cost, best = float(costs[bins.place_of(cut)]), float(costs.min())
        return split_cost(cost, best, bins)


def judge_days(
    bins: Histogram, days: Sequence[date], model: Model, terms: Terms, *doubt: float, **known: Any
) -> Window:
    """Judge one window. The arguments are those of ``case_of``."""
    return next(judge([case_of(bins, days, model, terms, *doubt, **known)]))


def case_of(
    bins: Histogram,
    days: Sequence[date],
    model: Model,
    terms: Terms,
    doubt: float = 0.0,
    *,
    segment: str = ALL,
    recent: Recent | None = None,
    suspected: ReasonCode | None = None,
    seen: bool = False,
    spared: float = 0.0,
    drifted: bool = False,
) -> Case:
    """The case for the sum of a segment's days, which were decided by the cuts then in force.

    ``suspected`` is what the whole model has shown of an effect of flagging that is not declared.
    With ``seen``, every outcome is known to show, and no such effect is looked for.
    A model that advises jointly has the last word on its segments in ``together``.
    """
    scale, own = model.scale, terms.within(segment)
    bins, policy, review = bins.repriced(terms.costs.cells).evened(), own.policy, terms.costs.review
    # A policy holds until the next change, so only the first day after each needs a look.
    turns = {0, *(bisect_left(days, change.start) for change in model.changes)}
    policies = {model.policy_on(days[at]) for at in turns if at < len(days)}
    if model.in_handover(days[0]):
        # Another score decided these days, so its cuts mark nothing on this one.
        policies = {model.policy_on(day) for day in days if not model.in_handover(day)}
        seen = seen or not (policies or model.hides_outcomes)
    cuts = {cut for each in policies or {terms.policy} for cut in each.within(segment).cuts(scale)}
    seek_step = not policy.column and (segment == ALL or own is not terms)
    found = Unseen() if seen else find_unseen(bins, model, policy, cuts, seek_step=seek_step)
    unseen = inherited(found, suspected, cuts)
    limits, reviews = model.limits, review.capacity if review else None
    capacity = replace(limits.capacity, max_reviewed=reviews) if segment == ALL else Capacity()
    weighted = model.weight is not None
    if recent and weighted and not sample_stands_for_the_rest(bins):
        recent = recent.weighted()
    question = Question(
        scale,
        policy.cut(scale),
        replace(limits, capacity=capacity),
        weighted,
        unseen.blind,
        doubt,
        len(days),
        recent,
        review,
        policy.review_cut(scale),
        spared,
        drifted,
    )
    return Case(model, own, bins, question, unseen, frozenset(cuts))


def judge(cases: Sequence[Case]) -> Iterator[Window]:
    """Judge some of a model's cases in order. Many at once cost much less than one by one."""
    return map(
        _window, cases, advise_each([(case.bins, case.question) for case in cases]), strict=True
    )


def _window(case: Case, advice: Advice) -> Window:
    bins, question, unseen, terms = case.bins, case.question, case.unseen, case.terms
    if question.review and advice.fit:
        alone, capacity = [Part(bins, question, advice.fit)], question.limits.capacity
        joint = advise_jointly(alone, capacity, question.load(bins, np.inf))
        cost = joint.whole.limit_cost
        advice = replace(joint.parts[0], limit_cost=cost and cost * question.days)
    if unseen.sign and unseen.forbids_advice:
        advice = Advice(
            "none", unseen.sign, fit=advice.fit if unseen.code == "undeclared_step" else None
        )
    elif terms.policy.column and advice.fit:
        single = advice.cut, advice.low, advice.high
        advice = Advice("none", Reason("several_cuts"), *single, fit=advice.fit, band=advice.band)
    return Window(case.model, terms, bins, question, unseen, case.cuts, advice)
