import json
from dataclasses import asdict

import numpy as np
import pytest
from sklearn.linear_model import Ridge

import rulcore
from rulcore.features import Entropy
from rulcore.monitoring import arrivals
from tests.in_memory import compute_bearing
from tests.monitoring.readings import SAMPLES, assert_same_readings
from tests.processes import start
from tests.rigs import simulated, write_bearing


@pytest.fixture
def look(model, tmp_path):
    def look(**options):
        readings = rulcore.follow(model, tmp_path / "rig" / "B", cache=tmp_path / "cache", once=True, **options)
        return [asdict(reading) for reading in readings]

    return look


@pytest.mark.parametrize("settle_seconds", [0, 1000], ids=["backlog", "one by one"])
def test_a_restart_goes_on_where_it_stopped(look, run, expected, tmp_path, monkeypatch, settle_seconds):
    monkeypatch.setattr(arrivals, "SETTLE_SECONDS", settle_seconds)
    write_bearing(tmp_path / "rig" / "B", run.snapshots[:35])
    before = look()
    write_bearing(tmp_path / "rig" / "B", run.snapshots[35:], first=36)
    assert_same_readings(before + look(), expected)
    assert look() == []
    assert_same_readings(look(replay=True), expected)


def test_a_bad_file_is_passed_over_only_once_the_logger_has_moved_on(look, run, tmp_path, caplog):
    folder = write_bearing(tmp_path / "rig" / "B", run.snapshots[:4])
    for number in (1, 4):
        lines = (folder / f"{number}.csv").read_text().splitlines(keepends=True)
        (folder / f"{number}.csv").write_text("".join(lines[:1000]))
    assert [reading["snapshot"] for reading in look()] == [2, 3]
    write_bearing(folder, run.snapshots[3:4], first=4)
    assert [reading["snapshot"] for reading in look()] == [4]
    assert "1.csv has 1,000 samples" in caplog.text


def test_half_written_and_early_files_wait(run, tmp_path, monkeypatch):
    monkeypatch.setattr(arrivals, "SETTLE_SECONDS", 1000)
    folder = write_bearing(tmp_path / "rig" / "B", run.snapshots[:3])
    write_bearing(folder, run.snapshots[4:5], first=5)
    (recording,) = rulcore.recordings.discover(folder)
    with pytest.raises(arrivals.NotYetError):
        arrivals.read_arrival(recording, 3, SAMPLES, patient=True)
    (folder / "5.csv").unlink()
    (recording,) = rulcore.recordings.discover(folder)
    whole = (folder / "3.csv").read_bytes()
    for size in (0, 500, whole.index(b"\n", 9000) + 1, whole.rindex(b"\n", 0, -500) + 1, len(whole) - 3):
        (folder / "3.csv").write_bytes(whole[:size])
        with pytest.raises(arrivals.NotYetError):
            arrivals.read_arrival(recording, 2, SAMPLES, patient=True)
    (folder / "3.csv").write_bytes(whole)
    np.testing.assert_array_equal(arrivals.read_arrival(recording, 2, SAMPLES, patient=True)[0], run.snapshots[2])


def test_a_monitor_outlasts_a_stray_copy_and_a_vanishing_file(model, run, expected, tmp_path, when_idle, caplog):
    caplog.set_level("INFO", "rulcore")
    folder = write_bearing(tmp_path / "rig" / "B", run.snapshots[:3])
    readings = rulcore.follow(model, folder, cache=tmp_path / "cache")
    seen = [asdict(next(readings)) for _ in range(3)]
    write_bearing(folder, run.snapshots[3:5], first=4)
    (folder / "2 - Copy.csv").touch()
    when_idle.append(lambda: "same number" in caplog.text and not (folder / "2 - Copy.csv").unlink())
    seen.append(asdict(next(readings)))
    assert not when_idle
    (folder / "5.csv").unlink()
    seen.append(asdict(next(readings)))
    readings.close()
    assert_same_readings(seen, expected[:5])


def test_a_long_recording_is_not_followed(model, run, tmp_path):
    folder = write_bearing(tmp_path / "rig" / "B", [np.hstack(run.snapshots[:2])])
    (folder / "rulcore.toml").write_text(f"snapshot_samples = {SAMPLES}")
    with pytest.raises(rulcore.RulcoreError, match="--once"):
        next(rulcore.follow(model, folder, cache=tmp_path / "cache"))
    assert len(list(rulcore.follow(model, folder, cache=tmp_path / "cache", once=True))) == 2


def test_the_command_follows_a_folder_from_empty(model, run, expected, tmp_path):
    model.save(tmp_path / "model.h5")
    folder = write_bearing(tmp_path / "rig" / "B", [])
    process = start("monitor", tmp_path / "model.h5", folder, "--json", "--cache", tmp_path / "cache")
    try:
        while "Waiting for snapshots" not in process.stderr.readline():
            assert process.poll() is None, process.stderr.read()
        write_bearing(folder, run.snapshots[:2])
        lines = [process.stdout.readline() for _ in range(2)]
        for number in range(3, 8):
            write_bearing(folder, run.snapshots[number - 1 : number], first=number)
            lines.append(process.stdout.readline())
    finally:
        process.kill()
        process.communicate()
    assert_same_readings([json.loads(line) for line in lines], expected[:7])


