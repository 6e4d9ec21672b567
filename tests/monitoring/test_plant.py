"""Many bearings, changes of state, the operation log, and what a new file costs."""

import json
import os
import signal
from contextlib import closing
from dataclasses import asdict
from itertools import count, islice
from time import sleep
from unittest.mock import Mock

import numpy as np
import pytest
from click.testing import CliRunner

import rulcore
from rulcore.cache import journal
from rulcore.cache.manifest import Manifest
from rulcore.cli.monitoring import monitor_command
from rulcore.health import GROUPS_READ
from rulcore.monitoring import follower, following, place
from rulcore.recordings import log_rows, operation_log
from rulcore.recordings.discovery import Survey
from tests.monitoring.readings import RUNNING, assert_same_readings, batch_readings, shifts
from tests.processes import start
from tests.rigs import contents, simulated


@pytest.fixture
def plant(tmp_path):
    (tmp_path / "plant").mkdir()
    (tmp_path / "plant" / "rulcore.toml").write_text(RUNNING)
    return tmp_path / "plant"


@pytest.fixture
def follow(plant, tmp_path):
    """Starts a monitor, and gives a function that takes its next readings."""
    started = []

    def follow(model=None, **options):
        started.append(readings := rulcore.follow(model, plant, cache=tmp_path / "cache", **options))
        return lambda count=None: [asdict(reading) for reading in islice(readings, count)]

    yield follow
    for readings in started:
        readings.close()


@pytest.fixture(params=["notified", "polled"])
def either_way(request, monkeypatch):
    if request.param == "polled":  # As on a network drive.
        rounds = range(12_000)
        monkeypatch.setattr(following, "notifications", lambda root: (sleep(0.01) or set() for _ in rounds))


@pytest.fixture
def extractions(monkeypatch):
    """The folders that were read whole."""
    folders, read_all = [], place.Place._read_all
    monkeypatch.setattr(place.Place, "_read_all", lambda self, state: folders.append(self) or read_all(self, state))
    return folders


def save(path, samples):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.save(path.with_name(".writing.npy"), samples)
    path.with_name(".writing.npy").rename(path)


def add(folder, numbers, seed=0):
    for number in numbers:
        save(folder / f"{number}.npy", np.random.default_rng([seed, number]).normal(size=(2, 512)))


def names(readings):
    return [(one["bearing"].removeprefix("plant/"), one["snapshot"]) for one in readings]


def extracted(plant):
    rulcore.extract(plant, cache=plant.parent / "batch", features=GROUPS_READ, progress=False)
    return rulcore.Cache(plant.parent / "batch").bearings()


def test_a_plant_is_followed_past_its_bad_bearings(plant, follow, either_way, when_idle, caplog):
    for seed, name in enumerate(["a", "area/b", "c"]):
        add(plant / name, range(1, 7), seed)
    (plant / "c" / "rulcore.toml").write_text("speed_rpm = fast")
    take = follow()
    assert sorted(names(take(12))) == [(name, number) for name in "ab" for number in range(1, 7)]
    (plant / "a" / "7.npy").write_bytes(b"no array")
    add(plant / "area/b", [7], seed=1)
    assert names(take(1)) == [("b", 7)]
    assert "c/rulcore.toml is not valid TOML" in caplog.text
    add(plant / "area/late", [1, 2], seed=3)
    assert names(take(2)) == [("late", 1), ("late", 2)]
    (plant / "c" / "rulcore.toml").write_text("speed_rpm = 1000")
    assert names(take(6))[-1] == ("c", 6)
    (plant / "rulcore.toml").write_text(f"{RUNNING}\n[bearings.c]\nspeed = 1")
    add(plant / "a", [7])
    assert names(take(1)) == [("a", 7)]


def test_a_single_look_reports_the_good_bearings_and_then_fails(plant, follow, tmp_path):
    add(plant / "a", [1, 2])
    add(plant / "b", [1, 2], seed=1)
    (plant / "a" / "rulcore.toml").write_text("speed_rpm = fast")
    take = follow(once=True)
    assert names(take(2)) == [("b", 1), ("b", 2)]
    with pytest.raises(rulcore.RulcoreError, match="not valid TOML"):
        take()
    with pytest.raises(rulcore.RulcoreError, match="not valid TOML"):
        next(rulcore.follow(None, plant / "a", cache=tmp_path / "cache"))


