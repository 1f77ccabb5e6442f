"""Opening Parquet files or a catalog table in Spark, where they lie, and listing their files."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

import polars as pl
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as f
from pyspark.sql.types import StructField, StructType

from cutline.errors import InputError
from cutline.read.sources.file import is_passed_over
from cutline.read.sources.local import literal_root
from cutline.read.table import plain
from cutline.settings.sources import Outcomes, Scores
from cutline.spark.session import fetch

FILE = "_metadata.file_path"

# Such a table's Parquet files include rows that it has since replaced or deleted.
_TABLE_MARKS = {
    "Delta": "_delta_log/*.json",
    "Hudi": ".hoodie/hoodie.properties",
    "Iceberg": "metadata/*.metadata.json",
}


@dataclass(frozen=True)
class Opened:
    """``files`` has each ``file`` with its ``size``, ``time``, the day it was ``modified``, and a
    ``name`` that survives moving the folder. A view has none. ``example`` is a file's path, which
    shows the partition columns, and ``iso_keys`` are those whose every value is an ISO date.
    """

    name: str
    rows: DataFrame
    example: str
    files: pl.DataFrame | None
    is_table: bool = False
    iso_keys: Collection[str] = ()

    def file_without(self, column: str, files: list[str]) -> str | None:
        """The first of these files that lacks the column, which is blank in all of them."""
        session, kind = self.rows.sparkSession, self.rows.schema[column].dataType
        if self.is_table:
            # Other formats map their columns to those of their files themselves.
            facts = session.sql("DESCRIBE TABLE EXTENDED IDENTIFIER(:name)", {"name": self.name})
            if facts.where("col_name = 'Provider' AND lower(data_type) = 'parquet'").isEmpty():
                return None
        # Spark gives a column its default only where a file lacks it, so one job checks them all.
        value = "2000" if kind.typeName().startswith(("date", "timestamp")) else "1"
        default = {"EXISTS_DEFAULT": f"CAST('{value}' AS {kind.simpleString()})"}
        reader = session.read.schema(StructType([StructField(column, kind, metadata=default)]))
        rows = reader.option("recursiveFileLookup", True).parquet(*map(_pattern_of, files))
        found = fetch(rows.where(rows[0].isNotNull()).select(f.min(FILE))).item()
        return unquote(found) if found else None


def open_source(
    session: SparkSession, source: Scores | Outcomes, folder: Path, retired: Iterable[str] = ()
) -> Opened | None:
    """None if the path has no files yet. Only older files need have the ``retired`` columns."""
    if source.table:
        return _open_table(session, source.table)
    assert source.path
    root, pattern = _root_and_pattern(source.path, folder)
    # Hadoop takes ** for *, so list the folders above it and match the rest here.
    start, deep, rest = pattern.partition("**")
    listed = _listing(session, f"{start}*" if deep else pattern)
    depth = len(PurePosixPath(urlsplit(root).path if "://" in root else root).parts)
    paths = {
        file: path
        for file in sorted(listed["file"])
        if not is_passed_over(path := PurePosixPath(*PurePosixPath(_path(file)).parts[depth:]))
        and fnmatchcase(f"/{path}", f"*{rest}")
    }
    _refuse_table_formats(session, root, paths.values())
    if not paths:
        return None
    example = list(paths.values())[-1]
    schema = _schema(session, list(paths), retired)
    # A partition would hide a file's own column of that name.
    hidden = plain(source.time or "") in {*map(plain, schema.names)} & _keys(example)
    reader, iso_keys = session.read.schema(schema), set[str]()
    if _partitioned(paths.values()) and not hidden:
        reader = reader.option("basePath", root)
        iso_keys = set.intersection(*(_keys(path, r"\d{4}-\d\d-\d\d") for path in paths.values()))
    else:
        reader = reader.option("recursiveFileLookup", True)
    patterns = [pattern] if len(paths) == listed.height and not deep else map(_pattern_of, paths)
    files = listed.join(
        pl.DataFrame({"file": list(paths), "name": map(str, paths.values())}), "file"
    )
    return Opened(source.path, reader.parquet(*patterns), str(example), files, iso_keys=iso_keys)


def _schema(session: SparkSession, files: list[str], retired: Iterable[str]) -> StructType:
    """The newest file's columns, and any retired ones, sought in ever older files."""
    schema = session.read.parquet(_pattern_of(files[-1])).schema
    wanted = {*map(plain, retired)}
    for power in range((len(files) - 1).bit_length() + 1):
        if not (lacking := wanted - {*map(plain, schema.names)}):
            break
        older = session.read.parquet(_pattern_of(files[max(len(files) - 1 - 2**power, 0)])).schema
        schema = StructType([*schema, *(each for each in older if plain(each.name) in lacking)])
    return schema


def _open_table(session: SparkSession, name: str) -> Opened:
    rows = session.read.table(name)
    own = rows.inputFiles()
    example = unquote(min(own, default=""))
    try:
        has_files = bool(own and rows.select("_metadata.row_index").columns)
    except AnalysisException:
        has_files = False
    if not has_files:
        return Opened(name, rows, example, None)
    listed = _listing(session, *{_pattern_of(file.rpartition("/")[0]) for file in own})
    paths = set(map(_path, own))
    files = listed.filter([_path(file) in paths for file in listed["file"]]).unique("file")
    return Opened(name, rows, example, files.with_columns(name="file"), is_table=True)


def _refuse_table_formats(session: SparkSession, root: str, paths: Iterable[PurePosixPath]) -> None:
    """Look for a table's log where the path leads, and above or below that."""
    depths = {sum("=" not in name for name in path.parts[:-1]) for path in paths}
    above = re.sub(r"(/data)?(/[^/]*=[^/]*)*$", "", root, count=1)
    folders = {_escaped(above), *(_escaped(root) + "/*" * depth for depth in depths)}
    for kind, mark in _TABLE_MARKS.items():
        if any(_found(session, f"{folder}/{mark}") is not None for folder in folders):
            raise InputError(f"it is a table in {kind} format. Name it with table, not path")


def _keys(path: PurePosixPath, value: str = ".*") -> set[str]:
    """The keys of the path's folders that are like key=value, for a pattern of values."""
    found = (re.fullmatch(f"([^=]*)={value}", name) for name in path.parts[:-1])
    return {plain(each[1]) for each in found if each}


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


def _listing(session: SparkSession, *patterns: str) -> pl.DataFrame:
    """The files under these patterns. None of them is opened."""
    if (found := _found(session, *patterns)) is None:
        return pl.DataFrame(schema={"file": pl.String})
    columns = "length AS size", "unix_micros(modificationTime) AS time"
    return fetch(
        found.selectExpr(f"{FILE} AS file", *columns, "date(modificationTime) AS modified")
    )


def _found(session: SparkSession, *patterns: str) -> DataFrame | None:
    try:
        reader = session.read.format("binaryFile").option("recursiveFileLookup", True)
        found = reader.load(list(patterns))
        return found if found.inputFiles() else None
    except AnalysisException as error:
        if error.getCondition() != "PATH_NOT_FOUND":
            raise
        return None
