"""The job's reduction and evaluation, on rows that have no days.

The job prices advice on the days that came after it. Here, each of five folds is priced at the
advice from the other four.
"""

from dataclasses import dataclass, replace
from datetime import date

import polars as pl

from cutline.commands.analyze.exact import Distinct
from cutline.commands.analyze.points import advised_point, done_point
from cutline.commands.analyze.result import Analysis
from cutline.core.capacity import Recent, last_weeks
from cutline.core.diagnosis import diagnose
from cutline.core.grid import fixed_grid
from cutline.evaluate import logged
from cutline.evaluate.confidence import check_not_confidence
from cutline.evaluate.out_of_sample import Rule, price_advice, savings, separate_cuts, summed_over
from cutline.evaluate.saving import recommendation
from cutline.evaluate.series import Series
from cutline.evaluate.together import together
from cutline.evaluate.window import Exact, Window, judge_days
from cutline.reduce.queries import Queries, grid_of
from cutline.reduce.tally import Tally, histograms, tally
from cutline.results.advice import ALL
from cutline.settings import Model
from cutline.settings.columns import amount_field, segment_field
from cutline.store.database import Database
from cutline.text.advice import lookalike_segments
from cutline.text.policy import unknown_values

FOLDS = 5

# The reduction adds up each value of the column `day` apart, whatever its type.
_WHOLE = "(SELECT *, 0 AS day FROM given)"
_BY_FOLD = f"(SELECT *, CAST(hash(row) % {FOLDS} AS INT) AS day FROM given)"
_BY_DAY = "(SELECT *, scored_on AS day FROM given)"
_PRICED = {"segment": pl.String, "fold": pl.Int32, "policy": pl.String, "action": pl.String}


@dataclass(frozen=True)
class _Reduced:
    """Each segment's ``rows``, and its histograms by fold and, if the rows are dated, by day."""

    whole: Tally
    rows: dict[str, pl.DataFrame]
    folds: dict[str, Series]
    days: dict[str, Series]
    spared: logged.Spared

    def recent(self, segment: str) -> Recent | None:
        return self.days[segment].recent(last_weeks(self.days[ALL].blocks)) if self.days else None


def evaluate_rows(rows: pl.DataFrame, model: Model) -> tuple[Analysis, Window]:
    """The analysis of checked rows, and the fitted histogram behind it."""
    reduced = _reduce(rows.rename({"day": "scored_on"}, strict=False), model)
    windows = _judge(reduced, model)
    shared, policy = windows[ALL], model.policy_on(date.min)
    doubts = check_not_confidence(shared.bins, model.scale)
    held_out = _held_out(reduced, windows)
    results = {name: _analysis(name, windows, reduced, held_out) for name in reduced.rows}
    result, actions = results.pop(ALL), reduced.whole.results.filter(segment=ALL)
    effect = (
        None if reduced.whole.hold_out is None else logged.effect(reduced.whole.hold_out, model)
    )
    compared = "shared" in held_out["policy"]
    changes = {
        "segments": results,
        "separate_cuts": [separate_cuts(c, held_out, "fold") for c in model.segments if compared],
        "effect": effect,
        "warnings": [
            *doubts,
            *shared.hints(),
            *([] if effect else shared.policy_hints()),
            *logged.warnings(actions, model, effect),
            *unknown_values(policy, results),
            *lookalike_segments(results),
        ],
    }
    return result.model_copy(update=changes), shared


def _reduce(rows: pl.DataFrame, model: Model) -> _Reduced:
    with Database.open(temp_directory="") as engine, engine.holding("given", rows):
        grid = fixed_grid(model.scale) or grid_of(engine, _WHOLE, rows.height, model.scale)
        queries = Queries(engine, _WHOLE, model, model.terms_on(date.min), grid)

        def series(table: str) -> dict[str, Series]:
            bins = histograms(replace(queries, table=table)).bins
            parts = bins.partition_by("segment", as_dict=True)
            return {name: Series(part) for (name,), part in parts.items()}

        days = series(_BY_DAY) if "scored_on" in rows.columns else {}
        whole = tally(queries)
        dated = None if whole.hold_out is None else whole.hold_out.with_columns(day=date.min)
        spared = logged.Spared(model, dated)
        return _Reduced(whole, _rows_by_segment(rows, queries), series(_BY_FOLD), days, spared)


