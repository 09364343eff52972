"""The DTW kernel against tslearn, on shapes and values that would clutter its page."""

import multiprocessing
import tracemalloc

import numpy as np
import pytest
from tslearn.metrics import cdist_dtw

from shm_nb import InputError
from shm_nb.dtw import dtw_distances


def agrees(data, band=None):
    reference = cdist_dtw(np.asarray(data, float).T[:, :, None], sakoe_chiba_radius=band)
    np.testing.assert_allclose(dtw_distances(data, band), reference, rtol=1e-5)


@pytest.mark.parametrize("band", [None, 0, 1, 2, 7, 1000])
def test_shapes(band):
    rng = np.random.default_rng(0)
    for n, sensors in [(1, 3), (2, 2), (3, 1), (4, 4), (5, 17), (30, 16), (63, 9), (255, 3), (513, 5)]:
        agrees(rng.normal(size=(n, sensors)).cumsum(axis=0), band)


@pytest.mark.parametrize("band", [None, 0, 3, 9])
def test_the_halves_meet_at_every_length(band):
    data = np.random.default_rng(5).normal(size=(50, 3))
    for n in range(1, len(data)):
        agrees(data[:n], band)


NOISE = np.random.default_rng(1).normal(size=(1500, 3))
TIME = np.arange(1500)[:, None]
VALUES = {
    "tiny": 1e-30 * NOISE,
    "huge": 1e30 * NOISE,
    "one offset": 1e6 + 1e-3 * NOISE,
    "gravity on one sensor": np.array([9.81, 0, 0]) + 1e-5 * NOISE,
    "mixed scales": [1e12, 1e-12, 1e-12] * NOISE,
    "almost equal": NOISE[:, :1] + 1e-6 * NOISE,
    "equal": NOISE[:, [0, 0, 1]],
    "constants": 0 * NOISE + [0.1, 0.7, 3.3],
    "steps": (np.array([10, 700, 1490]) < TIME) * [1, 1.1, 0.77] + [0, 0.013, 0.21],
    "shifted spikes": NOISE + 1e4 * (np.array([100, 600, 1400]) == TIME),
    "sines": np.sin(TIME / 50 + [0, 0.1, 0.2]),
    "counts": (1000 * NOISE).astype(np.int16),
    "float32 view": NOISE.astype(np.float32)[::-2],
}


@pytest.mark.parametrize("name", VALUES)
def test_values(name):
    agrees(VALUES[name])
    agrees(VALUES[name], band=20)


def test_long_sums_do_not_drift():
    data = np.random.default_rng(2).normal(size=(500_000, 2))
    assert dtw_distances(data, 0)[0, 1] == pytest.approx(np.linalg.norm(np.diff(data)), rel=1e-6)


def test_memory_is_linear():
    data = np.random.default_rng(3).normal(size=(8000, 2))
    dtw_distances(data[:10])
    tracemalloc.start()
    dtw_distances(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 400 * len(data)  # the whole table would take 32,000 bytes a sample


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_threads_agree_and_survive_a_fork(monkeypatch):
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 3)
    data = np.random.default_rng(4).normal(size=(700, 10))
    agrees(data)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.apply_async(dtw_distances, [data]).get(120), dtw_distances(data))


@pytest.mark.parametrize(
    ("data", "band"),
    [([1, 2], None), (np.empty((0, 2)), None), ([[1, np.nan]], None), ([[1, np.inf]], None), ([[1, 2]], -1)],
)
def test_bad_input(data, band):
    with pytest.raises(InputError):
        dtw_distances(data, band)
