"""Boiling a model's history down to its status."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import date
from math import fsum

import numpy as np
import polars as pl

from cutline.core.blocking import lowest_count_once
from cutline.core.sweep import cheapest
from cutline.evaluate import logged
from cutline.evaluate.changes import Saved, last_change
from cutline.evaluate.confidence import check_not_confidence
from cutline.evaluate.inputs import Archive, ModelHistory, Night
from cutline.evaluate.out_of_sample import added_by_sparing, savings, separate_cuts
from cutline.evaluate.provisional import Provisional
from cutline.evaluate.realised import DAYS_FOR_AN_INTERVAL, over_days
from cutline.evaluate.settle import Settlement
from cutline.evaluate.walk_forward import Walked
from cutline.results.advice import ALL, Effect, Overrides
from cutline.results.status import ModelStatus, Standing, WalkForward, WindowCosts
from cutline.text.advice import lookalike_segments
from cutline.text.format import days_between
from cutline.text.policy import not_served, unknown_values

_SETTLED = pl.col("settled_on").is_not_null()


def summarise(
    night: Night,
    history: ModelHistory,
    settlement: Settlement,
    provisional: Provisional,
    walked: Walked,
    saved: Mapping[date, Saved],
) -> ModelStatus:
    model, whole = night.model, history.totals.filter(segment=ALL)
    daily = settlement.days.join(whole, on="day", maintain_order="left")
    daily = daily.join(walked.advice.filter(segment=ALL), on="day", maintain_order="left")
    # Scores from before a retrain say nothing about the cut for those since.
    comparable = daily.filter(pl.col("day") >= model.comparable_from(night.today))
    priced = walked.costs.filter(segment=ALL, policy="recommended")
    advised = comparable.filter(_SETTLED, ~pl.col("blind"), _among(priced)).tail(model.window_days)
    recent = walked.costs.filter(_among(advised))
    unsettled, nowcast = daily.filter(~_SETTLED)["cost_provisional"], provisional.cost
    estimate = float(unsettled.sum()) if len(unsettled) and not unsettled.has_nulls() else None
    latest = comparable.filter(pl.col("labelled") > 0)["day"].tail(model.window_days).to_list()
    doubts = (
        check_not_confidence(history.archive.pooled(ALL, latest), model.scale) if latest else []
    )
    policy, window = model.policy_on(night.today), walked.judged and walked.judged.window
    standings = {
        name: each.model_copy(update={"threshold": policy.within(name).threshold})
        for name, each in ({ALL: Standing()} | walked.standings).items()
    }
    overrides, effect, about_log = _from_the_log(night, comparable, history.archive)
    spared = walked.spared.over(advised["day"])
    change = last_change(night, walked, saved)
    return ModelStatus(
        **dict(standings.pop(ALL)),
        segments=standings,
        walk_forward=_walk_forward(advised, recent, spared, logged=bool(model.decision)),
        separate_cuts=[
            separate_cuts(column, recent, "day") for column in model.segments if advised.height
        ],
        provisional_cost=nowcast.cost if nowcast else estimate,
        provisional_cost_low=nowcast and nowcast.low,
        provisional_cost_high=nowcast and nowcast.high,
        model=night.name,
        score=model.score_on(night.today).column,
        thresholds={policy.column: dict(policy.thresholds)} if policy.column else None,
        review_threshold=policy.review_threshold,
        overrides=overrides,
        effect=effect,
        threshold_assumed=policy.assumed and policy.threshold is not None,
        naive_threshold=model.scale.naive,
        per_row_costs=bool(model.costs_on(night.today).columns),
        costs=None
        if window and window.blocked
        else _window_costs(night, comparable, walked, history.archive),
        last_day=max(daily["day"], default=None),
        last_settled_day=max(daily.filter(_SETTLED)["day"], default=None),
        unsettled_days=len(unsettled),
        rows_after_as_of=whole.filter(pl.col("day") > night.as_of)["rows"].sum(),
        last_change=change,
        days_between_scores=days_between(daily["day"].to_list()),
        warnings=[
            *doubts,
            *not_served(change, night.name),
            *filter(None, [settlement.warning]),
            *walked.hints,
            *(window.policy_hints() if window and not effect else []),
            *about_log,
            *(unknown_values(policy, standings) if daily.height else []),
            *lookalike_segments(standings),
        ],
    )


def _from_the_log(
    night: Night, daily: pl.DataFrame, archive: Archive
) -> tuple[Overrides | None, Effect | None, list[str]]:
    """Overrides over the latest settled window, and the hold-out over all the settled days."""
    model, settled = night.model, daily.filter(_SETTLED)
    window = (daily if settled.is_empty() else settled).tail(model.window_days)
    if not (model.decision or model.prevents) or window.is_empty():
        return None, None, []
    actions, hold_outs = archive.logged(window["day"].to_list())
    effect = logged.effect(hold_outs.filter(_among(settled)), model)
    # A value that is new in the log should not wait for its days to settle.
    latest = daily.tail(model.window_days)
    newest, _ = archive.logged(latest["day"].to_list())
    warnings = logged.warnings(newest, model, effect)
    # Where the whole file is a sample, its weights rightly add up to more than its rows.
    if model.weight and lowest_count_once(archive.pooled(ALL, latest["day"].to_list())):
        warnings += logged.misweighted(hold_outs.filter(_among(latest)))
    hold_outs, rows = hold_outs.filter(_among(window)), int(window["rows"].sum())
    overrides = logged.overrides(actions, hold_outs, model, rows, window.height)
    return overrides and _with_interval(overrides, actions, hold_outs), effect, warnings


def _with_interval(found: Overrides, actions: pl.DataFrame, hold_outs: pl.DataFrame) -> Overrides:
    """How the days differ shows how much of the overrides' cost is chance."""
    parts = [
        actions.filter(policy="overridden").select("day", "cost"),
        hold_outs.select("day", cost=-pl.col("sample_cost")),
    ]
    by_day = pl.concat(parts).group_by("day").sum().sort("day")["cost"]
    if found.cost is None or len(by_day) < DAYS_FOR_AN_INTERVAL:
        return found
    added = over_days(by_day.to_list())
    ends = {"low": added.value - added.below, "high": added.value + added.above}
    return found.model_copy(update=ends)


