"""Taking many models through a run: a group at a time, and each failing alone.

A statement costs about as much for ten small models as for one, so they are concluded together.
Another thread does that while this one reads and counts the next group.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from cutline.errors import INTERRUPTIONS
from cutline.log import Journal, log
from cutline.reduce.engine import Reduction, Request
from cutline.runner import Run

MODELS_AT_ONCE = 10
# A group whose histograms have more bins is concluded at once, as two would crowd the memory.
_MOST_BINS = 300_000


class Counted(NamedTuple):
    """A model whose days have been counted."""

    request: Request
    reduction: Reduction
    journal: Journal


type Conclude = Callable[[Run, Sequence[Counted]], None]


@dataclass
class _Group:
    """``journals`` has those of the models that failed, too."""

    journals: list[Journal] = field(default_factory=list)
    counted: list[Counted] = field(default_factory=list)

    @property
    def large(self) -> bool:
        reduced = (days for each in self.counted for days in each.reduction.reduced)
        return sum(days.tables["day_bins"].height for days in reduced) > _MOST_BINS


def run_in_groups(run: Run, count: Callable[[Run, Journal], Counted], conclude: Conclude) -> None:
    """Groups are concluded in order and never two at once, so incidents get the same ids."""
    names, group = list(run.settings.models), _Group()
    behind: Future[None] | None = None
    with _second_thread(run) as (pool, twin):
        for name in names:
            group.journals.append(journal := run.journal(name))
            with run.isolating(journal):
                group.counted.append(count(run, journal))
            at_once = group.large or name == names[-1]
            if at_once or len(group.journals) == MODELS_AT_ONCE:
                if behind:
                    behind.result()
                if at_once:
                    _finish(run, group, conclude)
                else:
                    behind = pool.submit(_finish, twin, group, conclude)
                group = _Group()


@contextmanager
def _second_thread(run: Run) -> Iterator[tuple[ThreadPoolExecutor, Run]]:
    """A thread, and the run with connections for it. An interruption stops its work too."""
    engine = run.ledger_engine
    with (
        run.database.second() as database,
        engine.duckdb.cursor() as duckdb,
        ThreadPoolExecutor(1) as pool,
    ):
        try:
            own = replace(engine, history=database, duckdb=duckdb)
            yield pool, replace(run, database=database, ledger_engine=own)
        except BaseException:
            for journal in run.journals:
                journal.abandoned = True
            raise


def _finish(run: Run, group: _Group, conclude: Conclude) -> None:
    if len(group.counted) < 2 or not _together(run, group.counted, conclude):
        for each in group.counted:
            with run.isolating(each.journal), run.database.transaction():
                conclude(run, [each])
    run.close(group.journals)


def _together(run: Run, models: list[Counted], conclude: Conclude) -> bool:
    """Conclude them all, or leave no trace and return False."""
    said = [len(each.journal.notices) for each in models]
    try:
        with run.database.transaction():
            conclude(run, models)
    except INTERRUPTIONS:
        raise
    except BaseException:
        log.debug("A group of models failed, and each is tried alone", exc_info=True)
        for each, number in zip(models, said, strict=True):
            del each.journal.notices[number:]
        return False
    return True
