"""Opening JSON Lines and JSON arrays. Every value is read as text, and a nested one as JSON."""

import glob
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl

from cutline.errors import InputError
from cutline.read.streams import first_lines, polars_source, whole_text
from cutline.read.table import Sheet, places_of
from cutline.settings.columns import Layout

_NOT_BLANK = re.compile(r"\S")
# Python writes NaN for a missing number, and Infinity, though JSON has neither.
_DECODER = json.JSONDecoder(parse_constant=lambda word: None if word == "NaN" else word)


def open_json(path: Path, layout: Layout) -> Sheet:
    """polars reads strict JSON Lines. Anything else is rewritten as that first, which is slower."""

    @cache
    def rewritten() -> tuple[list[str], bytes]:
        names: dict[str, Any] = {}
        lines = []
        for record in _records(whole_text(path, layout)):
            names |= record
            lines.append(json.dumps(record))
        return list(names), "\n".join(lines).encode()

    # A file may be one long line.
    start = "".join(first_lines(path, layout, whole=False))
    with suppress(InputError, pl.exceptions.PolarsError):
        records = list(_records(start))
        if start.lstrip().startswith("{") and len(records) == len(start.strip().splitlines()):
            names = list({name: None for record in records for name in record})
            content = polars_source(path, layout)
            source = glob.escape(str(content)) if isinstance(content, Path) else content
            wanted = {*layout.required, *layout.optional}
            if not wanted or places_of(names, layout).keys() < wanted:
                # A key may be left out of every early line, as a label is until it is known.
                names = pl.scan_ndjson(source, infer_schema_length=None).collect_schema().names()
            return Sheet(names, _scan(names, source), mended=lambda: _scan(names, rewritten()[1]))
    names, content = rewritten()
    if not names:
        # An empty array is a day with no rows, as a header alone is.
        names = [*dict.fromkeys([*layout.required, *layout.optional])]
        return Sheet.of(pl.LazyFrame(schema=dict.fromkeys(names, pl.String)))
    return Sheet(names, _scan(names, content))


def _scan(names: list[str], source: str | bytes) -> pl.LazyFrame:
    return pl.scan_ndjson(source, schema=dict.fromkeys(names, pl.String))


def _records(text: str) -> Iterator[dict[str, Any]]:
    """The objects in the text, whether they follow each other or stand in an array."""
    end = 0
    while start := _NOT_BLANK.search(text, end):
        try:
            value, end = _DECODER.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            line = text.count("\n", 0, min(getattr(error, "pos", end), len(text.rstrip()))) + 1
            raise InputError(
                f"its JSON breaks off or is malformed on line {line}. If the file is still being "
                "written, give it its name only once it is whole"
            ) from None
        for record in value if isinstance(value, list) else [value]:
            if not isinstance(record, dict):
                raise InputError('its rows are not JSON objects, such as {"score": 0.9}')
            yield record
