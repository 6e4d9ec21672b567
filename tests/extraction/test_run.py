import os
import shutil
from dataclasses import replace

import numpy as np
import pytest

import rulcore
from rulcore.extraction import BadSnapshotsError
from rulcore.extraction.workers import start_workers
from rulcore.features import GROUPS
from tests.in_memory import compute_bearing
from tests.rigs import assert_same_caches, contents, files_in, simulated, write_bearing


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


def assert_equals_clean_run(rig, cache, **options):
    rulcore.extract(rig, cache=cache.with_name("clean"), **options)
    assert_same_caches(cache, cache.with_name("clean"))


def test_the_cache_holds_what_the_functions_give(rig, cache):
    rulcore.extract(rig, cache=cache)
    bearing, snapshots = rulcore.Cache(cache)["B2"], simulated(seed=1).snapshots
    assert list(bearing.groups) == ["statistics", "entropy", "envelope", "ceemdan"]
    np.testing.assert_array_equal(bearing["vertical_rms"], rulcore.time_statistics(snapshots[:, 1])["rms"])
    np.testing.assert_array_equal(bearing["vertical_sample_entropy"], rulcore.sample_entropy(snapshots[:, 1]))
    assert bearing["vertical_relative_entropy"][5] == rulcore.relative_entropy(snapshots[5, 1], snapshots[0, 1])
    np.testing.assert_equal(contents(bearing), contents(compute_bearing(snapshots, bearing.facts)))
    np.testing.assert_array_equal(rulcore.Cache(cache).signal(bearing, 3), snapshots[2])


def test_a_mistake_that_stops_every_bearing_is_named_once(rig, cache):
    with pytest.raises(rulcore.RulcoreError) as raised:
        rulcore.extract(rig, cache=cache, features=["vdm"])
    assert str(raised.value).count("no feature group 'vdm'") == 1


def test_values_do_not_depend_on_the_worker_count(rig, cache):
    rulcore.extract(rig, cache=cache, workers=3)
    assert_equals_clean_run(rig, cache, workers=1)


def test_a_rerun_computes_only_what_is_new_or_changed(rig, cache):
    assert rulcore.extract(rig, cache=cache).computed == 16
    written = {path: path.stat().st_mtime_ns for path in cache.rglob("*.h5")}
    assert rulcore.extract(rig, cache=cache).computed == 0
    assert {path: path.stat().st_mtime_ns for path in cache.rglob("*.h5")} == written
    other = simulated(seed=9).snapshots
    write_bearing(rig / "B1", other[:1], first=4)
    write_bearing(rig / "B2", other[1:3], first=9)
    (rig / "B2" / "2.csv").touch()
    assert rulcore.extract(rig, cache=cache).computed == 3
    assert_equals_clean_run(rig, cache)


