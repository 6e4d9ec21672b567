"""A snapshot's time, speed and load: from tables, logs, files and arrays, and through the cache."""

from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import pytest

import rulcore
from rulcore import RulcoreError
from rulcore.cache.manifest import Manifest
from rulcore.recordings import discover, log_rows

NAN = np.nan
TIMES = pd.date_range("2024-03-13 10:00", periods=6, freq="10min")
SPEEDS = [1500, 1400, 0, 0, 1450, 1500]


def table(**columns):
    return pd.DataFrame({"bearing": "pump", "rms": 1 + np.random.default_rng(0).random(6) / 20, **columns})


def same_operation(first, second):
    np.testing.assert_equal(
        *(
            [b.operation.time, b.operation.speed_rpm, b.operation.load_newtons, b.running, b.facts]
            for b in (first, second)
        )
    )
    np.testing.assert_allclose(first.age_minutes, second.age_minutes)


@pytest.mark.parametrize(
    ("speed", "load", "unit"), [("speed_rpm", "load_newtons", 1), ("Speed (RPM)", "Load [kN]", 1e3)]
)
def test_columns_are_operation_and_no_features(tmp_path, speed, load, unit):
    (pump,) = rulcore.import_table(table(time=TIMES, **{speed: SPEEDS, load: 2500 / unit}), cache=tmp_path)
    assert (pump.scalars, pump.facts.speed_rpm, pump.cache) == (["channel1_rms"], None, str(tmp_path))
    assert pump.age_minutes.tolist() == [0, 10, 10, 10, 20, 30]
    frame = pump.until(5).to_frame()
    assert (list(frame.time), list(frame.speed_rpm), set(frame.load_newtons)) == (list(TIMES[:5]), SPEEDS[:5], {2500})


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
@pytest.mark.parametrize("clock", [{"time": TIMES}, {"snapshot": range(3, 9)}])
def test_operation_survives_export_and_import(tmp_path, name, clock):
    facts = {"machine": "set 1", "machine_class": "medium-rigid", "prior_hours": 1.5, "expected_life_hours": 900}
    frame = table(speed_rpm=SPEEDS, **clock, **facts)
    (pump,) = rulcore.import_table(frame, interval=600, cache=tmp_path / "first")
    assert pump.facts == replace(pump.facts, **facts)
    rulcore.export_table(tmp_path / name, cache=tmp_path / "first")
    for _ in range(2):
        same_operation(*rulcore.import_table(tmp_path / name, cache=tmp_path / "second"), pump)


def test_rows_that_a_table_has_dropped_keep_their_operation(tmp_path):
    frame = table(time=TIMES, speed_rpm=SPEEDS)
    rulcore.import_table(frame[:5], cache=tmp_path / "rolling")
    (rolling,) = rulcore.import_table(frame[3:], cache=tmp_path / "rolling")
    same_operation(rolling, *rulcore.import_table(frame, cache=tmp_path / "whole"))


def test_operating_hours_beside_dates_are_the_age(tmp_path):
    months = pd.date_range("2024-01-15", periods=6, freq="30D")
    (pump,) = rulcore.import_table(table(time=months, operating_hours=[40, 300, 300, 700, 900, 1500]), cache=tmp_path)
    assert (pump.age_minutes / 60).tolist() == [40, 300, 300, 700, 900, 1500]
    assert list(pump.operation.time) == list(months)


@pytest.mark.parametrize(("empty", "age"), [(0, 300), (3, 320), (5, 900)])
def test_an_empty_cell_of_operating_hours_changes_no_other_age(tmp_path, caplog, empty, age):
    months, hours = pd.date_range("2024-01-15", periods=6, freq="30D"), np.array([40.0, 300, 320, 700, 900, 1500])
    hours[empty] = NAN
    (pump,) = rulcore.import_table(table(time=months, operating_hours=hours), cache=tmp_path)
    np.testing.assert_array_equal(pump.age_minutes / 60, np.nan_to_num(hours, nan=age))
    assert "is empty in 1 of" in caplog.text


def as_before_running_time(folder, monkeypatch):
    old = replace(Manifest.read(folder), time=np.empty(0), running_minutes=np.empty(0))
    facts = {key: value for key, value in asdict(old.facts).items() if key != "prior_hours"}
    monkeypatch.setattr("rulcore.cache.manifest.asdict", lambda _: facts)
    old.write(folder)


