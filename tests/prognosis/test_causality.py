"""What must hold for every model in the registry. A new model is covered by being registered."""

from dataclasses import replace

import numpy as np
import pytest

import rulcore
from rulcore.prognosis import ESTIMATORS, as_estimator
from tests.in_memory import compute_bearing

TINY = {"epochs": 1, "epoch_steps": 2, "batch_size": 8, "window": 6, "units": 3, "filters": 3, "convolutions": 1}
CASES = [(name, {}) for name in ESTIMATORS] + [("ceemdan-cnn-abilstm", {"decomposition": "trend"})]


@pytest.fixture(scope="module")
def bearings():
    runs = [rulcore.simulate_bearing(name=f"B{n}", snapshots=n, samples=1024, seed=n) for n in (44, 36, 40, 48, 52)]
    return [compute_bearing(run.snapshots, run.facts, samples=128) for run in runs]


@pytest.fixture(scope="module", params=CASES, ids=lambda case: " ".join([case[0], *case[1].values()]))
def model(request, bearings):
    name, settings = request.param
    tiny = {key: value for key, value in TINY.items() if key in as_estimator(name).setting_values()}
    return rulcore.train(bearings[1:], model=name, settings=tiny | settings)


def assert_same_start(first, second, rows):
    for name, values in vars(first).items():
        if np.ndim(values):
            assert np.isfinite(values).all()
            np.testing.assert_allclose(getattr(second, name)[:rows], values[:rows], rtol=1e-5, atol=1e-6, err_msg=name)


def test_cutting_a_life_changes_nothing_before_the_cut(model, bearings):
    whole = model.predict(bearings[0])
    onset = rulcore.health_index(bearings[0]).onset
    for snapshot in (1, 2, 5, 17, onset - 1, onset, onset + 1, 43):
        cut = model.predict(bearings[0].until(snapshot))
        assert len(cut.fraction) == snapshot  # Also when that is shorter than the model's window.
        assert_same_start(whole, cut, snapshot)


def test_a_huge_last_snapshot_changes_nothing_before_it(model, bearings):
    def blown_up(values):
        last = 1000 * values[-1:] if values.dtype.kind == "f" else ~values[-1:]  # Levels that are stored as bytes.
        return np.concatenate([values[:-1], last])

    groups = {
        name: replace(table, columns={column: blown_up(values) for column, values in table.columns.items()})
        for name, table in bearings[0].groups.items()
    }
    assert_same_start(model.predict(bearings[0]), model.predict(replace(bearings[0], groups=groups)), 43)


def test_the_model_file_gives_the_same_predictions(model, bearings, tmp_path):
    model.save(tmp_path / "model.h5")
    assert_same_start(model.predict(bearings[0]), rulcore.load_model(tmp_path / "model.h5").predict(bearings[0]), 44)
