"""Which files a ``path`` setting names."""

import glob
from dataclasses import dataclass
from pathlib import Path

from cutline.reading.table import PARQUET_SUFFIXES, TEXT_SUFFIXES

_UNFINISHED = (".tmp", ".part", ".partial", ".crdownload", ".crc")


@dataclass(frozen=True)
class Found:
    files: list[Path]
    other_formats: list[Path]


def find_files(pattern: str, *, folder: Path, store: Path) -> Found:
    """A file, every data file under a folder, or the matches of a glob. Never the store's own."""
    path = folder / Path(pattern).expanduser()
    if path.is_file():
        return Found([path], [])
    # Whatever exists under its literal name is no pattern, though it may hold brackets.
    root = next(place for place in (path, *path.parents) if place.is_dir())
    rest = "" if root == path else _any_case_suffix(path.relative_to(root))
    matches = [root / name for name in glob.glob(rest, root_dir=root, recursive=True)]  # noqa: PTH207
    found = Found([], [])
    for match in matches if rest else [root]:
        if match.is_dir():
            for file in match.rglob("*"):
                if file.is_file() and not _passed_over(file, match, store):
                    known = file.suffix.lower() in (*PARQUET_SUFFIXES, *TEXT_SUFFIXES)
                    (found.files if known else found.other_formats).append(file)
        elif not _passed_over(match, root, store):
            found.files.append(match)
    return Found(sorted(set(found.files)), sorted(set(found.other_formats)))


def _any_case_suffix(pattern: Path) -> str:
    if not pattern.suffix[1:].isalpha():
        return str(pattern)
    letters = "".join(f"[{letter.lower()}{letter.upper()}]" for letter in pattern.suffix[1:])
    return f"{pattern.with_suffix('')}.{letters}"


def _passed_over(file: Path, root: Path, store: Path) -> bool:
    """Hidden files, writers' markers and scratch files, and the store."""
    *folders, name = file.relative_to(root).parts
    hidden = any(folder.startswith((".", "_")) for folder in folders)
    marker = name.startswith((".", "~$")) or (name.startswith("_") and not file.suffix)
    return hidden or marker or file.suffix.lower() in _UNFINISHED or file.is_relative_to(store)
