"""All the scores of one prediction of one bearing."""

from collections.abc import Callable
from functools import partial

import numpy as np

from rulcore.evaluation import metrics
from rulcore.prognosis.prediction import Prediction

_FRACTION_METRICS: dict[str, Callable[[np.ndarray, np.ndarray], float]] = {
    "rmse": metrics.rmse,
    "mae": metrics.mae,
    "mse": metrics.mse,
    "mape": metrics.mape,
    "ma": metrics.mean_accuracy,
    "r2": metrics.r2,
    "score": metrics.residual_score,
    "percent_score": partial(metrics.residual_score, percent=True),
}


def score_prediction(
    prediction: Prediction, fraction: np.ndarray, minutes_left: np.ndarray, onset: int | None
) -> dict[str, float]:
    """Scores by name: ``raw_*`` before smoothing, ``*_after_onset`` from snapshot `onset` on. Only those that apply."""
    scores = {name: metric(fraction, prediction.fraction) for name, metric in _FRACTION_METRICS.items()}
    if prediction.raw_fraction is not None:
        scores |= {
            f"raw_{name}": metric(fraction, prediction.raw_fraction) for name, metric in _FRACTION_METRICS.items()
        }
    scores |= _score_minutes(prediction, minutes_left)
    if onset is not None:
        row = int(np.searchsorted(prediction.snapshots, onset))
        late = {"rmse": metrics.rmse(fraction[row:], prediction.fraction[row:])}
        late |= _score_minutes(prediction.since(row), minutes_left[row:])
        scores |= {f"{name}_after_onset": value for name, value in late.items()}
    return scores


def _score_minutes(prediction: Prediction, actual: np.ndarray) -> dict[str, float]:
    scores = {}
    if (predicted := prediction.minutes_left) is not None:
        scores["minutes_error"] = metrics.mae(actual, predicted)
        scores["phm_score"] = metrics.phm_score(actual, predicted)
        scores["alpha_lambda"] = metrics.alpha_lambda(actual, predicted)
    if (low := prediction.minutes_low) is not None and (high := prediction.minutes_high) is not None:
        scores["coverage"] = metrics.coverage(actual, low, high)
        scores["width_minutes"] = float(np.mean(high - low))
        scores["interval_score"] = metrics.interval_score(np.log1p(actual), np.log1p(low), np.log1p(high))
    return scores
