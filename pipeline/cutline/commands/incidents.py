"""What a user can do about an incident."""

from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from cutline.errors import UsageError
from cutline.groups import Counted
from cutline.job import conclude
from cutline.reduce.engine import Reduction
from cutline.runner import running
from cutline.settings import load_settings
from cutline.settings.staleness import Stale
from cutline.store.days import last_settled
from cutline.store.publish import drafting, locked, read_history


def acknowledge(incident: int, config: str | Path = "cutline.toml", *, note: str = "") -> None:
    """Record that someone has seen an incident. It stays open until its cause is gone."""
    folder = load_settings(config).store_folder
    with read_history(folder) as database:
        if not database.value("SELECT count(*) FROM incident_log WHERE id = $id", id=incident):
            raise UsageError(f"There is no incident {incident}. `cutline incidents` lists them.")
    with locked(folder), drafting(folder) as draft:
        draft.database.run(
            "UPDATE incident_log SET acknowledged_at = $now, note = coalesce($note, note) "
            "WHERE id = $id",
            now=datetime.now(UTC).replace(tzinfo=None),
            note=note or None,
            id=incident,
        )


def accept(model: str | None = None, config: str | Path = "cutline.toml") -> None:
    """Take the present as a model's baseline, which closes its drift and calibration incidents."""
    settings = load_settings(config)
    model = settings.name_or_only(model)
    with running(settings, "accept") as now:
        request, journal = now.resume(now.stored_models(model)[0]), now.journal(model)
        if last_settled(now.database, model) is None:
            raise UsageError(f"No day of {model} has settled, so there is no baseline to accept.")
        start = now.dates.today
        accepted = {"model": model, "day": start, "run": now.dates.run}
        now.database.insert_rows("accepted_baselines", [accepted])
        request = replace(request, stale=Stale(refit_from=start))
        conclude(now, [Counted(request, Reduction(request.manifest), journal)])
        journal.say("note", f"The days up to {now.dates.as_of} are the new baseline.")
