"""Reading a batch again under new settings when its file is gone, from the ledger's own copy."""

from dataclasses import replace

import polars as pl

from cutline.errors import InputError
from cutline.read.rows import Rows, clean_rows
from cutline.read.table import Table
from cutline.settings.columns import Layout, amount_field, segment_field
from cutline.store.manifest import Batch

# No column of a user's can clash with these names.
_ID, _TIME, _SCORE, _LABEL, _KNOWN_AT = (
    f" the stored {name}" for name in ("id", "time", "score", "label", "outcome time")
)


def restate_from_ledger(stored: pl.DataFrame, batch: Batch, old: Layout, new: Layout) -> Rows:
    """The stored rows under the new layout. Refuses rather than lose or invent anything."""
    stored = _with_spares_swapped(stored, old, new)
    lacking = [
        s for s in ("time", "score", "label") if getattr(new, s) not in (None, getattr(old, s))
    ]
    lacking += ["id"] if new.id and "id" not in stored.columns else []
    if lacking:
        raise InputError(f"the store did not keep its column {getattr(new, lacking[0])!r}")
    if (old.predicted, old.version, old.live) != (new.predicted, new.version, new.live) or (
        new.predicted and (old.positive, old.negative) != (new.positive, new.negative)
    ):
        raise InputError("the store kept only its live rows, with their scores as converted")
    for setting in ("time_format", "known_at_format"):
        if getattr(old, setting) and getattr(new, setting) not in (None, getattr(old, setting)):
            raise InputError("the store did not keep its dates as they were written")
    layout = replace(
        new,
        id=(_ID,) if new.id else (),
        time=new.time and _TIME,
        score=new.score and _SCORE,
        label=new.label and _LABEL,
        known_at=new.known_at and _KNOWN_AT,
        predicted=None,
        version=None,
    )
    rows = clean_rows(Table(_as_written(stored, batch, old, new)), layout)
    if rows.frame.height < stored.height:
        raise InputError(f"some of its rows would be lost: {rows.rejected['reason'][0]}")
    # Segments and amounts that the settings no longer use stay, in case they are wanted again.
    frame = stored.with_columns(rows.frame.drop("row"))
    return replace(rows, frame=frame, zoned=[*{*rows.zoned, *batch.zoned}])


def _with_spares_swapped(stored: pl.DataFrame, old: Layout, new: Layout) -> pl.DataFrame:
    """Put aside the id and the outcome time that the old settings named, and take the new ones'.

    Outcomes that were read without the time that is now named stay undated.
    """

    def spare(field: str, layout: Layout) -> str:
        return f"spare_{field}_{repr(getattr(layout, field)).encode().hex()}"

    for field in ("id", "known_at"):
        if getattr(old, field) != getattr(new, field):
            stored = stored.rename({field: spare(field, old)}, strict=False)
            stored = stored.rename({spare(field, new): field}, strict=False)
    if new.known_at and "known_at" not in stored.columns:
        stored = stored.with_columns(known_at=pl.lit(None, pl.Datetime("us", "UTC")))
    return stored.drop("known_on", strict=False)


def _as_written(
    stored: pl.DataFrame, batch: Batch, old: Layout, new: Layout
) -> dict[str, pl.Series]:
    fields = {_ID: "id", _TIME: "instant", _SCORE: "score", _KNOWN_AT: "known_at"}
    fields |= {column: amount_field(column) for column in new.optional}
    fields |= {column: segment_field(column) for column in new.segments}
    columns = {
        column: stored[name]
        for column, name in fields.items()
        if name in stored.columns and (stored[name].count() or column == _KNOWN_AT)
    }
    for column in (_TIME, _KNOWN_AT):
        if column in columns and fields[column] not in batch.zoned:
            local = columns[column].dt.convert_time_zone(old.timezone)
            columns[column] = local.dt.replace_time_zone(None)
    if new.label:
        columns[_LABEL] = pl.Series(batch.label_values, dtype=pl.String).gather(
            stored["label_code"]
        )
    return columns