def _rows_by_segment(rows: pl.DataFrame, queries: Queries) -> dict[str, pl.DataFrame]:
    """The exact figures read the rows themselves, so they too need the final labels."""
    model = queries.model
    if model.alters_outcomes:
        rows = queries.outcomes()
    elif model.weight:
        rows = rows.with_columns(weight=amount_field(model.weight))
    if model.outcomes.missing == "negative":
        rows = rows.with_columns(pl.col("label").fill_null(0))
    return {ALL: rows} | {
        f"{column}={value}": part
        for column in model.segments
        for (value,), part in sorted(rows.partition_by(segment_field(column), as_dict=True).items())
    }


def _judge(reduced: _Reduced, model: Model) -> dict[str, Window]:
    days = reduced.days[ALL].blocks if reduced.days else [date.min]
    windows: dict[str, Window] = {}
    for name in sorted(reduced.folds, key=lambda name: (name != ALL, name)):
        folds = reduced.folds[name]
        windows[name] = judge_days(
            folds.over(folds.blocks),
            days,
            model,
            model.terms_on(date.min),
            segment=name,
            recent=reduced.recent(name),
            suspected=windows[ALL].unseen.code if windows else None,
            spared=reduced.spared.over([date.min]),
        )
    return together(windows)


def _held_out(reduced: _Reduced, windows: dict[str, Window]) -> pl.DataFrame:
    """Each fold priced at the advice of the others, for the segments that have some for each."""
    whole, folds = windows[ALL], reduced.folds[ALL].blocks
    names = [
        name for name, each in windows.items() if each.advice.cut is not None and not each.blind
    ]
    rules: dict[str, dict[int, Rule]] = {name: {} for name in names}
    for fold in folds:
        series = {name: reduced.folds[name] for name in names}
        trained = {n: own.over(b for b in own.blocks if b != fold) for n, own in series.items()}
        judged = {name: windows[name].on(bins) for name, bins in trained.items() if len(bins)}
        for name, window in together(judged).items():
            rules[name][fold] = Rule.of(window)
    rules = {
        name: each for name, each in rules.items() if all(r.cut is not None for r in each.values())
    }
    priced = [
        (name, fold, result.policy, result.action, result.cost)
        for name, series in reduced.folds.items()
        for fold in series.blocks
        for result in price_advice(
            series.on(fold),
            rules.get(name, {}).get(fold),
            rules.get(ALL, {}).get(fold),
            whole.question.review,
            reduced.spared.as_done(date.min),
        )
    ]
    results = pl.DataFrame(priced, _PRICED | {"cost": pl.Float64}, orient="row")
    if column := whole.terms.policy.column:
        results = summed_over(column, results, "fold")
    return results.group_by("segment", "fold", "policy", maintain_order=True).agg(pl.sum("cost"))


def _analysis(
    name: str, windows: dict[str, Window], reduced: _Reduced, held_out: pl.DataFrame
) -> Analysis:
    window, whole = windows[name], reduced.whole
    model, scale, results = window.model, window.model.scale, whole.results.filter(segment=name)
    totals = whole.totals.filter(segment=name).row(0, named=True)
    hidden = totals["hidden"] or window.blocked
    own = pl.concat(e.select("policy", "cost") for e in (results, held_out.filter(segment=name)))
    costs = {} if hidden else dict(own.drop_nulls().group_by("policy").sum().iter_rows())
    best_cost = None if hidden else totals["best_cost"]
    exact = Distinct.of(reduced.rows[name], scale)
    # A treated positive stands for more than itself, which only a bin's negatives can make up for.
    seen = (
        Distinct.of_bins(window.seen, scale)
        if model.prevents
        else exact.below(window.question.blind)
    )
    calibration, reliability = seen.calibration()
    by_class = reduced.spared.by_class(date.min)
    return Analysis(
        rows=totals["rows"],
        labelled=totals["labelled"],
        positives=totals["positives"],
        bayes_threshold=scale.outward(window.terms.costs.bayes_cut(scale)),
        cost_bayes=costs.get("bayes"),
        naive=exact.point("naive", scale.naive, costs.get("naive")),
        current=done_point(results, window.terms.policy, hidden=hidden),
        threshold_assumed=window.assumed,
        best=exact.point("best", totals["best_threshold"], best_cost),
        recommended=recommendation(name, windows, 1, by_class),
        at_recommended=advised_point(name, windows, by_class),
        held_out=savings(costs, window.question.spared, logged=bool(model.decision))
        if "recommended" in costs
        else None,
        diagnosis=diagnose(window.advice, window.quality, None) if window.quality else None,
        calibration=window.gaps(window.bins, Exact(calibration, costs, best_cost)),
        reliability=reliability,
        blind=window.blind,
        overrides=logged.overrides(
            results, whole.hold_out if name == ALL else None, model, totals["rows"]
        ),
        warnings=[],
    )
