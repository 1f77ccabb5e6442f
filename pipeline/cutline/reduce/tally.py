"""Histograms, costs and exact optima for a table of labelled rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from cutline.core.histogram import SUMS
from cutline.core.sweep import cheapest, cost_curve, could_hold_optimum, rounding
from cutline.reduce.queries import Queries
from cutline.reduce.results import acted_on, hold_out, realised, totals_of
from cutline.results.advice import ALL
from cutline.store.frames import slices

_GROUP = ["segment", "day"]
_KEYS = ["rule", "action", "learnt", "held_out"]
# The sums that need no outcome.
_OF_ALL_ROWS = ["rows", "weight", "score_sum"]


@dataclass(frozen=True)
class Tally:
    """Each segment's days: by bin in ``bins``, whole in ``totals``, and by policy and action."""

    bins: pl.DataFrame
    totals: pl.DataFrame
    results: pl.DataFrame
    hold_out: pl.DataFrame | None


@dataclass(frozen=True)
class Histograms:
    """``bins`` has every segment, and ``by_action`` the same before its actions are pooled.

    ``splits`` has each column's bins, with their bare ``value``.
    """

    bins: pl.DataFrame
    by_action: pl.DataFrame
    splits: dict[str | None, pl.DataFrame]


def tally(queries: Queries) -> Tally:
    found = histograms(queries)
    bins = found.bins.with_columns(sweep=pl.struct(_GROUP).rle_id())
    optima = _optima(bins, found.splits, queries)
    text = pl.col("segment").cast(pl.String)
    weighed = found.by_action.with_columns(weighed=pl.col("labelled") * (pl.col("weight") != 0))
    sums = weighed.drop("edge").group_by(*_GROUP, "rule", "action").sum()
    sums = sums.with_columns(text)
    optima = bins.select("sweep", text, "day").unique("sweep").join(optima, on="sweep")
    totals = totals_of(sums, queries).join(optima.drop("sweep"), on=_GROUP, how="left")
    totals = totals.with_columns(
        pl.when(~pl.col("hidden")).then(pl.col("best_threshold", "best_cost"))
    )
    results = realised(sums, totals, queries)
    logged = queries.model.decision or queries.model.alters_outcomes
    held_out = hold_out(found.by_action) if logged else None
    bins = bins.select(*_GROUP, "edge", *SUMS)
    if queries.model.decision:
        bins = bins.join(acted_on(found.by_action), on=[*_GROUP, "edge"], maintain_order="left")
    return Tally(bins.with_columns(text), totals, results, held_out)


def histograms(queries: Queries, columns: Sequence[str | None] = ()) -> Histograms:
    columns = columns or queries.model.segments or (None,)
    splits = {column: queries.histogram(column).rename({"segment": "value"}) for column in columns}
    names = {
        column: {value: f"{column}={value}" if column else ALL for value in split["value"].unique()}
        for column, split in splits.items()
    }
    # Sorting or joining on text would copy a long name once for each of its bins.
    segments = pl.Enum(sorted({ALL, *(name for each in names.values() for name in each.values())}))
    for column, split in splits.items():
        segment = split["value"].replace_strict(names[column], return_dtype=segments)
        splits[column] = split.with_columns(segment=segment)
    first = splits[columns[0]].drop("value")
    whole = first.with_columns(segment=pl.lit(ALL, segments))
    whole = whole.group_by(*_GROUP, "edge", *_KEYS).sum()
    named = [split.drop("value") for column, split in splits.items() if column]
    by_action = pl.concat([whole.select(first.columns), *named])
    learnt = pl.exclude(*_GROUP, "edge", *_KEYS, *_OF_ALL_ROWS) * pl.col("learnt")
    bins = by_action.with_columns(learnt).drop(_KEYS).group_by(*_GROUP, "edge").sum()
    places = {c: split.select("value", "segment", "day", "edge") for c, split in splits.items()}
    return Histograms(bins.sort(*_GROUP, "edge"), by_action, places)


def reports(queries: Queries) -> pl.DataFrame:
    """The reporting triangle by segment and bin. It takes one pass over the positives a column."""
    splits = {column: queries.reports(column) for column in queries.model.segments or (None,)}
    first = next(iter(splits.values()))
    whole = first.with_columns(segment=pl.lit(ALL)).group_by(*_GROUP, "edge", "known_on", "seen")
    named = [
        split.with_columns(segment=f"{column}=" + pl.col("segment"))
        for column, split in splits.items()
        if column
    ]
    return pl.concat([whole.sum().select(first.columns), *named])


def _optima(
    bins: pl.DataFrame, splits: dict[str | None, pl.DataFrame], queries: Queries
) -> pl.DataFrame:
    """Open only the bins that could hold an optimum, then sweep their scores among the rest."""
    bins = bins.filter(pl.col("labelled") > 0).with_columns(
        score="edge",
        if_flagged=pl.col("cost_tp") + pl.col("cost_fp"),
        if_passed=pl.col("cost_fn") + pl.col("cost_tn"),
    )
    flagged, passed, floor = (bins[c].to_numpy() for c in ("if_flagged", "if_passed", "cost_floor"))
    is_open, ties = np.zeros(bins.height, dtype=bool), np.zeros(bins.height)
    for rows in slices(bins["sweep"]).values():
        is_open[rows] = could_hold_optimum(flagged[rows], passed[rows], floor[rows])
        if queries.narrow:
            ties[rows] = rounding(cost_curve(flagged[rows], passed[rows]))

    opened = bins.select(*_GROUP, "edge", "sweep", rounding=ties).filter(is_open)
    steps = [bins.select("sweep", "score", "if_flagged", "if_passed").filter(~is_open)]
    for place, (column, split) in enumerate(splits.items()):
        # One pass over the rows serves a column's segments, and the first also serves the whole.
        names = [pl.col("segment")] if column else []
        names += [] if place else [pl.lit(ALL, bins["segment"].dtype)]
        keys = pl.concat(split.select("value", "day", "edge", segment=name) for name in names)
        wanted = keys.join(opened, on=[*_GROUP, "edge"]).drop("segment").unique()
        if wanted.height:
            steps.append(queries.contenders(column, wanted.rename({"value": "segment"})))

    merged, best = pl.concat(steps).sort("sweep"), {}
    _, scores, flagged, passed = (column.to_numpy() for column in merged)
    for sweep, rows in slices(merged["sweep"]).items():
        order = scores[rows].argsort() + rows.start
        best[sweep] = cheapest(scores[order], flagged[order], passed[order])
    return pl.DataFrame(
        [(sweep, queries.scale.outward(o.cut), o.cost) for sweep, o in best.items()],
        schema={
            "sweep": bins["sweep"].dtype,
            "best_threshold": pl.Float64,
            "best_cost": pl.Float64,
        },
        orient="row",
    )
