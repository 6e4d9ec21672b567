import numpy as np
import pytest

from rulcore.core.errors import RulcoreError
from rulcore.core.facts import Geometry
from rulcore.recordings import NoRecordingsError, discover

RIG = {"sample_rate": 1000, "interval": 60}
TWO = ["1.csv", "2.csv"]


def full_names(data, **options):
    return [recording.facts.full_name for recording in discover(data, **options)]


@pytest.mark.parametrize(
    ("names", "numbers", "minutes"),
    [
        (["s1.csv", "s2.csv", "s10.csv"], [1, 2, 10], [0, 1, 9]),
        (["000.txt", "001.txt", "003.txt"], [1, 2, 4], [0, 1, 3]),
        (["2.csv", "3.CSV"], [2, 3], [1, 2]),
        (["b7_001_25600Hz.csv", "b7_002_25600Hz.csv", "b7_005_25600Hz.csv"], [1, 2, 5], [0, 1, 4]),
        (["day1_1.csv", "day1_3.csv", "day2_1.csv", "day10_2.csv"], [1, 3, 4, 5], [0, 2, 3, 4]),
        (["1_new.csv", "2_worn.csv"], [1, 2], [0, 1]),
        (["2024-02-29T23-59-00.csv", "2024-03-01T00-00-00.csv", "2024-03-01T00-30-30.csv"], [1, 2, 3], [0, 1, 31.5]),
        (["p1_20240301_1000.csv", "p1_20240301_1001.csv", "p1_20240301_1100.csv"], [1, 2, 3], [0, 1, 60]),
        (["2024-03-01 10.00.00.csv", "2024-03-01 10.00.01.500.csv"], [1, 2], [0, 0.025]),
        (["2024-03-01.csv", "2024-03-03.csv"], [1, 2], [0, 2880]),
        (["2024.03.01.10.00.00", "2024.03.01.10.10.00"], [1, 2], [0, 10]),
        (
            ["2024-03-01 11-59-00 AM.csv", "2024-03-01 12-00-00 PM.csv", "2024-03-01 01-00-00 PM.csv"],
            [1, 2, 3],
            [0, 1, 61],
        ),
        (["1498rpm_001.csv", "1501rpm_002.csv", "1499rpm_004.csv"], [1, 2, 4], [0, 1, 3]),
        (["sn240301_000001.csv", "sn240301_000002.csv"], [1, 2], [0, 1]),
        (["012345.csv", "012346.csv"], [12345, 12346], [12344, 12345]),
        (["01_01_01.csv", "01_01_02.csv", "01_01_03.csv"], [1, 2, 3], [0, 1, 2]),
        (["v1.2.10_001.csv", "v1.2.10_002.csv", "v1.2.10_004.csv"], [1, 2, 4], [0, 1, 3]),
        (["20240301_0001.csv", "20240301_0002.csv", "20240301_0060.csv"], [1, 2, 60], [0, 1, 59]),
        (["31-03-2024_001.csv", "31-03-2024_002.csv", "01-04-2024_001.csv"], [1, 2, 3], [0, 1, 1440]),
        (
            [f"2024-03-01_{name}.csv" for name in ("10-00-00_001", "10-00-00_002", "12-00-00_001")],
            [1, 2, 3],
            [0, 1, 120],
        ),
        (["0001_2024-03-01.csv", "0002_2024-03-02.csv"], [1, 2], [0, 1440]),
        (["b7_sensor_1.csv", "b7_sensor_2.csv"], [1, 2], [0, 1]),
        (["2024_001_new.csv", "2024_002_worn.csv"], [1, 2], [0, 1]),
        (["1700000000.csv", "1700000120.csv"], [1, 2], [0, 2]),
    ],
)
def test_names_give_numbers_and_ages_that_later_files_leave_alone(write, names, numbers, minutes):
    for count, name in enumerate(names, 1):
        (recording,) = discover(write("a", name), **RIG)
        found = [(snapshot.file, snapshot.number, snapshot.age_seconds / 60) for snapshot in recording.snapshots]
        assert found == list(zip(names, numbers, minutes, strict=True))[:count]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["1.csv", "01.csv"], "same number"),
        (["pump_1.csv", "pump_2.csv", "fan_1.csv", "fan_2.csv"], "several series"),
        (["bearing1_1.csv", "bearing1_2.csv", "bearing2_1.csv"], "mix bearings or channels"),
        (["0001_1.csv", "0001_2.csv", "0002_1.csv", "0002_2.csv"], "mix bearings or channels"),
        ([f"2024-03-01_10-{m}0-00_{n}.csv" for m in "01" for n in "12"], "mix bearings or channels"),
        (["1_x.csv", "2_y.csv", "3_x.csv", "4_y.csv"], "different channels"),
        (["01.02.2024 10-00.csv", "02.02.2024 10-00.csv"], "may be 01 February 2024 or 02 January.*--time-format"),
        (["2024-02-29_10-00.csv", "2024-02-30_10-00.csv"], "no date of the calendar"),
        (["2024-03-01T10-00Z.csv", "2024-03-01T11-00.csv"], "UTC offset"),
        (["rec_095000.csv", "rec_100000.csv"], "--time-format"),
        (["09-50-00.csv", "10-00-00.csv"], "--time-format"),
        (["10-00.csv", "10-10.csv"], "--time-format"),
        (["30-03.csv", "31-03.csv", "01-04.csv"], "--time-format"),
        (["31_03_1.csv", "31_03_2.csv", "01_04_1.csv", "01_04_2.csv"], "--time-format"),
        (["0331_2350.csv", "0401_0000.csv", "0401_0010.csv"], "--time-format"),
        (["13Sep_1137.csv", "13Sep_1147.csv"], "--time-format"),
        (["0940.csv", "0950.csv", "1000.csv"], "--time-format"),
        (["004000.csv", "005000.csv", "010000.csv"], "--time-format"),
        (["Mar 31.csv", "Apr 01.csv"], "--time-format"),
        (["30 maart 2024.csv", "31 maart 2024.csv", "1 april 2024.csv"], "several series|--time-format"),
        (["30 settembre 2024.csv", "01 ottobre 2024.csv"], "--time-format"),
        (["2024-03-01_2350.csv", "2024-03-02_0.csv", "2024-03-02_10.csv", "2024-03-02_20.csv"], "--time-format"),
        (["0.5h.csv", "1.25h.csv"], "number the files"),
        (["run.csv"], "--snapshot-samples"),
    ],
)
def test_unclear_names_are_refused(write, names, message):
    with pytest.raises(RulcoreError, match=message):
        discover(write("a", names), **RIG)


