"""Running the nightly job on its cron schedule."""

import signal
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

from cutline.errors import CutlineError
from cutline.log import log
from cutline.notify.deliver import report_failure
from cutline.settings import Settings, load_settings
from cutline.settings.cron import next_run
from cutline.store.history import read_status

_SECONDS_BETWEEN_REREADS = 60
# A late run reports that and ends by itself, unless it is frozen. It gets this long to do so.
_SECONDS_OF_GRACE = 300


class CronTrigger(BaseTrigger):  # type: ignore[misc]
    """APScheduler's own trigger numbers weekdays from Monday and fires twice in a repeated hour."""

    def __init__(self, settings: Settings) -> None:
        self.rule = settings.schedule, settings.timezone

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        after = (previous_fire_time or now).astimezone(ZoneInfo(self.rule[1]))
        return next_run(self.rule[0], after).astimezone(UTC)


class Scheduler:
    """Each run is its own process, so it rereads the settings and cannot take this one down."""

    def __init__(self, config: Path) -> None:
        self._settings = load_settings(config)
        self._trigger = CronTrigger(self._settings)
        # However late a run starts, as after a suspend, it still happens, and only once.
        defaults = {"misfire_grace_time": None, "coalesce": True}
        self._jobs = BackgroundScheduler(timezone=UTC, job_defaults=defaults)
        self._stopping = threading.Event()

    def start(self) -> None:
        now = datetime.now(UTC)
        missed = self._missed_a_run(now)
        first = now if missed else self._trigger.get_next_fire_time(None, now)
        self._jobs.add_job(self._run, self._trigger, id="run", next_run_time=first)
        self._jobs.add_job(self._reread, "interval", seconds=_SECONDS_BETWEEN_REREADS)
        if missed:
            log.info("A run is overdue, so it starts now.")
        else:
            self._announce()
        self._jobs.start()

    def stop(self) -> None:
        """A run that is cut short publishes nothing, and is caught up at the next start."""
        self._stopping.set()
        self._jobs.shutdown()
        log.info("The scheduler has stopped.")

    def _missed_a_run(self, now: datetime) -> bool:
        try:
            last = read_status(self._settings).last_run_at
        except CutlineError:
            return True
        return self._trigger.get_next_fire_time(last, now) <= now

    def _run(self) -> None:
        command = [sys.executable, "-m", "cutline", "run", "--config", str(self._settings.file)]
        deadline = time.monotonic() + self._settings.run_timeout_minutes * 60 + _SECONDS_OF_GRACE
        with subprocess.Popen(command) as process:
            while process.poll() is None:
                if self._stopping.wait(0.2):
                    process.terminate()
                    return
                if time.monotonic() > deadline:
                    log.error("The run is past run_timeout_minutes, so it is ended.")
                    process.kill()
        if process.returncode:
            log.error("The run ended with exit code %d.", process.returncode)
        # A run that is killed, or whose settings are broken, cannot say so itself.
        if process.returncode not in (0, 1):
            report_failure(
                self._settings, f"It ended with exit code {process.returncode}; see its log."
            )
        self._reread()
        self._announce()

    def _reread(self) -> None:
        try:
            self._settings = load_settings(self._settings.file)
        except CutlineError as error:
            log.debug("Keeping the schedule: %s", error)
            return
        trigger = CronTrigger(self._settings)
        if trigger.rule != self._trigger.rule and not self._stopping.is_set():
            self._trigger = trigger
            self._jobs.reschedule_job("run", trigger=trigger)
            log.info("The schedule is now %r in %s.", *trigger.rule)

    def _announce(self) -> None:
        coming = self._trigger.get_next_fire_time(None, datetime.now(UTC))
        local = coming.astimezone(ZoneInfo(self._settings.timezone))
        log.info("The next run is at %s.", f"{local:%Y-%m-%d %H:%M %Z}")


def stop_signal() -> threading.Event:
    """An event that SIGTERM or Ctrl-C sets."""
    received = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: received.set())
    return received
