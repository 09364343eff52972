"""The shm-nb command, with a real monitor of a small simulated building."""

import io
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from clusters import local_cluster

from shm_nb import Monitor
from shm_nb.cli import main
from shm_nb.history import History, open_history
from shm_nb.simulate import Site, campaign, weather
from shm_nb.simulate.faults import miscalibrate
from shm_nb.structures import Damage, ShearBuilding, TwoGirderBridge

BUILDING = ShearBuilding(storeys=4)
COMMAND = [sys.executable, "-c", "import sys; from shm_nb.cli import main; sys.exit(main())"]
WATCH = "watch building.shm later --history history.db --once --settle 0"


def save(folder, records):
    folder.mkdir(exist_ok=True)
    for record in records:
        np.save(folder / f"{record.name}.npy", record.data)


def records(count, start, seed, **conditions):
    return campaign(BUILDING, count, start=start, seed=seed, seconds=60, **conditions)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A monitor, and a folder with three healthy records and then six damaged ones."""
    site = tmp_path_factory.mktemp("site")
    save(site / "healthy", records(24, datetime(2024, 1, 1), seed=0))
    damaged = records(6, datetime(2024, 2, 2), seed=2, damage=Damage(position=4, loss=0.4))
    save(site / "later", chain(records(3, datetime(2024, 2, 1, 21), seed=1), damaged))
    assert (
        main(
            [
                "fit",
                str(site / "healthy"),
                "--fs",
                "100",
                "--positions",
                "S1=3,S2=6,S3=9,S4=12",
                "-o",
                str(site / "building.shm"),
            ]
        )
        == 0
    )
    return site


@pytest.fixture
def run(site, tmp_path, monkeypatch, capsys):
    """Runs a command line in a copy of the site. Returns its status, stdout and stderr."""
    monkeypatch.chdir(shutil.copytree(site, tmp_path / "site", copy_function=shutil.copy))

    def run(line):
        try:
            status = main(shlex.split(line))
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture(scope="module")
def expected(site):
    return Monitor.load(site / "building.shm").assess(site / "later").table


def test_help_loads_nothing_heavy():
    script = """
import contextlib, sys
from shm_nb.cli import main
for command in [], ["demo"], ["fit"], ["assess"], ["watch"]:
    with contextlib.suppress(SystemExit):
        main([*command, "--help"])
