import subprocess
import sys

import h5py
import numpy as np
import pytest

import rulcore
from rulcore.core.errors import RulcoreError
from rulcore.core.facts import UNKNOWN_UNITS
from rulcore.prognosis.registry import as_estimator
from tests.lives import bearing_of, copy_of, with_facts, with_group, worn_bearing
from tests.spy import Spy, register_spy

A, B, C = (worn_bearing(name, length) for name, length in zip("ABC", (40, 50, 60), strict=True))


@pytest.fixture(autouse=True)
def fits(monkeypatch):
    return register_spy(monkeypatch)


@pytest.fixture
def saved(tmp_path):
    rulcore.train([A, B], model="spy", settings={"offset": 0.1}, seed=3).save(tmp_path / "model.h5")
    return tmp_path / "model.h5"


def with_entropy(bearing, samples):
    return with_group(bearing, "entropy", {"x_fuzzy_entropy": np.ones(len(bearing))}, version=1, samples=samples)


def test_a_saved_model_comes_back_whole(saved):
    model = rulcore.load_model(str(saved))
    assert (model.name, model.seed, model.bearings, model.settings["offset"]) == ("spy", 3, ["rig/A", "rig/B"], 0.1)
    assert model.estimator.learnt["odd/name"].tolist() == ["Läger", "=1"]
    np.testing.assert_allclose(model.predict(C).raw_fraction, 0.4 / C["x_rms"] + 0.13)


def test_a_baseline_loads_in_a_new_process_without_keras(tmp_path):
    rulcore.train([A, B], model="age").save(tmp_path / "age.h5")
    script = "import sys, rulcore; print(rulcore.load_model(sys.argv[1]).bearings, 'keras' in sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path / "age.h5"], text=True)
    assert output.strip() == "['rig/A', 'rig/B'] False"


@pytest.mark.parametrize("bearing", [A, A.until(20), copy_of(A, rows=slice(10, 30), dataset="other")], ids=repr)
def test_a_training_run_is_refused_with_the_command_that_leaves_it_out(saved, bearing):
    with pytest.raises(RulcoreError, match=r"rulcore train \S+ --model spy --bearings rig/B --set offset=0.1 --seed 3"):
        rulcore.load_model(saved).predict(bearing)


def test_running_bearings_and_shorter_copies_do_not_train(fits):
    rulcore.train([copy_of(A, rows=slice(30)), A, with_facts(B, failed=False), C], model="spy")
    assert [life.bearing.facts.name for life in fits[0]] == ["A", "C"]


def test_other_units_and_channels_are_refused_unless_the_model_reads_no_vibration(saved):
    metric, renamed = with_facts(C, units="m/s2"), worn_bearing("C", 60, channel="y")
    for bearing, message in [(metric, "is in m/s2.*Convert it to g"), (renamed, "lacks the model's channel 'x'")]:
        with pytest.raises(RulcoreError, match=message):
            rulcore.load_model(saved).predict(bearing)
        assert len(rulcore.train([A, B], model="age").predict(bearing).fraction) == 60
    for bearing, message in [(metric, "is in m/s2"), (renamed, "no channel name in common")]:
        with pytest.raises(RulcoreError, match=message):
            rulcore.train([A, bearing], model="spy")


def test_unstated_units_go_with_any():
    unstated = with_facts(A, units=UNKNOWN_UNITS)
    assert rulcore.train([unstated, B], model="spy").inputs.units == "g"
    assert len(rulcore.train([unstated], model="spy").predict(C).fraction) == 60
    assert len(rulcore.train([B], model="spy").predict(unstated).fraction) == 40


def test_features_made_with_other_settings_are_refused_with_the_command():
    options = {"model": "spy", "settings": {"groups": "statistics+entropy"}}
    model = rulcore.train([with_entropy(A, 2048), with_entropy(B, 2048)], **options)
    assert model.feature_settings["entropy"] == {"version": 1, "samples": 2048}
    with pytest.raises(RulcoreError, match=r"samples 512.*rulcore extract \S+ --features entropy --samples 2048"):
        model.predict(with_entropy(C, 512))
    with pytest.raises(RulcoreError, match=r"has no entropy features.*--features entropy --samples 2048"):
        model.predict(C)
    with pytest.raises(RulcoreError, match="rig/B were made with samples 512"):
        rulcore.train([with_entropy(A, 2048), with_entropy(B, 512)], **options)


