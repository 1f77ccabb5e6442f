"""Opening Parquet files or a catalog table in Spark, where they lie."""

import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession

from cutline.errors import InputError
from cutline.settings.schema import Source
from cutline.sources.folders import literal_root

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

    @property
    def has_files(self) -> bool:
        try:
            return bool(self.rows.select("_metadata.row_index").columns)
        except AnalysisException:
            return False


def open_source(session: SparkSession, source: Source, folder: Path) -> Opened | None:
    """None if the path has no files yet."""
    if source.table:
        rows = session.read.table(source.table)
        return Opened(source.table, rows, unquote(min(rows.inputFiles(), default="")))
    assert source.path
    root, pattern = _root_and_pattern(source.path, folder)
    for kind, mark in _TABLE_MARKS.items():
        if _files(session, f"{_escaped(root.removesuffix('/data'))}/{mark}"):
            raise InputError(f"it is a table in {kind} format. Name it with table, not path")
    depth = len(PurePosixPath(urlsplit(root).path if "://" in root else root).parts)
    files = [
        PurePosixPath(unquote(urlsplit(file).path)).parts[depth:]
        for file in _files(session, pattern)
    ]
    if not files:
        return None
    shapes = {tuple(re.sub(r"=.*", "=", name) for name in file[:-1]) for file in files}
    keyed = {name.endswith("=") for shape in shapes for name in shape}
    if True not in keyed:
        reader = session.read.option("recursiveFileLookup", True)
    elif len(shapes) == 1 and False not in keyed:
        reader = session.read.option("basePath", root)
    else:
        raise InputError(
            "only some of its folders are like key=value, and Spark would pass over files. Give "
            "all files the same partitions, or narrow the path"
        )
    return Opened(source.path, reader.parquet(pattern), "/".join(min(files)))


def _root_and_pattern(path: str, folder: Path) -> tuple[str, str]:
    """The folder that holds every match, and the path as a Hadoop glob."""
    if "://" in path:
        return re.sub(r"/([^/]*[*?[{].*)?$", "", path), path
    full = folder / Path(path).expanduser()
    root = literal_root(full)
    rest = str(full.relative_to(root))
    return str(root), _escaped(str(full)) if full.exists() else f"{_escaped(str(root))}/{rest}"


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
