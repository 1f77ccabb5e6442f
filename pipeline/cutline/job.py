"""The nightly job."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import date
from functools import partial
from pathlib import Path

import polars as pl

from cutline.evaluate.challengers import compare
from cutline.evaluate.changes import Saved, savings_by_change
from cutline.evaluate.inputs import ModelHistory, Night
from cutline.evaluate.provisional import Provisional, replay_nights
from cutline.evaluate.settle import Settlement, settle
from cutline.evaluate.summary import summarise
from cutline.evaluate.walk_forward import Walked, calendars_of, walk_forward
from cutline.groups import Counted, run_in_groups
from cutline.incidents.detect import challenger_endings, find_episodes
from cutline.incidents.episode import NIGHTLY, REPLAYED
from cutline.incidents.register import reconcile
from cutline.log import Journal
from cutline.reduce.ids import warn_if_counted_again
from cutline.results.status import Incident, ModelStatus, Status
from cutline.runner import Run, reporting_failure, running
from cutline.settings import Settings, load_settings
from cutline.settings.staleness import Redo
from cutline.store.changes import save_changes
from cutline.store.database import Database
from cutline.store.days import save_reduced
from cutline.store.evaluation import (
    load_histories,
    save_contests,
    save_days,
    save_nights,
    with_challengers,
)
from cutline.store.history import read_status, save_incidents
from cutline.store.model_state import last_status, save_state
from cutline.store.rejected import count_rejected, save_rejections
from cutline.store.writes import Writes, writing


@dataclass(frozen=True)
class Evaluation:
    """All that one night makes of a model's history."""

    settlement: Settlement
    provisional: Provisional
    walked: Walked
    saved: dict[date, Saved]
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
        run_in_groups(tonight, count_model, partial(conclude, topics=NIGHTLY))
        tonight.warn_of_unlisted_models()


def count_model(run: Run, journal: Journal) -> Counted:
    """Read what is new for the journal's model, and count the days that are stale."""
    request = run.request(journal.model, journal)
    return Counted(request, run.engine(request).reduce(request, journal), journal)


def conclude(run: Run, models: Sequence[Counted], topics: Collection[str] = REPLAYED) -> None:
    """Store some models' reductions, work out all that follows from them, and store that too."""
    database, found = run.database, []
    nights = take_in(database, models)
    histories = load_histories(database, [each.journal for each in models])
    last_id = histories[0].last_incident
    with writing(database) as writes:
        for (request, *_), night, loaded in zip(models, nights, histories, strict=True):
            name, history = night.name, replace(loaded, last_incident=last_id)
            if challenged := night.model.challengers_on(night.today) or night.model.promotions:
                history = with_challengers(history, database, name)
            each = assess(night, history, topics)
            save_days(writes, name, each.settlement, each.walked)
            save_nights(writes, night, each.provisional, each.walked)
            if challenged or request.stale.edits:
                save_contests(writes, name, each.contests)
            save_incidents(writes, name, history.incidents, each.incidents)
            last_id = max([last_id, *(incident.id for incident in each.incidents)])
            found.append((night, each.status, each.saved))
    with writing(database) as writes:
        for counted, (night, status, saved) in zip(models, found, strict=True):
            _record(run, writes, counted, night, status, saved)


def _record(
    run: Run,
    writes: Writes,
    counted: Counted,
    night: Night,
    status: ModelStatus,
    saved: Mapping[date, Saved],
) -> None:
    """Bring the record of changes up to date, let old rows go, and save the model's state."""
    (request, reduction, journal), database, name = counted, run.database, night.name
    edited = any(edit.setting == "changes" for edit in request.stale.edits)
    last = last_status(database, name) if edited else None
    save_changes(database, night, request.settings, saved, last)
    manifest = reduction.manifest
    if settled_to := status.last_settled_day:
        manifest = run.engine(request).expire(request, manifest, settled_to, journal)
    rejected = count_rejected(database, name, manifest)
    counts = {"rows_rejected": rejected, "outcomes_waiting": manifest.waiting}
    status = status.model_copy(update=counts)
    save_state(writes, name, request.model, request.settings.timezone, manifest, status)


def assess(night: Night, history: ModelHistory, topics: Collection[str] = NIGHTLY) -> Evaluation:
    """The stages after the reduction, which touch no store. Other topics' incidents are kept."""
    settlement = settle(night, history)
    calendars = calendars_of(night, history, settlement)
    provisional = replay_nights(night, history, settlement, calendars)
    walked = walk_forward(night, history, settlement, calendars, provisional)
    challengers, contests = compare(night, history, calendars, walked, provisional.like_today_from)
    saved = savings_by_change(night, history, settlement, walked)
    status = summarise(night, history, settlement, provisional, walked, saved)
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
        endings=challenger_endings(night, status),
    )
    return Evaluation(settlement, provisional, walked, saved, status, incidents, contests)


def take_in(database: Database, models: Sequence[Counted]) -> list[Night]:
    """Store the edits, the reduced days and the bad rows. Returns the facts for evaluating."""
    with writing(database) as writes:
        return [_take_in(database, writes, counted) for counted in models]


def _take_in(database: Database, writes: Writes, counted: Counted) -> Night:
    request, reduction, journal = counted
    before, manifest, dates = request.manifest, reduction.manifest, request.dates
    recounted = {day for each in reduction.reduced for day in each.matches}
    dropped = before.days.keys() - manifest.days.keys()
    journal.days_recomputed = len(recounted)
    warn_if_counted_again(manifest, request.model.outcomes.horizon_days, journal)
    outdated = dropped | (recounted & before.days.keys())
    edits = (asdict(edit) | {"run": dates.run} for edit in request.stale.edits)
    writes.add_rows("setting_edits", request.name, edits)
    save_reduced(writes, request.name, outdated, [each.tables for each in reduction.reduced])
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
        changed=frozenset(recounted | dropped),
        refit_from=request.stale.refit_from,
        resettle=Redo.SETTLE in request.stale.redo,
        readvise=Redo.MEANING in request.stale.redo or rescored,
        refusals=journal.refused,
    )
