"""A lake's rows in the shape of the ledger's, as a query that Spark has yet to run."""

from dataclasses import dataclass, field, replace
from datetime import timedelta

import polars as pl
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as f

from cutline.core.scale import Scale
from cutline.errors import InputError
from cutline.read import checks
from cutline.read.checks import HUGE, Check
from cutline.read.formats import TIME_NAME, path_values, supplied_by_path
from cutline.read.labels import MAX_LABELS, POSITIVE, UNREADABLE, meanings_of, read_labels
from cutline.read.table import find_columns, plain
from cutline.read.times import BLANK_TIMES, EARLIEST, LATEST
from cutline.read.values import MAX_SEGMENTS, read_segments
from cutline.settings.columns import Layout, amount_field, segment_field
from cutline.spark.session import Spark, fetch
from cutline.spark.source import Opened
from cutline.spark.span import Span
from cutline.spark.values import Raw
from cutline.store.manifest import Census

_NO_DATE = replace(checks.NO_DATE, fix="Spark needs dates, timestamps, ISO text or epoch numbers")


@dataclass(frozen=True)
class LakeRows:
    """Besides the ledger's fields, ``frame`` has ``period``, the day a row is counted under,
    ``lag``, and for a bad row ``reason`` and ``fault``, which indexes ``checks``.

    ``files`` has each ``batch`` with its ``file`` and when that was ``modified``.
    """

    frame: DataFrame
    checks: list[Check]
    label_values: list[str]
    files: pl.DataFrame


