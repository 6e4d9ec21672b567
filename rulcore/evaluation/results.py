"""The outcome of an evaluation, and its means over seeds and bearings."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.evaluation.differences import paired_difference
from rulcore.evaluation.variants import Variant
from rulcore.prognosis.estimator import Prediction

Key = TypeVar("Key")


@dataclass(frozen=True, eq=False)
class Trial:
    """One model's prediction of one test bearing with one seed. `fraction` is the truth at the same snapshots."""

    variant: Variant
    seed: int
    bearing: Bearing
    prediction: Prediction
    fraction: np.ndarray
    scores: Mapping[str, float]
    trained_on: Sequence[str]
    seconds: float
    weights: int | None
    protocol: str

    @property
    def model(self) -> str:
        return self.variant.label


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Every trial of an evaluation. `summary` gives the means."""

    trials: Sequence[Trial]
    within_bearing: bool = False

    def __repr__(self) -> str:
        means = ", ".join(f"{model} {summary['rmse']:.3f}" for model, summary in self.summary().items())
        return f"<Evaluation, {self.protocol.partition(':')[0]}; mean RMSE: {means}>"

    @property
    def protocol(self) -> str:
        protocols = list(dict.fromkeys(trial.protocol for trial in self.trials))
        if len(protocols) == 1:
            return protocols[0]
        return "partly " + ", partly ".join(protocol.partition(":")[0] for protocol in protocols)

    def by_dataset(self) -> dict[str, "Evaluation"]:
        datasets = _grouped(self.trials, lambda trial: trial.bearing.facts.dataset)
        return {dataset: replace(self, trials=trials) for dataset, trials in datasets.items()}

    def summary(self) -> dict[str, dict[str, Any]]:
        """By model: each score's mean over bearings, and under "bearings" each bearing's mean over seeds.

        ``rmse_sd`` is the standard deviation over seeds, and ``versus_age`` the paired difference in RMSE.
        """
        models = _grouped(self.trials, lambda trial: trial.model)
        summaries = {model: self._summarise(trials) for model, trials in models.items()}
        for model, (first, *_) in models.items():
            if first.variant.model != "age":
                own, age = summaries[model]["bearings"], summaries[first.variant.baseline("age").label]["bearings"]
                summaries[model]["versus_age"] = paired_difference([own[b]["rmse"] - age[b]["rmse"] for b in own])
        return summaries

    def to_dict(self) -> dict[str, Any]:
        """What ``rulcore evaluate --json`` prints. With several data sets, "datasets" has the models of each apart."""
        datasets = self.by_dataset()
        result = {"protocol": self.protocol, "within_bearing": self.within_bearing, "models": self.summary()}
        if len(datasets) > 1:
            return result | {"datasets": {name: {"models": part.summary()} for name, part in datasets.items()}}
        return result | {"dataset": next(iter(datasets))}

    def _summarise(self, trials: list[Trial]) -> dict[str, Any]:
        variant = trials[0].variant
        bearings = _grouped(trials, lambda trial: trial.bearing.facts.full_name)
        seeds = _grouped(trials, lambda trial: trial.seed)
        means = {name: _mean_scores(trial.scores for trial in own) for name, own in bearings.items()}
        flags = [trial.prediction.calibrated for trial in trials if trial.prediction.minutes_low is not None]
        weights = [trial.weights for trial in trials if trial.weights is not None]
        return _mean_scores(means.values()) | {
            "rmse_sd": _spread([np.mean([trial.scores["rmse"] for trial in own]) for own in seeds.values()]),
            "seeds": len(seeds),
            "calibrated": all(flags) if flags else None,
            "training_seconds": float(np.mean([trial.seconds for trial in trials])),
            "weights": max(weights, default=None),
            "model": variant.model,
            "preset": variant.preset,
            "settings": dict(variant.settings),
            "pool": None if self.within_bearing else variant.pool,
            "bearings": {name: means[name] | _describe(own) for name, own in bearings.items()},
        }


def _describe(trials: list[Trial]) -> dict[str, Any]:
    return {
        "rmse_sd": _spread([trial.scores["rmse"] for trial in trials]),
        "scored_snapshots": trials[0].prediction.snapshots[[0, -1]].tolist(),
        "trained_on": list(trials[0].trained_on),
    }


def _grouped(trials: Iterable[Trial], key: Callable[[Trial], Key]) -> dict[Key, list[Trial]]:
    groups: dict[Key, list[Trial]] = {}
    for trial in trials:
        groups.setdefault(key(trial), []).append(trial)
    return groups


def _mean_scores(rows: Iterable[Mapping[str, float]]) -> dict[str, Any]:
    """Each score's mean over the rows for which it is defined."""
    columns: dict[str, list[float]] = {}
    for row in rows:
        for name, value in row.items():
            columns.setdefault(name, []).extend([] if np.isnan(value) else [value])
    return {name: float(np.mean(values)) if values else np.nan for name, values in columns.items()}


def _spread(values: Sequence[Any]) -> float | None:
    return float(np.std(values, ddof=1)) if len(values) > 1 else None
