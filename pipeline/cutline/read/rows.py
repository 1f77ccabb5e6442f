"""Checking a table row by row: good rows are typed, and bad ones set aside with a reason.

Clean rows have ``row``, their place in the file, and as the layout asks: ``id``, ``instant``,
``day``, ``score``, ``label``, ``label_code``, ``known_at``, ``known_on``, and a field for each
segment and amount.
"""

from dataclasses import dataclass, field

import polars as pl

from cutline.core.scale import Scale
from cutline.errors import InputError
from cutline.read import checks
from cutline.read.checks import HUGE, Check
from cutline.read.labels import POSITIVE, UNREADABLE, read_labels
from cutline.read.table import Table
from cutline.read.times import BLANK_TIMES, read_times
from cutline.read.values import as_text, read_ids, read_numbers, read_segments
from cutline.settings.columns import Amount, Layout, amount_field, segment_field

REJECTED_SCHEMA = pl.Schema({"line": pl.Int64, "reason": pl.String, "day": pl.Date})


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
    rows: pl.Series
    column: str | None
    check: Check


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
            self._fault(self.table.shifted, None, Check("more fields than the header has", fix))
        if layout.id:
            self.fields["id"] = read_ids([(column, columns[column]) for column in layout.id])
            self._fault(self.fields["id"].is_null(), None, checks.NO_ID)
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

    def _fault(self, rows: pl.Series, column: str | None, check: Check) -> None:
        if rows.any():
            self.faults.append(_Fault(rows.fill_null(False), column, check))

    def _times(
        self, column: str, spelling: str | None, instant: str, day: str, *, optional: bool
    ) -> None:
        raw = self.table.columns[column]
        times = read_times(raw, column, zone=self.layout.timezone, spelling=spelling)
        self.fields |= {instant: times.instant, day: times.day}
        self.zoned += [instant] if times.zoned else []
        unread = times.day.is_null()
        if optional and unread.any():
            unread &= ~as_text(raw, column).str.to_lowercase().is_in(BLANK_TIMES)
        self._fault(unread, column, checks.NO_DATE)

    def _scores(self, column: str) -> None:
        kind = self.layout.score_kind
        unit = "%" if kind == "percent" else ""
        raw = self.table.columns[column]
        scores = read_numbers(raw, column, unit=unit)
        if kind == "probability" and 0 < scores.null_count() < len(scores) / 2:
            # Among plain probabilities, a cell typed as 16.1% can mean only one thing.
            typed = (
                as_text(raw, column).str.extract(r"^(\d+(?:[.,]\d+)?) ?%$").str.replace(",", ".")
            )
            scores = scores.fill_null((typed + "e-2").cast(pl.Float64))
        self.fields["score"] = scores
        valid = scores.is_between(-HUGE, HUGE).fill_null(False)
        self._fault(~valid, column, checks.NO_SCORE)
        top = Scale(kind).top
        if top is None:
            return
        outside = valid & ~scores.is_between(0, top)
        if top == 1 and outside.any():
            finite = scores.filter(valid).to_numpy()
            above, below = (finite > 1).sum(), (finite < 0).sum()
            checks.check_not_percent(
                column, rows=len(finite), above=above, below=below, highest=finite.max()
            )
        self._fault(outside, column, checks.score_outside(top))

    def _amounts(self, amount: Amount) -> None:
        column, day = amount.column, self.fields.get("day")
        needed = None if day is None else day.is_between(amount.start, amount.end, closed="left")
        if column not in self.table.columns:
            if needed is None or needed.any():
                raise InputError(f"it has no column {column!r}, named as a cost or as the weight")
            return
        values = read_numbers(self.table.columns[column], column)
        self.fields[amount_field(column)] = values
        bad = ~values.is_between(-HUGE if amount.signed else 0, HUGE).fill_null(False)
        self._fault(bad if needed is None else bad & needed, column, checks.bad_amount(amount))

    def _labels(self, column: str) -> list[str]:
        labels = read_labels(self.table.columns[column], column, self.layout)
        self.fields |= {"label": labels.label, "label_code": labels.code}
        if self.layout.positives_need_time:
            undated = (labels.label == POSITIVE) & self.fields["known_at"].is_null()
            self._fault(undated, None, checks.UNDATED_POSITIVE)
        check = checks.unreadable_label(labels.values, self.layout)
        self._fault(labels.label == UNREADABLE, column, check)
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
        keeping = [number for number, fault in enumerate(self.faults) if fault.check.keeps_row]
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
            return rows.with_columns(reason=pl.lit(fault.check.reason))
        value = pl.lit(as_text(self.table.columns[fault.column].filter(fault.rows), fault.column))
        quoted = pl.concat_str(
            pl.lit(f"{fault.column} '"), value.str.head(40), pl.lit(f"' {fault.check.reason}")
        )
        empty = pl.lit(f"{fault.column} is empty")
        return rows.with_columns(reason=pl.when(value != "").then(quoted).otherwise(empty))

    def _check_mostly_right(self, bad: pl.DataFrame, total: int) -> None:
        counted = [number for number, fault in enumerate(self.faults) if fault.check.fix]
        bad = bad.filter(pl.col("fault").is_in(counted))
        if bad.is_empty():
            return
        commonest = bad.filter(pl.col("fault") == pl.col("fault").mode().min()).row(0, named=True)
        fault = self.faults[commonest["fault"]]
        # Rows still waiting for an outcome say nothing about whether the labels are readable.
        total = self.fields["label"].count() if fault.check.keeps_row else total
        every_row = bad.height >= total and not self.table.offset
        if every_row or checks.mostly_wrong(bad.height, total):
            raise InputError(
                f"{bad.height:,} of {max(total, bad.height):,} rows are wrong, such as line "
                f"{commonest['line']}: {commonest['reason']}. {fault.check.fix}"
            )
