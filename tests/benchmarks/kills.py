"""SIGKILL at 201 random moments: python -m tests.benchmarks.kills"""

import tempfile
from multiprocessing import get_context
from pathlib import Path

from tests.kills import STAGES, survive_kills

KILLS = 67


def one_stage(stage):
    with tempfile.TemporaryDirectory() as folder:
        published = survive_kills(Path(folder), stage, KILLS, seed=STAGES.index(stage) + 100)
    return f"{stage}: survived {KILLS} kills, {published} of them after publishing"


if __name__ == "__main__":
    with get_context("spawn").Pool(len(STAGES)) as pool:
        print(*pool.map(one_stage, STAGES), sep="\n")
