"""The cache is a record: it outlasts the files, and no other run takes a bearing's place."""

import shutil
from datetime import datetime, timedelta

import numpy as np
import pytest

import rulcore
from rulcore.cache.succession import OtherRunError
from tests.rigs import DESCRIPTION, assert_same_caches, cache_contents, simulated

START = datetime(2024, 3, 14, 22)
NAMES = {
    "from 1": lambda row: f"{row + 1}",
    "from 0": lambda row: f"s{row:03}",
    "two counters": lambda row: f"day{row // 6 + 1}_{row % 6 + 1}",
    "times": lambda row: f"{START + timedelta(minutes=row, seconds=row % 3):%Y-%m-%d_%H-%M-%S}",
    "day folders": lambda row: f"{START + timedelta(hours=4 * row):%Y-%m-%d/%Y-%m-%d_%H-%M-%S}",
}
OPTIONS = {"features": ["entropy", "envelope"], "progress": False}


class Logger:
    def __init__(self, root, name=NAMES["from 1"]):
        self.folder, self.cache, self.name = root / "rig" / "pump", root / "cache", name
        self.folder.mkdir(parents=True)
        self.description = self.folder.parent / "rulcore.toml"
        self.description.write_text(DESCRIPTION.replace("failed = true", ""))

    def path(self, row):
        return self.folder / f"{self.name(row)}.npy"

    def write(self, rows, seed=0):
        snapshots = simulated(snapshots=20, samples=128, seed=seed).snapshots
        for row in rows:
            self.path(row).parent.mkdir(exist_ok=True)
            np.save(self.path(row), snapshots[row % 20])
        return self

    def archive(self, rows):
        for row in rows:
            self.path(row).unlink()

    def extract(self, **options):
        return rulcore.extract(self.folder.parent, cache=self.cache, **OPTIONS | options)

    def assert_refused(self, error=OtherRunError, match="rulcore rename rig/pump.*rulcore remove", **options):
        before = cache_contents(self.cache)
        with pytest.raises(error, match=match):
            self.extract(**options)
        np.testing.assert_equal(cache_contents(self.cache), before)

    @property
    def bearing(self):
        return rulcore.Cache(self.cache)["pump"]


@pytest.fixture
def logger(tmp_path):
    logger = Logger(tmp_path).write(range(12))
    logger.extract()
    return logger


@pytest.mark.parametrize("archived", [range(7), range(12), [0, 4, 11]], ids=["the first", "all", "some"])
@pytest.mark.parametrize("name", NAMES)
def test_archived_files_keep_their_features_numbers_and_ages(tmp_path, name, archived, caplog):
    whole = Logger(tmp_path / "whole", NAMES[name]).write(range(16))
    whole.extract()
    logger = Logger(tmp_path / "archived", NAMES[name]).write(range(12))
    logger.extract()
    logger.archive(archived)
    assert logger.write([12]).extract().computed == 1
    assert logger.write(range(13, 16)).extract().computed == 3
    assert_same_caches(logger.cache, whole.cache)
    assert logger.bearing.facts == whole.bearing.facts
    assert "The first file" not in caplog.text
    store = rulcore.Cache(logger.cache)
    assert store.summary()[0]["archived"] == len(archived)
    np.testing.assert_array_equal(store.signal(logger.bearing, 14), np.load(logger.path(13)))
    assert logger.write(archived).extract().computed == 0
    assert_same_caches(logger.cache, whole.cache)


def test_a_late_file_takes_its_place_in_time(tmp_path):
    whole = Logger(tmp_path / "whole", NAMES["times"]).write(range(12))
    whole.extract()
    logger = Logger(tmp_path / "late", NAMES["times"]).write(set(range(12)) - {6})
    logger.extract()
    logger.archive([0, 1, 9])
    assert logger.write([6]).extract().computed == 1
    assert_same_caches(logger.cache, whole.cache)


def test_renamed_files_are_the_same_snapshots(logger):
    before = cache_contents(logger.cache)
    for row in range(12):
        logger.path(row).rename(logger.folder / f"pump_{row + 1:04}.npy")
    assert logger.extract().computed == 0
    np.testing.assert_equal(cache_contents(logger.cache), before)


def test_a_file_that_goes_bad_keeps_its_features(logger):
    before = cache_contents(logger.cache)
    logger.path(8).write_text("")
    logger.assert_refused(rulcore.RulcoreError, r"9\.npy")
    logger.extract(skip_bad=True)
    np.testing.assert_equal(cache_contents(logger.cache), before)


@pytest.mark.parametrize(
    ("options", "line"), [({"samples": 100}, ""), ({"sample_rate": 20_000}, ""), ({}, "scale = 2\n")]
)
def test_no_change_of_settings_costs_archived_features(logger, options, line):
    logger.archive(range(4))
    logger.description.write_text(line + logger.description.read_text())
    logger.assert_refused(rulcore.RulcoreError, "4 snapshots of rig/pump.*Put them back", **options)


