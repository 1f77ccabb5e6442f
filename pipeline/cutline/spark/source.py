"""Opening Parquet files or a catalog table in Spark, where they lie."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession

from cutline.errors import InputError
from cutline.read.sources.file import is_passed_over
from cutline.read.sources.local import literal_root
from cutline.read.table import plain
from cutline.settings.schema import Outcomes, Scores

# Such a table's Parquet files include rows that it has since replaced or deleted.
_TABLE_MARKS = {
    "Delta": "_delta_log/*.json",
    "Hudi": ".hoodie/hoodie.properties",
    "Iceberg": "metadata/*.metadata.json",
}


@dataclass(frozen=True)
class Opened:
    """``example`` is a file's path below the root, which shows the partition columns."""

    name: str
    rows: DataFrame
    example: str
    is_path: bool = False

    @property
    def has_files(self) -> bool:
        try:
            return bool(self.rows.select("_metadata.row_index").columns)
        except AnalysisException:
            return False


def open_source(session: SparkSession, source: Scores | Outcomes, folder: Path) -> Opened | None:
    """None if the path has no files yet."""
    if source.table:
        rows = session.read.table(source.table)
        return Opened(source.table, rows, unquote(min(rows.inputFiles(), default="")))
    assert source.path
    root, pattern = _root_and_pattern(source.path, folder)
    for kind, mark in _TABLE_MARKS.items():
        if _files(session, f"{_escaped(root.removesuffix('/data'))}/{mark}"):
            raise InputError(f"it is a table in {kind} format. Name it with table, not path")
    # Hadoop takes ** for *, so list the folders above it and match the rest here.
    start, deep, rest = pattern.partition("**")
    listed = _files(session, f"{start}*" if deep else pattern)
    depth = len(PurePosixPath(urlsplit(root).path if "://" in root else root).parts)
    files = {
        file: path
        for file in sorted(listed)
        if not is_passed_over(path := PurePosixPath(*PurePosixPath(_path(file)).parts[depth:]))
        and fnmatchcase(f"/{path}", f"*{rest}")
    }
    if not files:
        return None
    newest, example = list(files.items())[-1]
    schema = session.read.parquet(_pattern_of(newest)).schema
    # A partition would hide a file's own column of that name.
    hidden = plain(source.time or "") in {*map(plain, schema.names)} & _keys(example)
    reader = session.read.schema(schema)
    if _partitioned(files.values()) and not hidden:
        reader = reader.option("basePath", root)
    else:
        reader = reader.option("recursiveFileLookup", True)
    paths = [pattern] if len(files) == len(listed) and not deep else map(_pattern_of, files)
    return Opened(source.path, reader.parquet(*paths), str(example), is_path=True)


def columns_of(session: SparkSession, file: str) -> list[str]:
    return session.read.parquet(_pattern_of(file)).columns


def _keys(path: PurePosixPath) -> set[str]:
    return {plain(name.partition("=")[0]) for name in path.parts[:-1] if "=" in name}


def _partitioned(paths: Iterable[PurePosixPath]) -> bool:
    shapes = {tuple(re.sub(r"=.*", "=", name) for name in path.parts[:-1]) for path in paths}
    keyed = {name.endswith("=") for shape in shapes for name in shape}
    if True in keyed and (len(shapes) > 1 or False in keyed):
        raise InputError(
            "only some of its folders are like key=value, and Spark would pass over files. Give "
            "all files the same partitions, or narrow the path"
        )
    return True in keyed


def _root_and_pattern(path: str, folder: Path) -> tuple[str, str]:
    """The folder that holds every match, and the path as a Hadoop glob."""
    if "://" in path:
        return re.sub(r"/([^/]*([*?[{].*|\.parquet))?$", "", path), path
    full = folder / Path(path).expanduser()
    root = literal_root(full)
    rest = str(full.relative_to(root))
    return str(root), _escaped(str(full)) if full.exists() else f"{_escaped(str(root))}/{rest}"


def _path(address: str) -> str:
    return unquote(urlsplit(address).path)


def _pattern_of(address: str) -> str:
    return _escaped(unquote(address))


def _escaped(path: str) -> str:
    return re.sub(r"([][{}*?\\])", r"\\\1", path)


def _files(session: SparkSession, pattern: str) -> list[str]:
    try:
        reader = session.read.format("binaryFile").option("recursiveFileLookup", True)
        return reader.load(pattern).inputFiles()
    except AnalysisException as error:
        if error.getCondition() != "PATH_NOT_FOUND":
            raise
        return []
