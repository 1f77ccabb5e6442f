"""The one way to read the history, and the one way to change it.

DuckDB allows one writer or many readers, never both. So a writer takes a lock, changes a private
copy and renames it over ``history.duckdb``. Readers never wait and never see half a run.
"""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb
lazy import filelock  # Slow to import, and readers do not need it.

from cutline.errors import BusyError, CutlineError
from cutline.store.database import Database
from cutline_sql import migrations

HISTORY = "history.duckdb"

# How long a small write, such as an acknowledgement, waits for a run to finish.
SECONDS_TO_WAIT = 30

_LIBRARY_BYTES = 200 * 10**6


@dataclass(frozen=True)
class Draft:
    """The next history, unseen by readers until it is published."""

    database: Database
    ledger: Path
    scratch: Path


@contextmanager
def read_history(folder: Path) -> Iterator[Database]:
    file = folder / HISTORY
    if not file.exists():
        raise CutlineError(f"There is no history in {folder} yet. Run `cutline run` first.")
    # Connecting to the path itself would return the old file while any connection is open.
    with Database.open() as database:
        with _opening(file):
            database.attach(file, "history")
            version = _format_version(database, file)
        if version == len(migrations()):
            yield database
            return
    # A reader may have no right to write, so it upgrades a copy. The next run upgrades the store.
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(shutil.copyfile(file, Path(scratch, HISTORY)))
        with Database.open(copy) as database:
            _migrate(database, _format_version(database, file))
            yield database


@contextmanager
def locked(folder: Path, *, for_run: bool = False) -> Iterator[None]:
    """Hold the right to write. The system frees it if the process dies.

    A run gives way to another run at once, but waits out a small write such as an acknowledgement.
    """

    waits = {"run.lock": 0, "write.lock": 600} if for_run else {"write.lock": SECONDS_TO_WAIT}
    with ExitStack() as locks:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for name, seconds in waits.items():
                locks.enter_context(filelock.FileLock(folder / name, timeout=seconds))
        except filelock.Timeout:
            raise BusyError(
                f"Another Cutline run is writing to {folder}. Nothing was changed; try again when "
                "it has finished."
            ) from None
        except OSError as error:
            raise CutlineError(
                f"Cannot write to the store at {folder}: {error.strerror}."
            ) from None
        yield


@contextmanager
def drafting(folder: Path, memory_limit: int = 10**9) -> Iterator[Draft]:
    """Publish the draft if the block ends without an error. The caller holds the lock.

    DuckDB gets half of what the libraries leave of ``memory_limit``, and spills to disk past that.
    """
    share = f"{(memory_limit - _LIBRARY_BYTES) // 2}B"
    published, ledger, scratch = folder / HISTORY, folder / "ledger", folder / ".scratch"
    shutil.rmtree(scratch, ignore_errors=True)
    copy = scratch / "draft.duckdb"
    try:
        scratch.mkdir()
        ledger.mkdir(exist_ok=True)
        with Database.open(temp_directory=str(scratch / "spill"), memory_limit=share) as database:
            with _opening(published):
                if published.exists():
                    shutil.copy(published, copy)
                # A draft that is cut short is thrown away, so it needs no log to recover from.
                database.attach(copy, "draft", "RECOVERY_MODE no_wal_writes")
                version = _format_version(database, published) if published.exists() else 0
            _migrate(database, version)
            yield Draft(database, ledger, scratch)
            database.run("CHECKPOINT draft")
        for path in (ledger, copy):
            flush(path)
        copy.replace(published)
        flush(folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def flush(path: Path) -> None:
    """Make a file, or a folder's list of names, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def flushing() -> Iterator[Callable[[Path], None]]:
    """Flush files while other work goes on. The block ends when all are safe."""
    pending: list[Future[None]] = []
    with ThreadPoolExecutor(1) as pool:
        yield lambda path: pending.append(pool.submit(flush, path))
    for future in pending:
        future.result()


@contextmanager
def _opening(file: Path) -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        raise CutlineError(
            f"{file} cannot be opened, and was left as it is. If another program has it open for "
            f"writing, close that; if it is damaged, restore the store from a backup. ({error})"
        ) from None


def _format_version(database: Database, file: Path) -> int:
    version: int = database.value("SELECT count(*) FROM migrations")
    if version > len(migrations()):
        raise CutlineError(f"{file} was written by a newer Cutline. Upgrade Cutline to use it.")
    return version


def _migrate(database: Database, version: int) -> None:
    if version == 0:
        database.run("CREATE TABLE migrations (version INTEGER NOT NULL)")
    for number, sql in enumerate(migrations()[version:], start=version + 1):
        database.run(sql)
        database.run("INSERT INTO migrations VALUES ($number)", number=number)
