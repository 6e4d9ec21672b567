"""The label that stays at 1 until the onset of damage and then falls to 0. The onset is the default alarm's."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.prognosis.estimator import Estimator, LabelledLife
from rulcore.prognosis.estimators.baselines import AgeOnly, Constant
from rulcore.prognosis.memoization import once_per_life
from rulcore.prognosis.prediction import Prediction


def with_onset_label(life: LabelledLife, onset: int | None) -> LabelledLife:
    """A bearing that fails with no alarm stays at 1 until its failure."""
    healthy = (life.minutes_left > 0) & (life.bearing.snapshots <= (np.inf if onset is None else onset))
    return replace(life, fraction=(life.minutes_left / life.minutes_left[healthy][-1]).clip(max=1))


def label_curve(training: Sequence[LabelledLife]) -> tuple[np.ndarray, np.ndarray]:
    """Linear life fractions, and the training bearings' mean onset label at each, as the corners of a rising line.

    It translates between the two labels without the test bearing's onset, which would be most of the answer.
    """
    shares = np.array([_fall(life) / (life.bearing.age_minutes[0] + life.minutes_left[0]) for life in training])
    linear = np.unique([0, *shares])
    return linear, (linear[:, None] / shares).clip(max=1).mean(axis=1)


@once_per_life
def _fall(life: LabelledLife) -> float:
    """The minutes from the onset to failure."""
    return float(life.minutes_left[life.fraction == 1][-1])


def is_linear(prediction: Prediction, bearing: Bearing) -> bool:
    """Whether the fraction only restates the predicted minutes under the linear label, whichever label trained."""
    if prediction.minutes_left is None:
        return False
    return np.allclose(prediction.fraction * (prediction.minutes_left + bearing.age_minutes), prediction.minutes_left)


class MeanLabel(Constant):
    """The mean training label, which is what 0.5 is to the linear one."""

    name = "constant"

    def fit(self, lives: Sequence[LabelledLife], seed: int) -> None:
        self.mean = np.mean([life.fraction.mean() for life in lives])

    def predict(self, bearing: Bearing) -> Prediction:
        return Prediction(bearing.snapshots, np.full(len(bearing), self.mean))


class MeanLabelByAge(AgeOnly):
    """`AgeOnly` for labels that start to fall at another age in each life."""

    name = "age"

    def fit(self, lives: Sequence[LabelledLife], seed: int) -> None:
        super().fit(lives, seed)
        self.falls = np.array([_fall(life) for life in lives])

    def predict(self, bearing: Bearing) -> Prediction:
        own = self.conditions == f"{bearing.facts.dataset}/{bearing.facts.condition}"
        peers = own if own.sum() >= 2 else slice(None)
        left = self.life_minutes[peers, None] - bearing.age_minutes
        labels = (left / self.falls[peers, None]).clip(0, 1)
        return replace(super().predict(bearing), fraction=labels.sum(axis=0) / np.maximum((left >= 0).sum(axis=0), 1))


ONSET_BASELINES: dict[str, type[Estimator]] = {"constant": MeanLabel, "age": MeanLabelByAge}
