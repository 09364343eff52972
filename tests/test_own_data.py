"""The own-data tutorial, with its settings changed as its readers would, and its cells run in one kernel."""

import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from fastcore.nbio import read_nb
from markupsafe import escape

from shm_nb import InputError
from shm_nb.simulate import campaign
from shm_nb.structures import ShearBuilding

NOTEBOOK = Path(__file__).resolve().parent.parent / "nbs/tutorials/own_data.ipynb"
SENSORS = "name,x,y,z\nfloor 1,0,0,3\nfloor 2,0,0,6\nfloor 3,0,0,9\nfloor 4,0,0,12\n"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(tmp_path))
    return tmp_path


def run(kernel, stop="no such code", **settings):
    "Run the cells before the one that holds `stop`, with other `settings`, and return the kernel's names."
    for cell in read_nb(NOTEBOOK).cells:
        if cell.cell_type == "code" and stop in cell.source:
            break
        if cell.cell_type == "code":
            exec(cell.source, kernel)
            if cell.source.startswith("FOLDER ="):
                kernel.update(settings)
    plt.close("all")
    return kernel


def undated(folder, count, seed):
    folder.mkdir()
    for number, record in enumerate(campaign(ShearBuilding(storeys=4), count, seconds=60, seed=seed)):
        np.savetxt(
            folder / f"{folder.name}{number}.csv", record.data, "%.4g", ",", header="a,b,c,d", comments=""
        )


def test_every_row_opens_in_the_explorer_and_the_notebook_runs_again(home, request):
    kernel = run({})
    request.addfinalizer(kernel["scratch"].cleanup)  # or it warns in whichever test collects it
    result, explorer = kernel["result"], kernel["result"].explore()
    assert (home / "shm-nb-results/simulated/report.html").exists()
    assert {"healthy", "damage", "sensor_fault", "unusable"} <= set(result.table["status"])
    pictures = set()
    for row, finding in enumerate(result.findings):
        explorer.record.value = row
        assert f"{finding.record}: {finding.status.replace('_', ' ')}" in explorer.reason.value
        assert escape(finding.note) in explorer.reason.value and not explorer.error.value
        waveform = explorer.figure.axes[0]
        assert waveform.get_title("left") == "Signal" and np.isfinite(waveform.lines[0].get_ydata()).any()
        pictures.add(bytes(explorer.picture.value))
    assert len(pictures) == len(result.findings)

    # Then the reader's own folder, which ends before the damage and comes to hold the results too.
    shutil.copytree(kernel["logger"], home / "site", ignore=shutil.ignore_patterns("*-02_[12]*"))
    (home / "site/0-sensors.csv").write_text(SENSORS)
    tables = [run(kernel, FOLDER="~/site", OUTPUT="~/site/results")["result"].table for _ in range(2)]
    assert (home / "site/results/results.csv").exists()
    assert (
        tables[0]["record"].tolist() == tables[1]["record"].tolist() == result.table["record"][:10].tolist()
    )


@pytest.mark.parametrize("folder", ["~/old", "old/*.csv"])
def test_the_first_step_finds_a_record(folder, home):
    undated(home / "old", 2, seed=1)
    (home / "old/a-sensors.csv").write_text(SENSORS)
    assert run({}, ".fit(", FOLDER=folder, READING={"fs": 100})["first"].name == "old0.csv"


def test_an_empty_folder_is_named(home):
    (home / "empty").mkdir()
    with pytest.raises(InputError, match="empty: there are no record files"):
        run({}, FOLDER="empty")


def test_undated_files_are_never_both_fitted_and_assessed(home):
    undated(home / "old", 16, seed=1)
    undated(home / "new", 2, seed=2)
    for dates in {}, {"HEALTHY_UNTIL": None, "ASSESS_SINCE": None}:
        with pytest.raises(InputError, match="LATER"):
            run({}, FOLDER="old", READING={"fs": 100}, **dates)
    result = run({}, FOLDER="old", LATER="new", READING={"fs": 100})["result"]
    assert result.table["record"].tolist() == ["new0.csv", "new1.csv"]
