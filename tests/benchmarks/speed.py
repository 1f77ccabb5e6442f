"""Speed beside a pandas + scikit-learn script: python -m tests.benchmarks.speed [WORK ...]

If CUTLINE_BASELINE names another checkout, some of the work is also timed on that one.
"""

import argparse
import compileall
import os
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from polars.testing import assert_frame_equal

from cutline import History
from tests.benchmarks.peers import REQUIREMENTS, peer_python
from tests.benchmarks.timing import cutline, median, night, timed
from tests.benchmarks.workloads import (
    FRAUD,
    MODEL,
    one_day,
    write_days,
    write_fraud_days,
    write_late_days,
)
from tests.project import day

ROWS_A_DAY = 333_334
HERE = Path(__file__).parent
ONE_MODEL = MODEL.format(name="m", folder="")
BASELINE = os.environ.get("CUTLINE_BASELINE")


@dataclass(frozen=True)
class Bench:
    """``data`` keeps the simulated files, and each project under ``scratch`` links to them."""

    data: Path
    scratch: Path
    repeats: int
    scale: float

    def files(self, write, days, rows, *options):
        """The folder that ``write`` fills, which is written only if it is not there yet."""
        rows = round(rows * self.scale)
        folder = self.data / "-".join(map(str, [write.__name__, days, rows, *options]))
        if not folder.exists():
            write(folder.with_suffix(".partial"), days, rows, *options)
            folder.with_suffix(".partial").rename(folder)
        return folder

    def project(self, settings, name="project"):
        folder = self.scratch / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        (folder / "cutline.toml").write_text(settings)
        return folder


def deliver(files, folder, days):
    for name in ("scores", "outcomes"):
        (folder / name).mkdir(parents=True, exist_ok=True)
        paths = sorted((files / name).iterdir())
        for number in days:
            (folder / name / paths[number].name).hardlink_to(paths[number])


def script(folder):
    return timed(sys.executable, HERE / "peer_script.py", folder, folder / "script.csv")


def assert_same_costs(folder):
    theirs = pl.read_csv(folder / "script.csv", try_parse_dates=True).sort("segment", "day")
    ours = History(folder / "cutline.toml").table("daily").select(theirs.columns)
    assert_frame_equal(ours, theirs, check_dtypes=False, rel_tol=1e-12)


def against_script(bench, files):
    first, nights, scripts, later_scripts = [], [], [], []
    for _ in range(bench.repeats):
        folder = bench.project(ONE_MODEL)
        deliver(files, folder, range(30))
        first.append(night(folder, 29))
        scripts.append(script(folder))
        deliver(files, folder, [30])
        nights.append(night(folder, 30))
        later_scripts.append(script(folder))
        assert_same_costs(folder)
    print(f"  first run: {median(first).against(median(scripts))}")
    print(f"  one more night: {median(nights).against(median(later_scripts))}")
    return folder


def against_baseline(bench, steps):
    """``steps`` takes a checkout, and yields the name and the timing of each step."""
    checkouts = [None, BASELINE] if BASELINE else [None]
    timings = {}
    for checkout in checkouts * bench.repeats:
        for step, timing in steps(checkout):
            timings.setdefault(step, {}).setdefault(checkout, []).append(timing)
    for step, by_checkout in timings.items():
        ours, *theirs = map(median, by_checkout.values())
        print(f"  {step}: {ours.against(*theirs) if theirs else ours}")


def nightly(bench):
    """10M rows in 30 daily Parquet files, 8 segments, outcomes in separate shuffled files."""
    folder, repeats = against_script(bench, bench.files(write_days, 31, ROWS_A_DAY)), bench.repeats
    print(f"  a night with nothing new: {median(night(folder, 30) for _ in range(repeats))}")
    for command in ("status", "--help"):
        print(f"  {command}: {median(cutline(folder, command) for _ in range(repeats))}")
    floor = (
        "import polars as pl\nfor day in range(30):\n"
        "    files = (pl.read_parquet(f'{n}/{day:03}.parquet') for n in ('scores', 'outcomes'))\n"
        "    next(files).join(next(files), on='id')"
    )
    print(
        "  polars only reading and joining: "
        f"{median(timed(sys.executable, '-c', floor, cwd=folder) for _ in range(repeats))}"
    )
    size = sum(path.stat().st_size for path in (folder / "cutline-data").rglob("*"))
    print(f"  the store: {size / (31 * ROWS_A_DAY * bench.scale):.0f} MB a million rows")


def peers(bench):
    """The first run beside NannyML and Evidently, which give only the cost of the cut in use."""
    for name in REQUIREMENTS:
        folder = bench.project(ONE_MODEL)
        deliver(bench.files(write_days, 31, ROWS_A_DAY), folder, range(30))
        theirs = timed(peer_python(name), HERE / f"peer_{name}.py", folder, folder / "script.csv")
        print(f"  {name}: {night(folder, 29).against(theirs)}")
        assert_same_costs(folder)


def uuids(bench):
    """10M rows with UUIDs in Parquet, and outcomes spread over 30 days."""
    against_script(bench, bench.files(write_late_days, 31, ROWS_A_DAY, "parquet"))


def uuids_csv(bench):
    """The same in CSV."""
    against_script(bench, bench.files(write_late_days, 31, ROWS_A_DAY, "csv"))


