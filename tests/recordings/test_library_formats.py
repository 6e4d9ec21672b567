"""MATLAB, LabVIEW, TDMS and UFF files, which state more than their samples."""

import errno
import pickle
import struct
import sys

import h5py
import numpy as np
import pytest
import pyuff
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat, wavfile

from rulcore.core.errors import RulcoreError, UnavailableError
from rulcore.recordings.channels.probe import read_as
from rulcore.recordings.reader import SnapshotReader

SIGNAL = np.random.default_rng(0).normal(size=(2, 600)).round(4)
X, Y = SIGNAL


def read(path, **stated):
    contents = read_as(path.parent, [path.name], stated)
    return contents, contents.reader(path)


def lvm_text(segments, x_columns="No", pause=0, unit="g"):
    """Two channels at 1,024 Hz, with an empty one between them and a comment."""
    lines = ["LabVIEW Measurement\t", "Separator\tTab", f"X_Columns\t{x_columns}", "***End_of_Header***\t"]
    start = 0
    for values in segments:
        count = values.shape[1]
        lines += ["\t", "Channels\t3\t\t\t", f"Samples\t{count}\t0\t{count}\t", f"Y_Unit_Label\t{unit}\t\t{unit}\t"]
        lines += [f"X0\t{start / 1024}\t0\t{start / 1024}\t", "Delta_X\t0.000977\t1.000000\t0.000977\t"]
        lines += ["***End_of_Header***\t\t\t\t", "X_Value\tde\tspare\tnde\tComment"]
        for row, (x, y) in enumerate(values.T, start):
            time = "" if x_columns == "No" else f"{row / 1024:.6f}"
            lines.append(f"{time}\t{x}\t\t{y}" + "\tgrease added" * (row == 7))
        start += count + pause
    return "\r\n".join([*lines, "", "", ""])


def save_tdms(path, unit="g"):
    properties = {"wf_increment": 1 / 1024, "unit_string": unit}
    with TdmsWriter(path) as writer:
        for x, y in np.split(SIGNAL, 3, axis=1):
            channels = {"de": (x, properties), "nde": (y, properties), "oil": (x + 50, {"unit_string": "Deg C"})}
            writer.write_segment([ChannelObject("rig", name, *channel) for name, channel in channels.items()])


def save_uff(path, unit="g", binary=0, function=1):
    records = [
        pyuff.prepare_58(
            binary=binary, func_type=function, id1=name, rsp_node=1, rsp_dir=1, ref_node=0, ref_dir=0, data=values,
            x=np.arange(600) / 1024, abscissa_spacing=1, abscissa_spec_data_type=17, ordinate_spec_data_type=12,
            orddenom_spec_data_type=0, ordinate_axis_units_lab=unit,
        )
        for name, values in (("de", X), ("nde", Y))
    ]  # fmt: skip
    for record in records:
        pyuff.UFF(str(path)).write_sets(record, "add")


def save_v73(path, variables):
    """As MATLAB writes version 7.3: a list stands for a cell, and a tuple for a struct array."""

    def put(group, name, value):
        if isinstance(value, dict | tuple):
            node = group.create_group(name)
            for key in value if isinstance(value, dict) else value[0]:
                if isinstance(value, dict):
                    put(node, key, value[key])
                else:
                    del put(node, key, [record[key] for record in value]).attrs["MATLAB_class"]
        elif isinstance(value, list):
            items = [put(references, str(len(references)), item).ref for item in value]
            node = group.create_dataset(name, data=[items], dtype=h5py.ref_dtype)
        else:
            data = np.array(list(map(ord, value)), "u2") if isinstance(value, str) else value
            node = group.create_dataset(name, data=np.atleast_2d(data))
        kinds = {dict: "struct", tuple: "struct", list: "cell", str: "char"}
        node.attrs["MATLAB_class"] = np.bytes_(kinds.get(type(value), "double"))
        return node

    with h5py.File(path, "w", userblock_size=512) as file:
        references = file.create_group("#refs#")
        for name, value in variables.items():
            put(file, name, value)


