"""Counting a source's good and bad rows by day, and leaving out the days that are mostly wrong."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from urllib.parse import unquote, urlsplit

import polars as pl
from pyspark.sql import DataFrame
from pyspark.sql import functions as f

from cutline.core.scale import Scale
from cutline.errors import InputError
from cutline.read.checks import HUGE, Breach, check_mostly_right, check_not_percent
from cutline.read.formats import path_values
from cutline.read.sources.file import file_name
from cutline.read.table import plain
from cutline.settings.columns import Layout, Role
from cutline.spark.rows import LakeRows, Reader
from cutline.spark.session import fetch
from cutline.spark.source import columns_of
from cutline.spark.span import Span
from cutline.store.manifest import UNDATED, Census
from cutline.work import Work

# The ledger's batches count up from 1, so examples of a lake's bad rows are filed below 0.
_BATCHES: dict[Role, int] = {"scores": -1, "outcomes": -2}
_GROUP = ["period", "batch", "fault"]
_FILES_TO_LOOK_AT = 20


@dataclass(frozen=True)
class Counted:
    """``rows`` are the good ones, and ``days`` counts them. ``census`` covers earlier runs too."""

    name: str
    rows: DataFrame
    days: dict[date, int]
    census: Census
    files: int
    rejected: int
    refused: dict[date, InputError]
    modified: date | None


def count_rows(
    work: Work, role: Role, reader: Reader, span: Span, before: Census, *, whole_ids: bool
) -> Counted:
    layout = reader.layout
    rows = reader.read(span, before, whole_ids=whole_ids)
    counts = _counts(rows, layout)
    _check_label_column(reader, rows, counts)
    refused = _refused_days(rows, counts, layout)
    counts = counts.filter(~pl.col("period").is_in(list(refused)))
    _judge(rows, counts, layout, whole=span == Span())

    keeping = [number for number, check in enumerate(rows.checks) if check.keeps_row]
    good = rows.frame.where(f.col("fault").isNull() | f.col("fault").isin(keeping))
    if refused:
        good = good.where(f.col("period").isNull() | ~f.col("period").isin(*refused))
    if role == "outcomes":
        good = good.where(f.col("label").isNotNull())
    kept = counts.filter(pl.col("fault").is_null() | pl.col("fault").is_in(keeping))
    days = _by_day(kept, "rows" if role == "scores" else "labelled")
    bad = counts.drop_nulls("fault")
    examples = bad.sort("batch").unique(["period", "fault"], keep="first", maintain_order=True)
    _store_examples(work, role, span, examples.join(rows.files, on="batch", how="left"))

    def outside(earlier: dict[date, int]) -> dict[date, int]:
        return {
            d: n for d, n in earlier.items() if d != UNDATED and not span.first <= d <= span.last
        }

    census = Census(
        rows=outside(before.rows) | days,
        rejected=outside(before.rejected) | _by_day(bad, "rows"),
        refused=[*outside(dict.fromkeys(before.refused, 0)), *refused],
        labels=rows.label_values,
        lag=max([before.lag, *counts["lag"].drop_nulls()]),
    )
    return Counted(
        name=reader.source.name,
        rows=good.drop("period", "lag", "fault", "reason"),
        days=days,
        census=census,
        files=rows.files.height,
        rejected=int(bad["rows"].sum()),
        refused=refused,
        modified=max(rows.files["modified"].drop_nulls(), default=None),
    )


def _counts(rows: LakeRows, layout: Layout) -> pl.DataFrame:
    """A row for each day, file and fault, or no fault, with the first row that has it."""
    score = f.col("score") if layout.score else f.lit(0.0)
    score = f.when(score.between(-HUGE, HUGE), score)
    counts = fetch(
        rows.frame.groupBy(*_GROUP).agg(
            f.count("*").alias("rows"),
            f.count("label" if layout.has_labels else f.lit(None)).alias("labelled"),
            f.max("lag").alias("lag"),
            f.count(score).alias("scored"),
            f.count_if(score > 1).alias("above"),
            f.count_if(score < 0).alias("below"),
            f.max(score).alias("highest"),
        )
    )
    bad = rows.frame.where(f.col("fault").isNotNull() & f.lit(counts["fault"].count() > 0))
    firsts = bad.groupBy(*_GROUP).agg(f.min(f.struct("row", "reason")).alias("first"))
    examples = fetch(firsts.select(*_GROUP, "first.*"))
    counts = counts.join(examples, on=_GROUP, how="left", nulls_equal=True)
    return counts.with_columns(pl.col("period").fill_null(UNDATED)).sort("period", "fault")


def _check_label_column(reader: Reader, rows: LakeRows, counts: pl.DataFrame) -> None:
    """Spark reads a column that a file lacks as blank, which for labels could mean negative."""
    label = reader.layout.label
    if not (label and reader.source.is_path):
        return
    blank = counts.filter(pl.col("labelled").sum().over("batch") == 0).unique("period")
    for file in blank.join(rows.files, on="batch")["file"].unique().sort().head(_FILES_TO_LOOK_AT):
        names = [*columns_of(reader.spark.session, file), *path_values(file)]
        if plain(label) not in map(plain, names):
            raise InputError(
                f"{unquote(file)} has no column {label!r}. Rename it, or move the file"
            )


def _refused_days(rows: LakeRows, counts: pl.DataFrame, layout: Layout) -> dict[date, InputError]:
    """A lake's day is judged as a file is."""
    errors = {}
    for (day,), of_day in counts.filter(pl.col("period") != UNDATED).group_by("period"):
        try:
            _judge(rows, of_day, layout, whole=False)
        except InputError as error:
            errors[day] = error
    if errors and len(errors) == counts["period"].n_unique():
        raise errors[min(errors)]
    return dict(sorted(errors.items()))


