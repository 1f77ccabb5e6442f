"""After each fault readers see the last complete history, and the next run makes up for it."""

import os
import resource
import shutil
import subprocess
import sys
import threading

import pytest
from polars.testing import assert_frame_equal

import cutline
from cutline.ingest import reading
from cutline.store.publish import locked
from tests.kills import STAGES, survive_kills
from tests.project import Project, day, simulated_days

pytestmark = pytest.mark.slow

FIRST, SECOND = simulated_days(3, 2000), simulated_days(range(3, 6), 20_000)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("undisturbed"))
    project.write("scores/a.csv", FIRST)
    project.run(2)
    project.write("scores/b.csv", SECOND)
    project.run(5)
    return project.table("daily")


@pytest.fixture
def due(project, undisturbed):
    """A project with a night's file waiting. Each test ends by checking that a run ``mends`` it."""

    def mends():
        assert project.daily().height in (3, 6)
        assert project.run(5).errors == []
        assert_frame_equal(project.table("daily"), undisturbed)
        assert len(list((project.store / "ledger").iterdir())) == 2
        assert not (project.store / ".scratch").exists()

    project.write("scores/a.csv", FIRST)
    project.run(2)
    project.write("scores/b.csv", SECOND)
    project.store, project.mends = project.folder / "cutline-data", mends
    return project


@pytest.mark.parametrize("stage", STAGES)
def test_sigkill(tmp_path, stage):
    """The assertions are in ``Trial.kill_at``."""
    survive_kills(tmp_path, stage, 3, seed=STAGES.index(stage))


@pytest.mark.parametrize("spare", [-100_000, 0, 100_000])
def test_no_room_to_write(due, spare):
    size = (due.store / "history.duckdb").stat().st_size + spare
    result = due.cli(
        "run",
        "--as-of",
        day(5),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
    )
    assert result.returncode == 1
    assert "too large" in result.stderr
    assert "Traceback" not in result.stderr
    due.mends()


@pytest.mark.parametrize("spare", [0, 0.5, 1.05])
def test_a_full_disk(due, spare):
    """The store moves to a tiny file system of its own, and back as the failed run left it."""
    stored = sum(path.stat().st_size + 4096 for path in due.store.rglob("*"))
    size = stored + int(spare * (due.store / "history.duckdb").stat().st_size)
    script = (
        f"cp -a cutline-data before && mount -t tmpfs -o size={size} none cutline-data && "
        f'cp -a before/. cutline-data && "$0" -m cutline run --as-of {day(5)}; '
        "code=$?; cp -a cutline-data after; exit $code"
    )
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, sys.executable]
    if not shutil.which("unshare") or subprocess.run([*command[:3], "true"]).returncode:
        pytest.skip("needs unshare, and the right to make a mount namespace")
    result = subprocess.run(command, cwd=due.folder, capture_output=True, text=True)
    assert result.returncode == 1
    assert "No space left" in result.stderr
    assert "Traceback" not in result.stderr
    shutil.rmtree(due.store)
    (due.folder / "after").rename(due.store)
    due.mends()


def test_a_read_only_store(due):
    # Root ignores permissions unless it gives up the right to.
    confined = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    due.store.chmod(0o555)
    for command, code in (("status", 0), ("run", 1)):
        arguments = [*confined, sys.executable, "-m", "cutline", command]
        result = subprocess.run(arguments, cwd=due.folder, capture_output=True, text=True)
        assert result.returncode == code
    due.store.chmod(0o755)
    assert "Permission denied" in result.stderr
    due.mends()


@pytest.mark.parametrize("meddle", [lambda path: path.write_text("id,time"), os.unlink])
def test_a_file_that_changes_or_vanishes_while_it_is_read(due, monkeypatch, meddle):
    def read_then_meddle(path, *arguments):
        yield from read(path, *arguments)
        meddle(path)

    read = reading.read_slices
    with monkeypatch.context() as patch:
        patch.setattr(reading, "read_slices", read_then_meddle)
        assert "changed while it was being read" in due.run(5).errors[0]
    due.write("scores/b.csv", SECOND)
    due.mends()


def test_two_runs_at_once(due):
    command = [sys.executable, "-m", "cutline", "run", "--as-of", str(day(5))]
    runs = [
        subprocess.Popen(command, cwd=due.folder, stderr=subprocess.PIPE, text=True)
        for _ in range(2)
    ]
    for run in runs:
        errors = run.communicate()[1]
        assert run.returncode == 0 or "Another Cutline run" in errors
    assert due.table("runs")["files_read"].sum() == 2
    due.mends()


def test_an_acknowledgement_waits_for_the_run_and_neither_is_lost(due):
    due.run(5)
    with locked(due.store, for_run=True):
        waiting = threading.Thread(target=cutline.acknowledge, args=(1, due.config))
        waiting.start()
        waiting.join(0.5)
        assert waiting.is_alive()
    due.run(5)
    waiting.join()
    assert due.table("incidents")["acknowledged_at"].count() == 1
    due.mends()


def test_restoring_a_backup(due, tmp_path):
    shutil.copytree(due.store, tmp_path / "backup")
    due.run(5)
    shutil.rmtree(due.store)
    shutil.copytree(tmp_path / "backup", due.store)
    (due.folder / "scores/a.csv").unlink()
    assert due.daily().height == 3
    due.mends()


def test_rebuilding_from_the_files(project, undisturbed):
    project.write("scores/a.csv", FIRST)
    project.write("scores/b.csv", SECOND)
    project.run(5)
    assert_frame_equal(
        *(each.drop("settled_on_assumed") for each in (project.table("daily"), undisturbed))
    )
