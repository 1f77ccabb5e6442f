"""A dated change in words."""

from datetime import date, timedelta
from typing import Any

from cutline.settings.model import Model
from cutline.settings.model_tables import Change
from cutline.text.format import cut


def what_changed(model: Model, change: Change) -> str:
    """Each setting that the change alters, with its value on the day before."""
    eve = max(change.start, date(1, 1, 2)) - timedelta(1)
    before = model.terms_on(eve).settings
    old = _flat(before) | {"score": model.score_on(eve).column}
    parts = [
        "retrained"
        if name == "retrained"
        else f"{name} {f'from {_value(old[name])} ' if name in old else ''}to {_value(value)}"
        for name, value in _flat(change.altered).items()
        if name not in ("score_kind", "low_is_positive", "trained_weight", "history_from")
        and value != old.get(name)
    ]
    return "; ".join(parts) or ("no change" if change.altered else "a new baseline")


def _flat(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in values.items():
        if isinstance(value, dict):
            flat |= _flat(value, f"{prefix}{name}.")
        elif value is not None:
            flat[prefix + name] = value
    return flat


def _value(value: object) -> str:
    return cut(value) if isinstance(value, float) else repr(value)
