"""What each dated change of policy has saved."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from math import fsum

import polars as pl

from cutline.core.histogram import Histogram
from cutline.evaluate.inputs import BySegment, ModelHistory, Night
from cutline.evaluate.out_of_sample import Rule, added_by_sparing, cost_under
from cutline.evaluate.realised import DAYS_FOR_AN_INTERVAL, Estimate, in_bands, over_days, total
from cutline.evaluate.segment import Judged
from cutline.evaluate.served import Move, binned_on, starts_of
from cutline.evaluate.settle import Settlement
from cutline.evaluate.walk_forward import Walked
from cutline.results.advice import ALL, SparedByClass
from cutline.results.status import LastChange
from cutline.settings import Model, Policy, Score


@dataclass(frozen=True)
class Saved:
    """What the policy before would have cost more, over the settled ``days`` of the one after."""

    saving: float
    days: int
    low: float | None = None
    high: float | None = None

    @staticmethod
    def of(found: Estimate, days: int) -> Saved:
        return Saved(found.value, days, found.value - found.below, found.value + found.above)


def savings_by_change(
    night: Night, history: ModelHistory, settlement: Settlement, walked: Walked
) -> dict[date, Saved]:
    """By the date of each change that the rows can price."""
    moves = walked.moves.items()
    saved = {day: _saved(night.model, move, history, settlement, walked) for day, move in moves}
    return {start: each for start, each in saved.items() if each}


def last_change(night: Night, walked: Walked, saved: Mapping[date, Saved]) -> LastChange | None:
    """What the latest move or promotion should save and has saved, unless a retrain came since."""
    model, judged = night.model, walked.judged
    start = max((start for start in starts_of(model) if start <= night.today), default=None)
    if start is None or model.comparable_from(night.today) >= start:
        return None
    old, new = model.policy_on(start - timedelta(1)), model.policy_on(start)
    if old.threshold is None or new.threshold is None:
        return None
    promoted = any(each.start >= start for each in model.promotions)
    parts = walked.parts or ({ALL: judged} if judged and not new.column else {})
    by_class = walked.standings[ALL].recommended.spared_by_class if judged else None
    each = [
        _expected(part, old.within(name), new.within(name), by_class)
        for name, part in parts.items()
    ]
    known = each and None not in each and not promoted
    days = [day for day in sorted(walked.moves, reverse=True) if day < start]
    latest, earlier = _change(model, start, saved.get(start)), None
    if latest.saving_low is None:
        changes = (_change(model, day, saved.get(day)) for day in days)
        earlier = next((change for change in changes if change.saving_low is not None), None)
    move = walked.moves.get(start)
    return latest.model_copy(
        update={
            "expected_per_day": sum(filter(None, each), 0.0) if known else None,
            "unserved": move.unserved if move else None,
            "earlier": earlier,
        }
    )


def _change(model: Model, start: date, saved: Saved | None) -> LastChange:
    """A change from one cut to another, with what it has saved."""
    old, new = model.policy_on(start - timedelta(1)), model.policy_on(start)
    assert old.threshold is not None
    assert new.threshold is not None
    return LastChange(
        start=start,
        previous=old.threshold,
        previous_assumed=old.assumed,
        threshold=new.threshold,
        several_cuts=not (old.is_one_cut and new.is_one_cut),
        promoted=any(each.start == start for each in model.promotions),
        expected_per_day=None,
        days=saved.days if saved else 0,
        saving=saved.saving if saved else None,
        saving_low=saved.low if saved else None,
        saving_high=saved.high if saved else None,
    )


def _saved(
    model: Model, move: Move, history: ModelHistory, settlement: Settlement, walked: Walked
) -> Saved | None:
    """None where the change blocks rows that the old policy let through."""
    scores = old, new = model.score_on(move.start - timedelta(1)), model.score_on(move.start)
    # Rows that both policies block cost the same under either, whatever that is.
    raised = all(was.cuts[0] <= now.cuts[0] for was, now in move.rules.values())
    still_seen = model.hides_outcomes and old == new and raised
    seen = walked.advice.filter(~pl.col("blind") | still_seen, segment=ALL)
    settled = set(seen.join(settlement.days, on="day").drop_nulls("settled_on")["day"])
    days, whole = [day for day in move.days if day in settled], history.totals.filter(segment=ALL)
    # A score that is no longer in the histograms is a challenger's, on the days that have it.
    for score in scores:
        having = history.scored.filter(score=score.key).join(whole, on=["day", "rows"])["day"]
        days = [day for day in days if binned_on(model, day) == score or day in having]
    if not days:
        return None
    spared = walked.spared.of_each_class(move.before + days)
    if old != new or (move.behind and not move.banded):
        return _saved_by_day(model, move, days, spared, history, walked)
    moved = {segment: rules for segment, rules in move.rules.items() if rules[0] != rules[1]}
    review = model.costs_on(move.start).review
    terms: list[Estimate] = []
    for segment, bins in _pooled(model, new, list(moved), days, history):
        logs = []
        if move.bands is not None:
            own = move.bands.filter(segment=segment)
            logs = [own.filter(pl.col("day").is_in(each)) for each in (move.before, days)]
        terms += in_bands(bins, moved[segment], logs, model, review, spared)
    return Saved.of(total(terms), len(days))


def _pooled(
    model: Model, score: Score, segments: list[str], days: list[date], history: ModelHistory
) -> Iterator[tuple[str, Histogram]]:
    """Each segment's sum over the days when the score was the model's own, and over the others."""
    if own := [day for day in days if binned_on(model, day) == score]:
        yield from ((segment, history.archive.pooled(segment, own)) for segment in segments)
    if others := [day for day in days if day not in own]:
        found = history.archive.challenged(score.key, others)[0]
        yield from ((s, found[s].over(found[s].blocks)) for s in segments if s in found)


def _saved_by_day(
    model: Model,
    move: Move,
    days: list[date],
    spared: float | SparedByClass,
    history: ModelHistory,
    walked: Walked,
) -> Saved | None:
    """For policies that share no bins. A day that does not follow the change costs what it did."""
    eve, review = move.start - timedelta(1), model.costs_on(move.start).review
    costs = []
    for place, score in enumerate((model.score_on(eve), model.score_on(move.start))):
        cost = dict.fromkeys(days, 0.0)
        for part, found in _histograms(model, score, list(move.rules), days, history):
            for segment in filter(found.__contains__, move.rules):
                rule, series = move.rules[segment][place], found[segment]
                for day in part & {*series.blocks}:
                    cost[day] += cost_under(series.on(day), rule, review, spared)
        costs.append(cost)
    done = dict(walked.costs.filter(segment=ALL, policy="in_use")["day", "cost"].iter_rows())
    before, after = costs[0], costs[1] | {day: done.get(day) for day in move.behind}
    savings = [before[day] - paid for day in days if (paid := after[day]) is not None]
    if len(savings) >= DAYS_FOR_AN_INTERVAL:
        return Saved.of(over_days(savings), len(savings))
    return Saved(fsum(savings), len(savings)) if savings else None


def _histograms(
    model: Model, score: Score, segments: list[str], days: list[date], history: ModelHistory
) -> list[tuple[set[date], BySegment]]:
    """A score's histograms on the days when it was the model's own, and on the others."""
    own = [day for day in days if binned_on(model, day) == score]
    found = [({*own}, dict(history.archive.series(dict.fromkeys(segments, own))))] if own else []
    if others := [day for day in days if day not in own]:
        found.append(({*others}, history.archive.challenged(score.key, others)[0]))
    return found


def _expected(
    judged: Judged, old: Policy, new: Policy, by_class: SparedByClass | None
) -> float | None:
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
    added = added_by_sparing(by_class or question.spared, curve.if_passed, curve.if_flagged)
    forgone = question.population(bins) * added
    return (saving - float(bins.newly_flagged(before[0], after[0]) @ forgone)) / len(judged.days)