def test_two_bearings_of_one_name_are_not_mixed_up(plant, follow):
    add(plant / "east/pump", [1, 2])
    add(plant / "west/pump", [1, 2, 3], seed=1)
    with pytest.raises(rulcore.RulcoreError, match="west/pump is not followed"):
        follow(once=True)()
    (plant / "west/pump/rulcore.toml").write_text('name = "west"')
    assert names(follow(once=True)()) == [("west", 1), ("west", 2), ("west", 3)]


def test_a_bearing_that_the_model_refuses_keeps_its_states(plant, follow, model, caplog):
    for name, seed in (("new", 5), ("seen", 1)):
        for number, samples in enumerate(simulated(35, 4096, seed).snapshots[:14], start=1):
            save(plant / name / f"{number}.npy", samples)
    latest = {one["bearing"]: one for one in follow(model, once=True)()}
    assert "3 failed" in latest["plant/new"]["basis"]
    assert (latest["plant/seen"]["snapshot"], latest["plant/seen"]["minutes_left"]) == (14, None)
    assert "plant/seen is followed without the model" in caplog.text


@pytest.mark.parametrize("archive", ["a/old", "old/a", "old/a-2024"])
def test_an_archive_is_no_bearing(plant, follow, when_idle, caplog, archive):
    caplog.set_level("INFO", "rulcore")
    add(plant / "a", range(1, 7))
    take = follow()
    take(6)
    (plant / archive).mkdir(parents=True)
    for number in range(1, 6):
        (plant / "a" / f"{number}.npy").rename(plant / archive / f"{number}.npy")
    when_idle.append(lambda: "Passing over" in caplog.text and not add(plant / "a", [7]))
    assert names(take(1)) == [("a", 7)]
    assert names(follow(once=True)()) == [("a", 7)]


def test_the_four_bearings_in_ims_files_are_followed(plant, follow, extractions):
    (plant / "rulcore.toml").unlink()

    def write(row):
        samples = np.random.default_rng(row).normal(size=(2048, 4)) * [1, 2, 3, 4]
        np.savetxt(plant / f"2004.02.12.{10 + row}.32.39", samples, delimiter="\t", fmt="%.3f")

    list(map(write, range(6)))
    take = follow()
    seen = take(24)
    for row in (6, 7):
        write(row)
        seen += take(4)
    assert len(extractions) == 1
    for bearing in extracted(plant):
        own = [one for one in seen if one["bearing"] == bearing.facts.full_name]
        assert_same_readings(own, batch_readings(bearing))
    assert len(follow(once=True)()) == 1  # The last was never confirmed.


def test_a_fault_is_put_down_to_its_bearing_of_the_machine(plant, follow, when_idle):
    (plant / "rulcore.toml").write_text(f'machine = "pump"\n{RUNNING}')
    source = simulated(24, 16384, seed=3, onset=4, severity=30).snapshots
    heard = 0.5 * source + 0.3 * simulated(24, 16384, seed=4, fault=None).snapshots

    def write(name, row):
        save(plant / name / f"{row + 1}.npy", (source if name == "b" else heard)[row])

    for row in range(18):
        write("a", row), write("b", row)
    take = follow()
    seen = take(36)
    for row in range(18, 24):
        if row == 21:
            take = follow()
            take(1)  # The last line before the restart was never confirmed.
        write("a", row)
        when_idle += [lambda: True, lambda: True, lambda row=row: not write("b", row)]  # The source's file comes last.
        seen += take(2)
    for bearing in extracted(plant):
        own = [one for one in seen if one["bearing"] == bearing.facts.full_name]
        assert_same_readings(own, batch_readings(bearing))
    latest = {one["bearing"]: (one["fault"], one["heard_from"]) for one in seen}
    assert latest == {"plant/a": (None, "b"), "plant/b": ("outer_race", None)}


