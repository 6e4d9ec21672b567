"""What a model was trained on, and where a bearing lies outside that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.core.facts import Facts
from rulcore.core.running import SLOWEST_RPM
from rulcore.prognosis.estimator import LabelledLife
from rulcore.prognosis.memoization import once_per_life
from rulcore.prognosis.prediction import Grounds, Prediction

OPERATION_MARGIN = 1.2
"""A speed or load may lie this factor outside those of training. Life goes with the cube of the load."""
TIME_MARGIN = 1.9
"""The same for the snapshot interval, and for the age against the longest life: twice is outside."""

Span = Sequence[float]


@dataclass(frozen=True)
class Scope:
    """A span holds the least and the greatest value in training, or nothing if no bearing stated one."""

    datasets: Sequence[str] = ()
    channels: Sequence[str] = ()
    intervals: Span = ()
    speeds: Span = ()
    loads: Span = ()
    lives: Span = ()
    has_conditions: bool = False

    @classmethod
    def of(cls, lives: Sequence[LabelledLife]) -> "Scope":
        bearings = [life.bearing for life in lives]
        extremes = np.reshape(list(map(_extremes, lives)), (-1, 4, 2))
        intervals, speeds, loads, minutes = map(_span, extremes.swapaxes(0, 1))
        datasets = sorted({bearing.facts.dataset for bearing in bearings})
        channels = sorted({channel for bearing in bearings for channel in bearing.facts.channels})
        return cls(datasets, channels, intervals, speeds, loads, minutes, all(b.facts.condition for b in bearings))

    def shares_time_scale(self, facts: Facts) -> bool:
        """Whether the training lives can be a guide to this bearing's. Under another name, the rig must look alike."""
        same_pace = not _outside(facts.interval, self.intervals, TIME_MARGIN)
        if facts.dataset in self.datasets:
            return same_pace or facts.interval / 60 < self.lives[0] / 10  # Else a whole life is a few snapshots.
        if facts.expected_life_hours or 60 * facts.prior_hours > TIME_MARGIN * self.lives[-1]:
            return False
        operation = [(facts.speed_rpm, self.speeds), (facts.load_newtons, self.loads)]
        same_operation = not any(_outside(value or np.nan, span, OPERATION_MARGIN) for value, span in operation)
        return same_pace and same_operation and set(facts.channels) <= set(self.channels)

    def qualified(self, prediction: Prediction, bearing: Bearing) -> Prediction:
        """The prediction, which says so and claims no calibration at the snapshots that lie outside this scope."""
        if not self.datasets:
            return prediction
        facts, operation = bearing.facts, bearing.operation
        turns = ~(operation.speed_rpm < SLOWEST_RPM)
        is_known = facts.dataset in self.datasets
        departures: dict[str, bool | np.ndarray] = {
            "another data set": not is_known,
            "no stated condition": is_known and self.has_conditions and not facts.condition,
            "another snapshot interval": _outside(facts.interval, self.intervals, TIME_MARGIN),
            "another speed": turns & _outside(operation.speed_rpm, self.speeds, OPERATION_MARGIN),
            "another load": turns & _outside(operation.load_newtons, self.loads, OPERATION_MARGIN),
            "an age far past every training life": bearing.age_minutes > TIME_MARGIN * max(self.lives, default=np.inf),
        }
        codes = np.zeros(len(bearing), int) + sum(found << bit for bit, found in enumerate(departures.values()))
        if not np.any(codes):
            return prediction
        grounds = prediction.grounds or Grounds.throughout(len(bearing), "", bool(prediction.calibrated))
        words = grounds.words.copy()
        for code in np.unique(codes[codes > 0]):
            reasons = ", ".join(reason for bit, reason in enumerate(departures) if code >> bit & 1)
            for own in set(grounds.words[codes == code]):
                caveat = f"outside what the model was trained on: {reasons}"
                words[(codes == code) & (grounds.words == own)] = f"{own}; {caveat}" if own else caveat
        grounds = Grounds(words, grounds.calibrated & (codes == 0))
        calibrated = None if prediction.calibrated is None else bool(grounds.calibrated[-1])
        return replace(prediction, calibrated=calibrated, grounds=grounds)


@once_per_life
def _extremes(life: LabelledLife) -> list[Span]:
    """The spans of its interval, speed, load and length, with NaN for one that is not known."""
    bearing = life.bearing
    speeds, loads = bearing.operation.speed_rpm[bearing.running], bearing.operation.load_newtons[bearing.running]
    parts = np.array([bearing.facts.interval]), speeds, loads, bearing.age_minutes[-1:] + life.minutes_left[-1]
    return [_span(values) or [np.nan, np.nan] for values in parts]


def _span(values: np.ndarray) -> Span:
    known = values[np.isfinite(values)]
    return [float(known.min()), float(known.max())] if len(known) else []


def _outside(values: np.ndarray | float, span: Span, margin: float) -> np.ndarray:
    low, high = span or (np.nan, np.nan)
    return np.logical_or(values < low / margin, values > margin * high)
