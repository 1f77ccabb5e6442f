"""Setting the cut in use, the advice and the naive cut side by side on the same rows."""

from cutline.core.operating import Operating
from cutline.evaluate.window import Window
from cutline.results.cuts import CutName, CutResult


def compare_cuts(window: Window, days: int, chosen: float | None = None) -> list[CutResult]:
    """Each named cut's results on the window, or none if its outcomes cannot price them.

    ``chosen`` is one more threshold to try. The naive cut is left out where it is the one in use.
    """
    if window.blind or not window.bins.labelled_weight.any():
        return []
    scale, points = window.question.scale, Operating.of(window.bins)
    naive = None if scale.naive == window.terms.policy.threshold else scale.naive
    cuts: dict[CutName, float | None] = {
        "in_use": window.question.cut,
        "chosen": None if chosen is None else scale.inward(chosen),
        "advice": window.advice.cut,
        "naive": None if naive is None else scale.inward(naive),
    }
    sums = {name: getattr(points, name) for name in ("cost", "tp", "fp", "fn", "tn")}
    return [
        CutResult(
            name=name,
            threshold=scale.outward(cut),
            days=days,
            **{key: values[window.bins.place_of(cut)] for key, values in sums.items()},
        )
        for name, cut in cuts.items()
        if cut is not None
    ]
