"""The nightly job."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from cutline.engines import read_and_reduce
from cutline.evaluate.inputs import ModelHistory, Night
from cutline.evaluate.settle import Settlement, settle
from cutline.evaluate.summary import summarise
from cutline.evaluate.walk_forward import Walked, walk_forward
from cutline.incidents.detect import find_episodes
from cutline.incidents.episode import NIGHTLY, REPLAYED
from cutline.incidents.register import reconcile
from cutline.ingest.retention import guard_frozen_days, let_old_rows_go
from cutline.reduce.stage import note_dropped_rows
from cutline.results.status import Incident, ModelStatus, Status
from cutline.runner import reporting_failure, running
from cutline.settings import load_settings
from cutline.settings.edits import snapshot
from cutline.store.evaluation import load_history, save_days
from cutline.store.history import read_status, save_incidents
from cutline.store.model_state import State, save_state
from cutline.work import Work


@dataclass(frozen=True)
class Evaluation:
    """All that one night makes of a model's history."""

    settlement: Settlement
    walked: Walked
    status: ModelStatus
    incidents: list[Incident]


def run(config: str | Path = "cutline.toml", *, as_of: date | None = None) -> Status:
    """Read what is new, recompute what it touches, publish the history and send any alerts.

    A model that fails keeps its last numbers, and has the cause in its ``errors``.
    """
    settings = load_settings(config)
    with reporting_failure(settings), running(settings, "run", as_of) as tonight:
        for name in settings.models:
            tonight.attempt(name, _nightly)
    return read_status(settings)


def _nightly(work: Work) -> None:
    guard_frozen_days(work)
    read_and_reduce(work)
    evaluate(work, NIGHTLY)


def evaluate(work: Work, topics: Collection[str] = REPLAYED, refit_from: date = date.max) -> None:
    """Load the model's history, work out all that follows from it, and store that."""
    database, name = work.database, work.name
    history = load_history(database, work.journal)
    found = assess(night_of(work, refit_from), history, topics)
    save_days(database, name, found.settlement, found.walked)
    save_incidents(database, name, history.incidents, found.incidents)
    if let_old_rows_go(work):
        note_dropped_rows(work)
    counts = {"rows_rejected": work.rows_rejected(), "outcomes_waiting": work.manifest.waiting}
    state = State(snapshot(work.model, work.settings.timezone), work.manifest)
    save_state(database, name, state, found.status.model_copy(update=counts))


def assess(night: Night, history: ModelHistory, topics: Collection[str] = NIGHTLY) -> Evaluation:
    """The stages after the reduction, which touch no store. Other topics' incidents are kept."""
    settlement = settle(night, history)
    walked = walk_forward(night, history, settlement)
    status = summarise(night, history, settlement, walked)
    episodes = find_episodes(night, history, settlement, walked, status)
    incidents = reconcile(
        night.name,
        history.incidents,
        episodes,
        topics=topics,
        as_of=night.as_of,
        last_id=history.last_incident,
    )
    return Evaluation(settlement, walked, status, incidents)


def night_of(work: Work, refit_from: date = date.max) -> Night:
    return Night(
        name=work.name,
        model=work.model,
        as_of=work.as_of,
        run_days=work.run_days,
        first_runs={day: record.first_run for day, record in work.manifest.days.items()},
        outcome_readings=work.outcome_readings(),
        frozen_to=work.frozen_to,
        forgotten=frozenset(work.forgotten),
        changed=frozenset(work.restated),
        refit_from=date.min if work.edited else refit_from,
        resettle=work.contract_edited,
        refusals=work.journal.refused,
    )
