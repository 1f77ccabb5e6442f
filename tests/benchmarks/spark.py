"""What reaches Spark's driver as rows grow: python -m tests.benchmarks.spark [MILLIONS ...]"""

import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.timing import night
from tests.benchmarks.workloads import one_day
from tests.project import Project, day
from tests.spark.cluster import DRIVER, descendants, environment, peak_megabytes
from tests.spark.twins import assert_same_history

DAYS = 30
MODEL = {"threshold": 0.09, "segments": ["country"]}
MODEL |= {"outcomes": {"path": "outcomes", "time": "at", "settle_days": 1}}
CLUSTER = {
    "master": "local-cluster[2,1,4096]",
    "options": {"spark.executor.memory": "4g", "spark.driver.memory": "1g"},
}


def write_day(project, number, rows):
    frame = one_day(number, rows)
    outcomes = frame.select("id", "label", at=day(number)).sample(fraction=1, shuffle=True, seed=0)
    project.write(f"scores/dt={day(number)}/a.parquet", frame.drop("label"))
    project.write(f"outcomes/dt={day(number)}/a.parquet", outcomes)


def measured(project, number, variables):
    command = [sys.executable, "-m", "cutline", "run", "--as-of", str(day(number))]
    log, start, python, java = project.folder / "log", time.perf_counter(), 0, 0
    with (
        log.open("w") as output,
        subprocess.Popen(
            command, cwd=project.folder, env=variables, stdout=output, stderr=output
        ) as run,
    ):
        while run.poll() is None:
            python = max(python, peak_megabytes(run.pid))
            java = max([java, *map(peak_megabytes, descendants(run.pid, DRIVER))])
            time.sleep(0.5)
    assert run.returncode == 0, log.read_text()[-3000:]
    fetched = re.findall(r"Spark returned (\d+) rows in (\d+) bytes", log.read_text())
    rows, size = (sum(map(int, column)) for column in zip(*fetched, strict=True))
    return (
        f"{time.perf_counter() - start:.0f} s; the driver's Python {python:.0f} MB and Java "
        f"{java:.0f} MB; {rows:,} rows returned in {size / 1e6:.1f} MB"
    )


def main(millions, folder):
    project, rows = Project(folder / "spark"), millions * 10**6 // DAYS
    project.configure(top={"engine": "spark", "spark": CLUSTER}, **MODEL)
    variables = environment(folder) | {"CUTLINE_DEBUG": "1"}
    for number in range(DAYS):
        write_day(project, number, rows)
    print(f"{millions}M rows: {measured(project, DAYS - 1, variables)}", flush=True)
    write_day(project, DAYS, rows)
    print(f"  one more night: {measured(project, DAYS, variables)}", flush=True)

    twin = Project(folder / "duckdb")
    twin.configure(**MODEL)
    for name in ("scores", "outcomes"):
        shutil.move(project.folder / name, twin.folder)
    first = night(twin.folder, DAYS)
    assert_same_history(project, twin, but=["settled_on_assumed"])
    print(f"  DuckDB gives the same history in {first}", flush=True)


if __name__ == "__main__":
    for millions in map(int, sys.argv[1:] or (10, 100)):
        with tempfile.TemporaryDirectory() as folder:
            main(millions, Path(folder))
