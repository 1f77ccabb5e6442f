"""Timing whole processes, side by side."""

import os
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.project import day

# A child's peak memory starts from its parent's, so a tiny launcher stands between.
_LAUNCHER = """
import os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    cpu_seconds: float

    def __str__(self):
        return f"{self.seconds:.2f} s ({self.cpu_seconds:.2f} of CPU), {self.megabytes:,.0f} MB"

    def against(self, peer):
        speed, memory = peer.seconds / self.seconds, self.megabytes / peer.megabytes
        return f"{self} against {peer}: {speed:.2f}x as fast in {memory:.2f} of the memory"


def timed(*command, cwd=None, expect=0, env=None):
    arguments = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    result = subprocess.run(arguments, cwd=cwd, env=env, capture_output=True, text=True)
    assert result.returncode == expect, result.stderr
    return Timing(*map(float, result.stdout.split()))


def cutline(folder, *arguments, checkout=None):
    """Time a command of this Cutline, or of the one in another ``checkout``."""
    env = None
    if checkout:
        packages = (str(Path(checkout, name).resolve()) for name in ("pipeline", "sql"))
        env = os.environ | {"PYTHONPATH": os.pathsep.join(packages)}
    return timed(sys.executable, "-m", "cutline", *arguments, cwd=folder, env=env)


def night(folder, number, checkout=None):
    return cutline(folder, "run", "--as-of", day(number), checkout=checkout)


def median(timings):
    timings = list(timings)
    return Timing(
        *(statistics.median(getattr(t, name) for t in timings) for name in vars(timings[0]))
    )
