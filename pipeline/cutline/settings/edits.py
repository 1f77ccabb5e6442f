"""What has changed in a model's settings since the last run."""

import json
from dataclasses import dataclass
from datetime import date
from typing import Any

from cutline.settings.policy import COST_CELLS
from cutline.settings.schema import Model

_DATABLE = ("threshold", *COST_CELLS)

# By themselves these change no cost or count already stored.
_HARMLESS = ("scores.path", "outcomes.path", "changes", "alerts.", "keep_rows_days")


@dataclass(frozen=True)
class Edit:
    """Values are JSON, which for these settings is also how TOML writes them."""

    setting: str
    old_value: str | None
    new_value: str | None


def snapshot(model: Model, timezone: str) -> str:
    values = model.model_dump(mode="json", by_alias=True, exclude_none=True)
    return json.dumps(values | {"timezone": timezone})


def restore(settings: str) -> tuple[Model, str]:
    """The model and time zone of a snapshot."""
    values = json.loads(settings)
    timezone = values.pop("timezone")
    return Model.model_validate(values), timezone


def edits_between(old: str, new: str) -> list[Edit]:
    before, after = _flat(json.loads(old)), _flat(json.loads(new))
    return [
        Edit(setting, before.get(setting), after.get(setting))
        for setting in sorted(before.keys() | after.keys())
        if before.get(setting) != after.get(setting)
    ]


def restatement(
    name: str, edits: list[Edit], old: Model, new: Model, days: list[date], start: date
) -> str | None:
    """Say that the edits rewrite these days, and how to date them from ``start`` instead."""
    moved = [day for day in days if old.terms_on(day) != new.terms_on(day)]
    rewriting = [
        edit
        for edit in edits
        if not edit.setting.startswith((*_HARMLESS, *_DATABLE))
        or (moved and edit.setting in _DATABLE)
    ]
    rewriting += [edit for edit in edits if edit.setting == "changes" and moved]
    if not rewriting or not days:
        return None
    changes = "; ".join(
        "the dated changes"
        if edit.setting == "changes"
        else f"{edit.setting} from {edit.old_value or 'unset'} to {edit.new_value or 'unset'}"
        for edit in rewriting
    )
    message = f"History is restated, because you edited {changes}."
    datable = [edit for edit in rewriting if edit.setting in _DATABLE and edit.new_value]
    if datable:
        key = name if name.isascii() and name.isidentifier() else json.dumps(name)
        lines = [f"[[models.{key}.changes]]", f"from = {start}"]
        lines += [f"{edit.setting} = {edit.new_value}" for edit in datable]
        message += " To keep the past instead, undo that and add:\n    " + "\n    ".join(lines)
    return message


def _flat(values: dict[str, Any], prefix: str = "") -> dict[str, str]:
    flat: dict[str, str] = {}
    for key, value in values.items():
        if isinstance(value, dict):
            flat |= _flat(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = json.dumps(value, ensure_ascii=False)
    return flat
