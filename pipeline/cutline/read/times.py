"""Dates and times: one spelling for a whole column, and never a guess between two."""

import re
from dataclasses import dataclass
from datetime import date

import polars as pl

from cutline.errors import InputError
from cutline.read.values import as_text
from cutline.text.fixes import set_to

# Outside these lie placeholders such as 0001-01-01 and 9999-12-31, and two-digit years.
EARLIEST, LATEST = date(1700, 1, 1), date(2200, 1, 1)
BLANK_TIMES = ["", "nan", "nat", "null", "na", "none", "."]
# Counts since 1970, by ticks a second. Between 1973 and 2286 no number fits two of them.
EPOCH_UNITS = (1.0, 1e3, 1e6, 1e9)

_NUMERIC_DATES = [
    order.replace("/", mark) for order in ("%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y") for mark in "-/."
]
_DATES = [*_NUMERIC_DATES, "%d %B %Y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y", "%a, %d %B %Y"]
_DATES += ["%A, %B %d, %Y", "%d%b%Y", "%Y%m%d"]
_CLOCKS = [" %H:%M:%S%.f", "T%H:%M:%S%.f", " %H:%M", "T%H:%M", " %I:%M:%S %p", " %I:%M %p"]
_CLOCKS += ["T%H%M%S", ", %H:%M:%S", ", %I:%M:%S %p", ":%H:%M:%S%.f"]
_ENDINGS = [
    "",
    *(clock + zone for zone in ("", "%#z", " %#z", " UTC", " GMT") for clock in _CLOCKS),
]
_ZONE_MARKS = ("%z", "%#z", "%:z", "%+", "%s", " UTC", " GMT")
_FIXED_CLOCK = re.compile(r".{10}([T ])\d\d:\d\d:\d\d(?:\.(\d{3}|\d{6}|\d{9}))?(Z?)")
_UTC = pl.Datetime("us", "UTC")


@dataclass(frozen=True)
class Times:
    """Null where a value is blank or unreadable. ``zoned`` if the file gave the instant itself."""

    instant: pl.Series
    day: pl.Series
    zoned: bool


def read_times(values: pl.Series, column: str, *, zone: str, spelling: str | None) -> Times:
    if values.dtype == pl.Date or values.dtype == pl.Datetime:
        return _place(values, zone)
    if spelling:
        try:
            return _place(_parse(as_text(values, column), spelling), zone)
        except pl.exceptions.PolarsError:
            raise InputError(
                f"time_format {spelling!r} cannot be used. Give a strftime pattern with the whole "
                'date, and with minutes if it has hours, such as "%d/%m/%Y %H:%M"'
            ) from None
    if values.dtype.is_numeric():
        return _place(_from_numbers(values.cast(pl.Float64)), zone)
    # Programs mostly write every value in one fixed form, which needs no tidying.
    if values.dtype == pl.String and (endings := _fixed_width_ending(values.head(1).drop_nulls())):
        times = _place(_parse(values, f"%Y-%m-%d{endings[0]}"), zone)
        if not times.day.has_nulls():
            return times
    text = as_text(values, column).replace("", None)
    sample = _sample(text)
    if sample.cast(pl.Float64, strict=False).null_count() * 2 < len(sample):
        return _place(_from_numbers(text.cast(pl.Float64, strict=False)), zone)
    return _from_text(text, column, zone)


def _place(times: pl.Series, zone: str) -> Times:
    """Instants and local days. A time with no zone of its own is in ``zone``."""
    zoned = getattr(times.dtype, "time_zone", None) is not None
    times = times.dt.cast_time_unit("us") if zoned else times.cast(pl.Datetime("us"))
    day = (times.dt.convert_time_zone(zone) if zoned else times).dt.date()
    plausible = day.is_between(EARLIEST, LATEST)
    if not plausible.all():
        times, day = (series.set(~plausible.fill_null(False), None) for series in (times, day))
    if not zoned and zone == "UTC":
        return Times(times.cast(_UTC), day, zoned)
    if not zoned:
        local = times.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
        if local.null_count() > times.null_count():
            # These fall in the hour that a clock change skips.
            later = times.dt.offset_by("1h")
            local = local.fill_null(
                later.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
            )
        times = local
    return Times(times.dt.convert_time_zone("UTC"), day, zoned)


