import subprocess
import sys

import duckdb
import pytest

from cutline.errors import CutlineError
from cutline.store.publish import drafting, locked, read_history
from tests.project import day


@pytest.fixture
def store(project):
    project.write("scores/a.csv", time=[day(0)], score=0.3, label=1)
    project.run()
    return project.folder / "cutline-data"


def test_a_reader_neither_blocks_a_run_nor_sees_half_of_it(project, store):
    with read_history(store) as before:
        project.write("scores/b.csv", time=[day(1)], score=0.3, label=1)
        project.run()
        assert before.value("SELECT count(*) FROM daily") == 1
        assert project.daily().height == 2


def test_another_process_can_read_during_a_write(store):
    code = "import duckdb, sys; store = duckdb.connect(sys.argv[1], read_only=True); "
    code += "print(store.sql('FROM daily').shape[0])"
    with locked(store), drafting(store) as draft:
        draft.database.run("DELETE FROM day_totals")
        output = subprocess.check_output([sys.executable, "-c", code, store / "history.duckdb"])
    assert output.strip() == b"1"


def test_a_second_run_exits_with_a_message(project, store):
    with locked(store, for_run=True):
        result = project.cli("run")
    assert result.returncode == 1
    assert "Another Cutline run" in result.stderr


def test_a_failed_write_publishes_nothing(project, store):
    with pytest.raises(KeyboardInterrupt), locked(store), drafting(store) as draft:
        draft.database.run("DELETE FROM day_totals")
        raise KeyboardInterrupt
    assert project.daily().height == 1
    assert sorted(path.name for path in store.iterdir() if path.suffix != ".lock") == [
        "history.duckdb",
        "ledger",
    ]


def test_one_models_failure_does_not_stop_the_others(project, store):
    broken = '[models.a]\ncost_fn = 1\ncost_fp = 1\nsegments = ["nope"]\nscores.path = "scores"\n'
    project.config.write_text(broken + project.config.read_text())
    project.write("scores/b.csv", time=[day(1)], score=0.3, label=1)
    project.run()
    failed, fine = project.last.models
    assert "No scores file has a column 'nope'" in failed.errors[0]
    assert (fine.errors, fine.last_day) == ([], day(1))
    assert project.table("runs")["status"].to_list() == ["ok", "failed"]


def test_a_newer_or_damaged_store_is_left_alone(project, store):
    file = store / "history.duckdb"
    with duckdb.connect(file) as connection:
        connection.execute("INSERT INTO migrations VALUES (99)")
    for content, words in [(file.read_bytes(), "newer Cutline"), (b"not a database", "damaged")]:
        file.write_bytes(content)
        for action in (project.run, project.daily):
            with pytest.raises(CutlineError, match=words):
                action()
        assert file.read_bytes() == content
