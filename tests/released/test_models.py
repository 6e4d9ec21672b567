import numpy as np
import pytest

import rulcore
from rulcore.prognosis import ESTIMATORS


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_released_model_predicts_as_it_did(released, name):
    prediction = rulcore.load_model(released / "models" / f"{name}.h5").predict(
        rulcore.Cache(released / "cache")["pump"]
    )
    expected = {
        key.partition(":")[2]: v for key, v in np.load(released / "predicted.npz").items() if key.startswith(f"{name}:")
    }
    assert "fraction" in expected
    for key, values in expected.items():
        np.testing.assert_allclose(getattr(prediction, key), values, rtol=1e-4, atol=1e-5)
