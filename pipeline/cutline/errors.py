"""Errors whose message is written for the user: the cause, then the fix."""

from collections.abc import Iterator
from contextlib import contextmanager

from cutline.variables import conceal

# These ask a program to stop. All else is a failure, even a polars panic, which is no Exception.
INTERRUPTIONS = (KeyboardInterrupt, SystemExit, GeneratorExit)


class CutlineError(Exception):
    """The work could not be done."""

    exit_code = 1

    def __str__(self) -> str:
        return conceal(super().__str__())


class UsageError(CutlineError):
    """The settings or the arguments are wrong."""

    exit_code = 2


class BusyError(CutlineError):
    """Another process is writing to the store."""


class AfterPublishingError(CutlineError):
    """The history was published, and a later step failed."""


class InputError(CutlineError):
    """A file or frame is unreadable or largely wrong, so none of it is used."""


@contextmanager
def naming(source: str) -> Iterator[None]:
    """A reader says only what is wrong, so this says which source it is wrong with."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source} cannot be used: {error}.") from None


def plain_message(error: BaseException) -> str:
    """What to tell the user about any error, expected or not."""
    if isinstance(error, CutlineError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return conceal(f"{error.strerror}: {error.filename}" if error.filename else error.strerror)
    cause = conceal(str(error)).partition("\n")[0]
    return f"{type(error).__name__}: {cause} (set CUTLINE_DEBUG=1 for the details)"
