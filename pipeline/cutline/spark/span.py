"""Which days a run reads, given what has changed in a source since the last one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from cutline.read.times import EARLIEST, LATEST
from cutline.store.manifest import Piece
from cutline.text.format import count


@dataclass(frozen=True)
class Span:
    """The days from ``first`` to ``last``, and some single ``earlier`` ones."""

    first: date = EARLIEST
    last: date = LATEST
    earlier: frozenset[date] = frozenset()

    def __contains__(self, day: date) -> bool:
        return self.first <= day <= self.last or day in self.earlier

    def __str__(self) -> str:
        earlier = f" and {count(len(self.earlier), 'earlier day')}" if self.earlier else ""
        return "all days" if self == EVERY_DAY else f"from {self.first}{earlier}"

    @property
    def start(self) -> date:
        return min(self.earlier, default=self.first)

    def plus(self, days: Iterable[date]) -> Span:
        earlier = {day for day in days if day < self.first}
        return Span(self.first, self.last, self.earlier | earlier)

    def needs(self, piece: Piece) -> bool:
        """Whether the piece may have rows of these days, or has rows with no day."""
        overlaps = piece.first <= self.last and self.first <= piece.last
        return overlaps or piece.undated or any(map(piece.covers, self.earlier))


EVERY_DAY = Span()


@dataclass(frozen=True)
class Changes:
    """A source's pieces, now and at the last run, each under a digest that changes when it does.

    ``days`` are those on which the new pieces have rows.
    """

    now: Mapping[str, Piece]
    before: Mapping[str, Piece]
    days: frozenset[date]

    @cached_property
    def new(self) -> set[str]:
        return self.now.keys() - self.before.keys()

    @cached_property
    def gone(self) -> set[Piece]:
        return {piece for key, piece in self.before.items() if key not in self.now}

    @cached_property
    def oldest(self) -> date:
        return min((piece.first for piece in self.now.values()), default=LATEST)

    @cached_property
    def reach(self) -> date:
        """How far back the source goes, leaving aside stray old rows in unchanged files."""
        dated = ((key, piece) for key, piece in self.now.items() if piece.first <= piece.last)
        return min((p.first if key in self.new else p.last for key, p in dated), default=LATEST)

    def lost(self, day: date | None) -> bool:
        """Whether a piece with rows of this day, or of none, went other than by growing old."""
        if day is None:
            return bool(self.new) and any(piece.undated for piece in self.gone)
        return day > self.reach and any(piece.covers(day) for piece in self.gone)

    def rewritten(self, day: date) -> bool:
        """Whether new pieces took the place of old ones on a day that the source fully covers."""
        replaced = (piece for piece in self.gone if piece.covers(day))
        return day > self.oldest and any(any(map(old.covers, self.days)) for old in replaced)
