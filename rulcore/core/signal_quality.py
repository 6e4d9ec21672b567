"""Keeping dead and saturated sensors out of trends. Every rule here looks only at the past."""

import numpy as np

SILENCE = 0.1
"""A channel is silent below this share of its reference level: the rig has stopped or the sensor has come off."""
REFERENCE_SNAPSHOTS = 5
"""The first snapshots with a signal, which show a bearing as new."""


def carries_signal(level: np.ndarray) -> np.ndarray:
    """Mark the snapshots whose vibration level is neither zero nor far below that of the first ones."""
    alive = np.flatnonzero(level > 0)
    reference_level = np.full(len(level), np.inf)
    for count, row in enumerate(alive[:REFERENCE_SNAPSHOTS], start=1):
        reference_level[row:] = np.median(level[alive[:count]])
    return level > SILENCE * reference_level


def repair(values: np.ndarray, has_signal: np.ndarray | None, clipped: np.ndarray | None) -> np.ndarray:
    """Hold the last valid value over rows without one, and let no clipped row fall below the row before.

    Rows before the first valid one are NaN.
    """
    valid = np.isfinite(values).reshape(len(values), -1).all(axis=1)
    if has_signal is not None:
        valid &= has_signal
    if valid.all() and (clipped is None or not clipped.any()):
        return values
    latest = np.maximum.accumulate(np.where(valid, np.arange(len(values)), -1))
    repaired = values[latest]
    repaired[latest < 0] = np.nan
    if clipped is not None:
        for row in np.flatnonzero(clipped[1:] | ~valid[1:]) + 1:
            repaired[row] = np.fmax(repaired[row], repaired[row - 1])
    return repaired
