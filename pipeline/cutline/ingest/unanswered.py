"""Keeping the readings of files that were refused with a question, until it is answered.

A file may be written again or taken away before that, and its rows would be lost. So each reading
waits in the ledger, where it does not count, and later ones that may continue it wait behind it.
The answer takes them in turn, as if it had been there from the start.
"""

import shlex
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from cutline.errors import InputError
from cutline.ingest.coverage import UnclearError, compare
from cutline.ingest.departures import Departures
from cutline.ingest.feed import Feed, QuestionError
from cutline.store.manifest import Batch, Unanswered


@dataclass
class Queue:
    """Tonight's view of a feed's unanswered readings. ``_gone`` are those that no file holds."""

    feed: Feed
    _gone: list[tuple[Batch, InputError, str]] = field(default_factory=list)

    def due(self, on_disk: Collection[str], read_again: Collection[int]) -> list[Unanswered]:
        """Empty the queue, and return the readings that the ledger alone has, the oldest first.

        Putting back the content that a question was about takes the question back.
        """
        feed, found = self.feed, []
        waiting, feed.source.unanswered = feed.source.unanswered, []
        for each in waiting:
            if each.batch.number in read_again or each.follows in on_disk:
                feed.discard(each.batch)
            else:
                feed.drop_frozen_days(each.batch)
                found += [each] if each.batch.part else []
        return found

    def hold_back(self, batch: Batch) -> None:
        """Raise what holds up an earlier reading, if this one may correct or continue that."""
        for earlier, error, follows in self._gone:
            dated = earlier.span and batch.span
            if earlier.paths == batch.paths or earlier.overlaps(batch.span) or not dated:
                raise QuestionError(str(error), follows)

    def wait(self, each: Unanswered, error: InputError, arrivals: Sequence[Batch]) -> None:
        """Keep a reading that no file holds, unless one of tonight's replaces it whole."""
        if any(self._replaces(batch, each.batch) for batch in arrivals):
            self.feed.discard(each.batch)
        else:
            self.feed.source.unanswered.append(each)
            self._gone.append((each.batch, error, each.follows))

    def report(self, refused: Collection[str]) -> None:
        """Ask again about each name that has not been ``refused`` tonight."""
        errors = {batch.paths[-1]: error for batch, error, _ in self._gone}
        for name in (name for name in errors if name not in refused):
            way_out = f"To drop all its versions, run `cutline forget {shlex.quote(name)}`"
            self.feed.journal.refuse(name, InputError(f"{errors[name]}. {way_out}"))

    def _replaces(self, new: Batch, old: Batch) -> bool:
        feed = self.feed
        for version in Departures(feed.source, feed.dates, [old], [], [new]).before(new, None):
            assert old.part and new.part
            with suppress(UnclearError):
                rows = feed.ledger.read(old.part), feed.ledger.read(new.part)
                return compare(*rows, feed.informed(version)).kept.is_empty()
        return False
