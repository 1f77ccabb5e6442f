"""A real Spark cluster on loopback, and a look at its processes."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import pyspark

SPARK_HOME = Path(pyspark.__file__).parent
EXECUTOR, DRIVER = "CoarseGrainedExecutorBackend", "SparkSubmit"


def environment(folder):
    """A cluster's workers write under SPARK_HOME, so it gets a home of its own."""
    home = folder / "spark-home"
    home.mkdir()
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(SPARK_HOME / name)
    return os.environ | {
        "SPARK_HOME": str(home),
        "SPARK_SCALA_VERSION": "2.13",
        "SPARK_LOCAL_IP": "127.0.0.1",
        "PATH": f"{home / 'bin'}:{Path(sys.executable).parent}:{os.environ['PATH']}",
    }


def descendants(pid, running):
    """The processes under ``pid`` whose command line has this in it."""
    found = []
    with suppress(FileNotFoundError, ProcessLookupError):
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in map(int, listing.read_text().split()):
                command = Path(f"/proc/{child}/cmdline").read_text()
                found += [child] * (running in command) + descendants(child, running)
    return found


def peak_megabytes(pid):
    with suppress(FileNotFoundError, ProcessLookupError, IndexError):
        return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    return 0
