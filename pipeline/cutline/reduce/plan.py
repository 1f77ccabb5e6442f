"""Splitting work on the ledger into chunks that read little beyond their own rows."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from itertools import groupby
from typing import TypeVar

from cutline.settings import Model
from cutline.store.manifest import Part, sharing_ids, total_rows

# Enough rows to outweigh a query's fixed cost, and few enough to stay in the processor's cache.
CHUNK_ROWS = 250_000

# Counting has a larger fixed cost than joining and minds size less, so chunks are counted together.
_CHUNKS_COUNTED_TOGETHER = 5

# A chunk also grows until the other side of its join is at most this many times its own size.
# Where ids are random and every file must be read, that keeps the total work linear.
_READ_RATIO = 4

_T = TypeVar("_T")


@dataclass(frozen=True)
class Chunk:
    """Consecutive days under the same terms, and the parts that hold their rows."""

    days: list[date]
    scores: list[Part]
    outcomes: list[Part]

    @property
    def ledger_rows(self) -> int:
        days = set(self.days)
        return sum(rows for part in self.scores for day, rows in part.days.items() if day in days)


def parts_by_day(scores: list[Part]) -> dict[date, list[Part]]:
    by_day: dict[date, list[Part]] = {}
    for part in scores:
        for day in part.days:
            by_day.setdefault(day, []).append(part)
    return dict(sorted(by_day.items()))


def plan_days(
    stale: set[date], scores: list[Part], outcomes: list[Part], model: Model
) -> list[Chunk]:
    """Chunks covering the stale days. Small fresh days between two stale ones come along."""
    by_day = parts_by_day(scores)
    first, last = min(stale, default=date.max), max(stale, default=date.min)
    chunks = []
    for _, days in groupby((day for day in by_day if first <= day <= last), model.terms_on):
        sizes = {day: sum(part.days[day] for part in by_day[day]) for day in days}
        for group in grouped(sizes, sizes.__getitem__, by_day.__getitem__, outcomes):
            needed = [day for day in group if day in stale]
            if needed:
                span = [day for day in group if needed[0] <= day <= needed[-1]]
                parts = list({part.name: part for day in span for part in by_day[day]}.values())
                chunks.append(Chunk(span, parts, sharing_ids(outcomes, parts)))
    return chunks


def bundles(chunks: list[Chunk], model: Model) -> list[list[Chunk]]:
    """Runs of chunks under the same terms, of bounded size."""
    found: list[list[Chunk]] = []
    for _, run in groupby(chunks, lambda chunk: model.terms_on(chunk.days[0])):
        room = 0
        for chunk in run:
            if chunk.ledger_rows > room:
                found.append([])
                room = _CHUNKS_COUNTED_TOGETHER * CHUNK_ROWS
            found[-1].append(chunk)
            room -= chunk.ledger_rows
    return found


def grouped(
    items: Iterable[_T],
    size: Callable[[_T], int],
    parts_of: Callable[[_T], list[Part]],
    others: list[Part],
) -> Iterator[list[_T]]:
    """Runs of items, each large enough to be worth joining to ``others``."""
    group: list[_T] = []
    rows = 0
    own: dict[str, Part] = {}
    for item in items:
        group.append(item)
        rows += size(item)
        own |= {part.name: part for part in parts_of(item)}
        if rows >= CHUNK_ROWS and rows >= _enough(sharing_ids(others, list(own.values())), others):
            yield group
            group, rows, own = [], 0, {}
    if group:
        yield group


def _enough(read: list[Part], every: list[Part]) -> float:
    """The rows that make it worth reading these parts. If all are read, more rows add no more."""
    reads_all = len(read) == len(every) > 0
    return max(
        total_rows(read) / _READ_RATIO, reads_all * (_CHUNKS_COUNTED_TOGETHER - 1) * CHUNK_ROWS
    )
