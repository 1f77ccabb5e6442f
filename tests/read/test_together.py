"""Small files that are cleaned together get the rows that each would have alone."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from cutline.errors import InputError
from cutline.ingest import reading
from cutline.read import together
from cutline.read.rows import clean_rows
from cutline.read.sources.file import InputFile
from cutline.settings.columns import Amount, Layout
from tests.project import day

LAYOUT = Layout(
    id=("id",),
    time="time",
    score="score",
    label="label",
    segments=("country",),
    amounts=(Amount("amount"),),
    timezone="Europe/Paris",
)
# For each column, ways to write a whole file of it. The first is the usual one.
SPELLINGS = {
    "id": [["17", "4"], ["a17", "b4"], ["007", "8"], ["1.0", "2"], ["1.23E+15"], ["5", None]],
    "time": [
        ["2026-01-02T03:04:05", "2026-03-29T02:30:00"],
        ["2026-01-02T03:04:05Z"],
        ["2026-01-02"],
        ["01/02/2026"],
        ["13/02/2026"],
        ["02/13/2026"],
        ["2026-01-02T03:04:05", "soon"],
    ],
    "score": [["0.25", "1e-3"], ["0,25"], ["45", "0.5"], ["0.5", "16%", "0.1"], ["0.5", None]],
    "amount": [["12", "1.5"], ["1,234"], ["1,5"], ["1.234"], ["1,234.50"]],
    "label": [["0", "1"], ["1"], ["0", None], [None], ["yes", "no"], ["1", "2"], ["0", "#N/A"]],
    "country": [["DE", "FR"], ["FR"], [" DE", None], ["1.0", "TRUE"]],
}


def found(slices):
    try:
        [rows] = slices
    except InputError as error:
        return str(error)
    return rows


def assert_same(ours, alone):
    if isinstance(alone, str):
        assert ours == alone
        return
    assert_frame_equal(ours.rejected, alone.rejected)
    assert_frame_equal(ours.frame, alone.frame)
    for name in ("label_values", "segment_values", "zoned", "from_path"):
        assert getattr(ours, name) == getattr(alone, name)


@pytest.mark.parametrize("odd", SPELLINGS)
def test_any_mix_of_spellings_gives_each_file_its_own_rows(project, odd):
    rng, reader = np.random.default_rng(len(odd)), reading.Reader(LAYOUT, 10**9)
    files = []
    for number, values in enumerate(SPELLINGS[odd]):
        own = {name: ways[0] for name, ways in SPELLINGS.items()} | {odd: values}
        size = rng.integers(3, 7)
        frame = pl.DataFrame({name: (each * 6)[:size] for name, each in own.items()})
        files.append(InputFile.at(project.write(f"{number}.csv", frame), project.folder))
    alone = {file: found(next(reader.each([file]))) for file in files}
    for group in ([a, b] for a in files for b in files if a != b):
        for file, slices in zip(group, reader.each(group), strict=True):
            assert_same(found(slices), alone[file])


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_many_small_files_are_cleaned_a_few_times(project, monkeypatch, kind):
    cleaned = []
    for module in (reading, together):
        monkeypatch.setattr(module, "clean_rows", lambda *a: cleaned.append(1) or clean_rows(*a))
    for n in range(40):
        rows = {"id": [2 * n, 2 * n + 1], "score": [0.1, 0.9], "label": [n % 2, 1]}
        project.write(f"scores/{n}.{kind}", time=day(n), **rows)
    project.run()
    assert project.daily()["positives"].to_list() == [1, 2] * 20
    assert len(cleaned) == 2


def test_a_damaged_file_is_refused_and_its_neighbours_count(project):
    for n in range(3):
        project.write(f"scores/{n}.parquet", time=day(n), score=[0.1, 0.9], label=[0, 1])
    project.write("scores/1.parquet", b"PAR1 and no more")
    [error] = project.run().errors
    assert "scores/1.parquet" in error
    assert project.daily()["day"].to_list() == [day(0), day(2)]
