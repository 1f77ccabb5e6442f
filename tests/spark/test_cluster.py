"""Spark as teams run it: by spark-submit on a cluster, and through Spark Connect."""

import os
import re
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

from tests.project import day, simulated_days
from tests.spark.cluster import EXECUTOR, descendants, environment
from tests.spark.twins import JAVA, OPTIONS, Twins, assert_same_history

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("cluster")]
SUBMIT = Path(__file__).parents[2] / "deploy/spark/submit.sh"


@pytest.fixture
def submitting(tmp_path):
    """spark-submit starts Java before Cutline's settings are read."""
    return environment(tmp_path) | {"SPARK_SUBMIT_OPTS": JAVA}


@pytest.fixture
def twins(tmp_path):
    twins, rows = Twins(tmp_path), simulated_days(4, 20_000)
    for (when,), of_day in rows.group_by("time"):
        twins.write(f"scores/dt={when}/a", of_day.drop("label"))
        twins.write(f"outcomes/{when}", of_day.select("id", "label"))
    twins.configure(outcomes={"path": "outcomes"})
    twins.duckdb.run(5)
    return twins


def on_spark(twins, **spark):
    top = {"engine": "spark", "spark": {"options": OPTIONS, **spark}}
    twins.spark.configure(top=top, outcomes={"path": "outcomes"})


@pytest.mark.thorough
def test_two_executors_and_one_killed_mid_run(twins, submitting):
    on_spark(twins)
    settings = {"SPARK_MASTER": "local-cluster[2,1,1024]", "EXECUTOR_MEMORY": "1g"}
    with subprocess.Popen(
        [SUBMIT, "run", "--as-of", str(day(5))],
        cwd=twins.spark.folder,
        env=submitting | settings | {"CUTLINE_PYTHON": "python"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as run:
        # By then the joined rows are cached on the executors, and the kill loses some.
        for sign in ("computing costs", r"Added rdd_\d+_\d+|Job \d+ finished"):
            assert any(re.search(sign, line) for line in run.stdout)
        executors = descendants(run.pid, EXECUTOR)
        assert len(executors) == 2
        os.kill(executors[0], signal.SIGKILL)
        log = run.stdout.read()
    assert run.returncode == 0, log[-3000:]
    assert "Lost executor" in log
    assert_same_history(twins.spark, twins.duckdb)


@pytest.mark.thorough
def test_spark_connect_needs_no_java_here_and_shows_no_token(twins, submitting, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    options = {"spark.connect.grpc.binding.address": "127.0.0.1", "spark.ui.enabled": "false"}
    options |= {"spark.connect.grpc.binding.port": port}
    command = ["spark-submit", "--master", "local[2]"]
    command += [f"--conf={name}={value}" for name, value in options.items()]
    command += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=tmp_path, env=submitting, **quiet) as server:
        try:
            while server.poll() is None and not listening(port):
                time.sleep(0.2)
            on_spark(twins, master="${LAKE}")
            client = {"PATH": "", "LAKE": f"sc://localhost:{port}/;token=hunter2"}
            result = twins.spark.cli("run", "--as-of", day(5), env=client | {"CUTLINE_DEBUG": "1"})
        finally:
            server.terminate()
    assert result.returncode == 0, result.stderr
    assert "hunter2" not in result.stderr + result.stdout
    assert_same_history(twins.spark, twins.duckdb)


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
