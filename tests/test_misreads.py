"""Files that are easily read wrong without a word, and ordinary ones that are easily refused."""

import json
import subprocess
import sys
import warnings
import zipfile
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import h5py
import numpy as np
import obspy
import pandas as pd
import pytest
import pyuff
from nptdms import ChannelObject, TdmsWriter
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat, wavfile
from scipy.signal import lfilter

from shm_nb import InputError, read
from shm_nb.io import formats

START = datetime(2024, 3, 5, 8, tzinfo=UTC)
EIGHT = np.datetime64("2024-03-05T08:00:00.000")
#: A 2.6 Hz mode at 100 Hz, in three columns of whole numbers.
DATA = lfilter([1], [1, -1.93, 0.96], np.random.default_rng(0).normal(size=(3, 600))).T.round(1) * 10 // 1
WAVE = DATA[:, 0].copy()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "record"


def wrapped(values, width, form):
    return "".join(
        "".join(form % v for v in values[i : i + width]) + "\n" for i in range(0, len(values), width)
    )


def test_every_case_that_was_reported(shared_data):
    for name, right in json.loads((shared_data / "failing" / "expected.json").read_text()).items():
        record = read(shared_data / "failing" / name, **right.get("keywords", {}))
        start = right["start"] and datetime.fromisoformat(right["start"])
        assert (list(record.channels), record.start, list(record.data.shape)) == (
            right["channels"],
            start,
            right["shape"],
        ), name
        assert record.fs == pytest.approx(right["fs"]) and list(record.units) == right.get(
            "units", list(record.units)
        ), name
        scale = record.data[0, 0] / right["first_rows"][0][0] if right.get("may_be_scaled") else 1
        assert_allclose(record.data[:3] / scale, right["first_rows"], rtol=1e-6, err_msg=name)
        assert np.isfinite(record.data).all(), name


# Seismic and strong-motion formats


@pytest.mark.parametrize(
    ("kind", "keywords"),
    [("SAC", {}), ("SAC", {"byteorder": ">"}), ("SACXY", {}), ("SLIST", {}), ("TSPAIR", {})],
)
def test_what_obspy_writes(tmp_path, kind, keywords):
    header = {"network": "XX", "station": "DECK", "channel": "HNZ", "delta": 0.005, "starttime": START}
    obspy.Trace(WAVE.astype("i4"), header).write(str(tmp_path / "a"), kind, **keywords)
    record = read((tmp_path / "a").rename(tmp_path / "[a]*"))  # which ObsPy would take for a pattern
    assert (record.channels, record.fs, record.start) == (("XX.DECK..HNZ",), 200, START)
    assert_array_equal(record.data[:, 0], WAVE)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "name", ["kinemetrics/tests/data/BI008_MEMA-04823.evt", "mseed/tests/data/fullseed.mseed"]
)
def test_obspys_own_samples_of_evt_and_seed(name):
    if not (sample := Path(obspy.__file__).parent / "io" / name).exists():
        pytest.skip("this ObsPy came without its samples")
    record, stream = read(sample), obspy.read(sample)
    assert record.channels == tuple(trace.id for trace in stream)
    for column, trace in zip(record.data.T, stream, strict=True):
        assert_allclose(column[np.isfinite(column)], trace.data * trace.stats.calib)


def test_the_three_files_of_a_knet_station(tmp_path):
    for column, direction in enumerate(["E-W", "N-S", "U-D"]):
        header = {"Origin Time": "2024/03/05 16:59:50", "Lat.": 35, "Long.": 139, "Depth. (km)": 9, "Mag.": 4}
        header |= {"Station Code": "ABC001", "Station Lat.": 35, "Station Long.": 139, "Station Height(m)": 5}
        header |= {"Record Time": "2024/03/05 17:00:15", "Sampling Freq(Hz)": "100Hz", "Duration Time(s)": 6}
        header |= {"Dir.": direction, "Scale Factor": "2000(gal)/8000000", "Max. Acc. (gal)": 1}
        header |= {"Last Correction": "2024/03/05 17:00:00", "Memo.": ""}
        content = "".join(f"{key:18}{value}\n" for key, value in header.items()) + wrapped(
            DATA[:, column], 8, "%8d "
        )
        (tmp_path / f"ABC0012403051700.{direction[::2]}").write_text(content)
    record = read(tmp_path)
    assert (record.channels, record.units[0], record.start) == (("E-W", "N-S", "U-D"), "gal", START)
    assert record.start.tzinfo == timezone(timedelta(hours=9))
    assert_allclose(record.data, DATA / 4000)


