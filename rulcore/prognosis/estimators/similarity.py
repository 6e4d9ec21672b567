"""The similarity model: an ensemble of three regressions, weighted and calibrated on held-out training lives."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import ClassVar, Literal

import numpy as np
from scipy.special import softmax

from rulcore.core.bearing import Bearing
from rulcore.core.settings import Settings
from rulcore.prognosis.estimator import Estimator, LabelledLife
from rulcore.prognosis.estimators.baselines import CALIBRATION_BEARINGS
from rulcore.prognosis.estimators.degradation import OPTIONAL_FEATURES, degradation_columns, degradation_features
from rulcore.prognosis.estimators.ensemble import FEATURES, LEAST_SHARE, Ensemble, MemberPredictions, TrainingSamples
from rulcore.prognosis.inputs import made_alike
from rulcore.prognosis.life_fraction import life_fraction, origin_of
from rulcore.prognosis.memoization import once_per_life
from rulcore.prognosis.prediction import Prediction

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
    channels_by_name = reads_spectra = False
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
        samples = _training_samples(lives, tuple(groups))
        self.origin = min(map(origin_of, lives))
        self.calibrated = len(lives) >= CALIBRATION_BEARINGS
        self.weights, self.bounds = np.full(3, 1 / 3), np.array(UNCALIBRATED_BOUNDS)
        if self.calibrated:
            held_out = _held_out_predictions(samples)
            validation = _CrossValidation(samples, held_out, groups if self.settings.use_all else [])
            for group in () if self.settings.use_all else groups:
                richer = _CrossValidation(samples, held_out, [*validation.groups, group])
                validation = richer if richer.clearly_beats(validation) else validation
            groups, self.weights, self.bounds = validation.groups, validation.weights(), validation.bounds()
        elif not self.settings.use_all:
            groups = []
        unused = [name for group, names in OPTIONAL_FEATURES.items() if group not in groups for name in names]
        self.ensemble = Ensemble.fit(samples, [name for name in samples.features if name not in unused])

    def predict(self, bearing: Bearing) -> Prediction:
        assert self.ensemble is not None, "fit or restore comes first"
        age, groups = bearing.age_minutes, self.groups()[1:]
        members = self.ensemble.predict(bearing.facts.condition, age, degradation_features(bearing, groups))
        members = members.using(groups)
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


def _held_out_predictions(lives: TrainingSamples) -> MemberPredictions:
    """The members' predictions of every sample, each by an ensemble that did not see its life."""
    folds = np.arange(len(lives.life)) % MOST_FOLDS
    parts, order = [], np.argsort(np.argsort(np.repeat(folds, SAMPLES_PER_LIFE), kind="stable"))
    ensemble: Ensemble | None = None
    for fold in np.unique(folds):
        near = ensemble if len(folds) > MOST_FOLDS else None  # Of a few lives, each may move the optimum far.
        ensemble, own = Ensemble.fit(lives[folds != fold], list(lives.features), near), lives[folds == fold]
        features = {name: values.ravel() for name, values in own.features.items()}
        parts.append(ensemble.predict(own.condition.repeat(SAMPLES_PER_LIFE), own.age.ravel(), features, np.float32))
    joined = (np.hstack([getattr(part, field.name) for part in parts]) for field in fields(MemberPredictions))
    return MemberPredictions(*(values[..., order] for values in joined))


class _CrossValidation:
    """The held-out predictions under one choice of optional groups. `errors` is their RMSE, (lives, members)."""

    def __init__(self, lives: TrainingSamples, held_out: MemberPredictions, groups: list[str]) -> None:
        self.groups, self.members = groups, held_out.using(groups)
        self.left = (lives.life[:, None] - lives.age).ravel()
        misses = self.members.shares - self.left / (self.left + self.members.clock)
        self.errors = np.sqrt(np.mean(np.square(misses).reshape(-1, *lives.age.shape), axis=2)).T

    def clearly_beats(self, other: "_CrossValidation") -> bool:
        gains = other.errors[:, -1] - self.errors[:, -1]
        return bool(gains.mean() > EVIDENCE * gains.std(ddof=1) / np.sqrt(len(gains)))

    def weights(self) -> np.ndarray:
        """Each member's likelihood under Gaussian errors, with a whole life counting as one observation."""
        return softmax(-len(self.errors) * np.log(self.errors.mean(axis=0)))

    def bounds(self) -> np.ndarray:
        """The quantiles of the error in log minutes left, in units of the similar samples' scatter."""
        members = self.members
        errors = np.log(np.maximum(self.left, LEAST_SHARE * members.clock) / _minutes_left(members, self.weights()))
        low, high = np.quantile(errors / members.scatter, TAILS)
        return np.array([min(low, 0.0), max(high, 0.0)])


def _minutes_left(members: MemberPredictions, weights: np.ndarray) -> np.ndarray:
    share = (weights[:, None] * members.shares).sum(axis=0).clip(LEAST_SHARE, 1 - LEAST_SHARE)
    return members.clock * share / (1 - share)


def _training_samples(lives: Sequence[LabelledLife], groups: tuple[str, ...]) -> TrainingSamples:
    """With the features that every life shows."""
    minutes, ages, shown = zip(*(_sampled(life, groups) for life in lives), strict=True)
    features = {name: np.array([own[name] for own in shown]) for name in FEATURES if all(name in own for own in shown)}
    conditions = np.array([life.bearing.facts.condition for life in lives])
    return TrainingSamples(conditions, np.array(minutes), np.array(ages), features)


@once_per_life
def _sampled(life: LabelledLife, groups: tuple[str, ...]) -> tuple[float, np.ndarray, dict[str, np.ndarray]]:
    """The length of a life, the ages of its samples, and their features."""
    bearing, age = life.bearing, life.bearing.age_minutes
    times = np.interp((np.arange(SAMPLES_PER_LIFE) + 0.5) / SAMPLES_PER_LIFE, [0, 1], age[[life.first_row, -1]])
    rows = np.searchsorted(age, times, side="right") - 1
    features = {name: values[rows] for name, values in degradation_features(bearing, groups).items()}
    minutes = max(age[-1] + life.minutes_left[-1], bearing.facts.interval / 60)
    return minutes, times, {name: values for name, values in features.items() if np.isfinite(values).any()}
