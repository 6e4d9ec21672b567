"""The optional group `multiscale`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge

import rulcore
from rulcore.features import Multiscale
from tests.in_memory import compute_bearing
from tests.rigs import simulated

RUN = simulated(snapshots=3, samples=5000)


@pytest.mark.parametrize(("samples", "used"), [(None, 5000), (4096, 4096)])
def test_the_columns_are_the_functions_curves_and_their_sums(samples, used):
    bearing = compute_bearing(RUN.snapshots, RUN.facts, features=Multiscale(samples=samples, method="refined"))
    for measure in Multiscale().measures:
        expected = rulcore.multiscale_entropy(RUN.snapshots[:, 1, :used], measure=measure, method="refined")
        assert_array_equal([bearing[f"vertical_{measure}_entropy_scale{scale}"] for scale in range(1, 21)], expected.T)
        assert_allclose(bearing[f"vertical_{measure}_complexity_index"], expected.sum(axis=1))


def test_all_spellings_of_a_method_are_one_setting():
    assert Multiscale(method="refined") == Multiscale().changed({"method": "refined-composite"})
    with pytest.raises(rulcore.RulcoreError, match="method must be coarse, composite or refined_composite"):
        Multiscale(method="rolling")


def test_short_snapshots_are_refused_with_the_scales_that_fit():
    with pytest.raises(rulcore.RulcoreError, match="scales to 16 or less"):
        compute_bearing(RUN.snapshots[..., :64], RUN.facts, features="multiscale")


def test_a_monitor_computes_a_variant_as_a_model_was_trained(tmp_path):
    features = [Multiscale(measures=["fuzzy"], scales=3, m=3, tag="m3")]
    bearing, other = (
        rulcore.extract_arrays(run.snapshots, run.facts, cache=tmp_path, features=features)
        for run in (RUN, rulcore.simulate_bearing(name="Other", snapshots=9, samples=5000, seed=5))
    )
    model = rulcore.train([other], model=rulcore.Regressor(Ridge(1e-6), columns=["vertical_fuzzy_entropy_scale3_m3"]))
    monitor = rulcore.Monitor(model, RUN.facts)
    fractions = model.predict(bearing).fraction
    assert np.ptp(fractions) > 0
    assert_allclose([monitor.update(x).fraction for x in RUN.snapshots], fractions)
