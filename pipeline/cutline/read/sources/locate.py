"""From a source's settings to its files or its table."""

import re
from pathlib import Path

from cutline.read.sources.file import Found, file_name
from cutline.read.sources.local import find_local, literal_root
from cutline.read.sources.s3 import find_objects, is_delta_table
from cutline.read.sources.tables import DeltaTable, Query
from cutline.settings import Outcomes, Scores, Settings


def locate(
    source: Scores | Outcomes, role: str, settings: Settings, scratch: Path
) -> Found | DeltaTable | Query:
    if source.database and source.query:
        return Query(f"the {role} query", source.database, source.query, settings.folder)
    assert source.path
    return locate_path(source.path, settings.folder, settings.store_folder, scratch)


def locate_path(pattern: str, folder: Path, store: Path, scratch: Path) -> Found | DeltaTable:
    if pattern.startswith("s3://"):
        return (
            DeltaTable(pattern, pattern)
            if is_delta_table(pattern)
            else find_objects(pattern, scratch)
        )
    path = folder / Path(pattern).expanduser()
    root = literal_root(path)
    # A glob that names all of a table's files means the table.
    whole = re.fullmatch(
        r"\.|[*/]*(\w+=\*/)*(part-)?\**(\.snappy)?(\.parquet)?", path.relative_to(root).as_posix()
    )
    if whole and (root / "_delta_log").is_dir():
        return DeltaTable(file_name(root, folder), str(root))
    return find_local(pattern, folder=folder, store=store)
