"""A store of every released format opens whole and goes on, though its input files are gone.

Each archive was written by that release, from simulated data, with what its views then showed.
"""

import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.project import day, simulated_days
from tests.servers import webhook
from tests.store.write import LAST_DAY


def open_whole(project, archive):
    """The views are as they were, both before the first run and after it."""
    shutil.unpack_archive(Path(__file__).with_name(f"{archive}.zip"), project.folder)
    for has_run in (False, True):
        if has_run:
            project.run(LAST_DAY)
            assert [model.errors for model in project.last.models if model.errors] == []
            assert project.table("runs")["days_recomputed"][-1] == 0
        for path in (project.folder / "expected").iterdir():
            expected = pl.read_parquet(path.read_bytes())
            found = project.table(path.stem).select(expected.columns)
            found = found.head(expected.height) if path.stem == "runs" else found
            assert_frame_equal(found, expected, check_row_order=False)


@pytest.mark.parametrize("archive", ["format-1", "format-2"])
def test_an_old_store_takes_a_late_outcome(project, archive):
    open_whole(project, archive)
    before = project.daily()["labelled"].sum()
    project.write("outcomes/c.csv", id=[21_000_000], label=1, at=day(LAST_DAY))
    assert project.run(LAST_DAY).errors == []
    assert project.daily()["labelled"].sum() == before + 1


def test_an_old_store_sends_no_alert_again_and_keeps_what_its_table_has_purged(
    project, monkeypatch
):
    with webhook() as hook:
        monkeypatch.setenv("HOOK", hook.url)
        open_whole(project, "format-1-alerts")
        assert hook.messages == []
        project.write("scores/latest.csv", simulated_days([22], 150).drop("id"))
        project.run(LAST_DAY)
    assert dict(project.daily()["model"].value_counts().rows()) == {"table": 22, "latest": 23}
