"""Setting the cut in use, the advice and the naive cut side by side on the same rows."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain

import numpy as np

from cutline.core.arrays import Floats, Mask, divide
from cutline.core.blocking import sample_stands_for_the_rest
from cutline.core.histogram import Histogram
from cutline.core.question import Question
from cutline.core.review import Review
from cutline.core.scale import Scale
from cutline.core.sweep import FLAG_NOBODY
from cutline.evaluate.out_of_sample import Rule, cost_under
from cutline.evaluate.window import Window
from cutline.results.advice import ALL, Recommendation, SparedByClass
from cutline.results.cuts import CutName, CutResult


def confusion(positive: Floats, negative: Floats, flagged: Mask) -> dict[str, float]:
    """The weight of each class that is flagged and that is not, given its weight in each group."""
    return {
        "tp": float(positive.sum(where=flagged)),
        "fp": float(negative.sum(where=flagged)),
        "fn": float(positive.sum(where=~flagged)),
        "tn": float(negative.sum(where=~flagged)),
    }


def for_all_rows(bins: Histogram, question: Question) -> Histogram:
    """The outcomes and costs scaled up so that they stand for every row, as a saving does.

    The rows of a bin with no outcome are stood for by the next bin up that has one.
    """
    seen = np.flatnonzero(bins.labelled_weight > 0)
    if not len(seen):
        return bins
    stand_in = seen.take(np.searchsorted(seen, np.arange(len(bins))), mode="clip")
    rows = np.bincount(stand_in, question.population(bins), len(bins))
    growth = divide(rows, bins.labelled_weight, otherwise=1)
    names = "positive_weight", "negative_weight", "cost_fn", "cost_fp", "cost_tp", "cost_tn"
    squares = "positive_weight_squares", "negative_weight_squares"
    sums = {name: growth * getattr(bins, name) for name in names}
    return replace(bins, **sums, **{name: growth**2 * getattr(bins, name) for name in squares})


def compare_cuts(
    bins: Histogram,
    scale: Scale,
    days: int,
    in_use: float | None,
    advice: Recommendation,
    chosen: float | None = None,
    *,
    review: Review | None = None,
) -> list[CutResult]:
    """Each named cut's results on these days' bins, or none if they have no outcome.

    ``chosen`` is one more threshold to try. The naive cut is left out where it is the one in use.
    With ``review``, the cut in use and the advice each have their review band.
    """
    if not bins.labelled_weight.any():
        return []
    cuts: dict[CutName, float | None] = {
        "in_use": in_use,
        "chosen": chosen,
        "advice": advice.threshold,
        "naive": None if scale.naive == in_use else scale.naive,
    }
    bands = {"in_use": advice.review_in_use, "advice": advice.review_threshold} if review else {}
    results, spared = [], advice.spared_by_class or advice.spared
    for name, threshold in cuts.items():
        if threshold is not None or (name == "advice" and advice.advice != "none"):
            cut = FLAG_NOBODY if threshold is None else scale.inward(threshold)
            band = bands.get(name)
            sums = _sums(bins, Rule(cut, False, _inward(scale, band)), review, spared)
            results.append(
                CutResult(name=name, threshold=threshold, days=days, review_threshold=band, **sums)
            )
    return results


def compare_policies(
    name: str,
    windows: Mapping[str, Window],
    chosen: float | None = None,
    by_class: SparedByClass | None = None,
) -> list[CutResult]:
    """The same for a segment whose policy has several cuts. ``chosen`` is one cut for all rows."""
    own, parts = windows[name], advised_rules(name, windows)
    scale, review_cut = own.model.scale, own.question.review_cut
    if any(window.blind for window, _ in parts):
        return []

    def results(window: Window, advised: Rule) -> list[CutResult]:
        rules: dict[CutName, Rule] = {
            "in_use": Rule(window.question.cut, False, review_cut),
            "chosen": Rule(_inward(scale, chosen), False, review_cut),
            "advice": advised,
            "naive": Rule(_inward(scale, scale.naive), False, None),
        }
        return [
            _priced(key, window, rule, by_class)
            for key, rule in rules.items()
            if rule.cut is not None
        ]

    column = own.terms.policy.column if name == ALL else None
    return added_up([results(*each) for each in parts], column)


def advised_rules(name: str, windows: Mapping[str, Window]) -> list[tuple[Window, Rule]]:
    """The windows that make up a segment's advice, each with the rule that it would then run.

    With cuts by segment, a segment that is not told to move keeps the cut that it has.
    """
    own = windows[name]
    if name != ALL or not own.terms.policy.column:
        return [(own, Rule.of(own))]
    moves = own.advice.moves or {}
    return [
        (window, replace(Rule.of(window), cut=moves.get(value, window.question.cut)))
        for segment, window in windows.items()
        if (value := own.terms.policy.value_of(segment)) is not None
    ]


def added_up(parts: list[list[CutResult]], column: str | None) -> list[CutResult]:
    """The sum of some segments' results, for each name that all of them have.

    Totals are for as many days as the longest window has, as a drift shortens a segment's.
    """
    named = defaultdict[CutName, list[CutResult]](list)
    for result in chain.from_iterable(parts):
        named[result.name].append(result)
    totals = []
    for name, results in named.items():
        if len(results) == len(parts):
            first, days = results[0], max(each.days for each in results)
            sums = {
                key: sum((getattr(each, key) or 0) * (days / each.days) for each in results)
                for key in ("cost", "tp", "fp", "fn", "tn", "reviewed", "flagged")
                if getattr(first, key) is not None
            }
            by_segment = column and name in ("in_use", "advice")
            cuts = {"threshold": None, "column": column} if by_segment else {}
            totals.append(first.model_copy(update=sums | cuts | {"days": days}))
    return totals


def as_advised(results: list[CutResult], advice: Recommendation) -> list[CutResult]:
    """The results as they are shown under the advice, so that none can contradict it.

    The advice rests on a fit, from which a window's own rows stray by chance. So there is a result
    for the advice only if it is to move, and that costs what the cut in use did, less the saving.
    Any other cut takes the same correction as far as it makes the same move.
    """
    if advice.advice not in ("move", "flag_nobody"):
        results = [each for each in results if each.name != "advice"]
    named = {each.name: each for each in results}
    now, advised = named.get("in_use"), named.get("advice")
    if now and advised and advice.saving is not None:
        correction = now.cost - advice.saving * now.days - advised.cost
        # A saving is for the latest volume of rows, so it can exceed all that the window cost.
        excess = correction if advised.cost + correction < 0 <= advised.cost else 0
        named = {
            name: each.model_copy(
                update={"cost": each.cost + correction * _part_of_move(each, now, advised) - excess}
            )
            for name, each in named.items()
        }
    return list(named.values())


def _part_of_move(result: CutResult, now: CutResult, advised: CutResult) -> float:
    """How far a cut goes from the one in use towards the advice, from 0 to 1, by rows flagged."""
    whole = advised.flag_rate - now.flag_rate
    if result is advised or advised.column or abs(whole) < 1e-12:
        return float(result is advised)
    return min(max((result.flag_rate - now.flag_rate) / whole, 0), 1)


def _inward(scale: Scale, threshold: float | None) -> float | None:
    return None if threshold is None else scale.inward(threshold)


def _sums(
    bins: Histogram, rule: Rule, review: Review | None, spared: float | SparedByClass
) -> dict[str, float]:
    flagged, looked_at = (bins.flagged_by(cut) for cut in rule.cuts)
    sums = confusion(bins.positive_weight, bins.negative_weight, flagged)
    sums["cost"] = cost_under(bins, rule, review, spared)
    if np.array_equal(bins.weight, bins.rows) or sample_stands_for_the_rest(bins):
        share = bins.rows.sum(where=flagged) / bins.rows.sum()
        sums["flagged"] = float(share * bins.labelled_weight.sum())
    if rule.review_cut is not None:
        sums["reviewed"] = float(bins.rows.sum(where=looked_at & ~flagged))
    if review and review.capacity:
        sums["capacity"] = review.capacity
    return sums


def _priced(name: CutName, window: Window, rule: Rule, by_class: SparedByClass | None) -> CutResult:
    scale = window.model.scale
    return CutResult(
        name=name,
        threshold=scale.outward(rule.cut),
        days=window.question.days,
        review_threshold=scale.outward(rule.review_cut),
        **_sums(window.bins, rule, window.question.review, by_class or window.question.spared),
    )
