import numpy as np
import pytest
from sklearn.ensemble import StackingRegressor
from sklearn.linear_model import Ridge

import rulcore
from rulcore.core.labels import label_columns
from tests.lives import fleet, with_group


class Onset(rulcore.Estimator):
    """Steps down at the third high level in a row, or `backdated` to the first of them."""

    def __init__(self, backdated):
        self.backdated = backdated

    def fit(self, lives):
        pass

    def predict(self, bearing):
        confirmed = np.convolve(bearing["x_rms"] > 1.5, np.ones(3))[: len(bearing)] == 3
        onset = confirmed.argmax() - 2 * self.backdated if confirmed.any() else len(bearing)
        return np.where(np.arange(len(bearing)) < onset, 0.6, 0.2)


def test_an_onset_that_is_dated_back_looks_ahead():
    assert "Onset" in rulcore.evaluate(fleet(3), models=Onset(False)).summary()
    with pytest.raises(rulcore.RulcoreError, match="looks ahead"):
        rulcore.evaluate(fleet(3), models=Onset(True))


def test_a_regressor_may_hide_predict_until_it_is_fitted():
    subject, *others = fleet(3, typical=40)
    model = rulcore.train(others, model=rulcore.Regressor(StackingRegressor([("ridge", Ridge())])))
    assert len(model.predict(subject).fraction) == len(subject)


def test_a_rounded_total_life_is_a_label():
    (bearing,) = fleet(1, typical=70)
    hours = round(bearing.age_minutes[-1] / 60, 1)
    columns = {"duration_h": np.full(len(bearing), hours), "grade": np.full(len(bearing), hours + 0.3)}
    assert label_columns(with_group(bearing, "joined", columns)) == ["duration_h"]


@pytest.mark.parametrize(
    "call",
    [
        lambda bearings: rulcore.evaluate("data_cache"),
        lambda bearings: rulcore.evaluate(bearings, test=["Bearing1"]),
        lambda bearings: rulcore.train("data_cache"),
        lambda bearings: rulcore.train(bearings).predict("Bearing1"),
    ],
)
def test_a_name_in_place_of_a_bearing_is_answered_with_the_way_to_get_one(call):
    with pytest.raises(rulcore.RulcoreError, match="Take them from a cache"):
        call(fleet(2, typical=30))