@pytest.mark.parametrize("timed", [False, True], ids=["numbers", "times"])
def test_files_may_be_archived_under_a_running_or_a_stopped_monitor(model, run, expected, look, tmp_path, timed):
    folder = write_bearing(tmp_path / "rig" / "B", [])

    def write(rows, keep):
        for path in sorted(folder.iterdir())[: -keep or None]:
            path.unlink()
        for row in rows:
            np.save(folder / (f"2024-03-01_10-{row:02}-00.npy" if timed else f"{row + 1:02}.npy"), run.snapshots[row])

    write(range(3), keep=0)
    readings = rulcore.follow(model, folder, cache=tmp_path / "cache")
    seen = [asdict(next(readings)) for _ in range(3)]
    for row in range(3, 36):
        write([row], keep=0 if row == 20 else 2)
        seen.append(asdict(next(readings)))
    readings.close()
    assert_same_readings(seen, expected[:36], but="time")
    write(range(36, 40), keep=0)
    assert_same_readings(look(), expected[35:], but="time")
    assert_same_readings(look(replay=True), expected, but="time")


def test_a_monitor_takes_archived_snapshots_from_an_extraction(look, run, expected, tmp_path):
    folder = write_bearing(tmp_path / "rig" / "B", run.snapshots[:10])
    (folder / "rulcore.toml").write_text("failed = false")
    rulcore.extract(folder, cache=tmp_path / "cache", features=["envelope"])
    for number in range(1, 9):
        (folder / f"{number}.csv").unlink()
    write_bearing(folder, run.snapshots[10:12], first=11)
    assert_same_readings(look(), expected[:12])


def test_a_new_bearing_in_the_folder_starts_a_new_life(look, run, expected, tmp_path, caplog):
    folder = write_bearing(tmp_path / "rig" / "B", simulated(8, SAMPLES, seed=5).snapshots)
    look()
    for path in folder.iterdir():
        path.unlink()
    write_bearing(folder, run.snapshots[:3])
    assert_same_readings(look(), expected[:3], but="previous_state")
    assert "Starting a new life" in caplog.text
    (state,) = (tmp_path / "cache" / ".monitor").iterdir()
    assert [len(bearing) for bearing in rulcore.Cache(state).bearings()] == [3, 8]


def test_a_monitor_computes_the_variants_and_functions_that_its_model_reads(run, tmp_path):
    @rulcore.feature
    def spread(x, share=0.9):
        return np.quantile(x, share)

    features = [spread.with_settings(share=0.8), Entropy(m=1, measures=["sample"], samples=256, tag="m1")]
    lives = [simulated(12, SAMPLES, seed, name=f"T{seed}") for seed in (1, 2)]
    regressor = rulcore.Regressor(Ridge(), columns=["vertical_spread", "vertical_sample_entropy_m1"], window=2)
    model = rulcore.train(
        [compute_bearing(one.snapshots, one.facts, features=features) for one in lives], model=regressor
    )
    folder = write_bearing(tmp_path / "rig" / "B", run.snapshots[:7])
    with pytest.raises(rulcore.RulcoreError, match="reads your feature spread"):
        next(rulcore.follow(model, folder, cache=tmp_path / "cache", once=True))
    readings = rulcore.follow(model, folder, cache=tmp_path / "cache", once=True, features=[spread])
    expected = model.predict(compute_bearing(run.snapshots[:7], run.facts, features=features)).fraction
    np.testing.assert_allclose([reading.fraction for reading in readings], expected)


@pytest.mark.parametrize("event", ["overwritten", "marked", "renamed", "removed"])
def test_a_running_monitor_starts_a_new_life_with_a_new_bearing(model, run, expected, tmp_path, event):
    folder, cache = tmp_path / "rig" / "B", rulcore.Cache(tmp_path / "cache")
    write_bearing(folder, simulated(14, SAMPLES, seed=5).snapshots)
    rulcore.extract(folder, cache=cache.folder, features=["envelope"])
    readings = rulcore.follow(model, folder, cache=cache.folder)
    assert [next(readings).snapshot for _ in range(14)] == list(range(1, 15))
    if event == "marked":
        cache.mark("B", failed=True)
    elif event == "renamed":
        cache.rename("B", "old")
    elif event == "removed":
        cache.remove("B")
        for path in folder.iterdir():
            path.unlink()
    first, seen = 15 if event in ("marked", "renamed") else 1, []
    for row in range(0, 8, 2):
        write_bearing(folder, run.snapshots[row : row + 2], first=first + row)
        seen += [asdict(next(readings)) for _ in range(2)]
    readings.close()
    assert_same_readings(seen, expected[:8], but="previous_state")


@pytest.mark.parametrize("extracted_before", [False, True])
def test_an_extraction_takes_archived_snapshots_from_a_monitor(look, run, tmp_path, extracted_before):
    folder = write_bearing(tmp_path / "rig" / "B", run.snapshots[:3])
    (folder / "rulcore.toml").write_text("failed = false")
    if extracted_before:
        rulcore.extract(folder, cache=tmp_path / "cache", features=["entropy"])
    write_bearing(folder, run.snapshots[3:10], first=4)
    look()
    (folder / "archive").mkdir()
    for number in range(1, 8):
        (folder / f"{number}.csv").rename(folder / "archive" / f"{number}.csv")
    rulcore.extract(folder, cache=tmp_path / "cache", features=["entropy"])
    (bearing,) = rulcore.Cache(tmp_path / "cache")
    np.testing.assert_allclose(bearing["vertical_std"], run.snapshots[:10, 1].std(axis=1), rtol=1e-5)
    assert np.isfinite(bearing["vertical_sample_entropy"]).sum() == 10
    for path in folder.glob("*.csv"):
        path.chmod(0o444)
    assert look() == []