assert not {"torch", "numba", "numpy", "pandas"} & set(sys.modules)
"""
    out = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert out.count("usage: shm-nb") == 5 and out.count("exit status") == 2


def test_assess_gives_the_monitors_table(run, expected):
    assert list(expected.status) == ["healthy"] * 3 + ["damage"] * 6
    status, out, errors = run("assess building.shm later --report report.html --author R&D --comment Seen")
    assert "R&amp;D" in Path("report.html").read_text()
    assert status == 5 and "Change detected" in errors and all(name in out for name in expected.record)
    assert "Change detected" in Path("report.html").read_text()

    from_csv = pd.read_csv(io.StringIO(run("assess building.shm later --format csv")[1]))
    assert run("assess building.shm later -q -o table.json") == (5, "", "")
    for table in (from_csv, pd.read_json("table.json")):
        assert list(table.columns[: expected.shape[1]]) == list(expected.columns)
        assert table["mode1_frequency"].between(2, 3).any() and table["mode1_mac"].median() > 0.9
        assert list(pd.to_datetime(table.start)) == list(expected.start)
        np.testing.assert_allclose(table[["score", "cdi", "ghi"]], expected[["score", "cdi", "ghi"]])


def test_exit_status(run):
    assert run("assess building.shm later --until 2024-02-01")[0] == 0
    assert run("assess building.shm later --since 2024-02-02T04:00")[0] == 4
    Path("=torn.csv").write_text("nothing\n")
    status, out, _ = run("assess building.shm later/2024-02-01_2100.npy =torn.csv --format csv")
    assert status == 3 and out.splitlines()[2].startswith("'=torn.csv,,unusable")


def test_a_note_names_its_file_once_and_the_option_that_helps(run):
    Path("mixed.csv").write_text("S1,S2,Temp\n1,2,20\n-1,3,20\n2,-2,20\n")
    status, out, _ = run("assess building.shm 'mixe?.csv' --time Zeit --until 9999-12-31")
    assert status == 3
    assert out.splitlines()[-1] == "mixed.csv: there is no column --time Zeit among S1, S2, Temp"


def test_a_table_among_the_records_is_not_read_back(run):
    for _ in range(2):
        run("assess building.shm later -o later/table.csv --report later/report.html")
        assert len(pd.read_csv("later/table.csv")) == 9


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit nowhere -o new.shm", "no such file"),
        ("fit empty -o new.shm", "no record"),
        ("fit healthy -o new.shm", "--fs"),
        ("fit healthy --fs 100 -o nowhere/new.shm", "cannot be written"),
        ("fit healthy --fs 100 -o healthy", "is a folder"),
        ("fit -o healthy/2024-01-01_0000.npy healthy --fs 100", "will not be replaced"),
        ("fit healthy -o new.shm --fs nan", "must be above 0"),
        ("fit healthy -o new.shm --false-alarm 5", "below 1"),
        ("fit healthy -o new.shm --fs 100 --device abacus", "abacus"),
        ("assess nowhere.shm later", "nowhere.shm"),
        ("assess later later", "later"),
        ("assess later/2024-02-01_2100.npy later", "not a saved monitor"),
        ("assess building.shm later -o building.shm", "will not be replaced"),
        ("assess building.shm later --report later/2024-02-01_2100.npy", "will not be replaced"),
        ("assess building.shm later --report new.pdf", "a report is HTML"),
        ("assess building.shm later -o same --report same", "a file each"),
        ("assess building.shm later -o table.xlsx", "CSV or JSON"),
        ("assess building.shm later --since March", "not a date"),
        ("assess building.shm later --since 2030-01-01", "no record"),
        ("assess building.shm later --timezone Atlantis", "--timezone Atlantis"),
        ("assess building.shm later --scheduler nonsense://x", "No Dask scheduler"),
        ("watch building.shm nowhere --history history.db --once", "no such folder"),
        ("watch building.shm later --history building.shm --once", "not a database"),
        ("watch building.shm later --history nowhere/history.db --once", "nowhere"),
        ("watch later/2024-02-01_2100.npy later --history history.db --once", "not a saved monitor"),
        (f"{WATCH} --baseline-from 2024-01-01", "needs --new-baseline"),
        (f"{WATCH} --device abacus", "abacus"),
        ("demo --report building.shm", "will not be replaced"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(run, line, message):
    Path("empty").mkdir()
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    status, out, errors = run(line)
    assert (status, out) == (2, "") and message in errors.splitlines()[-1]
    assert all(path.read_bytes() == content for path, content in before.items())


def test_watch_keeps_a_history_that_opens_as_a_result(run, expected):
    Path("later/2024-02-01_2200.npy").rename("late.npy")
    status, out, _ = run(f"{WATCH} --notify 'cat >> inbox' --report report.html")
    [event] = map(json.loads, out.splitlines())
    assert (status, event["kind"], event["onset"]) == (5, "change", "2024-02-02T00:00:00")
    assert Path("inbox").read_text() == out and "Change detected" in Path("report.html").read_text()

    Path("late.npy").rename("later/2024-02-01_2200.npy")
    assert run(f"{WATCH} --settle 0.5")[:2] == (5, "")
    result = open_history("history.db")
    pd.testing.assert_frame_equal(result.table, expected)
    assert result.trace(0).channels == result.summary.channels and len(result.daily) == 2


def test_another_monitor_needs_a_reason(run):
    run(WATCH)
    assert run("fit healthy --fs 100 --until 2024-01-01T12:00 -o building.shm")[0] == 0
    status, _, errors = run(WATCH)
    assert status == 2 and "--new-baseline REASON" in errors

    for _ in range(2):  # as a scheduled job would repeat it
        assert run(f"{WATCH} --new-baseline 'column repaired' --baseline-from 2024-03-01")[0] == 0
    save(Path("later"), records(2, datetime(2024, 2, 29, 23), seed=3))
    run(WATCH)
    result = open_history("history.db")
    assert [summary.records for summary in result.summaries] == [24, 12]
    assert [finding.baseline for finding in result.findings] == [0] * 10 + [1]
    assert result.table.cdi.iloc[-1] == result.findings[-1].excess
    assert "column repaired" in result.report("report.html").read_text()


@contextmanager
def running_watcher():
    """It never stops by itself, so a failing test must neither wait for it for ever nor leave it behind."""
    arguments = [*COMMAND, *WATCH.replace("--once", "--interval 0.2").split()]
    # A test run in the background ignores Ctrl-C, and its children would inherit that.
    heeding = partial(signal.signal, signal.SIGINT, signal.SIG_DFL) if os.name == "posix" else None
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(arguments, **pipes, text=True, preexec_fn=heeding) as watcher:
        guard = threading.Timer(240, watcher.kill)
        guard.start()
        try:
            yield watcher
        finally:
            guard.cancel()
            watcher.kill()


def test_a_running_watcher_killed_and_restarted(run, expected):
    with running_watcher() as watcher:
        assert any("healthy" in line for line in watcher.stderr)
    with History("history.db").transaction(write=True) as db:  # in case it got as far as the event
        db.execute("UPDATE events SET printed = 0")
    with running_watcher() as watcher:
        assert json.loads(watcher.stdout.readline())["kind"] == "change"
        watcher.send_signal(signal.SIGINT)
        assert "Traceback" not in watcher.communicate()[1] and watcher.returncode == 130
    pd.testing.assert_frame_equal(open_history("history.db").table, expected)


def test_a_run_with_nothing_new_loads_no_numba(run):
    run(WATCH)
    script = "import sys; from shm_nb.cli import main; main(); assert 'numba' not in sys.modules"
    subprocess.run([sys.executable, "-c", script, *WATCH.split()], check=True)


#: What judging a text file can do without. Each takes a noticeable part of a cold start.
UNNEEDED = "matplotlib ipywidgets IPython tslearn distributed h5py obspy sqlite3 filelock pyarrow.parquet"
UNNEEDED += " torch scipy.signal scipy.stats scipy.interpolate scipy.integrate scipy.io"


def test_assess_loads_only_what_it_needs(run):
    script = "import sys; from shm_nb.cli import main; main(); print(*sys.modules, file=sys.stderr)"
    np.savetxt("new.csv", np.load(min(Path("later").iterdir())), delimiter=",")
    command = [sys.executable, "-c", script, "assess", "building.shm", "new.csv"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "healthy" in done.stdout and "numba" in done.stderr.split()
    assert set(UNNEEDED.split()) & set(done.stderr.split()) == set()


def test_scheduler(run):
    alone = run("assess building.shm later --format json")
    with local_cluster(workers=1) as client:
        spread = run(f"assess building.shm later --format json --scheduler {client.scheduler.address}")
        assert run(f"fit healthy --fs 100 -o spread.shm --scheduler {client.scheduler.address}")[0] == 0
    assert Monitor.load("spread.shm").summary_.records == 24
    assert spread[:2] == alone[:2]


def test_limits_on_shaking(run):
    peak = max(Monitor.load("building.shm").assess("later/2024-02-01_2100.npy").findings[0].peaks.values())
    line = "assess building.shm later/2024-02-01_2100.npy --peak-limit"
    assert run(f"{line} {1.1 * peak}")[0] == 0
    status, _, errors = run(f"{line} {0.9 * peak}")
    assert status == 4 and "Strong shaking" in errors
    assert json.loads(run(f"{WATCH} --rms-limit 1e-9")[1].splitlines()[0])["kind"] == "shaking"


def test_a_recalibrated_monitor_carries_on_with_the_history(run):
    run(WATCH)
    swapped = (miscalibrate(record, 1, gain=-3) for record in records(4, datetime(2024, 1, 5), seed=4))
    save(Path("swapped"), swapped)
    before = Path("building.shm").read_bytes()
    assert run("recalibrate building.shm S9 swapped")[0] == 2
    assert run("recalibrate building.shm S2 swapped")[0] == 0
    assert Path("building.shm.bak").read_bytes() == before != Path("building.shm").read_bytes()
    assert run("assess building.shm swapped")[0] == 0 and run(WATCH)[:2] == (5, "")


def test_a_first_winter_with_a_growing_weather_log(run):
    bridge = Site(TwoGirderBridge(), weather("2024-01-01", days=400, seed=1), seed=1, seconds=60, fs=50)
    air = bridge.weather["air"]
    cold = air["2025-01"].rolling(72).mean().idxmin() - pd.Timedelta(hours=30)
    watch = "watch bridge.shm logger --history history.db --once --settle 0 -q --environment logger/air.csv"
    save(Path("summer"), bridge.records("2024-07-01", 72, every="5h"))
    save(Path("logger"), bridge.records(cold, 30))
    air[: cold - pd.Timedelta(hours=6)].to_csv("logger/air.csv")
    assert run("fit summer --fs 50 -o bridge.shm -q --environment logger/air.csv")[0] == 0

    run(watch)  # the records beat their weather
    assert not any(finding.weather for finding in open_history("history.db").findings)
    air.to_csv("logger/air.csv")
    assert run(watch)[0] == 3
    result = open_history("history.db")
    assert all(finding.weather for finding in result.findings) and set(result.table.status) == {"unfamiliar"}
    assert [(event.kind, bool(event.id)) for event in result.events] == [("unfamiliar", True)]
    assert run("assess bridge.shm logger --environment logger/air.csv")[0] == 3

    assert run("extend bridge.shm logger -q --environment logger/air.csv")[0] == 0
    save(Path("logger"), bridge.records(cold + pd.Timedelta(hours=30), 3))
    run(watch)
    result = open_history("history.db")
    assert (
        len(result.summaries) == 1 and result.summary.records > 72 and "healthy" in set(result.table.status)
    )
    assert result.table.cdi.iloc[-1] == pytest.approx(sum(finding.excess for finding in result.findings))
    assert (
        run(f"{watch} --new-baseline resurfaced")[0] == 0 and len(open_history("history.db").summaries) == 2
    )


def test_demo(run):
    status, out, _ = run("demo")
    statuses = [
        line.split()[3]
        for line in out.splitlines()
        if line.startswith("2024-02-01_") and ": " not in line[:18]
    ]
    assert status == 0 and "simulated" in out.splitlines()[0]
    assert statuses[:8].count("healthy") >= 7 and statuses[8:] == ["damage"] * 8
    assert "Change detected" in Path("shm-nb-demo.html").read_text()
