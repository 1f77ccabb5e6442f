"""What the policy in use and the advised one come to, on the rows of an analysis."""

from collections.abc import Mapping

import polars as pl

from cutline.evaluate.cuts import compare_policies
from cutline.evaluate.window import Window
from cutline.results.analysis import Point
from cutline.settings import Policy


def done_point(results: pl.DataFrame, policy: Policy, *, hidden: bool) -> Point | None:
    """``results`` are a segment's, by policy and action. ``hidden`` says that flags are blocks."""
    done = results.filter(policy="in_use")
    if not done["cost"].count():
        return None
    flag = pl.col("action") == "flag"
    weights = pl.col("positive_weight", "negative_weight").sum()
    flagged, others = (done.filter(side).select(weights).row(0) for side in (flag, ~flag))
    point = Point.of(policy.threshold, *flagged, *others, cost=float(done["cost"].sum()))
    if hidden:
        unknown = dict.fromkeys(["tp", "fp", "cost", "precision", "recall"])
        share = float(done.filter(flag)["rows"].sum()) / float(done["rows"].sum())
        reason = "flagged rows get no outcome, so what they cost is unknown"
        point = point.model_copy(update={**unknown, "flag_rate": share, "null_reason": reason})
    reviewed = None if policy.review_threshold is None else done.filter(action="review")["rows"][0]
    return point.with_policy(policy.column, policy.review_threshold, reviewed)


def advised_point(name: str, windows: Mapping[str, Window]) -> Point | None:
    """With cuts by segment, the whole model's is the sum of its segments' at their own advice."""
    found = next((each for each in compare_policies(name, windows) if each.name == "advice"), None)
    if found is None:
        return None
    threshold = windows[name].recommendation().threshold
    point = Point.of(threshold, found.tp, found.fp, found.fn, found.tn, cost=found.cost)
    reviewed = None if found.reviewed is None else round(found.reviewed)
    return point.with_policy(found.column, found.review_threshold, reviewed)
