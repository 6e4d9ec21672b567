"""The one way from snapshots to features, for files, arrays and the monitor alike."""

import traceback
from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any

import numpy as np

from rulcore.cache.group_files import blank
from rulcore.core.bearing import FeatureTable
from rulcore.core.errors import RulcoreError
from rulcore.features import FeatureGroup, Rig
from rulcore.features.fingerprint import is_installed

Values = list[dict[str, Any]]
"""One group's features of one snapshot, channel by channel."""


def compute_features(
    groups: Iterable[FeatureGroup], samples: np.ndarray, references: Iterable[np.ndarray], rig: Rig, number: int
) -> dict[str, Values]:
    """The features of snapshot `number`."""
    channels = list(enumerate(zip(samples, references, strict=True)))
    return {
        group.name: [compute_channel(group, *signals, rig, channel, number) for channel, signals in channels]
        for group in groups
    }


def compute_channel(
    group: FeatureGroup, signal: np.ndarray, reference: np.ndarray, rig: Rig, channel: int, number: int
) -> dict[str, Any]:
    """One group's features of one channel. A flat one has none."""
    count = group.used_samples(rig.length)
    used = slice(count if count < rig.length else None)
    is_measured = group.measures_flat_signals or _varies(signal[used])
    try:
        return group.compute(signal[used], reference[used], rig) if is_measured else {}
    except Exception as error:
        if group.is_built_in and not isinstance(error, RulcoreError):
            raise
        place = f"channel {rig.facts.channels[channel]} of snapshot {number} of {rig.facts.full_name}"
        raise _failure(error, group, place) from error


def _varies(signal: np.ndarray) -> bool:
    return signal[0] != signal[1] or signal.min() < signal.max()


def _failure(error: Exception, group: FeatureGroup, place: str) -> RulcoreError:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not is_installed(frame.filename)]
    line = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    cause = str(error) if group.is_built_in else f"{type(error).__name__}: {error}"
    return RulcoreError(f"The feature group {group.name} failed on {place}{line}: {cause}")


def tabulate(group: FeatureGroup, rows: Sequence[Values], rig: Rig) -> FeatureTable:
    """Stack the features of several snapshots into columns, with NaN for whatever is absent or not finite."""
    axes, known, added = group.frequencies(rig), group.units(rig), group.added(rig)
    if not group.is_built_in:
        known = known | {name: known.get(name, "") for row in rows for values in row for name in values}
    columns, units, frequencies = {}, {}, {}
    # Added columns come last, as they do in a cache that gains them.
    for (index, channel), feature in sorted(product(enumerate(rig.facts.channels), known), key=lambda x: x[1] in added):
        name = group.column(channel, feature)
        units[name] = known[feature]
        if feature in axes:
            frequencies[name] = axes[feature]
            absent = blank((len(axes[feature]),), group.spectrum_types.get(feature, np.float32))
        else:
            absent = blank((), np.float64)
        column = np.array([row[index].get(feature, absent) for row in rows], absent.dtype)
        column[np.isinf(column)] = absent.flat[0]
        columns[name] = column
    return FeatureTable(columns, group.recorded(rig.length), units, frequencies)