def v2(number, values):
    return f"""Corrected accelerogram   Chan  1: Up
Start time:  3/05/24, 08:00: 0.0 UTC
Chan  1: Up (Sta Chn: {number:2})
  600 points of accel data equally spaced at  .010 sec, in cm/sec2. (8f10.5)
{wrapped(values, 8, "%10.5f")}  600 points of veloc data equally spaced at  .010 sec, in cm/sec.
{wrapped(0 * values, 8, "%10.5f")}/& End
"""


@pytest.mark.parametrize("apart", [False, True])
def test_a_zip_of_v2_files(path, apart):
    data = DATA.copy()
    data[5:7] = -123.45678  # numbers that touch
    texts = [v2(number + 9, values) for number, values in enumerate(data.T)]
    with zipfile.ZipFile(path, "w") as archive:
        for number, text in enumerate(texts if apart else ["".join(texts)]):
            archive.writestr(f"CHAN{number}.V2", text)
            archive.writestr(f"CHAN{number}.V3", "Response and Fourier amplitude spectra")
    record = read(path)
    assert (record.channels, record.fs, record.start) == (("Chan 9", "Chan 10", "Chan 11"), 100, START)
    assert_array_equal(record.data, data)
    path.write_text(texts[0][:2000])
    with pytest.raises(InputError, match="cut off"):
        read(path)


@pytest.mark.parametrize("sizes", ["NPTS=   598, DT=   .0050 SEC", "598    0.0050    NPTS, DT"])
def test_at2(path, sizes):
    path.write_text(
        f"PEER\nDeck, 90\nACCELERATION IN UNITS OF G\n{sizes}\n{wrapped(WAVE[:598], 5, '%15.7E')}"
    )
    record = read(path)
    assert (record.fs, record.units) == (200, ("g",))
    assert_array_equal(record.data[:, 0], WAVE[:598])


SAVED = {
    "trailing spaces": lambda text: text.replace("\n", "  \n").encode(),
    "no-break spaces": lambda text: text.replace(" ", "\xa0").encode(),
    "carriage returns": lambda text: text.replace("\n", "\r").encode(),
    "Notepad": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "a mark and no end": lambda text: text.rstrip().encode("utf-8-sig"),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("kind", ["SACXY", "SLIST", "TSPAIR", "V2", "AT2", "UFF", "K-NET"])
def test_fixed_columns_however_they_were_saved(tmp_path, path, kind, saved):
    values = WAVE[:598]  # so that the last line is short
    if kind == "K-NET":
        test_the_three_files_of_a_knet_station(tmp_path)
        values, path = WAVE / 4000, next(tmp_path.glob("*.EW"))
    elif kind == "AT2":
        test_at2(path, "NPTS=   598, DT=   .0050 SEC")
    elif kind == "UFF":
        uff(path, 1, values)
    elif kind == "V2":
        path.write_text(v2(1, values := WAVE))
    else:
        obspy.Trace(values.astype("f4"), {"delta": 0.005, "starttime": START}).write(str(path), kind)
    clean = read(path)
    path.write_bytes(SAVED[saved](path.read_text()))
    record = read(path)
    assert_allclose(record.data[:, 0], values)
    assert (repr(record), record.channels, record.units) == (repr(clean), clean.channels, clean.units)


@pytest.mark.parametrize(("written", "unit"), [("", ""), ("Counts", ""), ("m/s²", "m/s2")])
def test_the_unit_of_an_slist(path, written, unit):
    path.write_text(
        f"TIMESERIES XX_DECK__HNZ_, 3 samples, 50 sps, 2024-03-05T08:00:00, SLIST, FLOAT, {written}\n1 2 4\n",
        "utf-8",
    )
    assert read(path).units == (unit,)


@pytest.mark.parametrize("dtype", ["i2", "i4", "f4"])
def test_wav(path, dtype):
    wavfile.write(path, 400, DATA.astype(dtype))
    assert read(path).fs == 400
    assert_array_equal(read(path).data, DATA)


@pytest.mark.parametrize("keywords", [{}, {"fs": 100}, {"fs": 100, "time": False}])
@pytest.mark.parametrize(
    ("title", "values"),
    [
        ("", WAVE),
        ("MOTION TIME SERIES OF THE DECK\n", WAVE),
        ("600 values\n", np.random.default_rng(1).normal(size=600)),
    ],
    ids=["bare", "titled", "counted noise"],
)
def test_a_wrapped_channel_of_an_unknown_format_is_never_several_sensors(path, title, values, keywords):
    path.write_text(title + wrapped(values, 6, "%12.4f"))
    with pytest.raises(InputError, match="one channel wrapped over 6 columns") as refusal:
        read(path, **keywords)
    assert not refusal.value.keywords


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b"CDF\x01\0\0", "netCDF 3"),
        (b"\x80\x04\x95", "pickle"),
        (np.random.default_rng(0).bytes(9001), "unknown"),
    ],
    ids=["netCDF 3", "pickle", "noise"],
)
def test_other_formats_are_refused_by_name_or_as_unknown(path, content, name):
    path.write_bytes(content)
    with pytest.raises(InputError, match=name) as refusal:
        read(path)
    assert "encoding" not in str(refusal.value)


