"""What the policy in use and the advised one come to, on the rows of an analysis."""

from collections.abc import Mapping

import polars as pl

from cutline.evaluate.cuts import compare_policies
from cutline.evaluate.window import Window
from cutline.results.advice import SparedByClass
from cutline.results.analysis import Point
from cutline.results.cuts import CutResult
from cutline.settings import Policy


def done_point(results: pl.DataFrame, policy: Policy, *, hidden: bool) -> Point | None:
    """``results`` are a segment's, by policy and action. ``hidden`` says that flags are blocks."""
    done = results.filter(policy="in_use")
    if not done["cost"].count():
        return None
    flag = pl.col("action") == "flag"
    weights = pl.col("positive_weight", "negative_weight").sum()
    (tp, fp), (fn, tn) = (done.filter(side).select(weights).row(0) for side in (flag, ~flag))
    reviewed = None if policy.review_threshold is None else done.filter(action="review")["rows"][0]
    result = CutResult(
        name="in_use",
        threshold=policy.threshold,
        cost=done["cost"].sum(),
        column=policy.column,
        review_threshold=policy.review_threshold,
        reviewed=reviewed,
        tp=tp,
        fp=fp,
        fn=fn,
        tn=tn,
    )
    if not hidden:
        return Point.of(result)
    unknown = dict.fromkeys(["tp", "fp", "cost", "precision", "recall"])
    share = float(done.filter(flag)["rows"].sum()) / float(done["rows"].sum())
    why = "flagged rows get no outcome, so what they cost is unknown"
    return Point.of(result).model_copy(update={**unknown, "flag_rate": share, "null_reason": why})


def advised_point(
    name: str, windows: Mapping[str, Window], by_class: SparedByClass | None
) -> Point | None:
    """With cuts by segment, the whole model's is the sum of its segments' at their own advice."""
    best_single = {"threshold": windows[name].recommendation().threshold}
    advised = (
        each for each in compare_policies(name, windows, None, by_class) if each.name == "advice"
    )
    return next((Point.of(each.model_copy(update=best_single)) for each in advised), None)