def test_a_cached_table_of_an_earlier_version_keeps_the_ages_that_it_stated(tmp_path, monkeypatch):
    ages = [10, 20, 30, 40, 50, 900]
    rulcore.import_table(table(snapshot=range(1, 7), age_minutes=ages), cache=tmp_path)
    as_before_running_time(tmp_path / "table/pump", monkeypatch)
    assert rulcore.Cache(tmp_path)["pump"].age_minutes.tolist() == ages


def test_a_cached_table_of_an_earlier_version_has_its_operation(tmp_path, monkeypatch):
    rulcore.import_table(table(time=TIMES), cache=tmp_path)
    rulcore.join_table(table(snapshot=range(1, 7), speed_rpm=SPEEDS).drop(columns="rms"), cache=tmp_path)
    folder = tmp_path / "table/pump"
    as_before_running_time(folder, monkeypatch)
    pump = rulcore.Cache(tmp_path)["pump"]
    assert (list(pump.operation.time), list(pump.operation.speed_rpm)) == (list(TIMES), SPEEDS)


def test_a_table_takes_its_facts_and_log_from_toml(tmp_path, caplog):
    table(time=TIMES).to_csv(tmp_path / "trend.csv", index=False)
    (tmp_path / "log.csv").write_text("time,speed_rpm\n2024-03-13 09:00,900\n2024-03-13 10:45,1000\n")
    (tmp_path / "rulcore.toml").write_text(
        'machine = "set 1"\noperation = "log.csv"\n'
        "[bearings.pump]\nprior_hours = 2\nexpected_life_hours = 500\n[bearings.pmup]"
    )
    (pump,) = rulcore.import_table(tmp_path / "trend.csv", cache=tmp_path / "cache")
    assert (pump.facts.machine, pump.facts.expected_life_hours, pump.age_minutes[0]) == ("set 1", 500, 120)
    assert pump.operation.speed_rpm.tolist() == [900] * 5 + [1000]
    assert "a table for 'pmup'" in caplog.text
    (tmp_path / "log.csv").write_text("time,speed_rpm,Load (%)\n2024-03-13 10:45,1000,80\n")
    same_operation(*rulcore.import_table(tmp_path / "trend.csv", cache=tmp_path / "cache"), pump)
    assert "Passing over Load (%)" in caplog.text


def test_arrays_take_their_operation(tmp_path):
    samples = np.random.default_rng(0).normal(size=(6, 256))
    facts = rulcore.Facts(dataset="lab", name="fan", channels=("x",), sample_rate=1e4, interval=1, load_newtons=9)
    fan = rulcore.extract_arrays(samples, facts, cache=tmp_path, features=[], time=TIMES, speed_rpm=SPEEDS)
    assert (list(fan.operation.time), list(fan.operation.load_newtons)) == (list(TIMES), [9] * 6)
    assert fan.age_minutes.tolist() == [0, 10, 10, 10, 20, 30]
    for bad in ({"time": TIMES[::-1]}, {"time": range(6)}, {"speed_rpm": SPEEDS[:4]}, {"load_newtons": np.inf}):
        with pytest.raises(RulcoreError, match="lab/fan"):
            rulcore.extract_arrays(samples, facts, cache=tmp_path, features=[], **bad)


class Plant:
    """The log lies among the snapshots."""

    def __init__(self, root, names):
        self.folder, self.cache = root / "plant/pump", rulcore.Cache(root / "cache")
        self.folder.mkdir(parents=True)
        self.files, self.log = [self.folder / f"{name}.csv" for name in names], self.folder / "log_1.csv"
        for seed, file in enumerate(self.files):
            np.savetxt(file, np.random.default_rng(seed).normal(size=256))
        self.toml = self.folder.parent / "rulcore.toml"
        self.toml.write_text('sample_rate = 1e4\ninterval = 600\nmachine = "A"\noperation = "pump/log_1.csv"\n')

    def logged(self, text):
        self.log.write_text(text.replace("@", "2024-03-13 "))
        self.extraction = rulcore.extract(self.folder, cache=self.cache, features=[], progress=False, workers=1)
        return self.cache["pump"]


@pytest.fixture
def plant(tmp_path):
    return Plant(tmp_path, TIMES.strftime("%Y-%m-%d_%H-%M-%S"))


