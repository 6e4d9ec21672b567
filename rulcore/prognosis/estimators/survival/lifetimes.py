"""How long a bearing is likely to live, from lives that ended, lives that go on, and what is expected of it."""

from dataclasses import dataclass, fields

import numpy as np
from scipy.special import log_ndtr

USUAL_SPREAD = 0.75
"""The standard deviation of log life at one speed and load, before any life is known."""
SPREAD_DOUBT = 0.35
"""The standard deviation of the logarithm of that."""
CONDITION_SPREAD = 0.5
"""The standard deviation of the typical log life among the conditions of one rig."""
CAUTION = 0.5
"""Learnt log lives are shortened by this share of their variance. A short life has few snapshots, yet counts as much
as a long one in every score, and costs as much when it is missed."""
LEAST_SURVIVAL = 0.05
"""A bearing that was found running had at least this chance to get so far. Without it, one that failed soon after its
record began would pass for the last survivor of a very short life."""
_SPREADS = USUAL_SPREAD * np.exp(SPREAD_DOUBT * np.linspace(-5, 3.5, 18))[:, None]
_OFFSETS = np.linspace(-6, 6, 97)
_LOG_SURVIVAL = log_ndtr((_OFFSETS - _OFFSETS[:, None, None]) / _SPREADS)
_BETWEEN = np.exp(-0.5 * ((_OFFSETS - _OFFSETS[:, None]) / CONDITION_SPREAD) ** 2)


@dataclass(frozen=True)
class Lifetimes:
    """An entry per training bearing. One that has not `failed` is censored: it lives at least its `minutes`.

    `prior` is the age at which its record began. `expected` is the life that was expected of it, in minutes.
    `last_rise` is the damage at which it failed, and `coverage` that of its intervals when it was held out. The last
    three may be NaN.
    """

    dataset: np.ndarray
    name: np.ndarray
    machine: np.ndarray
    condition: np.ndarray
    minutes: np.ndarray
    prior: np.ndarray
    expected: np.ndarray
    failed: np.ndarray
    last_rise: np.ndarray
    coverage: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Lifetimes":
        return Lifetimes(*(getattr(self, field.name)[rows] for field in fields(self)))

    def log_life(self, condition: str, expected: float = np.nan, doubt: float = np.inf) -> tuple[float, float]:
        """The mean and standard deviation of a new bearing's log life. It takes a failure or an `expected` life.

        Log lives are normal about their condition's centre, and the centres about the rig's. The posterior is summed
        on a grid of centres and spreads. `doubt` is the standard deviation of the logarithm of `expected`.
        """
        scales = np.nan_to_num(expected / self.expected, nan=1.0)
        logs, entries = np.log(self.minutes * scales), self.prior * scales
        centres = _OFFSETS + (logs[self.failed].mean() if self.failed.any() else np.log(expected))
        own = np.zeros((len(_SPREADS), len(centres))) - 0.5 * (np.log(_SPREADS / USUAL_SPREAD) / SPREAD_DOUBT) ** 2
        if np.isfinite(expected):
            own -= 0.5 * ((centres - np.log(expected)) / doubt) ** 2
        rig = np.zeros_like(own)
        for name in np.unique(self.condition):
            rows = self.condition == name
            likelihood = _log_likelihood(logs[rows & self.failed], logs[rows & ~self.failed], centres)
            # Left truncation: those that failed before a record began are missing, so getting that far proves nothing.
            likelihood -= _log_survival(np.log(entries[rows & (entries > 0)]), centres, np.log(LEAST_SURVIVAL))
            if name == condition:
                own += likelihood
            else:
                rig += _across_conditions(likelihood)
        posterior = own + _across_conditions(rig)
        weights = np.exp(posterior - posterior.max())
        weights /= weights.sum()
        centre = np.sum(weights * centres)
        variance = np.sum(weights * (_SPREADS**2 + (centres - centre) ** 2))
        return float(centre - self.failed.any() * CAUTION * min(variance, 1.0)), float(np.sqrt(variance))


def _log_likelihood(ended: np.ndarray, censored: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Of these log lives, for each spread and centre."""
    squares = ((ended[:, None] - centres) ** 2).sum(axis=0)
    return _log_survival(censored, centres) - 0.5 * squares / _SPREADS**2 - len(ended) * np.log(_SPREADS)


def _log_survival(log_ages: np.ndarray, centres: np.ndarray, least: float = -np.inf) -> np.ndarray:
    """Summed over the ages. Each is shared between its two nearest centres, so a large fleet costs no more."""
    distances = np.abs(log_ages.clip(centres[0], centres[-1])[:, None] - centres) / (centres[1] - centres[0])
    counts = (1 - distances).clip(0).sum(axis=0)
    return np.tensordot(counts[counts > 0], _LOG_SURVIVAL[counts > 0].clip(least), 1)


def _across_conditions(log_likelihood: np.ndarray) -> np.ndarray:
    """From a condition's centre to the rig's, or back."""
    peak = log_likelihood.max(axis=1, keepdims=True)
    return peak + np.log(np.exp(log_likelihood - peak) @ (_BETWEEN / _BETWEEN.sum(axis=0)))
