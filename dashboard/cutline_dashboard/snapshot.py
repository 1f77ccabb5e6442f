"""Reading one published history, with answers kept until the next is published."""

import threading
import weakref
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta
from functools import cached_property, lru_cache, partial
from pathlib import Path
from zoneinfo import ZoneInfo

import polars as pl

from cutline.errors import CutlineError
from cutline.results.status import Incident, ModelStatus, Status
from cutline.settings import Model, Settings, load_settings
from cutline.settings.cron import next_run
from cutline.settings.edits import restore
from cutline.store.database import Database
from cutline.store.history import load_incidents, status_of
from cutline.store.manifest import Manifest
from cutline.store.model_state import load_state
from cutline.store.publish import HISTORY, read_history

_GRACE = timedelta(hours=6)


class Snapshot:
    """It holds the file open, so a run that publishes meanwhile changes nothing under it."""

    def __init__(self, settings: Settings, version: str) -> None:
        self.settings, self.version = settings, version
        stack = ExitStack()
        self._database = stack.enter_context(read_history(settings.store_folder))
        weakref.finalize(self, stack.close)
        self.status: Status = status_of(self._database, settings.models)
        self.incidents: list[Incident] = load_incidents(self._database)
        stored = self._database.run("SELECT model, settings FROM model_state")
        self.models: dict[str, Model] = {name: restore(text)[0] for name, text in stored}
        self.frame = lru_cache(maxsize=256)(partial(_query, self._database))
        self.manifest = lru_cache(maxsize=8)(partial(_manifest, self._database))

    @cached_property
    def by_attention(self) -> list[ModelStatus]:
        def attention(model: ModelStatus) -> tuple[bool, bool, bool, float]:
            unseen = any(not each.acknowledged_at for each in model.incidents)
            moving = model.recommended.advice in ("move", "flag_nobody")
            return bool(model.errors), unseen, moving, moving * (model.recommended.saving or 0)

        return sorted(self.status.models, key=attention, reverse=True)

    def model_for(self, values: Mapping[str, str]) -> ModelStatus | None:
        """The model that a URL names, or if it names none, the one that most needs attention."""
        name = values.get("model")
        return next((each for each in self.by_attention if not name or each.model == name), None)

    @property
    def overdue_since(self) -> datetime | None:
        """When the schedule called for a run that has not happened."""
        last = self.status.last_run_at.astimezone(ZoneInfo(self.settings.timezone))
        due = next_run(self.settings.schedule, last)
        return due if due + _GRACE < datetime.now(UTC) else None


def _query(database: Database, sql: str, /, **values: object) -> pl.DataFrame:
    with database.cursor() as cursor:
        cursor.run("USE history")
        return cursor.frame(sql, **values)


def _manifest(database: Database, model: str) -> Manifest:
    with database.cursor() as cursor:
        cursor.run("USE history")
        state = load_state(cursor, model)
    return state.manifest if state else Manifest()


class Published:
    """The latest snapshot of a settings file's store."""

    def __init__(self, config: Path) -> None:
        self.settings = load_settings(config)
        self._lock = threading.Lock()
        self._snapshot: Snapshot | None = None

    def version(self) -> str:
        file = self.settings.store_folder / HISTORY
        return str(file.stat().st_ctime_ns) if file.exists() else ""

    def latest(self) -> Snapshot:
        with self._lock:
            version = self.version()
            if self._snapshot is None or self._snapshot.version != version:
                # Settings that are mid-edit should not take the dashboard down.
                with suppress(CutlineError):
                    self.settings = load_settings(self.settings.file)
                self._snapshot = Snapshot(self.settings, version)
            return self._snapshot
