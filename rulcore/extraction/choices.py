"""Which feature groups to compute, and on how many samples."""

from collections.abc import Iterable
from typing import Literal

from rulcore.core.errors import RulcoreError
from rulcore.core.facts import Facts
from rulcore.features import GROUPS, FeatureGroup
from rulcore.kernels.signals import check_integer
from rulcore.recordings import MAX_SAMPLES

MIN_SAMPLES = 64

Samples = int | Literal["all"] | None
Choices = dict[str, int | None]
"""Each chosen group, and the samples it may use; None leaves that to the group."""


def choose(features: Iterable[str] | None, samples: Samples) -> Choices:
    """Check a user's request. `statistics` is always in, as it costs nothing and identifies a run."""
    names = GROUPS if features is None else {"statistics", *([features] if isinstance(features, str) else features)}
    if unknown := sorted(set(names) - set(GROUPS)):
        raise RulcoreError(f"There is no feature group {unknown[0]!r}. Choose from: {', '.join(GROUPS)}.")
    if samples == "all":
        samples = MAX_SAMPLES
    limit = None if samples is None else check_integer("samples", samples, MIN_SAMPLES, MAX_SAMPLES)
    return {name: limit for name in GROUPS if name in names}


def build_groups(choices: Choices, facts: Facts, length: int) -> list[FeatureGroup]:
    return [GROUPS[name](facts, length, limit and min(limit, length)) for name, limit in choices.items()]
