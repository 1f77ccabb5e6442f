"""Save a small store of simulated data in today's format: python -m tests.store.write

Run it once for each released format. Never rewrite an earlier archive.
"""

import shutil
import tempfile
from pathlib import Path

import polars as pl

import cutline
from cutline.reduce import count
from cutline.store.history import TABLES
from cutline_sql import migrations
from tests.project import Project, day, simulated_days

LAST_DAY = 24


def fill(project):
    rows = simulated_days(22, 150, shift=lambda number: 2.0 * (number > 11)).with_columns(
        score=(100 * pl.col("score")).round(), shop=pl.col("id") % 2, at=pl.col("time")
    )
    scores, outcomes = (
        rows.select("id", "time", "score", "shop", rival=pl.col("score") + pl.col("id") % 9),
        rows.select("id", "label", "at"),
    )
    model = {"score_kind": "rank", "segments": ["shop"], "window_days": 7}
    model |= {"challengers": {"next": {"score": "rival", "score_kind": "rank"}}}
    model |= {"outcomes": {"path": "outcomes", "time": "at"}}
    project.write("scores/a.csv", scores.write_csv() + "1,someday,5,0,5\n")
    project.write("outcomes/a.csv", outcomes.head(-150))
    project.configure(threshold=50, **model)
    project.run(21)
    project.write("outcomes/b.csv", outcomes.tail(140))
    project.configure(threshold=40, changes=[{"from": day(3), "threshold": 30}], **model)
    [first, *_] = project.run(LAST_DAY).incidents
    cutline.acknowledge(first.id, project.config, note="seen")


if __name__ == "__main__":
    target = Path(__file__).with_name(f"format-{len(migrations())}.zip")
    assert not target.exists(), "this format already has its archive"
    # So that the store has every kind of file, though its days are small.
    count.CARRIED_ROWS = 1
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        fill(project)
        for name in TABLES:
            project.write(f"expected/{name}.parquet", project.table(name))
        for source in ("scores", "outcomes"):
            shutil.rmtree(project.folder / source)
        shutil.make_archive(target.with_suffix(""), "zip", folder)
