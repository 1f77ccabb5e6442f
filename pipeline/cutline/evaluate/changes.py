"""What each dated change of policy has saved."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from operator import le

import polars as pl

from cutline.evaluate.inputs import ModelHistory, Night
from cutline.evaluate.out_of_sample import Rule, cost_under
from cutline.evaluate.segment import Judged
from cutline.evaluate.settle import Settlement
from cutline.evaluate.walk_forward import Walked
from cutline.results.advice import ALL
from cutline.results.status import LastChange
from cutline.settings import Model, Policy, Score


@dataclass(frozen=True)
class Saved:
    """What the policy before would have cost more, over the settled ``days`` of the one after."""

    saving: float
    days: int


def savings_by_change(
    night: Night, history: ModelHistory, settlement: Settlement, walked: Walked
) -> dict[date, Saved]:
    """By the date of each change that the rows can price."""
    saved = {s: _saved(night.model, s, history, settlement, walked) for s in _starts(night.model)}
    return {start: each for start, each in saved.items() if each}


def last_change(
    night: Night, history: ModelHistory, settlement: Settlement, walked: Walked
) -> LastChange | None:
    """What the latest move or promotion should save and has saved, unless a retrain came since."""
    model, judged = night.model, walked.judged
    start = max((start for start in _starts(model) if start <= night.today), default=None)
    if start is None or model.comparable_from(night.today) >= start:
        return None
    old, new = model.policy_on(start - timedelta(1)), model.policy_on(start)
    if old.threshold is None or new.threshold is None:
        return None
    promotions = [each.start for each in model.promotions if each.start >= start]
    parts = walked.parts or ({ALL: judged} if judged and not new.column else {})
    each = [_expected(part, old.within(name), new.within(name)) for name, part in parts.items()]
    known = each and None not in each and not promotions
    saved = _saved(model, start, history, settlement, walked)
    return LastChange(
        start=start,
        previous=old.threshold,
        previous_assumed=old.assumed,
        threshold=new.threshold,
        several_cuts=not (old.is_one_cut and new.is_one_cut),
        promoted=start in promotions,
        expected_per_day=sum(filter(None, each), 0.0) if known else None,
        days=saved.days if saved else 0,
        saving=saved.saving if saved else None,
    )


def _starts(model: Model) -> list[date]:
    """The days on which a cut moved, or the scores changed."""

    def moves(day: date) -> bool:
        new = model.policy_on(day)
        return replace(model.policy_on(day - timedelta(1)), assumed=new.assumed) != new

    dated = (change for change in model.changes if change.start > date.min)
    return sorted({c.start for c in dated if c.retrained or c.promotes or moves(c.start)})


def _saved(
    model: Model, start: date, history: ModelHistory, settlement: Settlement, walked: Walked
) -> Saved | None:
    """None for a retrain, and where the change blocks rows that the old policy let through."""
    eve, end = start - timedelta(1), min((s for s in _starts(model) if s > start), default=date.max)
    retrained = any(change.retrained for change in model.changes if change.start == start)
    if retrained or model.policy_on(eve).threshold is None:
        return None
    old, new = model.score_on(eve), model.score_on(start)
    segments = model.policy_on(start).parts(walked.standings) or [ALL]
    was, now = ([_rule(model, day, each).cuts[0] for each in segments] for day in (eve, start))
    # Rows that both policies block cost the same under either, whatever that is.
    still_seen = model.hides_outcomes and old == new and all(map(le, was, now, strict=True))
    seen = walked.advice.filter(~pl.col("blind") | still_seen, segment=ALL)
    settled = seen.join(settlement.days, on="day").drop_nulls("settled_on")["day"].sort()
    days, whole = [day for day in settled if start <= day < end], history.totals.filter(segment=ALL)
    # A score that is no longer in the histograms is a challenger's, on the days that have it.
    for score in (old, new):
        having = history.scored.filter(score=score.key).join(whole, on=["day", "rows"])["day"]
        days = [day for day in days if _binned(model, day) == score or day in having]
    if not days:
        return None
    spared = walked.spared.over(days)
    before, after = (
        sum(_cost(history, model, day, start, segment, days, spared) for segment in segments)
        for day in (eve, start)
    )
    return Saved(before - after, len(days))


def _expected(judged: Judged, old: Policy, new: Policy) -> float | None:
    """What the new cuts save a day, by the fit to a window whose rows all share them."""
    window = judged.window
    curve, question, bins = window.advice.curve, window.question, window.bins
    if curve is None or old.column or new.column:
        return 0.0 if old == new else None
    scale, review = question.scale, question.review
    before, after = (Rule(p.cut(scale), False, p.review_cut(scale)).cuts for p in (old, new))
    sides = review.side_curves(curve) if review else [curve]
    saving = 0.0
    for side, was, now in zip(sides, before, after, strict=False):
        if question.blind is not None and was != now and max(was, now) > question.blind:
            return None
        gain = question.population(bins) * (side.if_passed - side.if_flagged)
        saving += float(bins.newly_flagged(was, now) @ gain)
    forgone = question.spared * question.population(bins) * (curve.if_passed - curve.if_flagged)
    return (saving - float(bins.newly_flagged(before[0], after[0]) @ forgone)) / len(judged.days)


def _rule(model: Model, day: date, segment: str) -> Rule:
    scale, policy = model.score_on(day).scale, model.policy_on(day).within(segment)
    return Rule(policy.cut(scale), False, policy.review_cut(scale))


def _binned(model: Model, day: date) -> Score:
    return model.terms_on(day).binned or model.score


def _cost(
    history: ModelHistory,
    model: Model,
    under: date,
    start: date,
    segment: str,
    days: list[date],
    spared: float,
) -> float:
    """What a segment's days from ``start`` on cost under the policy of the day ``under``."""
    score, rule = model.score_on(under), _rule(model, under, segment)
    own = [day for day in days if _binned(model, day) == score]
    parts = [history.archive.pooled(segment, own)] if own else []
    if others := [day for day in days if day not in own]:
        series = history.archive.challenged(score.key, others)[0].get(segment)
        parts += [series.over(series.blocks)] if series else []
    return sum(cost_under(bins, rule, model.costs_on(start).review, spared) for bins in parts)
