"""Adding a dated change to the settings file, with its comments and layout kept."""

import shutil
import tempfile
from datetime import date
from pathlib import Path
from typing import Any

import tomlkit

from cutline.errors import UsageError
from cutline.settings.load import parse_settings
from cutline.settings.schema import Settings


def add_change(settings: Settings, model: str, start: date, values: dict[str, object]) -> str:
    """Returns the lines added. The file is replaced only if the result is valid."""
    file = settings.file.resolve()
    document = tomlkit.parse(file.read_bytes().decode("utf-8-sig"))
    table = document["models"][model]
    entry = {"from": start, **{name: _inline(value) for name, value in values.items()}}
    if isinstance(table.get("changes"), tomlkit.items.Array):
        table["changes"].append(entry)
        text = document.as_string()
    else:
        # At the end of the file, a new table cannot come between a comment and what it is about.
        text = f"{document.as_string().rstrip()}\n\n{_lines(model, entry)}"
    changed = parse_settings(text, settings.file).models[model].changes
    if len(changed) != len(settings.models[model].changes) + 1:
        raise UsageError(
            f"Could not edit {file}. Add these lines yourself:\n{_lines(model, entry)}"
        )
    with tempfile.NamedTemporaryFile(dir=file.parent, prefix=".cutline-", delete=False) as draft:
        draft.write(text.encode())
    shutil.copymode(file, draft.name)
    Path(draft.name).replace(file)
    return _lines(model, entry)


def model_table(name: str, settings: dict[str, Any]) -> str:
    """A model as one table, so that a line pasted anywhere under its heading belongs to it.

    >>> print(model_table("m", {"decision": {"column": "did"}, "scores": {"path": "in"}}), end="")
    [models.m]
    decision = {column = "did"}
    scores.path = "in"
    """
    lines = [f"[models.{tomlkit.key(name).as_string()}]"]
    for key, value in settings.items():
        dotted = key in ("scores", "outcomes")
        entries = {f"{key}.{k}": each for k, each in value.items()} if dotted else {key: value}
        lines += [f"{k} = {tomlkit.item(_inline(v)).as_string()}" for k, v in entries.items()]
    return "\n".join([*lines, ""])


def _inline(value: object) -> object:
    """A table on one line, which keeps it with the change that it is part of."""
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update({name: _inline(each) for name, each in value.items()})
    return table


def _lines(model: str, entry: dict[str, object]) -> str:
    return tomlkit.dumps({"models": {model: {"changes": [entry]}}})


def number_or_name(value: float | str) -> object:
    """What was typed is a number if it looks like one, and else a column or arithmetic."""
    try:
        number = float(value)
    except ValueError:
        return value
    return int(number) if number.is_integer() and abs(number) < 1e15 else number
