"""What an extraction is asked for: which feature groups, and on how many samples."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from rulcore.core.errors import RulcoreError
from rulcore.core.facts import Facts
from rulcore.features import GROUPS, FeatureGroup
from rulcore.kernels.signals import check_integer
from rulcore.recordings import MAX_SAMPLES

MIN_SAMPLES = 64

Samples = int | Literal["all"] | None
Choices = dict[str, int | None]
"""Each chosen group, and the samples it may use; None leaves that to the group."""


def choose(features: Iterable[str] | None, samples: Samples, earlier: Choices | None = None) -> Choices:
    """Check a user's request, and fill in from `earlier` what it does not name.

    `statistics` is always in, as it costs nothing and identifies a run.
    """
    earlier = earlier or {}
    named = [features] if isinstance(features, str) else features
    names = {"statistics", *((earlier or GROUPS) if named is None else named)}
    if unknown := sorted(names - set(GROUPS)):
        raise RulcoreError(f"There is no feature group {unknown[0]!r}. Choose from: {', '.join(GROUPS)}.")
    if samples == "all":
        samples = MAX_SAMPLES
    limit = None if samples is None else check_integer("samples", samples, MIN_SAMPLES, MAX_SAMPLES)
    return {name: limit or earlier.get(name) for name in GROUPS if name in names}


@dataclass(frozen=True)
class Request:
    """`data` is the path that was given, and empty for arrays in memory. The other fields are `extract`'s options.

    `named` are groups that come with their own number of samples, as a model's do. `usual` stands in for the earlier
    choices of a bearing that is new.
    """

    data: str = ""
    features: tuple[str, ...] | None = None
    samples: Samples = None
    skip_bad: bool = False
    same_run: bool = False
    states_outcome: bool = False
    named: Mapping[str, int | None] = field(default_factory=dict)
    usual: Choices = field(default_factory=dict)

    @classmethod
    def of(cls, features: Iterable[str] | None, samples: Samples, **options: Any) -> "Request":
        names = tuple(choose(features, samples))
        return cls(features=None if features is None else names, samples=samples, **options)

    def choices(self, earlier: Choices) -> Choices:
        return dict(self.named) or choose(self.features, self.samples, earlier or self.usual)


def build_groups(choices: Choices, facts: Facts, length: int) -> list[FeatureGroup]:
    return [GROUPS[name](facts, length, limit and min(limit, length)) for name, limit in choices.items()]