def test_a_library_that_fails_to_load_is_no_damaged_file(path, monkeypatch):
    monkeypatch.setitem(formats._READERS, "text", lambda *_: __import__("a_broken_install"))
    path.write_text("1\n2\n")
    with pytest.raises(ImportError):
        read(path)


def mseed(path, first, last, fs=100, channel="HNZ"):
    header = {
        "station": "DECK",
        "channel": channel,
        "sampling_rate": fs,
        "starttime": START + timedelta(seconds=first / 100),
    }
    obspy.Trace(WAVE[first:last].astype("i4"), header).write(str(path), "MSEED", reclen=512)
    return path.read_bytes()


@pytest.mark.parametrize(
    "flaw", ["repeated", "overlapping", "blank", "zeros", "blank first", "another's rate"]
)
def test_miniseed_with_a_flawed_record(path, flaw):
    early, late, blank = mseed(path, 0, 300), mseed(path, 300, 600), b"000001".ljust(512)
    content = {
        "repeated": early + early + late + early,
        "overlapping": early + mseed(path, 250, 600),
        "blank": early + blank + late,
        "zeros": early + bytes(512) + late,
        "blank first": blank + early + late,
        "another's rate": early + late + mseed(path, 0, 9, 1, "LKO") + mseed(path, 300, 309, 2, "LKO"),
    }
    path.write_bytes(content[flaw])
    assert_array_equal(read(path).data[:, 0], WAVE)
    if flaw == "another's rate":
        with pytest.raises(InputError, match="LKO changes its rate"):
            read(path, channels=".DECK..LKO")


# UFF


def uff(path, node, values, step=0.01, first=0.0, **fields):
    function = dict(
        func_type=1, rsp_node=node, rsp_dir=3, ref_node=0, ref_dir=0, abscissa_spacing=1, binary=0
    )
    function |= (
        dict(abscissa_spec_data_type=17, ordinate_spec_data_type=12, orddenom_spec_data_type=0) | fields
    )
    x = first + step * np.arange(len(values))
    pyuff.UFF(str(path)).write_sets(pyuff.prepare_58(data=values.copy(), x=x, **function), "add")


@pytest.mark.parametrize(
    ("line", "start"),
    [
        ("05-Mar-24 08:00:0{}", START),
        ("24-03-05T08:00:0{}Z", START),
        ("May be 10:30 at pier {}, says Bo", None),
    ],
)
def test_uff_creation_times_align_nothing(path, line, start):
    for node, values in enumerate(DATA.T):
        uff(path, node + 1, values, id3=line.format(node))
    record = read(path, timezone="UTC")
    assert record.start == start
    assert_array_equal(record.data, DATA)


