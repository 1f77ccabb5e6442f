"""What each dated change of policy has saved."""

from dataclasses import dataclass
from datetime import date, timedelta

import polars as pl

from cutline.evaluate.inputs import ModelHistory, Night
from cutline.evaluate.out_of_sample import Rule, cost_under
from cutline.evaluate.settle import Settlement
from cutline.evaluate.walk_forward import Walked
from cutline.results.advice import ALL
from cutline.settings import Model, Score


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
            or change.promotes
            or model.policy_on(change.start) != model.policy_on(change.start - timedelta(1))
        )
    )
    if not starts:
        return {}
    seen = walked.advice.filter(~pl.col("blind"), segment=ALL).join(settlement.days, on="day")
    settled = seen.drop_nulls("settled_on")["day"].sort().to_list()
    whole = history.totals.filter(segment=ALL)
    retrains, found = {change.start for change in model.changes if change.retrained}, {}
    for start, end in zip(starts, [*starts[1:], date.max], strict=True):
        days, eve = [day for day in settled if start <= day < end], start - timedelta(1)
        if start in retrains or model.policy_on(eve).threshold is None:
            continue
        # A score that is no longer in the histograms is a challenger's, on the days that have it.
        old, new = model.score_on(eve), model.score_on(start)
        for score in (old, new):
            having = history.scored.filter(score=score.key).join(whole, on=["day", "rows"])["day"]
            days = [day for day in days if _binned(model, day) == score or day in having]
        if days:
            segments = model.policy_on(start).parts(walked.standings) or [ALL]
            before, after = (
                sum(_cost(history, model, day, start, segment, days) for segment in segments)
                for day in (eve, start)
            )
            found[start] = Saved(before - after, len(days))
    return found


def _binned(model: Model, day: date) -> Score:
    return model.terms_on(day).binned or model.score


def _cost(
    history: ModelHistory, model: Model, under: date, start: date, segment: str, days: list[date]
) -> float:
    """What a segment's days from ``start`` on cost under the policy of the day ``under``."""
    score, policy = model.score_on(under), model.policy_on(under).within(segment)
    own = [day for day in days if _binned(model, day) == score]
    parts = [history.archive.pooled(segment, own)] if own else []
    if others := [day for day in days if day not in own]:
        series = history.archive.challenged(score.key, others)[0].get(segment)
        parts += [series.over(series.blocks)] if series else []
    rule = Rule(policy.cut(score.scale), False, policy.review_cut(score.scale))
    return sum(cost_under(bins, rule, model.costs_on(start).review) for bins in parts)
