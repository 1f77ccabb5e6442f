"""Killing the job at a random moment, and checking that nothing comes of it."""

import random
import shutil
import subprocess
import sys
import time
from unittest.mock import patch

import duckdb
import polars as pl
from polars.testing import assert_frame_equal

import cutline_sql
from cutline.store.publish import HISTORY
from tests.incidents.test_incidents import RIGHT
from tests.project import Project, day, simulated_days
from tests.servers import webhook

STAGES = ("first run", "night", "migration")
MIGRATION = "ALTER TABLE day_bins ADD COLUMN spare DOUBLE; UPDATE day_bins SET spare = edge"
ROWS = simulated_days(15, 4000, shift=lambda number: 1.2 * (number >= 12))

# It says when its imports are done, so that the kill lands in the work.
_JOB = f"""
import datetime, sys
import apprise, cutline.job, cutline.store.publish, cutline_sql
apprise.Apprise().add("json://127.0.0.1")
if sys.argv[1] == "migration":
    cutline.store.publish.migrations = lambda: [*cutline_sql.migrations(), {MIGRATION!r}]
print(flush=True)
cutline.job.run(as_of=datetime.date.fromisoformat("{day(14)}"))
"""


class Trial:
    """One stage's starting point, and what an undisturbed run makes of it."""

    def __init__(self, folder, stage, hook):
        self.stage, self.hook, self.folder = stage, hook, folder
        self.project = project = Project(folder / "project")
        project.configure(
            top={"notify": {"urls": [hook.url]}}, outcomes={"path": "outcomes"}, **RIGHT
        )
        self.store, self.before = project.folder / "cutline-data", None
        for first, last in ((0, 11), (12, 14)):
            if first and stage != "first run":
                project.run(11)
                self.before = project.table("daily")
                shutil.copytree(self.store, folder / "saved")
            part = ROWS.filter(pl.col("time").is_between(day(first), day(last)))
            project.write(f"scores/{first}.csv", part.drop("label"))
            project.write(f"outcomes/{first}.csv", part.select("id", "label"))
        self.seconds = self._start(None)
        with self._upgraded():
            self.after = project.table("daily")
        self.files = self._files()

    def kill_at(self, share):
        """Returns whether the killed run had already published."""
        shutil.rmtree(self.store)
        if self.before is not None:
            shutil.copytree(self.folder / "saved", self.store)
        self.hook.messages.clear()
        self._start(share * self.seconds)
        published = self._check_readable()
        with self._upgraded():
            self.project.run(14)
            assert_frame_equal(self.project.table("daily"), self.after)
            assert self.project.table("incidents")["kind"].to_list() == ["threshold_drift"]
        assert 1 <= len(self.hook.messages) <= 2
        assert self._files() == self.files
        return published

    def _check_readable(self):
        if not (self.store / HISTORY).exists():
            assert self.before is None
            return False
        with duckdb.connect(self.store / HISTORY, read_only=True) as connection:
            seen = pl.DataFrame(connection.sql("FROM daily"))
        expected = self.after if seen.height == self.after.height else self.before
        assert_frame_equal(seen, expected, check_dtypes=False)
        return expected is self.after

    def _start(self, seconds):
        command = [sys.executable, "-c", _JOB, self.stage]
        with subprocess.Popen(command, cwd=self.project.folder, stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            start = time.perf_counter()
            if seconds is not None:
                time.sleep(seconds)
                process.kill()
        return time.perf_counter() - start

    def _upgraded(self):
        extra = [MIGRATION] if self.stage == "migration" else []
        return patch(
            "cutline.store.publish.migrations", lambda: [*cutline_sql.migrations(), *extra]
        )

    def _files(self):
        return sum(path.is_file() for path in self.store.rglob("*") if path.suffix != ".lock")


def survive_kills(folder, stage, count, seed):
    """How many of the killed runs had published."""
    rng = random.Random(seed)
    with webhook() as hook:
        trial = Trial(folder, stage, hook)
        return sum(trial.kill_at(rng.random()) for _ in range(count))
