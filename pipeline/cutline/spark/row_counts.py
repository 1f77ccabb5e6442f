"""Counting a source's good and bad rows by day, and leaving out the days that are mostly wrong."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from urllib.parse import unquote, urlsplit

import polars as pl
from pyspark.sql import DataFrame
from pyspark.sql import functions as f

from cutline.errors import InputError
from cutline.read.checks import HUGE, Breach, check_mostly_right, check_not_percent
from cutline.read.sources.file import file_name
from cutline.settings.columns import Layout
from cutline.spark.rows import LakeRows, Reader
from cutline.spark.session import fetch
from cutline.spark.span import EVERY_DAY, Span
from cutline.store.manifest import UNDATED, Census
from cutline.variables import written_name

_GROUP = ["period", "batch", "fault"]


@dataclass(frozen=True)
class Counted:
    """``rows`` are the good ones, and ``days`` counts them. ``census`` covers earlier runs too.

    ``examples`` has one bad row for each day and reason. ``modified`` is the newest file's day.
    """

    name: str
    span: Span
    rows: DataFrame
    days: dict[date, int]
    census: Census
    files: int
    rejected: int
    examples: pl.DataFrame
    refused: dict[date, InputError]
    modified: date | None


def count_rows(
    reader: Reader, span: Span, before: Census, folder: Path, *, whole_ids: bool
) -> Counted:
    """Apply the row rules to the span's rows. A day is judged as a file is on DuckDB."""
    layout, rows = reader.layout, reader.read(span, before.labels, whole_ids=whole_ids)
    counts, refused = _counts(rows, layout), {}
    for (day,), of_day in counts.filter(pl.col("period") != UNDATED).group_by("period"):
        try:
            _judge(rows, of_day, layout, complete=False)
        except InputError as error:
            refused[day] = error
    if refused and len(refused) == counts["period"].n_unique():
        raise refused[min(refused)]
    files = reader.files.join(counts, on="batch", how="semi")
    counts = counts.filter(~pl.col("period").is_in(list(refused)))
    _judge(rows, counts, layout, complete=span == EVERY_DAY)

    keeping = [number for number, rule in enumerate(rows.rules) if rule.keeps_row]
    good = rows.frame.where(f.col("fault").isNull() | f.col("fault").isin(keeping))
    if refused:
        good = good.where(f.col("period").isNull() | ~f.col("period").isin(*refused))
    if not layout.score:
        good = good.where(f.col("label").isNotNull())
    kept = counts.filter(pl.col("fault").is_null() | pl.col("fault").is_in(keeping))
    days, bad = _by_day(kept, "rows" if layout.score else "labelled"), counts.drop_nulls("fault")

    def unread(earlier: dict[date, int]) -> dict[date, int]:
        return {day: n for day, n in earlier.items() if day != UNDATED and day not in span}

    # The pieces of a refused day are left off, so that the next run takes them for new.
    pieces = {k: p for k, p in reader.changes.now.items() if not any(map(p.covers, refused))}
    rejected = unread(before.rejected) | _by_day(bad, "rows")
    return Counted(
        name=reader.source.name,
        span=span,
        rows=good.drop("period", "fault", "reason"),
        days=days,
        census=Census(unread(before.rows) | days, rejected, rows.label_values, pieces),
        files=files.height,
        rejected=int(bad["rows"].sum()),
        examples=_examples(bad.join(files, on="batch"), folder),
        refused=dict(sorted(refused.items())),
        modified=max(files["modified"].drop_nulls(), default=None),
    )


def _counts(rows: LakeRows, layout: Layout) -> pl.DataFrame:
    """A row for each day, file and fault, or no fault, with the first row that has it."""
    score = f.col("score") if layout.score else f.lit(0.0)
    score = f.when(score.between(-HUGE, HUGE), score)
    counts = fetch(
        rows.frame.groupBy(*_GROUP).agg(
            f.count("*").alias("rows"),
            f.count("label" if layout.has_labels else f.lit(None)).alias("labelled"),
            f.count(score).alias("scored"),
            f.count_if(score > 1).alias("above"),
            f.count_if(score < 0).alias("below"),
            f.max(score).alias("highest"),
        )
    )
    examples = counts.clear().select(*_GROUP, row=pl.lit(0), reason=pl.lit("")).clear()
    if counts["fault"].count():
        bad = rows.frame.where(f.col("fault").isNotNull()).groupBy(*_GROUP)
        firsts = bad.agg(f.min(f.struct("row", "reason")).alias("first"))
        examples = fetch(firsts.select(*_GROUP, "first.*"))
    counts = counts.join(examples, on=_GROUP, how="left", nulls_equal=True)
    return counts.with_columns(pl.col("period").fill_null(UNDATED)).sort(_GROUP)


def _judge(rows: LakeRows, counts: pl.DataFrame, layout: Layout, *, complete: bool) -> None:
    sums = counts.select(pl.col("rows", "labelled", "scored", "above", "below").sum())
    total, labelled, scored, above, below = sums.row(0)
    if layout.score and above and layout.score_kind == "probability":
        highest = max(counts["highest"].drop_nulls())
        check_not_percent(layout.score, rows=scored, above=above, below=below, highest=highest)
    firsts = counts.drop_nulls("fault").group_by("fault").agg(pl.sum("rows"), pl.first("reason"))
    breaches = [Breach(rows.rules[n], bad, why) for n, bad, why in firsts.sort("fault").rows()]
    check_mostly_right(breaches, rows=total, labelled=labelled, complete=complete)


def _by_day(counts: pl.DataFrame, column: str) -> dict[date, int]:
    sums = counts.group_by("period").agg(pl.col(column).sum()).filter(pl.col(column) > 0)
    return dict(sums.sort("period").iter_rows())


def _file_name(address: str, folder: Path) -> str:
    if address.startswith("file:"):
        return file_name(Path(unquote(urlsplit(address).path)), folder)
    return written_name(unquote(address)) or address


def _examples(bad: pl.DataFrame, folder: Path) -> pl.DataFrame:
    firsts = bad.sort("batch").unique(["period", "fault"], keep="first", maintain_order=True)
    names = [_file_name(file, folder) for file in firsts["file"]]
    return firsts.select(
        file=pl.Series(names, dtype=pl.String),
        line=pl.when(pl.col("modified").is_not_null()).then(pl.col("row") + 1).otherwise(0),
        reason="reason",
        day=pl.when(pl.col("period") != UNDATED).then("period"),
    )
