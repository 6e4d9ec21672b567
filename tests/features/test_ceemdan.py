from dataclasses import replace

import numpy as np
import pytest
from scipy import signal, stats

import rulcore
from rulcore.features import Ceemdan, Rig
from tests.in_memory import compute_bearing

FACTS = rulcore.Facts(dataset="rig", name="a", interval=60, channels=("x",), sample_rate=25_600)
NOISE = np.random.default_rng(0).normal(size=4096)


def features(x, facts=FACTS):
    return Ceemdan().compute(x, x, Rig(facts, len(x)))


def test_features_equal_their_definitions():
    x, values = NOISE[:2048], features(NOISE[:2048])
    imfs = rulcore.ceemdan(x, max_imfs=8).imfs
    selected = rulcore.select_modes(x, imfs)
    rebuilt = imfs[selected].sum(axis=0)
    frequencies, power = (part[1:] for part in signal.periodogram(rebuilt, 25_600, return_onesided=False))
    frequencies, power = abs(frequencies[:1024]), power[:1024]
    expected = {
        "mode1_energy": np.mean(imfs[0] ** 2),
        "mode8_kurtosis": stats.kurtosis(imfs[7]),
        "mode3_correlation": np.corrcoef(x, imfs[2])[0, 1],
        "rebuilt_rms": np.sqrt(np.mean(rebuilt**2)),
        "rebuilt_mean_frequency": np.average(frequencies, weights=power),
        "rebuilt_rms_frequency": np.sqrt(np.average(frequencies**2, weights=power)),
        "rebuilt_frequency_spread": np.sqrt(np.cov(frequencies, aweights=power, ddof=0)),
        "rebuilt_spectral_entropy": stats.entropy(power, base=1024),
        "rebuilt_modes": selected.sum(),
    }
    assert {name: values[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("x", [NOISE, NOISE[:20], NOISE[:3], np.arange(500.0), np.tile([0.0, 1.0], 3)])
def test_every_feature_is_there_and_finite_however_few_the_modes(x):
    values = features(x)
    assert list(values) == list(Ceemdan().units(Rig(FACTS, len(x))))
    assert np.isfinite(list(values.values())).all()


@pytest.mark.parametrize(("length", "samples", "used"), [(4096, None, 2048), (500, None, 500), (4096, 3000, 3000)])
def test_only_the_samples_named_in_the_settings_count(length, samples, used):
    table = compute_bearing([NOISE[:length]], FACTS, features=Ceemdan(samples=samples)).group("ceemdan")
    assert table.settings["samples"] == used
    assert [column[0] for column in table.columns.values()] == list(features(NOISE[:used]).values())


def test_without_a_sample_rate_frequencies_are_per_sample():
    facts, tone = replace(FACTS, sample_rate=None), np.sin(2 * np.pi * np.arange(2048) / 16)
    assert Ceemdan().units(Rig(facts, 2048))["rebuilt_mean_frequency"] == "1/sample"
    assert features(tone, facts)["rebuilt_mean_frequency"] == pytest.approx(1 / 16, rel=0.02)