def _judge(rows: LakeRows, counts: pl.DataFrame, layout: Layout, *, whole: bool) -> None:
    sums = counts.select(pl.col("rows", "labelled", "scored", "above", "below").sum())
    total, labelled, scored, above, below = sums.row(0)
    if layout.score and above and Scale(layout.score_kind).top == 1:
        highest = max(counts["highest"].drop_nulls())
        check_not_percent(layout.score, rows=scored, above=above, below=below, highest=highest)
    firsts = counts.drop_nulls("fault").group_by("fault").agg(pl.sum("rows"), pl.first("reason"))
    breaches = [Breach(rows.checks[n], bad, why) for n, bad, why in firsts.sort("fault").rows()]
    check_mostly_right(breaches, rows=total, labelled=labelled, complete=whole)


def _by_day(counts: pl.DataFrame, column: str) -> dict[date, int]:
    sums = counts.group_by("period").agg(pl.col(column).sum()).filter(pl.col(column) > 0)
    return dict(sums.sort("period").iter_rows())


def _store_examples(work: Work, role: Role, span: Span, bad: pl.DataFrame) -> None:
    where = {"model": work.name, "batch": _BATCHES[role]}
    work.database.run(
        "DELETE FROM rejected_rows WHERE model = $model AND batch = $batch "
        "AND (day IS NULL OR day BETWEEN $first AND $last)",
        first=span.first,
        last=span.last,
        **where,
    )
    examples = [
        {
            "file": _file_name(row["file"], work.settings.folder),
            "line": row["row"] + 1 if row["modified"] else 0,
            "reason": row["reason"],
            "day": None if row["period"] == UNDATED else row["period"],
        }
        for row in bad.iter_rows(named=True)
    ]
    work.database.insert_rows("rejected_rows", examples, run=work.run, **where)


def _file_name(address: str, folder: Path) -> str:
    local = address.startswith("file:")
    return file_name(Path(unquote(urlsplit(address).path)), folder) if local else address
