"""Taking the values of variables out of a store in which an earlier Cutline kept them.

Version 0.1.0 stored paths and queries with their ``${NAME}`` filled in. Each is matched to the
setting as it is now written, which also finds the values that a variable has had before.
"""

import json
import os
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import duckdb

from cutline.settings import Settings
from cutline.store.database import Database
from cutline.store.publish import HISTORY, flush
from cutline.variables import VARIABLE, as_written, conceal, concealed_values, name_under

# For each table and column, the texts to replace and what replaces each.
_Changes = dict[tuple[str, str], dict[str, str]]


def scrub(settings: Settings, folder: Path) -> None:
    """Rewrite the history if it holds a variable's value. The caller holds the lock."""
    written = {
        (name, role, key): as_written(text)
        for name, model in settings.models.items()
        for role, source in (("scores", model.scores), ("outcomes", model.outcomes))
        for key, text in source.places.items()
        if VARIABLE.search(as_written(text))
    }
    changes: _Changes = {}
    if written and (folder / HISTORY).exists():
        # Opening the draft comes next, and explains a store that cannot be read.
        with suppress(duckdb.Error), Database.open() as database:
            database.attach(folder / HISTORY, "history")
            changes = _changes(database, written, settings.folder)
    if any(changes.values()):
        _rewrite(folder, changes)


def _changes(
    database: Database, written: dict[tuple[str, str, str], str], folder: Path
) -> _Changes:
    def texts(table: str, column: str, where: str = "true") -> list[str]:
        sql = f"SELECT DISTINCT {column} FROM {table} WHERE {column} IS NOT NULL AND {where}"
        return [text for (text,) in database.run(sql)]

    snapshots = dict(database.run("SELECT model, settings FROM model_state"))
    edits = database.run(
        "SELECT model, setting, unnest([old_value, new_value]) FROM setting_edits "
        "WHERE regexp_matches(setting, '[.](path|query|table)$')"
    )
    values, scrubbed = concealed_values(), dict(snapshots)
    settings: dict[str, str] = {}
    roots: list[tuple[str, dict[str, str]]] = []
    for (model, role, key), template in written.items():
        stored = json.loads(scrubbed.get(model, "{}"))
        last = stored.get(role, {}).get(key)
        past = [json.loads(v) for m, s, v in edits if v and (m, s) == (model, f"{role}.{key}")]
        for text in filter(None, [last, *past]):
            if (found := _values_in(text, template)) is None:
                continue
            settings[_json(text)] = _json(template)
            values |= {value: f"${{{name}}}" for name, value in found.items() if value}
            roots += [(template, found)] if key == "path" else []
            if text == last:
                stored[role][key] = template
                scrubbed[model] = json.dumps(stored)

    def name(old: str) -> str:
        address = old if "://" in old else os.path.join(folder, old)  # noqa: PTH118
        names = (name_under(path, found, folder, address) for path, found in roots)
        return old if "${" in old else next(filter(None, names), old)

    def message(old: str) -> str:
        for text, template in settings.items():
            old = old.replace(text, template)
        return conceal(old, values)

    def setting(old: str) -> str:
        return settings.get(old) or _json(conceal(json.loads(old), values))

    def within(change: Callable[[str], str], *keys: str) -> Callable[[str], str]:
        def changed(old: str) -> str:
            new = _under(json.loads(old), keys, change)
            return old if new == json.loads(old) else json.dumps(new)

        return changed

    def each(olds: list[str], change: Callable[[str], str]) -> dict[str, str]:
        return {old: new for old in olds if (new := change(old)) != old}

    places = within(lambda old: conceal(old, values), "path", "query", "table")
    edited = each([value for *_, value in edits if value], setting)
    changes = {
        ("model_state", "settings"): {
            old: new for model, old in snapshots.items() if (new := places(scrubbed[model])) != old
        },
        ("setting_edits", "old_value"): edited,
        ("setting_edits", "new_value"): edited,
        ("notices", "message"): each(texts("notices", "message"), message),
    }
    if any(changes.values()):
        faults = texts("incident_log", "message", "topic IN ('failed', 'refused')")
        changes |= {
            ("incident_log", "message"): each(faults, message),
            ("rejected_rows", "file"): each(texts("rejected_rows", "file"), name),
            ("model_state", "status"): each(
                texts("model_state", "status"), within(message, "warnings", "errors")
            ),
            ("model_state", "manifest"): each(
                texts("model_state", "manifest"), within(name, "paths", "sightings", "refused")
            ),
        }
    return changes


def _values_in(text: str, template: str) -> dict[str, str] | None:
    """The values that make this text of the template, if any do.

    >>> _values_in("key = 'k3y'", "key = '${KEY}'")
    {'KEY': 'k3y'}
    """
    pieces = VARIABLE.split(template)
    names = pieces[1::2]
    if VARIABLE.search(text):
        return None
    now = {name: os.environ.get(name, "") for name in names}
    if VARIABLE.sub(lambda match: now[match[1]], template) == text:
        return now
    match = re.fullmatch("([^\n'\"]*?)".join(map(re.escape, pieces[::2])), text)
    return dict(zip(names, match.groups(), strict=True)) if match else None


def _json(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _under(value: Any, keys: tuple[str, ...], change: Callable[[str], str]) -> Any:
    """Change the texts that these keys hold: one text, a list of them, or a table's own keys."""

    def own(held: Any) -> Any:
        if isinstance(held, dict):
            return {change(key): item for key, item in held.items()}
        if isinstance(held, list):
            return [own(item) for item in held]
        return change(held) if isinstance(held, str) else held

    if isinstance(value, dict):
        return {k: own(v) if k in keys else _under(v, keys, change) for k, v in value.items()}
    return [_under(item, keys, change) for item in value] if isinstance(value, list) else value


def _rewrite(folder: Path, changes: _Changes) -> None:
    """An update leaves the old text in the file's free blocks, so the rows go to a new file."""
    scratch = folder / ".scratch"
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    edited, fresh = scratch / "edited.duckdb", scratch / "fresh.duckdb"
    shutil.copy(folder / HISTORY, edited)
    with Database.open(edited) as database:
        for (table, column), texts in changes.items():
            if texts:
                database.run(
                    f"UPDATE {table} SET {column} = c.new FROM (SELECT unnest($olds) AS old, "
                    f"unnest($news) AS new) AS c WHERE {column} = c.old",
                    olds=list(texts),
                    news=list(texts.values()),
                )
        database.run("DELETE FROM setting_edits WHERE old_value = new_value")
    with Database.open(fresh) as database:
        database.attach(edited, "edited")
        database.run("COPY FROM DATABASE edited TO fresh")
    shutil.copymode(folder / HISTORY, fresh)
    flush(fresh)
    fresh.replace(folder / HISTORY)
    flush(folder)
    shutil.rmtree(scratch)
