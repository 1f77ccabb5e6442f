"""``cutline.analyze``: the nightly job's own reduction and advice, on one set of rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from numbers import Real
from typing import Any, Literal

import polars as pl
from pydantic import ValidationError

from cutline.commands.analyze.exact import Distinct
from cutline.commands.analyze.held_out import FOLDS, HeldOut, cross_validate
from cutline.commands.analyze.inputs import read_rows
from cutline.commands.analyze.result import Analysis
from cutline.core.diagnosis import diagnose, split_cost
from cutline.core.grid import fixed_grid
from cutline.core.scale import ScoreKind
from cutline.core.surrogates import LossName
from cutline.errors import UsageError
from cutline.evaluate.series import Series
from cutline.evaluate.window import judge, separate_cuts
from cutline.reduce.queries import Queries, grid_of
from cutline.reduce.tally import histograms, tally
from cutline.results.advice import ALL, Gaps, Recommendation, Savings
from cutline.settings import Model
from cutline.settings.columns import amount_field, layouts, segment_field
from cutline.settings.load import explain
from cutline.store.database import Database
from cutline.text.advice import lookalike_segments
from cutline.text.format import count

_REASONS_SHOWN = 5


def analyze(
    data: Any,
    labels: Any = None,
    *,
    cost_fn: Any,
    cost_fp: Any,
    cost_tp: Any = 0.0,
    cost_tn: Any = 0.0,
    score: str = "score",
    label: str = "label",
    positive: object = (),
    negative: object = (),
    missing: Literal["unknown", "negative"] = "unknown",
    threshold: float | None = None,
    segments: str | Sequence[str] = (),
    weight: Any = None,
    score_kind: ScoreKind = "probability",
    low_is_positive: bool = False,
    trained_weight: float | None = None,
    max_flag_rate: float | None = None,
    min_recall: float | None = None,
    min_precision: float | None = None,
    loss: LossName = "logistic",
    encoding: str = "utf-8",
    sheet: str | None = None,
) -> Analysis:
    """What a cut costs on these rows, the best one, and which to run.

    ``data`` is a file, a polars, pandas or Arrow frame, or an array of scores followed by an array
    of ``labels``. Each cost and the weight may be a column's name or an array; a cost may also be
    a number. The other options mean what they do in ``cutline.toml``.

    >>> result = analyze([0.9, 0.6, 0.3, 0.1], [1, 0, 1, 0], cost_fn=10, cost_fp=1)
    >>> result.naive.cost, result.best.threshold, result.best.cost
    (11.0, 0.3, 1.0)
    """
    arrays = {} if labels is None else {score: data, label: labels}
    amounts = {"cost_fn": cost_fn, "cost_fp": cost_fp, "cost_tp": cost_tp, "cost_tn": cost_tn}
    amounts["weight"] = weight
    for name, value in amounts.items():
        if isinstance(value, Real):
            amounts[name] = float(value)
        elif not isinstance(value, str | None):
            arrays[name], amounts[name] = value, name
    try:
        model = Model(
            **amounts,
            threshold=threshold,
            segments=segments,
            score_kind=score_kind,
            low_is_positive=low_is_positive,
            trained_weight=trained_weight,
            max_flag_rate=max_flag_rate,
            min_recall=min_recall,
            min_precision=min_precision,
            loss=loss,
            scores={
                "path": "-",
                "score": score,
                "label": label,
                "encoding": encoding,
                "sheet": sheet,
            },
            outcomes={
                "positive": positive,
                "negative": negative,
                "missing": missing,
                "settle_days": 0,
            },
        )
    except ValidationError as error:
        raise UsageError("; ".join(explain(error))) from None
    layout = replace(layouts(model, "UTC")["scores"], id=(), time=None)
    rows = read_rows(data if labels is None else None, arrays, layout)
    result = _Rows.reduce(rows.frame, model).analyse()
    if rows.rejected.is_empty():
        return result
    changes = {
        "rows_rejected": rows.rejected.height,
        "warnings": [_set_aside(rows.rejected), *result.warnings],
    }
    return result.model_copy(update=changes)


def _set_aside(rejected: pl.DataFrame) -> str:
    """The commonest reasons, as there is no store to list them all from."""
    groups = rejected.group_by("reason").agg(pl.len(), pl.min("line"))
    commonest = groups.sort("len", "line", descending=[True, False]).head(_REASONS_SHOWN)
    shown = [
        f"line {line}{f' and {rows - 1:,} more' if rows > 1 else ''}: {reason}"
        for reason, rows, line in commonest.iter_rows()
    ]
    such_as = ", such as" if groups.height > _REASONS_SHOWN else ":"
    return f"Set aside {count(rejected.height, 'row')}{such_as} {'; '.join(shown)}."


@dataclass(frozen=True)
class _Rows:
    """The rows with their exact ``totals``, and their histograms split into ``folds``."""

    frame: pl.DataFrame
    model: Model
    totals: dict[str, dict[str, Any]]
    folds: dict[str, Series]

    @classmethod
    def reduce(cls, frame: pl.DataFrame, model: Model) -> "_Rows":
        if model.outcomes.missing == "negative":
            # The exact figures read the rows themselves, so they too need the final labels.
            frame = frame.with_columns(pl.col("label").fill_null(0))
        one_day = "(SELECT *, DATE '2000-01-01' AS day FROM given)"
        by_fold = (
            f"(SELECT *, DATE '2000-01-01' + CAST(hash(row) % {FOLDS} AS INT) AS day FROM given)"
        )
        with Database.open(temp_directory="") as engine, engine.holding("given", frame):
            grid = fixed_grid(model.scale) or grid_of(engine, one_day, frame.height, model.scale)
            queries = Queries(engine, one_day, model, model.terms_on(date.min), grid)
            totals = tally(queries).totals.rows_by_key("segment", named=True, unique=True)
            bins = histograms(replace(queries, table=by_fold)).bins
        folds = {
            name: Series(part)
            for (name,), part in bins.partition_by("segment", as_dict=True).items()
        }
        return cls(frame, model, totals, folds)

    def analyse(self) -> Analysis:
        whole, shared = self._segment(ALL, self.frame)
        segments, separate = {}, []
        for column in self.model.segments:
            savings = dict.fromkeys(shared.cuts if shared else (), 0.0)
            parts = self.frame.partition_by(segment_field(column), as_dict=True)
            for (value,), part in sorted(parts.items()):
                name = f"{column}={value}"
                segments[name], own = self._segment(name, part)
                for fold, cost in own.costs.items() if own and shared else ():
                    assert shared
                    savings[fold] += self.folds[name].on(fold).cost_at(shared.cuts[fold]) - cost
            if shared:
                cost = sum(shared.costs.values())
                separate.append(separate_cuts(column, list(savings.values()), cost))
        warnings = [*whole.warnings, *lookalike_segments(segments)]
        changes = {"segments": segments, "separate_cuts": separate, "warnings": warnings}
        return whole.model_copy(update=changes)

    def _segment(self, name: str, frame: pl.DataFrame) -> tuple[Analysis, HeldOut | None]:
        model, totals, folds = self.model, self.totals[name], self.folds[name]
        scale, terms = model.scale, model.terms_on(date.min)
        window = judge(folds.over(folds.days), model, terms, [terms.policy.threshold])
        held_out = cross_validate(folds, window)
        exact = Distinct.of(frame, scale, model.weight and amount_field(model.weight))
        calibration, reliability = exact.below(window.question.blind).calibration()
        bayes = scale.outward(terms.costs.bayes_cut(scale))
        reference = totals["cost" if bayes is None else "cost_bayes"]
        split, advised = None, window.advice.cut
        if reference is not None and not window.blind:
            split = split_cost(reference, totals["best_cost"], window.bins)
        result = Analysis(
            rows=totals["rows"],
            labelled=totals["labelled"],
            positives=totals["positives"],
            bayes_threshold=bayes,
            cost_bayes=totals["cost_bayes"],
            naive=exact.point(scale.naive, totals["cost_naive"]),
            current=exact.point(terms.policy.threshold, totals["cost"]),
            best=exact.point(totals["best_threshold"], totals["best_cost"]),
            recommended=Recommendation.of(window.advice, scale),
            at_recommended=None
            if advised is None or window.blind
            else exact.point(scale.outward(advised), window.bins.cost_at(advised)),
            held_out=_savings(totals, held_out) if held_out else None,
            diagnosis=diagnose(window.advice, window.quality, None) if window.quality else None,
            calibration=Gaps.of(
                calibration, window.gap_at_cut, split, window.wrong_side(window.bins)
            ),
            reliability=reliability,
            blind=window.blind,
            warnings=window.hints() if name == ALL else [],
        )
        result.evidence.window = window
        return result, held_out


def _savings(totals: dict[str, Any], held_out: HeldOut) -> Savings:
    advised = sum(held_out.costs.values())

    def against(column: str) -> float | None:
        return None if totals[column] is None else totals[column] - advised

    return Savings(
        against_current=against("cost"),
        against_naive=against("cost_naive"),
        against_trivial=sum(held_out.trivial.values()) - advised,
        against_bayes=against("cost_bayes"),
    )
