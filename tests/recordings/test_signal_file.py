import numpy as np
import pytest
import scipy.io
import soundfile

from rulcore import Cache, RulcoreError, extract
from rulcore.recordings import discover
from rulcore.recordings.formats.speeds import speed_in_properties
from rulcore.recordings.reader import read_with_speed
from rulcore.recordings.signal_file import read_signal_file

RATE = 4000
T = np.arange(2000) / RATE
X, Y = np.random.default_rng(0).normal(size=(2, len(T))).round(4)
PULSES = 5.0 * (25 * T % 1 < 0.1)


def write_csv(path, columns, above="", separator=","):
    rows = [separator.join("" if np.isnan(v) else f"{v:.5f}" for v in row) for row in np.transpose([*columns.values()])]
    path.write_text("\n".join([above, separator.join(columns), *rows, ""]).lstrip())
    return path


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(
    ("line", "speed"),
    [
        ("RPM: 1480", 1480),
        ("# Shaft speed = 1,480 rpm", 1480),
        ("Drehzahl [1/min]{}1480", 1480),
        ("fs=4000 Hz rpm=1480.5 load=3", 1480.5),
        ("Speed{0}24.5{0}Hz", 1470),
        ("shaft_rate_hz: 24.500", 1470),
        ("Operator{0}RPM{0}Load\nJo{0}1480{0}3", 1480),
        ("RPM{0}1480{0}Load{0}3", 1480),
        ("Speed: 1480", 1480),
        ("Speed: 25", None),
        ("Speed: 800 m/min", None),
        ("Speed: 1.480 rpm", None),
        ("RPM: 1200-1500", None),
        ("RPM: 0", None),
        ("Rated speed: 1480 rpm", None),
        ("Max RPM: 1480", None),
        ("1500 rpm{}2048", None),
        ("Motor speed: 1480 rpm\nShaft speed: 370 rpm", None),
    ],
)
def test_a_speed_above_the_header(tmp_path, line, speed, separator):
    path = write_csv(tmp_path / "a.csv", {"time [s]": T, "x": X, "y": Y}, line.format(separator), separator)
    found = read_signal_file(path)
    assert (found.speed_rpm, found.sample_rate, found.channels) == (speed, RATE, ("x", "y"))
    np.testing.assert_array_equal(found.samples, [X, Y])


@pytest.mark.parametrize(
    ("heading", "values", "speed"),
    [
        ("rpm", 1400 + 400 * T, 1500),
        ("n [1/min]", -1500 + 0 * T, 1500),
        ("shaft_speed [Hz]", 25 + 0 * T, 1500),
        ("Speed", 1500 + PULSES / 5, 1500),
        ("tacho_rpm", np.where(np.arange(len(T)) % 100, np.nan, 1500), 1500),
        ("rpm", 0 * T, 0),
        ("speed", 25 + 0 * T, None),
        ("speed [V]", 250 + 0 * T, None),
        ("setpoint_rpm", 1500 + 0 * T, None),
        ("rpm", PULSES, None),
    ],
)
def test_a_column_of_speeds(tmp_path, heading, values, speed):
    found = read_signal_file(write_csv(tmp_path / "a.csv", {"x": X, heading: values}), sample_rate=RATE)
    assert (found.speed_rpm, found.channels) == (pytest.approx(speed, abs=0.2), ("x",))
    assert (found.speeds_rpm is None) if speed is None else found.speeds_rpm.shape == X.shape
    assert (found.tachometer is not None) == (values is PULSES)


@pytest.mark.parametrize(
    ("heading", "values", "named"),
    [
        ("ch2", PULSES, None),
        ("Tacho", np.sin(160 * T).round(4), None),
        ("ch2", np.sin(160 * T).round(4), "CH2"),
        ("ch2", np.sin(160 * T).round(4), 2),
    ],
)
def test_a_tachometer_by_shape_name_or_request(tmp_path, caplog, heading, values, named):
    path = write_csv(tmp_path / "a.csv", {"time": T, "ch1": X, heading: values, "ch3": Y})
    found = read_signal_file(path, tachometer=named)
    assert (found.channels, caplog.text) == (("ch1", "ch3"), "")
    np.testing.assert_array_equal(found.tachometer, values)


def test_a_flag_is_no_tachometer_and_one_pulse_a_turn_is_preferred(tmp_path):
    columns = {"x": X, "status": 1.0 * (10 * T % 1 < 0.5), "encoder": 1.0 * (400 * T % 1 < 0.5), "keyphasor": PULSES}
    found = read_signal_file(write_csv(tmp_path / "a.csv", columns), sample_rate=RATE)
    np.testing.assert_array_equal(found.tachometer, PULSES)


@pytest.mark.parametrize("suffix", [".mat", ".npz"])
def test_variables(tmp_path, suffix):
    def read(**variables):
        path = tmp_path / f"a{suffix}"
        scipy.io.savemat(path, variables) if suffix == ".mat" else np.savez_compressed(path, **variables)
        return read_signal_file(path)

    found = read(X105_DE_time=X[:, None], X105_FE_time=Y[:, None], X105RPM=np.uint16([[1797]]), fs=RATE, units="g")
    assert (found.channels, found.speed_rpm, found.sample_rate, found.units) == (
        ("DE_time", "FE_time"),
        1797,
        RATE,
        "g",
    )
    np.testing.assert_array_equal(found.samples, [X, Y])
    assert read(gs=X, sr=RATE, rate=25, load="0").speed_rpm == 1500
    assert read(x=X, rate=RATE).speed_rpm is None
    found = read(x=X, fs=RATE, tach=PULSES[::2], fs_tach=RATE / 2, rpm=[1400.0, 1600.0])
    np.testing.assert_array_equal(found.tachometer[::2], PULSES[::2])
    assert (found.speed_rpm, found.speeds_rpm.shape) == (1500, X.shape)


