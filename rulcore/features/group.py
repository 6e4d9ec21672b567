"""What a feature group provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from rulcore.core.facts import Facts


@dataclass(frozen=True)
class FeatureGroup(ABC):
    """Features computed together from one channel of one snapshot of about `length` samples.

    `samples` is the user's ``--samples``, never above `length`, or None for the group's own default.
    """

    name: ClassVar[str]
    version: ClassVar[int]
    """Raise it whenever the values change, so that cached ones are computed again."""
    uses_reference: ClassVar[bool] = False
    measures_flat_signals: ClassVar[bool] = False
    """If not, a flat channel gets NaN and never reaches `compute`."""

    facts: Facts = field(repr=False)
    length: int
    samples: int | None = None

    def settings(self) -> dict[str, Any]:
        """The choices behind the values. A model refuses features made with others."""
        return {"version": self.version}

    def rig(self) -> dict[str, Any]:
        """The facts that the values depend on. The cache recomputes when they change; models may mix them."""
        return {}

    @abstractmethod
    def units(self) -> dict[str, str]:
        """Every feature's name and unit, in order; "1" for a pure number."""

    def frequencies(self) -> dict[str, np.ndarray]:
        """The axis, in Hz, of each feature that is a spectrum."""
        return {}

    @abstractmethod
    def compute(self, signal: np.ndarray, reference: np.ndarray) -> dict[str, Any]:
        """The features of a finite signal. `reference` is the same channel at the start of the bearing's life."""
