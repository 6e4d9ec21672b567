"""Finding bearings in a cache by name."""

import logging
import re
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from rulcore.cache.housekeeping import remove_bearing, rename_bearing
from rulcore.cache.layout import DEFAULT_FOLDER, Location, bearing_folder, bearing_folders
from rulcore.cache.loading import UnfinishedError, load_bearing, past_writers
from rulcore.cache.marks import write_marks
from rulcore.cache.sources import read_signal
from rulcore.cache.summary import summarise
from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.core.hdf5 import DamagedFileError


class Cache:
    """The bearings in a cache folder. It holds no file open, so an extraction can run beside it.

    >>> rms = Cache("data_cache")["Bearing1_1"]["horizontal_rms"]  # doctest: +SKIP
    """

    def __init__(self, folder: Location = DEFAULT_FOLDER) -> None:
        self.folder = Path(folder)

    def __repr__(self) -> str:
        return f"Cache({str(self.folder)!r})"

    def names(self) -> list[str]:
        """Every bearing's ``dataset/name``."""
        return list(self._folders())

    def __getitem__(self, name: str) -> Bearing:
        """The bearing called ``dataset/name``, or just ``name`` where that is unique."""
        return past_writers(partial(load_bearing, self._folder_of(name)))

    def bearings(self, dataset: str | None = None, *, unfinished: bool = False) -> list[Bearing]:
        """All bearings, or one data set's. A note names those left out: damaged, or by default `unfinished`."""
        folders = self._some_folders().values()
        datasets = dict.fromkeys(unquote(folder.parent.name) for folder in folders)
        if dataset is not None and dataset not in datasets:
            raise RulcoreError(f"{self.folder} holds no data set {dataset!r}. It holds: {', '.join(datasets)}.")
        bearings, left_out = [], []
        for folder in folders:
            if dataset in (None, unquote(folder.parent.name)):
                try:
                    bearings.append(past_writers(partial(load_bearing, folder, unfinished=unfinished)))
                except (UnfinishedError, DamagedFileError) as error:
                    left_out.append(error)
        if not bearings:
            raise left_out[0]
        for reason in left_out:
            logging.getLogger("rulcore").warning("Left out: %s", reason)
        return bearings

    def summary(self) -> list[dict[str, Any]]:
        """Per bearing: its facts, the rows and settings of each group, and anything that is wrong with it."""
        return [past_writers(partial(summarise, folder)) for folder in self._folders().values()]

    def signal(self, bearing: Bearing, snapshot: int) -> np.ndarray:
        """A snapshot's samples, of shape ``(channels, n)``, read again from the source."""
        return read_signal(bearing_folder(self.folder, bearing.facts), snapshot)

    def mark(self, name: str, *, failed: bool) -> list[str]:
        """Say whether a bearing, or each of a data set, ran to failure, and return the full names.

        This outranks what the source says, in later extractions too. But a data set's name does not fail those of its
        bearings that are known to be running, such as PRONOSTIA's cut-off runs.
        """
        members = [folder for folder in self._some_folders().values() if unquote(folder.parent.name) == name]
        folders = {_full_name(folder): folder for folder in members or [self._folder_of(name)]}
        return write_marks(folders, failed=failed, by_name=not members)

    def rename(self, name: str, new_name: str) -> str:
        """File a bearing under another name in its data set, which frees the old one, and return the full name."""
        return _full_name(rename_bearing(self._folder_of(name), new_name))

    def remove(self, *names: str) -> list[str]:
        """Delete bearings with their features and outcomes, and return the full names. Recordings are not touched."""
        folders = dict.fromkeys(map(self._folder_of, names))  # A wrong name stops it before anything has gone.
        for folder in folders:
            remove_bearing(folder)
        return list(map(_full_name, folders))

    def _folders(self) -> dict[str, Path]:
        named = {_full_name(folder): folder for folder in bearing_folders(self.folder)}
        return dict(sorted(named.items(), key=lambda item: re.sub(r"\d+", lambda digits: digits[0].zfill(20), item[0])))

    def _some_folders(self) -> dict[str, Path]:
        if folders := self._folders():
            return folders
        raise RulcoreError(f"{self.folder} holds no bearings. Run `rulcore extract DATA`, or name another --cache.")

    def _folder_of(self, name: str) -> Path:
        folders = self._some_folders()
        matches = [name] if name in folders else [key for key, path in folders.items() if unquote(path.name) == name]
        if not matches:
            raise RulcoreError(f"{self.folder} holds no bearing {name!r}. It holds: {', '.join(folders)}.")
        if len(matches) > 1:
            raise RulcoreError(f"Several bearings are called {name!r}. Name one of: {', '.join(matches)}.")
        return folders[matches[0]]


def _full_name(folder: Path) -> str:
    return f"{unquote(folder.parent.name)}/{unquote(folder.name)}"
