"""A lake's source: what has changed in it, and its rows as a query that Spark has yet to run."""

import hashlib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from datetime import date

import polars as pl
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as f

from cutline.errors import InputError
from cutline.read.checks import QUOTED_LENGTH, Rule, row_rules
from cutline.read.formats import TIME_NAME, path_values, supplied_by_path
from cutline.read.labels import MAX_LABELS, POSITIVE, meanings_of, read_labels
from cutline.read.table import find_columns, plain
from cutline.read.times import BLANK_TIMES, EARLIEST, LATEST
from cutline.read.values import MAX_SEGMENTS, read_ids, read_segments
from cutline.settings.columns import Amount, Layout, amount_field, segment_field
from cutline.settings.formula import evaluate
from cutline.spark.session import Spark, fetch
from cutline.spark.source import FILE, Opened
from cutline.spark.span import EVERY_DAY, Changes, Span
from cutline.spark.values import Raw
from cutline.store.manifest import Piece

_DATE_FIX = "Spark needs dates, timestamps, ISO text or epoch numbers"
_NO_ROWS = Piece(LATEST, EARLIEST, undated=False)


@dataclass(frozen=True)
class LakeRows:
    """Besides the ledger's fields, ``frame`` has ``period``, the day a row is counted under, and
    for a bad row its ``reason`` and its ``fault``, which indexes ``rules``.
    """

    frame: DataFrame
    rules: list[Rule]
    label_values: list[str]


