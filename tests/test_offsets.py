"""An offset, such as gravity on the sensor's axis, is no vibration."""

import numpy as np
import pytest

import rulcore
from rulcore.health import alarm_onset
from rulcore.kernels.statistics import time_statistics
from tests.lives import bearing_of, fleet

TABLES = [
    ("rms", "std", "kurtosis"),
    ("rms", "variance"),
    ("rms", "mean"),
    ("peak", "mean"),
    ("peak", "peak_to_peak", "crest_factor"),
]
OFFSETS = {"gravity": 1.0, "negative": -9.81, "drifting": np.linspace(0.2, 2, 80)[:, None]}


def life(names, offset=0.0, *, levels=None):
    levels = 0.03 * 8 ** np.interp(np.arange(80), [48, 79], [0, 1]) if levels is None else levels
    noise = np.random.default_rng(0).standard_normal((80, 256))
    statistics = time_statistics(levels[:, None] * np.hstack([noise, -noise]) + offset)
    return bearing_of({f"x_{name}": statistics[name] for name in names})


@pytest.fixture(scope="module", params=["default", "exponential"])
def model(request):
    return rulcore.train(fleet(5, typical=80), model=request.param)


@pytest.mark.parametrize("offset", OFFSETS)
@pytest.mark.parametrize("names", TABLES, ids="+".join)
def test_an_offset_changes_neither_the_alarm_nor_a_prediction(model, names, offset):
    clean, shifted = life(names), life(names, OFFSETS[offset])
    assert 50 < alarm_onset(clean) == alarm_onset(shifted) < 70
    np.testing.assert_allclose(model.predict(shifted).minutes_left, model.predict(clean).minutes_left, rtol=1e-6)


@pytest.mark.parametrize("names", TABLES, ids="+".join)
def test_a_step_in_the_offset_sounds_no_alarm(names):
    assert alarm_onset(life(names, np.repeat([0.0, 1.0], 40)[:, None], levels=np.full(80, 0.03))) is None


@pytest.mark.parametrize("names", TABLES, ids="+".join)
def test_a_stopped_rig_is_silent_despite_gravity(names):
    bearing = life(names, 1.0, levels=np.repeat([0.03, 0.001, 0.0], [60, 10, 10]))
    assert bearing.live_rows.tolist() == list(range(60))


def test_the_stored_rms_keeps_its_offset():
    bearing = life(("rms", "mean"), 1.0)
    assert bearing["x_rms"].min() > 1
    np.testing.assert_array_equal(bearing.trend("x_rms"), bearing["x_rms"])
    np.testing.assert_allclose(bearing.vibration("x_rms"), life(("std",))["x_std"])


def test_an_rms_that_was_taken_after_centring_is_left_alone():
    rms = np.geomspace(0.03, 3, 50)
    np.testing.assert_array_equal(bearing_of({"x_rms": rms, "x_mean": np.ones(50)}).vibration("x_rms"), rms)
