"""The groups `hht` and `vmd`, and how an optional group is asked for and kept."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import entropy
from sklearn.linear_model import Ridge

import rulcore
from rulcore.core.group_names import DEFAULT_GROUPS
from rulcore.extraction.choices import FeatureChoice
from rulcore.features import Hht, Vmd
from tests.in_memory import compute_bearing
from tests.rigs import simulated

RUN = simulated(snapshots=8, samples=1024)
SECONDS = np.arange(4096) / RUN.facts.sample_rate
TONES = 2 * np.sin(2 * np.pi * 2000 * SECONDS) + np.sin(2 * np.pi * 300 * SECONDS)


def features_of(signal, group):
    bearing = compute_bearing(np.array([[signal, np.zeros_like(signal)]]), RUN.facts, features=group)
    columns = bearing.group(group.name).columns
    assert all(np.isnan(column).all() for name, column in columns.items() if name.startswith("vertical"))
    return {name.removeprefix("horizontal_"): column[0] for name, column in columns.items()}


@pytest.mark.parametrize("offset", [0, 1000])
def test_vmd_measures_two_tones(offset):
    values = features_of(TONES + offset, Vmd(modes=2))
    expected = {"vmd1_frequency": 300, "vmd2_frequency": 2000, "vmd1_energy": 0.5, "vmd2_energy": 2}
    expected |= {"vmd2_kurtosis": -1.5, "vmd1_correlation": 0.2**0.5, "vmd2_correlation": 0.8**0.5}
    assert {name: values[name] for name in expected} == pytest.approx(expected, rel=0.02)
    assert 0 < values["vmd_residue_share"] < 0.01


@pytest.mark.parametrize("offset", [0, 1000])
def test_hht_measures_two_tones(offset):
    values = features_of(TONES + offset, Hht(lines=128))
    expected = {"imf1_frequency": 2000, "imf2_frequency": 300, "imf1_amplitude": 2, "imf2_amplitude": 1}
    expected |= {"marginal_peak_frequency": 2000}
    assert {name: values[name] for name in expected} == pytest.approx(expected, rel=0.02)
    spectrum = rulcore.marginal_spectrum(rulcore.emd(TONES + offset, max_imfs=8), RUN.facts.sample_rate, lines=128)
    assert_allclose(values["marginal_spectrum"], spectrum.amplitudes, rtol=1e-6)
    assert_allclose(values["marginal_centroid"], np.average(spectrum.frequencies, weights=spectrum.amplitudes))
    assert_allclose(values["marginal_entropy"], entropy(spectrum.amplitudes, base=129))


def test_hht_of_a_ramp_is_zero():
    assert not any(np.any(value) for name, value in features_of(SECONDS, Hht()).items() if "vertical" not in name)


def test_an_optional_group_is_computed_once_it_is_named_and_then_kept():
    def names(earlier, described=None, **call):
        groups, choices = FeatureChoice(**call).choose(earlier, described)
        return tuple(group.name for group in groups), choices

    assert names({})[0] == names({}, samples=512)[0] == DEFAULT_GROUPS
    assert names({}, settings={"vmd.modes": 3})[0] == names({}, {"vmd": {}})[0] == (*DEFAULT_GROUPS, "vmd")
    chosen, choices = names({}, features=["hht"])
    assert chosen == names(choices)[0] == ("statistics", "hht")


def test_a_monitor_computes_them_as_a_model_was_trained(tmp_path):
    features = [Vmd(modes=3, tag="three"), Hht(samples=512)]
    bearing, other = (
        rulcore.extract_arrays(run.snapshots, run.facts, cache=tmp_path, features=features)
        for run in (RUN, rulcore.simulate_bearing(name="Other", snapshots=9, samples=1024, seed=5))
    )
    columns = ["horizontal_vmd3_energy_three", "vertical_marginal_centroid"]
    model = rulcore.train([other], model=rulcore.Regressor(Ridge(), columns=columns))
    monitor = rulcore.Monitor(model, RUN.facts)
    assert_allclose([monitor.update(x).fraction for x in RUN.snapshots], model.predict(bearing).fraction)
