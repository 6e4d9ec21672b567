"""Degradation features of the similarity and exponential models: slow measures of damage, from the past alone.

Each is a mean over whatever channels there are, and none depends on the units or the sensor's gain and offset.
"""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.core.offsets import AMPLITUDES, GAUSSIAN_KURTOSIS
from rulcore.health.alarm import WATCHED, persistence_snapshots
from rulcore.health.levels import Level, columns_behind, levels_of, missing_statistics
from rulcore.health.trailing import forward_fill, trailing_median

OPTIONAL_FEATURES = {
    "entropy": ("permutation_entropy", "fuzzy_entropy"),
    "envelope": ("envelope_line_share", "spectral_centroid"),
    "ceemdan": ("mode1_energy", "rebuilt_kurtosis"),
}
"""The features of each optional group that may serve, as their change from the bearing's early level."""
RECENT = 0.1
"""The share of the age over which a surge is measured."""
LEAST_IMPULSIVENESS = 0.05
"""Below this, the logarithm of kurtosis over its Gaussian value is sampling noise."""


def degradation_features(bearing: Bearing, groups: Iterable[str] = ()) -> dict[str, np.ndarray]:
    """Per snapshot, in natural logarithms. A feature is NaN until a channel shows it, and absent if none has it.

    rise:          the amplitude over the lowest level that it has held.
    surge:         how much of that rise came in the last tenth of the age.
    impulsiveness: the mean over the life so far of how far kurtosis lay above that of Gaussian noise.
    """
    amplitudes = levels_of(bearing, AMPLITUDES)
    if not amplitudes:
        raise missing_statistics(bearing, AMPLITUDES)
    short = persistence_snapshots(bearing) | 1
    current, settled = partial(trailing_median, window=short), partial(trailing_median, window=4 * short - 1)
    age = bearing.age_minutes

    rises = [
        _filtered(level, lambda values: current(values) - np.minimum.accumulate(settled(values)))
        for level in amplitudes
    ]
    earlier = np.maximum(np.searchsorted(age, (1 - RECENT) * age, side="right") - 1, 0)
    surges = [_filtered(level, current) - _filtered(level, settled)[earlier] for level in amplitudes]
    features = {"rise": np.nan_to_num(_damage(amplitudes, rises)), "surge": np.fmax(_damage(amplitudes, surges), 0)}

    if kurtoses := levels_of(bearing, ("kurtosis",)):
        excess = np.maximum(_over_channels(kurtoses, settled) - np.log(GAUSSIAN_KURTOSIS), 0)
        features["impulsiveness"] = _mean_over_life(np.log(excess + LEAST_IMPULSIVENESS), bearing)

    def change(values: np.ndarray) -> np.ndarray:
        smooth = settled(values)
        return smooth - smooth[np.minimum(np.arange(len(smooth)), 4 * short - 2)]

    for feature in (feature for group in groups for feature in OPTIONAL_FEATURES[group]):
        if levels := levels_of(bearing, (feature,)):
            features[feature] = _over_channels(levels, change)
    return features


def degradation_columns(bearings: Iterable[Bearing], groups: Iterable[str] = ()) -> list[str]:
    """The columns that `degradation_features` reads."""
    sources = [*WATCHED, *((feature,) for group in groups for feature in OPTIONAL_FEATURES[group])]
    return [column for bearing in bearings for names in sources for column in columns_behind(bearing, names)]


def _filtered(level: Level, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Filter the measured rows alone, so that a gap cannot prolong one odd value."""
    return forward_fill(function(level.values), level.measured, np.nan)


def _over_channels(levels: list[Level], function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    return _mean_of_known([_filtered(level, function) for level in levels])


def _damage(levels: list[Level], channels: list[np.ndarray]) -> np.ndarray:
    """The mean over channels. A dead one counts with its last value only where that raises the mean."""
    live = [np.where(level.measured, values, np.nan) for level, values in zip(levels, channels, strict=True)]
    return np.fmax(_mean_of_known(channels), _mean_of_known(live))


def _mean_of_known(channels: list[np.ndarray]) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return sum(map(np.nan_to_num, channels)) / np.isfinite(channels).sum(axis=0)


def _mean_over_life(values: np.ndarray, bearing: Bearing) -> np.ndarray:
    age = bearing.age_minutes
    minutes = np.diff(age, prepend=age[:1] - bearing.facts.interval / 60) * np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return np.cumsum(minutes * np.nan_to_num(values)) / np.cumsum(minutes)
