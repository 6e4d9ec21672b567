import numpy as np
import pytest

import rulcore
from tests.lives import fleet, worn_bearing

BEARINGS = [worn_bearing(f"B{life}", life + 1) for life in (40, 60, 100, 200)]


class Countdown(rulcore.Estimator):
    """Takes every life to be 100 minutes at least."""

    def fit(self, lives):
        """There is nothing to learn."""

    def predict(self, bearing):
        low = np.maximum(100 - bearing.age_minutes, 0)
        return rulcore.Prediction(bearing.snapshots, low / 100, None, low, low, low + 1)


def test_decisions_worked_out_in_full():
    (scores,) = rulcore.evaluate(BEARINGS, models=Countdown(), lead_minutes=21).summary()["Countdown"]["decisions"]
    # It replaces at 80 minutes. The fixed ages are the medians of the other three lives: 100, 100, 60 and 60.
    assert scores == pytest.approx(
        {"lead_minutes": 21, "prevented": 0.5, "in_time": 0.25, "life_used": (1 + 1 + 0.8 + 0.4) / 4}
        | {"fixed_age_prevented": 0.5, "fixed_age_life_used": (1 + 1 + 0.6 + 0.3) / 4}
    )


def test_vibration_lets_bearings_run_longer_than_a_fixed_age():
    evaluation = rulcore.evaluate(fleet(10), models=["default", "exponential"])
    scores = evaluation.summary()["default"]["decisions"][0]
    assert scores["prevented"] >= scores["fixed_age_prevented"]
    assert scores["life_used"] > 1.3 * scores["fixed_age_life_used"]
    assert "exponential" not in evaluation.to_text("decisions")


@pytest.mark.parametrize("options", [{"lead_minutes": -1}, {"lead_minutes": 5, "within_bearing": True}])
def test_a_lead_time_that_cannot_be_scored_is_refused(options):
    with pytest.raises(rulcore.RulcoreError, match="lead"):
        rulcore.evaluate(BEARINGS, **options)
