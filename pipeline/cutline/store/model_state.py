"""What the store remembers about each model between runs."""

from dataclasses import dataclass
from functools import cache

from pydantic import TypeAdapter

from cutline.results.status import ModelStatus
from cutline.store.database import Database
from cutline.store.manifest import Manifest


@dataclass(frozen=True)
class State:
    settings: str
    manifest: Manifest


def load_state(database: Database, model: str) -> State | None:
    sql = "SELECT settings, manifest FROM model_state WHERE model = $model"
    for settings, manifest in database.run(sql, model=model):
        return State(settings, _manifests().validate_json(manifest))
    return None


def save_state(database: Database, model: str, state: State, status: ModelStatus) -> None:
    sources = state.manifest.sources.values()
    database.run("DELETE FROM model_state WHERE model = $model", model=model)
    database.run(
        "INSERT INTO model_state VALUES ($model, $settings, $manifest, $parts, $status)",
        model=model,
        settings=state.settings,
        manifest=_manifests().dump_json(state.manifest).decode(),
        parts=",".join(part.name for source in sources for part in source.parts),
        status=status.model_dump_json(),
    )


def listed_parts(database: Database) -> set[str]:
    """The ledger files that count, for every model in the store."""
    lists = database.run("SELECT parts FROM model_state")
    return {name for (parts,) in lists for name in parts.split(",")}


@cache
def _manifests() -> TypeAdapter[Manifest]:
    return TypeAdapter(Manifest)