def _from_numbers(numbers: pl.Series) -> pl.Series:
    """Numbers such as 20260301, or a count since 1970 in whichever unit lands after 1973."""
    middle = numbers.fill_nan(None).median()
    size = middle if isinstance(middle, float) else 0.0
    if 20_000 < size < 80_000:
        raise InputError(
            f"its dates, such as {size:.0f}, look like a spreadsheet's day numbers. Format the "
            "column as dates and save it again"
        )
    for spelling, scale in (("%Y%m%d", 1), ("%Y%m%d%H%M%S", 1e6)):
        if 19e6 * scale < size < 22e6 * scale:
            return _parse(numbers.cast(pl.Int64, strict=False).cast(pl.String), spelling)
    micros = numbers.clear(len(numbers))
    for per_second in sorted(EPOCH_UNITS, key=lambda unit: not 1e8 <= size / unit <= 1e10):
        fits = numbers.is_between(1e8 * per_second, 1e10 * per_second).fill_null(False)
        micros = (numbers * (1e6 / per_second)).zip_with(fits, micros)
        if micros.null_count() == numbers.null_count():
            break
    return micros.cast(pl.Int64, strict=False).cast(_UTC)


def _from_text(text: pl.Series, column: str, zone: str) -> Times:
    sample = _sample(text)
    # A year-first date cannot be misread, so it may stand beside any other spelling.
    iso = _with_any_clock(text, "%Y-%m-%d", zone) if _fits(sample, "%Y-%m-%d") else None
    if iso and iso.day.null_count() == text.null_count():
        return iso
    rest = text.set(iso.day.is_not_null(), None) if iso else text
    sample = _sample(rest)
    readings = [_with_any_clock(rest, form, zone) for form in _DATES[1:] if _fits(sample, form)]
    readings.sort(key=lambda times: times.day.null_count())
    if len(readings) > 1:
        _check_clear(rest, column, *readings[:2])
    found = [times for times in (iso, *readings[:1]) if times]
    return _merged(found) if found else _place(text.clear(len(text)).cast(_UTC), zone)


def _check_clear(text: pl.Series, column: str, best: Times, rival: Times) -> None:
    differ = best.day != rival.day
    tied = best.day.null_count() == rival.day.null_count()
    mixed = (best.day.is_null() & rival.day.is_not_null()).any()
    if differ.any() and (tied or mixed):
        example = text[differ.arg_true()[0]]
        fix = set_to(
            "time_format", 'how it is written, such as "%d/%m/%Y" or "%m/%d/%Y"', capital=True
        )
        raise InputError(
            f"{example!r} in column {column!r} could be day-first or month-first. {fix}"
        )


def _fits(sample: pl.Series, form: str) -> bool:
    starts = sample.str.to_date(form, strict=False, exact=False)
    return starts.is_between(EARLIEST, LATEST).any()


def _with_any_clock(text: pl.Series, form: str, zone: str) -> Times:
    """Parse dates of one form, each followed by whichever spelling of a time it has."""
    found: list[Times] = []
    untried = [*_fixed_width_ending(_sample(text)), *_ENDINGS]
    while text.null_count() < len(text):
        sample = _sample(text)
        ending = next((end for end in untried if _parse(sample, form + end).count()), None)
        if ending is None:
            break
        untried.remove(ending)
        found.append(_place(_parse(text, form + ending), zone))
        text = text.set(found[-1].day.is_not_null(), None)
    return _merged(found) if found else _place(text.clear(len(text)).cast(_UTC), zone)


def _fixed_width_ending(sample: pl.Series) -> list[str]:
    """The first value's spelling of a time, if of a kind that polars parses seven times faster."""
    match = _FIXED_CLOCK.fullmatch(sample[0]) if len(sample) else None
    if match is None:
        return []
    mark, fraction, utc = match.groups()
    return [f"{mark}%H:%M:%S{f'.%{len(fraction)}f' if fraction else ''}{utc}"]


def _merged(found: list[Times]) -> Times:
    instant = pl.select(pl.coalesce(times.instant for times in found)).to_series()
    day = pl.select(pl.coalesce(times.day for times in found)).to_series()
    return Times(instant, day, any(times.zoned for times in found))


def _sample(text: pl.Series) -> pl.Series:
    present = text.drop_nulls()
    return present.gather_every(len(present) // 1000 + 1)


def _parse(text: pl.Series, spelling: str) -> pl.Series:
    times = text.str.to_datetime(spelling, time_unit="us", strict=False, cache="f" not in spelling)
    zoned = any(mark in spelling for mark in _ZONE_MARKS) or spelling.endswith(("SZ", "fZ", "MZ"))
    return times.dt.replace_time_zone("UTC") if zoned else times
