"""Features of snapshots that are already in memory."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rulcore.cache.layout import DEFAULT_FOLDER, Location, bearing_folder
from rulcore.cache.loading import load_bearing
from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.core.facts import Facts
from rulcore.core.operation import Operation, as_unix_seconds
from rulcore.extraction.choices import FeatureChoice, Features, Request
from rulcore.extraction.lives import lives_of
from rulcore.extraction.run import update_cache
from rulcore.extraction.workers import start_workers
from rulcore.features.group import Samples
from rulcore.kernels.signals import unmasked
from rulcore.recordings import MAX_CHANNELS, MAX_SAMPLES
from rulcore.recordings.description import check_facts
from rulcore.recordings.recording import Recording, Snapshot


def extract_arrays(
    snapshots: ArrayLike,
    facts: Facts,
    *,
    cache: Location = DEFAULT_FOLDER,
    features: Features = None,
    samples: Samples = None,
    settings: Mapping[str, Any] | None = None,
    workers: int | None = None,
    same_run: bool = False,
    time: ArrayLike | None = None,
    speed_rpm: ArrayLike | None = None,
    load_newtons: ArrayLike | None = None,
) -> Bearing:
    """Put the features of snapshots in memory into the cache, and return the bearing.

    A second call with more snapshots computes only the new ones. After a replacement it returns the latest life.

    Parameters
    ----------
    snapshots : of shape ``(snapshots, channels, n)``, or ``(snapshots, n)`` for one channel
    facts : the bearing's name, channels, sample rate, interval, and whether it failed
    cache, features, samples, settings, workers, same_run : as for `extract`
    time : a date and time for each snapshot, which then give the ages
    speed_rpm, load_newtons : a number for each snapshot, or NaN where it is not known

    >>> run = rulcore.simulate_bearing(name="Fan", snapshots=4, samples=1024)
    >>> rulcore.extract_arrays(run.snapshots, run.facts, features=["entropy"])["vertical_sample_entropy"].shape
    (4,)
    """
    request = Request(FeatureChoice(features, samples, settings), same_run=same_run)
    recording = _with_operation(as_recording(snapshots, facts), time, speed_rpm, load_newtons)
    lives = lives_of(recording, Path(cache))
    with start_workers(workers) as pool:
        update_cache(lives, Path(cache), request, pool).checked()
    return load_bearing(bearing_folder(Path(cache), lives[-1].facts))


def _with_operation(recording: Recording, time: Any, speed_rpm: Any, load_newtons: Any) -> Recording:
    count, name = len(recording.snapshots), recording.facts.full_name
    try:
        given = Operation.of(count, time=time, speed_rpm=speed_rpm, load_newtons=load_newtons)
    except (TypeError, ValueError) as error:
        raise RulcoreError(
            f"The time, speed_rpm and load_newtons of {name} each need {count} values: {error}"
        ) from error
    times, speeds, loads = as_unix_seconds(given.time), np.abs(given.speed_rpm), np.abs(given.load_newtons)
    if np.isinf([speeds, loads]).any():
        raise RulcoreError(f"A speed or load of {name} is infinite. Give NaN where it is not known.")
    if time is not None and (np.asarray(time).dtype.kind in "fiub" or not (np.diff(times, prepend=-np.inf) > 0).all()):
        raise RulcoreError(f"The time of {name} must hold a date for each snapshot, each later than the one before.")
    snapshots = [
        replace(one, speed_rpm=speed, load_newtons=load)
        for one, speed, load in zip(recording.snapshots, speeds, loads, strict=True)
    ]
    if time is not None:
        snapshots = [replace(one, time=at, age_seconds=at - times[0]) for one, at in zip(snapshots, times, strict=True)]
    return replace(recording, snapshots=snapshots)


def as_recording(snapshots: ArrayLike, facts: Facts) -> Recording:
    """Check the arrays, and convert each snapshot only when it is read, so that a memory map stays on disk."""
    check_facts(facts)
    try:
        array = unmasked(snapshots)
    except ValueError as error:
        raise RulcoreError(f"The snapshots of {facts.full_name} must all have one shape.") from error
    channels = len(facts.channels)
    if array.ndim == 2 and channels == 1:
        array = array[:, np.newaxis]
    if array.ndim != 3 or array.shape[1] != channels or not array.size or array.dtype.kind not in "fiu":
        raise RulcoreError(
            f"The snapshots of {facts.full_name} must be real numbers of shape (snapshots, {channels}, samples), "
            f"got {array.dtype} of shape {array.shape}."
        )
    if channels > MAX_CHANNELS or array.shape[2] > MAX_SAMPLES:
        raise RulcoreError(
            f"A snapshot holds at most {MAX_CHANNELS} channels of {MAX_SAMPLES} samples, got shape {array.shape[1:]}."
        )

    def read(path: Path, row: int) -> np.ndarray:
        if not np.isfinite(array[row]).all():
            raise RulcoreError(
                f"Snapshot {row + 1} of {facts.full_name} holds NaN, infinity or masked samples. Fill those samples."
            )
        return array[row].astype(np.float64)

    return Recording(
        facts, Path(), [Snapshot(row + 1, row * facts.interval, "", row) for row in range(len(array))], read
    )