@pytest.mark.parametrize(
    ("log", "speeds"),
    [
        ("time,speed_rpm\n@10:00:01,900\n@10:20:00,950\n@10:30:01,990", [NAN, 900, 950, 950, 990, 990]),
        ("time,speed_rpm\n@10:25,950\n@09:00,-900\n", [900, 900, 900, 950, 950, 950]),
        ("Timestamp;Speed (rpm)\n13.03.2024 09:00;900,5\n13.03.2024 10:45;950\n", [900.5] * 5 + [950]),
        ("time,rpm,load_N\n@09:00,900,\n@10:05,,40\n@10:15,No Data,\n@10:35,950,\n", [900, 900, NAN, NAN, 950, 950]),
        ("time,machine,rpm\n@09:00,A,900\n@10:05,B,10\n", [900] * 6),
        ("time,bearing,rpm\n@09:00,,900\n@10:05,fan,10\n@10:45,PUMP,950\n", [900] * 5 + [950]),
        ("time,speed_rpm\n@09:00,900\n2024-03-1", [900] * 6),
        ("snapshot,speed_rpm\n4,950\n1,900\n", [900, NAN, NAN, 950, NAN, NAN]),
        ("time,speed_rpm\n" + "".join(f"@10:{minute:02},900\n" for minute in range(19)), [900] * 3 + [NAN] * 3),
        ("time,speed_rpm\n", [NAN] * 6),
        ("", [NAN] * 6),
        ("time,Shaft speed (Hz)\n@09:00,15\n", [900] * 6),
        ("time,B.SPEED.PV (rpm),A.SPEED.PV (rpm),A speed set point (rpm)\n@09:00,10,900,950\n", [900] * 6),
        ("time,rpm\n@09:00,900\n@10:05,-9999\n@10:15,[-11059] No Good Data\n@10:25,950\n", [900, NAN, NAN] + [950] * 3),
        ("time,rpm,Quality\n@09:00,900,Good\n@10:35,0,Bad Comm\n", [900] * 4 + [NAN] * 2),
    ],
    ids=["never ahead", "unsorted", "German", "sparse",
         "machines", "bearings", "half written", "numbers", "stopped", "empty",
         "just rotated", "hertz", "a tag per machine", "codes", "quality"],
)  # fmt: skip
def test_a_snapshot_takes_the_latest_row_before_it(plant, caplog, log, speeds):
    pump = plant.logged(log)
    np.testing.assert_array_equal(pump.operation.speed_rpm, speeds)
    assert list(pump.operation.time) == list(TIMES)
    assert ("has no speed or load" in caplog.text) == (np.isnan(speeds) & np.isnan(pump.operation.load_newtons)).any()


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        ("time,speed\n@09:00,900\n", "unit of speed"),
        ("time,flow\n@09:00,900\n", "one headed speed_rpm"),
        ("time,speed_rpm\n@09:00,9x0\n@09:10,900\n", "line 2"),
        ("time;speed_rpm\n@09:00;1.480\n@09:10;0\n", "may be thousands"),
        ("time,asset,rpm\n@09:00,pump,900\n@09:01,fan,0\n", "apart under asset"),
        ("time,P1 speed (rpm),P2 speed (rpm)\n@09:00,900,0\n", "which of"),
        ("time,speed_rpm\n2024-03-13T10:55+01:00,900\n", "time_zone"),
        ("snapshot,speed_rpm\n1,900\n1,950\n", "more than once"),
        ("time,speed_rpm\n01/03/2024 09:00,900\n01/03/2024 09:10,900\n", "operation_time_format"),
    ],
)
def test_a_log_that_is_unclear_is_refused(plant, log, cause):
    with pytest.raises(RulcoreError, match=rf"log_1\.csv.*{cause}"):
        plant.logged(log)


def test_a_changed_log_computes_nothing_and_takes_nothing_away(plant):
    plant.logged("time,speed_rpm\n@09:00,900\n")
    for file in plant.files[:2]:
        file.unlink()
    pump = plant.logged("time,speed_rpm\n@10:25,0\n@10:45,950\n")
    assert plant.extraction.computed == 0
    assert (pump.operation.speed_rpm.tolist(), pump.age_minutes[-1]) == ([900, 900, 900, 0, 0, 950], 25)


def historian(times, speeds):
    return pd.DataFrame({"time": times, "speed_rpm": speeds}).to_csv(index=False)


def test_a_log_tells_a_loggers_outage_from_a_stop(tmp_path):
    later = TIMES + pd.Timedelta("1D")
    plant = Plant(tmp_path, TIMES.append(later).strftime("%Y-%m-%d_%H-%M-%S"))
    minutes = pd.date_range("2024-03-13 09:00", later[-1], freq="1min")
    assert plant.logged(historian(minutes, 900)).age_minutes[-1] == 1490
    by_day = np.where((minutes.hour >= 6) & (minutes.hour < 22), 900, 2)
    assert plant.logged(historian(minutes, by_day)).age_minutes[-1] == pytest.approx(1490 - 8 * 60)
    # Rotated, it still counts.
    assert plant.logged(historian(minutes[-30:], 900)).age_minutes[-1] == pytest.approx(1490 - 8 * 60)


