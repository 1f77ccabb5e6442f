"""``cutline.analyze``: the nightly job's own reduction and advice, on one set of rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, Literal

import polars as pl
from pydantic import ValidationError
from threadpoolctl import threadpool_limits

from cutline.commands.analyze.evaluation import evaluate_rows
from cutline.commands.analyze.inputs import read_rows
from cutline.commands.analyze.result import Analysis
from cutline.core.scale import ScoreKind
from cutline.core.surrogates import LossName
from cutline.errors import UsageError
from cutline.evaluate.window import Window
from cutline.settings import Model
from cutline.settings.columns import layouts
from cutline.settings.load import explain
from cutline.settings.policy import COST_CELLS
from cutline.text.format import count

_REASONS_SHOWN = 5


def analyze(
    data: Any,
    labels: Any = None,
    *,
    cost_fn: Any,
    cost_fp: Any,
    cost_tp: Any = None,
    cost_tn: Any = 0.0,
    score: str = "score",
    label: str = "label",
    positive: object = (),
    negative: object = (),
    predicted_label: str | None = None,
    missing: Literal["unknown", "negative"] = "unknown",
    threshold: float | None = None,
    thresholds: Mapping[str, Mapping[str, float]] | None = None,
    review: Mapping[str, float] | None = None,
    decision: Mapping[str, object] | None = None,
    blocks: bool = False,
    prevents: float | None = None,
    segments: str | Sequence[str] = (),
    weight: Any = None,
    score_kind: ScoreKind = "probability",
    low_is_positive: bool = False,
    trained_weight: float | None = None,
    max_flag_rate: float | None = None,
    max_flagged: float | None = None,
    time: str = "time",
    min_recall: float | None = None,
    min_precision: float | None = None,
    loss: LossName = "logistic",
    encoding: str = "utf-8",
    sheet: str | None = None,
) -> Analysis:
    """What a cut costs on these rows, the best one, and which to run.

    ``data`` is a file or folder, a polars, pandas or Arrow frame, or an array of scores followed by
    one of ``labels``. Each cost and the weight may be a column's name or an array; a cost may also
    be a number. The other options mean what they do in ``cutline.toml``. The ``time`` column is
    read only for a limit in rows a day.

    >>> result = analyze([0.9, 0.6, 0.3, 0.1], [1, 0, 1, 0], cost_fn=10, cost_fp=1)
    >>> result.naive.cost, result.best.threshold, result.best.cost
    (11.0, 0.3, 1.0)
    """
    return examine(**locals())[0]


def examine(data: Any, labels: Any = None, **options: Any) -> tuple[Analysis, Window]:
    """``analyze`` with every option given, and also the fitted histogram, for a report to draw."""
    reading = "score", "label", "time", "predicted_label", "encoding", "sheet"
    scores = {name: options.pop(name) for name in reading}
    outcomes = {name: options.pop(name) for name in ("positive", "negative", "missing")}
    arrays = {} if labels is None else {scores["score"]: data, scores["label"]: labels}
    for name in (*COST_CELLS, "weight"):
        if isinstance(options[name], Real):
            options[name] = float(options[name])
        elif not isinstance(options[name], str | None):
            arrays[name], options[name] = options[name], name
    try:
        model = Model(
            **options, scores=scores | {"path": "-"}, outcomes=outcomes | {"settle_days": 0}
        )
    except ValidationError as error:
        raise UsageError("; ".join(explain(error))) from None
    layout = replace(layouts(model, "UTC")["scores"], id=())
    # Only a limit in rows a day needs to know the days.
    if not (model.max_flagged or (model.review and model.review.capacity)):
        layout = replace(layout, time=None)
    rows = read_rows(data if labels is None else None, arrays, layout)
    with threadpool_limits(1, "blas"):
        result, window = evaluate_rows(rows.frame, model)
    if rows.rejected.is_empty():
        return result, window
    changes = {
        "rows_rejected": rows.rejected.height,
        "warnings": [_set_aside(rows.rejected), *result.warnings],
    }
    return result.model_copy(update=changes), window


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
