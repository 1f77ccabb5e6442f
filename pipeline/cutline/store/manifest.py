"""The record of what a model's ledger holds. A ledger file counts only if this lists it."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import accumulate, pairwise

from cutline.core.grid import Grid
from cutline.settings.columns import Layout, Role

# What rows with no day are counted under.
UNDATED = date.min


@dataclass(frozen=True)
class Part:
    """One Parquet file, never changed once written, and enough about it to skip reading it."""

    name: str
    rows: int
    days: dict[date, int]
    lowest_id: int | str | None
    highest_id: int | str | None
    ids_distinct: bool

    @property
    def text_ids(self) -> bool:
        return isinstance(self.lowest_id, str)

    def may_share_ids(self, other: "Part") -> bool:
        mine, theirs = self._id_range, other._id_range
        if self.text_ids != other.text_ids:
            return True
        return mine[0] <= theirs[1] and theirs[0] <= mine[1]

    @property
    def _id_range(self) -> tuple[tuple[int | str | None], tuple[int | str | None]]:
        return (self.lowest_id,), (self.highest_id,)


@dataclass
class Batch:
    """One distinct content of an input file. Where rows conflict, the higher number wins.

    It is ``trimmed`` once some of its rows have been replaced or forgotten, and has no part once
    all have. A table's batches each hold one ``period``, which is a day.
    """

    number: int
    digest: str
    paths: list[str]
    run: int
    modified: date
    part: Part | None = None
    period: date | None = None
    trimmed: bool = False
    label_values: list[str] = field(default_factory=list)
    segment_values: dict[str, list[str]] = field(default_factory=dict)
    zoned: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Sighting:
    """A path's content, good for as long as its size and times stay the same."""

    stamp: str
    digest: str


@dataclass(frozen=True)
class Cursor:
    """Where a table's next read starts: at ``day``, which in a numeric column is past ``number``.

    It holds while the query and settings that ``basis`` digests stay the same.
    """

    basis: str = ""
    day: date | None = None
    number: float | None = None
    version: str | None = None

    @property
    def fetch_from(self) -> date | None:
        """Two days early, as the source may keep its times in any zone."""
        return self.day and self.day - timedelta(2)


@dataclass
class Source:
    """The scores or the outcomes. Refused content keeps its number, and so its place in line."""

    layout: Layout | None = None
    batches: list[Batch] = field(default_factory=list)
    sightings: dict[str, Sighting] = field(default_factory=dict)
    refused: dict[str, int] = field(default_factory=dict)
    cursor: Cursor = field(default_factory=Cursor)

    @property
    def parts(self) -> list[Part]:
        return [batch.part for batch in self.batches if batch.part]


@dataclass(frozen=True)
class DayRecord:
    """``recipe`` is a digest of the parts and settings that the day's numbers were made from.

    ``matches`` counts the outcome rows that joined its predictions.
    """

    recipe: str
    matches: int
    first_run: int


@dataclass(frozen=True)
class Census:
    """A lake source's good and bad rows by day, its refused days and the labels it has had.

    ``lag`` is the most days that a row's own has been past its partition's.
    """

    rows: dict[date, int] = field(default_factory=dict)
    rejected: dict[date, int] = field(default_factory=dict)
    refused: list[date] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    lag: int = 0


@dataclass(frozen=True)
class Lake:
    """``readings`` has each run that found outcomes, and when they had last been written."""

    sources: dict[Role, Census] = field(default_factory=dict)
    readings: dict[int, date] = field(default_factory=dict)


@dataclass
class Manifest:
    """``waiting`` counts outcomes with no score yet. Rows up to ``frozen_to`` are gone.

    There is a ``lake`` if Spark made the days, and the ledger then stands idle.
    """

    sources: dict[Role, Source] = field(
        default_factory=lambda: {"scores": Source(), "outcomes": Source()}
    )
    batches_numbered: int = 0
    waiting: int = 0
    frozen_to: date | None = None
    grid: Grid | None = None
    grid_basis: str = ""
    days: dict[date, DayRecord] = field(default_factory=dict)
    lake: Lake | None = None

    @property
    def scores(self) -> Source:
        return self.sources["scores"]

    @property
    def outcomes(self) -> Source:
        return self.sources["outcomes"]

    def census(self, role: Role) -> Census:
        if self.lake:
            return self.lake.sources.get(role, Census())
        source = self.sources[role]
        rows = (Counter(part.days or {UNDATED: part.rows}) for part in source.parts)
        labels = {value for batch in source.batches for value in batch.label_values}
        return Census(dict(sum(rows, Counter[date]())), labels=sorted(labels))


def ids_surely_distinct(parts: list[Part]) -> bool:
    """Whether the parts' ranges alone prove that no id occurs twice."""
    if not all(part.ids_distinct for part in parts) or len({p.text_ids for p in parts}) > 1:
        return False
    ordered = sorted(parts, key=lambda part: part._id_range)
    return not any(first.may_share_ids(second) for first, second in pairwise(ordered))


def sharing_ids(parts: Iterable[Part], others: list[Part]) -> list[Part]:
    """Those of ``parts`` that may hold an id of one of the ``others``."""
    ordered = sorted(others, key=lambda part: (part.text_ids, part._id_range))
    if not ordered or ordered[0].text_ids != ordered[-1].text_ids:
        return list(parts) if ordered else []
    starts = [part._id_range[0] for part in ordered]
    reaches = list(accumulate((part._id_range[1] for part in ordered), max))

    def shares(part: Part) -> bool:
        if part.text_ids != ordered[0].text_ids:
            return True
        lowest, highest = part._id_range
        begun = bisect_right(starts, highest)
        return begun > 0 and reaches[begun - 1] >= lowest

    return list(filter(shares, parts))


def total_rows(parts: Iterable[Part]) -> int:
    return sum(part.rows for part in parts)
