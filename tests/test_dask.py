"""Batches on a real cluster of processes, on the loopback interface."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack
from functools import partial

import numpy as np
import pytest
from clusters import local_cluster

from shm_nb.batch.mapping import map_findings
from shm_nb.findings.finding import Finding
from shm_nb.sources import sources
from shm_nb.tables import table

LOCAL = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("archive"), np.random.default_rng(0)
    for number in range(40):
        np.save(folder / f"{number}.npy", rng.normal(size=(500, 3)))
    return folder


@pytest.fixture(scope="module")
def cluster():
    with local_cluster() as client:
        yield client


@pytest.fixture
def examine():
    """Made here, so that it travels by value: the workers cannot import this file."""

    def examine(source, fatal="", marks=None):
        if source.name == fatal and (marks is None or not marks.exists()):
            if marks:
                marks.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        if source.name == "5.npy":
            raise OSError(5, "Input/output error")
        if source.name == "6.npy":
            return None
        data = source.load(fs=100).data
        return Finding(source.name, "healthy", excess=float(np.abs(data).sum()), count=len(data))

    return examine


def test_the_monitor_is_sent_once_and_few_tasks_are_in_flight(cluster, folder, examine, tmp_path):
    sent, submitted, ahead = [], [], []

    class Counted:
        def __call__(self, source):
            raise AssertionError("only the workers' copy is called")

        def __reduce__(self):
            sent.append(1)
            return partial, (marking,)

    def marking(source):
        (tmp_path / source.name).write_text(str(os.getpid()))
        return examine(source)

    def feed():
        for source in sources(folder):
            submitted.append(source)
            ahead.append(len(submitted) - len(list(tmp_path.iterdir())))
            yield source

    findings = map_findings(Counted(), feed(), cluster, progress=False)
    assert findings == map_findings(examine, sources(folder), progress=False)
    assert len(findings) == 39 and findings[5].status == "unusable"
    assert len(sent) == 1 and max(ahead) <= 8
    assert str(os.getpid()) not in {mark.read_text() for mark in tmp_path.iterdir()}


def test_a_worker_killed_midway(cluster, folder, examine, tmp_path):
    dying = partial(examine, fatal="20.npy", marks=tmp_path / "killed")
    findings = map_findings(dying, sources(folder), cluster, progress=False)
    assert (tmp_path / "killed").exists()
    assert table(findings).equals(table(map_findings(examine, sources(folder), progress=False)))


def test_a_file_that_kills_every_worker(cluster, folder, examine):
    findings = map_findings(partial(examine, fatal="20.npy"), sources(folder), cluster, progress=False)
    expected = map_findings(examine, sources(folder), progress=False)
    assert [new.record for new, old in zip(findings, expected, strict=True) if new != old] == ["20.npy"]
    assert "died" in findings[19].note


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM], ids=str)
def test_a_scheduler_that_dies_midway(folder, examine, tmp_path, how):
    distributed, address = pytest.importorskip("distributed"), tmp_path / "scheduler.json"
    command = [
        sys.executable,
        "-m",
        "distributed.cli.dask_scheduler",
        *LOCAL,
        "--port",
        "0",
        "--scheduler-file",
        address,
    ]

    def feed():
        for number, source in enumerate(sources(folder)):
            if number == 20:
                scheduler.send_signal(how)
                scheduler.wait()
            yield source

    with ExitStack() as stack:
        scheduler = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
        stack.callback(scheduler.kill)
        client = stack.enter_context(
            distributed.Client(scheduler_file=address, timeout=60, set_as_default=False)
        )
        command = [
            sys.executable,
            "-m",
            "distributed.cli.dask_worker",
            client.scheduler.address,
            *LOCAL,
            "--no-nanny",
        ]
        stack.callback(
            stack.enter_context(
                subprocess.Popen([*command, "--nthreads", "1"], stderr=subprocess.DEVNULL)
            ).kill
        )
        with pytest.warns(UserWarning, match="scheduler is gone"):
            findings = map_findings(examine, feed(), client, progress=False)
    assert findings == map_findings(examine, sources(folder), progress=False)
