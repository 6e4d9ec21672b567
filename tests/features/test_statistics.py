from dataclasses import replace

import h5py
import numpy as np
import pytest
import scipy.integrate
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st

import rulcore
from rulcore.core.copies import Fingerprint
from rulcore.features import Rig, Statistics
from tests.extraction.test_archiving import Logger

RATE = 5000
FACTS = rulcore.Facts(dataset="d", name="b", interval=60, channels=("x",), sample_rate=RATE, units="g")
T = np.arange(RATE) / RATE


def velocity(signal, **facts):
    rig = Rig(replace(FACTS, **facts), len(signal))
    values = Statistics().compute(signal, signal, rig)
    assert values.keys() == Statistics().units(rig).keys()
    return values.get("velocity_rms")


def tone(hertz, phase=0.0, t=T):
    """The acceleration, in g, of 1 mm/s RMS."""
    return np.sqrt(2) * 2 * np.pi * hertz / 9806.65 * np.sin(2 * np.pi * hertz * t + phase)


@given(hertz=st.floats(12, 997), phase=st.floats(0, 7), length=st.integers(RATE, 2 * RATE))
def test_a_tone_anywhere_in_the_band_is_right_under_an_offset_and_a_drift(hertz, phase, length):
    t = np.arange(length) / RATE
    drift = 1 + 0.3 * t + 0.05 * np.exp(-2 * t) + 0.01 * np.sin(2 * np.pi * 0.7 * t)
    assert velocity(tone(hertz, phase, t) + drift) == pytest.approx(1, abs=0.01)


@given(hertz=st.floats(20, 990), phase=st.floats(0, 7))
def test_the_shortest_snapshot_is_still_near(hertz, phase):
    assert velocity((tone(hertz, phase) + 1 + T)[: RATE // 4]) == pytest.approx(1, abs=0.03)


def test_what_lies_outside_the_band_does_not_count():
    assert velocity(tone(4.3) + tone(1020.5) + tone(2100)) < 0.02
    assert velocity(np.full(RATE, 0.1)) == 0


def test_noise_agrees_with_filtering_and_integrating_in_time():
    t = np.arange(40 * RATE) / RATE
    band = scipy.signal.butter(8, (30, 300), "bandpass", fs=RATE, output="sos")
    signal = scipy.signal.sosfilt(band, np.random.default_rng(0).normal(size=len(t)))
    assert velocity(signal) == pytest.approx(9806.65 * scipy.integrate.cumulative_trapezoid(signal, t).std(), rel=0.02)


@pytest.mark.parametrize(
    ("units", "per_g"), [("G", 1), ("mg", 1000), ("m/s^2", 9.80665), ("m/sec²", 9.80665), ("in/s2", 386.09)]
)
def test_units_of_acceleration(units, per_g):
    assert velocity(per_g * tone(50.4), units=units) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(("units", "millimetres"), [("mm/s", 1), ("ips", 25.4), ("in/sec", 25.4), ("m/s", 1000)])
def test_units_of_velocity(units, millimetres):
    assert velocity(np.sqrt(2) * np.sin(300 * T) + 5, units=units) == pytest.approx(millimetres, rel=1e-3)


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_any_size(scale):
    assert velocity(scale * tone(50.4)) / scale == pytest.approx(1, abs=1e-3)


def test_there_is_none_where_it_cannot_be_known():
    assert [velocity(tone(50), units=units) for units in ("V", "counts", "a.u.", "µm")] == [None] * 4
    assert velocity(tone(50), sample_rate=1600) is velocity(tone(50)[: RATE // 5]) is None


def test_other_units_or_another_rate_leave_no_stale_value(tmp_path):
    logger = Logger(tmp_path)
    for row in range(3):
        np.save(logger.path(row), tone(50, row))

    def extracted(units, rate):
        logger.description.write_text(f'interval = 60\nunits = "{units}"\nsample_rate = {rate}')
        logger.extract(features=[])
        return logger.bearing.group("statistics").columns.get("channel1_velocity_rms")

    assert extracted("V", RATE) is None
    assert extracted("g", RATE) == pytest.approx([1] * 3, rel=1e-3)
    assert extracted("m/s2", RATE) == pytest.approx([1 / 9.80665] * 3, rel=1e-3)
    assert extracted("m/s2", 2 * RATE) == pytest.approx([0.5 / 9.80665] * 3, rel=1e-3)
    assert extracted("m/s2", 1000) is None
    with h5py.File(logger.cache / "rig" / "pump" / "statistics.h5") as file:
        assert "channel1_velocity_rms" not in file["features"]


def test_the_velocity_changes_no_fingerprint_and_outlasts_an_export(tmp_path):
    snapshots = np.random.default_rng(0).normal(size=(4, 2, RATE))
    bearing = rulcore.extract_arrays(snapshots, replace(FACTS, channels=("x", "y")), features=[], cache=tmp_path / "a")
    older = bearing.without(["x_velocity_rms", "y_velocity_rms"])
    np.testing.assert_equal(Fingerprint.of(bearing).trends, Fingerprint.of(older).trends)
    rulcore.export_table(tmp_path / "table.csv", cache=tmp_path / "a")
    (imported,) = rulcore.import_table(tmp_path / "table.csv", cache=tmp_path / "b")
    assert (imported.facts.channels, imported.group("statistics").units["y_velocity_rms"]) == (("x", "y"), "mm/s")
