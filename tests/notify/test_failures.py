"""A run that panics, hangs or fails late still ends in a true alert."""

import os
import sqlite3
import time

import polars as pl
import pytest

from cutline import job, runner
from cutline.errors import BusyError, CutlineError
from cutline.settings import load_settings
from tests.notify.test_services import configure
from tests.project import simulated_days


def test_a_panic_fails_one_model(project, hook):
    configure(project, [hook.url], ["a", "b"])
    with runner.running(load_settings(project.config), "run") as tonight:
        for name in "ab":
            with tonight.attempt(name):
                if name == "a":
                    raise pl.exceptions.PanicException("not implemented")
    assert [len(journal.errors) for journal in tonight.journals] == [1, 0]
    [message] = hook.messages
    assert message["type"] == "failure"
    assert "a: The run failed" in message["message"]


def test_an_error_after_publishing_says_that_it_was_published(project, hook, monkeypatch):
    def full_disk(settings):
        raise OSError(28, "No space left on device")

    configure(project, [hook.url], ["m"])
    monkeypatch.setattr(runner, "deliver", full_disk)
    with pytest.raises(CutlineError, match="No space left"):
        job.run(project.config)
    assert project.daily().height == 20
    assert hook.messages[0]["message"].startswith("The history was published")


def test_a_run_that_hangs_sends_an_alert_and_ends(project, hook):
    project.configure(
        top={"notify": {"urls": [hook.url]}, "run_timeout_minutes": 0.02},
        scores={
            "path": None,
            "database": "empty.db",
            "query": "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "
            "SELECT max(i) AS time, 1 AS score, 1 AS label FROM n",
        },
    )
    database = sqlite3.connect(project.folder / "empty.db")
    database.execute("CREATE TABLE unused (a)")
    database.close()
    assert project.cli("run", timeout=120).returncode == 1
    assert "has not finished after 0.02 minutes" in hook.messages[0]["message"]


def test_a_lock_that_is_held_too_long_is_reported(project, hook):
    project.configure(top={"notify": {"urls": [hook.url]}})
    project.write("scores/a.parquet", simulated_days(2, 5))
    with runner.running(load_settings(project.config), "run"):
        with pytest.raises(BusyError):
            job.run(project.config)
        assert hook.messages == []
        os.utime(project.folder / "cutline-data/locked-since", (time.time() - 86_400,) * 2)
        with pytest.raises(CutlineError, match="seems stuck"):
            job.run(project.config)
    assert "for 1,440 minutes" in hook.messages[0]["message"]
