"""What every way of predicting remaining life provides, from the baselines to the networks."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from rulcore.core.bearing import Bearing


@dataclass(frozen=True)
class LabelledLife:
    """A bearing to learn from, with a label per snapshot. Rows before `first_row` are history only."""

    bearing: Bearing
    fraction: np.ndarray
    minutes_left: np.ndarray
    first_row: int = 0

    @classmethod
    def of(cls, bearing: Bearing) -> "LabelledLife":
        return cls(bearing, bearing.fraction, bearing.minutes_left)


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

    def since(self, row: int) -> "Prediction":
        """The same without the rows before `row`."""
        rows: dict[str, Any] = {name: value[row:] for name, value in vars(self).items() if np.ndim(value)}
        return replace(self, **rows)


class Estimator(ABC):
    """A kind of model. `settings` is a frozen dataclass of JSON values; `presets` holds at least "compact"."""

    presets: ClassVar[Mapping[str, Any]]
    channels_by_name: ClassVar[bool] = True
    """Whether a bearing must have the channels that the training bearings shared."""

    def __init__(self, settings: Any) -> None:
        self.settings = settings

    @abstractmethod
    def groups(self) -> tuple[str, ...]:
        """The feature groups it reads: before fitting, those it cannot do without; after, all that it uses."""

    @abstractmethod
    def fit(self, lives: Sequence[LabelledLife], seed: int) -> None:
        """Learn from these lives and nothing else."""

    @abstractmethod
    def predict(self, bearing: Bearing) -> Prediction:
        """Predict at every snapshot."""

    @abstractmethod
    def state(self) -> dict[str, np.ndarray]:
        """All that was learnt, as arrays of numbers or text."""

    @abstractmethod
    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Take back what `state` gave."""

    def columns(self, bearings: Sequence[Bearing]) -> list[str] | None:
        """The scalar columns that it would read if it were trained on these bearings, or None if it does not say."""
        return None

    def weight_count(self) -> int | None:
        """The number of weights that were fitted, for models that have weights."""
        return None
