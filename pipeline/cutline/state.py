"""What the store remembers about each model between runs."""

from dataclasses import dataclass
from functools import cache

from pydantic import TypeAdapter

from cutline.database import Database
from cutline.ledger.manifest import Manifest
from cutline.settings.edits import snapshot
from cutline.status import ModelStatus
from cutline.work import Work


@dataclass(frozen=True)
class State:
    settings: str
    manifest: Manifest


def load_state(database: Database, model: str) -> State | None:
    sql = "SELECT settings, manifest FROM model_state WHERE model = $model"
    for settings, manifest in database.run(sql, model=model):
        return State(settings, _manifests().validate_json(manifest))
    return None


def save_work(work: Work, status: ModelStatus) -> None:
    work.database.run("DELETE FROM model_state WHERE model = $model", model=work.name)
    work.database.run(
        "INSERT INTO model_state VALUES ($model, $settings, $manifest, $parts, $status)",
        model=work.name,
        settings=snapshot(work.model, work.settings.timezone),
        manifest=_manifests().dump_json(work.manifest).decode(),
        parts=",".join(part.name for s in work.manifest.sources.values() for part in s.parts),
        status=status.model_dump_json(),
    )


def listed_parts(database: Database) -> set[str]:
    """The ledger files that count, for every model in the store."""
    lists = database.run("SELECT parts FROM model_state")
    return {name for (parts,) in lists for name in parts.split(",")}


@cache
def _manifests() -> TypeAdapter[Manifest]:
    return TypeAdapter(Manifest)
