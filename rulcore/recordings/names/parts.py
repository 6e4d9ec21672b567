"""A folder per channel or per snapshot: which subfolders are parts of one bearing, and not bearings."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from rulcore.core.notes import logger
from rulcore.recordings.channels.files import is_channel_folder, without_labels
from rulcore.recordings.names.days import find_days
from rulcore.recordings.reader import SUFFIXES

Listing = Callable[[Path], tuple[Sequence[str], Sequence[str]]]
"""Gives the files and the folders in a folder."""

_MOMENT = re.compile(r"\d[-_.:+ \dTZ]*")
_LEAST_SHARED = 0.9


def channel_folders(path: Path, names: Sequence[str], listing: Listing) -> dict[str, list[str]]:
    """The folders, such as x and y, that hold the same snapshots, each with its files."""
    if any(len(name) == 1 and not is_channel_folder(name) for name in names):
        return {}  # A and H are bearings if there is a B.
    found = {name: files for name in filter(is_channel_folder, names) if (files := _files_in(path / name, listing))}
    if len(found) < 2:
        return {}
    first, *others = (set(map(without_labels, files)) for files in found.values())
    shared, most = len(first.intersection(*others)), max(map(len, (first, *others)))
    if shared >= max(1, min(_LEAST_SHARED * most, most - 1)):
        return found
    logger.warning(
        f"{' and '.join(found)} in {path} are named like channels, but their files do not share their numbers or "
        "times. Each is read as a bearing of its own."
    )
    return {}


def snapshot_folders(path: Path, names: Sequence[str], listing: Listing) -> dict[str, list[str]]:
    """The folders that are named by a number or a time, if they hold one snapshot each, with their files."""
    found = {
        name: [file for file in listing(path / name)[0] if file.lower().endswith(SUFFIXES)]
        for name in filter(_MOMENT.fullmatch, names)
    }
    kinds = {file for files in found.values() for file in files}
    frames = set(map(without_labels, kinds))
    if len(found) < 2 or len(frames) != 1 or re.search(r"\d", min(frames)):
        return {}
    # 1/data.wav and 2/data.wav are more likely two long recordings.
    return found if len(kinds) > 1 or min(map(len, found)) > 2 else {}


def _files_in(folder: Path, listing: Listing) -> list[str]:
    """Its own files, and those of its days."""
    days = find_days(folder, lambda path: listing(path)[1]).get("", [])
    return [*listing(folder)[0], *(f"{day}/{file}" for day in days for file in listing(folder / day)[0])]
