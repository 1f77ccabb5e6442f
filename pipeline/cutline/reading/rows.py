"""Checking a table row by row: good rows are typed, and bad ones set aside with a reason.

Clean rows have ``row``, their place in the file, and as the layout asks: ``id``, ``instant``,
``day``, ``score``, ``label``, ``label_code``, ``known_at``, ``known_on``, and a field for each
segment and amount.
"""

from dataclasses import dataclass, field

import polars as pl

from cutline.core.scale import Scale
from cutline.errors import InputError
from cutline.reading.labels import POSITIVE, UNREADABLE, read_labels
from cutline.reading.layout import Amount, Layout, amount_field, segment_field
from cutline.reading.table import Table
from cutline.reading.times import read_times
from cutline.reading.values import as_text, read_ids, read_numbers, read_segments
from cutline.wording import listed

REJECTED_SCHEMA = pl.Schema({"line": pl.Int64, "reason": pl.String, "day": pl.Date})

# Larger numbers would overflow when multiplied, squared or binned.
_HUGE = 1e15


@dataclass(frozen=True)
class Rows:
    frame: pl.DataFrame
    rejected: pl.DataFrame
    label_values: list[str]
    segment_values: dict[str, list[str]]
    zoned: list[str]
    from_path: bool


@dataclass(frozen=True)
class _Fault:
    """Rows that fail one check. ``fix`` is the advice for when most of a file does."""

    rows: pl.Series
    column: str | None
    reason: str
    fix: str | None
    keeps_row: bool = False


def clean_rows(table: Table, layout: Layout) -> Rows:
    return _Cleaner(table, layout).clean()


