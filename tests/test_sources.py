"""Folders, globs and iterables become one stream of sources."""

import os
import pickle
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from shm_nb.record import InputError, Record
from shm_nb.sources import DateRange, fingerprint, sources

DATA = np.random.default_rng(0).normal(size=(5000, 2))


def test_files_that_differ_in_one_byte_are_not_copies(tmp_path):
    other = DATA.copy()
    other[1000, 0] += 1
    for name, data in {"a": DATA, "b": other, "c": DATA, "d": other}.items():
        np.save(tmp_path / name, data)
    assert [source.name for source in sources([tmp_path, tmp_path / "a.npy"])] == ["a.npy", "b.npy"]
    assert (
        fingerprint(tmp_path / "a.npy") == fingerprint(tmp_path / "c.npy") != fingerprint(tmp_path / "b.npy")
    )


def test_subfolders_sidecars_and_bad_files(tmp_path, monkeypatch):
    records = ["2/CH.STA..HNZ", "10/a.tdms", "10/empty.csv", "10/empty2.csv"]
    for name in [
        *records,
        "10/a.tdms_index",
        "10/~$a.xlsx",
        ".git/x.csv",
        "__MACOSX/a.csv",
        "Thumbs.db",
        "b.csv.part",
    ]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("" if "empty" in name else name)
    monkeypatch.chdir(tmp_path)
    found = list(sources("."))
    assert [source.name for source in found] == records
    assert [source.name for source in sources("1*/a.*")] == ["a.tdms"]
    assert all(source.path.is_absolute() for source in found)
    with pytest.raises(InputError, match="empty"):
        pickle.loads(pickle.dumps(found[2])).load()


def test_a_generator_is_drawn_on_one_item_at_a_time():
    drawn = []
    stream = sources(drawn.append(i) or Record(DATA, 100) for i in range(100))
    assert next(stream).load().name == "record 1" and drawn == [0]


def test_things_in_memory_take_the_keywords_of_read():
    named = Record(DATA, 100, ["a", "b"], datetime(2024, 3, 1, 7, tzinfo=UTC), "mine")
    inputs = [named, DATA, pd.DataFrame(DATA, columns=["a", "b"])]
    records = [
        source.load(fs=100, channels=["b", "a"], timezone="Europe/Zurich") for source in sources(inputs)
    ]
    assert [record.channels for record in records] == [("b", "a")] * 3
    assert [record.data[0, 0] for record in records] == [DATA[0, 1], DATA[0, 0], DATA[0, 1]]
    assert (records[0].name, records[0].start.hour) == ("mine", 8)


@pytest.mark.parametrize(
    ("inputs", "message"), [("no/such/folder", "no such file"), (3, "not int"), (None, "NoneType")]
)
def test_what_is_no_input(inputs, message):
    with pytest.raises(InputError, match=message):
        list(sources(inputs))


def test_a_date_range_in_a_time_zone():
    day = DateRange("2024-03-01", "2024-03-01", "Asia/Tokyo")
    assert [day.holds(datetime(2024, 3, 1, hour, tzinfo=UTC)) for hour in (14, 15)] == [True, False]
    assert day.holds(datetime(2024, 3, 1, 23)) and not day.holds(datetime(2024, 2, 29, 23))


def test_a_locked_subfolder_is_listed_and_stops_nothing(tmp_path, monkeypatch):
    def scandir(folder, real=os.scandir):
        if os.path.basename(folder) == "locked":
            raise PermissionError(13, "Permission denied")
        return real(folder)

    (tmp_path / "locked").mkdir()
    np.save(tmp_path / "z", DATA)
    monkeypatch.setattr(os, "scandir", scandir)
    assert [source.name for source in sources(tmp_path)] == ["locked", "z.npy"]


def test_of_two_copies_the_dated_one_stays(tmp_path):
    for name, data in {"backup": DATA, "other": -DATA, "run_2024-03-01_08h": DATA}.items():
        np.save(tmp_path / name, data)
    for given in tmp_path, str(tmp_path / "*.npy"), sorted(tmp_path.iterdir()):
        starts = [source.load(fs=100).start for source in sources(given)]
        assert starts == [None, datetime(2024, 3, 1, 8)]
