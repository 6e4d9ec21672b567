from dataclasses import replace

import numpy as np
import pytest
import scipy.signal

from rulcore import Facts, Geometry
from rulcore.features import Envelope, Rig

RATE = 25600
FACTS = Facts(dataset="d", name="b", interval=60, channels=("a",), sample_rate=RATE)
KNOWN = replace(FACTS, speed_rpm=2100, geometry=Geometry(8, 7.92, 34.55))


def compute(signal, facts=KNOWN):
    return Envelope().compute(signal, signal, Rig(facts, len(signal)))


def noise(length, seed=0):
    return np.random.default_rng(seed).normal(size=length)


def bursts(centre, length=32768):
    times = np.arange(length) / RATE
    return 6 * np.exp(-600 * (times % 0.02)) * np.sin(2 * np.pi * centre * times) + noise(length)


def reference_envelope(signal):
    envelope = np.abs(scipy.signal.hilbert(signal - signal.mean()))
    return 2 * np.abs(np.fft.rfft(envelope - envelope.mean())) / len(signal)


@pytest.mark.parametrize("length", [64, 65, 101, 2560, 20480])
@pytest.mark.parametrize("facts", [FACTS, KNOWN])
def test_any_length_gives_finite_features_that_fit_their_axes(length, facts):
    rig, features = Rig(facts, length), compute(noise(length), facts)
    assert list(features) == list(Envelope().units(rig))
    assert all(np.isfinite(value).all() for value in features.values())
    for name, axis in Envelope().frequencies(rig).items():
        assert (features[name].shape, features[name].dtype) == (
            axis.shape,
            Envelope.spectrum_types.get(name, np.float32),
        )


@pytest.mark.parametrize("signal", [np.tile([1.0, -1.0], 128), np.eye(256)[0], np.sin(np.arange(256) * np.pi / 8)])
def test_signals_with_empty_bands_stay_finite(signal):
    assert all(np.isfinite(value).all() for value in compute(signal).values())


def test_the_axis_reaches_five_times_bpfi_or_the_default():
    known, unknown = Rig(KNOWN, 32768), Rig(FACTS, 32768)
    assert 5.15 * 172.093 < Envelope().frequencies(known)["envelope"][-1] < 5.3 * 172.093
    assert Envelope().frequencies(unknown)["envelope"][[1, -1]].tolist() == [RATE / 32768, 1000]
    assert Envelope().inputs(known) != Envelope().inputs(unknown)


def test_envelopes_equal_scipys():
    signal = bursts(3000) + 5
    features = compute(signal)
    spectrum, frequencies = np.fft.rfft(signal), np.fft.rfftfreq(len(signal), 1 / RATE)
    banded = np.fft.irfft(spectrum * ((frequencies >= features["band_low"]) & (frequencies <= features["band_high"])))
    for name, source in (("envelope", signal), ("band_envelope", banded)):
        np.testing.assert_allclose(features[name], reference_envelope(source)[: len(features[name])], atol=1e-5)
    assert features["envelope_line_frequency"] == 50


@pytest.mark.parametrize("centre", [1500, 5000, 11000])
def test_the_band_holds_the_impacts_and_not_a_louder_tone(centre):
    features = compute(bursts(centre) + 20 * np.sin(2 * np.pi * 8000.3 * np.arange(32768) / RATE))
    assert features["band_low"] < centre < features["band_high"]
    assert not features["band_low"] < 8000 < features["band_high"]
    assert features["band_kurtosis"] > 2
    assert abs(compute(noise(32768))["band_kurtosis"]) < 0.5


def test_pooling_keeps_a_tones_amplitude_and_the_levels_keep_the_power():
    tone = 3 * np.sin(2 * np.pi * 4012.5 * np.arange(32768) / RATE)
    features, axis = compute(tone), Envelope().frequencies(Rig(KNOWN, 32768))["spectrum"]
    assert features["spectrum"].max() == pytest.approx(3, rel=1e-4)
    assert [axis[features["spectrum"].argmax()], features["spectral_centroid"]] == pytest.approx([4012.5] * 2, abs=13)
    signal = bursts(3000)
    levels = [compute(signal)[f"{part}_level"] for part in ("low", "middle", "high")]
    assert np.linalg.norm(levels) == pytest.approx(signal.std(), rel=1e-3)


@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (1e12, 0), (1, 1e7)])
def test_units_and_offset_do_not_matter(scale, offset):
    plain, scaled = compute(bursts(3000)), compute(scale * bursts(3000) + offset)
    assert (scaled["band_low"], scaled["band_high"]) == (plain["band_low"], plain["band_high"])
    np.testing.assert_allclose(scaled["band_envelope"] / scale, plain["band_envelope"], atol=1e-5)


def test_known_lines_of_a_real_snapshot(real_snapshots):
    features, axes = compute(real_snapshots[1]), Envelope().frequencies(Rig(KNOWN, 32768))
    assert features["envelope_line_frequency"] == pytest.approx(108.59, abs=0.01)
    assert features["envelope_line"] == pytest.approx(1.14, abs=0.01)
    assert axes["spectrum"][features["spectrum"].argmax()] == pytest.approx(1086.72, abs=13)