def nights_after(bench, files, lengths):
    """Compare a night after a long history with one after a short one."""
    nights = []
    for days in lengths:
        folder = bench.project(ONE_MODEL)
        deliver(files, folder, range(days))
        print(f"  a first run of {days} days: {night(folder, days - 1)}")
        timings = []
        for number in range(days, days + min(bench.repeats, 5)):
            deliver(files, folder, [number])
            timings.append(night(folder, number))
        nights.append(median(timings))
        print(f"  a night after them: {nights[-1]}, {nights[-1].seconds / nights[0].seconds:.2f}x")


def long(bench):
    """A night after 365 days of 333,334 rows, against one after 30."""
    nights_after(bench, bench.files(write_days, 370, ROWS_A_DAY), (30, 365))


def long_uuids(bench):
    """The same with UUIDs and late outcomes, at 50,000 rows a day."""
    nights_after(bench, bench.files(write_late_days, 370, 50_000, "parquet"), (30, 365))


def models(bench):
    """100 models of 30 days and 500 rows a day."""
    files = bench.files(write_days, 31, 500)
    settings = "".join(MODEL.format(name=f"m{n}", folder=f"{n}/") for n in range(100))

    def steps(checkout):
        folder = bench.project(settings.replace('segments = ["country"]', ""))
        for step, days in (("first run", range(30)), ("one more night", [30])):
            for n in range(100):
                deliver(files, folder / str(n), days)
            yield step, night(folder, days[-1], checkout)

    against_baseline(bench, steps)


def year(bench):
    """365 days of 5,000 rows in 8 segments, then a night with a new cut from `cutline apply`."""
    files = bench.files(write_days, 366, 5000)

    def steps(checkout):
        folder = bench.project(ONE_MODEL)
        deliver(files, folder, range(365))
        yield "backfill", night(folder, 364, checkout)
        cutline(folder, "apply", "m", "--threshold", 0.1, "--from", day(365), checkout=checkout)
        deliver(files, folder, [365])
        yield "the night after apply", night(folder, 365, checkout)

    against_baseline(bench, steps)


def fraud(bench):
    """Blocked payments with UUIDs, 300,000 a day for 75 days, of which 60 are open."""
    files = bench.files(write_fraud_days, 76, 300_000)

    def steps(checkout):
        folder = bench.project(FRAUD)
        for step, days in (("first run", range(75)), ("one more night", [75])):
            deliver(files, folder, days)
            yield step, night(folder, days[-1], checkout)

    against_baseline(bench, steps)


def memory(bench):
    """One CSV file of 8M UUID rows, joined to shuffled outcomes under memory_limit = "1GB"."""
    folder = bench.project(f'memory_limit = "1GB"\n{ONE_MODEL}')
    rows = pl.concat(one_day(n, round(2_000_000 * bench.scale), uuids=True) for n in range(4))
    rows.drop("label").write_csv(folder / "scores")
    rows.select("id", "label").sample(fraction=1, shuffle=True).write_csv(folder / "outcomes")
    print(f"  {(folder / 'scores').stat().st_size / 1e6:.0f} MB of scores: {night(folder, 3)}")


def small(bench):
    """3,500 days of 5 rows in one file, and the demo."""
    folder = bench.project('[models.m]\ncost_fn = 10\ncost_fp = 1\nscores.path = "a.parquet"')
    pl.concat(one_day(n, 5) for n in range(3500)).with_columns(
        pl.col("time") - pl.duration(days=3499)
    ).write_parquet(folder / "a.parquet")
    print(f"  3,500 days: {night(folder, 0)}")
    print(f"  the demo: {cutline(folder, 'demo')}")


def analyze(bench):
    """One Parquet file of 10M rows, beside scikit-learn computing the same figures."""
    folder, rows = bench.scratch, round(ROWS_A_DAY * bench.scale)
    pl.concat(one_day(n, rows) for n in range(30)).write_parquet(folder / "a.parquet")
    call = "import cutline; cutline.analyze('a.parquet', cost_fn=10, cost_fp=1)"
    command, python, peer = [], [], []
    for _ in range(bench.repeats):
        command.append(cutline(folder, "analyze", "a.parquet", "--cost-fn", 10, "--cost-fp", 1))
        python.append(timed(sys.executable, "-c", call, cwd=folder))
        peer.append(timed(sys.executable, HERE / "peer_analyze.py", "a.parquet", cwd=folder))
    print(f"  command: {median(command).against(median(peer))}")
    print(f"  Python: {median(python).against(median(peer))}")


_WORK = nightly, uuids, uuids_csv, long, long_uuids, models, year, fraud
WORK = {work.__name__: work for work in (*_WORK, peers, memory, small, analyze)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", nargs="*", default=WORK, help=f"any of {', '.join(WORK)}")
    parser.add_argument("--data", type=Path, help="a folder that keeps the simulated files")
    parser.add_argument("--repeats", type=int, default=3, help="how many timings make a median")
    parser.add_argument("--scale", type=float, default=1, help="a factor on the rows a day")
    options = parser.parse_args()
    # An installed package has its bytecode, whether or not Python may write any here.
    for checkout in filter(None, [HERE.parents[1], BASELINE]):
        compileall.compile_dir(Path(checkout, "pipeline"), quiet=1)
    if options.data:
        options.data.mkdir(parents=True, exist_ok=True)
    for name in options.work:
        print(f"{name}: {WORK[name].__doc__}", flush=True)
        with tempfile.TemporaryDirectory(dir=options.data) as folder:
            scratch = Path(folder).resolve()
            WORK[name](Bench(options.data or scratch, scratch, options.repeats, options.scale))


if __name__ == "__main__":
    main()
