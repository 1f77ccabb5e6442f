"""Each challenger's histograms, from the rows that the model's own are made of."""

from dataclasses import replace
from datetime import date

import polars as pl

from cutline.core.histogram import SUMS
from cutline.errors import CutlineError
from cutline.reduce.queries import Queries
from cutline.reduce.tally import histograms
from cutline.results.advice import ALL
from cutline.settings import Score


def challenger_bins(queries: Queries, totals: pl.DataFrame) -> pl.DataFrame | None:
    """The bins of each challenger's ``score``, split only by a column that has its own cuts.

    Where a challenger lacks some rows, the model's own bins on the rest come too, as ``paired``.
    """
    model, whole, frames = queries.model, totals.filter(segment=ALL), []
    column = model.policy_on(date.max).column
    for score in dict.fromkeys(model.challengers_on(min(whole["day"], default=date.min)).values()):
        shared = replace(queries, having=score)
        terms = replace(queries.terms, binned=None if score == model.score else score)
        if not (score.adjusts or _any_row_has(queries, score)):
            continue
        sides = [histograms(replace(shared, terms=terms), [column]).bins]
        if sides[0].filter(pl.col("segment") == ALL)["rows"].sum() < whole["rows"].sum():
            sides.append(histograms(shared, [column]).bins)
        frames += [
            bins.select(
                pl.col("segment").cast(pl.String),
                *("day", "edge", *SUMS),
                score=pl.lit(score.key),
                paired=pl.lit(place == 1),
            )
            for place, bins in enumerate(sides)
        ]
    return pl.concat(frames) if frames else None


def _any_row_has(queries: Queries, score: Score) -> bool:
    some = f"SELECT 1 FROM {queries.whole} WHERE {queries.has(score)} LIMIT 1"
    return not queries.frame(some).is_empty()


def check_handover(queries: Queries) -> None:
    """Refuse to take days as a promoted score's history if most of their rows lack it."""
    binned = queries.terms.binned or queries.model.score
    if binned == queries.decider:
        return
    last = queries.frame(
        f"SELECT max(day) FROM (SELECT day FROM {queries.whole} GROUP BY day "
        f"HAVING avg(CASE WHEN {queries.has(binned)} THEN 1e0 ELSE 0e0 END) < 0.5)"
    ).item()
    if last:
        raise CutlineError(
            f"Most rows of {last} have no {binned.source!r}, so they cannot be part of its "
            "history. In the dated change of score, set history_from to a later day."
        )
