"""When, and at what speed and load, each snapshot was taken."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

CONDITIONS = ("speed_rpm", "load_newtons")
"""What both a snapshot and a bearing's facts can state."""


@dataclass(frozen=True, eq=False)
class Operation:
    """Arrays with a value per snapshot, which is NaT or NaN where it is not known.

    `time` is the clock as the source wrote it, or UTC if that named an offset. `elapsed_minutes` run from the start of
    the record, pauses and stops included. `running_share` is the part of the time since the snapshot before in which
    the machine ran, where a log shows that.
    """

    time: np.ndarray
    speed_rpm: np.ndarray
    load_newtons: np.ndarray
    elapsed_minutes: np.ndarray
    running_share: np.ndarray

    @classmethod
    def of(cls, count: int, *, time: ArrayLike | None = None, **numbers: ArrayLike | None) -> "Operation":
        """For `count` snapshots, from whatever is known: a value for all, or one for each."""
        given = dict.fromkeys((*CONDITIONS, "elapsed_minutes", "running_share")) | numbers
        arrays = {name: np.full(count, np.array(values, float)) for name, values in given.items()}
        return cls(np.full(count, np.array(time, "datetime64[us]")), **arrays)

    def each(self, change: Callable[..., np.ndarray], *others: "Operation") -> "Operation":
        """With `change` applied to every array, and to its like in the `others`."""
        return Operation(*(change(*(getattr(one, name) for one in (self, *others))) for name in vars(self)))


def filled(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The `values`, and the `others` where those are not known."""
    return np.where(np.isnan(values), others, values)


def as_datetimes(unix_seconds: ArrayLike | None) -> np.ndarray:
    """NaN and None become NaT."""
    return np.asarray(np.round(np.array(unix_seconds, float) * 1e6)).astype("datetime64[us]")


def as_unix_seconds(times: np.ndarray) -> np.ndarray:
    return np.asarray((times - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