def save_v5(path, variables):
    def convert(value):
        if isinstance(value, dict):
            return {key: convert(item) for key, item in value.items()}
        if not isinstance(value, list | tuple):
            return value
        array = np.empty(len(value), object if isinstance(value, list) else [(key, object) for key in value[0]])
        for place, item in enumerate(value):
            array[place] = item if isinstance(value, list) else tuple(item.values())
        return array

    savemat(path, convert(variables))


SAVERS = {
    "plain.lvm": lambda path, unit="g": path.write_text(lvm_text([SIGNAL], unit=unit)),
    "timed.lvm": lambda path, unit="g": path.write_text(lvm_text([SIGNAL], "One", unit=unit), "utf-16"),
    "commas.lvm": lambda path, unit="g": path.write_text(lvm_text([SIGNAL], unit=unit).replace(".", ",")),
    "segments.lvm": lambda path, unit="g": path.write_text(lvm_text(np.split(SIGNAL, 3, axis=1), unit=unit)),
    "segments.tdms": save_tdms,
    "text.uff": save_uff,
    "binary.unv": lambda path, unit="g": save_uff(path, unit, binary=1),
    "v5.mat": lambda path, unit="g": save_v5(path, {"de": X, "nde": Y, "Fs": 1024, "units": unit}),
    "v73.mat": lambda path, unit="g": save_v73(path, {"de": X, "nde": Y, "dt": 1 / 1024, "units": unit}),
}


@pytest.mark.parametrize("name", SAVERS)
def test_samples_names_rate_and_units_are_read(tmp_path, name):
    SAVERS[name](path := tmp_path / name)
    contents, values = read(path)
    assert (contents.channels, contents.sample_rate, contents.units) == (("de", "nde"), 1024, "g")
    np.testing.assert_allclose(values, SIGNAL, atol=1e-6)
    with pytest.raises(RulcoreError, match=r"1024 Hz.* 1000 Hz"):
        read(path, sample_rate=1000)

    reader = pickle.loads(pickle.dumps(read(path, snapshot_samples=250, columns=["nde"])[0].reader))
    np.testing.assert_allclose(reader(path, 250), [Y[250:500]], atol=1e-6)
    with pytest.raises(RulcoreError, match="too short"):
        reader(path, 500)

    SAVERS[name](other := tmp_path / f"other_{name}", "m/s^2")
    with pytest.raises(RulcoreError, match="changes the units"):
        contents.reader(other)


