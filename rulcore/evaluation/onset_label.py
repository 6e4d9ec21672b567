"""The label that stays at 1 until the onset of damage and then falls to 0. The onset is the default alarm's."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.health import alarm_onset
from rulcore.prognosis.estimator import Estimator, LabelledLife, Prediction
from rulcore.prognosis.estimators.baselines import AgeOnly, Constant
from rulcore.prognosis.life_fraction import life_fraction


def onset_age(bearing: Bearing) -> float | None:
    """The age in minutes at which the alarm fires, if it does."""
    try:
        onset = alarm_onset(bearing)
    except RulcoreError as error:
        raise RulcoreError(f"The onset label needs the default alarm. {error}") from error
    return None if onset is None else float(bearing.age_minutes[np.searchsorted(bearing.snapshots, onset)])


def with_onset_label(life: LabelledLife) -> LabelledLife:
    """A bearing that fails with no alarm stays at 1 until its failure."""
    onset, before_failure = onset_age(life.bearing), life.minutes_left > 0
    healthy = before_failure & (life.bearing.age_minutes <= (np.inf if onset is None else onset))
    return replace(life, fraction=(life.minutes_left / life.minutes_left[healthy][-1]).clip(max=1))


def is_linear(prediction: Prediction, bearing: Bearing) -> bool:
    """Whether the fraction only restates the predicted minutes under the linear label, whichever label trained."""
    if prediction.minutes_left is None:
        return False
    return np.allclose(prediction.fraction * (prediction.minutes_left + bearing.age_minutes), prediction.minutes_left)


def from_onset(prediction: Prediction, bearing: Bearing) -> Prediction:
    """The predicted minutes restated under the onset label. The alarm uses the past alone, so this does too."""
    assert prediction.minutes_left is not None
    fraction = np.ones(len(bearing))
    if (onset := onset_age(bearing)) is not None:
        late = bearing.age_minutes > onset
        fraction[late] = life_fraction(prediction.minutes_left[late], bearing.age_minutes[late], onset)
    return replace(prediction, fraction=fraction, raw_fraction=None)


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
        self.falls = np.array([life.minutes_left[life.fraction == 1][-1] for life in lives])

    def predict(self, bearing: Bearing) -> Prediction:
        own = self.conditions == f"{bearing.facts.dataset}/{bearing.facts.condition}"
        peers = own if own.sum() >= 2 else slice(None)
        left = self.life_minutes[peers, None] - bearing.age_minutes
        labels = (left / self.falls[peers, None]).clip(0, 1)
        return replace(super().predict(bearing), fraction=labels.sum(axis=0) / np.maximum((left >= 0).sum(axis=0), 1))


ONSET_BASELINES: dict[str, type[Estimator]] = {"constant": MeanLabel, "age": MeanLabelByAge}
