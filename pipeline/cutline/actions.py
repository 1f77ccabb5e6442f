"""What a user can do about an incident."""

from datetime import UTC, date, datetime
from pathlib import Path

from cutline.errors import UsageError
from cutline.history import read_status
from cutline.journal import log
from cutline.records import Recommendation
from cutline.settings import Settings, load_settings
from cutline.settings.apply import add_change, number_or_name
from cutline.store import HISTORY, drafting, locked, read_history
from cutline.wording import cut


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


def apply(
    model: str,
    config: str | Path = "cutline.toml",
    *,
    threshold: float | None = None,
    cost_fn: float | str | None = None,
    cost_fp: float | str | None = None,
    retrained: bool = False,
    start: date | None = None,
) -> str:
    """Add a dated change to the settings, by default the advised cut. Returns the lines added."""
    settings = load_settings(config)
    settings.model_named(model)
    given = {"threshold": threshold, "cost_fn": cost_fn, "cost_fp": cost_fp}
    values = {name: number_or_name(value) for name, value in given.items() if value is not None}
    values |= {"retrained": True} if retrained else {}
    if not values:
        advice = _advice(settings, model)
        if advice.advice != "move":
            raise UsageError(
                f"The advice for {model} is {advice.advice!r} ({advice.reason}), so there is no "
                "cut to record. Name one with --threshold."
            )
        values = {"threshold": advice.threshold}
    elif threshold is not None and not retrained:
        _warn_if_against_advice(settings, model, threshold)
    return add_change(settings, model, start or settings.today, values)


def _warn_if_against_advice(settings: Settings, model: str, threshold: float) -> None:
    if not (settings.store_folder / HISTORY).exists():
        return
    advice = _advice(settings, model)
    if advice.threshold is None or advice.near_low is None or advice.near_high is None:
        return
    if not advice.near_low <= threshold <= advice.near_high:
        log.warning(
            "The advice is %s. %s should cost more, or breaks a limit.",
            cut(advice.threshold),
            cut(threshold),
        )


def _advice(settings: Settings, model: str) -> Recommendation:
    return next(each for each in read_status(settings).models if each.model == model).recommended