def _among(days: pl.DataFrame) -> pl.Expr:
    return pl.col("day").is_in(days["day"].implode())


def _totals(costs: pl.DataFrame, days: pl.DataFrame) -> dict[str, float]:
    """The whole model's cost over these days, under each policy that has one on all of them."""
    by_policy, wanted = defaultdict(list), set(days["day"].to_list())
    for day, policy, cost in costs.filter(segment=ALL)["day", "policy", "cost"].iter_rows():
        if day in wanted:
            by_policy[policy].append(cost or 0.0)
    return {policy: fsum(each) for policy, each in by_policy.items() if len(each) == days.height}


def _walk_forward(
    days: pl.DataFrame, costs: pl.DataFrame, spared: float, *, logged: bool
) -> WalkForward | None:
    if days.is_empty():
        return None
    saved = savings(_totals(costs, days), spared, logged=logged)
    return WalkForward(**dict(saved), days=days.height, assumed=days["settled_on_assumed"].any())


def _window_costs(
    night: Night, daily: pl.DataFrame, walked: Walked, archive: Archive
) -> WindowCosts | None:
    labelled = daily.filter(pl.col("labelled") > 0)
    settled = labelled.filter(_SETTLED)
    window = (labelled if settled.is_empty() else settled).tail(night.model.window_days)
    if window.is_empty():
        return None
    days: list[date] = window["day"].to_list()
    bins, totals = archive.pooled(ALL, days), _totals(walked.costs, window)
    bins = bins.where(bins.labelled > 0)
    # What was done includes passing some rows above the cut, so any other cut must pass them too.
    spared = walked.spared.of_each_class(days) if night.model.decision else 0.0
    if_flagged = bins.if_flagged + added_by_sparing(spared, bins.miss, bins.alarm)
    best = cheapest(bins.edge, if_flagged, bins.if_passed)
    best_threshold, best_cost = night.model.scale.outward(best.cut), best.cost
    # The cut in use may lie between two edges and beat them both.
    policies = {night.model.policy_on(day) for day in days}
    single = len(policies) == 1 and policies.pop().is_one_cut and not night.model.decision
    if single and not night.model.in_handover(days[0]) and totals.get("in_use", np.inf) < best_cost:
        best_threshold, best_cost = window["threshold"][0], totals["in_use"]
    return WindowCosts(
        first_day=days[0],
        last_day=days[-1],
        days=len(days),
        settled=not settled.is_empty(),
        labelled=int(window["labelled"].sum()),
        labelled_share=None
        if night.model.weight
        else int(window["labelled"].sum()) / int(window["rows"].sum()),
        cost=totals.get("in_use"),
        cost_naive=totals.get("naive"),
        best_threshold=best_threshold,
        best_cost=best_cost,
    )
