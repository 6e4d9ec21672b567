"""The settings that the networks share, and their ranges."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from rulcore.core.errors import RulcoreError

MOST_STATES = 1 << 24
"""A training step keeps a few dozen numbers for each recurrent state of its batch."""


def within(default: float | None, low: float, high: float) -> Any:
    """A numeric field with its range, ends included."""
    return field(default=default, metadata={"range": (low, high)})


@dataclass(frozen=True, kw_only=True)
class TrainingSettings:
    """An epoch is `epoch_steps` batches; at 0, as many as it takes to draw one window per training snapshot."""

    epochs: int = within(40, 1, 10_000)
    epoch_steps: int = within(10, 0, 1_000)
    batch_size: int = within(32, 1, 1_024)
    learning_rate: float = within(3e-3, 1e-6, 1.0)
    l2: float = within(0.0, 0.0, 1.0)

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = getattr(self, setting.name)
            if "range" not in setting.metadata or (value is None and setting.default is None):
                continue
            low, high = setting.metadata["range"]
            whole = isinstance(low, int)
            if type(value) not in ((int,) if whole else (int, float)) or not low <= value <= high:
                kind = "a whole number" if whole else "a number"
                raise RulcoreError(f"The setting {setting.name} must be {kind} from {low} to {high}, not {value!r}.")
        states = math.prod(getattr(self, name, 1) for name in ("batch_size", "window", "units"))
        if states > MOST_STATES:
            raise RulcoreError(f"batch_size x window x units is {states:,}. Lower one, to at most {MOST_STATES:,}.")


def presets_of(compact: TrainingSettings, paper: Mapping[str, Any]) -> dict[str, TrainingSettings]:
    """The two presets. The paper's takes those of its values for which this network has a setting."""
    changes = {name: value for name, value in paper.items() if hasattr(compact, name)}
    return {"compact": compact, "paper": replace(compact, **changes)}
