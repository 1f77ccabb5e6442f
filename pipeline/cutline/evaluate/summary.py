"""Boiling a model's history down to its status."""

from datetime import date, timedelta

import polars as pl

from cutline.core.sweep import cheapest
from cutline.evaluate.settle import Settlement
from cutline.reduce.tally import ALL
from cutline.status import Costs, ModelStatus
from cutline.work import Work
from cutline_sql import query


def summarise(work: Work, settlement: Settlement) -> ModelStatus:
    daily = work.database.frame(
        "SELECT * FROM daily WHERE model = $model AND segment = $all", model=work.name, all=ALL
    )
    parts = work.manifest.scores.parts
    return ModelStatus(
        model=work.name,
        threshold=work.model.terms_on(work.as_of + timedelta(1)).threshold,
        naive_threshold=work.model.scale.naive,
        costs=_costs(work, daily),
        last_day=max(daily["day"], default=None),
        last_settled_day=max(daily.filter("settled")["day"], default=None),
        unsettled_days=daily.filter(~pl.col("settled")).height,
        rows_after_as_of=sum(
            n for part in parts for day, n in part.days.items() if day > work.as_of
        ),
        rows_rejected=work.database.value(
            "SELECT count(*) FROM rejected_rows WHERE model = $model", model=work.name
        ),
        outcomes_waiting=work.manifest.waiting,
        warnings=[settlement.warning] if settlement.warning else [],
    )


def _costs(work: Work, daily: pl.DataFrame) -> Costs | None:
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
    cost, cost_naive = (
        None if window[name].has_nulls() else float(window[name].sum())
        for name in ("cost", "cost_naive")
    )
    # The cut in use may lie between two edges and beat them both.
    if cost is not None and cost < best_cost and window["threshold"].n_unique() == 1:
        best_threshold, best_cost = window["threshold"][0], cost
    return Costs(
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
