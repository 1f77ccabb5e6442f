"""Files in S3-compatible storage. The address and keys come from the usual AWS_ variables."""

import hashlib
import re
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from cutline.read.formats import is_data_file
from cutline.read.sources.file import Found, InputFile, import_extra, is_passed_over
from cutline.read.sources.local import any_case_suffix
from cutline.read.sources.secrets import quietly


def find_objects(url: str, scratch: Path) -> Found:
    """As for local paths: one object, all under a prefix, or a glob's matches, whose * spans /."""
    bucket, _, pattern = url.removeprefix("s3://").partition("/")
    literal = re.split(r"[*?]", pattern)[0]
    prefix = literal.rstrip("/") if literal == pattern else literal.rpartition("/")[0]
    store = _store(bucket)
    with quietly(f"{url} cannot be listed"):
        objects = store.list(prefix or None).collect()
        if not objects and is_data_file(pattern) and literal == pattern:
            objects = [
                each
                for each in store.list_with_delimiter(prefix.rpartition("/")[0] or None)["objects"]
                if each["path"] == pattern
            ]
    found = Found([], [])
    for each in objects:
        key, name = each["path"], f"s3://{bucket}/{each['path']}"
        if key != pattern and is_passed_over(PurePosixPath(key).relative_to(prefix)):
            continue
        if literal != pattern and not fnmatchcase(key, any_case_suffix(pattern.replace("**/", ""))):
            continue
        if literal == pattern and not is_data_file(key):
            found.other_formats.append(name)
            continue
        suffixes = "".join(PurePosixPath(key).suffixes[-2:])[-20:]
        path = scratch / f"{hashlib.sha256(name.encode()).hexdigest()[:32]}{suffixes}"
        modified = int(each["last_modified"].timestamp() * 1e9)
        fetch = partial(_download, store, key, path)
        found.files.append(
            InputFile(path, name, f"{each['size']} {each['e_tag']}", modified, fetch)
        )
    return found


def is_delta_table(url: str) -> bool:
    bucket, _, prefix = url.removeprefix("s3://").partition("/")
    if is_data_file(prefix) or re.search(r"[*?]", prefix):
        return False
    store = _store(bucket)
    with quietly(f"{url} cannot be listed"):
        return any(store.list(f"{prefix.rstrip('/')}/_delta_log".lstrip("/"), chunk_size=1))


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