def test_a_speed_in_a_struct_of_settings_or_a_tdms_property(tmp_path):
    from nptdms import ChannelObject, RootObject, TdmsWriter

    scipy.io.savemat(tmp_path / "a.mat", {"run": {"x": X}, "info": {"fs": RATE, "ShaftSpeed": "1480 rpm"}})
    with TdmsWriter(tmp_path / "a.tdms") as writer:
        writer.write_segment([RootObject({"RPM": 1480}), ChannelObject("g", "x", X, {"wf_increment": 1 / RATE})])
    assert [read_signal_file(tmp_path / name).speed_rpm for name in ("a.mat", "a.tdms")] == [1480, 1480]
    assert speed_in_properties({"rpm": np.nan, "speed": 1e300}) is None


def test_the_published_mfpt_files(real_data):
    for path in (real_data / "faults" / "mfpt").glob("*.mat"):
        found = read_signal_file(path)
        assert (found.samples.shape, found.sample_rate, found.speed_rpm) == ((1, 146_484), 48_828, 1500)


def test_an_archive_is_never_unpickled_and_damage_is_named(tmp_path):
    np.savez(path := tmp_path / "a.npz", x=X, meta={"rpm": 1480}, fs=RATE)
    assert read_signal_file(path).speed_rpm is None
    path.write_bytes(path.read_bytes()[:-99])
    with pytest.raises(RulcoreError, match=r"a\.npz is not a whole, readable NumPy file"):
        read_signal_file(path)


def test_a_file_past_the_limit_is_read_up_to_there(tmp_path, caplog):
    soundfile.write(tmp_path / "a.wav", np.resize(X, 2**21 + 5) / 9, RATE)
    assert read_signal_file(tmp_path / "a.wav").samples.shape == (1, 2**21)
    assert "first 2,097,152 samples" in caplog.text


@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        ({"x": X}, {}, "does not state its sample rate"),
        ({"x": X}, {"sample_rate": -1}, "sample_rate must be"),
        ({"time": T, "x": X}, {"sample_rate": 12_000}, "sampled at 4000 Hz"),
        ({"time": T, "x": X}, {"tachometer": "key"}, "--tachometer` asks for 'key', but .* has x"),
        ({"time": T, "x": X}, {"tachometer": 1}, "no vibration beside"),
        ({"time": T, "x": X}, {"columns": [3]}, "--columns` asks for 3"),
    ],
)
def test_refusals(tmp_path, columns, options, cause):
    with pytest.raises(RulcoreError, match=cause):
        read_signal_file(write_csv(tmp_path / "a.csv", columns), **options)


def speeds_in(folder, description=""):
    (folder / "rulcore.toml").write_text(f"sample_rate = {RATE}\ninterval = 60\n{description}")
    (run,) = discover(folder)
    return [read_with_speed(run.reader, run.folder / one.file, one.start)[1] for one in run.snapshots]


def test_each_snapshot_of_a_folder_has_its_own_speed(tmp_path):
    for number, rpm in enumerate([1500, 1500, 900], 1):
        for channel in "xy":
            write_csv(tmp_path / f"{number}_{channel}.csv", {"acc": X}, f"RPM: {rpm}")
    assert speeds_in(tmp_path) == [1500, 1500, 900]


def test_a_folders_pulses_count_once_their_number_is_given(tmp_path):
    for number, hertz in enumerate([25, 17.3, 0], 1):
        np.savez(tmp_path / f"{number}.npz", x=X, tacho=1.0 * (2 * hertz * T % 1 < 0.3))
    assert speeds_in(tmp_path) == [None] * 3
    assert speeds_in(tmp_path, "pulses_per_turn = 2") == pytest.approx([1500, 1038, None], abs=1)


def test_the_speeds_reach_the_bearing_even_if_the_pulses_are_described_later(tmp_path):
    (folder := tmp_path / "pump").mkdir()
    for number, hertz in enumerate([25, 20, 30], 1):
        write_csv(folder / f"{number}.csv", {"x": X + number * Y, "ch2": 1.0 * (hertz * T % 1 < 0.3)})
    for description, speeds in (("speed_rpm = 999", [999] * 3), ("pulses_per_turn = 1", [1500, 1200, 1800])):
        speeds_in(folder, description)
        extract(folder, cache=tmp_path / "cache", features=[], progress=False)
        assert Cache(tmp_path / "cache")["pump"].operation.speed_rpm == pytest.approx(speeds, abs=1)


def test_each_piece_of_a_long_recording_has_its_own_speed(tmp_path):
    write_csv(tmp_path / "run.csv", {"x": X, "rpm": np.repeat([900, 1500], 1000)})
    np.savez(tmp_path / "results.npz", x=Y)
    assert speeds_in(tmp_path, "snapshot_samples = 1000") == [900, 1500]
