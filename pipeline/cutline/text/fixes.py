"""Naming the setting that fixes a problem, or the option, where a command takes it as one."""

import json
import shlex
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_options: ContextVar[Collection[str]] = ContextVar("options", default=())


@contextmanager
def offering_options(settings: Collection[str]) -> Iterator[None]:
    """Within this block, messages name these settings as command-line options."""
    token = _options.set(settings)
    try:
        yield
    finally:
        _options.reset(token)


def option_name(setting: str) -> str:
    return f"--{setting.replace('_', '-')}"


def set_to(setting: str, what: str, *, capital: bool = False) -> str:
    """Advice to give a setting a value that only the user knows.

    >>> set_to("label", "the right one")
    'set label to the right one'
    """
    text = f"set {setting} to {what}"
    if setting in _options.get():
        text = f"use {option_name(setting)} with {what}"
    return text[0].upper() + text[1:] if capital else text


def set_values(**values: str | float | bool) -> str:
    """Advice to give settings these values.

    >>> set_values(score_kind="percent", low_is_positive=True)
    'set score_kind = "percent" and low_is_positive = true'
    >>> with offering_options(["score_kind", "low_is_positive"]):
    ...     set_values(score_kind="percent", low_is_positive=True)
    'use --score-kind percent --low-is-positive'
    """
    if not all(setting in _options.get() for setting in values):
        pairs = (f"{k} = {json.dumps(v, ensure_ascii=False)}" for k, v in values.items())
        return f"set {' and '.join(pairs)}"
    words = [
        option_name(setting) + ("" if isinstance(value, bool) else f" {shlex.quote(str(value))}")
        for setting, value in values.items()
    ]
    return f"{'leave out' if all(v is False for v in values.values()) else 'use'} {' '.join(words)}"
