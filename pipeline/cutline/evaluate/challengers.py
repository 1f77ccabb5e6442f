"""Comparing each challenger with the score in use, on days that neither's advice had seen."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import pairwise
from typing import Literal

import numpy as np
import polars as pl

from cutline.core.arrays import divide
from cutline.core.histogram import Histogram
from cutline.core.paired import compare_paired
from cutline.core.scale import PREVIOUS
from cutline.core.sweep import cheapest
from cutline.evaluate.calendar import Calendar
from cutline.evaluate.inputs import CONTESTS, BySegment, ModelHistory, Night
from cutline.evaluate.out_of_sample import Rule, cost_under
from cutline.evaluate.together import together
from cutline.evaluate.walk_forward import Walked
from cutline.evaluate.window import Window, judge_days
from cutline.results.advice import ALL, SparedByClass
from cutline.results.status import Challenger
from cutline.settings import Policy, Score, Terms

# A verdict rests on up to this many windows of days, so that it can follow a change.
_WINDOWS = 3
# A day on which this share of the rows has a score counts as having it throughout.
_COMPLETE = 0.98


def compare(
    night: Night,
    history: ModelHistory,
    calendars: dict[str, Calendar],
    walked: Walked,
    turns: Mapping[str, date],
) -> tuple[dict[str, Challenger], pl.DataFrame]:
    """Each challenger's standing, and the daily costs behind them all, to store.

    ``turns`` has for each segment the first day that young days show to be like the present.
    """
    found, contests = {}, {}
    with_cuts = ALL, *night.model.policy_on(night.today).parts(turns)
    turn = max(turns.get(segment, date.min) for segment in with_cuts)
    for name, score in night.model.challengers_on(night.today).items():
        scored = history.scored.filter(pl.col("day") <= night.as_of, score=score.key)
        if scored.is_empty() or ALL not in calendars:
            code: Literal["early", "no_scores"] = "early" if score.adjusts else "no_scores"
            found[name] = Challenger(score=score.column, reason_code=code)
        else:
            contest = _Contest(night, history, calendars[ALL], walked, score, scored)
            found[name], contests[score.key] = contest.run(turn)
        if name == PREVIOUS and not found[name].coverage:
            del found[name]
    return found, pl.concat([CONTESTS.to_frame(), *contests.values()])


@dataclass(frozen=True)
class _Advised:
    """The model's own advice from the window that ended on one settled day."""

    window_from: date
    blind: bool
    rules: dict[str, Rule]


