"""Values inside a column, named by a path such as ``output.scores[1]`` or ``probs[label=1].prob``.

A path leads through structs, lists, maps, Spark ML's vectors and text that holds JSON alike.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

import polars as pl

from cutline.errors import InputError

_STEP = re.compile(r"\.([^.\[\]]+)|\[(\d+)\]|\[([^=\[\]]+)=([^\]]*)\]")
_VECTOR = {"type", "size", "indices", "values"}
_SAMPLE_ROWS, _LONGEST_LIST, _MOST_PATHS = 200, 4, 200


def splits(path: str) -> Iterator[tuple[str, str]]:
    """Each way to read a path as a column's name and the steps into it, the longest name first.

    >>> list(splits("a.b[1]"))
    [('a.b[1]', ''), ('a.b', '[1]'), ('a', '.b[1]')]
    """
    for end in range(len(path), 0, -1):
        if not _STEP.sub("", path[end:]):
            yield path[:end], path[end:]


def follow(values: pl.Series, steps: str, path: str) -> pl.Series:
    """The values that these steps lead to. Refuses a path that no row has."""
    for step in _STEP.finditer(steps):
        inner = _step(values, step)
        if inner is None:
            found = ", ".join(map(repr, paths_in(values, path.removesuffix(steps[step.start() :]))))
            raise InputError(f"it has nothing at {path!r}" + (found and f", only at {found[:300]}"))
        values = inner
    return values


def _step(values: pl.Series, step: re.Match[str]) -> pl.Series | None:
    field, index, key, wanted = step.groups()
    kind = values.dtype
    if not values.count():
        return pl.Series(dtype=pl.String).clear(len(values))
    if kind == pl.String:
        return _json_step(values, step)
    if isinstance(kind, pl.Array):
        return _step(values.arr.to_list(), step)
    if isinstance(kind, pl.Map) and not key:
        is_wanted = pl.element().struct.field("key").cast(pl.String) == (field or index)
        return values.map.entries().list.filter(is_wanted).list.first().struct.field("value")
    if isinstance(kind, pl.Struct):
        if index and set(values.struct.fields) == _VECTOR:
            return _vector_element(values, int(index))
        return values.struct.field(field) if field in values.struct.fields else None
    if isinstance(kind, pl.List) and index:
        return values.list.get(int(index), null_on_oob=True)
    if isinstance(kind, pl.List) and key in getattr(kind.inner, "to_schema", dict)():
        is_wanted = pl.element().struct.field(key).cast(pl.String) == wanted
        return values.list.filter(is_wanted).list.first()
    return None


def _json_step(text: pl.Series, step: re.Match[str]) -> pl.Series | None:
    field, index, key, wanted = step.groups()
    if index:
        return text.str.json_path_match(f"$[{index}]") if text.str.contains(r"\[").any() else None
    name = json.dumps(field or key, ensure_ascii=False)
    # A key that is there with a null, as a label is until it is known, is no mistake.
    if not text.str.contains(name, literal=True).any():
        return None if text.str.contains(r"[^{}\[\]\s]").any() else text.clear(len(text))
    if field:
        return text.str.json_path_match(f"$[{name}]")
    spellings = [json.dumps(wanted, ensure_ascii=False)]
    spellings += [wanted] if re.fullmatch(r"-?\d+(\.\d+)?|true|false", wanted) else []
    found = (text.str.json_path_match(f"$[?(@[{name}]=={each})]") for each in spellings)
    return pl.select(pl.coalesce(found)).to_series()


def _vector_element(vectors: pl.Series, index: int) -> pl.Series:
    """A sparse vector, of type 0, lists only the elements that are not zero."""
    values, indices = pl.col("values"), pl.col("indices")
    place = indices.list.eval((pl.element() == index).arg_true()).list.first()
    sparse = pl.when(pl.col("size") > index).then(values.list.get(place).fill_null(0.0))
    dense = values.list.get(index, null_on_oob=True)
    element = pl.when(pl.col("type") == 0).then(sparse).otherwise(dense)
    return vectors.struct.unnest().select(element).to_series()


def paths_in(values: pl.Series, name: str) -> list[str]:
    """The paths to the plain values in a sample of a column. For a plain column, its name."""
    present = values.drop_nulls()
    sample = present.gather_every(len(present) // _SAMPLE_ROWS + 1).to_list()
    paths = dict.fromkeys(path for value in sample for path in _paths(value, name))
    return list(paths)[:_MOST_PATHS] if sample else [name]


def _paths(value: object, path: str) -> Iterator[str]:
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if isinstance(value, dict) and value.keys() == _VECTOR and value["type"] in (0, 1):
        value = [0] * min(value["size"] or len(value["values"]), _LONGEST_LIST + 1)
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _paths(item, f"{path}.{key}") if _STEP.fullmatch(f".{key}") else ()
    elif isinstance(value, list):
        # A long list is a row's features.
        for index, item in enumerate(value if len(value) <= _LONGEST_LIST else ()):
            yield from _element_paths(item, path, index if len(value) > 1 else None)
    elif value is not None:
        yield path


def _element_paths(item: object, path: str, index: int | None) -> Iterator[str]:
    """Classes with their probabilities come in any order, so such elements go by their class."""
    pair = item if isinstance(item, dict) and len(item) == 2 and index is not None else {}
    names = [key for key in pair if re.search("label|class|name|key", key, re.I)]
    if len(names) != 1:
        yield from _paths(item, f"{path}[{index or 0}]")
        return
    rest = dict(pair)
    name = rest.pop(names[0])
    yield from _paths(
        rest, f"{path}[{names[0]}={name if isinstance(name, str) else json.dumps(name)}]"
    )


def flattened(values: pl.Series, name: str) -> Iterator[tuple[str, pl.Series]]:
    """Each path into a column, with its values. Text that only looks like JSON is left out."""
    for path in paths_in(values, name):
        with suppress(InputError):
            yield path, follow(values, path.removeprefix(name), path)
