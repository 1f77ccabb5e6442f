"""On each layout, ``init`` asks only what the data cannot tell, and the run is then exact."""

import re
from contextlib import chdir

import polars as pl
import pytest
from typer.testing import CliRunner

from cutline.cli import app
from tests.commands.layouts import ORDINARY, TOOLS, simulate

pytestmark = pytest.mark.slow

CASES = ORDINARY | TOOLS


def answered(project, sources, case):
    """Run ``init`` as a user with no terminal would. Returns the options that it asked for."""
    options, asked = ["--cost-fn", 10, "--cost-fp", 1, "--threshold", case.threshold], []
    project.config.unlink()
    while True:
        with chdir(project.folder):
            error = CliRunner().invoke(app, ["init", *sources, *map(str, options)]).exception
        if error is None:
            return asked
        for option in re.findall(r"^(--[\w-]+): ", str(error), re.MULTILINE) or [None]:
            key = (option or "")[2:].replace("-", "_")
            assert key in case.asks and key not in asked, error
            asked.append(key)
            answer = case.asks[key]
            if answer is None:
                options += ["--all-positive" if key == "label" else option]
            else:
                answers = answer if isinstance(answer, list) else [answer]
                options += [word for each in answers for word in (option, each)]


def check(project, name, rows):
    asked = answered(project, CASES[name].write(project, rows), CASES[name])
    assert project.run().errors == []
    flagged = pl.col("p") >= 0.5
    cost = pl.when(flagged).then(1 - pl.col("y")).otherwise(10 * pl.col("y"))
    truth = rows.group_by(day=pl.col("t").dt.date()).agg(positives=pl.sum("y"), cost=cost.sum())
    assert project.daily().select(truth.columns).sort("day").rows() == truth.sort("day").rows()
    return asked


@pytest.mark.parametrize("name", CASES)
def test_it_is_right_or_it_asks(project, name):
    check(project, name, simulate(0))
