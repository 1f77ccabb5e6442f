"""Speed beside a pandas + scikit-learn script: python -m tests.benchmarks.speed [WORK ...]"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import polars as pl
from polars.testing import assert_frame_equal

from cutline import History
from tests.benchmarks.peers import REQUIREMENTS, peer_python
from tests.benchmarks.timing import cutline, median, night, timed
from tests.benchmarks.workloads import MODEL, one_day, write_days, write_spread_days

ROWS_A_DAY, REPEATS = 333_334, 5
HERE = Path(__file__).parent
ONE_MODEL = MODEL.format(name="m", folder="")


def script(folder):
    return timed(sys.executable, HERE / "peer_script.py", folder, folder / "script.csv")


def assert_same_costs(folder):
    theirs = pl.read_csv(folder / "script.csv", try_parse_dates=True).sort("segment", "day")
    ours = History(folder / "cutline.toml").table("daily").select(theirs.columns)
    assert_frame_equal(ours, theirs, check_dtypes=False, rel_tol=1e-12)


def first_run_and_night(folder, repeats):
    """``folder`` has 31 days of files. The last day's are held back for the night."""
    (folder / "cutline.toml").write_text(ONE_MODEL)
    last = [max((folder / name).iterdir()) for name in ("scores", "outcomes")]
    first, nights, scripts, later_scripts = [], [], [], []
    for _ in range(repeats):
        held = [path.rename(folder / f"held-{path.parent.name}") for path in last]
        shutil.rmtree(folder / "cutline-data", ignore_errors=True)
        first.append(night(folder, 29))
        scripts.append(script(folder))
        for path, place in zip(held, last, strict=True):
            path.rename(place)
        nights.append(night(folder, 30))
        later_scripts.append(script(folder))
        assert_same_costs(folder)
    print(f"  first run: {median(first).against(median(scripts))}")
    print(f"  one more night: {median(nights).against(median(later_scripts))}")


def nightly(folder):
    """10M rows in 30 daily Parquet files, 8 segments, outcomes in separate shuffled files."""
    write_days(folder, range(31), ROWS_A_DAY)
    first_run_and_night(folder, REPEATS)
    print(f"  a night with nothing new: {median(night(folder, 30) for _ in range(5))}")
    for command in ("status", "--help"):
        print(f"  {command}: {median(cutline(folder, command) for _ in range(5))}")
    floor = (
        "import polars as pl\nfor day in range(30):\n"
        "    files = (pl.read_parquet(f'{n}/{day:03}.parquet') for n in ('scores', 'outcomes'))\n"
        "    next(files).join(next(files), on='id')"
    )
    print(
        "  polars only reading and joining: "
        f"{median(timed(sys.executable, '-c', floor, cwd=folder) for _ in range(REPEATS))}"
    )
    size = sum(path.stat().st_size for path in (folder / "cutline-data").rglob("*"))
    print(f"  the store: {size / (31 * ROWS_A_DAY):.0f} MB a million rows")


def peers(folder):
    """The first run beside NannyML and Evidently, which give only the cost of the cut in use."""
    write_days(folder, range(30), ROWS_A_DAY)
    (folder / "cutline.toml").write_text(ONE_MODEL)
    for name in REQUIREMENTS:
        theirs = timed(peer_python(name), HERE / f"peer_{name}.py", folder, folder / "script.csv")
        shutil.rmtree(folder / "cutline-data", ignore_errors=True)
        print(f"  {name}: {night(folder, 29).against(theirs)}")
        assert_same_costs(folder)


def uuids(folder):
    """The same with UUID ids, CSV files, and outcomes spread over 30 days."""
    write_spread_days(folder, 31, ROWS_A_DAY)
    first_run_and_night(folder, 2)


