"""A lake's columns as Spark expressions, with the meanings that ``reading`` gives a file's."""

from dataclasses import dataclass
from datetime import date, timedelta

from pyspark.sql import Column
from pyspark.sql import functions as f

from cutline.errors import InputError
from cutline.read.times import EARLIEST, LATEST
from cutline.read.values import BLANKS

_WHOLE = ("tinyint", "smallint", "int", "bigint")
_TIMES = ("date", "timestamp", "timestamp_ntz")


@dataclass(frozen=True)
class Raw:
    """A column as stored. ``name`` is what the settings call it, and ``kind`` is its Spark type."""

    name: str
    column: Column
    kind: str

    @property
    def is_whole(self) -> bool:
        return self.kind in _WHOLE

    @property
    def text(self) -> Column:
        return f.btrim(self.column.cast("string"), f.lit(BLANKS))

    @property
    def number(self) -> Column:
        # A float32 0.7 widens to just under 0.7. By way of its shortest decimal it stays 0.7.
        return (self.text if self.kind in ("float", "string") else self.column).try_cast("double")

    @property
    def id_text(self) -> Column:
        if self.kind in ("float", "double"):
            raise InputError(
                f"column {self.name!r} holds ids as decimals, which may have been rounded. Save "
                "them as whole numbers or text"
            )
        text = f.hex(self.column) if self.kind == "binary" else self.text
        bare = f.regexp_replace(
            text, r"^(?:(-?\d+)\.0+|(\d{4}-\d\d-\d\d)[ T]00:00:00(?:\.0+)?)$", "$1$2"
        )
        return f.nullif(f.when(text.endswith("0"), bare).otherwise(text), f.lit(""))

    @property
    def instant(self) -> Column:
        """A time with no zone of its own is in the session's, which is the timezone setting."""
        if self.kind in _TIMES:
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
        for per_second in (1.0, 1e3, 1e6, 1e9):
            micros = (number * (1e6 / per_second)).try_cast("bigint")
            time = time.when((number / per_second).between(1e8, 1e10), f.timestamp_micros(micros))
        return time

    def not_between(self, first: date, last: date) -> Column:
        """A test that Spark can answer from partitions and Parquet's statistics, where it can.

        It keeps the first and last day, to allow for any time zone.
        """
        if self.kind not in _TIMES:
            return f.lit(True)
        low, high = (f.lit(day).cast(self.kind) for day in (first + timedelta(1), last))
        return self.column.isNull() | (self.column < low) | (self.column >= high)