class Reader:
    """One source under one layout. ``changes`` compares it with the pieces it had ``before``."""

    def __init__(
        self, spark: Spark, source: Opened, layout: Layout, before: Mapping[str, Piece]
    ) -> None:
        self.spark, self.source, self.layout = spark, source, layout
        self.columns, self._period = _columns(source, layout)
        if source.files is None:
            self.changes = self._survey_days(before)
            whole = {"batch": [0], "file": source.name, "modified": None}
            self.files = pl.DataFrame(whole).with_columns(
                key=pl.lit(min(self.changes.new, default=""))
            )
            return
        # Where rows conflict, the later file wins, and then the later row.
        files = source.files.sort("time", "file").with_row_index("batch").cast({"batch": pl.Int64})
        keys = [_digest(*stamp) for stamp in files.select("name", "size", "time").rows()]
        self.files = files.with_columns(key=pl.Series(keys))
        self.changes = self._survey_files(self.files, before)

    @property
    def whole_ids(self) -> bool:
        return [self.columns[column].is_whole for column in self.layout.id] == [True]

    def _survey_files(self, files: pl.DataFrame, before: Mapping[str, Piece]) -> Changes:
        """Only new and changed files are opened, to learn which days they hold."""
        now = {key: before.get(key, _NO_ROWS) for key in files["key"]}
        if not (new := now.keys() - before.keys()):
            return Changes(now, before, frozenset())
        # Spark reads a column that a file lacks as blank, which for a label could mean negative.
        named = (self.columns[name] for name in (self.layout.label, self.layout.known_at) if name)
        watched = [raw for raw in named if raw.stored_as]
        grouped = self._pieces(new).groupBy(f.col(FILE).alias("file"), self._period.alias("day"))
        filled = (f.count(raw.column).alias(f"filled {n}") for n, raw in enumerate(watched))
        found = fetch(grouped.agg(f.count("*"), *filled)).join(files, on="file")
        for number, raw in enumerate(watched):
            blank = found.filter(pl.sum(f"filled {number}").over("file") == 0)["file"].unique()
            if len(blank) and (file := self.source.file_without(raw.stored_as, list(blank))):
                raise InputError(f"{file} has no column {raw.name!r}. Rename it, or move the file")
        for key, days in found.group_by("key").agg("day").rows():
            now[key] = _piece(days)
        return Changes(now, before, frozenset(found["day"].drop_nulls()))

    def _survey_days(self, before: Mapping[str, Piece]) -> Changes:
        """With no files to list, a checksum of each day's rows shows which days have changed."""
        content = f.xxhash64(*(raw.column for raw in self.columns.values())).cast("decimal(20)")
        sums = fetch(self.source.rows.groupBy(self._period).agg(f.sum(content))).rows()
        days = {_digest(day, checksum): day for day, checksum in sums}
        new = frozenset(day for key, day in days.items() if day and key not in before)
        return Changes({key: _piece([day]) for key, day in days.items()}, before, new)

    def _pieces(self, keys: Collection[str]) -> DataFrame:
        """The rows of these pieces. Spark opens no other file."""
        rows = self.source.rows
        if self.source.files is None:
            pieces = self.changes.now
            days = [pieces[key].first for key in keys if not pieces[key].undated]
            undated = self._period.isNull() & f.lit(len(days) < len(keys))
            return rows.where(self._period.isin(days) | undated)
        if len(keys) == self.files.height:
            return rows
        # As one text, since Python would send Spark a list's values one by one.
        names = self.files.filter(pl.col("key").is_in(list(keys)))["file"]
        listed = ", ".join(f'"{name}"' for name in ["", *names])
        return rows.where(f"{FILE} IN ({listed})")

    def _within(self, span: Span) -> DataFrame:
        """The span's rows, and those with no day."""
        rows, period = self.source.rows, self._period
        if span == EVERY_DAY:
            return rows
        if self.source.files is not None:
            rows = self._pieces([key for key, each in self.changes.now.items() if span.needs(each)])
        elif name := self.layout.time or self.layout.known_at:
            rows = rows.where(self.columns[name].may_be_from(span.start))
        dated = period.between(span.first, span.last) | period.isin(list(span.earlier))
        return rows.where(period.isNull() | dated)

    def days_of(self, outcomes: Reader, known: Span, *, whole_ids: bool) -> list[date]:
        """The days of the scores that new outcomes belong to, where ``known`` has none for them."""
        mine, theirs = (each._ids(whole_ids).alias("id") for each in (self, outcomes))
        new = outcomes._pieces(outcomes.changes.new).select(theirs)
        unmatched = new.join(self._within(known).select(mine), "id", "anti")
        if unmatched.isEmpty():
            return []
        scored = self.source.rows.select(mine, self._period.alias("day"))
        days = scored.join(unmatched, "id", "semi").select("day").distinct()
        return fetch(days)["day"].drop_nulls().to_list()

    def read(self, span: Span, labels_seen: list[str], *, whole_ids: bool) -> LakeRows:
        """Decode the span's rows, and mark those that break a row rule."""
        layout, columns, rows = self.layout, self.columns, self._within(span)
        fields, labels = {}, list[str]()
        if layout.id:
            for raw in (columns[name] for name in layout.id if columns[name].is_fractional):
                largest = rows.where(~f.isnan(raw.column)).select(f.max(f.abs(raw.column)))
                read_ids([(raw.name, fetch(largest).to_series())])  # Refuses rounded ids.
            fields["id"] = self._ids(whole_ids)
        if layout.time:
            instant = columns[layout.time].instant
            fields |= {"instant": instant, "day": instant.cast("date")}
        if layout.score:
            raw_score = columns.get(layout.score)
            fields["score"] = raw_score.score(layout.score_kind) if raw_score else _blank()
        fields |= {amount_field(each.column): self._amount(each) for each in layout.amounts}
        if layout.known_at:
            raw = columns[layout.known_at]
            fields |= {"known_at": raw.instant, "known_on": raw.instant.cast("date")}
            fields["known_at_written"] = ~f.lower(raw.text).isin(BLANK_TIMES)
        if layout.label:
            fields["label"], labels = _labels(rows, columns[layout.label], layout, labels_seen)
        if layout.all_positive:
            fields["label"] = f.lit(POSITIVE)
        fields |= {segment_field(name): _segments(rows, columns[name]) for name in layout.segments}
        if self.source.files is None:
            # Rows have no order, so any fixed one will do. Among outcomes, a positive wins.
            row = f.xxhash64(*fields.values()) if layout.score else fields["label"].cast("bigint")
            fields |= {"batch": f.lit(0).cast("bigint"), "row": row}
        else:
            batches = self.spark.send(self.files.select(cutline_batch="batch", cutline_file="file"))
            places = {"cutline_file": f.col(FILE), "cutline_row": f.col("_metadata.row_index")}
            rows = rows.withColumns(places).join(batches, "cutline_file")
            fields |= {"batch": f.col("cutline_batch"), "row": f.col("cutline_row")}
        rules = [r for r in row_rules(layout, tuple(labels), _DATE_FIX) if r.field in fields]
        fields |= {"period": self._period, "reason": f.array(*map(self._reason, rules))}
        cases = " ".join(f"WHEN {rule.broken} THEN {number}" for number, rule in enumerate(rules))
        frame = rows.select(*(column.alias(name) for name, column in fields.items()))
        frame = frame.withColumn("fault", f.expr(f"CASE {cases} END")).drop("known_at_written")
        return LakeRows(frame.withColumn("reason", f.get("reason", "fault")), rules, labels)

    def _amount(self, amount: Amount) -> Column:
        operations = {"/": f.try_divide, "min": _whole(f.least), "max": _whole(f.greatest)}
        if amount.score_kind and amount.column in self.columns:
            return self.columns[amount.column].score(amount.score_kind)
        if amount.score_kind and not amount.operands:
            return _blank()
        formula = amount.formula(self.columns)
        found: Column = evaluate(formula, lambda name: self.columns[name].number, f.lit, operations)
        return found

    def _ids(self, whole: bool) -> Column:
        first, *others = (self.columns[column] for column in self.layout.id)
        ids = first.column.cast("bigint") if whole else first.id_text
        for raw in others:
            ids = f.concat(ids, f.lit("\x1f"), raw.id_text)
        return ids

    def _reason(self, rule: Rule) -> Column:
        if rule.column not in self.columns:
            return f.lit(f"{rule.column or ''} {rule.reason}".lstrip())
        text = self.columns[rule.column].text
        start = f.substring(text, 1, QUOTED_LENGTH)
        quoted = f.concat(f.lit(f"{rule.column} '"), start, f.lit(f"' {rule.reason}"))
        return f.when(text != "", quoted).otherwise(f"{rule.column} is empty")