@dataclass
class _Cleaner:
    table: Table
    layout: Layout
    fields: dict[str, pl.Series] = field(default_factory=dict)
    faults: list[_Fault] = field(default_factory=list)
    zoned: list[str] = field(default_factory=list)

    def clean(self) -> Rows:
        layout, columns = self.layout, self.table.columns
        if self.table.shifted is not None:
            fix = "Quote the fields that hold the separator"
            self._fault(self.table.shifted, None, "more fields than the header has", fix)
        if layout.id:
            self.fields["id"] = read_ids([(column, columns[column]) for column in layout.id])
            self._fault(self.fields["id"].is_null(), None, "no id", "Check the id setting")
        if layout.time:
            self._times(layout.time, layout.time_format, "instant", "day", optional=False)
        if layout.score:
            self._scores(layout.score)
        for amount in layout.amounts:
            self._amounts(amount)
        if layout.known_at:
            self._times(
                layout.known_at, layout.known_at_format, "known_at", "known_on", optional=True
            )
        label_values = self._labels(layout.label) if layout.label else []
        if layout.all_positive:
            ones = pl.repeat(POSITIVE, len(self.fields["id"]), dtype=pl.Int8, eager=True)
            self.fields |= {"label": ones, "label_code": ones * 0}
            label_values = ["1"]
        segment_values = {}
        for column in layout.segments:
            if column in columns:
                values, segment_values[column] = read_segments(columns[column], column)
                self.fields[segment_field(column)] = values
        frame, rejected = self._set_aside(pl.DataFrame(self.fields).with_row_index("row"))
        if self.table.offset:
            frame = frame.with_columns(pl.col("row") + self.table.offset)
        return Rows(frame, rejected, label_values, segment_values, self.zoned, self.table.from_path)

    def _fault(
        self, rows: pl.Series, column: str | None, reason: str, fix: str | None, keep: bool = False
    ) -> None:
        if rows.any():
            self.faults.append(_Fault(rows.fill_null(False), column, reason, fix, keep))

    def _times(
        self, column: str, spelling: str | None, instant: str, day: str, *, optional: bool
    ) -> None:
        raw = self.table.columns[column]
        times = read_times(raw, column, zone=self.layout.timezone, spelling=spelling)
        self.fields |= {instant: times.instant, day: times.day}
        self.zoned += [instant] if times.zoned else []
        unread = times.day.is_null()
        if optional and unread.any():
            blanks = ["", "nan", "nat", "null", "na", "none"]
            unread &= ~as_text(raw, column).str.to_lowercase().is_in(blanks)
        fix = 'Set time_format to how the dates are written, such as "%d/%m/%y"'
        self._fault(unread, column, "is not a date", fix)

    def _scores(self, column: str) -> None:
        kind = self.layout.score_kind
        unit = "%" if kind == "percent" else ""
        scores = read_numbers(self.table.columns[column], column, unit=unit)
        self.fields["score"] = scores
        valid = scores.is_between(-_HUGE, _HUGE).fill_null(False)
        fix = 'Check the score setting; for values like 45%, set score_kind = "percent"'
        self._fault(~valid, column, "is not a finite number", fix)
        top = Scale(kind).top
        if top is None:
            return
        outside = valid & ~scores.is_between(0, top)
        if top == 1 and outside.any():
            _check_not_percent(scores.filter(valid), column)
        fix = 'Set score_kind to what the scores are, such as "logit", "margin" or "rank"'
        self._fault(outside, column, f"is outside 0 to {top:g}", fix)

    def _amounts(self, amount: Amount) -> None:
        column, day = amount.column, self.fields.get("day")
        needed = None if day is None else day.is_between(amount.start, amount.end, closed="left")
        if column not in self.table.columns:
            if needed is None or needed.any():
                raise InputError(f"it has no column {column!r}, named as a cost or as the weight")
            return
        values = read_numbers(self.table.columns[column], column)
        self.fields[amount_field(column)] = values
        bad = ~values.is_between(-_HUGE if amount.signed else 0, _HUGE).fill_null(False)
        reason = "is not a finite number" if amount.signed else "is not a number of 0 or more"
        fix = "Check the cost and weight settings"
        self._fault(bad if needed is None else bad & needed, column, reason, fix)

    def _labels(self, column: str) -> list[str]:
        labels = read_labels(self.table.columns[column], column, self.layout)
        self.fields |= {"label": labels.label, "label_code": labels.code}
        if self.layout.positives_need_time:
            undated = (labels.label == POSITIVE) & self.fields["known_at"].is_null()
            reason = "a positive with no time cannot be matched by horizon_days"
            self._fault(undated, None, reason, "Check the time setting")
        # With both classes named, other values are expected, and may be all that a young file has.
        fix = f"The labels are {listed(labels.values)}. Set positive to the one that is positive"
        self._fault(
            labels.label == UNREADABLE,
            column,
            "is neither positive nor negative, so the outcome is unknown",
            None if self.layout.negative else fix,
            keep=True,
        )
        return labels.values

    def _set_aside(self, frame: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        if not self.faults:
            return frame, REJECTED_SCHEMA.to_frame()
        # Each bad row is reported once, under its first fault; faults that keep a row come last.
        bad = pl.concat(
            self._described(fault).with_columns(fault=number)
            for number, fault in enumerate(self.faults)
        )
        bad = bad.unique("row", keep="first").sort("row")
        bad = bad.hstack(self.table.locate(bad["row"]))
        keeping = [number for number, fault in enumerate(self.faults) if fault.keeps_row]
        dropped = bad.filter(~pl.col("fault").is_in(keeping))["row"]
        reported = bad.filter(~pl.col("empty"))
        self._check_mostly_right(reported, frame.height - (bad.height - reported.height))
        kept = frame.filter(~pl.col("row").is_in(dropped.implode()))
        days = self.fields.get("day", self.fields.get("known_on"))
        day = None if days is None else days.gather(reported["row"])
        return kept, reported.select("line", "reason", day=day).cast(REJECTED_SCHEMA)

    def _described(self, fault: _Fault) -> pl.DataFrame:
        rows = pl.DataFrame({"row": fault.rows.arg_true()})
        if fault.column is None:
            return rows.with_columns(reason=pl.lit(fault.reason))
        value = pl.lit(as_text(self.table.columns[fault.column].filter(fault.rows), fault.column))
        quoted = pl.concat_str(
            pl.lit(f"{fault.column} '"), value.str.head(40), pl.lit(f"' {fault.reason}")
        )
        empty = pl.lit(f"{fault.column} is empty")
        return rows.with_columns(reason=pl.when(value != "").then(quoted).otherwise(empty))

    def _check_mostly_right(self, bad: pl.DataFrame, total: int) -> None:
        counted = [number for number, fault in enumerate(self.faults) if fault.fix]
        bad = bad.filter(pl.col("fault").is_in(counted))
        if bad.is_empty():
            return
        commonest = bad.filter(pl.col("fault") == pl.col("fault").mode().min()).row(0, named=True)
        fault = self.faults[commonest["fault"]]
        # Rows still waiting for an outcome say nothing about whether the labels are readable.
        total = self.fields["label"].count() if fault.keeps_row else total
        every_row = bad.height >= total and not self.table.offset
        if every_row or (bad.height >= 10 and bad.height > total / 2):
            raise InputError(
                f"{bad.height:,} of {max(total, bad.height):,} rows are wrong, such as line "
                f"{commonest['line']}: {commonest['reason']}. {fault.fix}"
            )


def _check_not_percent(scores: pl.Series, column: str) -> None:
    """Percentages of 1 or less would pass as probabilities, so a few higher ones are enough."""
    above = scores.filter(scores > 1)
    many = len(above) > len(scores) / 2 or len(above) >= max(2, len(scores) / 100)
    if many and (above <= 100).all() and (scores < 0).sum() < len(above) / 2:
        raise InputError(
            f"column {column!r} runs up to {above.max()!s}, so it does not hold probabilities. "
            'For percentages, set score_kind = "percent"; for deciles or points, "rank"'
        )
