"""Which local files a ``path`` setting names."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cutline.errors import CutlineError
from cutline.read.formats import is_data_file
from cutline.read.sources.file import Found, InputFile, below, file_name, is_passed_over
from cutline.variables import as_written


def find_local(pattern: str, *, folder: Path, store: Path) -> Found:
    """A file, every data file under a folder, or the matches of a glob. Never the store's own."""
    path = folder / Path(pattern).expanduser()
    root = literal_root(path)
    if path.exists():
        matches = [path]
    else:
        rest = any_case_suffix(str(path.relative_to(root)))
        matches = [root / name for name in glob.glob(rest, root_dir=root, recursive=True)]  # noqa: PTH207
    named = {match for match in matches if not match.is_dir()}
    within = {file for match in matches for file in _files_under(match)} - named
    found, depth = Found([], []), len(root.parts)
    _refuse_delta_files(pattern, named | within, folder)
    for file in sorted(named | within):
        if file != path and (below(file, store) or is_passed_over(Path(*file.parts[depth:]))):
            continue
        with suppress(FileNotFoundError):
            is_data = file in named or is_data_file(file.name)
            (found.files if is_data else found.other_formats).append(InputFile.at(file, folder))
    return found


def _files_under(top: Path) -> Iterator[Path]:
    """Linked folders are followed, but each folder is entered once."""
    entered = set()
    for parent, folders, names in os.walk(top, followlinks=True):
        if (real := Path(parent).resolve()) in entered:
            folders.clear()
            continue
        entered.add(real)
        folders.sort()
        yield from (file for name in names if (file := Path(parent, name)).is_file())


def _refuse_delta_files(pattern: str, files: set[Path], folder: Path) -> None:
    """A Delta table's Parquet files include rows that it has since replaced or deleted."""
    holders = map(Path.resolve, {file.parent for file in files if file.suffix == ".parquet"})
    for place in sorted({above for holder in holders for above in (holder, *holder.parents)}):
        if os.path.isdir(place / "_delta_log"):  # noqa: PTH112
            raise CutlineError(
                f"{as_written(pattern)} takes in files of the Delta table "
                f"{file_name(place, folder)}, which hold deleted rows too. Set path to the table "
                "itself, or to other files alone."
            )


def literal_root(path: Path) -> Path:
    """Whatever exists under its literal name is no pattern, though it may hold brackets."""
    return next(place for place in (path, *path.parents) if place.is_dir())


def any_case_suffix(pattern: str) -> str:
    """
    >>> any_case_suffix("a/*.gz")
    'a/*.[gG][zZ]'
    """
    suffix = re.search(r"(\.[A-Za-z]+)*$", pattern)
    assert suffix
    letters = "".join(c if c == "." else f"[{c.lower()}{c.upper()}]" for c in suffix[0])
    return pattern[: suffix.start()] + letters
