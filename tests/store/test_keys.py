import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from cutline.store import keys, ledger
from cutline.store.ledger import Ledger
from tests.project import Project, day, simulated_days


@pytest.fixture(autouse=True)
def small_parts_have_keys(monkeypatch):
    monkeypatch.setattr(ledger, "KEYED_ROWS", 1)
    monkeypatch.setattr(keys, "_SORTED_AT_ONCE", 16)


@pytest.mark.parametrize("seed", range(20))
def test_keys_agree_with_sets_of_ids(tmp_path, seed):
    rng, store = np.random.default_rng(seed), Ledger(tmp_path, lambda _: None)
    ids = [[f"k{n}" for n in rng.integers(100 * (seed + 1), size=10)] for _ in range(6)]
    parts = [store.write(pl.DataFrame({"id": each})) for each in ids]
    first = {*ids[0], *ids[1]}
    sharing = [part for part, own in zip(parts[2:], ids[2:], strict=True) if first & {*own}]
    assert store.sharing_keys(parts[2:], parts[:2]) == sharing
    assert store.ids_surely_distinct(parts) == (len({*np.ravel(ids)}) == 60)


def test_keys_are_made_again_if_lost_and_go_with_their_part(tmp_path):
    store = Ledger(tmp_path, lambda _: None)
    parts = [store.write(pl.DataFrame({"id": ids})) for ids in (["a", "z"], ["b", "z"], ["c"])]
    lost, cut_short, _ = (tmp_path / f"{part.name}{keys.suffix()}" for part in parts)
    lost.rename(lost.with_name(f"{parts[0].name}.another-hash.keys"))
    cut_short.write_bytes(bytes(8))
    assert store.sharing_keys(parts[1:], parts[:1]) == [parts[1]]
    store.delete_all_but({parts[0].name})
    assert {path.name for path in tmp_path.iterdir()} == {parts[0].name, lost.name}


def test_a_night_reads_only_the_ids_that_it_needs_and_equals_a_backfill(tmp_path, monkeypatch):
    nightly, backfill = Project(tmp_path / "nightly"), Project(tmp_path / "backfill")
    rows = simulated_days(21, 60).with_columns(pl.col("id").hash().cast(pl.String) + "k")
    arrives = pl.col("time") + pl.duration(days=pl.int_range(pl.len()) % 2)

    def deliver(project, days):
        project.configure(outcomes={"path": "outcomes", "settle_days": 1})
        for n in days:
            project.write(f"scores/{n}.parquet", rows.filter(time=day(n)).drop("label"))
            project.write(f"outcomes/{n}.parquet", rows.filter(arrives == day(n))["id", "label"])
        assert project.run(days[-1]).errors == []

    deliver(backfill, range(21))
    deliver(nightly, range(20))
    read, path = set(), Ledger._path
    monkeypatch.setattr(Ledger, "_path", lambda self, part: read.add(part.name) or path(self, part))
    deliver(nightly, [20])
    # Yesterday's scores and outcomes. Tonight's own are still in memory.
    assert len(read) == 2
    figures = ["day", "rows", "labelled", "positives", "cost", "best_cost"]
    assert_frame_equal(nightly.daily()[figures], backfill.daily()[figures])
