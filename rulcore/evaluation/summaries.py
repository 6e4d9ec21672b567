"""The means of trials over seeds and bearings."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from rulcore.evaluation.challenge import PER_BEARING, discrepancy
from rulcore.evaluation.differences import paired_difference
from rulcore.evaluation.protocols import CHALLENGE, WITHIN_BEARING
from rulcore.prognosis.prediction import Prediction

if TYPE_CHECKING:
    from rulcore.evaluation.results import Trial

Key = TypeVar("Key")


def summarise(trials: Sequence["Trial"]) -> dict[str, dict[str, Any]]:
    models = grouped(trials, lambda trial: trial.model)
    summaries = {model: _of_model(own) for model, own in models.items()}
    for model, (first, *_) in models.items():
        if first.variant.model != "age":
            own, age = summaries[model]["bearings"], summaries[first.variant.baseline("age").row_name]["bearings"]
            summaries[model]["versus_age"] = paired_difference([own[b]["rmse"] - age[b]["rmse"] for b in own])
    return summaries


def grouped(trials: Iterable["Trial"], key: Callable[["Trial"], Key]) -> dict[Key, list["Trial"]]:
    groups: dict[Key, list[Trial]] = {}
    for trial in trials:
        groups.setdefault(key(trial), []).append(trial)
    return groups


def mean_scores(rows: Iterable[Mapping[str, float]]) -> dict[str, Any]:
    """Each score's mean over the rows for which it is defined."""
    columns: dict[str, list[float]] = {}
    for row in rows:
        for name, value in row.items():
            columns.setdefault(name, []).extend([] if np.isnan(value) else [value])
    return {name: float(np.mean(values)) if values else np.nan for name, values in columns.items()}


def _of_model(trials: list["Trial"]) -> dict[str, Any]:
    variant, protocol = trials[0].variant, trials[0].protocol
    bearings = grouped(trials, lambda trial: trial.bearing.facts.full_name)
    means = {name: mean_scores(trial.scores for trial in own) for name, own in bearings.items()}
    flags = [_is_calibrated(trial.prediction) for trial in trials if trial.prediction.minutes_low is not None]
    summary = {key: mean for key, mean in mean_scores(means.values()).items() if key not in PER_BEARING}
    if "challenge_score" in summary:
        key = "challenge_score" if protocol == CHALLENGE else "partial_score"
        summary |= {"challenge_score": np.nan} | {
            key: summary["challenge_score"],
            f"{key}_sd": _spread(trials, "challenge_score"),
            "minutes_from": "fraction and age" if trials[0].prediction.minutes_left is None else "the model",
        }
    return summary | {
        "rmse_sd": _spread(trials, "rmse"),
        "seeds": len({trial.seed for trial in trials}),
        "calibrated": all(flags) if flags else None,
        "training_seconds": float(np.mean([trial.seconds for trial in trials])),
        "weights": max((trial.weights for trial in trials if trial.weights is not None), default=None),
        "model": variant.model,
        "preset": variant.estimator.preset,
        "settings": variant.estimator.setting_values(),
        "pool": None if protocol == WITHIN_BEARING else variant.pool,
        "bearings": {name: means[name] | _of_bearing(own) for name, own in bearings.items()},
    }


def _is_calibrated(prediction: Prediction) -> bool:
    """Whether it claims so anywhere. The longest life of a data set often outlasts the claim."""
    return bool(prediction.calibrated if prediction.grounds is None else prediction.grounds.calibrated.any())


def _of_bearing(trials: list["Trial"]) -> dict[str, Any]:
    first = trials[0]
    return {
        "rmse_sd": _spread(trials, "rmse"),
        "scored_snapshots": first.prediction.snapshots[[0, -1]].tolist(),
        "trained_on": list(first.trained_on),
    } | ({"note": discrepancy(first.bearing)} if "challenge_score" in first.scores else {})


def _spread(trials: list["Trial"], score: str) -> float | None:
    """The standard deviation over seeds of a score's mean over bearings."""
    seeds = grouped(trials, lambda trial: trial.seed)
    means = [np.mean([trial.scores[score] for trial in own]) for own in seeds.values()]
    return float(np.std(means, ddof=1)) if len(means) > 1 else None
