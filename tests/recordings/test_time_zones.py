"""Logs, snapshots and replacements whose clocks differ, and the night on which local time repeats an hour."""

import numpy as np
import pandas as pd
import pytest

import rulcore
from rulcore import RulcoreError
from rulcore.recordings import discover, operation_log

ZONE = 'time_zone = "Europe/Berlin"\n'
AUTUMN, SPRING = "2024-10-26 22:00Z", "2024-03-30 22:00Z"


def written(times, kind, spelling="%Y-%m-%d %H:%M:%S"):
    if kind == "unix":
        return [str(int(time.timestamp())) for time in times]
    return list(times.tz_convert("Europe/Berlin").strftime(spelling + "%z" * (kind == "offset")))


def plant(root, times, kind, toml=""):
    (root / "rulcore.toml").write_text(f"sample_rate = 1e4\n{toml}")
    (folder := root / "pump").mkdir(exist_ok=True)
    for seed, name in enumerate(written(times, kind, "%Y-%m-%d_%H-%M-%S")):
        np.save(folder / f"{name}.npy", np.random.default_rng(seed).normal(size=256))
    return folder


def trend(root, times, kind, toml=""):
    (root / "rulcore.toml").write_text(toml)
    rms = 1 + np.random.default_rng(0).random(len(times)) / 20
    pd.DataFrame({"time": written(times, kind), "rms": rms}).to_csv(root / "pump.csv", index=False)
    return rulcore.import_table(root / "pump.csv", cache=root / "cache")


def log(root, start, kind, step=1, order=None):
    """Its speed is 1000 plus the minutes since the start."""
    minutes = np.arange(0, 420, step)
    times = pd.Timestamp(start) + pd.to_timedelta(minutes, "min")
    frame = pd.DataFrame({"time": written(times, kind), "speed_rpm": 1000 + minutes})
    (order(frame) if order else frame).to_csv(root / "log.csv", index=False)
    return 'operation = "log.csv"\n'


@pytest.mark.parametrize("start", [AUTUMN, SPRING])
@pytest.mark.parametrize("logged", ["local", "offset", "unix"])
@pytest.mark.parametrize("kind", ["local", "offset", "unix"])
def test_a_table_gets_its_own_minutes_speed_or_is_asked_for_the_zone(tmp_path, start, kind, logged):
    times, toml = pd.date_range(start, periods=36, freq="10min"), log(tmp_path, start, logged)
    if (kind == "local") != (logged == "local"):
        with pytest.raises(RulcoreError, match=r"log\.csv.*UTC offset.*time_zone"):
            trend(tmp_path, times, kind, toml)
        toml += ZONE
    (pump,) = trend(tmp_path, times, kind, toml)
    assert pump.operation.speed_rpm.tolist() == list(range(1000, 1360, 10))
    np.testing.assert_allclose(pump.age_minutes, range(0, 360, 10))


@pytest.mark.parametrize(
    ("kind", "logged", "zone"),
    [("local", "local", ""), ("local", "local", ZONE), ("local", "offset", ZONE), ("offset", "local", ZONE)],
)
@pytest.mark.parametrize(
    ("step", "order"),
    [(1, None), (60, None), (1, lambda rows: rows[::-1]), (1, lambda rows: rows.sort_values("time", kind="stable"))],
    ids=["as logged", "hourly", "newest first", "sorted"],
)
def test_files_get_their_own_hours_speed_from_the_whole_log_and_from_its_end(
    tmp_path, monkeypatch, kind, logged, zone, step, order
):
    monkeypatch.setattr(operation_log, "_END_BYTES", (600, 2400))
    minutes = np.array([one for one in range(5, 360, 10) if kind != "local" or not 180 <= one < 240])
    times = pd.Timestamp(AUTUMN) + pd.to_timedelta(minutes, "min")
    folder = plant(tmp_path, times, kind, log(tmp_path, AUTUMN, logged, step, order) + zone)
    (recording,) = discover(folder)
    expected = (1000 + minutes // step * step).tolist()
    assert recording.operation().speed_rpm.tolist() == expected
    rows = (tmp_path / "log.csv").read_text().splitlines(keepends=True)
    for row in range(1, len(minutes)) if (step, order) == (1, None) else ():  # As a monitor sees it.
        (tmp_path / "log.csv").write_text("".join(rows[: minutes[row] + 5]))
        assert recording.operation(recording.snapshots[row - 1 : row + 1]).speed_rpm[-1] == expected[row]
        assert recording.log.reaches(row + 1, recording.snapshots[row].time)


def test_a_shuffled_log_has_no_repeated_hour(tmp_path):
    start = "2024-10-19 22:00Z"
    toml = log(tmp_path, start, "local", order=lambda rows: rows.sample(frac=1, random_state=0))
    (pump,) = trend(tmp_path, pd.date_range(start, periods=36, freq="10min"), "local", toml)
    assert pump.operation.speed_rpm.tolist() == list(range(1000, 1360, 10))


@pytest.mark.parametrize("zone", ["", ZONE])
@pytest.mark.parametrize("how", ["files", "table", "mark"])
@pytest.mark.parametrize(("kind", "at"), [("offset", "2024-07-01T04:30:00"), ("local", "2024-07-01T02:30:00Z")])
def test_a_replacement_on_the_other_clock_is_placed_or_named(tmp_path, caplog, kind, at, how, zone):
    times, cache = pd.date_range("2024-07-01 00:00Z", periods=8, freq="1h"), rulcore.Cache(tmp_path / "cache")
    toml = zone + f"[[replacements]]\nat = {at}\n" * (how != "mark")
    if how == "table":
        trend(tmp_path, times, kind, toml)
    else:
        rulcore.extract(plant(tmp_path, times, kind, toml), cache=cache, features=[], progress=False, workers=1)
    if how == "mark":
        cache.mark("pump", replaced=True, at=at)
    assert ("time_zone" in caplog.text, len(cache["pump"]) == 5) == (not zone, bool(zone))


@pytest.mark.parametrize("zone", ["Berlin", "Europe", "../x"])
def test_an_unknown_zone_is_refused(tmp_path, zone):
    folder = plant(tmp_path, pd.date_range(AUTUMN, periods=2), "local", f'time_zone = "{zone}"')
    with pytest.raises(RulcoreError, match="time_zone must be a name"):
        discover(folder)
