"""Opening Parquet. polars reads it, unless it holds a type that only DuckDB knows."""

import base64
import glob
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

import duckdb
import polars as pl
import polars.selectors as cs

from cutline.errors import InputError
from cutline.read.sources.databases import quoted, readable
from cutline.read.table import Sheet, places_of
from cutline.settings.columns import Layout
from cutline.store.database import Database

_BARE_TIME = pl.Datetime("ns")
_FILE = "read_parquet($path, hive_partitioning = false)"
_UUID_PARTS = "^(.{8})(.{4})(.{4})(.{4})"
# Arrow's notes give a zone as text, after its length.
_OFFSET_ZONE = re.compile(rb"\x06\0\0\0[+-]\d\d:\d\d")
# A VARIANT shows here only by its first part, which is bytes named "metadata".
_TYPES = """
SELECT name,
    converted_type = 'INTERVAL' OR precision > 38
        OR (name = 'metadata' AND type = 'BYTE_ARRAY' AND converted_type IS NULL) AS unknown,
    logical_type LIKE 'UUID%' AS uuid
FROM parquet_schema($path)
"""

# The Arrow schemas that have been seen to need no help, as a feed's files mostly share one.
_ordinary = set[str]()


def open_parquet(path: Path, layout: Layout) -> Sheet:
    notes = {}
    with suppress(pl.exceptions.PolarsError), path.open("rb") as file:
        notes = pl.read_parquet_metadata(file)
    arrow, types = notes.get("ARROW:schema", ""), []
    if arrow not in _ordinary:
        # polars panics on a type that it lacks, even in a column that nobody asks for.
        with suppress(duckdb.Error), _duckdb().cursor() as database:
            types = database.run(_TYPES, path=glob.escape(str(path)))
        if any(unknown for _, unknown, _ in types) or _OFFSET_ZONE.search(base64.b64decode(arrow)):
            return _through_duckdb(path, layout)
    rows = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    schema = rows.collect_schema()
    if arrow and types and pl.Binary not in schema.dtypes():
        _ordinary.add(arrow)
    if uuids := [name for name, _, uuid in types if uuid and schema.get(name) == pl.Binary]:
        digits = cs.by_name(uuids).bin.encode("hex")
        rows = rows.with_columns(digits.str.replace(_UUID_PARTS, "$1-$2-$3-$4-"))
    if any(key.startswith("org.apache.spark") for key in notes):
        # Spark saves instants as nanoseconds with no zone.
        bare = cs.by_name([name for name, kind in schema.items() if kind == _BARE_TIME])
        rows = rows.with_columns(bare.dt.replace_time_zone("UTC"))
    return Sheet.of(rows)


def _through_duckdb(path: Path, layout: Layout) -> Sheet:
    """Only the wanted columns are fetched, or all if the layout names none."""
    file = glob.escape(str(path))
    try:
        with _duckdb().cursor() as database:
            columns = database.run(f"DESCRIBE SELECT * FROM {_FILE}", path=file)
            places = places_of([name for name, *_ in columns], layout).values()
            wanted = {place for each, _ in places for place in each} or range(len(columns))
            selected = [
                f"{readable(quoted(name), kind) if place in wanted else 'false'} AS {quoted(name)}"
                for place, (name, kind, *_) in enumerate(columns)
            ]
            rows = database.frame(f"SELECT {', '.join(selected)} FROM {_FILE}", path=file)
    except duckdb.Error:
        raise InputError("it cannot be read, as it is damaged or half-written") from None
    return Sheet.of(rows.lazy())


@cache
def _duckdb() -> Database:
    return Database.open(threads="1", enable_external_file_cache="false", timezone="UTC")
