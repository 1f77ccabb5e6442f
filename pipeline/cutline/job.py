"""The nightly job."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import polars as pl

from cutline.evaluate.challengers import compare
from cutline.evaluate.changes import savings_by_change
from cutline.evaluate.inputs import ModelHistory, Night
from cutline.evaluate.provisional import Provisional, replay_nights
from cutline.evaluate.settle import Settlement, settle
from cutline.evaluate.summary import summarise
from cutline.evaluate.walk_forward import Walked, calendars_of, walk_forward
from cutline.incidents.detect import find_episodes
from cutline.incidents.episode import NIGHTLY, REPLAYED
from cutline.incidents.register import reconcile
from cutline.log import Journal
from cutline.reduce.engine import Reduction, Request
from cutline.reduce.ids import warn_if_counted_again
from cutline.results.status import Incident, ModelStatus, Status
from cutline.runner import Run, reporting_failure, running
from cutline.settings import Settings, load_settings
from cutline.settings.staleness import Redo
from cutline.store.changes import save_changes
from cutline.store.database import Database
from cutline.store.days import save_reduced
from cutline.store.evaluation import (
    load_history,
    save_contests,
    save_days,
    save_nights,
    with_challengers,
)
from cutline.store.history import read_status, save_incidents
from cutline.store.model_state import last_status, save_state
from cutline.store.rejected import save_rejections


@dataclass(frozen=True)
class Evaluation:
    """All that one night makes of a model's history."""

    settlement: Settlement
    provisional: Provisional
    walked: Walked
    status: ModelStatus
    incidents: list[Incident]
    contests: pl.DataFrame


def run(config: str | Path = "cutline.toml", *, as_of: date | None = None) -> Status:
    """Read what is new, recompute what it touches, publish the history and send any alerts.

    A model that fails keeps its last numbers, and has the cause in its ``errors``.
    """
    settings = load_settings(config)
    run_models(settings, as_of)
    return read_status(settings)


def run_models(settings: Settings, as_of: date | None) -> None:
    with reporting_failure(settings), running(settings, "run", as_of) as tonight:
        for name in settings.models:
            with tonight.attempt(name) as journal:
                request = tonight.request(name, journal)
                reduction = tonight.engine(request).reduce(request, journal)
                conclude(tonight, request, reduction, journal, NIGHTLY)
        tonight.warn_of_unlisted_models()


def conclude(
    run: Run,
    request: Request,
    reduction: Reduction,
    journal: Journal,
    topics: Collection[str] = REPLAYED,
) -> None:
    """Store a reduction, work out all that follows from it, and store that too."""
    database, name = run.database, request.name
    night = take_in(database, request, reduction, journal)
    history = load_history(database, journal)
    if challenged := request.model.challengers_on(night.today) or request.model.promotions:
        history = with_challengers(history, database, name)
    found = assess(night, history, topics)
    save_days(database, name, found.settlement, found.walked)
    save_nights(database, night, found.provisional, found.walked)
    if challenged or request.stale.edits:
        save_contests(database, name, found.contests)
    save_incidents(database, name, history.incidents, found.incidents)
    saved = savings_by_change(night, history, found.settlement, found.walked)
    edited = any(edit.setting == "changes" for edit in request.stale.edits)
    last = last_status(database, name) if edited else None
    save_changes(database, night, request.settings, saved, last)
    manifest = reduction.manifest
    if settled_to := found.status.last_settled_day:
        manifest = run.engine(request).expire(request, manifest, settled_to, journal)
    save_state(database, name, request.model, request.settings.timezone, manifest, found.status)


def assess(night: Night, history: ModelHistory, topics: Collection[str] = NIGHTLY) -> Evaluation:
    """The stages after the reduction, which touch no store. Other topics' incidents are kept."""
    settlement = settle(night, history)
    calendars = calendars_of(night, history, settlement)
    provisional = replay_nights(night, history, settlement, calendars)
    walked = walk_forward(night, history, settlement, calendars, provisional)
    challengers, contests = compare(night, history, calendars, walked)
    status = summarise(night, history, settlement, provisional, walked)
    status = status.model_copy(update={"challengers": challengers})
    episodes = find_episodes(night, history, settlement, provisional, walked, status)
    incidents = reconcile(
        night.name,
        history.incidents,
        episodes,
        topics=topics,
        as_of=night.as_of,
        last_id=history.last_incident,
        currency=night.model.currency,
        last_run=max((day for day in history.given if day < night.as_of), default=None),
        promoted_on=max((each.start for each in night.model.promotions), default=date.min),
    )
    return Evaluation(settlement, provisional, walked, status, incidents, contests)


def take_in(database: Database, request: Request, reduction: Reduction, journal: Journal) -> Night:
    """Store the reduced days and the bad rows. Returns the facts that evaluating needs."""
    before, manifest, dates = request.manifest, reduction.manifest, request.dates
    counted = {day for each in reduction.reduced for day in each.matches}
    dropped = before.days.keys() - manifest.days.keys()
    journal.days_recomputed = len(counted)
    warn_if_counted_again(manifest, request.model.outcomes.horizon_days, journal)
    outdated = dropped | (counted & before.days.keys())
    save_reduced(database, request.name, outdated, [each.tables for each in reduction.reduced])
    save_rejections(database, request.name, dates.run, reduction.rejections)
    # A backdated promotion, or one that is taken back, voids the advice given on its days.
    past = (day for day in before.days if day <= dates.days[dates.run - 1])
    rescored = bool(request.stale.rebinned) and any(map(request.stale.terms_differ, past))
    return Night(
        name=request.name,
        model=request.model,
        as_of=dates.as_of,
        run_days=dates.days,
        first_runs={day: record.first_run for day, record in manifest.days.items()},
        outcome_readings=manifest.outcome_readings(separate=request.model.outcomes.separate),
        frozen_to=manifest.frozen_to or date.min,
        forgotten=frozenset(filter(manifest.is_frozen, dropped)),
        changed=frozenset(counted | dropped),
        refit_from=request.stale.refit_from,
        resettle=Redo.SETTLE in request.stale.redo,
        readvise=Redo.MEANING in request.stale.redo or rescored,
        refusals=journal.refused,
    )
