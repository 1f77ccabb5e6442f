"""Models that run in groups get what each would get alone."""

import threading

import pytest
import tomlkit
from polars.testing import assert_frame_equal

from cutline import groups, job
from cutline.errors import CutlineError
from cutline.store.database import Database
from tests.project import Project, simulated_days

NAMES = list("abcdefg")


@pytest.fixture(autouse=True)
def groups_of_three(monkeypatch):
    monkeypatch.setattr(groups, "MODELS_AT_ONCE", 3)


def several(folder):
    """Each model has its own rows and costs. Their scores stop on different days."""
    project, models = Project(folder), {}
    for n, name in enumerate(NAMES):
        project.write(f"{name}/a.parquet", simulated_days(14 + n, 150, seed=n))
        models[name] = {"cost_fn": 2 + n, "cost_fp": 1, "scores": {"path": name}}
    project.config.write_text(tomlkit.dumps({"models": models}))
    return project


def two_nights(project):
    project.run(19)
    for n, name in enumerate(NAMES[::2]):
        project.write(f"{name}/b.parquet", simulated_days([3 + n, 21], 160, seed=9))
    project.run(22)
    return project


def assert_same(project, other):
    for table in ("daily", "advice", "incidents", "terms", "histograms"):
        ours, theirs = (each.table(table).drop("id", strict=False) for each in (project, other))
        assert ours.height
        assert_frame_equal(ours, theirs, check_row_order=False)
    ids = project.table("incidents")["id"]
    assert ids.sort().to_list() == list(range(1, len(ids) + 1))


def failing(name):
    assess = job.assess

    def fail(night, *others):
        if night.name == name:
            raise CutlineError("It cannot be assessed.")
        return assess(night, *others)

    return fail


@pytest.mark.slow
@pytest.mark.parametrize("broken", [None, "b"])
def test_groups_give_what_single_models_do(tmp_path, monkeypatch, broken):
    monkeypatch.setattr(job, "assess", failing(broken))
    grouped = two_nights(several(tmp_path / "grouped"))
    monkeypatch.setattr(groups, "MODELS_AT_ONCE", 1)
    single = two_nights(several(tmp_path / "single"))
    assert_same(grouped, single)
    assert [each.model for each in grouped.last.models if each.errors] == [*filter(None, [broken])]
    assert {*grouped.table("daily")["model"]} == {*NAMES} - {broken}
    assert grouped.notices() == single.notices()


def test_a_table_is_written_once_for_a_group(tmp_path, monkeypatch):
    written, insert = [], Database.insert

    def counting(self, table, frame, **constants):
        written.append(table)
        insert(self, table, frame, **constants)

    monkeypatch.setattr(Database, "insert", counting)
    several(tmp_path).run(19)
    assert [written.count(table) for table in ("day_bins", "day_advice", "model_state")] == [3] * 3


def test_an_interruption_stops_the_second_thread_and_publishes_nothing(tmp_path, monkeypatch):
    project, count, assess = several(tmp_path), job.count_model, job.assess
    started, assessed = threading.Event(), []

    def interrupt(run, journal):
        if journal.model == "d":
            started.wait(60)
            raise KeyboardInterrupt
        return count(run, journal)

    def wait_to_be_abandoned(night, history, topics):
        started.set()
        while not history.archive.journal.abandoned:
            threading.Event().wait(0.01)
        assessed.append(assess(night, history, topics))

    monkeypatch.setattr(job, "count_model", interrupt)
    monkeypatch.setattr(job, "assess", wait_to_be_abandoned)
    with pytest.raises(KeyboardInterrupt):
        project.run(19)
    assert assessed == []
    assert not (tmp_path / "cutline-data" / "history.duckdb").exists()
