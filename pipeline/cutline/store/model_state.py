"""What the store remembers about each model between runs."""

from dataclasses import dataclass
from datetime import date
from functools import cache

from pydantic import TypeAdapter

from cutline.results.status import ModelStatus
from cutline.settings import Model
from cutline.settings.edits import snapshot
from cutline.store.database import Database
from cutline.store.manifest import Manifest
from cutline.store.upgrade import upgraded
from cutline.store.writes import Writes
from cutline_sql import query


@dataclass(frozen=True)
class State:
    settings: str
    manifest: Manifest


def load_state(database: Database, model: str) -> State | None:
    sql = "SELECT settings, manifest FROM model_state WHERE model = $model"
    for settings, manifest in database.run(sql, model=model):
        return State(settings, upgraded(_manifests().validate_json(manifest)))
    return None


def last_status(database: Database, model: str) -> ModelStatus | None:
    stored = database.value("SELECT status FROM model_state WHERE model = $model", model=model)
    return ModelStatus.model_validate_json(stored) if stored else None


def save_state(
    writes: Writes, name: str, model: Model, timezone: str, manifest: Manifest, status: ModelStatus
) -> None:
    """The settings are saved with the figures, so that the next run can tell what is stale."""
    state = {
        "settings": snapshot(model, timezone),
        "manifest": _manifests().dump_json(manifest).decode(),
        "parts": ",".join(manifest.files),
        "status": status.model_dump_json(),
    }
    writes.drop("model_state", name)
    writes.add_rows("model_state", name, [state])


def known_models(database: Database) -> set[str]:
    """The models with a history or an open incident. One that never ran has only the latter."""
    sql = (
        "SELECT model FROM model_state UNION SELECT model FROM incident_log WHERE closed_on IS NULL"
    )
    return {name for (name,) in database.run(sql)}


def drop_model(database: Database, model: str, as_of: date) -> None:
    """Delete a model's figures and rows. Its incidents close, and stay on record with the log."""
    for (table,) in database.run(query("model_tables")):
        database.run(f"DELETE FROM {table} WHERE model = $model", model=model)
    database.run(
        "UPDATE incident_log SET closed_on = greatest($as_of, opened_on), resolution = $why "
        "WHERE model = $model AND closed_on IS NULL",
        model=model,
        as_of=as_of,
        why="the model was removed",
    )


def listed_parts(database: Database) -> set[str]:
    """The ledger files that count, for every model in the store."""
    lists = database.run("SELECT parts FROM model_state")
    return {name for (parts,) in lists for name in parts.split(",")}


@cache
def _manifests() -> TypeAdapter[Manifest]:
    return TypeAdapter(Manifest)
