"""What a new file means for the rows already in the ledger."""

import polars as pl

from cutline.errors import CutlineError, InputError
from cutline.store.ledger import Ledger
from cutline.store.manifest import Batch, Part
from cutline.text.format import count

_BOOKKEEPING = ("row", "batch", "seen", "label_code")

# A day this large that agrees score for score is no coincidence.
_CONVINCING_ROWS = 10


def refuse_repeated_days(ledger: Ledger, part: Part, others: list[Batch]) -> None:
    """With no id, a file that repeats whole days of another would count them twice."""
    for other in others:
        if other.part is None:
            continue
        theirs = other.part.days
        shared = {day: min(rows, theirs[day]) for day, rows in part.days.items() if day in theirs}
        if not any(part.days[day] == theirs[day] for day in shared):
            continue
        prints = [_fingerprints(ledger.read(each)) for each in (part, other.part)]
        same = prints[0].join(prints[1], on=prints[0].columns)
        rows = same["rows"].to_list()
        if rows and (max(rows) >= _CONVINCING_ROWS or 2 * sum(rows) >= sum(shared.values())):
            raise InputError(
                f"it repeats {count(len(rows), 'whole day')} of {other.paths[0]}, score for "
                "score. Set id to the column that tells rows apart, so that a repeated row "
                "replaces the earlier one, or keep writing such exports to the same name"
            )


def _fingerprints(rows: pl.DataFrame) -> pl.DataFrame:
    segments = sorted(name for name in rows.columns if name.startswith("segment_"))
    digest = pl.struct("instant", "score", *segments).hash() // 2**32
    return rows.group_by("day").agg(rows=pl.len(), digest=digest.sum())


def supersede(ledger: Ledger, new: Batch, versions: list[Batch]) -> None:
    """Take out of a rewritten file's earlier versions the rows that the new one stands for.

    With no id, those are the rows in the time range it now covers. With one, only exact repeats
    go, which changes no result but keeps a growing export from filling the store.
    """
    if new.part is None:
        return
    part, has_id = new.part, new.part.lowest_id is not None
    if has_id:
        earlier = [old for old in versions[-1:] if old.part and old.part.may_share_ids(part)]
    else:
        first, last = min(part.days), max(part.days)
        earlier = [
            old
            for old in versions
            if old.part and min(old.part.days) <= last and first <= max(old.part.days)
        ]
    if not earlier:
        return
    rows = dated = ledger.read(part)
    for old in earlier:
        assert old.part
        old_rows = ledger.read(old.part)
        if has_id and old.part.text_ids != part.text_ids:
            continue
        dated = with_first_sighting(dated, old_rows)
        if has_id:
            content = [name for name in rows.columns if name not in _BOOKKEEPING]
            kept = old_rows.join(rows, on=content, how="anti", nulls_equal=True)
        else:
            kept = old_rows.filter(~_covered(old_rows["instant"], rows["instant"]))
        ledger.keep_only(old, kept)
    if "seen" in rows.columns and not dated["seen"].equals(rows["seen"]):
        new.part = ledger.write(dated)


def _covered(old: pl.Series, new: pl.Series) -> pl.Series:
    """The old times that the new version stands for: all in its range.

    But a few late rows in a later window must not stretch that range over the days between.
    """
    covered = old.is_between(new.min(), new.max())
    overlapping = int((new <= old.max()).sum())
    if 2 * overlapping < min(len(new), int(covered.sum())):
        return old.is_in(new.implode()) & old.is_unique()
    return covered


def refuse_moved_source(ledger: Ledger, part: Part, others: list[Batch]) -> None:
    """With no id, rows from a new path cannot replace the old path's, so they must not overlap."""
    times = ledger.read(part, ["instant"])["instant"]
    for other in others:
        if other.part and other.part.days.keys() & part.days.keys():
            theirs = ledger.read(other.part, ["instant"])["instant"]
            if theirs.is_between(times.min(), times.max()).any():
                raise CutlineError(
                    f"The new scores.path covers times already read from {other.paths[0]}, and "
                    "with no id both would count. Drop those days with `cutline forget --from "
                    "--to`, or set id."
                )


def with_first_sighting(rows: pl.DataFrame, old_rows: pl.DataFrame) -> pl.DataFrame:
    """An outcome that an earlier version already had did not arrive tonight."""
    if "label" not in rows.columns or rows.schema.get("id") != old_rows.schema.get("id"):
        return rows
    names = ("id", "day", "label") if "id" in rows.columns else ("instant", "score", "label")
    key = [name for name in names if name in rows.columns]
    first = old_rows.drop_nulls("label").group_by(key).agg(first=pl.col("seen").min())
    joined = rows.join(first, on=key, how="left", maintain_order="left")
    return joined.with_columns(seen=pl.min_horizontal("seen", "first")).drop("first")
