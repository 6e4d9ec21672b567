"""The unit of work, the same on a thread and on a cluster: read a few snapshots and compute their features."""

import pickle
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cache, cached_property, lru_cache
from pathlib import Path
from secrets import token_hex
from typing import Any

import numpy as np

from rulcore.cache.manifest import UNREAD, digest_of
from rulcore.core.errors import RulcoreError, UnavailableError
from rulcore.extraction.snapshots import Values, compute_features
from rulcore.features import FeatureGroup, Rig
from rulcore.kernels.parallel import serial
from rulcore.recordings.reader import check_length, read_with_speed
from rulcore.recordings.recording import Snapshot

_Reading = tuple[np.ndarray, float | None]


@dataclass(frozen=True)
class Outcome:
    """What became of a snapshot: its digest and the groups that had to be computed, or why it could not be.

    `is_passing` says that the problem lies with the system, and not in the file. `speed_rpm` is what the file tells.
    """

    digest: int
    values: Mapping[str, Values]
    problem: str = ""
    is_passing: bool = False
    speed_rpm: float | None = None


@dataclass
class Recipe:
    """How to treat a bearing's snapshots. `references` holds, per channel, the snapshot or signal of its start."""

    folder: Path
    reader: Callable[[Path, int], np.ndarray]
    rig: Rig
    references: Sequence[Snapshot | np.ndarray]
    groups: Sequence[FeatureGroup]
    run_id: str = field(default_factory=token_hex)
    """Keeps a worker from using what it has kept of another run."""

    def run(self, batch: Sequence[tuple[Snapshot, Mapping[str, int]]]) -> list[Outcome]:
        """Each snapshot comes with the digest behind each group's stored row, which need not be computed again."""
        # Reading all first keeps the parser's threads from being woken, each time on a busy core, between kernels.
        readings = [self._samples_or_problem(snapshot) for snapshot, _ in batch]
        with serial():
            return [self._outcome(reading, *order) for reading, order in zip(readings, batch, strict=True)]

    def __reduce__(self) -> tuple[Any, ...]:
        return _SentRecipe, (self.pickled,)

    @cached_property
    def pickled(self) -> bytes:
        """A user's code travels by value, as another process or machine may have another version of it, or none."""
        values = [getattr(self, one.name) for one in fields(self)]
        if not (own := [group for group in self.groups if not group.is_built_in]):
            return pickle.dumps(values)
        import cloudpickle

        names = {name for group in own for name in group.fingerprint.modules} - {"__main__"}
        modules = [sys.modules[name] for name in names - cloudpickle.list_registry_pickle_by_value()]
        try:
            for module in modules:
                cloudpickle.register_pickle_by_value(module)
            return cloudpickle.dumps(values)
        except Exception as error:
            raise RulcoreError(f"{own[0].name} cannot be sent to another process: {error}.") from error
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)

    def _samples_or_problem(self, snapshot: Snapshot) -> _Reading | Outcome:
        try:
            return self._read(snapshot)
        except RulcoreError as error:
            return Outcome(UNREAD, {}, str(error), isinstance(error, UnavailableError))

    def _read(self, snapshot: Snapshot) -> _Reading:
        path = self.folder / snapshot.file
        samples, speed = read_with_speed(self.reader, path, snapshot.start)
        check_length(path, samples, self.rig.length)
        return np.ascontiguousarray(samples), speed

    @cached_property
    def reference_signals(self) -> list[np.ndarray]:
        read = cache(lambda snapshot: self._read(snapshot)[0])
        return [read(one)[channel] if isinstance(one, Snapshot) else one for channel, one in enumerate(self.references)]

    def _outcome(self, reading: _Reading | Outcome, snapshot: Snapshot, stored: Mapping[str, int]) -> Outcome:
        if isinstance(reading, Outcome):
            return reading
        samples, speed = reading
        digest = digest_of(samples)
        groups = [group for group in self.groups if stored.get(group.name) != digest]
        try:
            references = self.reference_signals if any(group.uses_reference for group in groups) else samples
        except RulcoreError as error:
            return Outcome(UNREAD, {}, str(error), is_passing=True)  # It says nothing of this snapshot.
        return Outcome(
            digest, compute_features(groups, samples, references, self.rig, snapshot.number), speed_rpm=speed
        )


@dataclass(frozen=True)
class _SentRecipe:
    """It is opened only where it runs, as a cluster's scheduler may lack what a user's code imports."""

    content: bytes

    def run(self, batch: Sequence[tuple[Snapshot, Mapping[str, int]]]) -> list[Outcome]:
        try:
            recipe = _unpickled(self.content)
        except Exception as error:
            raise RulcoreError(f"A worker cannot load the features: {error}. Install there what they import.") from None
        return recipe.run(batch)


def run_batch(recipe: Recipe | _SentRecipe, batch: Sequence[tuple[Snapshot, Mapping[str, int]]]) -> list[Outcome]:
    """A bound method would not do, as a recipe arrives as another class."""
    return recipe.run(batch)


@lru_cache(maxsize=2)
def _unpickled(content: bytes) -> Recipe:
    """A worker keeps the recipe from batch to batch, with its references and whatever a user's code has compiled."""
    return Recipe(*pickle.loads(content))
