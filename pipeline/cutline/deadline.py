"""Time limits, so that a source or a run that hangs ends in an alert."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context

from cutline.errors import InputError

SOURCE_MINUTES = 30.0
RUN_MINUTES = 360.0

source_minutes = ContextVar("source_minutes", default=SOURCE_MINUTES)


@contextmanager
def time_limits(source: float, run: float, when_late: Callable[[], None]) -> Iterator[None]:
    """Give each source so many minutes, and call ``when_late`` if the block outlasts ``run``."""
    timer = threading.Timer(run * 60, when_late)
    timer.daemon = True
    timer.start()
    previous = source_minutes.set(source)
    try:
        yield
    finally:
        source_minutes.reset(previous)
        timer.cancel()


def in_time[T](read: Callable[[], T]) -> T:
    """Read from a source, or give up on it. A driver's call cannot be stopped, so it is left."""
    result: Future[T] = Future()

    def work() -> None:
        try:
            result.set_result(read())
        except BaseException as error:
            result.set_exception(error)

    minutes = source_minutes.get()
    threading.Thread(target=copy_context().run, args=(work,), daemon=True).start()
    if not wait([result], minutes * 60).done:
        raise InputError(
            f"it gave no answer in {minutes:g} minutes. See whether a table is locked, or raise "
            "source_timeout_minutes"
        )
    return result.result()
