"""What a reader finds: a bearing's facts, and where each of its snapshots lies."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from natsort import natsort_keygen, ns

from rulcore.core.errors import RulcoreError
from rulcore.core.facts import Facts
from rulcore.core.lives import Replacement
from rulcore.core.operation import Operation, as_datetimes, filled
from rulcore.core.timekeeping import Timekeeping

if TYPE_CHECKING:
    from rulcore.recordings.operation_log import OperationLog

MAX_SAMPLES = 2**21
"""Samples in one snapshot of one channel: 82 seconds at 25.6 kHz."""
MAX_CHANNELS = 64

Reader = Callable[[Path, int], np.ndarray]
natural_order = natsort_keygen(alg=ns.IGNORECASE)
"""A sort key that puts run2 before run10."""


class NoRecordingsError(RulcoreError):
    """Nothing readable lies there yet. Whoever follows a growing folder can wait and look again."""


class TooLongError(RulcoreError):
    """A file has more samples than a snapshot may."""


def not_one_series(folder: Path, archived: Sequence[str]) -> RulcoreError:
    return RulcoreError(f"The files in {folder} are not of one series with its earlier ones, such as {archived[0]}.")


def check_size(path: Path, samples: int, channels: int) -> None:
    """Refuse a snapshot past the limits."""
    if channels > MAX_CHANNELS:
        raise RulcoreError(
            f"{path} has {channels:,} channels, and the limit is {MAX_CHANNELS}. "
            "Save a row per sample and a column per channel."
        )
    if samples > MAX_SAMPLES:
        raise TooLongError(
            f"{path} is too long for one snapshot: the limit is {MAX_SAMPLES:,} samples. "
            "Cut it into shorter ones with --snapshot-samples."
        )


@dataclass(frozen=True, slots=True)
class Snapshot:
    """`number` counts from 1 and keeps gaps. `file` is relative to the folder; `start` is a sample within it.

    `time` is in Unix seconds, where the name gives one. `other_files` hold the further channels, if each has a file;
    one of them may be missing, and then the snapshot cannot be read.
    """

    number: int
    age_seconds: float
    file: str
    start: int = 0
    time: float | None = None
    other_files: tuple[str, ...] = ()
    speed_rpm: float | None = None
    load_newtons: float | None = None


@dataclass(frozen=True)
class Options:
    """The options that an extraction was `given`, and what ``rulcore.toml`` `described` under those keys then.

    `fallback` holds facts to use only where neither options, ``rulcore.toml`` nor the files' names give them.
    """

    given: Mapping[str, Any] = field(default_factory=dict)
    described: Mapping[str, Any] = field(default_factory=dict)
    fallback: Mapping[str, Any] = field(default_factory=dict)

    def still_in_force(self, described: Mapping[str, Any]) -> dict[str, Any]:
        """An option lasts until another is given, or until the description is edited on that point."""
        return {key: value for key, value in self.given.items() if described.get(key) == self.described.get(key)}


@dataclass(frozen=True)
class Recording:
    """One run of one bearing on disk.

    `reader` takes a file and a start and gives finite float64 samples of shape ``(channels, n)``, or raises a
    `RulcoreError` that names the file. It can be pickled for a cluster, and its ``repr`` holds whatever shapes its
    result, since the cache reads the files again when that changes. `outcome_known` is False where nobody said
    whether the run ended in failure; `facts.failed` is then False, so that nothing is trained on it. `known_running`
    says that the data set or a ``rulcore.toml`` has the run ending before failure.

    `relist` takes the `Snapshot.file` of snapshots that have since been archived. It gives the recording that would be
    found if they were still there, without opening them. `notes` are for whoever has done that to log, since they may
    be untrue of a bearing whose files have been archived. `among` likewise gives the recording that would be found if
    the folder held just the names given, so that a monitor can place a new file without listing the old ones.
    """

    facts: Facts
    folder: Path
    snapshots: Sequence[Snapshot]
    reader: Reader
    outcome_known: bool = True
    known_running: bool = False
    options: Options = field(default_factory=Options)
    relist: Callable[[Sequence[str]], "Recording"] | None = field(default=None, compare=False, repr=False)
    notes: tuple[str, ...] = field(default=(), compare=False)
    features: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """The settings of feature groups that ``rulcore.toml`` states, by group."""
    among: Callable[[Sequence[str]], "Recording"] | None = field(default=None, compare=False, repr=False)

    timekeeping: Timekeeping = field(default_factory=Timekeeping)
    log: "OperationLog | None" = None
    numbers_left_out: int = 0
    """What has been taken off the snapshots' numbers, which the log does not know of."""
    replacements: Sequence[Replacement] = ()
    """Those that ``rulcore.toml`` states or, once it has been cut into lives, those that may yet end this one."""

    def as_part(self, **changes: Any) -> "Recording":
        """With changes that make it one life of a longer record, and that hold for `among` too."""
        among = self.among
        return replace(self, among=among and (lambda names: replace(among(names), **changes)), **changes)

    def operation(self, snapshots: Sequence[Snapshot] | None = None) -> Operation:
        """What is known of all snapshots without opening their files, or of some recent ones in a row."""
        chosen = self.snapshots if snapshots is None else snapshots
        numbers = np.array([one.number + self.numbers_left_out for one in chosen])
        times, ages, speeds, loads = (
            np.array([getattr(one, name) for one in chosen], float)
            for name in ("time", "age_seconds", "speed_rpm", "load_newtons")
        )
        own = Operation(as_datetimes(times), speeds, loads, ages / 60, np.full(len(chosen), np.nan))
        return own.each(filled, self.log.at(numbers, times, recent=snapshots is not None)) if self.log else own

    @property
    def files(self) -> set[str]:
        return {snapshot.file for snapshot in self.snapshots}

    def read(self, snapshot: Snapshot) -> np.ndarray:
        return self.reader(self.folder / snapshot.file, snapshot.start)
