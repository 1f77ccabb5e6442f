"""Keeping the record of a model's dated changes."""

import json
from collections.abc import Mapping
from datetime import UTC, date, datetime
from typing import Any
from zoneinfo import ZoneInfo

from cutline.evaluate.changes import Saved
from cutline.evaluate.inputs import Night
from cutline.results.advice import ALL
from cutline.results.status import ModelStatus
from cutline.settings.model_tables import Change
from cutline.settings.schema import Settings
from cutline.store.database import Database
from cutline.text.dated_change import what_changed
from cutline_sql import query


def save_changes(
    database: Database,
    night: Night,
    settings: Settings,
    saved: Mapping[date, Saved],
    last: ModelStatus | None,
) -> None:
    """Bring the record in line with the settings.

    When a change was recorded, and the advice that stood then, are kept as first found. ``last``
    is the status of the run before, if the changes have been edited since.
    """
    name, model = night.name, settings.models.get(night.name, night.model)
    changes, zone = model.changes, ZoneInfo(settings.timezone)
    stored = database.records("FROM change_log WHERE model = $model", model=name)
    if not (stored or changes):
        return
    known = {(row["start"], row["settings"]): row for row in stored}
    rows = []
    for place, change in enumerate(changes):
        given = json.dumps(change.altered, default=str, ensure_ascii=False, sort_keys=True)
        row = known.get((change.start, given)) or _first_sight(database, night, zone, change, last)
        # Changes of one day act as one, whose saving goes with the last of them.
        final = all(later.start != change.start for later in changes[place + 1 :])
        since = saved.get(change.start) if final else None
        rows.append(
            row
            | {"start": change.start, "place": place, "settings": given}
            | {"what": what_changed(model, change), "author": change.by}
            | {"note": change.note, "saving": since and since.saving}
            | {"saving_low": since and since.low, "saving_high": since and since.high}
            | {"settled_days": since.days if since else 0}
        )
    database.run("DELETE FROM change_log WHERE model = $model", model=name)
    database.insert_rows("change_log", rows, model=name)


def _first_sight(
    database: Database, night: Night, zone: ZoneInfo, change: Change, last: ModelStatus | None
) -> dict[str, Any]:
    """One typed by hand counts as recorded by the run that finds it, unless that is the first."""
    row: dict[str, Any] = {}
    if stamp := change.recorded_at:
        stamp = stamp.astimezone(zone) if stamp.tzinfo else stamp.replace(tzinfo=zone)
        row["backdated"] = change.start < stamp.date()
    elif last:
        stamp = datetime.now(UTC).replace(microsecond=0)
        row["backdated"] = change.start <= night.run_days[max(night.run_days) - 1]
    row["recorded_at"] = stamp and stamp.astimezone(UTC).replace(tzinfo=None)
    if last:
        return row | {"advice": last.recommended.advice, "recommended": last.recommended.threshold}
    nights = database.records(query("advice_before"), model=night.name, all=ALL, day=change.start)
    return row | next(iter(nights), {})
