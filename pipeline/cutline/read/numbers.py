"""Numbers as people write them: with decimal commas, thousands separators or a currency sign."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from cutline.errors import InputError
from cutline.read.values import BLANKS, as_text

TYPED_PERCENTAGE = r"^(\d+(?:[.,]\d+)?) ?%$"

# A number with a decimal point, and one with a decimal comma. Only 1.234 and 1,234 fit both.
_FORMS = (
    r"^[-+]?(\d*|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?([eE][-+]?\d+)?$",
    r"^[-+]?(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?([eE][-+]?\d+)?$",
)
_ENOUGH_TO_TELL = 1_000


def read_numbers(values: pl.Series, column: str, *, unit: str = "") -> pl.Series:
    """One column by itself, as ``read_number_columns`` reads it. ``unit`` may be "%"."""
    return read_number_columns({column: values}, percent=column if unit else None)[column]


def read_number_columns(
    columns: Mapping[str, pl.Series], *, percent: str | None = None, separator: str | None = None
) -> dict[str, pl.Series]:
    """Each column as Float64, with null where a value is no number.

    Values in the column ``percent`` may end in %. Columns with a ``separator`` come from one text
    file, so a column that does not show its decimal mark takes the one that the others show.
    """
    numbers, written = {}, {}
    for column, values in columns.items():
        if (plain := plain_numbers(values)) is None:
            written[column] = _Written.of(_bare(values, column, "%" if column == percent else ""))
        else:
            numbers[column] = plain
    in_file = set[str]()
    if separator and (written or separator != ","):
        # These read as they stand, but a point in them could still separate thousands.
        for column in numbers:
            if _Written.of(columns[column].head(_ENOUGH_TO_TELL)).marks == {"."}:
                in_file.add(".")
            elif columns[column].str.contains(".", literal=True).any():
                written[column] = _Written.of(columns[column])
        in_file = in_file.union(*(each.marks for each in written.values()))
    usual = {"."} if separator in (None, ",") else set()
    return numbers | {
        column: each.read(column, each.marks or in_file or usual)
        for column, each in written.items()
    }


@dataclass(frozen=True)
class _Written:
    """A column's text, and which values are numbers with a decimal ``point`` or ``comma``."""

    text: pl.Series
    point: pl.Series
    comma: pl.Series

    @classmethod
    def of(cls, text: pl.Series) -> _Written:
        point, comma = (text.str.contains(form).fill_null(False) for form in _FORMS)
        return cls(text, point, comma)

    @property
    def marks(self) -> set[str]:
        """The decimal marks that some value proves, as 0.5 does a point and 1.234.567 a comma."""
        proofs = {".": self.point & ~self.comma, ",": self.comma & ~self.point}
        return {mark for mark, proof in proofs.items() if proof.any()}

    def read(self, column: str, marks: set[str]) -> pl.Series:
        """Read each value by the only mark that fits it, or else by the only one of ``marks``."""
        text, point, comma = self.text, self.point, self.comma
        # Programs write scores with a point in any country, so those do not settle a 1,234.
        if len(marks) != 1 or (marks == {"."} and not self.marks):
            either = text.filter(point & comma)
            doubtful = either.filter(either.str.contains("," if marks == {"."} else "[.,]"))
            if len(doubtful):
                mark = "comma" if "," in doubtful[0] else "point"
                raise InputError(
                    f"{doubtful[0]!r} in column {column!r} could have a decimal {mark} or a "
                    "thousands separator. Save the column with no thousands separator, and with "
                    "two or four decimals"
                )
        swapped = text.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True)
        if marks == {","}:
            return swapped.zip_with(comma, text).cast(pl.Float64, strict=False)
        ungrouped = text.str.replace_all(",", "", literal=True).zip_with(point, text)
        return swapped.zip_with(comma & ~point, ungrouped).cast(pl.Float64, strict=False)


def with_typed_percentages(scores: pl.Series, written: pl.Series) -> pl.Series:
    """Among plain probabilities, a cell typed as 16.1% can mean only one thing."""
    if not 0 < scores.null_count() < len(scores) / 2:
        return scores
    typed = as_text(written, written.name).str.extract(TYPED_PERCENTAGE).str.replace(",", ".")
    return scores.fill_null((typed + "e-2").cast(pl.Float64))


def plain_numbers(values: pl.Series) -> pl.Series | None:
    """The column as numbers, if every value is one as it stands."""
    if values.dtype.is_integer() or values.dtype in (pl.Float64, pl.Boolean):
        return values.cast(pl.Float64)
    if values.dtype not in (pl.String, pl.Float32):
        return None
    # A float32 0.7 widens to just under 0.7. By way of its shortest decimal it stays 0.7.
    numbers = values.cast(pl.String).cast(pl.Float64, strict=False)
    return numbers if numbers.null_count() == values.null_count() else None


def _bare(values: pl.Series, column: str, unit: str) -> pl.Series:
    """The text without its unit, its one currency sign, or spaces between thousands."""
    text = as_text(values, column).str.strip_suffix(unit).str.replace("\u2212", "-", literal=True)
    symbols = text.str.extract(r"(\p{Sc})").drop_nulls().unique()
    if len(symbols) == 1:
        text = text.str.replace(symbols[0], "", literal=True)
    return text.str.replace_all(r"(\d)[ '\u00a0\u202f](\d{3})", "$1$2").str.strip_chars(BLANKS)
