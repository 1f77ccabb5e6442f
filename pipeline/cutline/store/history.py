"""Reading the published history."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC
from pathlib import Path

import polars as pl

from cutline.errors import UsageError
from cutline.results.status import Incident, ModelStatus, Status
from cutline.settings import Settings, load_settings
from cutline.store.database import Database
from cutline.store.publish import read_history
from cutline.store.writes import Writes
from cutline.text.format import count
from cutline_sql import query

TABLES = (
    "daily",
    "advice",
    "changes",
    "incidents",
    "runs",
    "rejected",
    "calibration",
    "deliveries",
    "edits",
    "terms",
    "histograms",
)


class History:
    """The history of a settings file's store. Each call reads the latest published run."""

    def __init__(self, config: str | Path = "cutline.toml") -> None:
        self._settings = load_settings(config)

    def status(self) -> Status:
        return read_status(self._settings)

    def incidents(self, *, model: str | None = None, closed_too: bool = False) -> list[Incident]:
        if model is not None:
            self._settings.model_named(model)
        with read_history(self._settings.store_folder) as database:
            found = load_incidents(database, None if model is None else [model])
        return [each for each in found if closed_too or not each.closed_on]

    def table(self, name: str) -> pl.DataFrame:
        """One of the documented views, such as ``daily``."""
        if name not in TABLES:
            raise UsageError(f"There is no table {name!r}. Choose from {', '.join(TABLES)}.")
        with read_history(self._settings.store_folder) as database:
            frame = database.frame(f"SELECT * FROM {name}")
        # Confusion counts are sums of weights, and whole numbers where there are none.
        counts = [frame[c] for c in ("tp", "fp", "fn", "tn") if c in frame.columns]
        if all((column == column.round()).all() and (column < 2**53).all() for column in counts):
            return frame.with_columns(column.cast(pl.Int64) for column in counts)
        return frame


def load_incidents(database: Database, models: Sequence[str] | None = None) -> list[Incident]:
    where = "TRUE" if models is None else "model IN $models"
    sql = f"FROM incident_log WHERE {where} ORDER BY id"
    return [Incident(**row) for row in database.records(sql, models=models)]


def incidents_by_model(database: Database, models: Sequence[str]) -> dict[str, list[Incident]]:
    found = load_incidents(database, models)
    return {model: [each for each in found if each.model == model] for model in models}


def last_incident(database: Database) -> int:
    return int(database.value("SELECT coalesce(max(id), 0) FROM incident_log"))


def save_incidents(
    writes: Writes, model: str, before: Sequence[Incident], after: Sequence[Incident]
) -> None:
    if after != before:
        writes.drop("incident_log", model)
        writes.add_rows("incident_log", model, map(vars, after))


def read_status(settings: Settings) -> Status:
    with read_history(settings.store_folder) as database:
        return status_of(database, settings.models)


def status_of(database: Database, names: Iterable[str]) -> Status:
    [(run, as_of, started_at)] = database.run(
        "SELECT run, as_of, started_at FROM run_log WHERE command = 'run' ORDER BY run DESC LIMIT 1"
    )
    stored = dict(database.run("SELECT model, status FROM model_state"))
    notices: dict[tuple[str, str], list[str]] = defaultdict(list)
    for model, level, message in database.run(query("last_notices"), run=run):
        notices[model, level].append(message)
    incidents = load_incidents(database)
    undelivered = database.run(
        "SELECT label, count(DISTINCT incident), max(failure) FROM outbox "
        "WHERE sent_at IS NULL GROUP BY label ORDER BY label"
    )
    names, models = list(names), []
    for name in names:
        status = ModelStatus(model=name)
        if name in stored:
            status = ModelStatus.model_validate_json(stored[name])
        news = {
            "incidents": [each for each in incidents if each.model == name and not each.closed_on],
            "notes": notices[name, "note"],
            "warnings": [*status.warnings, *notices[name, "warning"]],
            "errors": notices[name, "error"],
        }
        models.append(status.model_copy(update=news))
    return Status(
        as_of=as_of,
        last_run_at=started_at.replace(tzinfo=UTC),
        models=models,
        warnings=[
            f"{name}: {text}"
            for name in sorted(stored.keys() - names)
            for text in notices[name, "warning"]
        ],
        undelivered=[
            f"{count(waiting, 'alert')} not yet delivered to {label}: {failure or 'not tried yet'}."
            for label, waiting, failure in undelivered
        ],
    )
