"""The classic baseline: after the alarm, the amplitude grows exponentially until it reaches a failure level."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.health import alarm_onset
from rulcore.health.trailing import running_mean
from rulcore.prognosis.estimator import Estimator, LabelledLife
from rulcore.prognosis.estimators.degradation import degradation_columns, degradation_features
from rulcore.prognosis.life_fraction import life_fraction, origin_of
from rulcore.prognosis.memoization import once_per_life
from rulcore.prognosis.prediction import Prediction

PRIOR_RECORD = 0.5
"""The usual growth rate counts as much as a record of this share of the usual time from alarm to failure."""
SLOWEST = 0.1
"""The growth rate is kept above this share of the usual one, so that a plateau does not mean an endless life."""
LEAST_GAP = 0.02


@dataclass(frozen=True)
class _Usual:
    """Medians over the training lives. The rises are logarithms, and the rest are in minutes."""

    failure_rise: float
    growth: float
    duration: float
    life: float
    origin: float


class ExponentialModel(Estimator):
    """A straight line through the log amplitude since the alarm, extended to the training bearings' failure level.

    Its slope starts from the training bearings' and moves to the bearing's own as the record grows. Before the alarm
    there is nothing to extend: the bearing has the usual life, and at least the usual time from alarm to failure.
    """

    name = "exponential"
    channels_by_name = reads_spectra = False

    def groups(self) -> tuple[str, ...]:
        return ("statistics",)

    def columns_read(self, bearings: Sequence[Bearing]) -> list[str]:
        return degradation_columns(bearings)

    def fit(self, lives: Sequence[LabelledLife], seed: int) -> None:
        self.usual = _Usual(*np.median(list(map(_record, lives)), axis=0))

    def predict(self, bearing: Bearing) -> Prediction:
        usual, age, onset = self.usual, bearing.age_minutes, _onset_row(bearing)
        left = np.maximum(usual.life - age, usual.duration)

        time, rise = age[onset:] - age[onset : onset + 1], degradation_features(bearing)["rise"][onset:]
        mean_time, mean_rise = running_mean(time), running_mean(rise)
        covariance = running_mean(time * rise) - mean_time * mean_rise
        variance = running_mean(time**2) - mean_time**2
        usual_rate, prior = usual.growth / usual.duration, (PRIOR_RECORD * usual.duration) ** 3 / 12
        rate = np.maximum((time * covariance + prior * usual_rate) / (time * variance + prior), SLOWEST * usual_rate)
        level = mean_rise + rate * (time - mean_time)
        left[onset:] = np.maximum(usual.failure_rise - level, LEAST_GAP) / rate
        return Prediction(bearing.snapshots, life_fraction(left, age, usual.origin), minutes_left=left)

    def state(self) -> dict[str, np.ndarray]:
        return {name: np.array(value) for name, value in asdict(self.usual).items()}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self.usual = _Usual(*(float(state[field.name]) for field in fields(_Usual)))


@once_per_life
def _record(life: LabelledLife) -> list[float]:
    """One life's values of `_Usual`."""
    age, rise = life.bearing.age_minutes, degradation_features(life.bearing)["rise"]
    onset = min(_onset_row(life.bearing), len(age) - 1)
    end, step = age[-1] + life.minutes_left[-1], life.bearing.facts.interval / 60
    return [rise.max(), max(rise.max() - rise[onset], LEAST_GAP), max(end - age[onset], step), end, origin_of(life)]


def _onset_row(bearing: Bearing) -> int:
    """The row of the alarm, or the one past the end."""
    onset = alarm_onset(bearing)
    return len(bearing) if onset is None else int(np.searchsorted(bearing.snapshots, onset))
