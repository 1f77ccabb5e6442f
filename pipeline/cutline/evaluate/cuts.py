"""Setting the cut in use, the advice and the naive cut side by side on the same rows."""

from collections import defaultdict
from collections.abc import Mapping

from cutline.core.arrays import Floats, Mask
from cutline.core.histogram import Histogram
from cutline.core.scale import Scale
from cutline.core.sweep import FLAG_NOBODY
from cutline.evaluate.out_of_sample import Rule, cost_under
from cutline.evaluate.window import Window
from cutline.results.advice import ALL, Recommendation
from cutline.results.cuts import CutName, CutResult


def confusion(positive: Floats, negative: Floats, flagged: Mask) -> dict[str, float]:
    """The weight of each class that is flagged and that is not, given its weight in each group."""
    return {
        "tp": float(positive.sum(where=flagged)),
        "fp": float(negative.sum(where=flagged)),
        "fn": float(positive.sum(where=~flagged)),
        "tn": float(negative.sum(where=~flagged)),
    }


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
    results = []
    for name, threshold in cuts.items():
        if threshold is not None or (name == "advice" and advice.advice != "none"):
            cut = FLAG_NOBODY if threshold is None else scale.inward(threshold)
            sums = confusion(bins.positive_weight, bins.negative_weight, bins.flagged_by(cut))
            sums["cost"] = bins.cost_at(cut)
            results.append(CutResult(name=name, threshold=threshold, days=days, **sums))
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
    scale, days = parts[0].model.scale, max(w.question.days for w in parts)
    sums = defaultdict[str, float](float)
    for window, rule in zip(parts, rules, strict=True):
        bins = window.bins
        flagged, looked_at = (bins.flagged_by(cut) for cut in rule.cuts)
        own = confusion(bins.positive_weight, bins.negative_weight, flagged)
        own["cost"] = cost_under(bins, rule, window.question.review)
        if rules[0].review_cut is not None:
            own["reviewed"] = float(bins.rows.sum(where=looked_at & ~flagged))
        for key, value in own.items():
            sums[key] += value * (days / window.question.days)
    return CutResult(
        name=name,
        threshold=None if column else scale.outward(rules[0].cut),
        days=days,
        column=column,
        review_threshold=scale.outward(rules[0].review_cut),
        **sums,
    )
