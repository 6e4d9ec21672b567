"""How well a feature or health index suits prognosis, by Coble and Hines's three measures. Each runs from 0 to 1."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.core.selection import Selection
from rulcore.health import health_index
from rulcore.kernels.signals import unmasked
from rulcore.prognosis.columns import labels_of


@dataclass(frozen=True)
class Rating:
    """The three measures of one indicator over those failed bearings of one data set that have it."""

    dataset: str
    indicator: str
    bearings: int
    monotonicity: float
    trendability: float
    prognosability: float


def monotonicity(lives: Iterable[ArrayLike]) -> float:
    """The mean over lives of |rises - falls| / steps. `lives` holds one series per bearing.

    Parameters
    ----------
    lives : iterable of array
        One series per bearing. NaN is left out.

    Examples
    --------
    >>> round(monotonicity([[1, 2, 4, 3, 8], [1, 3, 9]]), 3)
    0.75
    """
    return float(np.mean([abs(np.sign(np.diff(life)).mean()) for life in _lives(lives)]))


def trendability(lives: Iterable[ArrayLike]) -> float:
    """The smallest absolute correlation between two lives, all stretched to the longest; NaN for a single life.

    Parameters
    ----------
    lives : iterable of array
        One series per bearing. NaN is left out.

    Examples
    --------
    >>> round(trendability([[1, 2, 4, 3, 8], [1, 3, 9]]), 3)
    0.888
    """
    series = _lives(lives)
    if len(series) < 2:
        return np.nan
    if not all(np.ptp(life) for life in series):
        return 0.0
    grid = np.linspace(0, 1, max(map(len, series)))
    return float(np.abs(np.corrcoef([np.interp(grid, np.linspace(0, 1, len(life)), life) for life in series])).min())


def prognosability(lives: Iterable[ArrayLike]) -> float:
    """exp(-standard deviation of the last values / mean distance from first to last); NaN for a single life.

    Parameters
    ----------
    lives : iterable of array
        One series per bearing. NaN is left out.

    Examples
    --------
    >>> round(prognosability([[1, 2, 4, 3, 8], [1, 3, 9]]), 3)
    0.91
    """
    first, last = np.array([life[[0, -1]] for life in _lives(lives)]).T
    if len(last) < 2:
        return np.nan
    travel = np.abs(last - first).mean()
    return float(np.exp(-last.std(ddof=1) / travel)) if travel else 0.0


def _lives(lives: Iterable[ArrayLike]) -> list[np.ndarray]:
    """The series without their NaN."""
    arrays = [unmasked(life).astype(float) for life in lives]
    if not arrays or any(life.ndim != 1 or np.isfinite(life).sum() < 2 for life in arrays):
        raise RulcoreError("Give a list with one series per bearing, each of at least two finite values.")
    return [life[np.isfinite(life)] for life in arrays]


def rate_indicators(
    bearings: Iterable[Bearing], *, features: Sequence[str] = (), indices: Sequence[str] = ()
) -> list[Rating]:
    """Rate features (columns) and health indices (methods), best first in each data set. By default, every scalar.

    Parameters
    ----------
    bearings : iterable of Bearing
        The failed ones are rated.
    features : sequence of str
        Columns, such as ``"horizontal_rms"``.
    indices : sequence of str
        Methods of `rulcore.health_index`.

    Examples
    --------
    >>> rate_indicators(rulcore.Cache("data_cache").bearings(), features=["horizontal_rms"])[0].bearings
    5
    """
    everyone = list(bearings)
    ratings = []
    for runs in Selection(everyone).failed_runs_by_dataset(everyone).values():
        series = {name: _trends(runs, name) for name in features or ([] if indices else _scalars(runs))}
        for method in indices:
            series[f"{method} index"] = [health_index(run, method=method, others=runs).index for run in runs]
        own = [_rate(runs[0].facts.dataset, name, lives) for name, lives in series.items()]
        ratings += sorted(own, key=lambda r: -np.nansum([r.monotonicity, r.trendability, r.prognosability]))
    return ratings


def _trends(runs: Sequence[Bearing], column: str) -> list[np.ndarray]:
    owners = [run for run in runs if column in run]
    return [run.trend(column) for run in owners or runs]  # If none has it, `trend` says which columns there are.


def _scalars(runs: Sequence[Bearing]) -> list[str]:
    names = dict.fromkeys(name for run in runs for table in run.groups.values() for name in table.scalars)
    labels = labels_of(runs)
    return [name for name in names if name not in labels]


def _rate(dataset: str, name: str, series: Sequence[np.ndarray]) -> Rating:
    if series[0].ndim != 1:
        raise RulcoreError(f"{name} is a spectrum. Name a feature with one value per snapshot.")
    lives = [life for life in series if np.isfinite(life).sum() >= 2]  # A dead channel has no values.
    values = [measure(lives) if lives else np.nan for measure in (monotonicity, trendability, prognosability)]
    return Rating(dataset, name, len(lives), *values)
