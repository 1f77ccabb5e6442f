"""Boiling a model's history down to its status."""

from datetime import date

import polars as pl

from cutline.core.sweep import cheapest
from cutline.evaluate.advise import Outlook
from cutline.evaluate.change import last_change
from cutline.evaluate.early import early_warning
from cutline.evaluate.settle import Settlement
from cutline.evaluate.window import separate_cuts
from cutline.results.advice import ALL, SeparateCuts
from cutline.results.status import ModelStatus, Standing, WalkForward, WindowCosts
from cutline.text.advice import lookalike_segments
from cutline.text.format import days_between
from cutline.work import Work
from cutline_sql import query


def summarise(work: Work, settlement: Settlement, outlook: Outlook) -> ModelStatus:
    every = work.database.frame(query("summary_days"), model=work.name)
    daily = every.filter(segment=ALL)
    advised = daily.filter("settled", ~pl.col("blind")).drop_nulls("cost_recommended")
    advised = advised.tail(work.model.window_days)
    recent = every.filter(pl.col("day").is_in(advised["day"].implode()))
    unsettled = daily.filter(~pl.col("settled"))["cost_provisional"]
    standings = dict(outlook.standings)
    return ModelStatus(
        **dict(standings.pop(ALL, Standing())),
        segments=standings,
        walk_forward=_walk_forward(advised),
        separate_cuts=[
            _separate(column, recent) for column in work.model.segments if recent.height
        ],
        provisional_cost=_total(unsettled) if len(unsettled) else None,
        model=work.name,
        threshold=work.model.policy_on(work.today).threshold,
        naive_threshold=work.model.scale.naive,
        per_row_costs=bool(work.model.costs_on(work.today).columns),
        costs=_costs(work, daily),
        last_day=max(daily["day"], default=None),
        last_settled_day=max(daily.filter("settled")["day"], default=None),
        unsettled_days=len(unsettled),
        rows_after_as_of=work.database.value(
            "SELECT coalesce(sum(rows), 0) FROM day_totals "
            "WHERE model = $model AND segment = $all AND day > $as_of",
            model=work.name,
            all=ALL,
            as_of=work.as_of,
        ),
        rows_rejected=work.rows_rejected(),
        outcomes_waiting=work.manifest.waiting,
        last_change=last_change(work, outlook.judged),
        days_between_scores=days_between(daily["day"].to_list()),
        warnings=[
            *filter(None, [settlement.warning, early_warning(work, settlement)]),
            *outlook.hints,
            *lookalike_segments(standings),
        ],
    )


def _total(costs: pl.Series) -> float | None:
    return None if costs.has_nulls() else float(costs.sum())


def _walk_forward(days: pl.DataFrame) -> WalkForward | None:
    if days.is_empty():
        return None
    advised = days["cost_recommended"]
    return WalkForward(
        days=days.height,
        assumed=days["settled_on_assumed"].any(),
        against_current=_total(days["cost"] - advised),
        against_naive=_total(days["cost_naive"] - advised),
        against_trivial=float((days["cost_trivial"] - advised).sum()),
        against_bayes=_total(days["cost_bayes"] - advised),
    )


def _separate(column: str, recent: pl.DataFrame) -> SeparateCuts:
    """A segment too thin for advice of its own keeps the shared cut, and so saves nothing."""
    own = recent.filter(pl.col("segment").str.starts_with(f"{column}="))
    saved = (pl.col("cost_shared") - pl.col("cost_recommended")).sum()
    by_day = own.group_by("day").agg(saved=saved)
    return separate_cuts(column, by_day["saved"].to_list(), float(own["cost_shared"].sum()))


def _costs(work: Work, daily: pl.DataFrame) -> WindowCosts | None:
    labelled = daily.filter(pl.col("labelled") > 0)
    settled = labelled.filter("settled")
    window = (labelled if settled.is_empty() else settled).tail(work.model.window_days)
    if window.is_empty():
        return None
    days: list[date] = window["day"].to_list()
    bins = work.database.frame(
        query("window_costs"), model=work.name, segment=ALL, first=days[0], days=days
    )
    best = cheapest(*(bins[name].to_numpy() for name in ("edge", "if_flagged", "if_passed")))
    best_threshold, best_cost = work.model.scale.outward(best.cut), best.cost
    cost, cost_naive = _total(window["cost"]), _total(window["cost_naive"])
    # The cut in use may lie between two edges and beat them both.
    if cost is not None and cost < best_cost and window["threshold"].n_unique() == 1:
        best_threshold, best_cost = window["threshold"][0], cost
    return WindowCosts(
        first_day=days[0],
        last_day=days[-1],
        days=len(days),
        settled=not settled.is_empty(),
        labelled=int(window["labelled"].sum()),
        cost=cost,
        cost_naive=cost_naive,
        best_threshold=best_threshold,
        best_cost=best_cost,
    )
