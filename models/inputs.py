"""Turning a bearing's features into a network's inputs. A row uses that snapshot and earlier ones alone."""

from collections.abc import Sequence

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.core.signal_quality import REFERENCE_SNAPSHOTS


def rise(values: np.ndarray) -> np.ndarray:
    """Each column less the mean of its first few values, which removes a sensor's gain from a logarithm.

    It is 0 wherever a value is unknown, such as before a channel first carries a signal.
    """
    known = np.isfinite(values)
    count = np.cumsum(known, axis=0)
    early_total = np.cumsum(np.where(known & (count <= REFERENCE_SNAPSHOTS), values, 0), axis=0)
    return np.where(known, values - early_total / np.clip(count, 1, REFERENCE_SNAPSHOTS), 0)


def shared_names(names: Sequence[Sequence[str]], what: str, bearings: Sequence[Bearing]) -> list[str]:
    """The names that every bearing has, in the order of the first."""
    shared = [name for name in names[0] if all(name in others for others in names[1:])]
    if not shared:
        listed = ", ".join(bearing.facts.full_name for bearing in bearings)
        raise RulcoreError(f"These bearings have no {what} in common: {listed}. Train on bearings of one rig.")
    return shared
