import numpy as np
import pytest

import rulcore
from tests.in_memory import compute_bearing
from tests.rigs import simulated


@pytest.fixture(scope="module")
def run():
    return simulated(snapshots=20, samples=1024, onset=5)


def features_of(run, snapshots):
    return compute_bearing(snapshots, run.facts, features=["entropy", "envelope"])


def test_labels_run_from_one_to_zero_and_a_cut_life_has_none(run):
    bearing = features_of(run, run.snapshots)
    np.testing.assert_allclose(bearing.fraction, (20 - np.arange(1, 21)) / 19)
    assert bearing.minutes_left[0] == 19
    with pytest.raises(rulcore.RulcoreError, match="did not run to failure"):
        _ = bearing.until(12).fraction


@pytest.mark.parametrize("gain", [0, 0.01], ids=["flat", "silent"])
def test_a_dead_channel_is_reported_and_is_no_recovery(run, gain):
    snapshots = run.snapshots.copy()
    snapshots[15:, 0] *= gain
    bearing = features_of(run, snapshots)
    for column in ("horizontal_rms", "horizontal_fuzzy_entropy", "horizontal_envelope"):
        assert (bearing.trend(column)[15:] == bearing[column][14]).all()
    np.testing.assert_array_equal(bearing.trend("vertical_rms"), bearing["vertical_rms"])
    assert bearing.signal_notes() == ["channel horizontal is flat or silent in 5 of 20 snapshots, first in 16"]


def test_a_clipped_channel_is_reported_and_is_no_recovery(run):
    snapshots = run.snapshots.copy()
    snapshots[17:, 1] = snapshots[17:, 1].clip(-1, 1)
    bearing = features_of(run, snapshots)
    assert bearing["vertical_rms"][17] < bearing["vertical_rms"][16]
    for column in ("vertical_rms", "vertical_kurtosis"):
        assert (bearing.trend(column)[17:] >= bearing[column][16]).all()
    assert bearing.signal_notes() == ["channel vertical is clipped in 3 of 20 snapshots, first in 18"]


def test_coarse_rounding_is_not_clipping(run):
    assert features_of(run, np.round(run.snapshots * 2)).signal_notes() == []


def test_a_channel_that_starts_flat_takes_its_next_snapshot_as_reference(run):
    snapshots = run.snapshots.copy()
    snapshots[0, 0] = 0
    divergence = features_of(run, snapshots)["horizontal_relative_entropy"]
    assert np.isnan(divergence[0])
    assert divergence[9] == rulcore.relative_entropy(snapshots[9, 0], snapshots[1, 0])
