"""A folder of input files and settings to run the real job in."""

import itertools
import logging
import os
import shutil
import subprocess
import sys
import time
from contextlib import chdir
from datetime import date, timedelta
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
import tomlkit
from typer.testing import CliRunner

import cutline
from cutline.cli import main
from cutline.cli.history import verdict
from cutline.log import log
from cutline.settings import load_settings
from tests.simulation import draw

START = date(2026, 3, 1)


def day(number):
    return START + timedelta(number)


class Project:
    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.config = folder, folder / "cutline.toml"
        self._clock = itertools.count(int(time.time()) - 10_000)
        self.configure()

    def configure(self, *, scores=None, outcomes=None, top=None, **model):
        """One model, "m", with costs 10 and 1 and scores under scores/."""
        model = {
            "cost_fn": 10,
            "cost_fp": 1,
            **model,
            "scores": {
                k: v for k, v in {"path": "scores", **(scores or {})}.items() if v is not None
            },
        }
        if outcomes:
            model["outcomes"] = outcomes
        self.config.write_text(tomlkit.dumps({**(top or {}), "models": {"m": model}}))

    def write(self, name, content=None, **columns):
        """Write text, bytes, a frame or columns. Each file is newer than the one before."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            content = pl.DataFrame(columns)
        if isinstance(content, pl.DataFrame):
            (content.write_parquet if name.endswith(".parquet") else content.write_csv)(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        os.utime(path, (next(self._clock),) * 2)
        return path

    def run(self, as_of=300):
        self.last = cutline.run(self.config, as_of=day(as_of))
        return self.last.models[0]

    def table(self, name):
        return cutline.History(self.config).table(name)

    def daily(self, segment="all"):
        return self.table("daily").filter(segment=segment)

    def only_day(self):
        [row] = self.daily().to_dicts()
        return row

    def verdict(self, details=False):
        return verdict(load_settings(self.config), details)[1]

    def notices(self):
        from cutline.store.publish import read_history

        with read_history(self.folder / "cutline-data") as database:
            sql = "SELECT message FROM notices WHERE run = (SELECT max(run) FROM runs)"
            return "\n".join(message for (message,) in database.run(sql))

    def cli(self, *arguments, **options):
        """Run a command. It gets a process, which is slow to start, if it has ``options``."""
        arguments = ["cutline", *map(str, arguments)]
        if options:
            options |= {"cwd": self.folder, "capture_output": True, "text": True}
            return subprocess.run([sys.executable, "-m", *arguments], **options)
        with (
            chdir(self.folder),
            patch.object(sys, "argv", arguments),
            patch.object(log, "handlers", []),
            CliRunner().isolation() as streams,
            pytest.raises(SystemExit) as ending,
        ):
            try:
                main()
            finally:
                log.setLevel(logging.NOTSET)
                sys.stdout.flush()
                printed = [stream.getvalue().decode() for stream in streams[:2]]
        return subprocess.CompletedProcess(arguments, ending.value.code, *printed)


def built_once(build):
    """A fixture from a function that fills a project. That runs once, and each test gets a copy."""
    built = []

    @pytest.fixture(name=build.__name__)
    def copy(project, tmp_path_factory):
        if not built:
            original = Project(tmp_path_factory.mktemp(build.__name__))
            build(original)
            built.append(original)
        shutil.copytree(built[0].folder, project.folder, dirs_exist_ok=True)
        project._clock = built[0]._clock
        return project

    return copy


def simulated_days(days, rows, *, seed=0, shift=lambda number: 0.0, **options):
    """Labelled rows with distinct ids. ``shift`` moves a day's true log-odds."""
    rng = np.random.default_rng(seed)
    frames = []
    for number in range(days) if isinstance(days, int) else days:
        score, label = draw(rng, rows, shift=shift(number), **options)
        ids = np.arange(rows) + number * 1_000_000
        frames.append(
            pl.DataFrame({"id": ids, "time": day(number), "score": score, "label": label})
        )
    return pl.concat(frames)