@pytest.mark.parametrize(
    ("names", "note"),
    [(["1001.csv", "1002.csv"], "1000 minutes old"), (["test.csv", "test_1.csv", "test_2.csv"], "test.csv")],
)
def test_a_start_that_may_be_wrong_is_noted(write, caplog, names, note):
    (recording,) = discover(write("a", names), **RIG)
    assert note in caplog.text + " ".join(recording.notes)


def test_a_name_that_is_not_utf8_is_refused(write):
    try:
        folder = write("L\udcfcfter", TWO)
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    with pytest.raises(RulcoreError, match="not UTF-8"):
        discover(folder, **RIG)


def test_timestamps_give_the_interval(write):
    folder = write("a", ["20240301_100000.csv", "20240301_101000.csv", "20240301_110000.csv"])
    assert discover(folder, sample_rate=1000)[0].facts.interval == 600


@pytest.mark.parametrize(("given", "missing"), [("interval", "--sample-rate"), ("sample_rate", "--interval")])
@pytest.mark.parametrize("names", [["1.csv"], TWO])
def test_a_missing_fact_is_asked_for(write, names, given, missing):
    with pytest.raises(RulcoreError, match=missing) as error:
        discover(write("a", names), **{given: 10})
    assert not isinstance(error.value, NoRecordingsError)


def test_nothing_is_guessed(write):
    (recording,) = discover(write("a", TWO), **RIG)
    facts = recording.facts
    assert (facts.failed, recording.outcome_known) == (False, False)
    assert (facts.speed_rpm, facts.geometry, facts.units) == (None, None, "a.u.")


def test_an_empty_or_half_written_folder_can_be_waited_on(write):
    for names, content in [([], ""), (["1.csv"], ""), (["1.csv"], "x,y\n0.1")]:
        with pytest.raises(NoRecordingsError):
            discover(write("a", names, content), **RIG)
    assert discover(write("a", "1.csv"), **RIG)[0].facts.channels == ("x", "y")


