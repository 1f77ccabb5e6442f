"""Splitting work on the ledger into chunks that read little beyond their own rows."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from itertools import groupby

from cutline.settings import Model
from cutline.store.ledger import Ledger
from cutline.store.manifest import Part, ids_surely_distinct, sharing_ids, total_rows

# Enough rows to outweigh a query's fixed cost, and few enough to stay in the processor's cache.
CHUNK_ROWS = 250_000

# Up to this many outcomes are read once and indexed, for all the chunks that need them.
INDEXED_ROWS = 1_250_000

# A chunk also grows until the other side of its join is at most this many times its own size.
# Where ids are random and every file must be read, that keeps the total work linear.
READ_RATIO = 2


@dataclass(frozen=True)
class Chunk:
    """Days under the same terms, and the parts that hold their rows."""

    days: list[date]
    scores: list[Part]
    outcomes: list[Part]

    @classmethod
    def of_all(cls, chunks: list[Chunk]) -> Chunk:
        return cls(
            [day for each in chunks for day in each.days],
            _distinct(part for each in chunks for part in each.scores),
            _distinct(part for each in chunks for part in each.outcomes),
        )

    @property
    def ledger_rows(self) -> int:
        days = set(self.days)
        return sum(rows for part in self.scores for day, rows in part.days.items() if day in days)

    def may_repeat(self, ledger: Ledger) -> bool:
        """Whether an id may be scored twice on one day."""
        if self.scores[0].lowest_id is None:
            return False
        by_day = parts_by_day(self.scores)
        if all(ids_surely_distinct(by_day[day]) for day in self.days):
            return False
        return not ledger.ids_surely_distinct(self.scores)


def _distinct(parts: Iterable[Part]) -> list[Part]:
    return list({part.name: part for part in parts}.values())


def parts_by_day(scores: list[Part]) -> dict[date, list[Part]]:
    by_day: dict[date, list[Part]] = {}
    for part in scores:
        for day in part.days:
            by_day.setdefault(day, []).append(part)
    return dict(sorted(by_day.items()))


def plan_days(
    days: Collection[date],
    by_day: Mapping[date, list[Part]],
    outcomes: list[Part],
    model: Model,
    most_rows: int,
    run_rows: int,
) -> list[list[Chunk]]:
    """Runs of chunks to count together, each of about ``run_rows``, which cover the days.

    Chunks stay small enough to join in memory, unless DuckDB must join them anyway.
    """
    if model.outcomes.horizon_days is not None or any(part.rows > most_rows for part in outcomes):
        most_rows = max(most_rows, total_rows(outcomes))
    runs: list[list[Chunk]] = []
    for _, same_terms in groupby(sorted(days), model.terms_on):
        sizes = {day: sum(part.days[day] for part in by_day[day]) for day in same_terms}
        # An even number of equal runs keeps both workers busy to the end.
        total, room = sum(sizes.values()), 0.0
        share = total / (2 * math.ceil(total / (2 * run_rows)))
        for group in grouped(sizes, sizes.__getitem__, by_day.__getitem__, outcomes, most_rows):
            parts = _distinct(part for day in group for part in by_day[day])
            if (rows := sum(sizes[day] for day in group)) > 2 * room:
                runs.append([])
                room = max(room, -share / 2) + share
            runs[-1].append(Chunk(group, parts, sharing_ids(outcomes, parts)))
            room -= rows
    return runs


def grouped[T](
    items: Iterable[T],
    size: Callable[[T], int],
    parts_of: Callable[[T], list[Part]],
    others: list[Part],
    most_rows: float = float("inf"),
) -> Iterator[list[T]]:
    """Runs of items, each large enough to be worth joining to ``others``, up to ``most_rows``."""
    group: list[T] = []
    rows = 0
    own: dict[str, Part] = {}
    for item in items:
        full = rows >= CHUNK_ROWS and rows >= _enough(sharing_ids(others, [*own.values()]), others)
        if group and (full or rows + size(item) > most_rows):
            yield group
            group, rows, own = [], 0, {}
        group.append(item)
        rows += size(item)
        own |= {part.name: part for part in parts_of(item)}
    if group:
        yield group


def _enough(read: list[Part], every: list[Part]) -> float:
    """The rows that make it worth reading these parts. If all are, and few, one reading serves."""
    rows = total_rows(read)
    return 0 if len(read) == len(every) and rows <= INDEXED_ROWS else rows / READ_RATIO