def _blank() -> Column:
    return f.lit(None).cast("double")


def _whole(pick: Callable[..., Column]) -> Callable[[Column, Column], Column]:
    """Spark's least and greatest pass over a blank, which would hide a bad row."""
    return lambda left, right: f.when(
        ~f.isnan(left + right), pick(left, right) + 0 * (left + right)
    )


def _columns(source: Opened, layout: Layout) -> tuple[dict[str, Raw], Column]:
    """The wanted columns by the names that the settings give them, and each row's day."""
    rows, keys = source.rows, path_values(source.example)
    own = [
        Raw(
            name,
            rows[f"`{name.replace('`', '``')}`"],
            kind,
            stored_as="" if plain(name) in keys else name,
            is_iso=plain(name) in source.iso_keys,
        )
        for name, kind in rows.dtypes
    ]
    partition_day = _day_of({plain(raw.name): raw for raw in own if not raw.stored_as})
    supplied = supplied_by_path(keys, [raw.name for raw in own if raw.stored_as], layout)
    columns = {}
    if layout.time and layout.time in supplied and partition_day is not None:
        columns[layout.time] = Raw(layout.time, partition_day, "date", "")
    for column, place in find_columns(rows.columns, layout, columns).items():
        columns.setdefault(column, replace(own[place], name=column))
    if missing := [column for column in layout.segments if column not in columns]:
        raise InputError(f"it has no column {missing[0]!r}, named as a segment or as the decision")
    for amount in (each for each in layout.amounts if each.operands or not each.score_kind):
        amount.formula(columns)  # Refuses a cost that these columns cannot give.
    if not (time := layout.time or layout.known_at):
        return columns, f.lit(None).cast("date")
    day = columns[time].instant.cast("date")
    return columns, day if partition_day is None else f.coalesce(day, partition_day)


def _day_of(partitions: dict[str, Raw]) -> Column | None:
    if {"year", "month", "day"} <= partitions.keys():
        parts = (partitions[name].text for name in ("year", "month", "day"))
        return f.concat_ws("-", *parts).try_cast("date")
    dated = (raw for name, raw in partitions.items() if TIME_NAME.search(name))
    return next((raw.instant.cast("date") for raw in dated), None)


def _labels(rows: DataFrame, raw: Raw, layout: Layout, seen: list[str]) -> tuple[Column, list[str]]:
    distinct = _distinct(rows, raw, MAX_LABELS)
    labels = read_labels(distinct["value"], raw.name, layout)
    values = sorted({*labels.values, *seen})
    meanings = meanings_of(values, layout)
    pairs = zip(distinct["text"], (meanings[labels.values[n]] for n in labels.code), strict=True)
    return raw.replaced(dict(pairs)).cast("int"), values


def _segments(rows: DataFrame, raw: Raw) -> Column:
    distinct = _distinct(rows, raw, MAX_SEGMENTS)
    names, _ = read_segments(distinct["value"], raw.name)
    renamed = {old: new for old, new in zip(distinct["text"], names, strict=True) if old != new}
    return f.coalesce(raw.replaced(renamed), raw.column.cast("string"), f.lit(""))


def _distinct(rows: DataFrame, raw: Raw, most: int) -> pl.DataFrame:
    """Each ``value`` and Spark's ``text`` for it, so that ``read`` can say what these few mean."""
    values = rows.where(raw.column.isNotNull()).select(raw.column.alias("value"))
    text = f.col("value").cast("string")
    return fetch(values.distinct().limit(most + 1).withColumn("text", text))


def _piece(days: list[date | None]) -> Piece:
    dated = [day for day in days if day]
    return Piece(min(dated, default=LATEST), max(dated, default=EARLIEST), None in days)


def _digest(*facts: object) -> str:
    return hashlib.sha256(" ".join(map(str, facts)).encode()).hexdigest()[:16]