def test_a_new_interval_moves_archived_ages_too(logger):
    logger.archive(range(4))
    logger.extract(interval=120)
    assert logger.bearing.age_minutes.tolist() == list(range(0, 24, 2))


def test_a_group_added_later_has_no_values_for_archived_files(tmp_path):
    logger = Logger(tmp_path).write(range(12))
    logger.extract(features=[])
    logger.archive(range(4))
    logger.extract(features=["envelope"])
    for column in ("vertical_envelope", "vertical_band_low"):
        assert np.isnan(logger.bearing[column][:4]).all()
        assert np.isfinite(logger.bearing[column][4:]).all()


@pytest.mark.parametrize("count", [1, 5, 12, 15])
def test_a_new_bearing_in_the_old_folder_is_refused_until_the_old_is_renamed(logger, count):
    rulcore.Cache(logger.cache).mark("pump", failed=True)
    logger.archive(range(12))
    logger.write(range(count), seed=7).assert_refused()
    assert rulcore.Cache(logger.cache).rename("pump", "pump-2023") == "rig/pump-2023"
    logger.extract()
    found = [(b.facts.name, len(b), b.facts.failed) for b in rulcore.Cache(logger.cache).bearings()]
    assert found == [("pump", count, False), ("pump-2023", 12, True)]


@pytest.mark.parametrize(
    ("name", "rows"), [("times", range(100, 104)), ("from 1", range(12, 16)), ("from 1", range(4))]
)
def test_a_new_life_leaves_out_the_files_of_the_renamed_one(tmp_path, name, rows):
    logger = Logger(tmp_path, NAMES[name]).write(range(12))
    logger.extract(failed=True)
    logger.write(rows[:1], seed=7).assert_refused()
    rulcore.Cache(logger.cache).rename("pump", "old")
    logger.path(8).touch()
    logger.write(rows[1:3], seed=7).extract()
    logger.archive([rows[0], *range(4, 12)])
    logger.write(rows[3:], seed=7).extract()
    assert logger.bearing.snapshots.tolist() == [1, 2, 3, 4]
    np.testing.assert_allclose(logger.bearing.age_minutes, range(4), atol=0.05)
    assert len(rulcore.Cache(logger.cache)["old"]) == 12


@pytest.mark.parametrize("place", ["pump/archive", "2023"])
def test_a_folder_of_archived_files_is_no_bearing(logger, place):
    (archive := logger.folder.parent / place).mkdir()
    for row in range(6):
        shutil.move(logger.path(row), archive)
    assert logger.extract(failed=True).bearings == ["rig/pump"]


def test_a_logger_that_overwrites_from_the_start_is_noticed(logger):
    logger.write([0], seed=7).extract()
    logger.write([1], seed=7).assert_refused()
    logger.write(range(4), seed=7).assert_refused()
    assert logger.extract(same_run=True).computed == 3


@pytest.mark.parametrize("name", ["from 1", "times"])
def test_new_files_alone_go_on_only_from_a_running_bearing_without_a_long_pause(tmp_path, name):
    logger = Logger(tmp_path, NAMES[name]).write(range(12))
    logger.extract()
    logger.archive(range(12))
    logger.write([100, 101]).assert_refused()
    logger.archive([100, 101])
    rulcore.Cache(logger.cache).mark("pump", failed=True)
    logger.write([12, 13]).assert_refused(failed=True)
    logger.extract(same_run=True)
    assert len(logger.bearing) == 14


def test_later_files_do_not_inherit_a_failure(logger):
    rulcore.Cache(logger.cache).mark("pump", failed=True)
    logger.write([12, 13], seed=7).assert_refused(match="marked as failed")
    logger.extract(failed=True)
    assert len(logger.bearing) == 14
    logger.write([100], seed=7).assert_refused(match="long pause", failed=True)


def test_a_run_may_move_after_its_first_files_are_archived(logger, tmp_path):
    before = cache_contents(logger.cache)
    logger.archive(range(4))
    moved = shutil.move(logger.folder.parent, tmp_path / "elsewhere" / "rig", copy_function=shutil.copy)
    assert rulcore.extract(moved, cache=logger.cache).computed == 0
    np.testing.assert_equal(cache_contents(logger.cache), before)


def test_a_removed_bearing_leaves_no_outcome_behind(logger):
    store = rulcore.Cache(logger.cache)
    store.mark("pump", failed=True)
    with pytest.raises(rulcore.RulcoreError, match="no bearing 'fan'"):
        store.remove("pump", "fan")
    assert store.remove("pump") == ["rig/pump"]
    assert store.names() == []
    assert logger.extract().computed == 12
    assert not logger.bearing.facts.failed
