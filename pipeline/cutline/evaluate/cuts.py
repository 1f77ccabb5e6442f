"""Setting the cut in use, the advice and the naive cut side by side on the same rows."""

from cutline.core.histogram import Histogram
from cutline.core.operating import Operating
from cutline.core.scale import Scale
from cutline.results.advice import Recommendation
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
