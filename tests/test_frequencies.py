"""The modes of real structures, and the account that a result gives of a change in them."""

from pathlib import Path

import numpy as np
import pytest

from shm_nb import Monitor, Record
from shm_nb.modes import identify, track_modes
from shm_nb.simulate import Site
from shm_nb.structures import Crack, UniformLoss


def test_z24_has_its_known_modes(z24):
    modes = identify(z24[2][:6], max_frequency=16)
    np.testing.assert_allclose(modes.frequencies, [3.9, 5.0, 9.8, 10.3, 12.7], rtol=0.02)
    tracked = track_modes(z24[2][8].data, 100, modes.frequencies, modes.shapes)
    np.testing.assert_allclose([each.frequency for each in tracked], modes.frequencies, rtol=0.02)


def test_palisaden_has_three_sway_modes_and_its_machines_are_none(palisaden):
    modes = identify(Record(palisaden[:120_000], 100))
    np.testing.assert_allclose(modes.frequencies[modes.frequencies < 3], [1.88, 2.42, 2.68], rtol=0.01)
    assert not np.any(abs(modes.frequencies - 20) < 1)
    assert np.any(abs(modes.table.query("quality == 'harmonic'")["frequency"] - 20) < 1)


def test_palisadens_overlapping_modes_are_doubtful(palisaden):
    table = identify(Record(palisaden[360_000:480_000], 100)).table
    crowded = table[table["frequency"].between(6.9, 7.7)]
    assert len(crowded) > 1 and set(crowded["quality"]) == {"doubtful"}
    assert set(table[table["frequency"].between(5.8, 6)]["quality"]) == {"clear"}


@pytest.fixture(scope="module")
def bridge():
    site = Site(seconds=60)
    return site, Monitor(progress=False).fit(site.records("2024-06-01", 20, every="5h"))


@pytest.mark.parametrize("damage", [Crack(53, 0.3), Crack(53, 0.7), UniformLoss(1 - 0.75**2)], ids=str)
def test_a_change_is_reported_at_its_true_size(bridge, damage):
    site, monitor = bridge
    result = monitor.assess(site.records("2024-06-07 08:00", 6, damage))
    true = site.modes("2024-06-07 11:00", damage).frequencies[:10]
    np.testing.assert_allclose(result.modes.groupby("mode")["frequency"].median()[:10], true, rtol=0.01)


def test_after_a_strike_the_banner_and_the_table_agree(bridge, tmp_path):
    site, monitor = bridge
    result = monitor.assess([*site.records("2024-06-07", 5), site.record("2024-06-07 05:00", Crack(53, 0.7))])
    now = result.modes.query("row == 5 and mode == 1").iloc[0]
    page = result.report(tmp_path / "report.html").read_text("utf-8")
    assert now["change"] < -0.03 and f"moved to {now['frequency']:.2f} Hz ({now['change']:+.1%})" in page
    assert f">{now['change']:+.1%}</td>" in page


@pytest.mark.parametrize("name", ["monitor-v1", "monitor-v1-paper"])
def test_a_version_1_monitor_has_modes(name):
    monitor = Monitor.load(Path(__file__).parent / "fixtures" / f"{name}.shm")
    modes = monitor.modes_
    assert list(modes.frequencies) == [mode.frequency for mode in monitor.summary_.modes] != []
    np.testing.assert_allclose(np.linalg.norm(modes.shapes, axis=1), 1)
    if "paper" not in name:
        np.testing.assert_allclose(modes.damping, 0.015, rtol=0.4)  # as simulated


def test_all_of_a_z24_state_makes_a_baseline(z24):
    """Some of its minutes rattle, so the network's lessons have gaps."""
    monitor = Monitor(progress=False).fit(z24[8])
    assert monitor.summary_.records == 9
    np.testing.assert_allclose(monitor.modes_.frequencies[:2], [3.85, 4.9], rtol=0.03)
