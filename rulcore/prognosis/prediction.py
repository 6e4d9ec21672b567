"""What a model says of a bearing, and the one place that puts it in words."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Prediction:
    """One value per snapshot, each from that snapshot and earlier ones alone.

    `raw_fraction` is `fraction` before smoothing. `minutes_low` and `minutes_high` bound a 90% interval, which is
    `calibrated` if enough training bearings could be held out. A model leaves None what it does not predict.
    """

    snapshots: np.ndarray
    fraction: np.ndarray
    raw_fraction: np.ndarray | None = None
    minutes_left: np.ndarray | None = None
    minutes_low: np.ndarray | None = None
    minutes_high: np.ndarray | None = None
    calibrated: bool | None = None

    @property
    def values(self) -> dict[str, np.ndarray]:
        """What the model predicted, by name."""
        names = ("fraction", "raw_fraction", "minutes_left", "minutes_low", "minutes_high")
        return {name: values for name in names if (values := getattr(self, name)) is not None}

    def since(self, row: int) -> "Prediction":
        """The same without the rows before `row`."""
        rows: dict[str, Any] = {name: values[row:] for name, values in self.values.items()}
        return replace(self, snapshots=self.snapshots[row:], **rows)

    def describe(self, row: int = -1) -> str:
        """The prediction at one row, by default the latest, in words."""
        values = {name: values[row] for name, values in self.values.items() if name != "raw_fraction"}
        return in_words(**values, calibrated=self.calibrated)


def in_words(
    fraction: float,
    minutes_left: float | None = None,
    minutes_low: float | None = None,
    minutes_high: float | None = None,
    calibrated: bool | None = None,
) -> str:
    """One snapshot's prediction as commands and reports give it.

    >>> in_words(0.25, 31.4, 8.25, 1200, calibrated=True)
    '25% of the life left, about 31 min (90% interval: 8.2 to 1,200)'
    """
    text = f"{fraction:.0%} of the life left"
    if minutes_left is not None:
        text += f", about {minutes_text(minutes_left)} min"
    if minutes_low is not None and minutes_high is not None:
        text += f" ({interval_name(calibrated)}: {minutes_text(minutes_low)} to {minutes_text(minutes_high)})"
    return text


def interval_name(calibrated: bool | None) -> str:
    return "90% interval" if calibrated else "uncalibrated 90% interval"


def minutes_text(minutes: float) -> str:
    return f"{minutes:,.0f}" if minutes >= 10 else f"{minutes:.1f}"
