"""The settings that the networks share, and their ranges."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

from msgspec import Meta

from rulcore.core.errors import RulcoreError
from rulcore.core.settings import Settings

MOST_STATES = 1 << 24
"""A training step keeps a few dozen numbers for each recurrent state of its batch."""
Size = Annotated[int, Meta(ge=1, le=512)]


class TrainingSettings(Settings):
    """An epoch is `epoch_steps` batches; at 0, as many as it takes to draw one window per training snapshot."""

    epochs: Annotated[int, Meta(ge=1, le=10_000)] = 40
    epoch_steps: Annotated[int, Meta(ge=0, le=1_000)] = 10
    batch_size: Annotated[int, Meta(ge=1, le=1_024)] = 32
    learning_rate: Annotated[float, Meta(ge=1e-6, le=1)] = 3e-3
    l2: Annotated[float, Meta(ge=0, le=1)] = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        states = math.prod(getattr(self, name, 1) for name in ("batch_size", "window", "units"))
        if states > MOST_STATES:
            raise RulcoreError(f"batch_size x window x units is {states:,}. Lower one, to at most {MOST_STATES:,}.")


def presets_of(compact: TrainingSettings, paper: Mapping[str, Any]) -> dict[str, TrainingSettings]:
    """The two presets. The paper's takes those of its values for which this network has a setting."""
    changes = {name: value for name, value in paper.items() if hasattr(compact, name)}
    return {"compact": compact, "paper": replace(compact, **changes)}
