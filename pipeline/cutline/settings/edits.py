"""What has changed in a model's settings since the last run."""

import json
from dataclasses import dataclass
from typing import Any

from cutline.settings.model import Model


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


def _flat(values: dict[str, Any], prefix: str = "") -> dict[str, str]:
    flat: dict[str, str] = {}
    for key, value in values.items():
        if isinstance(value, dict) and value:
            flat |= _flat(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = json.dumps(value, ensure_ascii=False)
    return flat