@pytest.mark.parametrize("restart", [0, 900])
def test_a_log_that_pauses_with_the_logger_proves_nothing(tmp_path, restart):
    later = TIMES + pd.Timedelta("1D")
    plant = Plant(tmp_path, TIMES.append(later).strftime("%Y-%m-%d_%H-%M-%S"))
    first, second = (pd.date_range(day[0] - pd.Timedelta("3min"), periods=58, freq="1min") for day in (TIMES, later))
    assert plant.logged(historian(first.append(second), [900] * 58 + [restart] + [900] * 57)).age_minutes[-1] == 110


def test_a_log_has_the_stops_between_visits(tmp_path):
    plant = Plant(tmp_path, [f"2024-{month:02}-15_08-00-00" for month in (1, 2, 3, 4)])
    changes = ["2024-01-14 08:00", "2024-02-05 08:00", "2024-02-10 08:00", "2024-03-13 08:00", "2024-04-14 08:00"]
    pump = plant.logged(historian(changes, [900, 0, 900, 0, 900]))
    np.testing.assert_allclose(np.diff(pump.age_minutes) / 1440, [26, 27, 1])
    assert pump.running.tolist() == [True, True, False, True]


def test_numbered_files_take_their_times_and_ages_from_the_log(tmp_path):
    plant = Plant(tmp_path, range(1, 5))
    pump = plant.logged("snapshot,date\n1,2024-01-15\n2,2024-02-20\n3,2024-03-14\n")
    assert pump.age_minutes.tolist() == [0, 36 * 1440, 59 * 1440, 59 * 1440 + 10]
    assert pump.operation.time.astype("datetime64[D]").astype(str).tolist()[2:] == ["2024-03-14", "NaT"]
    with pytest.raises(RulcoreError, match="no longer has the time of snapshot 1"):
        plant.logged("snapshot,date\n3,2024-03-14\n4,2024-04-20\n")
    with pytest.raises(RulcoreError, match="goes by time"):
        plant.logged("time,speed_rpm\n@09:00,900\n")


def test_a_files_own_speed_is_kept_and_yields_to_the_log(plant):
    for number, file in enumerate(plant.files):
        file.write_text(f"Speed: {1000 + number} rpm\n{file.read_text()}")
    plant.logged("time,speed_rpm\n")
    plant.files[0].unlink()
    assert plant.logged("time,speed_rpm\n@10:35,950\n").operation.speed_rpm.tolist() == [
        1000,
        1001,
        1002,
        1003,
        950,
        950,
    ]


def test_a_code_in_a_file_is_no_speed(plant):
    for speed, file in zip([900, -9999], plant.files, strict=False):
        file.write_text(f"Speed: {speed} rpm\n{file.read_text()}")
    np.testing.assert_array_equal(plant.logged("").operation.speed_rpm[:2], [900, NAN])


def test_recent_snapshots_need_only_the_end_of_a_long_log(plant, monkeypatch):
    times = pd.date_range(end=TIMES[-1] + pd.Timedelta("1min"), periods=5000, freq="7s")
    pd.DataFrame({"time": times, "speed_rpm": np.arange(5000)}).to_csv(plant.log, index=False)
    (recording,) = discover(plant.folder)
    expected = np.searchsorted(times, TIMES, side="right") - 1
    np.testing.assert_array_equal(recording.operation().speed_rpm, expected)
    with plant.log.open("a") as log:
        log.write("2024-03-13 11:00:00,1\n")
    monkeypatch.delattr(log_rows, "read_sheets")
    np.testing.assert_array_equal(recording.operation(recording.snapshots[-2:]).speed_rpm, expected[-2:])
    assert [recording.log.reaches(7, recording.snapshots[-1].time + late) for late in (600, 601)] == [True, False]


def test_paderborn(real_data, tmp_path):
    first, *_ = rulcore.import_table(real_data / "paderborn-lives.csv", cache=tmp_path)
    assert (first.operation.speed_rpm[0], first.operation.load_newtons[1]) == (753.1, 2540)
    assert first.operation.time[0] == np.datetime64("2021-10-19T08:46:54")
    assert not [name for name in first.scalars if "speed" in name or name == "channel1_load_newtons"]
