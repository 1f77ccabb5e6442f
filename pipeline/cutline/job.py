"""The nightly job."""

from collections.abc import Collection
from datetime import date
from pathlib import Path

from cutline.engines import read_and_reduce
from cutline.evaluate.advise import advise_days
from cutline.evaluate.settle import settle
from cutline.evaluate.states import record_states
from cutline.evaluate.summary import summarise
from cutline.incidents.detect import find_episodes
from cutline.incidents.episode import KINDS, MOMENTARY
from cutline.incidents.register import register
from cutline.ingest.retention import guard_frozen_days, let_old_rows_go
from cutline.reduce.stage import note_dropped_rows
from cutline.results.status import Status
from cutline.runner import reporting_failure, running
from cutline.settings import load_settings
from cutline.settings.edits import snapshot
from cutline.store.history import read_status
from cutline.store.model_state import State, save_state
from cutline.work import Work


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
    evaluate(work, KINDS.keys() - {"failed"})


def evaluate(work: Work, topics: Collection[str] = KINDS.keys() - MOMENTARY) -> None:
    settlement = settle(work)
    record_states(work, settlement)
    outlook = advise_days(work, settlement)
    if let_old_rows_go(work):
        note_dropped_rows(work)
    status = summarise(work, settlement, outlook)
    register(work.database, work.name, find_episodes(work, status), topics, work.as_of)
    state = State(snapshot(work.model, work.settings.timezone), work.manifest)
    save_state(work.database, work.name, state, status)
