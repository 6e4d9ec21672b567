"""A step up that no log explains: more speed or load, or damage."""

from itertools import pairwise

import numpy as np
import pytest

import rulcore
from rulcore.core.facts import UNKNOWN_UNITS
from rulcore.health import HealthTracker, alarm_onset
from tests.health.test_states import episodes, machine, stretches
from tests.lives import noisy, with_facts

SHAPE = {"y_rms": 0.8, "x_kurtosis": 3.0, "x_spectral_centroid": 4000.0, "x_envelope_line_share": 0.02}


def with_spectra(levels, **factors):
    shape = SHAPE | {"y_spectral_centroid": 3000.0, "y_envelope_line_share": 0.03}
    columns = {
        name: usual * factors.get(name, 1) * noisy(len(levels), seed, 0.02)
        for seed, (name, usual) in enumerate(shape.items(), start=1)
    }
    return machine(levels, **columns | {"y_rms": columns["y_rms"] * levels, "x_kurtosis": columns["x_kurtosis"] - 3})


def test_a_heavy_shift_is_watched_once_and_never_alarmed():
    bearing = with_spectra(stretches(1, 40, 1.6, 10, 1, 20, 1.6, 10, 1, 10))
    assert episodes(bearing) == [("watch", 43, 50)]
    assert "kept its shape" in rulcore.health_index(bearing).episodes[0].reason


@pytest.mark.parametrize("units", ["g", UNKNOWN_UNITS])
def test_a_large_step_from_a_working_level_alarms_for_good_though_it_keeps_its_shape(units):
    bearing = with_spectra(stretches(1, 30, 3, 80))
    assert episodes(with_facts(bearing, units=units)) == [("alarm", 33, None)]


@pytest.mark.parametrize("idle", [0.3, 0.5])
@pytest.mark.parametrize("faster", [1, 1.8])
def test_a_long_first_idle_ends_ok_and_later_wear_alarms(idle, faster):
    levels = np.r_[stretches(idle, 30, 1, 50), np.geomspace(1, 2, 30)]
    centroid = stretches(1, 30, faster, 80)
    health = rulcore.health_index(with_spectra(levels, x_spectral_centroid=centroid, y_spectral_centroid=centroid))
    assert health.states[79] == "ok"
    assert 90 < health.onset < 103


@pytest.mark.parametrize(
    ("column", "factor"),
    [("y_rms", 1.5), ("x_kurtosis", 1.4), ("x_spectral_centroid", 0.7), ("y_envelope_line_share", 5)],
)
def test_a_step_that_changes_the_shape_alarms_for_good(column, factor):
    bearing = with_spectra(stretches(1, 30, 3, 80), **{column: stretches(1, 30, factor, 80)})
    assert episodes(bearing) == [("alarm", 33, None)]


@pytest.mark.parametrize("length", [8, 20, 60])
def test_growth_alarms_whatever_its_shape_even_at_the_level_of_a_past_shift(length):
    levels = np.r_[stretches(1, 30, 2, 10, 1, 30), np.geomspace(1, 2, length), stretches(2, 100)]
    assert rulcore.health_index(with_spectra(levels)).state == "alarm"


def test_a_step_that_goes_on_growing_alarms():
    levels = np.r_[stretches(1, 40, 2, 4), np.geomspace(2, 2.6, 10)]
    assert rulcore.health_index(with_spectra(levels)).state == "alarm"


def test_without_spectra_a_step_alarms_until_it_has_outlasted_the_first_level():
    levels = stretches(0.3, 30, 1, 60)
    assert episodes(machine(levels, x_kurtosis=noisy(90, 1, 0.02) - 1)) == [("alarm", 33, 74)]
    assert episodes(machine(levels, x_kurtosis=np.zeros(90), interval=86_400)) == [("alarm", 33, None)]
    assert episodes(machine(levels)) == [("alarm", 33, None)]


@pytest.mark.parametrize("seed", range(10))
def test_the_answers_do_not_depend_on_how_the_rows_are_fed(seed):
    random = np.random.default_rng(seed)
    bearing = with_spectra(np.r_[stretches(1, 20), np.repeat(random.choice([0.05, 1, 1.6, 2.5], 12), 10)])
    whole, tracker = rulcore.health_index(bearing), HealthTracker()
    cuts = [0, *np.sort(random.choice(np.arange(1, 140), 50, replace=False)), 140]
    parts = [tracker.update(bearing.part(slice(*ends))) for ends in pairwise(cuts)]
    np.testing.assert_array_equal(np.concatenate([part.rise for part in parts]), whole.rise)
    assert (parts[-1].episodes, alarm_onset(bearing)) == (whole.episodes, whole.onset)


def test_a_worn_machine_that_idles_at_its_healthy_level_gives_no_healthy_shape():
    worn = stretches(1, 30, 6, 42)
    bearing = with_spectra(stretches(1, 30, 3, 2, 1, 25, 3, 15), x_envelope_line_share=worn)
    assert rulcore.health_index(bearing).state == "alarm"


def test_a_long_first_idle_is_known_in_milli_g_too():
    bearing = with_facts(with_spectra(1000 * stretches(0.3, 30, 1, 50)), units="mg")
    assert rulcore.health_index(bearing).state == "ok"
