"""The wanted columns of a file or frame, still as they were written."""

import difflib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import polars as pl

from cutline.errors import InputError
from cutline.read.nested import follow, splits
from cutline.settings.columns import Layout
from cutline.text.fixes import set_to
from cutline.text.format import listed

MAX_COLUMNS = 10_000
MAX_TITLE_LINES = 50


class MissingColumnsError(InputError):
    """A source lacks columns that it must have. ``settings`` are those that name them."""

    def __init__(self, message: str, settings: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.settings = set(settings)


@dataclass(frozen=True)
class Table:
    """Columns under the names that the settings give them.

    ``shifted`` marks rows with more fields than the header. ``from_path`` says that some column
    came from the file's path. ``offset`` counts the file's rows before these. Only
    delimited text has a ``separator``. Where some rows were left out, ``kept`` has the place that
    each of the others had.
    """

    columns: dict[str, pl.Series]
    shifted: pl.Series | None = None
    first_line: int = 1
    whole: pl.LazyFrame | None = field(default=None, repr=False)
    from_path: bool = False
    offset: int = 0
    separator: str | None = None
    kept: pl.Series | None = None

    @property
    def height(self) -> int:
        return len(next(iter(self.columns.values())))

    def only(self, wanted: pl.Series) -> Table:
        columns = {name: values.filter(wanted) for name, values in self.columns.items()}
        shifted = None if self.shifted is None else self.shifted.filter(wanted)
        return replace(self, columns=columns, shifted=shifted, kept=wanted.arg_true())

    def in_file(self, rows: pl.Series) -> pl.Series:
        """The place in the whole file of each of these rows."""
        return (rows if self.kept is None else self.kept.gather(rows)) + self.offset

    def locate(self, rows: pl.Series) -> pl.DataFrame:
        """The ``line`` that each of these rows starts on, and whether it is ``empty``.

        A quoted field can span lines, so this reads every column: ask only about bad rows.
        """
        rows = self.in_file(rows)
        if self.whole is None:
            return pl.DataFrame({"line": rows + self.first_line}).with_columns(empty=False)
        text = pl.all().cast(pl.String)
        breaks = pl.sum_horizontal(text.str.count_matches("\n", literal=True))
        empty = pl.all_horizontal(text.str.strip_chars().fill_null("") == "")
        every = self.whole.select(breaks=breaks, empty=empty).collect()
        line = pl.int_range(pl.len()) + pl.col("breaks").cum_sum() - pl.col("breaks")
        return every.select(line=line + self.first_line, empty="empty")[rows]


@dataclass(frozen=True)
class Sheet:
    """A file whose header is known and whose rows are yet to be read.

    ``rows`` has a column for each of ``names``, in order, and for text one more that catches
    rows with too many fields. ``check`` looks at the whole file, given the place of each wanted
    column. It runs before the rows are read or, where that is dear, once a row is ``suspect``.
    ``mended`` gives the same rows in a slower and more lenient way, should reading them fail.
    """

    names: list[str]
    rows: pl.LazyFrame
    first_line: int = 1
    has_lines: bool = False
    separator: str | None = None
    check: Callable[[dict[str, int]], None] | None = None
    suspect: pl.Expr | None = None
    mended: Callable[[], pl.LazyFrame] | None = None

    @classmethod
    def of(cls, frame: pl.LazyFrame) -> Sheet:
        return cls(frame.collect_schema().names(), frame)

    def pick(self, layout: Layout) -> Table:
        return next(self.slices(layout, {}, None))

    def slices(self, layout: Layout, supplied: dict[str, str], size: int | None) -> Iterator[Table]:
        """Tables of ``size`` rows, or one of all. ``supplied`` has columns that the file lacks."""
        found = require_columns(self.names, layout, supplied)
        places = {column: copies[0] for column, (copies, _) in found.items()}
        if self.check and self.suspect is None:
            self.check(places)
        spare = [len(self.names)] if len(self.rows.collect_schema()) > len(self.names) else []
        wanted = sorted({*(place for copies, _ in found.values() for place in copies), *spare})
        watched = [] if self.suspect is None else [self.suspect.alias("suspect")]
        offset = 0
        for frame in self.frames([pl.nth(wanted), *watched], size):
            if self.check and watched and frame["suspect"].any():
                self.check(places)
            data = dict(zip(wanted, frame, strict=False))
            columns = {}
            for column, (copies, steps) in found.items():
                if not all(data[copies[0]].equals(data[place]) for place in copies[1:]):
                    raise _repeated(column, len(copies))
                columns[column] = follow(data[copies[0]], steps, column)
            columns |= {k: pl.repeat(v, frame.height, eager=True) for k, v in supplied.items()}
            beyond = data[spare[0]] if spare and data[spare[0]].count() else None
            shifted = None if beyond is None else beyond.str.strip_chars() != ""
            whole = self.rows if self.has_lines else None
            yield Table(
                columns, shifted, self.first_line, whole, bool(supplied), offset, self.separator
            )
            offset += frame.height
        if size and not offset:
            yield from self.slices(layout, supplied, None)

    def frames(self, columns: list[pl.Expr], size: int | None) -> Iterator[pl.DataFrame]:
        """These columns, in frames of ``size`` rows or in one."""
        rows, done = self.rows.select(columns), 0
        try:
            for frame in rows.collect_batches(chunk_size=size) if size else [rows.collect()]:
                done += frame.height
                yield frame
        except pl.exceptions.ComputeError:
            if self.mended is None:
                raise
            yield from Sheet(self.names, self.mended().slice(done)).frames(columns, size)


class Column(NamedTuple):
    """The places of the columns that have a wanted name, and the steps to a value inside them."""

    places: list[int]
    steps: str


def places_of(names: Sequence[str], layout: Layout) -> dict[str, Column]:
    """The wanted columns that are among these names. A name wins over a path that reads alike."""
    if len(names) > MAX_COLUMNS:
        raise InputError(f"it has {len(names):,} columns, and the limit is {MAX_COLUMNS:,}")
    found, plain_names = {}, [plain(name) for name in names]
    for column in [*layout.required, *layout.optional]:
        for root, steps in splits(column):
            places = [place for place, name in enumerate(names) if name == root]
            if places := places or [p for p, name in enumerate(plain_names) if name == plain(root)]:
                found[column] = Column(places, steps)
                break
    return found


def require_columns(
    names: Sequence[str], layout: Layout, supplied: Iterable[str] = ()
) -> dict[str, Column]:
    found = places_of(names, layout)
    missing = [column for column in layout.required if column not in (*found, *supplied)]
    if missing:
        advice = "; ".join(_name_it(column, layout.required[column], names) for column in missing)
        raise MissingColumnsError(
            f"{advice}. Its columns are {listed(names, most=30)}",
            [layout.required[column] for column in missing],
        )
    return found


def find_columns(
    names: Sequence[str], layout: Layout, supplied: Iterable[str] = ()
) -> dict[str, int]:
    """The place of each wanted column, for a query or for Spark, which take only whole columns."""
    found = require_columns(names, layout, supplied)
    for column, (places, steps) in found.items():
        if len(places) > 1:
            raise _repeated(column, len(places))
        if steps:
            raise InputError(
                f"{column!r} is a path into the column {names[places[0]]!r}, and a query or Spark "
                "takes only whole columns. Select that value as a column, in the query or a view"
            )
    return {column: places[0] for column, (places, _) in found.items()}


def _repeated(column: str, copies: int) -> InputError:
    return InputError(f"it has {copies} columns named {column!r}. Rename all but one")


def header_merit(names: Sequence[str], layout: Layout) -> tuple[int, int]:
    """How much a row looks like the header: by the required names in it, then by its words."""
    found = {plain(column) for column in layout.required} & {plain(name) for name in names}
    return len(found), sum(any(map(str.isalpha, name)) for name in names)


def plain(name: str) -> str:
    return "_".join(name.casefold().replace("-", " ").split())


def _name_it(column: str, setting: str, names: Sequence[str]) -> str:
    nearest = difflib.get_close_matches(column, names, n=1)
    hint = f", perhaps {nearest[0]!r}" if nearest else ""
    return f"it has no column {column!r} ({set_to(setting, 'the right one')}{hint})"