class _Contest:
    """A day is priced at each side's advice from the settled day before, on the same window."""

    def __init__(
        self,
        night: Night,
        history: ModelHistory,
        calendar: Calendar,
        walked: Walked,
        score: Score,
        scored: pl.DataFrame,
    ) -> None:
        self._night, self._history, self._calendar, self._score = night, history, calendar, score
        model, self._first = night.model, walked.first
        self._model, self._judge = model, model.on_scale(score.scale)
        since = model.comparable_from(night.today)
        totals = history.totals.filter(pl.col("day").is_between(since, night.as_of), segment=ALL)
        shares = totals.join(scored, on="day", how="left", maintain_order="left").select(
            "day", pl.col("rows_right").fill_null(0) / pl.col("rows")
        )
        self._shares: dict[date, float] = dict(shares.iter_rows())
        self._settled = calendar.between(since, night.as_of)[-_WINDOWS * model.window_days - 1 :]
        self._advised = _own_advice(walked.advice, self._settled)
        band = model.costs_on(night.today).review
        # A limit in rows a day is looser for a score that has fewer rows.
        self._least = _COMPLETE if model.max_flagged or (band and band.capacity) else 0.0

    def run(self, turn: date) -> tuple[Challenger, pl.DataFrame]:
        latest = [each for each in [*self._shares.values()][-self._model.window_days :] if each]
        found = Challenger(score=self._score.column, coverage=float(np.mean(latest or [0])))
        empty, settled = CONTESTS.to_frame(), [day for day in self._settled if day in self._advised]
        if not latest:
            return found.model_copy(update={"reason_code": "no_scores"}), empty
        if not settled:
            return found.model_copy(update={"reason_code": "early"}), empty
        if self._advised[settled[-1]].blind:
            return found.model_copy(update={"reason_code": "blocked"}), empty
        pairs = [(eve, day) for eve, day in pairwise(settled) if day >= self._first]
        first = min(self._advised[eve].window_from for eve in (*dict(pairs), settled[-1]))
        first = min([first, *self._calendar.recent_days(pairs[0][0] if pairs else settled[-1])])
        days = [day for day, share in self._shares.items() if day >= first and share > self._least]
        if not days:
            return found.model_copy(update={"reason_code": "partial"}), empty
        theirs, ours = self._history.archive.challenged(self._score.key, days)
        if _out_of_range(theirs[ALL].over(days), self._score):
            return found.model_copy(update={"reason_code": "out_of_range"}), empty
        new = [self._price(eve, day, theirs, ours) for eve, day in pairs if day in days]
        stored = self._history.contests.filter(
            pl.col("day") > settled[0], pl.col("day") < self._first, score=self._score.key
        )
        contests = pl.concat([stored, pl.DataFrame([row for row in new if row], CONTESTS)])
        values = self._verdict(contests.sort("day")) | self._advice(settled[-1], theirs, turn)
        return found.model_copy(update=values), contests

    def _price(
        self, eve: date, day: date, theirs: BySegment, ours: BySegment
    ) -> dict[str, object] | None:
        own, terms = self._advised[eve], self._model.terms_on(day)
        if own.blind or self._advised[day].blind or own.rules[ALL].cut is None:
            return None
        span, night = (own.window_from, eve), self._calendar.settled_on[eve]
        windows = self._fit(span, theirs, self._model.terms_on(eve), night)
        if not windows or windows[ALL].advice.cut is None:
            return None
        rules, window = {name: Rule.of(each) for name, each in windows.items()}, windows[ALL].bins
        stakes = window.miss_squares.sum() / window.positives.sum()
        stakes += window.alarm_squares.sum() / (window.labelled - window.positives).sum()
        spared = self._calendar.spared.by_class(day) or self._calendar.spared.over([day])
        costs = {"cost": _cost(theirs, rules, day, terms, spared)}
        costs["cost_in_use"] = _cost(ours, own.rules, day, terms, spared)
        return {"score": self._score.key, "day": day, "stakes": stakes, **costs}

    def _fit(
        self, span: tuple[date, date], theirs: BySegment, terms: Terms, night: date
    ) -> dict[str, Window]:
        """The challenger's advice by segment, from the settled days between two dates."""
        window = self._calendar.between(*span)
        recent = [day for day in self._calendar.recent_days(night) if day in theirs[ALL].blocks]
        windows, policy = {}, None
        for segment in (ALL, *terms.policy.parts(theirs)):
            series = theirs[segment]
            if not (days := sorted({*window} & {*series.blocks})):
                if segment == ALL:
                    break
                continue
            bins = series.over(days)
            policy = policy or _starting_policy(terms.policy, bins, self._score)
            windows[segment] = judge_days(
                bins,
                days,
                self._judge,
                replace(terms, policy=policy),
                segment=segment,
                recent=series.recent(recent) if recent else None,
                seen=True,
            )
        return together(windows)

    def _verdict(self, contests: pl.DataFrame) -> dict[str, object]:
        if contests.is_empty():
            return {"reason_code": "early"}
        cost, ours, stakes = (contests[c].to_numpy() for c in ("cost", "cost_in_use", "stakes"))
        alerts, usual = self._model.alerts, abs(float(ours.mean()))
        margin = max(alerts.min_loss * usual, alerts.min_loss_per_day)
        paired = compare_paired(ours - cost, float(stakes.mean()), margin)
        return {
            "verdict": paired.verdict,
            "reason_code": "early" if paired.low is None else None,
            "saving": paired.mean,
            "low": paired.low,
            "high": paired.high,
            "saving_share": paired.mean / usual if usual else None,
            "days": contests.height,
        }

    def _advice(self, last: date, theirs: BySegment, turn: date) -> dict[str, object]:
        """Days before the last turn give no cuts, and a promotion does not take them along."""
        night, outward = self._night, self._score.scale.outward
        terms = self._model.terms_on(night.today)
        settled_from = self._advised[last].window_from
        first = max(settled_from, turn)
        gaps = [day + timedelta(1) for day, share in self._shares.items() if share < _COMPLETE]
        history = {"history_from": max([first, night.frozen_to + timedelta(1), *gaps])}
        windows = self._fit((first, last), theirs, terms, night.as_of)
        if not windows or windows[ALL].advice.cut is None:
            return {**history, "changed_on": turn} if turn > settled_from else {}
        rule, policy = Rule.of(windows[ALL]), terms.policy
        cuts = {name: windows[name].advice.cut for name in sorted(policy.parts(windows))}
        own = {policy.value_of(name): outward(cut) for name, cut in cuts.items() if cut is not None}
        return {
            "advised": True,
            "threshold": outward(rule.cut),
            "thresholds": {policy.column: own} if policy.column else None,
            "review_threshold": outward(rule.cuts[1]) if terms.costs.review else None,
            **history,
        }


def _own_advice(advice: pl.DataFrame, days: list[date]) -> dict[date, _Advised]:
    rows = advice.filter(pl.col("day").is_in(days)).drop_nulls("window_from")
    found = {
        day: _Advised(first, blind, {})
        for day, first, blind in rows.filter(segment=ALL)["day", "window_from", "blind"].rows()
    }
    for segment, day, cut, review_cut in rows["segment", "day", "cut", "review_cut"].rows():
        found[day].rules[segment] = Rule(cut, False, review_cut)
    return found


def _starting_policy(in_use: Policy, bins: Histogram, score: Score) -> Policy:
    """A challenger has no cut in use. Joint advice needs one, and starts from the cheapest."""
    if in_use.is_one_cut:
        return Policy(None)
    best = cheapest(bins.edge, bins.if_flagged, bins.if_passed).cut
    start = score.scale.outward(float(np.clip(best, bins.cuts[0], bins.cuts[-2])))
    review = None if in_use.review_threshold is None else start
    return Policy(start, review_threshold=review, column=in_use.column)


def _cost(
    series: BySegment,
    rules: dict[str, Rule],
    day: date,
    terms: Terms,
    spared: float | SparedByClass,
) -> float:
    """A segment with no advice of its own takes the whole model's."""
    total = 0.0
    for segment in terms.policy.parts(series) or [ALL]:
        if day in series[segment].blocks:
            rule = rules.get(segment)
            rule = rule if rule and rule.cut is not None else rules[ALL]
            total += cost_under(series[segment].on(day), rule, terms.costs.review, spared)
    return total


def _out_of_range(bins: Histogram, score: Score) -> bool:
    """Whether more than the odd score lies outside the range of its declared kind."""
    if (top := score.scale.top) is None:
        return False
    values = score.scale.sign * divide(bins.score_sum, bins.weight)
    outside = (values < -1e-9) | (values > top * (1 + 1e-9))
    return bool(bins.rows[outside].sum() > (1 - _COMPLETE) * bins.rows.sum())
