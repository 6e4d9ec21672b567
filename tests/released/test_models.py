from dataclasses import replace

import numpy as np
import pytest

import rulcore
from rulcore.prognosis import ESTIMATORS


def without_offset(bearing):
    """The bearing as if all of its RMS were vibration, which is how release 0.1.0 read it."""
    table = bearing.group("statistics")
    columns = {**table.columns, **{f"{name}_std": bearing[f"{name}_rms"] for name in bearing.facts.channels}}
    return replace(bearing, groups={**bearing.groups, "statistics": replace(table, columns=columns)})


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_released_model_predicts_as_it_did(release, released, name):
    if (release, name) == ("0.1.0", "default"):
        pytest.skip("The survival model came later.")
    saved = "default" if (release, name) == ("0.1.0", "similarity") else name
    model, bearing = rulcore.load_model(released / "models" / f"{saved}.h5"), rulcore.Cache(released / "cache")["pump"]
    assert model.name == name
    predicted = np.load(released / "predicted.npz")
    expected = {key.partition(":")[2]: values for key, values in predicted.items() if key.startswith(f"{saved}:")}
    prediction = model.predict(without_offset(bearing) if release == "0.1.0" else bearing)
    for key, values in expected.items():
        np.testing.assert_allclose(getattr(prediction, key), values, rtol=1e-4, atol=1e-5)
    # The mean of 128 samples is not quite zero.
    np.testing.assert_allclose(model.predict(bearing).fraction, expected["fraction"], atol=0.02)


def test_a_released_model_refuses_features_with_a_setting_that_was_fixed_then(released):
    model, bearing = rulcore.load_model(released / "models" / "default.h5"), rulcore.Cache(released / "cache")["pump"]
    table = bearing.group("statistics")
    changed = replace(table, settings={**table.settings, "rail_samples": 9})
    with pytest.raises(rulcore.RulcoreError, match="rail_samples 9"):
        model.predict(replace(bearing, groups={**bearing.groups, "statistics": changed}))