@dataclass
class Reader:
    spark: Spark
    source: Opened
    layout: Layout
    _fields: dict[str, Column] = field(default_factory=dict)
    _faults: list[tuple[Column, Column, Check]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._rows = self.source.rows
        self._own = {
            name: Raw(name, self._rows[f"`{name.replace('`', '``')}`"], kind)
            for name, kind in self._rows.dtypes
        }
        keys = path_values(self.source.example)
        partitions = {plain(name): raw for name, raw in self._own.items() if plain(name) in keys}
        self._partition_day = _day_of(partitions)
        in_files = [name for name in self._own if plain(name) not in partitions]
        time, self.columns = self.layout.time, {}
        dated_by_path = time in supplied_by_path(keys, in_files, self.layout)
        if time and dated_by_path and self._partition_day is not None:
            self.columns[time] = Raw(time, self._partition_day, "date")
        names = list(self._own)
        for column, place in find_columns(names, self.layout, self.columns).items():
            self.columns.setdefault(column, replace(self._own[names[place]], name=column))
        if missing := [column for column in self.layout.optional if column not in self.columns]:
            raise InputError(f"it has no column {missing[0]!r}, named as a segment, cost or weight")

    @property
    def whole_ids(self) -> bool:
        return [self.columns[column].is_whole for column in self.layout.id] == [True]

    def read(self, span: Span, before: Census, *, whole_ids: bool) -> LakeRows:
        layout = self.layout
        period = self._narrow(span, before.lag)
        files = self._number_files()
        if layout.id:
            self._ids(whole_ids)
        if layout.time:
            self._times(layout.time, "instant", "day", optional=False)
        if layout.score:
            self._scores(self.columns[layout.score])
        self._amounts()
        if layout.known_at:
            self._times(layout.known_at, "known_at", "known_on", optional=True)
        label_values = (
            self._labels(self.columns[layout.label], before.labels) if layout.label else []
        )
        if layout.all_positive:
            self._fields["label"] = f.lit(POSITIVE)
        for column in layout.segments:
            self._segments(self.columns[column])
        if not self.source.has_files:
            # Rows have no order, so any fixed one will do. Among outcomes, a positive wins.
            content = f.xxhash64(*self._fields.values())
            self._fields["row"] = content if layout.score else self._fields["label"].cast("bigint")
        fault, reason = f.lit(None).cast("int"), f.lit(None).cast("string")
        for number, (rows, why, _) in reversed(list(enumerate(self._faults))):
            fault, reason = (
                f.when(rows, number).otherwise(fault),
                f.when(rows, why).otherwise(reason),
            )
        lag = f.lit(0) if self._partition_day is None else f.datediff(period, self._partition_day)
        columns = self._fields | {"period": period, "lag": lag, "fault": fault, "reason": reason}
        frame = self._rows.select(*(column.alias(name) for name, column in columns.items()))
        return LakeRows(frame, [check for *_, check in self._faults], label_values, files)

    def _narrow(self, span: Span, lag: int) -> Column:
        """Keep the span's rows and those with no day. Returns each row's day."""
        name, period = self.layout.time or self.layout.known_at, f.lit(None).cast("date")
        if name is None:
            return period
        time, partition = self.columns[name], self._partition_day
        period = f.coalesce(time.instant.cast("date"), period if partition is None else partition)
        tests = [] if span == Span() else [period.isNull() | period.between(span.first, span.last)]
        if span.first > EARLIEST:
            tests.append(time.not_between(EARLIEST, span.first - timedelta(1)))
        if span.last < LATEST:
            tests.append(time.not_between(span.last + timedelta(1), LATEST))
        if span.first > EARLIEST and partition is not None:
            # A later partition may hold late rows of any day, so there is no upper bound.
            tests.append(partition.isNull() | (partition >= span.first - timedelta(lag + 1)))
        for test in tests:
            self._rows = self._rows.where(test)
        return period

    def _number_files(self) -> pl.DataFrame:
        """Where rows conflict, the later file wins, and then the later row."""
        if not self.source.has_files:
            self._fields["batch"] = f.lit(0)
            return pl.DataFrame({"batch": [0], "file": [self.source.name]}).with_columns(
                modified=pl.lit(None, pl.Date)
            )
        path, time = f.col("_metadata.file_path"), f.col("_metadata.file_modification_time")
        found = self._rows.select(path.alias("file"), time.alias("time")).distinct()
        files = fetch(found.withColumn("modified", f.to_date("time")))
        files = files.sort("time", "file").with_row_index("batch").drop("time")
        numbers = self.spark.send(files.select(cutline_batch="batch", cutline_file="file"))
        self._rows = self._rows.withColumns(
            {"cutline_file": path, "cutline_row": f.col("_metadata.row_index")}
        ).join(numbers, "cutline_file", "left")
        self._fields |= {"batch": f.col("cutline_batch"), "row": f.col("cutline_row")}
        return files

    def _fault(self, rows: Column, raw: Raw | None, check: Check) -> None:
        reason = f.lit(check.reason)
        if raw:
            quoted = [f.lit(f"{raw.name} '"), f.substring(raw.text, 1, 40), f.lit("' "), reason]
            reason = f.when(raw.text != "", f.concat(*quoted)).otherwise(f"{raw.name} is empty")
        self._faults.append((rows, reason, check))

    def _ids(self, whole: bool) -> None:
        first, *others = (self.columns[column] for column in self.layout.id)
        ids = first.column.cast("bigint") if whole else first.id_text
        for raw in others:
            ids = f.concat(ids, f.lit("\x1f"), raw.id_text)
        self._fields["id"] = ids
        self._fault(ids.isNull(), None, checks.NO_ID)

    def _times(self, column: str, instant: str, day: str, *, optional: bool) -> None:
        raw = self.columns[column]
        self._fields |= {instant: raw.instant, day: raw.instant.cast("date")}
        unread = raw.instant.isNull()
        self._fault(
            unread & ~f.lower(raw.text).isin(BLANK_TIMES) if optional else unread, raw, _NO_DATE
        )

    def _scores(self, raw: Raw) -> None:
        self._fields["score"] = raw.number
        self._fault(_outside(raw.number, -HUGE, HUGE), raw, checks.NO_SCORE)
        if top := Scale(self.layout.score_kind).top:
            self._fault(_outside(raw.number, 0, top), raw, checks.score_outside(top))

    def _amounts(self) -> None:
        for amount in self.layout.amounts:
            raw, day = self.columns[amount.column], self._fields["day"]
            self._fields[amount_field(amount.column)] = raw.number
            needed = (day >= max(amount.start, EARLIEST)) & (day < amount.end)
            bad = _outside(raw.number, -HUGE if amount.signed else 0, HUGE)
            self._fault(bad & needed, raw, checks.bad_amount(amount))

    def _labels(self, raw: Raw, seen: list[str]) -> list[str]:
        distinct = self._distinct(raw, MAX_LABELS)
        labels = read_labels(distinct["value"], raw.name, self.layout)
        values = sorted({*labels.values, *seen})
        meanings = meanings_of(values, self.layout)
        label = f.lit(None).cast("int")
        for meaning in {*meanings.values()} - {None}:
            codes = [code for code, value in enumerate(labels.values) if meanings[value] == meaning]
            texts = distinct["text"].filter(labels.code.is_in(codes)).to_list()
            label = f.when(raw.column.cast("string").isin(texts), meaning).otherwise(label)
        self._fields["label"] = label
        if self.layout.positives_need_time:
            undated = (label == POSITIVE) & self._fields["known_at"].isNull()
            self._fault(undated, None, checks.UNDATED_POSITIVE)
        self._fault(label == UNREADABLE, raw, checks.unreadable_label(values, self.layout))
        return values

    def _segments(self, raw: Raw) -> None:
        distinct = self._distinct(raw, MAX_SEGMENTS)
        names, _ = read_segments(distinct["value"], raw.name)
        text = raw.column.cast("string")
        pairs = zip(distinct["text"], names, strict=True)
        renamed = [f.lit(each) for pair in pairs if pair[0] != pair[1] for each in pair]
        known = [f.try_element_at(f.create_map(renamed), text)] if renamed else []
        self._fields[segment_field(raw.name)] = f.coalesce(*known, text, f.lit(""))

    def _distinct(self, raw: Raw, most: int) -> pl.DataFrame:
        """Each ``value`` and Spark's ``text`` for it. ``reading`` then says what these few mean."""
        values = self._rows.where(raw.column.isNotNull()).select(raw.column.alias("value"))
        text = f.col("value").cast("string")
        return fetch(values.distinct().limit(most + 1).withColumn("text", text))


def _outside(number: Column, low: float, high: float) -> Column:
    return number.isNull() | ~number.between(float(low), float(high))


def _day_of(partitions: dict[str, Raw]) -> Column | None:
    if {"year", "month", "day"} <= partitions.keys():
        parts = (partitions[name].text for name in ("year", "month", "day"))
        return f.concat_ws("-", *parts).try_cast("date")
    dated = (raw for name, raw in partitions.items() if TIME_NAME.search(name))
    return next((raw.instant.cast("date") for raw in dated), None)
