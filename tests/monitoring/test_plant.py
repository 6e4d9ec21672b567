"""Following a folder of many bearings."""

import json
import signal
from contextlib import closing
from unittest.mock import Mock

import numpy as np
import pytest
from click.testing import CliRunner

import rulcore
from rulcore.cli.monitoring import monitor_command
from rulcore.monitoring import dispatch
from tests.monitoring.plants import add, extracted, names, save
from tests.monitoring.readings import RUNNING, assert_same_readings, batch_readings
from tests.processes import start
from tests.rigs import simulated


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


def test_the_printed_line(plant, tmp_path):
    add(plant / "a", [1, 2])
    result = CliRunner().invoke(monitor_command, [str(plant), "--once", "--cache", str(tmp_path / "cache")])
    first, second = result.stdout.splitlines()
    assert second.split()[:4] == ["plant/a", "snapshot", "2", "learning"]
    assert ("No estimate: " in first, second.endswith("No estimate.")) == (True, True)


def test_a_folder_that_cannot_be_watched_is_polled(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("watchfiles.watch", Mock(side_effect=OSError("Too many open files")))
    with closing(dispatch.notifications(tmp_path)) as changes:
        assert next(changes) == set()
    assert "once a second" in caplog.text
