import gc
import os
from collections import defaultdict
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.project import Project

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture
def project(tmp_path):
    # Brackets, spaces and quotes in the path trip up globs and SQL strings.
    return Project(tmp_path / "team's [data] day=1")


@pytest.fixture
def real_data():
    if "CUTLINE_REAL_DATA" not in os.environ:
        pytest.skip("CUTLINE_REAL_DATA does not name the folder of real data")
    return Path(os.environ["CUTLINE_REAL_DATA"]).resolve()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The tests that share the dashboard's store go to one worker, so that it is built once.

    CI has time for a slow test's last case and every eighth before it. The rest are thorough.
    """
    cases = defaultdict(list)
    for item in items:
        if item.path.parent.name == "dashboard" and "drifted" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("dashboard"))
        if item.get_closest_marker("slow"):
            cases[item.function].append(item)
    for each in cases.values():
        for item in {*each} - {*each[::-8]}:
            item.add_marker(pytest.mark.thorough)


def pytest_collection_finish():
    """As the command line does. Collecting garbage often would rescan every library's objects."""
    gc.freeze()
    gc.set_threshold(100_000)


def pytest_sessionfinish(session):
    """CI provides everything that tests need, so a skip there hides a fault."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CUTLINE_NO_SKIPS") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = 1