def test_uff_axes_types_and_units(path):
    pyuff.UFF(str(path)).write_sets(pyuff.prepare_164(5, "mm", 1, 1000.0, 1000.0, 1.0, 273.15), "add")
    axis = {"step": 10, "abscissa_axis_units_lab": "ms"}
    uff(path, 1, DATA[:, 2], ordinate_spec_data_type=13, **axis)
    uff(path, 1, DATA[:, 0], **axis)
    uff(path, 2, DATA[:, 1], ordinate_axis_units_lab="mm/s@", **axis)
    uff(path, 3, DATA[:, 2], ordinate_spec_data_type=5, **axis)
    path.write_bytes(path.read_bytes().replace(b"@", "²".encode("cp1252")))
    record = read(path)
    assert (record.fs, record.channels, record.units) == (100, ("1+Z", "2+Z"), ("mm/s2", "mm/s²"))
    assert_array_equal(record.data, DATA[:, :2])


@pytest.mark.parametrize("timed", ["axis", "creation", "not"])
def test_uff_blocks_follow_each_other(path, timed):
    for block, node in np.ndindex(2, 3):
        fields = {
            "axis": {"first": 3.0 * block},
            "creation": {"id3": f"05-Mar-24 08:00:0{3 * block + node // 2}"},
        }
        uff(path, node + 1, DATA[300 * block :][:300, node], id1=f"Block {block}", **fields.get(timed, {}))
    if timed == "not":
        with pytest.raises(InputError, match=r"several blocks.*group='1'"):
            read(path)
    else:
        assert_array_equal(read(path).data, DATA)
    assert_array_equal(read(path, group="2").data, DATA[300:])


# TDMS


def tdms(path, *segments):
    with TdmsWriter(path) as writer:
        for segment in segments:
            writer.write_segment([ChannelObject(g, name, np.array(v), dict(p)) for g, name, v, p in segment])


def test_tdms_time_channel_beats_the_default_increment(path):
    tdms(
        path,
        [
            ("g", name, v, {"wf_increment": 1.0})
            for name, v in {"Time": np.arange(600) / 50, "A": WAVE}.items()
        ],
    )
    assert (read(path).fs, read(path).channels) == (50, ("A",))


def test_tdms_axis_in_milliseconds(path):
    tdms(path, [("g", "A", WAVE, {"wf_increment": 5.0, "wf_xunit_string": "ms"})])
    assert read(path).fs == 200


@pytest.mark.parametrize("properties", [{}, {"wf_increment": 0.01}])
def test_tdms_groups_name_their_channels(path, properties):
    tdms(path, [("Deck", "X", DATA[:, 0], properties), ("Pier", "X", DATA[:, 1], properties)])
    assert read(path, 100).channels == ("Deck/X", "Pier/X")


