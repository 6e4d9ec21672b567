import numpy as np
import pytest

import rulcore
from rulcore.core.errors import RulcoreError
from rulcore.health import alarm_onset
from tests.lives import bearing_of, noisy, wearing_out, xjtu_sy_table


def step(factor, at=51, length=100):
    return noisy(length) * np.where(np.arange(1, length + 1) >= at, factor, 1.0)


@pytest.mark.parametrize(
    "columns",
    [
        {"x_rms": step(2)},
        {"x_std": step(2)},
        {"x_variance": step(4)},
        {"x_peak": step(2)},
        {"x_kurtosis": 3 * step(3) - 3},
        {"x_rms": np.hypot(50, step(2)), "x_variance": step(4)},  # An offset hides the rise from the RMS.
    ],
)
def test_any_one_statistic_fires_it_at_the_third_raised_snapshot(columns):
    assert alarm_onset(bearing_of(columns)) == 53


def test_the_index_first_reaches_its_threshold_at_the_onset_and_stays_up():
    health = rulcore.health_index(bearing_of({"x_rms": step(2, length=1000)}))
    assert health.snapshots[health.index >= health.threshold].tolist() == list(range(health.onset, 1001))
    assert health.index.min() >= 0
    assert health.smoothed[60] == pytest.approx(health.index[56:61].mean())


def test_any_channel_fires_it_and_a_dead_one_does_not_matter():
    columns = {"a_rms": np.zeros(100), "a_b_rms": step(1), "ü c_rms": step(2), "a_kurtosis": np.full(100, np.nan)}
    assert alarm_onset(bearing_of(columns, channels=("a", "a_b", "ü c"))) == 53


def test_a_slow_rise_fires_it():
    assert 200 < alarm_onset(bearing_of({"x_rms": np.geomspace(1, 5, 1000) * noisy(1000)})) < 500


@pytest.mark.parametrize("scatter", [0.0, 0.05, 0.15, 0.3])
def test_noise_alone_does_not(scatter):
    for seed in range(20):
        columns = {"x_rms": noisy(3000, seed, scatter), "x_kurtosis": 3 * noisy(3000, seed + 100, scatter) - 3}
        assert alarm_onset(bearing_of(columns)) is None


@pytest.mark.parametrize("factor", [1000, 0.2, 0.001])
@pytest.mark.parametrize("rows", [[0], [0, 1], [3], [7], [30], [30, 31]])
def test_odd_snapshots_neither_fire_it_nor_deafen_it(rows, factor):
    rms = step(2)
    rms[rows] *= factor
    assert alarm_onset(bearing_of({"x_rms": rms})) == 53


def test_missing_values_do_not_prolong_an_odd_snapshot():
    rms = noisy(100)
    rms[50], rms[51:60] = 10, np.nan
    health = rulcore.health_index(bearing_of({"x_rms": rms}))
    assert health.onset is None
    assert np.isfinite(health.index).all()


def test_a_stopped_rig_is_no_recovery():
    rms = step(3)
    rms[80:] = 0.001
    assert rulcore.health_index(bearing_of({"x_rms": rms})).index[-1] > 1


def test_close_snapshots_must_stay_raised_for_a_minute():
    rms = step(2, at=81)
    rms[40:46] *= 2
    assert alarm_onset(bearing_of({"x_rms": rms}, interval=10)) == 87


def test_the_onset_is_a_snapshot_number_across_gaps():
    assert alarm_onset(bearing_of({"x_rms": step(2)}, snapshots=np.arange(1, 200, 2))) == 105


def test_it_is_causal():
    bearing = wearing_out(60, seed=1, channels=("x", "y"))
    whole = rulcore.health_index(bearing)
    for snapshot in bearing.snapshots:
        cut = rulcore.health_index(bearing.until(snapshot))
        np.testing.assert_array_equal(cut.index, whole.index[:snapshot])
        np.testing.assert_array_equal(cut.smoothed, whole.smoothed[:snapshot])
        assert cut.onset == (whole.onset if snapshot >= whole.onset else None)


def test_refusals_name_the_remedy():
    bearing = bearing_of({"x_skewness": noisy(20)})
    with pytest.raises(RulcoreError, match="one of: rms"):
        rulcore.health_index(bearing)
    with pytest.raises(RulcoreError, match="statistics, dae, pca"):
        rulcore.health_index(bearing, method="rms")


def test_published_onsets_of_xjtu_sy(real_data):
    bearings = xjtu_sy_table(real_data)
    onsets = {bearing.facts.name.removeprefix("Bearing"): alarm_onset(bearing) for bearing in bearings}
    agreed = {"1_1": (76, 79), "2_1": (452, 462), "2_4": (30, 33), "3_3": (339, 343), "3_4": (1417, 1420)}
    for name, (first, last) in agreed.items():
        assert first - 5 <= onsets[name] <= last + 5, name
    assert 2340 <= onsets["3_1"] <= 2410
    assert onsets["3_2"] >= 800
    assert onsets["1_2"] and onsets["1_3"]
