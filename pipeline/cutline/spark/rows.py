"""A lake's rows in the shape of the ledger's, as a query that Spark has yet to run."""

from dataclasses import dataclass, field, replace
from datetime import timedelta

import polars as pl
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as f

from cutline.errors import InputError
from cutline.read.checks import QUOTED_LENGTH, Rule, row_rules
from cutline.read.formats import TIME_NAME, path_values, supplied_by_path
from cutline.read.labels import MAX_LABELS, POSITIVE, meanings_of, read_labels
from cutline.read.table import find_columns, plain
from cutline.read.times import BLANK_TIMES, EARLIEST, LATEST
from cutline.read.values import MAX_SEGMENTS, read_segments
from cutline.settings.columns import Layout, amount_field, segment_field
from cutline.spark.session import Spark, fetch
from cutline.spark.source import Opened
from cutline.spark.span import Span
from cutline.spark.values import Raw
from cutline.store.manifest import Census

_DATE_FIX = "Spark needs dates, timestamps, ISO text or epoch numbers"


@dataclass(frozen=True)
class LakeRows:
    """Besides the ledger's fields, ``frame`` has ``period``, the day a row is counted under,
    ``lag``, and for a bad row ``reason`` and ``fault``, which indexes ``checks``.

    ``files`` has each ``batch`` with its ``file`` and when that was ``modified``.
    """

    frame: DataFrame
    checks: list[Rule]
    label_values: list[str]
    files: pl.DataFrame


@dataclass
class Reader:
    spark: Spark
    source: Opened
    layout: Layout
    _fields: dict[str, Column] = field(default_factory=dict)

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
            self._times(layout.time, "instant", "day")
        if layout.score:
            self._fields["score"] = self.columns[layout.score].number
        for amount in layout.amounts:
            self._fields[amount_field(amount.column)] = self.columns[amount.column].number
        if layout.known_at:
            self._times(layout.known_at, "known_at", "known_on")
            written = f.lower(self.columns[layout.known_at].text)
            self._fields["known_at_written"] = ~written.isin(BLANK_TIMES)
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
        every = row_rules(layout, tuple(label_values), _DATE_FIX)
        rules = [rule for rule in every if rule.field in self._fields]
        lag = f.lit(0) if self._partition_day is None else f.datediff(period, self._partition_day)
        reasons = f.array(*map(self._reason, rules))
        columns = self._fields | {"period": period, "lag": lag, "reason": reasons}
        frame = self._rows.select(*(column.alias(name) for name, column in columns.items()))
        cases = " ".join(f"WHEN {rule.broken} THEN {n}" for n, rule in enumerate(rules))
        frame = frame.withColumn("fault", f.expr(f"CASE {cases} END"))
        frame = frame.withColumn("reason", f.get("reason", "fault")).drop("known_at_written")
        return LakeRows(frame, rules, label_values, files)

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

    def _reason(self, rule: Rule) -> Column:
        if not rule.column:
            return f.lit(rule.reason)
        text = self.columns[rule.column].text
        start = f.substring(text, 1, QUOTED_LENGTH)
        quoted = f.concat(f.lit(f"{rule.column} '"), start, f.lit(f"' {rule.reason}"))
        return f.when(text != "", quoted).otherwise(f"{rule.column} is empty")

    def _ids(self, whole: bool) -> None:
        first, *others = (self.columns[column] for column in self.layout.id)
        ids = first.column.cast("bigint") if whole else first.id_text
        for raw in others:
            ids = f.concat(ids, f.lit("\x1f"), raw.id_text)
        self._fields["id"] = ids

    def _times(self, column: str, instant: str, day: str) -> None:
        raw = self.columns[column]
        self._fields |= {instant: raw.instant, day: raw.instant.cast("date")}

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


def _day_of(partitions: dict[str, Raw]) -> Column | None:
    if {"year", "month", "day"} <= partitions.keys():
        parts = (partitions[name].text for name in ("year", "month", "day"))
        return f.concat_ws("-", *parts).try_cast("date")
    dated = (raw for name, raw in partitions.items() if TIME_NAME.search(name))
    return next((raw.instant.cast("date") for raw in dated), None)