@pytest.mark.parametrize("group", ["g", "Run {}"])
@pytest.mark.parametrize("lost", [[], [3], [1, 7, 8]])
def test_tdms_pieces_keep_their_own_starts(path, group, lost):
    starts = {n: {"wf_increment": 0.01, "wf_start_time": EIGHT + 500 * n} for n in range(12) if n not in lost}
    tdms(
        path,
        *(
            [(group.format(n), c, DATA[50 * n :][:50, i], p) for i, c in enumerate("XYZ")]
            for n, p in starts.items()
        ),
    )
    record = read(path)
    assert (record.start, record.channels) == (START, ("X", "Y", "Z"))
    assert_array_equal(record.data, np.where(np.isin(np.arange(600) // 50, lost)[:, None], np.nan, DATA))


def test_tdms_runs_without_times_are_a_question(path):
    tdms(path, [(f"Run {n}", "X", DATA[:, n], {"wf_increment": 0.01}) for n in range(2)])
    with pytest.raises(InputError, match="group='Run 0'"):
        read(path)


def test_tdms_counts_are_not_passed_off_as_g(path):
    plain = {"wf_increment": 0.01, "unit_string": "g"}
    tdms(
        path,
        [("g", "A", WAVE.astype("i2"), plain | {"NI_Scale[0]_Scale_Type": "Odd"}), ("g", "B", WAVE, plain)],
    )
    with pytest.raises(InputError, match="channel A has a scale of type Odd"):
        read(path)
    assert read(path, channels="B").units == ("g",)


# HDF5 and MAT


@pytest.mark.parametrize(
    ("units", "zero", "size"),
    [
        ("days since 1970-01-01", datetime(1970, 1, 1, tzinfo=UTC), 86400),
        ("seconds since 2000-01-01 00:00:00", datetime(2000, 1, 1, tzinfo=UTC), 1),
        ("milliseconds since 2024-3-5 9:0:0 +01:00", START, 1e-3),
    ],
)
def test_netcdf_times(path, units, zero, size):
    with h5py.File(path, "w") as file:
        file["acc"], file["time"] = DATA, ((START - zero).total_seconds() + np.arange(600) / 100) / size
        file["time"].attrs["units"] = units
    record = read(path)
    assert record.fs == 100 and abs(record.start - START) < timedelta(microseconds=5)
    assert_array_equal(record.data, DATA)


def mat73(path, fill):
    with h5py.File(path, "w", userblock_size=512) as file:

        def put(name, values, kind="double"):
            file.create_dataset(name, data=values).attrs["MATLAB_class"] = np.bytes_(kind)
            return file[name].ref

        fill(put)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    return path


def test_mat73_objects_and_complex_values_are_no_samples(path):
    handle = np.uint32([[0xDD000000, 2, 1, 1, 1, 1]])
    with pytest.raises(InputError, match="T is a MATLAB object"):
        read(mat73(path, lambda put: put("T", handle, "timetable")), 100)
    with pytest.raises(InputError, match="spectrum"):
        read(mat73(path, lambda put: put("H", np.rec.fromarrays([DATA, -DATA], names="real,imag"))), 100)
    assert_array_equal(
        read(mat73(path, lambda put: (put("t0", handle, "datetime"), put("a", DATA.T))), 100).data, DATA
    )


def test_mat73_cells_read_like_those_of_version_5(path, tmp_path):
    def fill(put):
        put(
            "acc", np.array([[put(f"#refs#/{i}", [v]) for i, v in enumerate(DATA.T)]], h5py.ref_dtype), "cell"
        )

    cells = np.empty(3, object)
    cells[:] = list(DATA.T)
    savemat(tmp_path / "a.mat", {"acc": cells})
    assert read(mat73(path, fill), 100).channels == read(tmp_path / "a.mat", 100).channels
    assert_array_equal(read(path, 100).data, DATA)


@pytest.mark.parametrize(("units", "each"), [("s, g", ("g", "g")), ("s, g, m/s^2", ("g", "m/s^2"))])
def test_one_text_for_the_units_of_a_structure(path, units, each):
    with path.open("wb") as file:
        savemat(file, {"run": {"t": np.arange(600) / 100, "a": DATA[:, 0], "b": DATA[:, 1], "units": units}})
    assert read(path).units == each


def test_reading_hdf5_does_not_lock_out_its_logger(path, monkeypatch):
    from shm_nb.io import containers

    def logger_writes_meanwhile(*given, usual=containers.variable_channels):
        subprocess.run(
            [sys.executable, "-c", f"import h5py; h5py.File({str(path)!r}, 'a').close()"], check=True
        )
        return usual(*given)

    with h5py.File(path, "w") as file:
        file["acc"] = DATA
    monkeypatch.setattr(containers, "variable_channels", logger_writes_meanwhile)
    assert_array_equal(read(path, 100).data, DATA)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "f2"])
@pytest.mark.parametrize("rows", [6, 600])
def test_counts_over_their_whole_range_raise_no_warning(dtype, rows):
    limits = np.iinfo("i2" if dtype == "f2" else dtype)
    counts = np.random.default_rng(0).uniform(limits.min * 0.99, limits.max * 0.99, (rows, 7)).astype(dtype)
    with warnings.catch_warnings(action="error"):
        for given in (counts, pd.DataFrame(counts, columns=list("abcdefg"))):
            assert_array_equal(read(given, 100).data, counts)


# Text


def test_a_time_of_maximum_is_not_the_clock(path):
    head = '"TOA5"\n"TIMESTAMP","A_Max","A_TMx","B"\n"TS","g","g","g"\n"","Max","TMx","Smp"\n'
    minutes = pd.date_range("2024-03-05 08:00", periods=30, freq="min")
    path.write_text(
        head
        + "".join(f'"{t}",1,"{t - timedelta(seconds=i * 7 % 60)}",{i % 3}\n' for i, t in enumerate(minutes))
    )
    record = read(path)
    assert (record.fs, record.start, record.data.shape) == (1 / 60, minutes[0], (30, 2))


@pytest.mark.parametrize(
    ("first", "fs", "form"),
    [(997, 100, "%.5g"), (0, 128, "%.4g"), (98, 200, "%.3e"), (9998.5, 100, "%g"), (95, 50, "%.4g")],
)
@pytest.mark.parametrize("lost", [slice(0), slice(4000, 4200)])
def test_times_with_few_digits(path, first, fs, form, lost):
    values = np.tile(WAVE, 10)
    rows = [f"{form % (first + i / fs)},{value}\n" for i, value in enumerate(values)]
    del rows[lost]
    path.write_text("t,a\n" + "".join(rows))
    record = read(path)
    assert record.fs == fs and abs(len(record.data) - 6000) <= bool(lost.start)
    assert_array_equal(record.data[:3900, 0], values[:3900])
    assert (200 <= np.isnan(record.data).sum() < 250) if lost.start else np.isfinite(record.data).all()


@pytest.mark.parametrize(
    "header",
    [
        "x,y,z,Absolute acceleration,x:valid,y_flag,isValid",
        "ax,ay,az,a,gx,gy,gz",
        "gFx,gFy,gFz,TgF,wx,wy,wz",
        "Acc x (m/s^2),Acc y (m/s^2),Acc z (m/s^2),R (m/s^2),Gyroscope x,Gyroscope y,Gyroscope z",
    ],
)
def test_flags_magnitudes_and_gyroscopes_are_no_sensors(header):
    xyz = DATA / 1e4 + [0, 0, 9.81]
    others = np.ones((600, 3)) if "valid" in header else DATA[::-1]
    frame = pd.DataFrame(np.c_[xyz, np.linalg.norm(xyz, axis=1), others].round(6), columns=header.split(","))
    assert_allclose(read(frame, 100).data, xyz)
    everything = read(frame, 100, range(7)).channels
    assert read(frame, 100, expected=everything).channels == everything  # for a baseline that has them


def test_two_vertical_sensors_are_both_kept():
    data = np.c_[DATA, DATA[:, 2] + DATA[::-1, 0] / 10] / 1e4 + [0, 0, 9.81, 9.81]
    assert len(read(pd.DataFrame(data, columns=["gx", "gy", "gz", "z2"]), 100).channels) == 4


@pytest.mark.parametrize(("separator", "mark", "rest"), [(",", ".", ""), (";", ",", ",,"), ("\t", ".", "")])
def test_rows_that_are_each_one_quoted_cell(path, separator, mark, rest):
    frame = pd.DataFrame(DATA, pd.Index(np.arange(600) / 100, name="t"), ["a", "b", "c"])
    lines = frame.to_csv(sep=separator, decimal=mark, quoting=2 if mark == "." else 0).splitlines()
    path.write_text(
        "".join('"' + line.replace('"', '""') + f'"{rest}\r\n' for line in lines), "utf-8-sig", newline=""
    )
    assert read(path).channels == ("a", "b", "c")
    assert_array_equal(read(path).data, DATA)


@pytest.mark.parametrize(
    ("header", "date"),
    [
        ("Time (DD/MM/YYYY hh:mm:ss),a", "05/03/2024"),
        ("Date format: mm/dd/yy\nTime,a", "03/05/24"),
        ("Time,a\nM/d/yyyy,g", "3/5/2024"),
        ("Time [yy-mm-dd],a", "24-03-05"),
    ],
)
def test_a_date_order_that_the_header_states(path, header, date):
    path.write_text(f"{header}\n" + "".join(f"{date} 08:00:00.{i},{(-1) ** i}\n" for i in range(10)))
    record = read(path, timezone="UTC")
    assert (record.start, record.channels) == (START, ("a",))
