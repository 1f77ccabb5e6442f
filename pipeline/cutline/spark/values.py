"""A lake's columns as Spark expressions, with the meanings that ``read`` gives a file's."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta

from pyspark.sql import Column
from pyspark.sql import functions as f

from cutline.core.scale import ScoreKind
from cutline.read.numbers import TYPED_PERCENTAGE
from cutline.read.times import EARLIEST, EPOCH_UNITS, LATEST
from cutline.read.values import BLANKS

_WHOLE = ("tinyint", "smallint", "int", "bigint")
_TIMES = ("date", "timestamp", "timestamp_ntz")


@dataclass(frozen=True)
class Raw:
    """A column as stored. ``name`` is what the settings call it, and ``kind`` is its Spark type.

    ``stored_as`` is its name in the files, and is empty for a column that their folders give.
    Text that ``is_iso`` holds only ISO dates. Trying the other spellings doubles Spark's planning.
    """

    name: str
    column: Column
    kind: str
    stored_as: str
    is_iso: bool = False

    @property
    def is_whole(self) -> bool:
        return self.kind in _WHOLE

    @property
    def is_fractional(self) -> bool:
        return self.kind in ("float", "double")

    @property
    def text(self) -> Column:
        return f.btrim(self.column.cast("string"), f.lit(BLANKS))

    @property
    def number(self) -> Column:
        # A float32 0.7 widens to just under 0.7. By way of its shortest decimal it stays 0.7.
        return (self.text if self.kind in ("float", "string") else self.column).try_cast("double")

    def score(self, kind: ScoreKind) -> Column:
        """As ``number``, but text such as 16.1% is read where the scores can be percentages."""
        if self.kind != "string" or kind not in ("probability", "percent"):
            return self.number
        typed = f.replace(f.regexp_extract(self.text, TYPED_PERCENTAGE, 1), f.lit(","), f.lit("."))
        exponent = f.lit("e0" if kind == "percent" else "e-2")
        return f.coalesce(self.number, f.concat(typed, exponent).try_cast("double"))

    def replaced(self, values: Mapping[str, object]) -> Column:
        """What ``values`` has for each row's text, or null."""
        pairs = [f.lit(each) for pair in values.items() for each in pair]
        found = f.try_element_at(f.create_map(pairs), self.column.cast("string"))
        return found if pairs else f.lit(None)

    @property
    def id_text(self) -> Column:
        if self.is_fractional:
            whole = self.column.try_cast("bigint")
            text = f.when(whole == self.column, whole.cast("string")).otherwise(self.text)
            return f.when(~f.isnan(self.column), text)
        text = f.hex(self.column) if self.kind == "binary" else self.text
        bare = f.regexp_replace(
            text, r"^(?:(-?\d+)\.0+|(\d{4}-\d\d-\d\d)[ T]00:00:00(?:\.0+)?)$", "$1$2"
        )
        return f.nullif(f.when(text.endswith("0"), bare).otherwise(text), f.lit(""))

    @property
    def instant(self) -> Column:
        """A time with no zone of its own is in the session's, which is the timezone setting."""
        if self.kind in _TIMES or self.is_iso:
            instant = self.column.try_cast("timestamp")
        elif self.kind == "string":
            iso = self.text.rlike(r"^\d{4}-\d\d-\d\d")
            instant = f.when(iso, self.text.try_cast("timestamp")).otherwise(self._counted_time)
        else:
            instant = self._counted_time
        return f.when(instant.cast("date").between(EARLIEST, LATEST), instant)

    @property
    def _counted_time(self) -> Column:
        """Numbers such as 20260301, or a count since 1970 in whichever unit lands after 1973."""
        number = self.number
        digits = number.try_cast("bigint").cast("string")
        time = f.when(number.between(19e6, 22e6), f.try_to_timestamp(digits, f.lit("yyyyMMdd")))
        long = f.try_to_timestamp(digits, f.lit("yyyyMMddHHmmss"))
        time = time.when(number.between(19e12, 22e12), long)
        for per_second in EPOCH_UNITS:
            micros = (number * (1e6 / per_second)).try_cast("bigint")
            time = time.when((number / per_second).between(1e8, 1e10), f.timestamp_micros(micros))
        return time

    def may_be_from(self, first: date) -> Column:
        """A loose test of the day, which Spark can answer from a table's own statistics."""
        if self.kind not in _TIMES:
            return f.lit(True)
        # Two days allow for any time zone. Placeholders stay, to be counted as bad rows.
        low, high = (f.lit(day).cast(self.kind) for day in (EARLIEST, first - timedelta(2)))
        return self.column.isNull() | (self.column <= low) | (self.column >= high)
