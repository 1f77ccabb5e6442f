"""The command line: thin wrappers over the library.

Imports are lazy, which keeps ``--help`` quick.
"""

import atexit
import ctypes
import gc
import logging
import os
import sys
from typing import Annotated
lazy from importlib.metadata import version

import typer

from cutline.cli import analyze, history, incidents, init, job, web
from cutline.errors import plain_message
from cutline.text.format import printable

app = typer.Typer(
    help="Track what a classifier's threshold costs, and where it should be. Try `cutline demo`.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    job.demo,
    init.init,
    init.check,
    job.run,
    history.status,
    analyze.analyze,
    web.dashboard,
    web.report,
    history.export,
    incidents.incidents,
    incidents.acknowledge,
    incidents.accept,
    incidents.apply,
    incidents.policy,
    incidents.test_alert,
    web.schedule,
    web.serve,
    job.forget,
    job.restate,
):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"cutline {version('cutline')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version."),
    ] = False,
) -> None:
    """Options that come before any command."""


# The number of a parameter of mallopt, in glibc.
_M_ARENA_MAX = -8

# journald reads a line's priority from a prefix such as <3>.
_SYSLOG = {logging.ERROR: "<3>", logging.WARNING: "<4>"}


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        label = f"{record.levelname.capitalize()}: " if record.levelno >= logging.WARNING else ""
        priority = _SYSLOG.get(record.levelno, "") if _writes_to_journal() else ""
        lines = printable(label + super().format(record)).splitlines()
        return "\n".join(priority + line for line in lines)


def _writes_to_journal() -> bool:
    if "JOURNAL_STREAM" not in os.environ:
        return False
    stream = os.fstat(sys.stderr.fileno())
    return os.environ["JOURNAL_STREAM"] == f"{stream.st_dev}:{stream.st_ino}"


def _share_freed_memory() -> None:
    """With fewer arenas, threads reuse each other's freed memory. polars has its own allocator."""
    arenas = ((os.cpu_count() or 1) + 1) // 2
    os.environ.setdefault("_RJEM_MALLOC_CONF", f"narenas:{arenas},oversize_threshold:0")
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_ARENA_MAX, arenas)


def main() -> None:
    # The matrices here are tiny, and idle BLAS threads would spin on the cores DuckDB needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _share_freed_memory()
    # A run makes few reference cycles, and collecting often rescans all the libraries' objects.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    log = logging.getLogger("cutline")
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    log.addHandler(handler)
    log.setLevel(logging.DEBUG if os.environ.get("CUTLINE_DEBUG") else logging.INFO)
    try:
        app(prog_name="cutline")
    except Exception as error:
        log.debug("The command failed", exc_info=True)
        log.error("%s", plain_message(error))
        sys.exit(getattr(error, "exit_code", 1))
