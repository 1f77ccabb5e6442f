"""Setting the cut in use, the advice and the naive cut side by side on the same rows."""

from collections.abc import Mapping

import numpy as np

from cutline.core.histogram import Histogram
from cutline.core.operating import Operating
from cutline.core.scale import Scale
from cutline.evaluate.out_of_sample import Rule, price_advice
from cutline.evaluate.window import Window
from cutline.results.advice import ALL, Recommendation
from cutline.results.cuts import CutName, CutResult


def compare_cuts(
    bins: Histogram,
    scale: Scale,
    days: int,
    in_use: float | None,
    advice: Recommendation,
    chosen: float | None = None,
) -> list[CutResult]:
    """Each named cut's results on these days' bins, or none if they have no outcome.

    ``chosen`` is one more threshold to try. The naive cut is left out where it is the one in use.
    """
    if not bins.labelled_weight.any():
        return []
    cuts: dict[CutName, float | None] = {
        "in_use": in_use,
        "chosen": chosen,
        "advice": advice.threshold,
        "naive": None if scale.naive == in_use else scale.naive,
    }
    points, results = Operating.of(bins), []
    for name, cut in cuts.items():
        if cut is not None or (name == "advice" and advice.advice != "none"):
            at = len(bins) if cut is None else bins.place_of(scale.inward(cut))
            sums = {key: getattr(points, key)[at] for key in ("cost", "tp", "fp", "fn", "tn")}
            results.append(CutResult(name=name, threshold=cut, days=days, **sums))
    return results


def compare_policies(
    name: str, windows: Mapping[str, Window], chosen: float | None = None
) -> list[CutResult]:
    """The same for a segment whose policy has several cuts. ``chosen`` is one cut for all rows."""
    own, scale = windows[name], windows[name].model.scale
    policy, review_cut = own.terms.policy, own.question.review_cut
    column = policy.column if name == ALL else None
    parts = [w for n, w in windows.items() if policy.value_of(n) is not None] if column else [own]
    rules: dict[CutName, list[Rule]] = {
        "in_use": [Rule(each.question.cut, False, review_cut) for each in parts],
        "chosen": [Rule(_inward(scale, chosen), False, review_cut) for _ in parts],
        "advice": [Rule.of(each) for each in parts],
        "naive": [Rule(_inward(scale, scale.naive), False, None) for _ in parts],
    }
    return [
        _priced(key, parts, each, column if key in ("in_use", "advice") else None)
        for key, each in rules.items()
        if each and not any(rule.cut is None for rule in each) and not any(w.blind for w in parts)
    ]


def _inward(scale: Scale, threshold: float | None) -> float | None:
    return None if threshold is None else scale.inward(threshold)


def _priced(name: CutName, parts: list[Window], rules: list[Rule], column: str | None) -> CutResult:
    """Totals for as many days as the longest window has, as a drift shortens a segment's."""
    scale, days, sums = parts[0].model.scale, max(w.question.days for w in parts), np.zeros(6)
    for window, rule in zip(parts, rules, strict=True):
        bins, review = window.bins, window.question.review
        flagged, looked_at = (bins.flagged_by(cut) for cut in rule.cuts)
        weights = bins.positive_weight, bins.negative_weight
        counts = [weight @ side for side in (flagged, ~flagged) for weight in weights]
        cost = sum(result.cost for result in price_advice(bins, None, rule, review))
        own = np.array([*counts, cost, bins.rows @ (looked_at & ~flagged)])
        sums += own * (days / window.question.days)
    review_cut = rules[0].review_cut
    return CutResult(
        name=name,
        threshold=None if column else scale.outward(rules[0].cut),
        days=days,
        column=column,
        review_threshold=scale.outward(review_cut),
        reviewed=None if review_cut is None else sums[5],
        **dict(zip(("tp", "fp", "fn", "tn", "cost"), sums, strict=False)),
    )
