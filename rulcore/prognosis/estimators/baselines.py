"""The two models that see no vibration. A model is worth only what it gains over them."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from rulcore.core.bearing import Bearing
from rulcore.prognosis.estimator import Estimator, LabelledLife
from rulcore.prognosis.life_fraction import origin_of
from rulcore.prognosis.prediction import Prediction

BASELINES = ("constant", "age")
CALIBRATION_BEARINGS = 4
"""With fewer training bearings than this, an interval is labelled uncalibrated."""

PRIOR_SPREAD = 0.85
"""The standard deviation of log life under a Weibull slope of 1.5, the usual figure for rolling bearings."""
PRIOR_BEARINGS = 2


class Constant(Estimator):
    """Half the life is left, always."""

    name = "constant"
    channels_by_name = reads_spectra = False

    def fit(self, lives: Sequence[LabelledLife], seed: int) -> None:
        """There is nothing to learn."""

    def predict(self, bearing: Bearing) -> Prediction:
        return Prediction(bearing.snapshots, np.full(len(bearing), 0.5))

    def state(self) -> dict[str, np.ndarray]:
        return {}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """There is nothing to restore."""


class AgeOnly(Estimator):
    """The mean label, at this age, of the training bearings that were still alive; 0 if none was.

    It uses the bearing's own condition if that has two or more training bearings. The minutes left and their interval
    come from a log-normal life, given survival to this age.
    """

    name = "age"
    channels_by_name = reads_spectra = False

    def fit(self, lives: Sequence[LabelledLife], seed: int) -> None:
        self.life_minutes = np.array([life.bearing.age_minutes[-1] + life.minutes_left[-1] for life in lives])
        self.conditions = np.array([_condition(life.bearing) for life in lives])
        self.origin = min(map(origin_of, lives))

    def predict(self, bearing: Bearing) -> Prediction:
        own = self.life_minutes[self.conditions == _condition(bearing)]
        lives, age = own if len(own) >= 2 else self.life_minutes, bearing.age_minutes
        labels = sum(((life - age) / (life - self.origin)).clip(0, 1) for life in lives)
        fraction = labels / np.maximum(len(lives) - np.searchsorted(np.sort(lives), age), 1)
        low, median, high = _minutes_left(lives, self.life_minutes, age)
        calibrated = len(self.life_minutes) >= CALIBRATION_BEARINGS
        return Prediction(bearing.snapshots, fraction, None, median, low, high, calibrated)

    def state(self) -> dict[str, np.ndarray]:
        return {"life_minutes": self.life_minutes, "conditions": self.conditions, "origin": np.array(self.origin)}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self.life_minutes, self.conditions = state["life_minutes"], state["conditions"]
        self.origin = float(state["origin"])


def _condition(bearing: Bearing) -> str:
    return f"{bearing.facts.dataset}/{bearing.facts.condition}"


def _minutes_left(peers: np.ndarray, all_lives: np.ndarray, age: np.ndarray) -> np.ndarray:
    """The 5%, 50% and 95% points of the life that remains, for a log-normal life centred on that of its `peers`."""
    count = len(all_lives)  # A few lives say little about their spread, so it leans on the prior.
    variance = (count * np.log(all_lives).var() + PRIOR_BEARINGS * PRIOR_SPREAD**2) / (count - 1 + PRIOR_BEARINGS)
    variance *= 1 + 1 / len(peers)
    # Scores count each bearing once, which weights a snapshot by 1 / life. That shifts a log-normal by its variance.
    centre, spread = np.log(peers).mean() - variance, np.sqrt(variance)
    with np.errstate(divide="ignore"):
        log_survival = log_ndtr((centre - np.log(age)) / spread)
    return (np.exp(centre - spread * ndtri_exp(log_survival + np.log([[0.95], [0.5], [0.05]]))) - age).clip(0)