def test_a_name_is_the_same_from_every_starting_point(write, tmp_path, monkeypatch):
    folder = write("all/rig/a", TWO)
    (tmp_path / "latest").symlink_to(folder)
    (tmp_path / "shortcut").symlink_to(folder.parent)
    (folder / "loop").symlink_to(folder.parent)
    monkeypatch.chdir(folder)
    for data in (".", "..", folder.parent.parent, tmp_path / "latest", tmp_path / "shortcut" / "a"):
        assert full_names(data, **RIG) == ["rig/a"]
    write("all", "rulcore.toml", "")
    assert full_names(".", **RIG) == full_names(tmp_path / "all", **RIG) == ["all/a"]


def test_stray_files_are_passed_over(write):
    write("rig/a", [".DS_Store", "._1.csv", "notes.txt", "summary.csv", "photo1.jpg", "1 (2).csv"], "words")
    write("rig/docs", ["log1.txt", "log2.txt"], "words")
    write("rig/tables", ["first.csv", "second.csv"], "words")
    write("rig/__MACOSX/a", TWO)
    write("rig/a", TWO)
    (recording,) = discover(write("rig", ["overview.csv", "plan_2024.csv"]), **RIG)
    assert [snapshot.file for snapshot in recording.snapshots] == TWO


def test_a_bearing_with_no_readable_file_is_not_passed_over(write):
    write("rig/a", TWO)
    with pytest.raises(RulcoreError, match=r"1\.csv is empty"):
        discover(write("rig/b", TWO, "").parent, **RIG)


def test_namesakes_are_refused(write, tmp_path):
    write("monday/a", TWO)
    write("friday/a", TWO)
    with pytest.raises(RulcoreError, match=r"would both be rig/a.*--dataset"):
        discover(tmp_path, dataset="rig", **RIG)


DESCRIPTION = """\ufeff
dataset = "pumps"
sample_rate = 1000
interval = 60
units = "m/s2"
speed_rpm = 1500
failed = true

[geometry]
balls = 9
ball_diameter_mm = 7.9
pitch_diameter_mm = 39

[bearings.b]
failed = false
files = "acc*"
columns = ["y"]
channels = ["radial"]
"""


def test_a_description_states_facts_and_options_override_it(write, signal):
    write("rig/a", TWO)
    folder = write("rig/b", ["acc1.csv", "acc2.csv", "temp1.csv", "temp2.csv"])
    first, second = discover(write("rig", "rulcore.toml", DESCRIPTION), interval=30)
    assert (first.facts.full_name, first.facts.failed, first.facts.interval) == ("pumps/a", True, 30)
    assert (first.facts.geometry, first.facts.units, first.facts.speed_rpm) == (Geometry(9, 7.9, 39), "m/s2", 1500)
    assert (second.facts.failed, second.outcome_known, second.facts.channels) == (False, True, ("radial",))
    np.testing.assert_array_equal(second.read(second.snapshots[1]), signal[1:])
    assert discover(folder, interval=30) == [second]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("samplerate = 1000", "has no setting 'samplerate'. Did you mean sample_rate"),
        ('failed = "no"', "failed must be true or false"),
        ('interval = "60"', "interval must be a number above 0, not '60'"),
        ('channels = "x+y"', "channels must be a list of names"),
        ("columns = [1, 1]", "columns must be a list of different"),
        ("features = {entropy = 3}", "features must be a table per group"),
        ("interval = -1", "interval must be a number above 0"),
        ("interval = nan", "interval must be a number above 0"),
        ("speed_rpm = true", "speed_rpm must be a number"),
        ('channels = ["x"]', "has 1 names"),
        ('channels = ["x", "x"]', "different items"),
        ("columns = [3]", "asks for 3"),
        ("[geometry]\nballs = 8", "also needs ball_diameter_mm and pitch_diameter_mm"),
        ("[geometry]\nfailed = true", "Move it above"),
        ("[bearings.typo]\nfailed = false", "table for 'typo'"),
        ("[bearings.a]\nspeed = 1", r"\[bearings.a\] has no setting 'speed'"),
        ("interval = ", "not valid TOML"),
    ],
)
def test_mistakes_in_a_description_are_named(write, text, message):
    write("rig/a", TWO)
    with pytest.raises(RulcoreError, match=message):
        discover(write("rig", "rulcore.toml", text), **RIG)
