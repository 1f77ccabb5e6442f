"""Tables that hold a row for each version of the model that scored a case."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from cutline.errors import InputError
from cutline.read.table import Table
from cutline.read.values import canonical_text, read_ids
from cutline.settings.columns import Layout
from cutline.text.format import listed


def live_rows(table: Table, layout: Layout) -> tuple[Table, str | None]:
    """The rows of the live version and, if a whole table has none, a report that says so.

    Each gains a column for every challenger's version, with that version's score for its case.
    """
    if not layout.live or layout.version not in table.columns:
        return table, None
    versions = canonical_text(table.columns[layout.version], layout.version)
    live = _among(versions, layout.live)
    if layout.versions:
        table, live = _with_other_versions(table, layout, versions, live)
    if live.any() or live.is_empty() or table.offset:
        return table.only(live), None
    found = listed(versions.unique().sort().to_list())
    report = f"no row is live: {layout.version} is {found}, not {listed(layout.live)}"
    return table.only(live), report


def _among(versions: pl.Series, wanted: Sequence[str]) -> pl.Series:
    names = canonical_text(pl.Series(wanted), "live").str.to_lowercase()
    return versions.str.to_lowercase().is_in(names.implode()).fill_null(False)


def _with_other_versions(
    table: Table, layout: Layout, versions: pl.Series, live: pl.Series
) -> tuple[Table, pl.Series]:
    """An id that recurs is paired in order: each version's second row with the others' second."""
    if not layout.id:
        raise InputError("it has no id, by which to pair its versions' rows. Set scores.id")
    columns, ids = dict(table.columns), read_ids([(c, table.columns[c]) for c in layout.id])
    rows = pl.DataFrame({"id": ids, "version": versions, "live": live}).with_row_index("row")
    rows = rows.with_columns(turn=pl.int_range(pl.len()).over("id", "version"))
    known = live
    for name, column, version in layout.versions:
        if column not in table.columns:
            continue
        marked = _among(versions, [version])
        theirs = rows.filter(marked).select("id", "turn", other="row")
        paired = rows.join(theirs, on=["id", "turn"], how="left", maintain_order="left")
        columns[name], known = table.columns[column].gather(paired["other"]), known | marked
    if layout.score_idle and layout.score in columns:
        # After a promotion the first version may be switched off, and another's row stands in.
        columns[layout.score] = columns[layout.score].gather(
            rows.select(pl.when("live").then("row")).to_series()
        )
        ranked = rows.filter(known).sort("live", descending=True, maintain_order=True)
        live = rows["row"].is_in(ranked.unique(["id", "turn"], keep="first")["row"].implode())
    return replace(table, columns=columns), live
