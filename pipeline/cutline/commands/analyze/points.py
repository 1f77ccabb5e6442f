"""What the policy in use and the advised one come to, on the rows of an analysis."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from cutline.evaluate.out_of_sample import Rule, price_advice
from cutline.evaluate.window import Window
from cutline.results.advice import ALL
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
    own, policy = windows[name], windows[name].terms.policy
    column = policy.column if name == ALL else None
    parts = (
        [each for n, each in windows.items() if policy.value_of(n) is not None] if column else [own]
    )
    if any(each.advice.cut is None or each.blind for each in (own, *parts)):
        return None
    counts, cost, reviewed = np.zeros(4), 0.0, 0.0
    for each in parts:
        bins, rule = each.bins, Rule.of(each)
        flagged, looked_at = (bins.flagged_by(cut) for cut in rule.cuts)
        weights = bins.positive_weight, bins.negative_weight
        counts += [weight @ side for side in (flagged, ~flagged) for weight in weights]
        reviewed += float(bins.rows @ (looked_at & ~flagged))
        cost += sum(result.cost for result in price_advice(bins, None, rule, each.question.review))
    advice = own.recommendation()
    point = Point.of(advice.threshold, *counts.tolist(), cost=cost)
    return point.with_policy(
        column, advice.review_threshold, int(reviewed) if own.advice.band else None
    )
