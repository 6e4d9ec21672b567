"""Telling a whole snapshot from one that is still being written."""

import os
import time
from pathlib import Path

import numpy as np

from rulcore.core.errors import RulcoreError
from rulcore.core.notes import logger
from rulcore.extraction.reference_snapshots import read_reference_snapshots
from rulcore.recordings import Recording, Snapshot
from rulcore.recordings.reader import BINARY_FORMATS, check_length, read_with_speed

SETTLE_SECONDS = 10.0
"""What cannot be shown to be whole, or to have no file missing before it, counts as final after this long at rest."""
_CLOCK_ERROR_SECONDS = 90 * 86_400


class NotYetError(Exception):
    """The next file is not ready."""


class LeftBehindError(Exception):
    """A file is bad, and the logger has gone on to the next."""


def is_settled(recording: Recording, snapshot: Snapshot, share: float = 1.0) -> bool:
    return time.time() - (recording.folder / snapshot.file).stat().st_ctime > share * SETTLE_SECONDS


def is_logged(recording: Recording, snapshot: Snapshot) -> bool:
    """Whether the operation log, if there is one, has got as far as this snapshot."""
    return not recording.log or recording.log.reaches(snapshot.number + recording.numbers_left_out, snapshot.time)


def agreed_length(recording: Recording) -> int | None:
    """The samples in a whole snapshot, as far as the first files tell. A single file cannot."""
    try:
        return read_reference_snapshots(recording)[0].length if len(recording.snapshots) > 1 else None
    except RulcoreError:
        return None


def read_arrival(
    recording: Recording, row: int, length: int | None, *, patient: bool
) -> tuple[np.ndarray, float | None]:
    """A whole snapshot's samples and the speed in its file.

    `length` is that of a whole snapshot, if known. Without `patient`, every file counts as at rest.
    """
    snapshot = recording.snapshots[row]
    path = recording.folder / snapshot.file
    change_time = path.stat().st_ctime_ns
    paths = [path, *(recording.folder / file for file in snapshot.other_files)]
    is_final = not patient or is_settled(recording, snapshot)
    is_last = row == len(recording.snapshots) - 1
    if is_last and row and _is_misdated(snapshot, recording.snapshots[row - 1]):
        logger.warning("Holding back %s, which is dated in the future. Check the clock.", path)
        raise NotYetError
    follows_gap = snapshot.number > 1 + (recording.snapshots[row - 1].number if row else 0)
    # A log that has fallen behind, or that only lists changes, is not waited for.
    awaits_log = not is_logged(recording, snapshot) and (not row or is_logged(recording, recording.snapshots[row - 1]))
    if (follows_gap or awaits_log) and not is_final:
        raise NotYetError
    try:
        samples, speed = read_with_speed(recording.reader, path, snapshot.start)
        if length is not None:
            check_length(path, samples, length)
    except RulcoreError as error:
        if is_last or not is_final:
            if is_final:
                logger.warning("Waiting. %s", error)
            raise NotYetError from None
        raise LeftBehindError(str(error)) from error
    if is_last and not is_final and not all(_shows_its_end(one, length) for one in paths):
        raise NotYetError
    # Lengths may vary a little, so a file that lacks only its last few lines reads well.
    is_short = length is not None and samples.shape[1] < length and path.suffix.lower() not in BINARY_FORMATS
    if is_last and is_short and not is_final and not is_settled(recording, snapshot, share=0.1):
        raise NotYetError
    if path.stat().st_ctime_ns != change_time:
        raise NotYetError
    return samples, speed


def _is_misdated(snapshot: Snapshot, before: Snapshot) -> bool:
    """Taken in, one file from a clock gone wrong would stay the latest, and all true ones would count as late."""
    return bool(snapshot.time and before.time and snapshot.time > max(time.time(), before.time) + _CLOCK_ERROR_SECONDS)


def _shows_its_end(path: Path, length: int | None) -> bool:
    """Whether a file that reads well must be whole. Text also reads well when cut after a line, or within a number."""
    if path.suffix.lower() in BINARY_FORMATS:
        return length is not None or path.suffix.lower() == ".npy"
    with path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        return length is not None and file.read() in b"\r\n"
