"""What each dated change of policy has saved."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

from cutline.core.histogram import Histogram
from cutline.core.review import Review
from cutline.evaluate.inputs import ModelHistory, Night
from cutline.evaluate.out_of_sample import Rule, cost_under
from cutline.evaluate.settle import Settlement
from cutline.evaluate.walk_forward import Walked
from cutline.results.advice import ALL
from cutline.settings import Policy, Score


@dataclass(frozen=True)
class Saved:
    """What the policy before would have cost more, over the settled ``days`` of the one after."""

    saving: float
    days: int


def savings_by_change(
    night: Night, history: ModelHistory, settlement: Settlement, walked: Walked
) -> dict[date, Saved]:
    """By the date of each change that the rows can price: not a retrain, nor where they block."""
    model = night.model
    starts = sorted(
        change.start
        for change in model.changes
        if change.start > date.min
        and (
            change.retrained
            or model.policy_on(change.start) != model.policy_on(change.start - timedelta(1))
        )
    )
    if not starts:
        return {}
    seen = walked.advice.filter(~pl.col("blind"), segment=ALL).join(settlement.days, on="day")
    settled = seen.drop_nulls("settled_on")["day"].sort().to_list()
    retrains, found = {change.start for change in model.changes if change.retrained}, {}
    for start, end in zip(starts, [*starts[1:], date.max], strict=True):
        days = [day for day in settled if start <= day < end]
        old, new = model.policy_on(start - timedelta(1)), model.policy_on(start)
        if not days or start in retrains or None in (old.threshold, new.threshold):
            continue
        saving, review = 0.0, model.costs_on(start).review
        for segment in new.parts(walked.standings) or [ALL]:
            bins = history.archive.pooled(segment, days)
            saving += _cost(bins, old.within(segment), model.score, review)
            saving -= _cost(bins, new.within(segment), model.score, review)
        found[start] = Saved(saving, len(days))
    return found


def _cost(bins: Histogram, policy: Policy, score: Score, review: Review | None) -> float:
    cut = policy.cut(score.scale)
    rule = Rule(np.inf if cut is None else cut, False, policy.review_cut(score.scale))
    return cost_under(bins, rule, review)
