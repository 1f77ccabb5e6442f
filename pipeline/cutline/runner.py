"""One run against the store: its lock, its date, its log, and keeping models apart."""

import logging
import os
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import polars as pl

from cutline.deadline import time_limits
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
from cutline.notify.outbox import queue, require_variables
from cutline.results.advice import ALL
from cutline.results.facts import Failed
from cutline.settings import Model, Settings
from cutline.settings.edits import edits_between, restatement, restore, snapshot
from cutline.store.database import Database
from cutline.store.history import last_incident, load_incidents, save_incidents
from cutline.store.ledger import Ledger
from cutline.store.manifest import Manifest
from cutline.store.model_state import State, listed_parts, load_state
from cutline.store.publish import drafting, flushing, locked
from cutline.store.scrub import scrub
from cutline.text.format import count
from cutline.variables import conceal
from cutline.work import Work

_LIBRARY_BYTES = 200 * 10**6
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
    settings: Settings
    number: int
    run_days: dict[int, date]
    database: Database
    engine: Database
    ledger: Ledger
    scratch: Path
    journals: list[Journal] = field(default_factory=list)
    news_after: dict[str, date] = field(default_factory=dict)

    def attempt(self, name: str, stages: Callable[[Work], None]) -> None:
        """Put a model through the stages. If they fail, none of their changes stay."""
        journal = self._journal(name)
        try:
            with self.database.transaction():
                state = load_state(self.database, name)
                work = self._work(journal, self.settings, self.settings.models[name], state)
                settled_to = work.last_settled()
                warning = self._log_edits(work, state) if state else None
                stages(work)
                self._note_failure(journal)
        except INTERRUPTIONS:
            raise
        except BaseException as error:
            log.debug("%s failed", name, exc_info=True)
            journal.files_read = journal.rows_read = journal.rows_rejected = 0
            journal.days_recomputed = 0
            journal.say("error", plain_message(error))
            self._note_failure(journal)
            return
        if settled_to and not work.edited:
            self.news_after[name] = settled_to
        if warning:
            journal.say("warning", warning)
        log.info("%s: %s", name, _tally_line(journal))

    def resume(self, name: str) -> Work:
        """A model under the settings of its last run, whatever the file says now."""
        state = load_state(self.database, name)
        assert state
        model, timezone = restore(state.settings)
        settings = self.settings.model_copy(update={"timezone": timezone})
        return self._work(self._journal(name), settings, model, state)

    def stored_models(self, only: str | None) -> list[str]:
        names = [name for (name,) in self.database.run("SELECT model FROM model_state ORDER BY 1")]
        if only is not None and only not in names:
            raise UsageError(f"The store has no model {only!r}. It has: {', '.join(names)}.")
        return names if only is None else [only]

    def _note_failure(self, journal: Journal) -> None:
        as_of = self.run_days[self.number]
        causes = [conceal(error) for error in journal.errors if error not in journal.refusals]
        episodes = [Episode(ALL, "failed", as_of, as_of, Failed(cause)) for cause in causes[:1]]
        name, last_id = journal.model, last_incident(self.database)
        before = load_incidents(self.database, name)
        after = reconcile(name, before, episodes, topics={"failed"}, as_of=as_of, last_id=last_id)
        save_incidents(self.database, name, before, after)

    def _journal(self, name: str) -> Journal:
        self.journals.append(Journal(name))
        return self.journals[-1]

    def _work(
        self, journal: Journal, settings: Settings, model: Model, state: State | None
    ) -> Work:
        return Work(
            name=journal.model,
            model=model,
            settings=settings,
            run=self.number,
            run_days=self.run_days,
            database=self.database,
            engine=self.engine,
            ledger=self.ledger,
            scratch=self.scratch,
            manifest=state.manifest if state else Manifest(),
            journal=journal,
        )

    def _log_edits(self, work: Work, state: State) -> str | None:
        edits = edits_between(state.settings, snapshot(work.model, self.settings.timezone))
        if not edits:
            return None
        work.edited = {edit.setting for edit in edits}
        frame = pl.DataFrame([asdict(edit) for edit in edits]).cast(pl.String)
        self.database.insert("setting_edits", frame, run=self.number, model=work.name)
        reported = self.database.run("SELECT day FROM day_states WHERE model = $m", m=work.name)
        days = [day for (day,) in reported]
        start = max(days, default=work.as_of) + timedelta(1)
        return restatement(work.name, edits, restore(state.settings)[0], work.model, days, start)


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
            drafting(store) as draft,
            flushing() as flush,
            _engine(settings, draft.scratch) as engine,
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
            run = Run(settings, number, run_days, database, engine, ledger, draft.scratch)
            yield run
            _log_run(run, command, started, time.monotonic() - clock)
            queue(database, settings, number, run.news_after)
            parts = listed_parts(database)
        try:
            if command == "run":
                deliver(settings)
            ledger.delete_all_but(parts)
        except Exception as error:
            raise AfterPublishingError(
                "The history was published, but sending its alerts or tidying up failed, and the "
                f"next run will try again. {plain_message(error)}"
            ) from error


def _engine(settings: Settings, scratch: Path) -> Database:
    """DuckDB gets half of what the libraries leave, and spills to disk past that."""
    share = (settings.memory_limit - _LIBRARY_BYTES) // 2
    return Database.open(temp_directory=str(scratch / "spill"), memory_limit=f"{share}B")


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
        "run": run.number,
        "command": command,
        "as_of": run.run_days[run.number],
        "started_at": started.replace(tzinfo=None),
        "seconds": round(seconds, 3),
        "status": "failed" if any(journal.errors for journal in run.journals) else "ok",
    }
    counts = {name: sum(getattr(journal, name) for journal in run.journals) for name in _COUNTS}
    run.database.insert("run_log", pl.DataFrame([row | counts]))
    notices = [
        {"model": journal.model, "level": notice.level, "message": conceal(notice.message)}
        for journal in run.journals
        for notice in journal.notices
    ]
    run.database.insert("notices", pl.DataFrame(notices), run=run.number)


def _tally_line(journal: Journal) -> str:
    if not (journal.files_read or journal.days_recomputed):
        return "no new rows"
    read = f"read {count(journal.rows_read, 'row')}"
    aside = f", set aside {journal.rows_rejected:,}" if journal.rows_rejected else ""
    return f"{read}{aside}, computed {count(journal.days_recomputed, 'day')}"
