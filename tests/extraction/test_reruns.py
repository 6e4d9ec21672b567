"""A rerun changes only what it names, and a passing fault is never taken for a bad file."""

import threading

import numpy as np
import pytest

import rulcore
from rulcore.extraction import BadSnapshotsError
from rulcore.extraction.batch import Recipe
from tests.rigs import assert_same_caches, simulated, write_bearing


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


def samples_by_group(cache, name):
    return {group: table.settings.get("samples") for group, table in rulcore.Cache(cache)[name].groups.items()}


def test_groups_and_samples_stay_until_they_are_named(rig, cache):
    rulcore.extract(rig, cache=cache, features=["entropy"], samples=100)
    rulcore.extract(rig, cache=cache, features=["ceemdan"], samples=128)
    assert rulcore.extract(rig, cache=cache).computed == 0
    write_bearing(rig / "B3", simulated(seed=3).snapshots)
    assert rulcore.extract(rig, cache=cache).computed == 8
    expected = {"statistics": None, "entropy": 100, "ceemdan": 128}
    assert samples_by_group(cache, "B1") == samples_by_group(cache, "B3") == expected
    rulcore.extract(rig, cache=cache, features=["entropy"], samples="all")
    assert samples_by_group(cache, "B1") == expected | {"entropy": 256}


def test_options_last_until_they_or_the_description_change(rig, cache):
    def facts():
        (found,) = {(b.facts.dataset, b.facts.sample_rate, b.facts.interval) for b in rulcore.Cache(cache).bearings()}
        return found

    description = rig / "rulcore.toml"
    description.write_text("interval = 60\n")
    rulcore.extract(rig, cache=cache, features=[], sample_rate=1000, interval=30, dataset="lab")
    write_bearing(rig / "B3", simulated(seed=3).snapshots)
    for path in (rig, rig / "B1", rig):
        rulcore.extract(path, cache=cache)
        assert facts() == ("lab", 1000, 30)
    description.write_text("interval = 90\n")
    rulcore.extract(rig, cache=cache, sample_rate=2000)
    assert facts() == ("lab", 2000, 90)


def test_long_recordings_in_one_folder_keep_their_own_options(tmp_path, cache):
    for seed, (name, count) in enumerate({"a": 128, "b": 256}.items()):
        np.save(tmp_path / f"{name}.npy", np.random.default_rng(seed).normal(size=1024))
        rulcore.extract(tmp_path / f"{name}.npy", cache=cache, features=[], sample_rate=100, snapshot_samples=count)
    assert [rulcore.extract(tmp_path / f"{name}.npy", cache=cache).computed for name in "ab"] == [0, 0]
    assert rulcore.extract(tmp_path / "a.npy", cache=cache, snapshot_samples=512).snapshots == 2
    np.save(tmp_path / "a.npy", np.random.default_rng(9).normal(size=2048))
    with pytest.raises(rulcore.RulcoreError, match="holds another"):
        rulcore.extract(tmp_path / "a.npy", cache=cache)


def test_a_file_that_cannot_be_opened_is_not_recorded_as_bad(rig, cache, tmp_path):
    path = rig / "B1" / "7.csv"
    path.rename(tmp_path / "away.csv")
    path.symlink_to(tmp_path / "mount" / "away.csv")
    with pytest.raises(BadSnapshotsError, match=r"Cannot read.*7\.csv"):
        rulcore.extract(rig, cache=cache, features=[], skip_bad=True)
    (tmp_path / "mount").symlink_to(tmp_path)
    assert rulcore.extract(rig, cache=cache).computed == 1
    assert len(rulcore.Cache(cache)["B1"]) == 8


def test_a_worker_without_the_data_costs_no_snapshot(rig, cache, tmp_path, monkeypatch):
    rulcore.extract(rig, cache=tmp_path / "clean", features=["entropy"])
    read = Recipe._read

    def unmounted_on_workers(recipe, snapshot):
        if threading.current_thread() is not threading.main_thread():
            recipe = Recipe(**{name: vars(recipe)[name] for name in Recipe.__dataclass_fields__} | {"folder": tmp_path})
        return read(recipe, snapshot)

    monkeypatch.setattr(Recipe, "_read", unmounted_on_workers)
    assert rulcore.extract(rig, cache=cache, features=["entropy"], skip_bad=True).skipped == []
    assert_same_caches(cache, tmp_path / "clean")


def test_lengths_that_differ_a_little_are_one_series(tmp_path, cache):
    lengths = (4096, 4110, 4060, 4099, 4096, 4080)
    signals = [np.sin(np.arange(n) * np.pi / 4) * (1 + 0.5 * np.sin(np.arange(n) * np.pi / 32)) for n in lengths]
    write_bearing(tmp_path / "rig" / "B1", [np.array([signal, signal]) for signal in signals])
    rulcore.extract(tmp_path / "rig", cache=cache)
    bearing = rulcore.Cache(cache)["B1"]
    np.testing.assert_allclose(bearing["vertical_rms"], [np.sqrt(np.mean(signal**2)) for signal in signals])
    np.testing.assert_allclose(bearing["vertical_envelope_line_frequency"], 25_600 / 64)
    np.testing.assert_allclose(bearing["vertical_envelope_line"], 0.5, rtol=0.03)
    assert len(bearing.groups) == 4


def test_masked_samples_are_refused(cache):
    run = simulated()
    with pytest.raises(rulcore.RulcoreError, match="masked"):
        rulcore.extract_arrays(np.ma.masked_greater(run.snapshots, 1), run.facts, cache=cache)


def test_too_many_workers_are_refused_before_a_file_is_read(tmp_path, cache):
    with pytest.raises(rulcore.RulcoreError, match="workers must be"):
        rulcore.extract(tmp_path / "absent", cache=cache, workers=100_000)
