"""An input file, wherever it lives."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path, PurePath
from types import ModuleType

from cutline.errors import CutlineError
from cutline.variables import written_name

_UNFINISHED = (".tmp", ".part", ".partial", ".crdownload", ".crc")


@dataclass(frozen=True)
class InputFile:
    """``stamp`` starts with the size, and changes when the content may have.

    ``fetch`` brings a remote file to ``path``.
    """

    path: Path
    name: str
    stamp: str
    modified_ns: int
    fetch: Callable[[], None] | None = field(default=None, compare=False)

    @classmethod
    def at(cls, path: Path, folder: Path) -> InputFile:
        stat = path.stat()
        return cls(path, file_name(path, folder), _stamp(stat), stat.st_mtime_ns)

    @property
    def size(self) -> int:
        return int(self.stamp.split()[0])

    def local(self) -> Path:
        if self.fetch and not self.path.exists():
            self.fetch()
        return self.path

    def digest(self) -> str:
        try:
            with self.local().open("rb") as content:
                return hashlib.file_digest(content, "sha256").hexdigest()[:32]
        except OSError, CutlineError:
            # Reading the file will fail too, and say why.
            return f"unreadable {self.name}"

    def has_changed(self) -> bool:
        if self.fetch:
            return False
        return not self.path.exists() or _stamp(self.path.stat()) != self.stamp


@dataclass(frozen=True)
class Found:
    """``other_formats`` are the files in a folder whose names are not those of data files."""

    files: list[InputFile]
    other_formats: list[InputFile]

    def whatever_their_names(self) -> Found:
        """All the files but the empty ones, which a batch job leaves where it had no errors."""
        filled = [file for file in self.other_formats if file.size]
        return Found([*self.files, *filled], [])


def file_name(path: Path, folder: Path) -> str:
    """What a file is called in the store and in messages. It survives moving the whole project.

    Where a ``${NAME}`` in the settings leads to the file, the name holds that and not its value.
    """
    name = written_name(str(path)) or below(path, folder) or path.as_posix()
    return name.encode(errors="replace").decode()


def below(path: PurePath, folder: PurePath) -> str | None:
    """The path from a folder that holds it. ``relative_to`` is slow over many files.

    >>> [below(PurePath(path), PurePath("/a/b")) for path in ("/a/b/c/d", "/a/b", "/a/bc")]
    ['c/d', '.', None]
    """
    parts, depth = path.parts, len(folder.parts)
    return "/".join(parts[depth:]) or "." if parts[:depth] == folder.parts else None


def _stamp(stat: os.stat_result) -> str:
    return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"


def is_passed_over(relative: PurePath) -> bool:
    """Hidden files, and writers' markers and scratch files."""
    *folders, name = relative.parts
    hidden = any(folder.startswith((".", "_")) for folder in folders)
    marker = name.startswith((".", "~$")) or (name.startswith("_") and not relative.suffix)
    return hidden or marker or relative.suffix.lower() in _UNFINISHED


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise CutlineError(
            f"This source needs the {extra} extra. In Cutline's folder, run: pip install "
            f"'.[{extra}]'"
        ) from None