LAYOUTS = {
    "numbers": "a/{number}.npy",
    "times": "a/{time:%Y-%m-%d_%H-%M-%S}.npy",
    "days": "a/{time:%Y-%m-%d}/{time:%H-%M-%S}.npy",
    "days, then bearings": "{time:%Y-%m-%d}/a/{time:%H-%M-%S}.npy",
    "counts within days": "a/{time:%Y-%m-%d}/{number:04}.npy",
    "a count per day": "a/{time:%Y-%m-%d}/{count}.npy",
    "channels": "a/{number:04}_{channel}.npy",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_new_file_is_placed_without_the_old_ones(plant, follow, either_way, extractions, layout):
    (plant / "rulcore.toml").write_text("sample_rate = 25600\ninterval = 7200\nfailed = false")

    def write(number):
        time = (np.datetime64("2024-03-15T06:00:00") + np.timedelta64(2 * number, "h")).item()
        for channel in "xy" if layout == "channels" else "x":
            samples = np.random.default_rng([number, ord(channel)]).normal(size=256)
            save(
                plant
                / LAYOUTS[layout].format(
                    number=number, time=time, channel=channel, count=min(number, time.hour // 2 + 1)
                ),
                samples,
            )

    list(map(write, range(1, 55)))
    take = follow()
    seen = take(54)
    for number in range(55, 61):
        write(number)
        seen += take(1)
    assert len(extractions) == 1
    (bearing,) = extracted(plant)
    assert [one["snapshot"] for one in seen] == bearing.snapshots.tolist()
    assert [one["age_minutes"] for one in seen] == pytest.approx(bearing.age_minutes)


@pytest.mark.parametrize("by", ["time", "snapshot"])
def test_lines_equal_the_batch_through_stops_and_changes_of_speed(plant, follow, model, when_idle, extractions, by):
    (plant / "rulcore.toml").write_text('operation = "log.csv"\n' + RUNNING.replace("interval = 60", "interval = 600"))
    (log := plant / "log.csv").write_text("snapshot," * (by == "snapshot") + "time,speed_rpm\n")
    seen, take = [], None

    def write(row):
        with log.open("a") as file:
            return file.write(row)

    for number, (time, speed, samples) in enumerate(shifts(), start=1):
        save(plant / "a" / (f"{time:%Y-%m-%d_%H-%M}.npy" if by == "time" else f"{number}.npy"), samples)
        row = f"{number}," * (by == "snapshot") + f"{time},{speed}\n"
        if number in (10, 21, 40):  # The file comes before its row.
            when_idle += [lambda: True, lambda: True, lambda row=row: write(row)]
        else:
            write(row)
        if number == 35:
            take = follow(model)
            take(1)  # The last line before the restart was never confirmed.
        if number >= 6:
            take = take or follow(model)
            seen += take(number - len(seen))
    assert_same_readings(seen, batch_readings(*extracted(plant), model))
    assert {one["state"] for one in seen} >= {"learning", "ok", "alarm"}
    assert [one["running"] for one in seen].count(False) == 6
    assert len(extractions) == 2


def test_a_log_that_catches_up_late_corrects_the_later_lines(plant, follow, monkeypatch):
    monkeypatch.setattr("rulcore.monitoring.arrivals.SETTLE_SECONDS", 0)
    (plant / "rulcore.toml").write_text(f'operation = "log.csv"\n{RUNNING}')
    rows = ["snapshot,speed_rpm", *(f"{number},{0 if number in (7, 8) else 2100}" for number in range(1, 11)), ""]
    (plant / "log.csv").write_text("\n".join([*rows[:7], ""]))
    add(plant / "a", range(1, 8))
    take = follow()
    take(7)
    add(plant / "a", [8])
    assert take(1)[0]["age_minutes"] == 7
    (plant / "log.csv").write_text("\n".join(rows))
    add(plant / "a", [9])
    assert take(1)[0]["age_minutes"] == 6


def test_lines_count_what_the_log_shows_between_snapshots(plant, follow, extractions):
    (plant / "rulcore.toml").write_text('operation = "log.csv"\n' + RUNNING.replace("interval = 60", "interval = 600"))
    start = np.datetime64("2024-03-15T06:00")
    rows = (f"{start + minute},{0 if 3300 <= minute < 3400 else 2100}\n" for minute in range(4000))
    (plant / "log.csv").write_text("time,speed_rpm\n" + "".join(rows))
    seen, take = [], None
    for row, minute in enumerate([*range(3000, 3080, 10), 3500, 3900]):
        name = str(start + minute).replace("T", "_").replace(":", "-")
        save(plant / "a" / f"{name}.npy", np.random.default_rng(row).normal(size=(2, 2048)))
        if row >= 6:
            take = take or follow()
            seen += take(row + 1 - len(seen))
    assert [one["age_minutes"] for one in seen[-3:]] == pytest.approx([70, 400, 800])
    assert len(extractions) == 1
    assert_same_readings(seen, batch_readings(*extracted(plant)))


def test_lines_equal_the_batch_through_the_repeated_hour(plant, follow, extractions):
    toml = 'operation = "log.csv"\ntime_zone = "Europe/Berlin"\n'
    (plant / "rulcore.toml").write_text(toml + RUNNING.replace("interval = 60", "interval = 600"))
    (log := plant / "log.csv").write_text("time,speed_rpm\n")
    start, seen, take = np.datetime64("2024-10-26T23:00"), [], None
    for minute in range(210):
        with log.open("a") as file:  # It stands from 02:20 to 02:40, once the clock has been put back.
            file.write(f"{start + minute + (120 if minute < 120 else 60)},{0 if 140 <= minute < 160 else 2100}\n")
        if minute % 10 == 5:
            name = str(start + minute).replace(":", "-")
            save(plant / "a" / f"{name}Z.npy", np.random.default_rng(minute).normal(size=(2, 2048)))
            if minute > 60:
                take = take or follow()
                seen += take(minute // 10 + 1 - len(seen))
    assert [row for row, one in enumerate(seen) if not one["running"]] == [14, 15]
    assert (seen[-1]["age_minutes"], len(extractions)) == (pytest.approx(180), 1)
    assert_same_readings(seen, batch_readings(*extracted(plant)))


def test_a_long_shared_log_is_read_from_its_end(plant, follow, when_idle, extractions, monkeypatch):
    monkeypatch.setattr(operation_log, "_END_BYTES", (600,))
    monkeypatch.setattr(log_rows, "_START_BYTES", 600)
    (plant / "rulcore.toml").write_text(f'operation = "log.csv"\n{RUNNING}')
    (log := plant / "log.csv").write_text("bearing,snapshot,time,speed_rpm\n")

    def write(name, number):
        time = np.datetime64("2024-03-15T06:00:00") + np.timedelta64(60 * number + number**2 % 7, "s")
        with log.open("a") as file:
            return file.write(f"{name},{number},{time},{2100 - number}\n")

    for number in range(1, 41):
        write("a", number), write("other", number)
    add(plant / "a", range(1, 41))
    take = follow()
    seen = take(40)
    monkeypatch.setattr(log_rows, "read_sheets", read_whole := Mock(wraps=log_rows.read_sheets))
    for number in (41, 42, 43):
        write("other", number), add(plant / "a", [number])
        when_idle += [lambda: True, lambda: True, lambda number=number: write("a", number)]
        seen += take(1)
    assert (read_whole.call_count, len(extractions)) == (0, 1)
    assert_same_readings(seen, batch_readings(*extracted(plant)))


def test_a_bad_file_keeps_its_number_and_costs_no_second_reading(plant, follow, extractions, tmp_path, monkeypatch):
    monkeypatch.setattr("rulcore.monitoring.arrivals.SETTLE_SECONDS", 0)
    files = [plant / "a" / f"2024-03-15_10-{minute:02}.npy" for minute in range(10)]
    for row, file in enumerate(files):
        save(file, np.random.default_rng(row).normal(size=(2, 100 if row in (6, 8) else 512)))
        if row == 5:
            (take := follow())(6)
    assert names(take(2)) == [("a", 8), ("a", 10)]
    assert len(extractions) == 1
    rulcore.extract(plant, cache=tmp_path / "batch", features=GROUPS_READ, skip_bad=True, progress=False)
    (state,), whole = (tmp_path / "cache" / ".monitor").iterdir(), contents(rulcore.Cache(tmp_path / "batch")["a"])
    np.testing.assert_equal(contents(rulcore.Cache(state)["a"]), whole)
    for file in files[:-1]:
        file.unlink()
    assert names(follow(once=True)()) == [("a", 10)]
    np.testing.assert_equal(contents(rulcore.Cache(state)["a"]), whole)


def test_changes_are_neither_repeated_nor_lost_by_restarts(plant, follow, run):
    seen = []
    for first, last in [(0, 1), (1, 12), (12, 13), (13, 30), (30, 40)]:
        for row in range(first, last):
            save(plant / "a" / f"{row + 1}.npy", run.snapshots[row])
        seen += follow(once=True, changes=True)()
    states = rulcore.health_index(*extracted(plant)).states.tolist()
    steps = zip(count(1), [None, *states], states)
    assert [(one["snapshot"], one["previous_state"], one["state"]) for one in seen] == [
        s for s in steps if s[1] != s[2]
    ]
    assert len(seen) > 2
    assert follow(once=True, changes=True)() == []
    assert follow(once=True, changes=True, replay=True)() == seen


def test_the_command_needs_no_model_and_stops_between_lines(plant, tmp_path):
    add(plant / "a", [1, 2])
    command = ("monitor", plant, "--changes", "--json", "--cache", tmp_path / "cache")
    with start(*command) as process:
        try:
            line = json.loads(process.stdout.readline())
        finally:
            process.send_signal(signal.SIGTERM)
    assert (line["bearing"], line["state"], line["minutes_left"]) == ("plant/a", "learning", None)
    assert list(rulcore.follow(None, plant, cache=tmp_path / "cache", once=True, changes=True)) == []


def test_a_line_and_an_idle_poll_read_nothing_old(plant, follow, when_idle, monkeypatch):
    add(plant / "a", range(1, 40))
    take, rounds = follow(), count()
    take(39)
    when_idle.append(lambda: next(rounds) > 1 and not add(plant / "a", [40]))
    take(1)
    calls = []
    for owner, name in [(Manifest, "write"), (Manifest, "read"), (Survey, "find"), (os, "listdir"), (os, "scandir")]:
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *args, real=real: calls.append(real.__name__) or real(*args))
    for number in (41, 42, 43):
        when_idle += [lambda: True, lambda number=number: not add(plant / "a", [number])]
        assert names(take(1)) == [("a", number)]
    assert calls == []


@pytest.mark.parametrize(("fold_every", "is_extracted"), [(3, False), (256, True)])
def test_what_is_printed_is_on_disk_for_status_and_extract(
    plant, follow, tmp_path, monkeypatch, fold_every, is_extracted
):
    monkeypatch.setattr(follower, "_FEWEST_FOLDED", fold_every)
    add(plant / "a", range(1, 7))
    if is_extracted:
        rulcore.extract(plant, cache=tmp_path / "cache", features=GROUPS_READ, progress=False)
    take = follow()
    take(6)
    for number in range(7, 15):
        add(plant / "a", [number])
        (last,) = take(1)
    (path,) = (tmp_path / "cache").rglob(journal.JOURNAL_FILE)
    path.write_bytes(path.read_bytes() + path.read_bytes()[:500])  # A kill has cut a record short.
    (whole,), (state,) = extracted(plant), (tmp_path / "cache" / ".monitor").iterdir()
    np.testing.assert_equal(contents(rulcore.Cache(state)["a"]), contents(whole))
    (status,) = rulcore.fleet_status(tmp_path / "cache")
    assert (status.bearing, status.state, status.last_snapshot) == (last["bearing"], last["state"], 14)
    for number in range(1, 14):
        (plant / "a" / f"{number}.npy").unlink()
    rulcore.extract(plant, cache=tmp_path / "cache", features=GROUPS_READ, progress=False)
    np.testing.assert_equal(contents(rulcore.Cache(tmp_path / "cache")["a"]), contents(whole))


@pytest.mark.parametrize("name", [journal.JOURNAL_FILE, "envelope.h5"])
def test_a_damaged_state_is_rebuilt_from_the_files(plant, follow, tmp_path, caplog, name):
    add(plant / "a", range(1, 7))
    take = follow()
    take(6)
    add(plant / "a", range(7, 10))
    take(3)
    (path,) = (tmp_path / "cache").rglob(name)
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    assert_same_readings(follow(once=True, replay=True)(), batch_readings(*extracted(plant)))
    assert "damaged" in caplog.text


def test_the_printed_line(plant, tmp_path):
    add(plant / "a", [1, 2])
    result = CliRunner().invoke(monitor_command, [str(plant), "--once", "--cache", str(tmp_path / "cache")])
    first, second = result.stdout.splitlines()
    assert second.split()[:4] == ["plant/a", "snapshot", "2", "learning"]
    assert ("No estimate: " in first, second.endswith("No estimate.")) == (True, True)


def test_a_folder_that_cannot_be_watched_is_polled(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("watchfiles.watch", Mock(side_effect=OSError("Too many open files")))
    with closing(following.notifications(tmp_path)) as changes:
        assert next(changes) == set()
    assert "once a second" in caplog.text
