"""Names and folders that could pass for something else."""

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import rulcore
from rulcore.recordings import discover, read_feature_table

RIG = {"sample_rate": 1000, "interval": 600}


def noise(seed, size=400):
    return np.random.default_rng(seed).normal(size=size)


@pytest.fixture
def save(tmp_path):
    def save(names):
        for seed, name in enumerate(names):
            path = tmp_path / "rig" / "pump" / f"{name}.npy"
            path.parent.mkdir(parents=True, exist_ok=True)
            np.save(path, noise(seed))
        return tmp_path / "rig"

    return save


@pytest.mark.parametrize(
    ("names", "minutes", "options"),
    [
        (["T27_1", "T21_2", "T21_3", "T25_5"], [0, 10, 20, 40], {}),
        (["rms0.52_1", "rms0.48_2", "rms0.61_3"], [0, 10, 20], {}),
        (["day1_3", "day1_4", "day2_1", "day2_2"], [20, 30, 40, 50], {}),
        (["01-01", "01-02", "02-01"], [0, 10, 20], {}),
        (["t_0min", "t_15min", "t_60min"], [0, 15, 60], {}),
        (["2024-03-01_1", "2024-03-01_2", "2024-03-04_1", "2024-03-04_2"], [0, 10, 4320, 4330], {}),
        (["2024-03-01/1", "2024-03-02/1", "2024-03-02/2", "2024-03-02/3"], [0, 480, 960, 1440], {"interval": 28_800}),
        (["03-01_1", "03-01_2", "03-05_1"], [0, 10, 5760], {"time_format": "%m-%d"}),
        ([f"pump_02_01_05_20_0{hour}_00" for hour in (6, 7, 8)], [0, 60, 120], {"interval": 3600}),
        (["2024-11-03T01-30-00-04-00", "2024-11-03T01-00-00-05-00"], [0, 30], {}),
    ],
)
def test_names_give_true_order_and_ages(save, names, minutes, options):
    (pump,) = discover(save(names), **RIG | options)
    found = [(one.file.removesuffix(".npy"), one.age_seconds / 60) for one in pump.snapshots]
    assert found == list(zip(names, minutes, strict=True))


@pytest.mark.parametrize(
    "names",
    [
        ["0227", "0228", "0301"],
        ["0301_06", "0301_07", "0301_08", "0302_06"],
        ["03-01_1", "03-01_2", "03-05_1"],
        ["01-03", "02-03", "05-03"],
        ["T22_1", "T22_2", "T21_3", "T21_4"],
        [f"pump_02_01_05_20_0{hour}_00" for hour in (6, 7, 8)],
    ],
)
def test_names_that_leave_order_or_ages_open_are_refused(save, names):
    with pytest.raises(rulcore.RulcoreError, match="--time-format"):
        discover(save(names), **RIG)


@pytest.mark.parametrize(
    "layout",
    ["{c}/{n}", "{c}/{c}_{n}", "{c}/2024-03-0{n}/100000", "2024-03-0{n}/{c}/1", "{n}/{c}", "2024-03-01_10-{n}0/{c}"],
)
def test_a_folder_per_channel_or_per_snapshot_is_one_bearing(save, layout):
    names = [layout.format(n=n, c=c) for n in (1, 2, 3) for c in "xy"]
    rig = save(names)
    (pump,) = discover(rig, **RIG)
    assert (pump.facts.full_name, pump.facts.channels, len(pump.snapshots)) == ("rig/pump", ("x", "y"), 3)
    np.testing.assert_array_equal(pump.read(pump.snapshots[2]), [noise(4), noise(5)])
    for name in names[:2]:
        (rig / "pump" / f"{name}.npy").unlink()
    (rest,) = discover(rig, **RIG)
    assert rest.relist([pump.snapshots[0].file]) == pump


@pytest.mark.parametrize(
    ("counts", "described"),
    [({"DE": 3, "NDE": 3}, ""), ({"X": 3, "Y": 9}, ""), ({"A": 3, "B": 3, "H": 3}, ""), ({"x": 3, "y": 3}, "x")],
)
def test_bearings_named_like_channels_stay_apart(save, counts, described):
    rig = save([f"{name}/{n + 1}" for name, count in counts.items() for n in range(count)])
    (rig / "pump" / described / "rulcore.toml").touch()
    assert {one.facts.name: len(one.snapshots) for one in discover(rig, **RIG)} == counts


