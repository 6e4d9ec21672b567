"""The similarity model: an ensemble of three regressions, weighted and calibrated on held-out training lives."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from itertools import chain
from typing import ClassVar, Literal

import numpy as np
from scipy.special import softmax

from rulcore.core.bearing import Bearing
from rulcore.core.settings import Settings
from rulcore.prognosis.estimator import Estimator, LabelledLife, Prediction
from rulcore.prognosis.estimators.baselines import CALIBRATION_BEARINGS
from rulcore.prognosis.estimators.degradation import OPTIONAL_FEATURES, degradation_columns, degradation_features
from rulcore.prognosis.estimators.ensemble import CORE, LEAST_SHARE, Ensemble, MemberPredictions, TrainingSamples
from rulcore.prognosis.inputs import made_alike
from rulcore.prognosis.life_fraction import life_fraction, origin_of

SAMPLES_PER_LIFE = 50
MOST_FOLDS = 20
EVIDENCE = 2.0
"""An optional group is used if it lowers the held-out error by this many standard errors."""
TAILS = (0.05, 0.95)
UNCALIBRATED_BOUNDS = (-2.2, 1.5)
"""In units of the similar samples' scatter. Every life ends at zero minutes, so the lower tail is the longer."""
STORED_AS = {"features": "symptoms", "samples": "library"}
"""The keys in model files, where they differ from the names of the ensemble's fields."""


class SimilaritySettings(Settings):
    features: tuple[Literal["statistics", "entropy", "envelope", "ceemdan"], ...] = ("entropy", "envelope", "ceemdan")
    use_all: bool = False


class SimilarityModel(Estimator):
    """Minutes left with a 90% interval, and the life fraction that follows from them. It draws no random numbers.

    Parameters
    ----------
    features : list of str
        The groups that it may use, of "entropy", "envelope" and "ceemdan". It always uses "statistics".
    use_all : bool
        Take every one of them that is cached, helpful or not, which shows what a group adds.

    Examples
    --------
    >>> rulcore.train(rulcore.Cache("data_cache").bearings(), model=SimilarityModel(features=["entropy"]))
    <Model similarity, trained on 5 bearings>
    """

    name = "similarity"
    presets: ClassVar = {"compact": SimilaritySettings()}
    channels_by_name = False
    ensemble: Ensemble | None = None

    def groups(self) -> tuple[str, ...]:
        used = set() if self.ensemble is None else set(self.ensemble.features)
        return ("statistics", *(group for group, names in OPTIONAL_FEATURES.items() if used.intersection(names)))

    def columns_read(self, bearings: Sequence[Bearing]) -> list[str]:
        return degradation_columns(bearings, self._optional_groups(bearings))

    def _optional_groups(self, bearings: Sequence[Bearing]) -> list[str]:
        return [group for group in OPTIONAL_FEATURES if group in self.settings.features and made_alike(bearings, group)]

    def fit(self, lives: Sequence[LabelledLife], seed: int) -> None:
        groups = self._optional_groups([life.bearing for life in lives])
        samples = [_training_samples(life, groups) for life in lives]
        features = [*CORE, *_shown_by_all(samples, ["impulsiveness"])]
        candidates = [_shown_by_all(samples, OPTIONAL_FEATURES[group]) for group in groups]
        if self.settings.use_all:
            features, candidates = [*features, *chain(*candidates)], []
        self.origin = min(map(origin_of, lives))
        self.calibrated = len(lives) >= CALIBRATION_BEARINGS
        self.weights, self.bounds = np.full(3, 1 / 3), np.array(UNCALIBRATED_BOUNDS)
        if self.calibrated:
            validation = _CrossValidation(samples, features)
            for candidate in candidates:
                richer = _CrossValidation(samples, [*validation.features, *candidate])
                validation = richer if richer.clearly_beats(validation) else validation
            features, self.weights, self.bounds = validation.features, validation.weights(), validation.bounds()
        self.ensemble = Ensemble.fit(samples, features)

    def predict(self, bearing: Bearing) -> Prediction:
        assert self.ensemble is not None, "fit or restore comes first"
        age = bearing.age_minutes
        members = self.ensemble.predict(bearing.facts.condition, age, degradation_features(bearing, self.groups()[1:]))
        left = _minutes_left(members, self.weights)
        low, high = left * np.exp(self.bounds[:, None] * members.scatter)
        fraction = life_fraction(left, age, self.origin)
        return Prediction(bearing.snapshots, fraction, None, left, low, high, self.calibrated)

    def state(self) -> dict[str, np.ndarray]:
        own = {"weights": self.weights, "bounds": self.bounds, "origin": np.array(self.origin)}
        learnt = {STORED_AS.get(name, name): values for name, values in vars(self.ensemble).items()}
        return learnt | own | {"calibrated": np.array(self.calibrated)}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self.ensemble = Ensemble(
            **{field.name: state[STORED_AS.get(field.name, field.name)] for field in fields(Ensemble)}
        )
        self.weights, self.bounds, self.origin = state["weights"], state["bounds"], float(state["origin"])
        self.calibrated = bool(state["calibrated"])


