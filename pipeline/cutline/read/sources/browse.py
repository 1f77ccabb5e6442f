"""Finding the data at a path that is typed at the command line, where there are no settings."""

from pathlib import Path

from cutline.errors import InputError
from cutline.read.formats import format_of, plain_errors
from cutline.read.sources.file import Found
from cutline.read.sources.locate import locate_path
from cutline.read.sources.tables import DeltaTable
from cutline.settings.columns import Layout


def browse(pattern: str, scratch: Path) -> tuple[Found | DeltaTable, str | None]:
    """What the path names and, if no file there is named like data, the format that they are in."""
    found, kind = locate_path(pattern, Path.cwd(), Path.cwd() / "cutline-data", scratch), None
    if isinstance(found, Found) and not found.files:
        found = found.whatever_their_names()
        if not found.files:
            raise InputError(f"No such file, and no data file matches {pattern!r}.")
        with plain_errors(Layout()):
            kind = format_of(found.files[0].local())
    return found, kind
