"""The default model: three simple opinions, weighted and calibrated on held-out training lives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import chain
from typing import ClassVar, Literal

import numpy as np
from scipy.special import softmax

from rulcore.core.bearing import Bearing
from rulcore.prognosis.estimator import Estimator, LabelledLife, Prediction
from rulcore.prognosis.estimators.baselines import CALIBRATION_BEARINGS
from rulcore.prognosis.experience import CORE, LEAST_SHARE, Experience, Moments, Opinions
from rulcore.prognosis.inputs import made_alike
from rulcore.prognosis.life_fraction import life_fraction, origin_of
from rulcore.prognosis.symptoms import OPTIONAL_SYMPTOMS, symptom_columns, symptoms_of

MOMENTS = 50
MOST_FOLDS = 20
EVIDENCE = 2.0
"""An optional group is used if it lowers the held-out error by this many standard errors."""
TAILS = (0.05, 0.95)
UNCALIBRATED_BOUNDS = (-2.2, 1.5)
"""In units of the analogues' scatter. Every life ends at zero minutes, so the lower tail is the longer."""


@dataclass(frozen=True)
class DefaultSettings:
    """`features` lists the groups that it may use. It always uses `statistics`.

    With `use_all` it takes every one of them that is cached, helpful or not, which shows what a group adds.
    """

    features: tuple[Literal["statistics", "entropy", "envelope", "ceemdan"], ...] = ("entropy", "envelope", "ceemdan")
    use_all: bool = False


class DefaultModel(Estimator):
    """Minutes left with a 90% interval, and the life fraction that follows from them. It draws no random numbers."""

    name = "default"
    presets: ClassVar = {"compact": DefaultSettings()}
    channels_by_name = False
    experience: Experience | None = None

    def groups(self) -> tuple[str, ...]:
        used = set() if self.experience is None else set(self.experience.symptoms)
        return ("statistics", *(group for group, names in OPTIONAL_SYMPTOMS.items() if used.intersection(names)))

    def columns_read(self, bearings: Sequence[Bearing]) -> list[str]:
        return symptom_columns(bearings, self._optional_groups(bearings))

    def _optional_groups(self, bearings: Sequence[Bearing]) -> list[str]:
        return [group for group in OPTIONAL_SYMPTOMS if group in self.settings.features and made_alike(bearings, group)]

    def fit(self, lives: Sequence[LabelledLife], seed: int) -> None:
        groups = self._optional_groups([life.bearing for life in lives])
        moments = [_moments(life, groups) for life in lives]
        symptoms = [*CORE, *_shown_by_all(moments, ["impulsiveness"])]
        candidates = [_shown_by_all(moments, OPTIONAL_SYMPTOMS[group]) for group in groups]
        if self.settings.use_all:
            symptoms, candidates = [*symptoms, *chain(*candidates)], []
        self.origin = min(map(origin_of, lives))
        self.calibrated = len(lives) >= CALIBRATION_BEARINGS
        self.weights, self.bounds = np.full(3, 1 / 3), np.array(UNCALIBRATED_BOUNDS)
        if self.calibrated:
            trial = _Trial(moments, symptoms)
            for candidate in candidates:
                richer = _Trial(moments, [*trial.symptoms, *candidate])
                trial = richer if richer.clearly_beats(trial) else trial
            symptoms, self.weights, self.bounds = trial.symptoms, trial.weights(), trial.bounds()
        self.experience = Experience.of(moments, symptoms)

    def predict(self, bearing: Bearing) -> Prediction:
        assert self.experience is not None, "fit or restore comes first"
        age = bearing.age_minutes
        opinions = self.experience.opinions(bearing.facts.condition, age, symptoms_of(bearing, self.groups()[1:]))
        left = _minutes_left(opinions, self.weights)
        low, high = left * np.exp(self.bounds[:, None] * opinions.scatter)
        fraction = life_fraction(left, age, self.origin)
        return Prediction(bearing.snapshots, fraction, None, left, low, high, self.calibrated)

    def state(self) -> dict[str, np.ndarray]:
        own = {"weights": self.weights, "bounds": self.bounds, "origin": np.array(self.origin)}
        return vars(self.experience) | own | {"calibrated": np.array(self.calibrated)}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self.experience = Experience(**{field.name: state[field.name] for field in fields(Experience)})
        self.weights, self.bounds, self.origin = state["weights"], state["bounds"], float(state["origin"])
        self.calibrated = bool(state["calibrated"])


class _Trial:
    """The opinions of each training life when it was held out. `errors` is their RMSE, shaped (lives, opinions)."""

    def __init__(self, lives: Sequence[Moments], symptoms: list[str]) -> None:
        self.lives, self.symptoms = lives, symptoms
        folds = min(len(lives), MOST_FOLDS)
        fitted = [
            Experience.of([life for index, life in enumerate(lives) if index % folds != fold], symptoms)
            for fold in range(folds)
        ]
        self.opinions = [
            fitted[index % folds].opinions(life.condition, life.age, life.symptoms) for index, life in enumerate(lives)
        ]
        misses = [
            opinions.shares - (life.life - life.age) / (life.life - life.age + opinions.clock)
            for life, opinions in zip(lives, self.opinions, strict=True)
        ]
        self.errors = np.sqrt(np.mean(np.square(misses), axis=2))

    def clearly_beats(self, other: "_Trial") -> bool:
        gains = other.errors[:, -1] - self.errors[:, -1]
        return bool(gains.mean() > EVIDENCE * gains.std(ddof=1) / np.sqrt(len(gains)))

    def weights(self) -> np.ndarray:
        """Each opinion's likelihood under Gaussian errors, with a whole life counting as one observation."""
        return softmax(-len(self.errors) * np.log(self.errors.mean(axis=0)))

    def bounds(self) -> np.ndarray:
        """The quantiles of the error in log minutes left, in units of the analogues' scatter."""
        weights = self.weights()
        errors = [
            np.log(np.maximum(life.life - life.age, LEAST_SHARE * opinions.clock) / _minutes_left(opinions, weights))
            / opinions.scatter
            for life, opinions in zip(self.lives, self.opinions, strict=True)
        ]
        low, high = np.quantile(errors, TAILS)
        return np.array([min(low, 0.0), max(high, 0.0)])


def _minutes_left(opinions: Opinions, weights: np.ndarray) -> np.ndarray:
    share = (weights[:, None] * opinions.shares).sum(axis=0).clip(LEAST_SHARE, 1 - LEAST_SHARE)
    return opinions.clock * share / (1 - share)


def _moments(life: LabelledLife, groups: Sequence[str]) -> Moments:
    bearing, age = life.bearing, life.bearing.age_minutes
    times = np.interp((np.arange(MOMENTS) + 0.5) / MOMENTS, [0, 1], age[[life.first_row, -1]])
    rows = np.searchsorted(age, times, side="right") - 1
    symptoms = {name: values[rows] for name, values in symptoms_of(bearing, groups).items()}
    minutes = max(age[-1] + life.minutes_left[-1], bearing.facts.interval / 60)
    return Moments(bearing.facts.condition, minutes, times, symptoms)


def _shown_by_all(lives: Sequence[Moments], symptoms: Sequence[str]) -> list[str]:
    return [name for name in symptoms if all(np.isfinite(life.symptoms.get(name, np.nan)).any() for life in lives)]
