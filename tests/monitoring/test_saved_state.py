"""What a monitor keeps, so that a new file or a restart needs none of the old files."""

import os
from itertools import count

import numpy as np
import pytest

import rulcore
from rulcore.cache import journal
from rulcore.cache.manifest import Manifest
from rulcore.health import GROUPS_READ
from rulcore.monitoring import follower
from rulcore.recordings.discovery import MonitorSearch
from tests.monitoring.plants import add, extracted, names, save
from tests.monitoring.readings import assert_same_readings, batch_readings
from tests.rigs import contents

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


def test_a_line_and_an_idle_poll_read_nothing_old(plant, follow, when_idle, monkeypatch):
    add(plant / "a", range(1, 40))
    take, rounds = follow(), count()
    take(39)
    when_idle.append(lambda: next(rounds) > 1 and not add(plant / "a", [40]))
    take(1)
    calls = []
    for owner, name in [
        (Manifest, "write"),
        (Manifest, "read"),
        (MonitorSearch, "find"),
        (os, "listdir"),
        (os, "scandir"),
    ]:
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
