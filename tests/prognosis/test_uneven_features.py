"""Snapshots of slightly unequal length, and groups that were added after the first files had been archived."""

from dataclasses import replace

import numpy as np
import pytest

import rulcore
from rulcore.cache.group_files import blank
from rulcore.core.errors import RulcoreError
from rulcore.health.spectrum_checks import check_spectra
from rulcore.prognosis import as_estimator
from tests.in_memory import compute_bearing
from tests.prognosis.test_causality import TINY


def simulated(snapshots, samples):
    run = rulcore.simulate_bearing(name=f"B{snapshots}", snapshots=snapshots, samples=samples, seed=snapshots)
    return compute_bearing(run.snapshots, run.facts, features=["entropy", "envelope"])


def starting_at(bearing, row):
    def blanked(values):
        return np.concatenate([blank(values[:row].shape, values.dtype), values[row:]])

    groups = {
        name: replace(table, columns={column: blanked(values) for column, values in table.columns.items()})
        for name, table in bearing.groups.items()
    }
    return replace(bearing, groups=groups | {"statistics": bearing.groups["statistics"]})


@pytest.fixture(scope="module")
def bearings():
    return [simulated(snapshots, samples) for snapshots, samples in ((44, 4090), (36, 4096), (40, 4099))]


@pytest.fixture(scope="module")
def late(bearings):
    return [starting_at(bearing, row) for bearing, row in zip(bearings, (12, 30, 0), strict=True)]


@pytest.mark.parametrize("name", ["similarity", "spectrum-bilstm"])
def test_models_train_and_predict(bearings, late, name):
    settings = {
        key: value for key, value in (TINY | {"use_all": True}).items() if key in as_estimator(name).setting_values()
    }
    model = rulcore.train(late[1:], model=name, settings=settings)
    assert "envelope" in model.feature_settings
    assert name != "similarity" or model.feature_settings["entropy"]["samples"] == 4096
    for subject in (bearings[0], late[0], late[0].until(5), starting_at(bearings[0], 43)):
        assert np.isfinite(model.predict(subject).fraction).all()


def test_an_evaluation_keeps_a_group_of_nearly_equal_lengths(bearings):
    sweep = {"features": ["statistics", "entropy"]}
    plain, richer, *_ = (
        rulcore.evaluate(bearings, models="similarity", settings={"use_all": True}, sweep=sweep).summary().values()
    )
    assert plain["rmse"] != richer["rmse"]


def test_a_real_difference_in_length_is_refused(bearings):
    with pytest.raises(RulcoreError, match="samples 2048"):
        rulcore.train(bearings, model="similarity", settings={"use_all": True}).predict(simulated(12, 2048))


def test_the_entropy_index_starts_with_its_features(late):
    health = rulcore.health_index(late[0], method="pca", others=late)
    assert not health.index[:13].any()
    assert health.index[-1] > 0
    assert "the entropy features begin at snapshot 13, taken as healthy" in late[0].signal_notes()


def test_diagnosis_reads_only_the_snapshots_with_spectra(bearings):
    bearing = starting_at(bearings[0], 42)
    diagnosis = rulcore.diagnose(bearing)
    assert (diagnosis.snapshots, diagnosis.fault) == ((43, 44), "outer_race")
    assert check_spectra(bearing, rulcore.health_index(bearing)) == []
    with pytest.raises(RulcoreError, match="has no spectra"):
        rulcore.diagnose(bearing, snapshot=3)