def long(folder):
    """100M rows in 300 days, then a night after 365 days against one after 30."""
    short = folder / "short"
    for place, days in ((short, 30), (folder, 300)):
        write_days(place, range(days), ROWS_A_DAY)
        (place / "cutline.toml").write_text(ONE_MODEL)
    small, large = night(short, 29), night(folder, 299)
    print(f"  100M rows: {large}, {large.seconds / small.seconds:.1f}x the time of 10M")
    write_days(folder, range(300, 365), ROWS_A_DAY)
    night(folder, 364)
    nights = {30: [], 365: []}
    for extra in range(5):
        for place, days in ((short, 30), (folder, 365)):
            write_days(place, [days + extra], ROWS_A_DAY)
            nights[days].append(night(place, days + extra))
    after_30, after_365 = map(median, nights.values())
    print(
        f"  a night after 365 days: {after_365}, {after_365.seconds / after_30.seconds:.2f}x one "
        "after 30"
    )


def memory(folder):
    """One CSV file of 8M UUID rows, joined to shuffled outcomes under memory_limit = "1GB"."""
    rows = pl.concat(one_day(n, 2_000_000, uuids=True) for n in range(4))
    rows.drop("label").write_csv(folder / "scores")
    rows.select("id", "label").sample(fraction=1, shuffle=True).write_csv(folder / "outcomes")
    (folder / "cutline.toml").write_text(f'memory_limit = "1GB"\n{ONE_MODEL}')
    print(f"  {(folder / 'scores').stat().st_size / 1e6:.0f} MB of scores: {night(folder, 3)}")


def small(folder):
    """100 models of 30 days and 500 rows a day; one of 3,500 days and 5 rows; a year; the demo."""
    settings = "".join(MODEL.format(name=f"m{n}", folder=f"{n}/") for n in range(100))
    (folder / "cutline.toml").write_text(settings.replace('segments = ["country"]', ""))
    write_days(folder / "0", range(30), 500)
    for n in range(1, 100):
        shutil.copytree(folder / "0", folder / str(n))
    print(f"  100 models: {night(folder, 29)}")
    for n in range(100):
        write_days(folder / str(n), [30], 500)
    print(f"  a night for the 100: {night(folder, 30)}")
    for name, days, rows, extra in [
        ("sparse", 3500, 5, ""),
        ("year", 365, 5000, 'segments = ["country"]'),
    ]:
        (folder / name).mkdir()
        pl.concat(one_day(n, rows) for n in range(days)).with_columns(
            pl.col("time") - pl.duration(days=days - 1)
        ).write_parquet(folder / name / "a.parquet")
        model = f'[models.m]\ncost_fn = 10\ncost_fp = 1\nscores.path = "a.parquet"\n{extra}'
        (folder / name / "cutline.toml").write_text(model)
        print(
            f"  {days:,} days of {rows:,} rows, {'8' if extra else 'no'} segments: "
            f"{night(folder / name, 0)}"
        )
    print(f"  the demo: {cutline(folder, 'demo')}")


def analyze(folder):
    """One Parquet file of 10M rows, beside scikit-learn computing the same figures."""
    pl.concat(one_day(n, ROWS_A_DAY) for n in range(30)).write_parquet(folder / "a.parquet")
    call = "import cutline; cutline.analyze('a.parquet', cost_fn=10, cost_fp=1)"
    command, python, peer = [], [], []
    for _ in range(REPEATS):
        command.append(cutline(folder, "analyze", "a.parquet", "--cost-fn", 10, "--cost-fp", 1))
        python.append(timed(sys.executable, "-c", call, cwd=folder))
        peer.append(timed(sys.executable, HERE / "peer_analyze.py", "a.parquet", cwd=folder))
    print(f"  command: {median(command).against(median(peer))}")
    print(f"  Python: {median(python).against(median(peer))}")


WORK = {work.__name__: work for work in (nightly, peers, uuids, long, memory, small, analyze)}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("work", nargs="*", default=WORK, help=f"any of {', '.join(WORK)}")
    for name in parser.parse_args().work:
        print(f"{name}: {WORK[name].__doc__}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            WORK[name](Path(folder))


if __name__ == "__main__":
    main()
