"""A user's function as a feature group."""

import os
import threading

import numpy as np
import pytest

import rulcore
from rulcore.extraction import workers
from rulcore.features import FeatureGroup
from tests.processes import start
from tests.rigs import simulated, write_bearing

MODULE = """
import numpy as np

def crossings(x, level=0.0):
    return {"zero_crossings": np.count_nonzero(np.diff(x > level)) + %d}
"""


@rulcore.feature(version=1)
def crossings(x, sample_rate, level=0.0):
    x -= level
    return {"zero_crossings": np.count_nonzero(np.diff(x > 0)) * sample_rate / len(x)}


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


def test_a_function_becomes_a_cached_group_with_settings_and_variants(rig, cache):
    features = [crossings.with_settings(level=0.5, tag="high"), crossings, np.median, "entropy"]
    assert rulcore.extract(rig, cache=cache, features=features).computed == 16
    bearing, signals = rulcore.Cache(cache)["B1"], simulated().snapshots[:, 1].astype(float)
    for column, level in (("vertical_zero_crossings", 0), ("vertical_zero_crossings_high", 0.5)):
        assert bearing[column].tolist() == [crossings(x.copy(), 25_600, level)["zero_crossings"] for x in signals]
    np.testing.assert_array_equal(bearing["vertical_median"], np.median(signals, axis=1))
    np.testing.assert_array_equal(bearing["vertical_sample_entropy"], rulcore.sample_entropy(signals))
    assert bearing.group("crossings_high").settings["level"] == 0.5
    assert rulcore.extract(rig, cache=cache, features=features).computed == 0
    assert rulcore.extract(rig, cache=cache, features=crossings, settings={"crossings.level": "1"}).computed == 16


def test_the_cache_opens_and_grows_without_the_function(rig, cache, caplog):
    rulcore.extract(rig, cache=cache, features=[crossings])
    before = rulcore.Cache(cache)["B1"]["vertical_zero_crossings"]
    write_bearing(rig / "B1", simulated(seed=5).snapshots[:2], first=9)
    assert rulcore.extract(rig, cache=cache).computed == 2
    assert "crossings has no values for 2 snapshots" in caplog.text
    np.testing.assert_array_equal(rulcore.Cache(cache)["B1"]["vertical_zero_crossings"], [*before, np.nan, np.nan])
    with pytest.raises(rulcore.RulcoreError, match="comes from a function"):
        rulcore.extract(rig, cache=cache, features=["crossings"])
    assert rulcore.extract(rig, cache=cache, features=[crossings]).computed == 2
    rulcore.extract(rig, cache=cache, sample_rate=1000)
    assert "crossings" not in rulcore.Cache(cache)["B1"].groups


def test_a_failing_function_is_named_and_its_work_so_far_is_kept(rig, cache, monkeypatch):
    seen = []

    def level(x):
        seen.append(None)
        return 1 / 0 if len(seen) > 16 and os.getenv("FAIL") else x.std()

    monkeypatch.setenv("FAIL", "1")
    with pytest.raises(rulcore.RulcoreError, match=r"level failed on .* of rig/B2 .*line \d+\): ZeroDivisionError"):
        rulcore.extract(rig, cache=cache, features=[level], workers=1, skip_bad=True)
    monkeypatch.delenv("FAIL")
    assert rulcore.extract(rig, cache=cache, features=[level]).computed == 8


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: {"rms": 1.0}, "statistics and mine both have a column \\w+_rms"),
        (lambda x: x, "must return a real number"),
        (lambda x: None, "must return a real number"),
        (lambda x: {"a": "text"}, "must return a real number"),
        (lambda x, rate, more: 1, "must take"),
    ],
)
def test_a_function_that_does_not_fit_is_refused(rig, cache, function, message):
    with pytest.raises(rulcore.RulcoreError, match=message):
        rulcore.extract(rig, cache=cache, features=[rulcore.feature(function, name="mine")])
    assert rulcore.Cache(cache).names() == []


def test_the_command_takes_a_module_and_notices_its_edit(rig, cache, tmp_path):
    found = []
    for addition in (1, 2):
        (tmp_path / "mine.py").write_text(MODULE % addition)
        words = ("--features", "mine:crossings", *(("--set", "crossings.level=99") if addition == 1 else ()))
        process = start("extract", rig, *words, "--cache", cache, cwd=tmp_path)
        assert process.wait() == 0, process.stderr.read()
        found.append(rulcore.Cache(cache)["B2"]["vertical_zero_crossings"].tolist())
    assert found == [[1] * 8, [2] * 8]


@pytest.mark.skipif(os.cpu_count() < 2, reason="one core gets one process")
def test_long_work_goes_to_processes_unless_the_function_cannot_travel(tmp_path, cache, monkeypatch):
    monkeypatch.setattr(workers, "_START_SECONDS", 0)
    folder, lock = (
        write_bearing(tmp_path / "rig" / "B", simulated(snapshots=48, samples=64).snapshots),
        threading.Lock(),
    )

    def free(x):
        return os.getpid()

    def bound(x):
        with lock:
            return os.getpid()

    for function, processes in ((free, 2), (bound, 1)):
        rulcore.extract(folder, cache=cache, features=[function], workers=2)
        assert len(set(rulcore.Cache(cache)["B"][f"vertical_{function.__name__}"])) == processes


def test_a_subclass_is_a_group_too(cache):
    class Quantile(FeatureGroup):
        kind, version = "quantile", 1
        share: float = 0.5

        def compute(self, signal, reference, rig):
            return {"quantile": np.quantile(signal, self.share)}

    run = simulated()
    bearing = rulcore.extract_arrays(run.snapshots, run.facts, cache=cache, features=[Quantile(share=1)])
    np.testing.assert_array_equal(bearing["vertical_quantile"], run.snapshots[:, 1].max(axis=1))
    assert bearing.group("quantile").settings["share"] == 1


def test_keywords_take_the_rate_and_text_and_may_be_renamed(rig, cache, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "first.py").write_text("def f(x, *, fs=1.0, window=None): return fs + len(window)")
    (tmp_path / "second.py").write_text("def f(x, *, taper=2): return taper")
    for module, settings, expected in (("first", {"f.window": "hann"}, 25_604), ("second", {}, 2)):
        rulcore.extract(rig, cache=cache, features=f"{module}:f", settings=settings)
        assert rulcore.Cache(cache)["B1"]["vertical_f"][0] == expected