def test_an_edit_that_keeps_size_and_time_is_seen(rig, cache):
    rulcore.extract(rig, cache=cache, features=[])
    path = rig / "B1" / "7.csv"
    before = path.stat()
    path.write_text(path.read_text().replace("1", "2"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert rulcore.extract(rig, cache=cache, features=[]).computed == 1


def test_a_new_first_snapshot_renews_every_relative_entropy(rig, cache):
    rulcore.extract(rig, cache=cache, features=["entropy"])
    write_bearing(rig / "B1", simulated(seed=9).snapshots[:1])
    assert rulcore.extract(rig, cache=cache, features=["entropy"]).computed == 8
    assert_equals_clean_run(rig, cache, features=["entropy"])


def test_stale_values_of_a_group_not_asked_for_are_not_served(rig, cache):
    rulcore.extract(rig, cache=cache, features=["envelope"])
    write_bearing(rig / "B1", simulated(seed=9).snapshots[:1], first=8)
    rulcore.extract(rig, cache=cache, features=[])
    with pytest.raises(rulcore.RulcoreError, match=r"rulcore extract \S+rig --features envelope"):
        rulcore.Cache(cache)["B1"].group("envelope")
    assert "envelope" in rulcore.Cache(cache)["B2"].groups
    assert rulcore.extract(rig, cache=cache, features=["envelope"]).computed == 1
    rulcore.extract(rig, cache=cache, features=[], sample_rate=20000)
    assert "envelope" not in rulcore.Cache(cache)["B2"].groups


def test_a_new_algorithm_version_is_computed_again(rig, cache, monkeypatch):
    rulcore.extract(rig, cache=cache, features=["entropy"])
    monkeypatch.setattr(GROUPS["entropy"], "version", 99)
    assert rulcore.extract(rig, cache=cache, features=["entropy"]).computed == 16


def test_recomputing_twenty_times_does_not_grow_the_cache(rig, cache):
    sizes = []
    for samples in [128, 200] * 10:
        assert rulcore.extract(rig / "B1", cache=cache, features=["entropy"], samples=samples).computed == 8
        sizes.append(files_in(cache))
    assert sizes[-1] == sizes[1]
    assert rulcore.Cache(cache)["B1"].group("entropy").settings["samples"] == 200


@pytest.mark.parametrize("number", [1, 6, 8])
@pytest.mark.parametrize(
    ("text", "cause"), [("", "empty"), ("1,2\n3,x\n4,5\n", "line 2"), ("1,5\n7,2\n3,4\n", "3 samples.*line 3")]
)
def test_a_bad_file_is_named_and_the_rest_is_kept(rig, cache, number, text, cause):
    path = rig / "B1" / f"{number}.csv"
    sound = path.read_text()
    path.write_text(text)
    with pytest.raises(BadSnapshotsError, match=rf"B1.{number}\.csv.*{cause}"):
        rulcore.extract(rig, cache=cache, features=["envelope"])
    assert [bearing.facts.name for bearing in rulcore.Cache(cache).bearings()] == ["B2"]
    with pytest.raises(rulcore.RulcoreError, match="7 of its 8"):
        rulcore.Cache(cache)["B1"]
    path.write_text(sound)
    assert rulcore.extract(rig, cache=cache, features=["envelope"]).computed == 1
    assert_equals_clean_run(rig, cache, features=["envelope"])


def test_skipped_files_are_missing_keep_true_time_and_come_back_when_mended(rig, cache):
    for number in (3, 8):
        (rig / "B1" / f"{number}.csv").write_text("")
    assert len(rulcore.extract(rig, cache=cache, features=[], skip_bad=True).skipped) == 2
    assert rulcore.extract(rig, cache=cache, features=[]).computed == 0
    bearing = rulcore.Cache(cache)["B1"]
    assert bearing.minutes_left.tolist() == [7, 6, 4, 3, 2, 1]
    assert list(rulcore.Cache(cache).summary()[0]["missing"]) == [3, 8]
    write_bearing(rig / "B1", simulated().snapshots[2:3], first=3)
    rulcore.extract(rig, cache=cache, features=[])
    assert 3 in rulcore.Cache(cache)["B1"].snapshots


def test_moved_recordings_are_not_computed_again(rig, cache, tmp_path):
    rulcore.extract(rig, cache=cache)
    moved = shutil.move(rig, tmp_path / "elsewhere" / "rig", copy_function=shutil.copy)
    with pytest.raises(rulcore.RulcoreError, match="does not exist"):
        rulcore.Cache(cache).signal(rulcore.Cache(cache)["B1"], 1)
    assert rulcore.extract(moved, cache=cache).computed == 0


@pytest.mark.parametrize("snapshots", [simulated().snapshots[:5], simulated(seed=7).snapshots], ids=["cut", "other"])
def test_a_namesake_never_replaces_a_bearing(rig, cache, tmp_path, snapshots):
    rulcore.extract(rig, cache=cache, features=[])
    namesake = write_bearing(tmp_path / "copy" / "rig" / "B1", snapshots)
    with pytest.raises(rulcore.RulcoreError, match="--dataset"):
        rulcore.extract(namesake, cache=cache, features=[])
    assert_equals_clean_run(rig, cache, features=[])
    rulcore.extract(namesake, cache=cache, features=[], dataset="second")
    with pytest.raises(rulcore.RulcoreError, match="rig/B1, second/B1"):
        rulcore.Cache(cache)["B1"]


def test_an_unstated_outcome_is_asked_for_and_the_answer_is_kept(rig, cache, caplog):
    (rig / "rulcore.toml").unlink()
    options = {"cache": cache, "features": [], "sample_rate": 25600, "interval": 60}
    rulcore.extract(rig, **options)
    assert "--failed" in caplog.text
    assert not rulcore.Cache(cache)["B1"].facts.failed
    rulcore.extract(rig, failed=True, **options)
    rulcore.Cache(cache).mark("B2", failed=False)
    rulcore.extract(rig, **options)
    assert [bearing.facts.failed for bearing in rulcore.Cache(cache).bearings()] == [True, False]


def test_a_word_on_all_bearings_fails_none_that_is_known_to_be_running(rig, cache, caplog):
    def outcomes():
        return [bearing.facts.failed for bearing in rulcore.Cache(cache).bearings()]

    write_bearing(rig / "B3", simulated(seed=3).snapshots)
    description = rig / "rulcore.toml"
    description.write_text("sample_rate = 25600\ninterval = 60\n")
    rulcore.extract(rig, cache=cache, features=[], failed=False)
    assert rulcore.Cache(cache).mark("rig", failed=True) == ["rig/B1", "rig/B2", "rig/B3"]
    description.write_text(description.read_text() + "[bearings.B2]\nfailed = false")
    rulcore.Cache(cache).mark("B3", failed=False)
    rulcore.extract(rig, cache=cache, features=[], failed=True)
    assert outcomes() == [True, False, False]
    assert "rig/B2, rig/B3" in caplog.text
    assert rulcore.Cache(cache).mark("rig", failed=True) == ["rig/B1"]
    rulcore.Cache(cache).mark("B2", failed=True)
    rulcore.extract(rig / "B3", cache=cache, features=[], failed=True)
    assert outcomes() == [True, True, True]


def test_a_bearing_with_no_readable_file_does_not_stop_the_others(rig, cache):
    (rig / "B3").mkdir()
    (rig / "B3" / "1.csv").touch()
    (rig / "B3" / "2.csv").touch()
    with pytest.raises(BadSnapshotsError, match=r"B3.1\.csv is empty"):
        rulcore.extract(rig, cache=cache, features=[])
    store = rulcore.Cache(cache)
    assert store.names() == ["rig/B1", "rig/B2"]
    assert store.signal(store["B1"], 1).shape == (2, 256)
    assert len(rulcore.extract(rig, cache=cache, features=[], skip_bad=True).skipped) == 1


def test_arrays_go_into_the_cache_and_can_grow(cache):
    run = simulated()
    assert len(rulcore.extract_arrays(run.snapshots[:6], run.facts, cache=cache)) == 6
    grown = rulcore.extract_arrays(run.snapshots, run.facts, cache=cache)
    np.testing.assert_equal(contents(grown), contents(compute_bearing(run.snapshots, run.facts)))
    with pytest.raises(rulcore.RulcoreError, match="holds another"):
        rulcore.extract_arrays(run.snapshots * 2, run.facts, cache=cache)


@pytest.mark.parametrize(
    ("snapshots", "cause"),
    [
        (np.ones((3, 256)), "shape"),
        (np.ones((3, 2, 10)), "at least 64"),
        (np.full((3, 2, 256), np.nan), "NaN"),
        (np.broadcast_to(1.0, (1, 2, 2**30)), "at most"),
    ],
)
def test_bad_arrays_are_refused(cache, snapshots, cause):
    with pytest.raises(rulcore.RulcoreError, match=cause):
        rulcore.extract_arrays(snapshots, simulated().facts, cache=cache)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("key", "value"),
    [("name", ""), ("interval", 0), ("interval", None), ("sample_rate", "1000"), ("channels", "xy"), ("failed", "no")],
)
def test_bad_facts_are_named(cache, key, value):
    run = simulated()
    with pytest.raises(rulcore.RulcoreError, match=key):
        rulcore.extract_arrays(run.snapshots, replace(run.facts, **{key: value}), cache=cache)


@pytest.mark.parametrize(("workers", "started"), [(None, 1), (2, 5)])
def test_huge_snapshots_take_turns_unless_the_user_chose_the_workers(workers, started):
    numbers = iter(range(5))
    with start_workers(workers) as pool:
        next(pool.in_order(((abs, number) for number in numbers), bytes_each=2**30))
    assert 5 - len(list(numbers)) == started


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("gain", [1e-200, 1e200])
def test_no_infinity_reaches_the_cache(gain):
    run = simulated(snapshots=2)
    columns = contents(compute_bearing(run.snapshots.astype(float) * gain, run.facts))
    assert not any(np.isinf(values).any() for values in columns.values())


def test_real_recordings_give_the_known_values(real_data, cache):
    rulcore.extract(real_data / "xjtu-sy" / "35Hz12kN" / "Bearing1_1", cache=cache, samples=256)
    rulcore.extract(real_data / "pronostia" / "Learning_set" / "Bearing3_1", cache=cache, features=[])
    bearing = rulcore.Cache(cache)["xjtu-sy/Bearing1_1"]
    np.testing.assert_allclose(bearing["horizontal_rms"][[0, 77, 78]], [0.56389, 1.198, 1.929], rtol=5e-4)
    assert all(np.isfinite(values).all() for values in contents(bearing).values())
    assert rulcore.Cache(cache)["Bearing3_1"].age_minutes[-1] == pytest.approx(514 / 6)
