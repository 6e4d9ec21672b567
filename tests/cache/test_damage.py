import re

import numpy as np
import pytest

import rulcore
from tests.lives import fleet
from tests.rigs import cache_contents, contents, write_rig


def flip(path, random):
    content = bytearray(path.read_bytes())
    content[random.integers(len(content))] ^= 1 << random.integers(8)
    path.write_bytes(content)


@pytest.fixture
def rig(tmp_path):
    return write_rig(tmp_path / "rig", snapshots=3, samples=128)


@pytest.fixture
def cache(rig, tmp_path):
    rulcore.extract(rig, cache=tmp_path / "cache", features=["entropy", "envelope"], samples=100, interval=30)
    rulcore.Cache(tmp_path / "cache").mark("B1", failed=False)
    return tmp_path / "cache"


@pytest.mark.parametrize("name", ["bearing.h5", "statistics.h5", "entropy.h5", "envelope.h5"])
def test_every_flipped_bit_is_named(cache, name):
    path, random = cache / "rig" / "B1" / name, np.random.default_rng(0)
    intact = path.read_bytes()
    for _ in range(150):
        flip(path, random)
        with pytest.raises(rulcore.RulcoreError, match=re.escape(f"{path} is damaged")):
            rulcore.Cache(cache)["B1"]
        path.write_bytes(intact)


def test_a_flipped_mark_never_changes_the_outcome(cache):
    path = cache / "rig" / "B1" / "outcome.txt"
    intact = path.read_bytes()
    for bit in range(8 * len(intact)):
        path.write_bytes((int.from_bytes(intact) ^ 1 << bit).to_bytes(len(intact)))
        first, _ = rulcore.Cache(cache).summary()
        assert f"{path} is damaged" in first["error"] if first["error"] else first["failed"] is False


def test_a_plain_rerun_mends_any_file_and_the_other_bearing_is_served_meanwhile(cache, rig):
    expected, random = cache_contents(cache), np.random.default_rng(1)
    for path in sorted((cache / "rig" / "B1").iterdir()) * 2:
        flip(path, random)
        damaged = path.read_bytes()
        np.testing.assert_equal(cache_contents(cache)["rig/B2"], expected["rig/B2"])
        rulcore.extract(rig / "B1", cache=cache)
        assert path.read_bytes() != damaged
        np.testing.assert_equal(cache_contents(cache), expected)
        assert not rulcore.Cache(cache)["B1"].facts.failed


def test_archived_snapshots_outlast_a_damaged_manifest(cache, rig):
    expected = cache_contents(cache)
    (rig / "B1" / "1.csv").unlink()
    rulcore.extract(rig, cache=cache)
    flip(cache / "rig" / "B1" / "bearing.h5", np.random.default_rng(0))
    rulcore.extract(rig, cache=cache)
    np.testing.assert_equal(cache_contents(cache), expected)


def test_the_only_copy_of_archived_features_is_not_thrown_away(cache, rig):
    expected, path = contents(rulcore.Cache(cache)["B1"]), cache / "rig" / "B1" / "statistics.h5"
    (rig / "B1" / "1.csv").unlink()
    flip(path, np.random.default_rng(0))
    with pytest.raises(rulcore.RulcoreError, match=r"statistics\.h5 is damaged.*delete it"):
        rulcore.extract(rig, cache=cache)
    path.unlink()
    assert len(rulcore.extract(rig, cache=cache).skipped) == 1
    np.testing.assert_equal(contents(rulcore.Cache(cache)["B1"]), {name: rows[1:] for name, rows in expected.items()})


def test_every_flipped_bit_of_a_model_is_named(tmp_path):
    path, random = tmp_path / "model.h5", np.random.default_rng(0)
    rulcore.train(fleet(2, typical=30), model="age").save(path)
    intact = path.read_bytes()
    for _ in range(100):
        flip(path, random)
        with pytest.raises(rulcore.RulcoreError, match="is damaged"):
            rulcore.load_model(path)
        path.write_bytes(intact)
