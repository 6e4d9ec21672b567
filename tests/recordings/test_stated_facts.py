"""What a file states of its rate, its times, its units and its columns is believed or checked."""

import pickle

import numpy as np
import pytest

from rulcore.core.errors import RulcoreError
from rulcore.recordings.channels.probe import read_as

COUNT = 4000
NOISE = np.random.default_rng(0).normal(size=(3, COUNT)).round(4)
INDEX = np.arange(COUNT)


@pytest.fixture
def contents(write):
    """Write a file for each header, or one, with these columns, and say what they hold."""

    def contents(header, *columns, **stated):
        rows = [",".join(map(str, row)) for row in zip(*columns, strict=True)]
        headers = header if isinstance(header, list) else [header]
        for number, text in enumerate(headers, 1):
            folder = write(".", f"{number}.csv", [text, *rows] if text else rows)
        return read_as(folder, [f"{number}.csv" for number in range(1, len(headers) + 1)], stated)

    return contents


def clock(seconds, pattern="{:02.0f}:{:02.0f}:{:09.6f}"):
    return [pattern.format(time // 3600 % 24, time // 60 % 60, time % 60) for time in seconds.round(6)]


@pytest.mark.parametrize(
    "preamble",
    [
        "Sample rate: 25600 Hz",
        "# Sampling frequency = 25.6 kHz",
        "Sample rate: 25,600 Hz",
        "Abtastrate: 25,6 kHz",
        "SampleRate,25600",
        '"Sample Rate (Hz)","25 600"',
        "sample_rate [kS/s],25.6,25.6",
        "% gain=2 fs=25600 range=50",
        "Pump 3 sampled at 25.6kHz",
        "Baud rate: 115200\nRate,25600",
        "Sample interval: 600 s\ndt [ms],0.0390625",
        "Delta_X,0.000039",
        "gain,fs,range\n2,25600,50",
    ],
)
def test_a_rate_in_the_preamble_is_believed_or_checked(contents, preamble):
    found = contents(f"{preamble}\nx,y", *NOISE[:2])
    assert (found.sample_rate, found.channels, found.length) == (25_600, ("x", "y"), COUNT)
    with pytest.raises(RulcoreError, match=r"1\.csv is sampled at 25600 Hz .* given as 25000 Hz"):
        contents(f"{preamble}\nx,y", *NOISE[:2], sample_rate=25_000)


@pytest.mark.parametrize(
    "preamble",
    ["FS: 16 g", "fs = 29.95", "Shaft rate: 1800", "Rate: 1800 rpm", "Sampling time: 10:00:00", "ts=1700000000"],
)
def test_other_figures_are_not_taken_for_the_rate(contents, preamble):
    assert contents(f"{preamble}\nx,y", *NOISE[:2]).sample_rate is None
    assert contents(f"{preamble}\nx,y", *NOISE[:2], sample_rate=12_000).sample_rate == 12_000


JITTER = np.random.default_rng(1).uniform(0, 1, COUNT)
TIMES = {
    "seconds": ("time [s]", lambda t: t),
    "no unit": ("t", lambda t: t.round(7)),
    "late start": ("Time", lambda t: (600 + t).round(6)),
    "rounded": ("time (s)", lambda t: t.round(4)),
    "coarser than a sample": ("time_ms", lambda t: (1000 * t).astype(int)),
    "four digits": ("time [s]", lambda t: [f"{time:.4g}" for time in t]),
    "single precision": ("time [s]", lambda t: (100 + t).astype(np.float32).astype(float)),
    "jitter": ("micros", lambda t: (1e6 * t + 60 * JITTER).astype(int)),
    "wrapping": ("us", lambda t: (1e6 * t + 900_000).astype(int) % 10**6),
    "unix nanoseconds": ("timestamp", lambda t: 17 * 10**17 + (1e9 * t).astype(int)),
    "clock": ("when", lambda t: clock(36_000 + t)),
    "clock at midnight": ("when", lambda t: clock(86_399.9 + t)),
    "date and zone": ("when", lambda t: clock(t, "2024-03-01T{:02.0f}:{:02.0f}:{:09.6f}+01:00")),
    "date and milliseconds": ("when", lambda t: clock(t, "01.03.2024 {:02.0f}:{:02.0f}:{:06.3f}")),
    "minutes": ("when", lambda t: [text[3:] for text in clock(59.9 + t)]),
}


@pytest.mark.parametrize("rate", [900, 9000, 25_600])
@pytest.mark.parametrize("style", TIMES)
def test_a_time_column_gives_the_rate(contents, style, rate):
    heading, written = TIMES[style]
    found = contents(f"{heading},x", written(INDEX / rate), NOISE[0])
    assert (found.sample_rate, found.channels) == (rate, ("x",))
    with pytest.raises(RulcoreError, match=f"sampled at {rate} Hz according to its time column.* 12000 Hz"):
        contents(f"{heading},x", written(INDEX / rate), NOISE[0], sample_rate=12_000)


@pytest.mark.parametrize("style", TIMES)
def test_dropped_samples_are_named(contents, style):
    heading, written = TIMES[style]
    with pytest.raises(RulcoreError, match=r"1\.csv has dropped samples: .* skips (39|40|41) after sample [23],"):
        contents(f"{heading},x", written((INDEX + 40 * (INDEX >= 3000)) / 9000), NOISE[0], sample_rate=9000)


@pytest.mark.parametrize(("heading", "step"), [("time [s]", 1e-3), ("time [s]", 1 / 25_600), ("index", 1), ("", 1)])
def test_one_dropped_sample_is_named(contents, heading, step):
    with pytest.raises(RulcoreError, match="skips 1 after sample 100"):
        contents(heading and f"{heading},x", ((INDEX + (INDEX >= 100)) * step).round(6), NOISE[0])


def test_rows_out_of_order_are_named(contents):
    with pytest.raises(RulcoreError, match="out of order"):
        contents("time [s],x", (INDEX - 100 * (INDEX >= 2000)) / 1000, NOISE[0])


@pytest.mark.parametrize("later_rate", [500, 750])
def test_a_change_of_rate_within_a_file_is_named(contents, later_rate):
    with pytest.raises(RulcoreError, match="changes its sample rate"):
        contents("time [s],x", np.cumsum(np.where(INDEX < 1900, 1 / 1000, 1 / later_rate)).round(6), NOISE[0])


def test_a_column_may_repeat_the_rate(contents):
    found = contents("x,sample_rate", NOISE[0], np.full(COUNT, 8000))
    assert (found.channels, found.sample_rate) == (("x",), 8000)


def test_a_rising_temperature_is_not_the_time(contents):
    assert contents("T,x", 45 + INDEX / COUNT, NOISE[0], sample_rate=25_600).channels == ("x",)


@pytest.mark.parametrize("title", ["Run {}", "2024-03-01 10:0{}:00"])
def test_a_title_that_changes_names_no_channel(contents, title):
    found = contents([title.format(number) for number in range(3)], NOISE[0])
    assert (found.channels, found.reader.headings) == (("channel1",), ())


def test_a_time_without_a_unit_is_checked_but_not_believed(contents):
    assert contents("time,x", INDEX / 25.6, NOISE[0]).sample_rate is None
    assert contents("time,x", INDEX / 25.6, NOISE[0], sample_rate=25_600).sample_rate == 25_600
    with pytest.raises(RulcoreError, match=r"25\.6 Hz \(or a thousand"):
        contents("time,x", INDEX / 25.6, NOISE[0], sample_rate=12_000)


def test_times_of_packets_are_no_gaps(contents):
    times = INDEX // 100 * 0.01 + INDEX % 100 * 2e-6
    assert contents("time [s],x", times.round(6), NOISE[0], sample_rate=10_000).length == COUNT


def test_a_file_that_contradicts_itself_is_refused(contents):
    with pytest.raises(RulcoreError, match=r"9000 Hz according to its time column 'time', but it also states 12000"):
        contents("Sample rate: 12000\ntime,x", INDEX / 9000, NOISE[0])


@pytest.mark.parametrize("odd", [0, 2])
def test_one_file_at_another_rate_is_named(contents, tmp_path, odd):
    found = contents([f"fs = {4000 if number == odd else 8000}\nx" for number in range(3)], NOISE[0])
    with pytest.raises(RulcoreError, match=r"sampled at 4000 Hz .* the bearing at 8000 Hz"):
        found.reader(tmp_path / f"{odd + 1}.csv")


def test_pauses_in_a_long_recording_need_an_interval(contents, tmp_path):
    times = INDEX // 1000 * 60 + INDEX % 1000 / 1000
    with pytest.raises(RulcoreError, match=r"start 60 seconds apart.*--interval"):
        contents("time [s],x", times, NOISE[0], snapshot_samples=1000)
    found = contents("time [s],x", times, NOISE[0], snapshot_samples=1000, interval=60)
    np.testing.assert_array_equal(found.reader(tmp_path / "1.csv", 3000), NOISE[:1, 3000:])


@pytest.mark.parametrize(
    ("header", "channels", "units"),
    [
        ("x [g],y (G)", ("x [g]", "y (G)"), "g"),
        ("x_mm_s,y in mm/sec", ("x_mm_s", "y in mm/sec"), "mm/s"),
        ("DE,NDE\nm/s²,m/s^2", ("DE", "NDE"), "m/s²"),
        ("DE,NDE\n[ips],[in/s]", ("DE", "NDE"), "in/s"),
        ("DE,NDE\nfurlongs,furlongs", ("DE", "NDE"), "furlongs"),
        ("Units: Volts\nDE,NDE", ("DE", "NDE"), "V"),
        ("DE,NDE\nm/s²,µm", ("DE", "NDE"), "a.u."),
        ("Site,Pump\nH,V", ("H", "V"), "a.u."),
        ("Site,Pump\nA,C", ("A", "C"), "a.u."),
        ("acc (H),acc (V)", ("acc (H)", "acc (V)"), "a.u."),
        ("Unit: Pump\nx,y", ("x", "y"), "a.u."),
    ],
)
def test_units_come_from_the_header(contents, header, channels, units):
    found = contents(header, *NOISE[:2])
    assert (found.channels, found.units) == (channels, units)


def test_the_users_units_win_and_a_scale_voids_the_files(contents, caplog):
    assert contents("x [m/s2]", NOISE[0], scale=0.1).units == "a.u."
    assert contents("x [m/s2]", NOISE[0], scale=0.102, units="g").units == "g"
    assert contents("x [m/s2]", NOISE[0], units="m/s^2").units == "m/s^2"
    assert not caplog.text
    assert contents("x [m/s2]", NOISE[0], units="g").units == "g"
    assert "in m/s², but `units` in rulcore.toml says g" in caplog.text


@pytest.mark.parametrize("header", ["x [{}]", "x\n{}", "Unit: {}\nx"])
def test_a_change_of_units_is_named(contents, tmp_path, header):
    reader = contents([header.format(unit) for unit in ("m/s2", "m/s²", "m/sec^2", "g")], NOISE[0]).reader
    np.testing.assert_array_equal(reader(tmp_path / "3.csv"), NOISE[:1])
    with pytest.raises(RulcoreError, match=r"4\.csv changes the units: .* is in g, but in m/s²"):
        reader(tmp_path / "4.csv")


ASIDE = {
    "Temp": NOISE[2],
    "accTemperature": NOISE[2],
    "oil [°C]": NOISE[2],
    "n (1/min)": NOISE[2],
    "shaft_speed": NOISE[2],
    "Tacho": NOISE[2],
    "load_kN": NOISE[2],
    "T": 45 + NOISE[2] / 10,
    "ch2": np.full(COUNT, 1800),
    "ch3": 1800 + 5 * NOISE[2],
    "ch4": (8 + np.sin(INDEX / 900) / 10).round(2),
    "ch5": 5 * (INDEX % 300 < 20) + NOISE[2] / 50,
    "ch6": 45.1 + (INDEX > 3000) / 10,
}


@pytest.mark.parametrize("heading", ASIDE)
def test_other_quantities_are_left_out_unless_picked(contents, tmp_path, caplog, heading):
    found = contents(f"ch1,{heading}", NOISE[0], ASIDE[heading])
    assert found.channels == ("ch1",)
    np.testing.assert_array_equal(found.reader(tmp_path / "1.csv"), NOISE[:1])
    assert f": {heading} (" in caplog.text
    picked = contents(f"ch1,{heading}", NOISE[0], ASIDE[heading], columns=[2, "ch1"])
    np.testing.assert_array_equal(picked.reader(tmp_path / "1.csv"), [ASIDE[heading], NOISE[0]])


@pytest.mark.parametrize(
    ("heading", "values"),
    [
        ("high_speed_shaft", NOISE[1]),
        ("load side", NOISE[1]),
        ("speed [mm/s]", NOISE[1]),
        ("ch2_1800rpm", NOISE[1]),
        ("sensor (C)", NOISE[1]),
        ("z", 300 + NOISE[1]),
        ("ch2", 9.81 + NOISE[1] / 100),
        ("ch2", 1000 + NOISE[1]),
        ("ch2", np.zeros(COUNT)),
        ("ch2", NOISE[1] + 60 * (INDEX % 200 == 50)),
        ("ch2", np.sin(INDEX / 100)),
    ],
)
def test_vibration_is_kept(contents, heading, values):
    assert contents(f"ch1,{heading}", NOISE[0], values).channels == ("ch1", heading)


def test_a_file_of_temperatures_is_no_recording(contents):
    with pytest.raises(RulcoreError, match=r"holds no vibration: it has only temp \(a temperature\).*`columns`"):
        contents("time,temp", INDEX, 45 + NOISE[0])


def test_a_spectrum_is_no_recording(contents):
    with pytest.raises(RulcoreError, match="holds a spectrum"):
        contents("Frequency [Hz],amplitude", INDEX / 2, abs(NOISE[0]))


def test_raw_counts_keep_gravity_and_lose_a_speed(contents):
    x, z, speed = (NOISE * [[300], [150], [3]] + [[0], [16_384], [1800]]).astype(int)
    assert contents("", x, z, speed).channels == ("channel1", "channel2")


def test_the_reader_does_not_depend_on_which_files_come_first(write):
    for number in range(4):
        times = 60 * number + INDEX / 25_600
        rows = [
            f"{t:.6f},{x},{40 + number + (t > times[900 * number]) / 10}" for t, x in zip(times, NOISE[0], strict=True)
        ]
        folder = write(".", f"{number}.csv", [f"Start: 10:0{number}", "time,x [g],T", *rows])
    readers = [read_as(folder, [f"{number}.csv" for number in range(first, 4)], {}).reader for first in range(4)]
    assert {repr(pickle.loads(pickle.dumps(reader))) for reader in readers} == {repr(readers[0])}
