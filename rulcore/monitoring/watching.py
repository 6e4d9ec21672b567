"""Learning of new files without listing the old ones."""

import os
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

import numpy as np

from rulcore.core.notes import logger
from rulcore.recordings.description import FILE_NAME

POLL_SECONDS = 1.0
"""A network drive sends no notifications, so the folders' own times are checked this often."""
_STEP_MILLISECONDS = 2
_RECENT_FOLDERS = 32


def notifications(root: Path) -> Generator[set[str]]:
    """The paths under `root` that have changed, at once, or else an empty set now and then.

    Whatever changes after the first set is told of, if the system can.
    """
    from watchfiles import watch

    pace = {"debounce": 1, "step": _STEP_MILLISECONDS, "rust_timeout": 100}
    try:
        for changes in watch(
            root, watch_filter=None, yield_on_timeout=True, force_polling=False, ignore_permission_denied=True, **pace
        ):
            yield {path for _, path in changes}
    except (OSError, RuntimeError) as error:  # Such as the system's limit on watched folders.
        logger.warning("Looking at %s once a second, as it cannot be watched: %s", root, error)
    while True:
        yield set()
        time.sleep(POLL_SECONDS / 4)


def change_time(path: Path | str) -> int:
    """0 for what is not there."""
    try:
        return os.stat(path).st_ctime_ns  # noqa: PTH116 - three times as fast as through a Path
    except OSError:
        return 0


def description_times(folder: Path) -> list[int]:
    """Those of each ``rulcore.toml`` that may speak of a folder."""
    return [change_time(f"{above}/{FILE_NAME}") for above in accumulate(folder.parts, os.path.join)]


class NewFiles:
    """The files in and below a folder that are not yet known. Names are relative to it, and a known one takes 8 bytes.

    `others` are the names of another run's files, which count as known only until they are overwritten.
    """

    def __init__(self, folder: Path, known: Iterable[str] = (), others: Iterable[str] = ()) -> None:
        self._folder = folder
        keys = [*map(hash, known), *(hash((name, change_time(f"{folder}/{name}"))) for name in others)]
        self._known, self._recent = np.sort(np.array(keys, np.int64)), set[int]()
        self._found: set[str] = set()
        self._listed: dict[str, int] = {}
        self._new_folders = deque[str](maxlen=_RECENT_FOLDERS)
        self._is_notified = True

    def know(self, names: Iterable[str]) -> None:
        self._recent.update(map(hash, names))
        if len(self._recent) > len(self._known) / 16:
            self._known = np.sort(np.append(self._known, np.fromiter(self._recent, np.int64)), kind="stable")
            self._recent = set()

    def pop(self) -> set[str]:
        """The names that were found since the last call."""
        found, self._found = self._found, set()
        return found

    def notice(self, name: str) -> None:
        """Take a notification."""
        self._is_notified |= self._add([name])
        if self._is_notified and (folder := name.rpartition("/")[0]) in self._listed:
            self._listed[folder] = change_time(self._folder / folder)

    def poll(self, latest: Iterable[str]) -> bool:
        """List those folders on the way to the `latest` files that have changed unnotified. True if a file is new."""
        folders = {"", *self._new_folders}
        for name in latest:
            folders.update(name[:end] for end, letter in enumerate(name) if letter == "/")
        self._listed = {folder: self._listed.get(folder, 0) for folder in folders}
        changed = [folder for folder, seen in self._listed.items() if change_time(self._folder / folder) != seen]
        if is_new := any([self._list(folder) for folder in changed]):  # noqa: C419 - all must be listed
            self._is_notified = False
        return is_new

    def _list(self, folder: str) -> bool:
        self._listed[folder] = change_time(self._folder / folder)
        with suppress(OSError):
            names = os.listdir(self._folder / folder)  # noqa: PTH208 - there may be a great many
            return self._add([f"{folder}/{name}" for name in names] if folder else names)
        return False

    def _add(self, names: list[str]) -> bool:
        is_new = False
        for name in (names[row] for row in np.flatnonzero(~self._are_known(list(map(hash, names))))):
            path = self._folder / name
            if path.name.startswith(".") or not (changed := change_time(path)):
                continue
            if path.is_dir():  # Files may have come before the system watched it.
                self.know([name])
                self._new_folders.append(name)
                is_new |= self._list(name)
            elif not self._are_known([hash((name, changed))])[0]:
                self._found.add(name)
                is_new = True
        return is_new

    def _are_known(self, keys: list[int]) -> np.ndarray:
        is_old = np.searchsorted(self._known, keys, "right") > np.searchsorted(self._known, keys)
        return is_old | np.array([key in self._recent for key in keys], bool)


class UnclaimedFolders:
    """The folders under `root` that hold no bearing of their own yet, or only in their subfolders."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._seen: dict[Path, object] = {root: None}

    def add(self, folder: Path) -> None:
        self._seen.setdefault(folder, None)

    def notice(self, path: Path) -> None:
        """A file that grows leaves its folder's time as it is."""
        if path.parent in self._seen:
            self._seen[path.parent] = None

    def poll(self, is_taken: Callable[[Path], bool]) -> list[Path]:
        """Those that are new or have changed. Folders that `is_taken` are forgotten."""
        changed, due = [], list(self._seen)
        for folder in due:
            if is_taken(folder) or (folder != self._root and not change_time(folder)):
                del self._seen[folder]
            elif self._seen[folder] != (times := (change_time(folder), description_times(folder))):
                self._seen[folder] = times
                changed.append(folder)
                with suppress(OSError), os.scandir(folder) as entries:
                    inner = [Path(one) for one in entries if one.is_dir() and not one.name.startswith(".")]
                    inner = [one for one in inner if one not in self._seen and not folder.is_relative_to(one.resolve())]
                    self._seen |= dict.fromkeys(inner)
                    due += inner
        return changed