class _CrossValidation:
    """The members' predictions of each training life when it was held out. `errors` is their RMSE, (lives, members)."""

    def __init__(self, lives: Sequence[TrainingSamples], features: list[str]) -> None:
        self.lives, self.features = lives, features
        folds = min(len(lives), MOST_FOLDS)
        fitted = [
            Ensemble.fit([life for index, life in enumerate(lives) if index % folds != fold], features)
            for fold in range(folds)
        ]
        self.members = [
            fitted[index % folds].predict(life.condition, life.age, life.features) for index, life in enumerate(lives)
        ]
        misses = [
            members.shares - (life.life - life.age) / (life.life - life.age + members.clock)
            for life, members in zip(lives, self.members, strict=True)
        ]
        self.errors = np.sqrt(np.mean(np.square(misses), axis=2))

    def clearly_beats(self, other: "_CrossValidation") -> bool:
        gains = other.errors[:, -1] - self.errors[:, -1]
        return bool(gains.mean() > EVIDENCE * gains.std(ddof=1) / np.sqrt(len(gains)))

    def weights(self) -> np.ndarray:
        """Each member's likelihood under Gaussian errors, with a whole life counting as one observation."""
        return softmax(-len(self.errors) * np.log(self.errors.mean(axis=0)))

    def bounds(self) -> np.ndarray:
        """The quantiles of the error in log minutes left, in units of the similar samples' scatter."""
        weights = self.weights()
        errors = [
            np.log(np.maximum(life.life - life.age, LEAST_SHARE * members.clock) / _minutes_left(members, weights))
            / members.scatter
            for life, members in zip(self.lives, self.members, strict=True)
        ]
        low, high = np.quantile(errors, TAILS)
        return np.array([min(low, 0.0), max(high, 0.0)])


def _minutes_left(members: MemberPredictions, weights: np.ndarray) -> np.ndarray:
    share = (weights[:, None] * members.shares).sum(axis=0).clip(LEAST_SHARE, 1 - LEAST_SHARE)
    return members.clock * share / (1 - share)


def _training_samples(life: LabelledLife, groups: Sequence[str]) -> TrainingSamples:
    bearing, age = life.bearing, life.bearing.age_minutes
    times = np.interp((np.arange(SAMPLES_PER_LIFE) + 0.5) / SAMPLES_PER_LIFE, [0, 1], age[[life.first_row, -1]])
    rows = np.searchsorted(age, times, side="right") - 1
    features = {name: values[rows] for name, values in degradation_features(bearing, groups).items()}
    minutes = max(age[-1] + life.minutes_left[-1], bearing.facts.interval / 60)
    return TrainingSamples(bearing.facts.condition, minutes, times, features)


def _shown_by_all(lives: Sequence[TrainingSamples], features: Sequence[str]) -> list[str]:
    return [name for name in features if all(np.isfinite(life.features.get(name, np.nan)).any() for life in lives)]
