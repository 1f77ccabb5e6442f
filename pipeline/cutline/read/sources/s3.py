"""Files in S3-compatible storage. The address and keys come from the usual AWS_ variables."""

import hashlib
import re
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from cutline.errors import InputError
from cutline.read.formats import is_data_file
from cutline.read.sources.file import Found, InputFile, import_extra, is_passed_over
from cutline.read.sources.local import any_case_suffix
from cutline.read.sources.secrets import quietly
from cutline.variables import written_name


def find_objects(url: str, scratch: Path) -> Found:
    """As for local paths: one object, all under a prefix, or a glob's matches, whose * spans /."""
    bucket, _, pattern = url.removeprefix("s3://").partition("/")
    literal = re.split(r"[*?]", pattern)[0]
    prefix = literal.rstrip("/") if literal == pattern else literal.rpartition("/")[0]
    store = _store(bucket)
    with quietly(f"{url} cannot be listed"):
        objects = store.list(prefix or None).collect()
        if not objects and pattern and literal == pattern:
            objects = [
                each
                for each in store.list_with_delimiter(prefix.rpartition("/")[0] or None)["objects"]
                if each["path"] == pattern
            ]
    found = Found([], [])
    folders = {parent for each in objects for parent in PurePosixPath(each["path"]).parents}
    tables = {folder.parent for folder in folders if folder.name == "_delta_log"}
    tables |= _tables_around(store, prefix)
    for each in objects:
        key, address = each["path"], f"s3://{bucket}/{each['path']}"
        name = written_name(address) or address
        # A console marks a folder by an empty object, which is listed without its last slash.
        if not each["size"] and (PurePosixPath(key) in folders or not is_data_file(key)):
            continue
        if key != pattern and is_passed_over(PurePosixPath(key).relative_to(prefix)):
            continue
        if literal != pattern and not fnmatchcase(key, any_case_suffix(pattern.replace("**/", ""))):
            continue
        is_data = literal != pattern or key == pattern or is_data_file(key)
        table = next((each for each in PurePosixPath(key).parents if each in tables), None)
        if table and is_data:
            root = f"s3://{PurePosixPath(bucket, table)}"
            raise InputError(
                f"{name} belongs to a Delta table, whose files include rows that it has since "
                f'deleted. To read the table, set path = "{root}".'
            )
        suffixes = "".join(PurePosixPath(key).suffixes[-2:])[-20:]
        path = scratch / f"{hashlib.sha256(address.encode()).hexdigest()[:32]}{suffixes}"
        modified = int(each["last_modified"].timestamp() * 1e9)
        fetch = partial(_download, store, key, path)
        (found.files if is_data else found.other_formats).append(
            InputFile(path, name, f"{each['size']} {each['e_tag']}", modified, fetch)
        )
    return found


def is_delta_table(url: str) -> bool:
    bucket, _, prefix = url.removeprefix("s3://").partition("/")
    if is_data_file(prefix) or re.search(r"[*?]", prefix):
        return False
    store = _store(bucket)
    with quietly(f"{url} cannot be listed"):
        return _has_log(store, PurePosixPath(prefix))


def _tables_around(store: Any, prefix: str) -> set[PurePosixPath]:
    """The Delta tables that the prefix lies inside."""
    tables = set()
    for folder in PurePosixPath(prefix).parents:
        # Keys are often allowed to list one prefix and nothing above it.
        with suppress(Exception):
            tables |= {folder} if _has_log(store, folder) else set()
    return tables


def _has_log(store: Any, folder: PurePosixPath) -> bool:
    return any(store.list(str(folder / "_delta_log"), chunk_size=1))


def _store(bucket: str) -> Any:
    stores = import_extra("obstore.store", "s3")
    with quietly(f"s3://{bucket} cannot be opened"):
        return stores.S3Store(bucket, retry_config={"max_retries": 3})


def _download(store: Any, key: str, path: Path) -> None:
    partial_path = path.with_name(f"{path.name}.part")
    with quietly("it cannot be downloaded"), partial_path.open("wb") as file:
        for chunk in store.get(key):
            file.write(chunk)
    partial_path.replace(path)
