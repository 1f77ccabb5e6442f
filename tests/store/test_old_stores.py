"""A store of every released format opens whole and goes on, though its input files are gone."""

import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.project import day
from tests.store.write import LAST_DAY


@pytest.mark.parametrize("version", [1])
def test_an_old_store_opens_whole_and_takes_a_late_outcome(project, version):
    shutil.unpack_archive(Path(__file__).with_name(f"format-{version}.zip"), project.folder)
    assert project.run(LAST_DAY).errors == []
    for path in (project.folder / "expected").iterdir():
        expected = pl.read_parquet(path.read_bytes())
        found = project.table(path.stem).select(expected.columns)
        found = found.head(expected.height) if path.stem == "runs" else found
        assert_frame_equal(found, expected, check_row_order=False)

    before = project.daily()["labelled"].sum()
    project.write("outcomes/c.csv", id=[21_000_000], label=1, at=day(LAST_DAY))
    assert project.run(LAST_DAY).errors == []
    assert project.daily()["labelled"].sum() == before + 1
