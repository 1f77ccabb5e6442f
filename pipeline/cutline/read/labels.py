"""Which label values mean positive, negative, unreadable or nothing yet."""

from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from cutline.errors import InputError
from cutline.read.values import as_text
from cutline.settings.columns import Layout
from cutline.text.fixes import set_to, set_values
from cutline.text.format import listed

POSITIVE, NEGATIVE, UNREADABLE = 1, 0, -1

# As the positive setting, this makes every filled label positive.
ANY = "*"
MAX_LABELS = 1_000
_SPELLINGS = {
    **dict.fromkeys(["true", "t", "yes", "y"], "1"),
    **dict.fromkeys(["false", "f", "no", "n"], "0"),
}
_BLANK = {"", "nan", "null", "na", "<na>", "none", "\\n", "."}


@dataclass(frozen=True)
class Labels:
    """``code`` indexes ``values``, the file's distinct labels, so they can be read again later."""

    label: pl.Series
    code: pl.Series
    values: list[str]


def read_labels(raw: pl.Series, column: str, layout: Layout) -> Labels:
    if not (raw.dtype.is_numeric() or raw.dtype == pl.String):
        raw = raw.cast(pl.Int8) if raw.dtype == pl.Boolean else as_text(raw, column)
    distinct = raw.unique().drop_nulls()
    if len(distinct) > MAX_LABELS and ANY in layout.positive:
        # Such labels are dates or references, which are too many to keep.
        raw = as_text(raw, column)
        kept = [*_BLANK, "n/a", "0", "false", "no", *map(str.lower, layout.negative)]
        raw = raw.set(~raw.str.to_lowercase().is_in(kept).fill_null(True), ANY)
        distinct = raw.unique().drop_nulls()
    if len(distinct) > MAX_LABELS:
        raise InputError(
            f"column {column!r} has {len(distinct):,} values, so it does not hold outcomes. "
            f"{set_to('label', 'the column that does', capital=True)}"
        )
    distinct = distinct.sort()
    values = [canonical_label(value) for value in distinct.cast(pl.String)]
    meanings = meanings_of(values, layout)
    meant = pl.Series([meanings[value] for value in values], dtype=pl.Int8)
    if meant.to_list() == distinct.to_list() == [NEGATIVE, POSITIVE]:
        return Labels(raw.cast(pl.Int8), raw.cast(pl.Int16), values)
    code = (
        distinct.search_sorted(raw).cast(pl.Int16) if values else raw.clear(len(raw)).cast(pl.Int16)
    )
    if raw.has_nulls():
        code = code.set(raw.is_null(), None)
    return Labels(meant.gather(code), code, values)


def meanings_of(values: Iterable[str], layout: Layout) -> dict[str, int | None]:
    """Each value's meaning, with None for a blank. Refuses when the negative is in doubt."""
    values = sorted(set(values))
    positive = {canonical_label(value) for value in layout.positive} or {"1"}
    negative = {canonical_label(value) for value in layout.negative}
    if ANY in positive:
        negative |= {"0"}
        positive = set(filter(is_class, values)) - negative
    if not layout.positive and {"1", "2"} <= {*values} and not {"0", "-1"} & {*values}:
        raise InputError(
            "its labels are 1 and 2, and either could be the positive one. If 2 is, "
            f"{set_values(positive='2')}; if 1 is, {set_values(positive='1')}"
        )
    if not negative:
        others = [value for value in values if value not in positive and is_class(value)]
        if not layout.positive:
            others = [value for value in others if value in ("0", "-1")]
        if len(others) > 1:
            likeliest = min(others, key=lambda value: not value.startswith(("0", "n", "ok")))
            raise InputError(
                f"besides the positive label there are {listed(others)}. To say which mean "
                f"negative, {set_values(positive=min(positive), negative=likeliest)}; each may "
                "name several, and the rest will count as unknown"
            )
        negative = set(others)
    known = dict.fromkeys(_BLANK) | dict.fromkeys(negative, NEGATIVE)
    known |= dict.fromkeys(positive, POSITIVE)
    return {value: known.get(value, UNREADABLE) for value in values}


def canonical_label(value: str) -> str:
    value = value.strip().casefold()
    try:
        number = float(value.replace(",", "."))
    except ValueError:
        return _SPELLINGS.get(value, value)
    return str(int(number)) if number.is_integer() else str(number)


def is_class(value: str) -> bool:
    """False for blanks, spreadsheet errors such as #N/A, and fractions such as a tie's 0.5."""
    return not (value in _BLANK or value == "n/a" or value.startswith(("#", "0.")))
