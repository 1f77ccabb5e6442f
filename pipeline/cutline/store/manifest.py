"""The record of what a model's ledger holds. A ledger file counts only if this lists it."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from itertools import accumulate, pairwise
from typing import NamedTuple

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

    @property
    def numbers_its_rows(self) -> bool:
        """Whether the ids count up from 0 or 1, give or take rows that were set aside."""
        return self.lowest_id in (0, 1) and int(self.highest_id or 0) <= 2 * self.rows

    def may_share_ids(self, other: Part) -> bool:
        mine, theirs = self._id_range, other._id_range
        if self.text_ids != other.text_ids:
            return True
        return mine[0] <= theirs[1] and theirs[0] <= mine[1]

    @property
    def _id_range(self) -> tuple[tuple[int | str | None], tuple[int | str | None]]:
        return (self.lowest_id,), (self.highest_id,)


@dataclass
class Batch:
    """One reading of a file, or of one day (the ``period``) of a table.

    Where rows conflict, the batch with the higher number wins. ``paths`` are the names that have
    held this content, and ``span`` its first and last time, in microseconds since 1970. A batch is
    ``trimmed`` once some of its rows have been dropped, and has no part once all have. Content
    that the user has ``forgotten`` any of is not read again.
    """

    number: int
    digest: str
    paths: list[str]
    run: int
    modified: date
    part: Part | None = None
    period: date | None = None
    span: tuple[int, int] | None = None
    trimmed: bool = False
    forgotten: bool = False
    label_values: list[str] = field(default_factory=list)
    segment_values: dict[str, list[str]] = field(default_factory=dict)
    zoned: list[str] = field(default_factory=list)

    def overlaps(self, span: tuple[int, int] | None) -> bool:
        return bool(self.span and span and self.span[0] <= span[1] and span[0] <= self.span[1])


@dataclass(frozen=True)
class Unanswered:
    """A reading that does not count until the user says how it ``follows`` that earlier content."""

    batch: Batch
    follows: str


@dataclass(frozen=True)
class Sighting:
    """What a name held at the last run. That stands for as long as the file's ``stamp`` does."""

    stamp: str
    digest: str


@dataclass(frozen=True)
class Cursor:
    """Where the next read of a table starts: at ``day``, or in a numeric column after ``number``.

    ``basis`` is a digest of the query, so that another query is read from its start. ``version``
    is a Delta table's own, and ``hasher`` names the library that made the days' digests.
    """

    basis: str = ""
    day: date | None = None
    number: float | None = None
    version: str | None = None
    hasher: str = ""

    @property
    def fetch_from(self) -> date | None:
        """Two days early, as the source may keep its times in any zone."""
        return self.day and self.day - timedelta(2)


@dataclass
class Source:
    """What the ledger holds of the scores or of the outcomes, and the ``layout`` it was read with.

    ``sightings`` has the names that the source holds now. A batch that none of them holds is the
    store's kept copy. ``refused`` reserves a number for each refused content, so that it does not
    overrule later corrections when it is finally read. The ``unanswered`` are oldest first.
    """

    layout: Layout | None = None
    batches: list[Batch] = field(default_factory=list)
    sightings: dict[str, Sighting] = field(default_factory=dict)
    refused: dict[str, int] = field(default_factory=dict)
    cursor: Cursor = field(default_factory=Cursor)
    unanswered: list[Unanswered] = field(default_factory=list)

    @property
    def readings(self) -> list[Batch]:
        """Every batch, whether it counts or waits for an answer."""
        return [*self.batches, *(each.batch for each in self.unanswered)]

    @property
    def parts(self) -> list[Part]:
        return [batch.part for batch in self.batches if batch.part]

    def latest(self) -> dict[str, Batch]:
        """The last reading of each content, by its digest."""
        return {batch.digest: batch for batch in self.batches}

    def present(self) -> dict[int, Batch]:
        """The batches that the source still holds, by number."""
        latest = self.latest()
        held = (latest[each.digest] for each in self.sightings.values() if each.digest in latest)
        return {batch.number: batch for batch in held}


@dataclass(frozen=True)
class DayRecord:
    """How many outcomes have joined a day's predictions, and the run that first had the day.

    ``carried`` names the ledger's file of the day's links and sums, if it has one.
    """

    matches: int
    first_run: int
    carried: str | None = None


class Piece(NamedTuple):
    """The days that a lake's file has rows of, or one day of a view, which has no files."""

    first: date
    last: date
    undated: bool

    def covers(self, day: date) -> bool:
        return self.first <= day <= self.last


@dataclass(frozen=True)
class Census:
    """A source's good and bad rows by day, and the labels that it has had.

    A lake's has its ``pieces`` too, each under a digest that changes when the piece does.
    """

    rows: dict[date, int] = field(default_factory=dict)
    rejected: dict[date, int] = field(default_factory=dict)
    labels: list[str] = field(default_factory=list)
    pieces: dict[str, Piece] = field(default_factory=dict)


@dataclass(frozen=True)
class Lake:
    """``readings`` has each run that found outcomes, and when they had last been written.

    Format 1 did not record the pieces, so a lake from it is not yet ``surveyed``.
    """

    sources: dict[Role, Census] = field(default_factory=dict)
    readings: dict[int, date] = field(default_factory=dict)
    surveyed: bool = False


@dataclass
class Manifest:
    """What a model's stored days were made from.

    ``waiting`` counts outcomes with no score yet, and ``ids_recur`` says that some ids are scored
    on several days. Rows up to ``frozen_to`` are gone, so those days keep their figures.
    ``methods`` has the version of each stage that made them.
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
    ids_recur: bool = False
    methods: dict[str, int] = field(default_factory=dict)

    def copy(self) -> Manifest:
        """A manifest that a stage may change without touching this one."""
        sources = {
            role: replace(
                source,
                batches=[replace(batch) for batch in source.batches],
                unanswered=[replace(each, batch=replace(each.batch)) for each in source.unanswered],
            )
            for role, source in self.sources.items()
        }
        return replace(self, sources=sources, days=dict(self.days))

    @property
    def engine(self) -> str:
        """The name of the engine that made the days."""
        return "spark" if self.lake else "duckdb"

    @property
    def rows_rejected(self) -> int | None:
        """How many rows were set aside, if the store lists only examples of them."""
        if self.lake is None:
            return None
        return sum(sum(each.rejected.values()) for each in self.lake.sources.values())

    def outcome_readings(self, *, separate: bool) -> list[tuple[int, date]]:
        """The runs that read outcomes, each with the day that they were written."""
        if self.lake:
            return list(self.lake.readings.items())
        return [(b.run, b.modified) for b in (self.outcomes if separate else self.scores).batches]

    @property
    def files(self) -> list[str]:
        """The names of the ledger's files that must be kept."""
        parts = [b.part.name for source in self.sources.values() for b in source.readings if b.part]
        return [*parts, *(record.carried for record in self.days.values() if record.carried)]

    def is_frozen(self, day: date) -> bool:
        return self.frozen_to is not None and day <= self.frozen_to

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


def changed_parts(before: Source, after: Source) -> tuple[list[Part], list[Part]]:
    """The parts that were added, and those that were removed."""
    old, new = ({part.name: part for part in source.parts} for source in (before, after))
    return [new[name] for name in new if name not in old], [
        old[name] for name in old if name not in new
    ]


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