def test_a_newer_format_is_refused(saved):
    with h5py.File(saved, "r+") as file:
        file.attrs["format_version"] += 1
    with pytest.raises(RulcoreError, match="Upgrade rulcore"):
        rulcore.load_model(saved)


def test_a_changed_weight_is_noticed(saved):
    with h5py.File(saved, "r+") as file:
        file["state/shift"][()] = 0.2
    with pytest.raises(RulcoreError, match="damaged"):
        rulcore.load_model(saved)


def test_a_state_that_the_estimator_no_longer_understands(saved, monkeypatch):
    monkeypatch.setattr(Spy, "restore", lambda self, state: state["renamed"])
    with pytest.raises(RulcoreError, match="another version"):
        rulcore.load_model(saved)


@pytest.mark.parametrize("kind", ["text", "other hdf5", "truncated"])
def test_a_foreign_file_is_neither_loaded_nor_overwritten(saved, kind):
    model = rulcore.load_model(saved)
    if kind == "other hdf5":
        with h5py.File(saved, "w") as file:
            file["measurements"] = np.arange(3)
    else:
        saved.write_bytes(b"1,2,3\n" if kind == "text" else saved.read_bytes()[:2000])
    before = saved.read_bytes()
    with pytest.raises(RulcoreError, match="not a rulcore model"):
        rulcore.load_model(saved)
    with pytest.raises(RulcoreError, match="left alone"):
        model.save(saved)
    assert saved.read_bytes() == before


def test_a_model_replaces_a_model_only_once_it_is_whole(saved, monkeypatch):
    rulcore.train([A], model="age").save(saved)
    monkeypatch.setattr(Spy, "state", lambda self: {"unwritable": np.array([1], "datetime64[s]")})
    with pytest.raises(RulcoreError, match=r"cannot be saved.*unwritable"):
        rulcore.train([A], model="spy").save(saved)
    assert rulcore.load_model(saved).name == "age"
    assert list(saved.parent.iterdir()) == [saved]


@pytest.mark.parametrize(
    ("key", "given", "value"),
    [
        ("offset", "1e-3", 0.001),
        ("offset", 1, 1.0),
        ("size", np.int64(4), 4),
        ("start", "7", 7),
        ("start", "null", None),
        ("attention", "True", True),
        ("mode", "fancy", "fancy"),
        ("groups", "a,b", ("a", "b")),
        ("groups", ["a"], ("a",)),
    ],
)
def test_settings_take_their_annotated_type(key, given, value):
    setting = getattr(as_estimator("spy", settings={key: given}).settings, key)
    assert (setting, type(setting)) == (value, type(value))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "oracle"}, "Choose from: default"),
        ({"preset": "huge"}, "Choose from: compact, paper"),
        ({"settings": {"sise": 2}}, "It has: offset, size"),
        ({"settings": {"size": "2.5"}}, "size must be a whole number"),
        ({"settings": {"size": True}}, "size must be a whole number"),
        ({"settings": {"offset": "nan"}}, "offset must be a number"),
        ({"settings": {"attention": "maybe"}}, "true or false"),
        ({"settings": {"mode": "odd"}}, "fancy or plain"),
        ({"seed": 2**40}, "The seed must be"),
    ],
)
def test_bad_choices_are_named(options, message):
    with pytest.raises(RulcoreError, match=message):
        rulcore.train([A], **{"model": "spy"} | options)


def test_nothing_is_learnt_from_the_time_after_the_last_sensor_died(fits):
    def dying(name, rows):
        return bearing_of({"x_rms": np.where(np.arange(50) < rows, worn_bearing(name, 50)["x_rms"], 0)}, name)

    model = rulcore.train([A, dying("Late", 20), dying("Never", 0)], model="spy")
    assert model.bearings == ["rig/A", "rig/Late"]
    whole, cut = fits[0]
    assert (len(whole.bearing), len(cut.bearing), len(cut.fraction), cut.minutes_left[-1]) == (40, 20, 20, 30)
