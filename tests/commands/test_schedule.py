import subprocess
import sys
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from cutline.commands.schedule import CronTrigger, Scheduler
from cutline.errors import UsageError
from cutline.settings import load_settings
from tests.project import simulated_days
from tests.servers import wait_until, webhook


def fire_times(project, schedule, zone, start, count):
    project.configure(top={"schedule": schedule, "timezone": zone})
    trigger, times = CronTrigger(load_settings(project.config)), [start.replace(tzinfo=UTC)]
    for _ in range(count):
        times.append(trigger.get_next_fire_time(times[-1], times[-1]))
    return [time.astimezone(ZoneInfo(zone)) for time in times[1:]]


@pytest.mark.parametrize(
    ("schedule", "days"),
    [
        ("0 2 * * 0", [8, 15, 22]),
        ("0 2 * * 7", [8, 15, 22]),
        ("0 2 4 * 5", [4, 6, 13]),
        ("@daily", [3, 4, 5]),
    ],
)
def test_cron_strings_mean_what_they_mean_in_cron(project, schedule, days):
    assert [
        t.day for t in fire_times(project, schedule, "UTC", datetime(2026, 3, 2, 12), 3)
    ] == days


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/New_York", "Australia/Lord_Howe"])
@pytest.mark.parametrize("schedule", ["30 2 * * *", "0 2 * * *", "45 1 * * *"])
def test_one_run_a_day_across_clock_changes(project, zone, schedule):
    days = [time.date() for time in fire_times(project, schedule, zone, datetime(2026, 1, 1), 365)]
    assert days == [days[0] + timedelta(n) for n in range(365)]


@pytest.mark.parametrize("schedule", ["nightly", "0 25 * * *", "0 0 31 2 *", "0 2 * * * *"])
def test_a_bad_schedule_is_a_settings_error(project, schedule):
    project.configure(top={"schedule": schedule})
    with pytest.raises(UsageError, match="is not a schedule"):
        load_settings(project.config)


def scheduled(project):
    """The scheduler's log, if it is stopped once it waits for the next run."""
    log = project.folder / "log"
    with log.open("w") as file:
        command = [sys.executable, "-m", "cutline", "schedule"]
        process = subprocess.Popen(command, cwd=project.folder, stdout=file, stderr=file)
    try:
        wait_until(lambda: "The next run is at" in log.read_text())
    finally:
        process.terminate()
    assert process.wait(30) == 0
    assert log.read_text().endswith("The scheduler has stopped.\n")
    return log.read_text()


def test_a_missed_run_is_caught_up_once(project):
    project.configure(top={"schedule": "@yearly"})
    project.write("scores/a.csv", simulated_days(2, 5))
    assert "overdue" in scheduled(project)
    assert "overdue" not in scheduled(project)
    assert project.table("runs").height == 1


@pytest.mark.slow
def test_a_failed_run_does_not_end_it_and_settings_are_reread(project, monkeypatch, caplog, capfd):
    """Cron has nothing shorter than a minute, so here each run is due as soon as it can be."""
    soon = timedelta(seconds=0.5)
    monkeypatch.setattr("cutline.commands.schedule.next_run", lambda _, after: after + soon)
    project.configure(scores={"path": "wrong"})
    project.write("scores/a.csv", simulated_days(2, 5))
    scheduler = Scheduler(project.config)
    scheduler.start()
    try:
        wait_until(lambda: "exit code 1" in caplog.text)
        project.configure()
        wait_until(lambda: "read 10 rows" in capfd.readouterr().err)
    finally:
        scheduler.stop()


def test_a_run_that_cannot_end_itself_is_killed_and_reported(project, monkeypatch):
    monkeypatch.setattr("cutline.commands.schedule._SECONDS_OF_GRACE", 0)
    with webhook() as hook:
        project.configure(top={"run_timeout_minutes": 1e-6, "notify": {"urls": [hook.url]}})
        scheduler = Scheduler(project.config)
        scheduler.start()
        try:
            wait_until(lambda: hook.messages)
        finally:
            scheduler.stop()
    assert "exit code -9" in hook.messages[0]["message"]
