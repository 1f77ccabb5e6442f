"""One run against the store: its lock, its date, its log, and keeping models apart."""

import logging
import os
import shlex
import sys
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import polars as pl
from threadpoolctl import threadpool_limits

from cutline.deadline import time_limits
from cutline.engines import LedgerEngine, engine_named
from cutline.errors import (
    INTERRUPTIONS,
    AfterPublishingError,
    BusyError,
    CutlineError,
    UsageError,
    plain_message,
)
from cutline.incidents.episode import Episode
from cutline.incidents.register import reconcile
from cutline.log import Journal, log
from cutline.notify.deliver import deliver, report_failure
from cutline.notify.outbox import can_send, queue, require_variables
from cutline.reduce.engine import Engine, Request
from cutline.results.advice import ALL
from cutline.results.facts import Failed
from cutline.settings import Settings
from cutline.settings.edits import restore
from cutline.settings.staleness import METHODS, Stale, find_stale
from cutline.store.database import Database
from cutline.store.days import last_settled
from cutline.store.history import incidents_by_model, last_incident, save_incidents
from cutline.store.ledger import Ledger
from cutline.store.manifest import Manifest
from cutline.store.model_state import known_models, listed_parts, load_state
from cutline.store.publish import drafting, flushing, locked
from cutline.store.run_dates import RunDates
from cutline.store.scrub import scrub
from cutline.store.writes import writing
from cutline.text.format import count
from cutline.text.restatement import guard_frozen_days, restatement
from cutline.variables import conceal

_COUNTS = ("files_read", "files_refused", "rows_read", "rows_rejected", "days_recomputed")


def _conceal_record(record: logging.LogRecord) -> bool:
    """Keep the values of the settings' variables out of the log, and out of its tracebacks."""
    details = traceback.format_exception(*record.exc_info) if record.exc_info else []
    record.msg = conceal(f"{record.getMessage()}\n{''.join(details)}".rstrip("\n"))
    record.args, record.exc_info = (), None
    return True


log.addFilter(_conceal_record)


@dataclass
class Run:
    """``database`` is the draft history, which readers see only once the run is published."""

    settings: Settings
    dates: RunDates
    database: Database
    ledger_engine: LedgerEngine
    journals: list[Journal] = field(default_factory=list)
    news_after: dict[str, date] = field(default_factory=dict)

    @contextmanager
    def isolating(self, journal: Journal) -> Iterator[None]:
        """If the block fails, its model has failed, and the run goes on."""
        try:
            yield
        except INTERRUPTIONS:
            raise
        except BaseException as error:
            log.debug("%s failed", journal.model, exc_info=True)
            journal.take_back()
            self.news_after.pop(journal.model, None)
            journal.say("error", plain_message(error))

    @contextmanager
    def attempt(self, name: str) -> Iterator[Journal]:
        """Work on one model. If the block fails, none of its changes stay and the run goes on."""
        journal = self.journal(name)
        with self.isolating(journal), self.database.transaction():
            yield journal
        self.close([journal])

    def close(self, journals: Sequence[Journal]) -> None:
        """Open an incident for each of these models that failed, and close those of the others."""
        as_of, last_id = self.dates.as_of, last_incident(self.database)
        stored = incidents_by_model(self.database, [journal.model for journal in journals])
        with writing(self.database) as writes:
            for journal in journals:
                name, before = journal.model, stored[journal.model]
                causes = [error for error in journal.errors if error not in journal.refusals]
                found = [Episode(ALL, "failed", as_of, as_of, Failed(each)) for each in causes[:1]]
                after = reconcile(
                    name, before, found, topics={"failed"}, as_of=as_of, last_id=last_id
                )
                save_incidents(writes, name, before, after)
                last_id = max([last_id, *(incident.id for incident in after)])
                if not journal.errors or journal.files_read or journal.days_recomputed:
                    log.info("%s: %s", name, _tally_line(journal))

    def request(self, name: str, journal: Journal) -> Request:
        """A model under tonight's settings. Says what their edits restate."""
        model = self.settings.models[name].until(self.dates.as_of + timedelta(1))
        state = load_state(self.database, name)
        if state is None:
            return Request(
                name, model, self.settings, self.dates, Manifest(methods=METHODS), Stale()
            )
        manifest = state.manifest
        stale = find_stale(state.settings, manifest.methods, model, self.settings.timezone)
        reported = [day for day in manifest.days if day <= self.dates.days[self.dates.run - 1]]
        frozen = guard_frozen_days(stale, manifest.frozen_to)
        for warning in filter(None, [restatement(name, stale, reported), frozen]):
            journal.say("warning", warning)
        if (settled_to := last_settled(self.database, name)) and stale.refit_from > settled_to:
            self.news_after[name] = settled_to
        return Request(
            name, model, self.settings, self.dates, replace(manifest, methods=METHODS), stale
        )

    def resume(self, name: str) -> Request:
        """A model under the settings and the engine of its last run, whatever the file says now."""
        state = load_state(self.database, name)
        assert state
        model, timezone = restore(state.settings)
        then = {"timezone": timezone, "engine": state.manifest.engine}
        settings = self.settings.model_copy(update=then)
        return Request(name, model, settings, self.dates, state.manifest, Stale())

    def engine(self, request: Request) -> Engine:
        return engine_named(request.settings.engine, self.ledger_engine)

    def journal(self, name: str) -> Journal:
        self.journals.append(Journal(name))
        return self.journals[-1]

    def stored_models(self, only: str | None) -> list[str]:
        names = [name for (name,) in self.database.run("SELECT model FROM model_state ORDER BY 1")]
        if only is not None and only not in names:
            raise UsageError(f"The store has no model {only!r}. It has: {', '.join(names)}.")
        return names if only is None else [only]

    def warn_of_unlisted_models(self) -> None:
        for name in sorted(known_models(self.database) - self.settings.models.keys()):
            command = f"cutline forget --model {shlex.quote(name)}"
            message = f"It is no longer in the settings. To let it go, run `{command}`."
            self.journal(name).say("warning", message)


