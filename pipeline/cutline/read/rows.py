"""Decoding a table into typed rows, and setting the bad ones aside with a reason.

Clean rows have ``row``, their place in the file, and as the layout asks: ``id``, ``instant``,
``day``, ``score``, ``label``, ``label_code``, ``known_at``, ``known_on``, and a field for each
segment and amount.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

import polars as pl

from cutline.core.scale import Scale
from cutline.errors import InputError
from cutline.read.checks import (
    HUGE,
    QUOTED_LENGTH,
    Breach,
    Rule,
    check_mostly_right,
    check_not_percent,
    row_rules,
)
from cutline.read.labels import NEGATIVE, POSITIVE, read_labels
from cutline.read.numbers import read_number_columns, with_typed_percentages
from cutline.read.table import Table
from cutline.read.times import BLANK_TIMES, read_times
from cutline.read.values import as_text, read_ids, read_segments
from cutline.read.versions import live_rows
from cutline.settings.columns import Layout, amount_field, segment_field
from cutline.settings.formula import Formula, evaluate, names_in
from cutline.text.fixes import set_to

REJECTED_SCHEMA = pl.Schema({"line": pl.Int64, "reason": pl.String, "day": pl.Date})
_ONLY_CHECKED = ("shifted", "known_at_written", "predicted")
_NONE_REJECTED = REJECTED_SCHEMA.to_frame()

# A blank on either side stays blank, so that its row is reported.
_WAYS: dict[str, Callable[[pl.Series, pl.Series], pl.Series]] = {
    "/": operator.truediv,
    "min": lambda left, right: left.zip_with(left <= right, right) + 0 * (left + right),
    "max": lambda left, right: left.zip_with(left >= right, right) + 0 * (left + right),
}
_parsed = lru_cache(maxsize=256)(pl.sql_expr)


@dataclass(frozen=True)
class Rows:
    """The good rows, the bad ones, and what is needed to read the good ones under new settings.

    ``zoned`` names the time fields whose values carried a time zone of their own.
    """

    frame: pl.DataFrame
    rejected: pl.DataFrame
    label_values: list[str]
    segment_values: dict[str, list[str]]
    zoned: list[str]
    from_path: bool


def clean_rows(table: Table, layout: Layout) -> Rows:
    """Decode the table and apply the row rules. Refuses a table that is mostly wrong."""
    table, none_live = live_rows(table, layout)
    if layout.score and layout.score not in table.columns:
        blank = pl.repeat(None, table.height, dtype=pl.Float64, eager=True)
        table = replace(table, columns=table.columns | {layout.score: blank})
    columns = table.columns
    fields = {} if table.shifted is None else {"shifted": table.shifted}
    if layout.id:
        fields["id"] = read_ids([(column, columns[column]) for column in layout.id])
    times, zoned = _times(table, layout)
    fields |= times | _numbers(table, layout, times.get("day"))
    if layout.predicted in columns:
        fields |= _from_confidence(fields["score"], columns[layout.predicted], layout)
    label_values, segment_values = [], {}
    if layout.label:
        labels = read_labels(columns[layout.label], layout.label, layout)
        fields |= {"label": labels.label, "label_code": labels.code}
        label_values = labels.values
    if layout.all_positive:
        ones = pl.repeat(POSITIVE, len(fields["id"]), dtype=pl.Int8, eager=True)
        fields |= {"label": ones, "label_code": ones * 0}
        label_values = ["1"]
    for column in layout.segments:
        if column in columns:
            values, segment_values[column] = read_segments(columns[column], column)
            fields[segment_field(column)] = values
    fix = set_to("time_format", 'how the dates are written, such as "%d/%m/%y"', capital=True)
    rules = [r for r in row_rules(layout, tuple(label_values), fix) if r.field in fields]
    frame, rejected = _set_aside(table, pl.DataFrame(fields).with_row_index("row"), rules)
    frame = frame[[name for name in frame.columns if name not in _ONLY_CHECKED]]
    if table.offset or table.kept is not None:
        frame = frame.with_columns(row=table.in_file(frame["row"]))
    if none_live:
        rejected = pl.DataFrame(
            [(table.first_line, none_live, None)], REJECTED_SCHEMA, orient="row"
        )
    return Rows(frame, rejected, label_values, segment_values, zoned, table.from_path)


def _from_confidence(scores: pl.Series, raw: pl.Series, layout: Layout) -> dict[str, pl.Series]:
    """Turn the probability of the predicted class into that of the positive one."""
    assert layout.predicted
    predicted = read_labels(raw, layout.predicted, layout).label
    predicted = predicted.set((predicted < NEGATIVE).fill_null(False), None)
    # Rounding makes 1 - 0.9 the 0.1 that a threshold would be written as.
    other = ((Scale(layout.score_kind).top or 1) - scores).round(12)
    is_positive = (predicted != NEGATIVE).fill_null(True)
    return {"score": scores.zip_with(is_positive, other), "predicted": predicted}


def _times(table: Table, layout: Layout) -> tuple[dict[str, pl.Series], list[str]]:
    fields: dict[str, pl.Series] = {}
    zoned = []
    for column, spelling, instant, day in (
        (layout.time, layout.time_format, "instant", "day"),
        (layout.known_at, layout.known_at_format, "known_at", "known_on"),
    ):
        if column:
            raw = table.columns[column]
            times = read_times(raw, column, zone=layout.timezone, spelling=spelling)
            fields |= {instant: times.instant, day: times.day}
            zoned += [instant] if times.zoned else []
    if layout.known_at and fields["known_on"].has_nulls():
        text = as_text(table.columns[layout.known_at], layout.known_at)
        fields["known_at_written"] = ~text.str.to_lowercase().is_in(BLANK_TIMES)
    return fields, zoned


def _numbers(table: Table, layout: Layout, day: pl.Series | None) -> dict[str, pl.Series]:
    formulas: dict[str, Formula] = {"score": layout.score} if layout.score else {}
    for amount in layout.amounts:
        try:
            formulas[amount_field(amount.column)] = formula = amount.formula(table.columns)
        except InputError:
            if day is None or day.is_between(amount.start, amount.end, closed="left").any():
                raise
        else:
            # The ledger keeps these too, so that the arithmetic can change after a file is gone.
            formulas |= {amount_field(name): name for name in names_in(formula)}
    numbers = read_number_columns(
        {name: table.columns[name] for each in formulas.values() for name in names_in(each)},
        percent=layout.score if layout.score_kind == "percent" else None,
        separator=table.separator,
    )
    fields = {
        field: evaluate(
            formula, numbers.__getitem__, lambda n: pl.repeat(n, table.height, eager=True), _WAYS
        )
        for field, formula in formulas.items()
    }
    if layout.score and layout.score_kind == "probability":
        scores = with_typed_percentages(fields["score"], table.columns[layout.score])
        fields["score"] = scores
        if (scores > 1).any():
            finite = scores.filter(scores.is_between(-HUGE, HUGE)).to_numpy()
            above, below, highest = (finite > 1).sum(), (finite < 0).sum(), finite.max(initial=0)
            check_not_percent(
                layout.score, rows=len(finite), above=above, below=below, highest=highest
            )
    return fields


def _set_aside(
    table: Table, frame: pl.DataFrame, rules: list[Rule]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows to keep, and a report on each bad one."""
    broken = frame.select(_parsed(rule.broken).alias(str(n)) for n, rule in enumerate(rules))
    found = [
        _described(table, rules[number], rows.arg_true()).with_columns(rule=number)
        for number, rows in enumerate(broken)
        if rows.any()
    ]
    if not found:
        return frame, _NONE_REJECTED.clone()
    bad = pl.concat(found).unique("row", keep="first").sort("row")
    bad = bad.hstack(table.locate(bad["row"]))
    reported = bad.filter(~pl.col("empty"))
    firsts = reported.group_by("rule").agg(pl.len(), pl.col("line", "reason").first()).sort("rule")
    check_mostly_right(
        [Breach(rules[n], rows, f"line {line}: {why}") for n, rows, line, why in firsts.rows()],
        rows=frame.height - (bad.height - reported.height),
        labelled=frame["label"].count() if "label" in frame.columns else 0,
        complete=not table.offset,
    )
    keeping = [number for number, rule in enumerate(rules) if rule.keeps_row]
    dropped = bad.filter(~pl.col("rule").is_in(keeping))["row"]
    days = frame.get_column("day", default=frame.get_column("known_on", default=None))
    day = None if days is None else days.gather(reported["row"])
    return (
        frame.filter(~pl.col("row").is_in(dropped.implode())),
        reported.select("line", "reason", day=day).cast(REJECTED_SCHEMA),
    )


def _described(table: Table, rule: Rule, rows: pl.Series) -> pl.DataFrame:
    reason = pl.lit(rule.reason)
    if rule.column and rule.column not in table.columns:
        reason = pl.lit(f"{rule.column} {rule.reason}")
    elif rule.column:
        value = pl.lit(as_text(table.columns[rule.column].gather(rows), rule.column))
        start = value.str.head(QUOTED_LENGTH)
        quoted = pl.concat_str(pl.lit(f"{rule.column} '"), start, pl.lit("' "), reason)
        reason = pl.when(value != "").then(quoted).otherwise(pl.lit(f"{rule.column} is empty"))
    return pl.DataFrame({"row": rows}).with_columns(reason=reason)