@pytest.mark.parametrize("name", SAVERS)
def test_damage_is_a_bad_file_and_never_a_traceback(tmp_path, name):
    SAVERS[name](path := tmp_path / name)
    reader, whole = read(path)[0].reader, path.read_bytes()
    for size in (0, 30, 200, len(whole) // 3):
        path.write_bytes(whole[:size])
        try:
            assert reader(path).shape[1] < 300
        except RulcoreError as error:
            assert name in str(error) and not isinstance(error, UnavailableError)


@pytest.mark.parametrize("count", [None, 100])
@pytest.mark.parametrize("suffix", ["csv", "lvm", "npy", "mat", "wav", "tdms", "uff"])
def test_a_file_that_the_system_withholds_is_not_a_bad_one(tmp_path, suffix, count):
    (tmp_path / f"folder.{suffix}").mkdir()
    for name in ("gone", "folder"):
        with pytest.raises(UnavailableError, match=name):
            SnapshotReader(1, samples=count)(tmp_path / f"{name}.{suffix}")
        with pytest.raises(UnavailableError, match=name):
            read_as(tmp_path, [f"{name}.{suffix}"], {})


def test_a_read_error_that_a_library_hides_is_not_a_bad_file(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(errno.ESTALE, "Stale file handle")

    save_uff(tmp_path / "1.uff")
    monkeypatch.setattr(pyuff.pyuff, "open", fail, raising=False)
    with pytest.raises(UnavailableError, match="Stale file handle"):
        SnapshotReader(2)(tmp_path / "1.uff")


def test_a_missing_library_is_not_a_bad_file(tmp_path, monkeypatch):
    wavfile.write(tmp_path / "1.wav", 1000, X)
    monkeypatch.setitem(sys.modules, "soundfile", None)
    with pytest.raises(UnavailableError, match="soundfile"):
        SnapshotReader(1)(tmp_path / "1.wav")


def test_lvm_neither_reads_nor_writes_a_pickle(tmp_path):
    SAVERS["plain.lvm"](tmp_path / "1.lvm")
    (tmp_path / "1.lvm.pkl").write_bytes(b"loading this would fail")
    np.testing.assert_array_equal(read(tmp_path / "1.lvm")[1], SIGNAL)
    assert (tmp_path / "1.lvm.pkl").read_bytes() == b"loading this would fail"


@pytest.mark.parametrize("x_columns", ["No", "One"])
def test_a_pause_between_lvm_segments_is_named(tmp_path, x_columns):
    (path := tmp_path / "1.lvm").write_text(lvm_text(np.split(SIGNAL, 2, axis=1), x_columns, pause=900))
    with pytest.raises(RulcoreError, match="skips 900 after sample 300"):
        read(path)
    with pytest.raises(RulcoreError, match="has pauses"):
        read(path, snapshot_samples=300)


def test_a_spectrum_is_no_time_record(tmp_path):
    save_uff(tmp_path / "1.uff", function=9)
    with pytest.raises(RulcoreError, match="power spectral density, not a time record"):
        read(tmp_path / "1.uff")


RECORDS = ({"Name": "force", "Data": 1000 + X[:300], "Unit": "N"}, {"Name": "vib", "Data": Y, "Unit": "g"})


@pytest.mark.parametrize("save", [save_v5, save_v73])
@pytest.mark.parametrize(
    ("variables", "columns", "channels", "values"),
    [
        ({"bearing": {"gs": X, "sr": 1024, "rate": 25}}, None, ("channel1",), [X]),
        ({"bearing": {"gs": X}}, ["gs"], ("bearing.gs",), [X]),
        ({"X105_DE_time": X, "X105_FE_time": Y, "X105RPM": 1797}, None, ("DE_time", "FE_time"), SIGNAL),
        ({"X105_DE_time": X, "X105_FE_time": Y}, ["X105_FE_time"], ("FE_time",), [Y]),
        ({"long": X, "short": Y[:300]}, ["short"], ("short",), [Y[:300]]),
        ({"tach": X, "acc": Y[:300]}, None, ("acc",), [Y[:300]]),
        ({"acc": SIGNAL.T, "other": X}, ["acc"], ("acc_1", "acc_2"), SIGNAL),
        ({"acc": X, "fft": X[:99] * 1j, "note": "x" * 999}, None, ("channel1",), [X]),
        ({"data": [X, "text", Y]}, None, ("data{1}", "data{3}"), SIGNAL),
        ({"s": ({"v": X}, {"v": Y})}, None, ("s(1).v", "s(2).v"), SIGNAL),
        ({"run": {"Y": RECORDS}}, ["force"], ("force",), [1000 + X[:300]]),
        ({"run": {"Y": RECORDS}}, ["vib"], ("vib",), [Y]),
    ],
)
def test_matlab_variables(tmp_path, save, variables, columns, channels, values):
    save(tmp_path / "1.mat", variables)
    contents, found = read(tmp_path / "1.mat", **({"columns": columns} if columns else {}))
    assert contents.channels == channels
    np.testing.assert_array_equal(found, values)


def test_variables_that_carry_their_files_number_are_one_channel(tmp_path):
    for number in (105, 106):
        savemat(tmp_path / f"{number}.mat", {f"X{number}_DE_time": X + number, f"X{number}_FE_time": Y})
    first, later = (read_as(tmp_path, [f"{number}.mat"], {"columns": ["DE_time"]}) for number in (105, 106))
    assert (first.channels, repr(first.reader)) == (later.channels, repr(later.reader))
    np.testing.assert_array_equal(first.reader(tmp_path / "106.mat"), [X + 106])


def test_a_long_variable_that_is_passed_over_is_named(tmp_path, caplog):
    savemat(tmp_path / "1.mat", {"a": X, "b": Y[:300], "gains": [1, 2], "fs": 2000, "fs_b": 1000})
    assert read(tmp_path / "1.mat")[0].sample_rate == 2000
    assert ": b (300 samples where the channels have 600)." in caplog.text
    assert read(tmp_path / "1.mat", columns=["b"])[0].sample_rate == 1000
    with pytest.raises(RulcoreError, match="a has 600, b has 300"):
        read(tmp_path / "1.mat", columns=["a", "b"])


def test_a_picked_variable_is_not_replaced_by_another(tmp_path):
    savemat(tmp_path / "1.mat", {"a": X, "b": Y[:300]})
    savemat(tmp_path / "2.mat", {"a": X[:300]})
    with pytest.raises(RulcoreError, match=r"2\.mat has no channel 'b'"):
        read(tmp_path / "1.mat", columns=["b"])[0].reader(tmp_path / "2.mat")


def add_table_v5(path):
    def element(kind, data):
        return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)

    handle = element(6, struct.pack("<II", 13, 0)) + element(5, struct.pack("<ii", 6, 1)) + element(1, b"")
    names = b"".join(element(1, text) for text in (b"vib", b"MCOS", b"timetable"))
    table = element(6, struct.pack("<II", 17, 0)) + names + element(14, handle + element(6, bytes(24)))
    path.write_bytes(path.read_bytes() + element(14, table))


def add_table_v73(path):
    with h5py.File(path, "a") as file:
        file["vib"] = np.array([[0xDD000000, 2, 1, 1, 1, 1]], np.uint32)
        file["vib"].attrs.update(MATLAB_class=np.bytes_("timetable"), MATLAB_object_decode=3)


@pytest.mark.parametrize(("save", "add_table"), [(save_v5, add_table_v5), (save_v73, add_table_v73)])
def test_a_matlab_table_is_named(tmp_path, caplog, save, add_table):
    for name, values in (("1.mat", X[:5]), ("2.mat", X)):
        save(tmp_path / name, {"a": values})
        add_table(tmp_path / name)
    with pytest.raises(RulcoreError, match="vib is a MATLAB timetable"):
        read(tmp_path / "1.mat")
    np.testing.assert_array_equal(read(tmp_path / "2.mat")[1], [X])
    assert "vib (which is a MATLAB timetable" in caplog.text


@pytest.fixture
def published(real_data):
    """Files from the test folders of lvm_read, npTDMS and pyuff, and MFPT's."""

    def published(name):
        if not (found := next(real_data.glob(f"f*/*/{name}"), None)):
            pytest.skip(f"{name} is not among the real recordings")
        return found

    return published


@pytest.mark.parametrize(
    ("name", "shape", "sample_rate", "units", "first"),
    [
        ("long_single_header_multi_ch.lvm", (3, 16_384), 1024, "a.u.", 0.05253),
        ("multi_time_column.lvm", (2, 3), 51_200, "a.u.", -0.035229),
        ("no_decimal_separator.lvm", (3, 4), 4000, "g", -0.008807),
        ("short.lvm", (1, 10), 25_600, "m/s²", 1.204792),
        ("short_new_line_end.lvm", (1, 10), 25_600, "m/s²", 1.204792),
        ("with_empty_fields.lvm", (3, 7), 1000, "a.u.", -0.011923),
        ("big_endian.tdms", (2, 3500), 1000, "a.u.", 0),
        ("raw1.tdms", (7, 2000), 50_000, "V", -0.18402661),
        ("Sample_UFF58b_bin.uff", (1, 79_292), 65_536, "Pa", -0.01475526),
        ("binary8byte.uff", (1, 250), 100, "g", 0),
        ("time-history-not-all-columns-filled.uff", (1, 13), 20_000, "m/s²", -3.81956),
        ("InnerRaceFault_vload_1.mat", (1, 146_484), 48_828, "a.u.", -0.1762558),
    ],
)
def test_real_files_are_read(published, name, shape, sample_rate, units, first):
    contents, values = read(published(name))
    assert (values.shape, contents.sample_rate, contents.units) == (shape, sample_rate, units)
    assert values[0, 0] == pytest.approx(first)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("with_comments.lvm", r"no vibration.*Temperatura \(°C\)"),
        ("non_ascii_header.uff", "frequency response function"),
        ("sample_dataset58_psd.uff", "power spectral density"),
    ],
)
def test_real_files_without_vibration_are_refused(published, name, reason):
    with pytest.raises(RulcoreError, match=reason):
        read(published(name))