@contextmanager
def reporting_failure(settings: Settings) -> Iterator[None]:
    """Hold a run to its time limits, and tell people directly if it cannot record its failure."""
    require_variables(settings)
    limits = settings.source_timeout_minutes, settings.run_timeout_minutes
    try:
        with time_limits(*limits, when_late=lambda: _give_up(settings)):
            yield
    except (UsageError, BusyError, *INTERRUPTIONS):
        raise
    except BaseException as error:
        outcome = "" if isinstance(error, AfterPublishingError) else "Nothing was published. "
        report_failure(settings, outcome + plain_message(error))
        if isinstance(error, Exception):
            raise
        raise CutlineError(plain_message(error)) from error


def _give_up(settings: Settings) -> None:
    """Report a run that is past its deadline. Only ending the process can stop one that hangs."""
    message = (
        f"The run has not finished after {settings.run_timeout_minutes:g} minutes. See its log for "
        "where it waits, or raise run_timeout_minutes."
    )
    log.error("%s", message)
    report_failure(settings, message)
    # A program that calls Cutline as a library is not ours to end.
    if "cutline.cli" in sys.modules:
        os._exit(1)


@contextmanager
def _locked_since(settings: Settings, store: Path, command: str) -> Iterator[None]:
    """Hold the lock and note since when, so that a later run can tell that this one is stuck."""
    since = store / "locked-since"
    with ExitStack() as held:
        try:
            held.enter_context(locked(store, for_run=command == "run"))
        except BusyError:
            with suppress(FileExistsError):
                since.touch(exist_ok=False)
            with suppress(FileNotFoundError):
                minutes = (time.time() - since.stat().st_mtime) / 60
                if minutes > settings.run_timeout_minutes:
                    raise CutlineError(
                        f"Another Cutline process has held the lock on {store} for "
                        f"{minutes:,.0f} minutes, and seems stuck. End it, then run again."
                    ) from None
            raise
        since.touch()
        held.callback(since.unlink, missing_ok=True)
        yield


@contextmanager
def running(
    settings: Settings, command: str, as_of: date | None = None, *, store: Path | None = None
) -> Iterator[Run]:
    """``run`` moves the as-of date on, and commands that amend the history keep the last one."""
    store = store or settings.store_folder
    started, clock = datetime.now(UTC), time.monotonic()
    with _locked_since(settings, store, command):
        scrub(settings, store)
        with (
            drafting(store, settings.memory_limit) as draft,
            flushing() as flush,
            # The matrices are tiny, so further BLAS threads would only spin.
            threadpool_limits(1, "blas"),
            draft.database.cursor() as duckdb,
        ):
            database, ledger = draft.database, Ledger(draft.ledger, flush)
            run_days: dict[int, date] = dict(database.run("SELECT run, as_of FROM run_log"))
            number = max(run_days, default=0) + 1
            if command in ("run", "check"):
                run_days[number] = _as_of(settings, database, as_of)
            elif run_days:
                run_days[number] = run_days[number - 1]
            else:
                raise CutlineError("There is no history yet. Run `cutline run` first.")
            run = Run(
                settings,
                RunDates(number, run_days),
                database,
                LedgerEngine(database, duckdb, ledger, draft.scratch),
            )
            yield run
            _log_run(run, command, started, time.monotonic() - clock)
            # What a command cannot send now, the next run finds and sends. So nothing sits queued.
            sending = command != "check" and can_send(settings)
            if sending:
                queue(database, settings, number, run.news_after)
            parts = listed_parts(database)
        try:
            if sending:
                deliver(settings)
            ledger.delete_all_but(parts)
        except Exception as error:
            raise AfterPublishingError(
                "The history was published, but sending its alerts or tidying up failed, and the "
                f"next run will try again. {plain_message(error)}"
            ) from error


def _as_of(settings: Settings, database: Database, asked: date | None) -> date:
    today = settings.today
    # A mistyped date in the future must not lock the store until then.
    published = database.value("SELECT max(as_of) FROM run_log WHERE as_of <= started_at::DATE + 1")
    if asked is None:
        return max(today - timedelta(1), published or date.min)
    if published and asked < published:
        raise UsageError(
            f"--as-of {asked} is before {published}, which is already published. To replay the "
            "past, use another store."
        )
    if asked > today:
        log.warning("--as-of %s is in the future, so days will settle before their time.", asked)
    return asked


def _log_run(run: Run, command: str, started: datetime, seconds: float) -> None:
    row = {
        "run": run.dates.run,
        "command": command,
        "as_of": run.dates.as_of,
        "started_at": started.replace(tzinfo=None),
        "seconds": round(seconds, 3),
        "status": "failed" if any(journal.errors for journal in run.journals) else "ok",
    }
    counts = {name: sum(getattr(journal, name) for journal in run.journals) for name in _COUNTS}
    run.database.insert("run_log", pl.DataFrame([row | counts]))
    notices = [
        {"model": journal.model, "level": notice.level, "message": notice.message}
        for journal in run.journals
        for notice in journal.notices
    ]
    run.database.insert("notices", pl.DataFrame(notices), run=run.dates.run)


def _tally_line(journal: Journal) -> str:
    if not (journal.files_read or journal.days_recomputed):
        return "no new rows"
    read = f"read {count(journal.rows_read, 'row')}"
    aside = f", set aside {journal.rows_rejected:,}" if journal.rows_rejected else ""
    return f"{read}{aside}, computed {count(journal.days_recomputed, 'day')}"
