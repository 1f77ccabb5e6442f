"""The job's reduction and evaluation, on rows that have no days.

The job prices advice on the days that came after it. Here, each of five folds is priced at the
advice from the other four.
"""

from dataclasses import dataclass, replace
from datetime import date

import polars as pl

from cutline.commands.analyze.exact import Distinct
from cutline.commands.analyze.result import Analysis
from cutline.core.advice import advise
from cutline.core.diagnosis import diagnose
from cutline.core.grid import fixed_grid
from cutline.evaluate.confidence import check_not_confidence
from cutline.evaluate.out_of_sample import Rule, price_advice, savings, separate_cuts
from cutline.evaluate.series import Series
from cutline.evaluate.window import Exact, Window, judge
from cutline.reduce.queries import Queries, grid_of
from cutline.reduce.tally import Tally, histograms, tally
from cutline.results.advice import ALL
from cutline.settings import Model
from cutline.settings.columns import amount_field, segment_field
from cutline.store.database import Database
from cutline.text.advice import lookalike_segments

FOLDS = 5

# The reduction adds up each value of the column `day` apart, whatever its type.
_WHOLE = "(SELECT *, 0 AS day FROM given)"
_BY_FOLD = f"(SELECT *, CAST(hash(row) % {FOLDS} AS INT) AS day FROM given)"
_PRICED = {"segment": pl.String, "fold": pl.Int32, "policy": pl.String, "cost": pl.Float64}


@dataclass(frozen=True)
class _Segment:
    """``rules`` has the advice that each fold is priced at. It is empty unless all have one."""

    rows: pl.DataFrame
    folds: Series
    window: Window
    rules: dict[int, Rule]


def evaluate_rows(rows: pl.DataFrame, model: Model) -> tuple[Analysis, Window]:
    """The analysis of checked rows, and the fitted histogram behind it."""
    if model.outcomes.missing == "negative":
        # The exact figures read the rows themselves, so they too need the final labels.
        rows = rows.with_columns(pl.col("label").fill_null(0))
    whole, folds = _reduce(rows, model)
    parts = {ALL: rows} | {
        f"{column}={value}": part
        for column in model.segments
        for (value,), part in sorted(rows.partition_by(segment_field(column), as_dict=True).items())
    }
    segments = {name: _judge(part, folds[name], model) for name, part in parts.items()}
    shared = segments[ALL]
    doubts = check_not_confidence(shared.window.bins, model.scale)
    priced = [
        (name, fold, result.policy, result.cost)
        for name, each in segments.items()
        for fold in each.folds.blocks
        for result in price_advice(
            each.folds.on(fold), each.rules.get(fold), shared.rules.get(fold)
        )
    ]
    held_out = pl.DataFrame(priced, _PRICED, orient="row")
    held_out = held_out.group_by("segment", "fold", "policy", maintain_order=True).sum()
    results = {name: _analysis(name, each, whole, held_out) for name, each in segments.items()}
    result = results.pop(ALL)
    changes = {
        "segments": results,
        "separate_cuts": [
            separate_cuts(column, held_out, "fold") for column in model.segments if shared.rules
        ],
        "warnings": [*doubts, *shared.window.hints(), *lookalike_segments(results)],
    }
    return result.model_copy(update=changes), shared.window


def _reduce(rows: pl.DataFrame, model: Model) -> tuple[Tally, dict[str, Series]]:
    with Database.open(temp_directory="") as engine, engine.holding("given", rows):
        grid = fixed_grid(model.scale) or grid_of(engine, _WHOLE, rows.height, model.scale)
        queries = Queries(engine, _WHOLE, model, model.terms_on(date.min), grid)
        whole, bins = tally(queries), histograms(replace(queries, table=_BY_FOLD)).bins
    by_segment = bins.rename({"day": "fold"}).partition_by("segment", as_dict=True)
    return whole, {name: Series(part, "fold") for (name,), part in by_segment.items()}


def _judge(rows: pl.DataFrame, folds: Series, model: Model) -> _Segment:
    terms, rules = model.terms_on(date.min), {}
    window = judge(folds.over(folds.blocks), model, terms, [terms.policy.threshold])
    for fold in [] if window.advice.cut is None or window.blind else folds.blocks:
        training = folds.over(other for other in folds.blocks if other != fold)
        rules[fold] = Rule(advise(training, window.question).cut, training.flag_all_is_cheaper)
    complete = all(rule.cut is not None for rule in rules.values())
    return _Segment(rows, folds, window, rules if complete else {})


def _analysis(name: str, segment: _Segment, whole: Tally, held_out: pl.DataFrame) -> Analysis:
    window, model = segment.window, segment.window.model
    scale, advised = model.scale, window.advice.cut
    totals = whole.totals.filter(segment=name).row(0, named=True)
    priced = [each.select("segment", "policy", "cost") for each in (whole.results, held_out)]
    own = pl.concat(priced).filter(segment=name).drop_nulls()
    costs: dict[str, float] = dict(own.group_by("policy").agg(pl.sum("cost")).iter_rows())
    exact = Distinct.of(segment.rows, scale, model.weight and amount_field(model.weight))
    calibration, reliability = exact.below(window.question.blind).calibration()
    return Analysis(
        rows=totals["rows"],
        labelled=totals["labelled"],
        positives=totals["positives"],
        bayes_threshold=scale.outward(window.terms.costs.bayes_cut(scale)),
        cost_bayes=costs.get("bayes"),
        naive=exact.point(scale.naive, costs.get("naive")),
        current=exact.point(window.terms.policy.threshold, costs.get("in_use")),
        threshold_assumed=window.assumed,
        best=exact.point(totals["best_threshold"], totals["best_cost"]),
        recommended=window.recommendation(),
        at_recommended=None
        if advised is None or window.blind
        else exact.point(scale.outward(advised), window.bins.cost_at(advised)),
        held_out=savings(costs) if segment.rules else None,
        diagnosis=diagnose(window.advice, window.quality, None) if window.quality else None,
        calibration=window.gaps(window.bins, Exact(calibration, costs, totals["best_cost"])),
        reliability=reliability,
        blind=window.blind,
        warnings=[],
    )
