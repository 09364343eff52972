"""What every test shares: a clean cache, one thread a process, and the real data where there is some."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


def pytest_configure(config):
    """Set the environment before numpy loads. Workers and subprocesses inherit it."""
    if hasattr(config, "workerinput"):
        return
    # numba's cache of a notebook cell goes stale when a function in another cell changes.
    cache = tempfile.mkdtemp(prefix="shm-nb-tests-")
    config.add_cleanup(lambda: shutil.rmtree(cache, ignore_errors=True))
    usual = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    os.environ.setdefault("PIP_CACHE_DIR", str(usual / "pip"))
    os.environ["XDG_CACHE_HOME"] = cache
    if config.getoption("numprocesses"):  # the workers fill the cores already
        for library in ("OMP", "OPENBLAS", "MKL"):
            os.environ.setdefault(f"{library}_NUM_THREADS", "1")


def _folder(variable, default=None):
    place = os.environ.get(variable, default)
    if not place or not Path(place).is_dir():
        pytest.skip(f"set {variable} to the folder of these real data")
    return Path(place)


@pytest.fixture(scope="session")
def shared_data():
    """The folder that holds palisaden.npy and formats/."""
    return _folder("SHM_NB_DATA", ROOT.parent / "shared" / "data")


@pytest.fixture(scope="session")
def palisaden(shared_data):
    """Ninety minutes of a healthy timber building, at 100 Hz."""
    import numpy as np

    return np.load(shared_data / "palisaden.npy", mmap_mode="r")


@pytest.fixture(scope="session")
def z24_folder():
    return _folder("SHM_NB_Z24")


@pytest.fixture(scope="session")
def z24(z24_folder):
    """The records of the two healthy reference states of the Z24 bridge, by state."""
    from shm_nb import datasets

    return datasets.z24(z24_folder, states=[2, 8])
