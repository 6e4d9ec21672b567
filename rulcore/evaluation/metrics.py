"""How far predictions lie from the truth. Each function takes one bearing's `actual` and `predicted` series."""

import numpy as np
from numpy.typing import ArrayLike

from rulcore.core.errors import RulcoreError
from rulcore.kernels.signals import unmasked

INTERVAL_LEVEL = 0.9


def _series(*series: ArrayLike) -> list[np.ndarray]:
    arrays = [np.atleast_1d(unmasked(values).astype(float)) for values in series]
    shapes = [values.shape for values in arrays]
    if len(set(shapes)) > 1 or arrays[0].ndim > 1 or not arrays[0].size:
        raise RulcoreError(f"A metric needs 1-D series of one length, not empty; got shapes {shapes}.")
    return arrays


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if values.size else np.nan


def mse(actual: ArrayLike, predicted: ArrayLike) -> float:
    """Mean squared error.

    Parameters
    ----------
    actual, predicted : array
        One bearing's series, of one length.

    Examples
    --------
    >>> round(mse([1.0, 0.5, 0.0], [0.8, 0.5, 0.1]), 3)
    0.017
    """
    actual, predicted = _series(actual, predicted)
    return _mean((actual - predicted) ** 2)


def rmse(actual: ArrayLike, predicted: ArrayLike) -> float:
    """Root mean squared error.

    Parameters
    ----------
    actual, predicted : array
        One bearing's series, of one length.

    Examples
    --------
    >>> round(rmse([1.0, 0.5, 0.0], [0.8, 0.5, 0.1]), 3)
    0.129
    """
    return mse(actual, predicted) ** 0.5


def mae(actual: ArrayLike, predicted: ArrayLike) -> float:
    """Mean absolute error.

    Parameters
    ----------
    actual, predicted : array
        One bearing's series, of one length.

    Examples
    --------
    >>> round(mae([1.0, 0.5, 0.0], [0.8, 0.5, 0.1]), 3)
    0.1
    """
    actual, predicted = _series(actual, predicted)
    return _mean(np.abs(actual - predicted))


def _relative_errors(actual: ArrayLike, predicted: ArrayLike) -> np.ndarray:
    """(actual - predicted) / actual, without the rows where it is undefined."""
    actual, predicted = _series(actual, predicted)
    return (actual - predicted)[actual != 0] / actual[actual != 0]


def mape(actual: ArrayLike, predicted: ArrayLike) -> float:
    """Mean absolute percentage error as a ratio (0.1 is 10%). Rows where `actual` is zero are left out.

    Parameters
    ----------
    actual, predicted : array
        One bearing's series, of one length.

    Examples
    --------
    >>> round(mape([1.0, 0.5, 0.0], [0.8, 0.5, 0.1]), 3)
    0.1
    """
    return _mean(np.abs(_relative_errors(actual, predicted)))


def mean_accuracy(actual: ArrayLike, predicted: ArrayLike) -> float:
    """Paper 2's MA, 1 - MAPE.

    Parameters
    ----------
    actual, predicted : array
        One bearing's series, of one length.

    Examples
    --------
    >>> round(mean_accuracy([1.0, 0.5, 0.0], [0.8, 0.5, 0.1]), 3)
    0.9
    """
    return 1 - mape(actual, predicted)


def r2(actual: ArrayLike, predicted: ArrayLike) -> float:
    """The share of the variance of `actual` that is explained; NaN if it is constant.

    Parameters
    ----------
    actual, predicted : array
        One bearing's series, of one length.

    Examples
    --------
    >>> round(r2([1.0, 0.5, 0.0], [0.8, 0.5, 0.1]), 3)
    0.9
    """
    variance = float(np.var(_series(actual)[0]))
    return 1 - mse(actual, predicted) / variance if variance else np.nan


def residual_score(actual: ArrayLike, predicted: ArrayLike, *, percent: bool = False) -> float:
    """Paper 1's Score (equations 12 to 14), from 0 to 1. It favours early predictions and the second half.

    As published it takes residuals of the life fraction, so that always predicting 0 scores 0.9946. With `percent` they
    are in percent of the life, which is the scale that its constants suit.

    Parameters
    ----------
    actual, predicted : array
        One bearing's series, of one length.
    percent : bool
        Take the residuals in percent.

    Examples
    --------
    >>> round(residual_score([1.0, 0.5, 0.0], [0.8, 0.5, 0.1], percent=True), 3)
    0.791
    """
    actual, predicted = _series(actual, predicted)
    residuals = (actual - predicted) * (100 if percent else 1)
    grades = 0.6 ** np.where(residuals > 0, residuals / 40, -residuals / 10)
    half = len(grades) // 2
    return 0.35 * _mean(grades[:half]) + 0.65 * _mean(grades[half:])


def phm_score(actual: ArrayLike, predicted: ArrayLike) -> float:
    """The mean of the PHM 2012 formula, from 0 to 1: it halves for each 5% too late or 20% too early.

    Rows where `actual` is zero are left out.

    Parameters
    ----------
    actual, predicted : array
        Remaining lives. The challenge takes one per test bearing, at its cut-off: see `evaluate`'s phm2012 protocol.

    Examples
    --------
    >>> phm_score(100, 110), phm_score(100, 80)
    (0.25, 0.5)
    """
    errors = 100 * _relative_errors(actual, predicted)
    return _mean(0.5 ** np.where(errors > 0, errors / 20, -errors / 5))


def alpha_lambda(actual: ArrayLike, predicted: ArrayLike, *, alpha: float = 0.2, at: float | None = None) -> float:
    """The share of predictions of remaining life within `alpha` times the truth. Zeros of `actual` are left out.

    With `at` (lambda), only one prediction counts: the one nearest to that share of the way from the first to failure.

    Parameters
    ----------
    actual, predicted : array
        One bearing's series, of one length.
    alpha : float
        The relative error that is allowed.
    at : float, optional
        From 0 to below 1.

    Examples
    --------
    >>> alpha_lambda([100, 50], [90, 70])
    0.5
    """
    actual, predicted = _series(actual, predicted)
    if at is not None:
        if not 0 <= at < 1:
            raise RulcoreError(f"`at` must be at least 0 and below 1, not {at}.")
        row = np.abs(actual - (1 - at) * actual[0]).argmin()
        actual, predicted = actual[row], predicted[row]
    return _mean(np.abs(_relative_errors(actual, predicted)).round(12) <= alpha)


def coverage(actual: ArrayLike, low: ArrayLike, high: ArrayLike) -> float:
    """The share of `actual` that lies in its interval, ends included.

    Parameters
    ----------
    actual, low, high : array
        One bearing's truth, and the ends of each interval.

    Examples
    --------
    >>> coverage([5, 9], [4, 2], [6, 8])
    0.5
    """
    actual, low, high = _series(actual, low, high)
    return _mean((low <= actual) & (actual <= high))


def interval_score(actual: ArrayLike, low: ArrayLike, high: ArrayLike, *, level: float = INTERVAL_LEVEL) -> float:
    """Winkler's score, lower being better: the width, plus 2 / (1 - level) times the distance of a miss.

    Parameters
    ----------
    actual, low, high : array
        One bearing's truth, and the ends of each interval.
    level : float
        The share that the intervals claim to cover.

    Examples
    --------
    >>> round(interval_score([9], [2], [8]), 3)
    26.0
    """
    actual, low, high = _series(actual, low, high)
    return _mean(high - low + 2 / (1 - level) * np.abs(actual - actual.clip(low, high)))
