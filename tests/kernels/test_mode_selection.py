import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import rulcore
from rulcore.kernels.decomposition.mode_selection import measure_modes

TIME = np.arange(2000)
IMPACTS = 2 * np.exp(-(TIME % 250) / 8) * np.sin(TIME * 1.3)
MODES = np.array([IMPACTS, 0.35 * np.sin(TIME / 3), np.sin(TIME / 20), 0.02 * (TIME == 900), np.zeros(2000)])
SIGNAL = MODES.sum(axis=0) + 5


def test_measures_equal_their_definitions():
    measures, modes = measure_modes(SIGNAL, MODES), MODES[:4]
    assert_allclose(measures.energy, np.mean(MODES**2, axis=1))
    assert_allclose(measures.kurtosis, [*stats.kurtosis(modes, axis=1), 0])
    assert_allclose(measures.correlation, [*np.corrcoef(SIGNAL, modes)[0, 1:], 0])
    assert_allclose(measures.distance, [*np.linalg.norm(modes - SIGNAL, axis=1) / 2000, 0])


@pytest.mark.parametrize("scale", [1, 1e-100, 1e100])
def test_the_default_keeps_strong_modes_and_impulsive_ones_that_correlate(scale):
    assert rulcore.select_modes(SIGNAL * scale, MODES * scale).tolist() == [True, False, True, False, False]


def test_distance_keeps_the_nearest_mode_and_never_padding():
    assert rulcore.select_modes(SIGNAL, MODES, rule="distance").tolist() == [False, False, True, False, False]
    assert rulcore.select_modes(IMPACTS, [-IMPACTS, 0 * IMPACTS], rule="distance").tolist() == [True, False]


@pytest.mark.parametrize("rule", ["correlation-kurtosis", "distance"])
def test_a_batch_equals_its_rows_even_those_without_modes(rule):
    batch = np.array([SIGNAL, TIME, IMPACTS])
    for x, selected in zip(batch, rulcore.select_modes(batch, rulcore.emd(batch).imfs, rule=rule), strict=True):
        alone = rulcore.select_modes(x, rulcore.emd(x).imfs, rule=rule)
        assert np.flatnonzero(selected).tolist() == np.flatnonzero(alone).tolist()
        assert selected.any() == (np.diff(x) < 0).any()


def test_bad_input_is_named():
    with pytest.raises(rulcore.RulcoreError, match=r"\(5, 2000\).*\(100,\)"):
        rulcore.select_modes(SIGNAL[:100], MODES)
    with pytest.raises(rulcore.RulcoreError, match="'energy'"):
        rulcore.select_modes(SIGNAL, MODES, rule="energy")