def test_numbered_folders_of_long_recordings_stay_bearings_in_a_rerun(save, tmp_path):
    rig, cache = save(["001/data", "002/data"]), tmp_path / "cache"
    for options in ({"sample_rate": 1000, "snapshot_samples": 200, "features": []}, {}):
        rulcore.extract(rig, cache=cache, workers=1, **options)
        assert [bearing.facts.name for bearing in rulcore.Cache(cache).bearings()] == ["001", "002"]


def test_a_rate_from_jittery_times_outlasts_the_first_files(tmp_path):
    (folder := tmp_path / "pump").mkdir()
    for number in range(1, 6):
        np.save(folder / f"{number}.npy", np.c_[np.arange(400) / (1000.3 + number), noise(number)])
    rates = []
    for archived in (1, 2, 3):
        rulcore.extract(folder, interval=60, features=[], cache=tmp_path / "cache", workers=1)
        (pump,) = rulcore.Cache(tmp_path / "cache").bearings()
        rates.append((pump.facts.sample_rate, len(pump.snapshots)))
        (folder / f"{archived}.npy").unlink()
    assert rates == [(1001.3, 5)] * 3


def test_a_rate_is_found_in_a_struct_of_settings(tmp_path):
    for number in (1, 2):
        savemat(tmp_path / f"{number}.mat", {"run": {"info": {"SampleRate": 5000}, "signal": noise(number)}})
    assert discover(tmp_path, interval=60)[0].facts.sample_rate == 5000


@pytest.mark.parametrize(
    ("heading", "values"),
    [
        ("b", np.round(20 * np.sin(np.arange(4000) / 318)) / 100),
        ("b", 9.81 + 0.1 * np.sin(np.arange(4000) / 64)),
        ("b", np.full(4000, 0.0123)),
        ("b", np.round(16_384 + 12 * noise(9, 4000))),
        ("Pressure side", noise(9, 4000)),
    ],
    ids=["slow and coarse", "tone on gravity", "dead", "gravity in counts", "a place"],
)
def test_unusual_vibration_stays_a_channel(tmp_path, heading, values):
    for number in (1, 2):
        pd.DataFrame({"a": noise(number, 4000), heading: values}).to_csv(tmp_path / f"{number}.csv", index=False)
    assert discover(tmp_path, **RIG)[0].facts.channels == ("a", heading)


def test_a_shafts_angle_does_not_contradict_the_rate(tmp_path):
    for number in (1, 2):
        np.save(tmp_path / f"{number}.npy", np.c_[np.arange(1000) * 0.005 % 1, noise(number, 1000)])
    (pump,) = discover(tmp_path, **RIG)
    np.testing.assert_array_equal(pump.read(pump.snapshots[0]), [noise(1, 1000)])


@pytest.mark.parametrize("is_numbered", [False, True])
@pytest.mark.parametrize(
    ("start", "zone", "minutes"),
    [
        ("2024-10-26 22:00", "Europe/Berlin", 7),
        ("2024-10-26 22:00", "Europe/London", 60),
        ("2024-11-02 22:05", "America/Chicago", 10),
        ("2024-03-30 22:00", "Europe/Berlin", 10),
    ],
)
def test_a_tables_local_times_give_true_ages_across_summer_time(start, zone, minutes, is_numbered):
    times = pd.date_range(start, periods=60, freq=f"{minutes}min", tz=zone).tz_localize(None)
    frame = pd.DataFrame({"time": times, "rms": noise(0, 60)} | ({"snapshot": range(60)} if is_numbered else {}))
    (run,) = read_feature_table(frame[::-1])
    assert run.bearing.age_minutes.tolist() == [minutes * row for row in range(60)]
    assert run.bearing["channel1_rms"].tolist() == frame["rms"].tolist()


@pytest.mark.parametrize(("start", "zone"), [("2024-03-31 00:00", "UTC"), ("2024-03-27 00:00", None)])
def test_an_hour_that_is_missing_at_another_time_or_with_offsets_counts(start, zone):
    times = pd.date_range(start, periods=30, freq="10min", tz=zone).delete(range(12, 18))
    (run,) = read_feature_table(pd.DataFrame({"rms": noise(0, 24)}, times))
    assert run.bearing.age_minutes[-1] == 290
