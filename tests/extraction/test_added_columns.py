"""A built-in group gains columns, and what was cached before stays as it is."""

import shutil

import numpy as np
import pytest

import rulcore
from rulcore.features import Entropy
from tests.extraction.test_archiving import Logger
from tests.rigs import assert_same_caches, cache_contents, contents, files_in, simulated

TYPES = {"half": np.float16, "byte": np.uint8}


def upgrade(monkeypatch):
    """Entropy gains a scalar and two spectra. Its old values come out otherwise too, as on another processor."""
    units, compute = Entropy.units, Entropy.compute
    added = ("seconds", *TYPES)

    def compute_more(self, signal, reference, rig):
        old = {name: value + 1e-9 for name, value in compute(self, signal, reference, rig).items()}
        return old | {"seconds": len(signal) / rig.facts.sample_rate, "half": signal[:3], "byte": [1, 2, 3]}

    monkeypatch.setattr(Entropy, "spectrum_types", TYPES)
    monkeypatch.setattr(Entropy, "added", lambda _, rig: {key: {"rate": rig.facts.sample_rate} for key in added})
    monkeypatch.setattr(Entropy, "units", lambda self, rig: units(self, rig) | dict.fromkeys(added, "1"))
    monkeypatch.setattr(Entropy, "frequencies", lambda *_: dict.fromkeys(TYPES, np.arange(3.0)))
    monkeypatch.setattr(Entropy, "compute", compute_more)


@pytest.fixture
def logger(tmp_path):
    logger = Logger(tmp_path).write(range(10))
    logger.extract(features=["entropy"])
    return logger


def test_files_at_hand_gain_the_columns_and_archived_rows_stay_whole(logger, monkeypatch):
    before = contents(logger.bearing)
    logger.archive(range(4))
    upgrade(monkeypatch)
    np.testing.assert_equal(contents(logger.bearing), before)
    assert logger.extract(features=None).computed == 6
    after = contents(logger.bearing)
    np.testing.assert_equal({name: after[name] for name in before}, before)
    np.testing.assert_equal(after["vertical_seconds"], [np.nan] * 4 + [128 / 25600] * 6)
    assert np.isnan(after["vertical_half"]).all(axis=1).tolist() == [True] * 4 + [False] * 6
    assert after["vertical_byte"].tolist() == [[0, 0, 0]] * 4 + [[1, 2, 3]] * 6
    assert {name: after[f"vertical_{name}"].dtype for name in TYPES} == TYPES
    assert len(logger.bearing.rows_with("entropy")) == 10
    files = files_in(logger.cache)
    assert (logger.extract(features=None).computed, files_in(logger.cache)) == (0, files)
    assert not any("shard" in name for name in files)


def test_files_that_come_back_gain_them_too(logger, monkeypatch, tmp_path):
    logger.archive(range(4))
    upgrade(monkeypatch)
    logger.extract(features=None)
    assert logger.write(range(4)).extract(features=None).computed == 4
    rulcore.extract(logger.folder.parent, features=["entropy"], cache=tmp_path / "fresh", progress=False)
    ours, fresh = (cache_contents(cache)["rig/pump"] for cache in (logger.cache, tmp_path / "fresh"))
    assert list(ours) == list(fresh)
    for name, values in fresh.items():
        np.testing.assert_allclose(ours[name], values, atol=2e-9)


def test_other_facts_leave_no_stale_value_and_cost_no_other(logger, monkeypatch):
    upgrade(monkeypatch)
    logger.extract(features=None)
    before = logger.bearing["vertical_sample_entropy"]
    logger.archive(range(4))
    logger.extract(features=None, sample_rate=12800)
    np.testing.assert_equal(logger.bearing["vertical_seconds"], [np.nan] * 4 + [0.01] * 6)
    np.testing.assert_equal(logger.bearing["vertical_sample_entropy"], before)
    logger.extract(features=["statistics"], sample_rate=6400)
    assert "vertical_seconds" not in logger.bearing


def test_a_file_that_has_gone_bad_keeps_its_old_values(logger, monkeypatch):
    before = logger.bearing["vertical_sample_entropy"]
    logger.path(7).write_text("garbled")
    upgrade(monkeypatch)
    logger.extract(features=None, skip_bad=True)
    np.testing.assert_equal(logger.bearing["vertical_sample_entropy"], before)
    assert np.flatnonzero(np.isnan(logger.bearing["vertical_seconds"])).tolist() == [7]


def test_shards_read_as_the_compacted_file_does(logger, monkeypatch, tmp_path):
    logger.archive(range(4))
    upgrade(monkeypatch)
    with monkeypatch.context() as patch:
        patch.setattr("rulcore.cache.group_files.GroupFiles.compact", lambda _: None)
        logger.extract(features=None)
    shutil.copytree(logger.cache, tmp_path / "shards")
    assert logger.extract(features=None).computed == 0
    assert files_in(logger.cache).keys() != files_in(tmp_path / "shards").keys()
    assert_same_caches(logger.cache, tmp_path / "shards")


def test_an_old_model_reads_a_bearing_of_old_and_new_rows(logger, monkeypatch, tmp_path):
    from sklearn.linear_model import Ridge

    run = simulated(samples=128, seed=5)
    failed = rulcore.extract_arrays(run.snapshots, run.facts, features=["entropy"], cache=tmp_path / "other")
    model = rulcore.train([failed], model=rulcore.Regressor(Ridge()))
    before = model.predict(logger.bearing).fraction
    logger.archive(range(4))
    upgrade(monkeypatch)
    logger.extract(features=None)
    np.testing.assert_equal(model.predict(logger.bearing).fraction, before)
