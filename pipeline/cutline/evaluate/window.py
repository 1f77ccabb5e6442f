"""Judging one window of rows: the advice and everything that explains it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np

from cutline.core.advice import Advice, Question, Reason, advise
from cutline.core.blocking import blind_from, cliff, visible_bins
from cutline.core.calibration import Calibration, apparent_weight
from cutline.core.diagnosis import (
    CostSplit,
    Quality,
    WrongSide,
    gap_at,
    quality,
    split_cost,
    wrong_side,
)
from cutline.core.histogram import Histogram
from cutline.core.sweep import cheapest
from cutline.results.advice import Gaps, Recommendation
from cutline.settings import Model, Terms
from cutline.text import hints
from cutline.text.reasons import reason_text


@dataclass(frozen=True)
class Exact:
    """Figures from the rows themselves, which an analysis uses in place of those from bins."""

    calibration: Calibration | None
    costs: Mapping[str, float]
    best_cost: float


@dataclass(frozen=True)
class Window:
    """``bins`` are priced under the terms judged. ``seen`` leaves out any with unseen outcomes."""

    model: Model
    terms: Terms
    bins: Histogram
    seen: Histogram
    question: Question
    advice: Advice

    @cached_property
    def quality(self) -> Quality | None:
        return quality(self.seen, self.model.scale)

    @property
    def blind(self) -> bool:
        return self.question.blind is not None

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

    def recommendation(self, days: int = 1) -> Recommendation:
        """The advice in the score's own units, with its totals shared among this many days."""
        reason = reason_text(self.advice.reason, self.model.scale, assumed=self.assumed)
        return Recommendation.of(self.advice, self.model.scale, reason=reason, days=days)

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
        if cut is None or curve is None:
            return None
        return wrong_side(rows, self.question.population(rows), curve, cut, self.model.loss)

    def expected_cost(self, rows: Histogram) -> float | None:
        """What the cut in use should cost on these rows, if the window's outcome rates hold."""
        past, cut = self.bins, self.question.cut
        if self.advice.curve is None or cut is None or self.blind:
            return None
        curve = self.advice.curve.at(rows.score)
        row_weight = np.interp(rows.score, past.score, self.question.population(past) / past.rows)
        mistakes = np.where(rows.flagged_by(cut), curve.if_flagged, curve.if_passed)
        right = curve.rate * past.cost_tp.sum() / past.positive_weight.sum()
        right += (1 - curve.rate) * past.cost_tn.sum() / past.negative_weight.sum()
        return float((rows.rows * row_weight) @ (mistakes + right))

    def saving_between(self, old: float, new: float) -> float | None:
        """What the second inward cut saves on the first over the window, by the fitted curve."""
        curve, blind = self.advice.curve, self.question.blind
        if curve is None or (blind is not None and max(old, new) > blind):
            return None
        gain = self.question.population(self.bins) * (curve.if_passed - curve.if_flagged)
        return float(self.bins.newly_flagged(old, new) @ gain)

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
        if exact:
            cost, best = exact.costs["in_use" if bayes is None else "bayes"], exact.best_cost
        else:
            cost, best = (
                bins.cost_at(cut),
                cheapest(bins.edge, bins.if_flagged, bins.if_passed).cost,
            )
        return split_cost(cost, best, bins)


def judge(
    bins: Histogram, model: Model, terms: Terms, in_use: Iterable[float | None], doubt: float = 0.0
) -> Window:
    """``in_use`` are the thresholds that the window's rows were decided by."""
    scale = model.scale
    bins = bins.repriced(terms.costs.cells)
    cuts = {scale.inward(threshold) for threshold in in_use if threshold is not None}
    silence = model.outcomes.missing == "negative"
    blind = blind_from(bins, cuts, silence_is_negative=silence)
    undeclared = _undeclared_block(bins, model, terms, blind)
    blind = blind if undeclared is None else undeclared
    cut = None if terms.policy.threshold is None else scale.inward(terms.policy.threshold)
    question = Question(scale, cut, model.limits, model.weight is not None, blind, doubt)
    seen = bins.where(visible_bins(bins, blind) & (bins.labelled_weight > 0))
    if undeclared is None:
        advice = advise(bins, question)
    else:
        advice = Advice("none", Reason("undeclared_block", cut=undeclared))
    return Window(model, terms, bins, seen, question, advice)


def _undeclared_block(
    bins: Histogram, model: Model, terms: Terms, blind: float | None
) -> float | None:
    """With no threshold set, where rows seem to be blocked, unless that is the naive cut."""
    if model.weight or not terms.policy.assumed:
        return None
    found = cliff(bins, silence_is_negative=model.outcomes.missing == "negative")
    if found is None or blind is None:
        return found
    flagged, by_naive = (bins.rows[bins.edge >= each].sum() for each in (found, blind))
    return found if flagged > 1.5 * by_naive else None


def judge_days(
    bins: Histogram, days: Sequence[date], model: Model, terms: Terms, doubt: float = 0.0
) -> Window:
    """Judge the sum of these days, which were decided by the cuts then in force."""
    in_use = {model.policy_on(day).threshold for day in (days if model.changes else days[:1])}
    return judge(bins, model, terms, in_use, doubt)
