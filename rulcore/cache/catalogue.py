"""Finding bearings in a cache by name."""

import logging
from collections.abc import Iterable, Iterator
from datetime import date
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import numpy as np
from natsort import natsorted

from rulcore.cache.adoption import adopt
from rulcore.cache.housekeeping import remove_bearings, remove_groups, rename_bearing
from rulcore.cache.journal import fold_journals
from rulcore.cache.layout import (
    DEFAULT_FOLDER,
    Location,
    bearing_folder,
    bearing_folders,
    folders_called,
    full_name,
    monitor_caches,
)
from rulcore.cache.loading import UnfinishedError, load_bearing, past_writers
from rulcore.cache.manifest import Manifest
from rulcore.cache.marks import write_marks
from rulcore.cache.sources import read_signal
from rulcore.cache.summary import summarise
from rulcore.core.bearing import Bearing
from rulcore.core.bearing_tables import snapshot_frame
from rulcore.core.errors import RulcoreError
from rulcore.core.frames import html_table
from rulcore.core.hdf5 import DamagedFileError

if TYPE_CHECKING:
    import pandas as pd

ROWS_SHOWN = 50


class Cache:
    """The bearings in a cache folder. It holds no file open, so an extraction can run beside it.

    Iterating gives its `bearings`, while ``len`` and ``in`` go by its `names`. It also serves wherever a cache folder
    is asked for.

    Parameters
    ----------
    folder : path

    Examples
    --------
    >>> cache = rulcore.Cache("data_cache")
    >>> len(cache), "Bearing1" in cache
    (5, True)
    >>> [bearing.facts.name for bearing in cache]
    ['Bearing1', 'Bearing2', 'Bearing3', 'Bearing4', 'Bearing5']
    >>> rms = cache["Bearing1"]["horizontal_rms"]
    """

    def __init__(self, folder: Location = DEFAULT_FOLDER) -> None:
        self.folder = Path(folder)

    def __repr__(self) -> str:
        return f"Cache({str(self.folder)!r})"

    def _repr_html_(self) -> str:
        folders = list(_named_folders(self.folder).values())
        rows = [_overview(past_writers(partial(summarise, folder))) for folder in folders[:ROWS_SHOWN]]
        more = f", of which the first {ROWS_SHOWN} are shown" if len(folders) > ROWS_SHOWN else ""
        header = ("dataset", "bearing", "condition", "snapshots", "outcome", "features")
        return html_table(header, rows, caption=f"Cache {self.folder}. Bearings: {len(folders)}{more}.")

    def __fspath__(self) -> str:
        return str(self.folder)

    def __iter__(self) -> Iterator[Bearing]:
        is_empty = self.folder.is_dir() and not _named_folders(
            self.folder
        )  # A mistyped folder is an error, not an empty loop.
        return iter([] if is_empty else self.bearings())

    def __len__(self) -> int:
        return len(_named_folders(self.folder))

    def __contains__(self, bearing: str | Bearing) -> bool:
        return bool(folders_called(self.folder, bearing.facts.full_name if isinstance(bearing, Bearing) else bearing))

    def names(self) -> list[str]:
        """Every bearing's ``dataset/name``, in natural order: Bearing2 comes before Bearing10."""
        return list(_named_folders(self.folder))

    def __getitem__(self, name: str) -> Bearing:
        """The bearing called ``dataset/name``, or just ``name`` where that is unique."""
        return past_writers(partial(load_bearing, find_folder(self.folder, name)))

    def bearings(self, dataset: str | None = None, *, unfinished: bool = False) -> list[Bearing]:
        """The bearings as a list. A note names any that is left out as damaged or unfinished.

        Parameters
        ----------
        dataset : str, optional
            Give this data set's alone.
        unfinished : bool
            Also give what there is of those whose extraction was cut short.
        """
        bearings, left_out = [], []
        for folder in dataset_folders(self.folder, dataset):
            try:
                bearings.append(past_writers(partial(load_bearing, folder, unfinished=unfinished)))
            except (UnfinishedError, DamagedFileError) as error:
                left_out.append(error)
        if not bearings:
            raise left_out[0]
        for reason in left_out:
            logging.getLogger("rulcore").warning("Left out: %s", reason)
        return bearings

    def to_frame(self, dataset: str | None = None, labels: bool = False) -> "pd.DataFrame":
        """Each bearing's `Bearing.to_frame`, one below the other. A feature is NaN for a bearing that lacks it.

        Parameters
        ----------
        dataset : str, optional
            Give this data set's alone.
        labels : bool
            Add ``minutes_left`` and ``fraction``, which are NaN for running bearings.

        Examples
        --------
        >>> frame = rulcore.Cache("data_cache").to_frame(labels=True)
        >>> frame.groupby("bearing")["fraction"].last().tolist()
        [0.0, 0.0, 0.0, 0.0, 0.0]
        """
        return snapshot_frame(self.bearings(dataset), labels)

    def summary(self) -> list[dict[str, Any]]:
        """Per bearing: its facts, the rows and settings of each group, and anything that is wrong with it."""
        return [past_writers(partial(summarise, folder)) for folder in _named_folders(self.folder).values()]

    def signal(self, bearing: Bearing, snapshot: int) -> np.ndarray:
        """A snapshot's samples, of shape ``(channels, n)``, read again from the source.

        Parameters
        ----------
        bearing : Bearing
        snapshot : int
            One of ``bearing.snapshots``.
        """
        return read_signal(bearing_folder(self.folder, bearing.facts), snapshot)

    def mark(
        self, name: str, *, failed: bool | None = None, replaced: bool | None = None, at: int | str | date | None = None
    ) -> list[str]:
        """Say whether a bearing, or each of a data set, ran to failure or was replaced, and return the full names.

        This outranks what the source says, in later extractions too. But a data set's name does not fail those of its
        bearings that are known to be running, such as PRONOSTIA's cut-off runs.

        Parameters
        ----------
        name : str
            A bearing or a data set.
        failed : bool, optional
        replaced : bool, optional
            The old life is kept under another name, which is returned, and later snapshots make a new one. False
            undoes that.
        at : int, date or str, optional
            The number of the new bearing's first snapshot, or when it was fitted. By default after the last snapshot.

        Examples
        --------
        >>> rulcore.Cache("data_cache").mark("Bearing5", failed=False)
        ['simulated/Bearing5']
        >>> rulcore.Cache("data_cache").mark("Bearing4", replaced=True, at=11, failed=False)
        ['simulated/Bearing4-before-11']
        """
        if (failed is None and replaced is None) or (at is not None and not replaced):
            raise RulcoreError("Give `failed` or `replaced`, and `at` only with replaced=True.")
        self._take_from_monitors(name)
        if replaced is not None:
            from rulcore.cache.replacements import end_life, resume_life

            folder = find_folder(self.folder, name)
            name = full_name(end_life(folder, at, failed) if replaced else resume_life(folder))
        if failed is None:
            return [name]
        is_dataset = name in (unquote(path.name) for path in self.folder.glob("[!.]*/"))
        members = (
            [one for one in _named_folders(self.folder).values() if unquote(one.parent.name) == name]
            if is_dataset
            else []
        )
        folders = {full_name(folder): folder for folder in members or [find_folder(self.folder, name)]}
        return write_marks(folders, failed=failed, by_name=not members)

    def _take_from_monitors(self, name: str) -> None:
        """A word on a bearing needs its folder here, though only a monitor may have seen it."""
        for state in () if name in self else monitor_caches(self.folder):
            for origin in folders_called(state, name):
                fold_journals(state)
                theirs = Manifest.read(origin)
                adopt(bearing_folder(self.folder, theirs.facts), origin, theirs)

    def rename(self, name: str, new_name: str) -> str:
        """File a bearing under another name in its data set, which frees the old one, and return the full name.

        Parameters
        ----------
        name, new_name : str

        Examples
        --------
        >>> rulcore.Cache("data_cache").rename("Bearing5", "Pump")
        'simulated/Pump'
        """
        return full_name(rename_bearing(find_folder(self.folder, name), new_name))

    def remove(self, *names: str, groups: Iterable[str] = ()) -> list[str]:
        """Delete bearings with their features and outcomes, and return the full names. Recordings are not touched.

        Parameters
        ----------
        *names : str
            The bearings.
        groups : iterable of str
            Delete only these feature groups of theirs. Without it, the bearings go whole.

        Examples
        --------
        >>> cache = rulcore.Cache("data_cache")
        >>> cache.remove("Bearing5", groups=["ceemdan"])
        ['simulated/Bearing5']
        >>> "ceemdan" in cache["Bearing5"].groups
        False
        """
        folders: dict[Path, None] = {}
        for name in names:  # A wrong name stops it before anything has gone.
            is_extracted = name in self or groups != ()
            folders |= dict.fromkeys(
                [find_folder(self.folder, name)] if is_extracted else find_records(self.folder, name)
            )
        if groups == ():  # A list that came out empty must not cost the bearings.
            remove_bearings(list(folders))
        else:
            _remove_groups(list(folders), [groups] if isinstance(groups, str) else list(groups))
        return list(dict.fromkeys(map(full_name, folders)))


def _named_folders(cache: Path) -> dict[str, Path]:
    named = {full_name(folder): folder for folder in sorted(bearing_folders(cache))}
    return {name: named[name] for name in natsorted(named, key=lambda name: name.split("/"))}


def dataset_folders(cache: Path, dataset: str | None = None) -> list[Path]:
    """The bearings of a data set, or of all, in natural order. There is at least one."""
    if not (folders := _named_folders(cache).values()):
        raise RulcoreError(f"{cache} holds no bearings. Run `rulcore extract DATA`, or name another --cache.")
    if not (members := [folder for folder in folders if dataset in (None, unquote(folder.parent.name))]):
        datasets = dict.fromkeys(unquote(folder.parent.name) for folder in folders)
        raise RulcoreError(f"{cache} holds no data set {dataset!r}. It holds: {', '.join(datasets)}.")
    return members


def find_folder(cache: Path, name: str) -> Path:
    """That of the bearing ``dataset/name``, or of ``name`` where that is unique."""
    if len(matches := folders_called(cache, name)) == 1:
        return matches[0]
    seen = full_name(find_records(cache, name)[0])
    raise RulcoreError(f"Only a monitor has seen {seen}. Run `rulcore extract` on its folder first, with this cache.")


def find_records(cache: Path, name: str) -> list[Path]:
    """Likewise, but with the folders in which monitors keep it. Any that was extracted comes first."""
    matches = folders_called(cache, name)
    wanted = full_name(matches[0]) if matches else name
    matches += [folder for state in monitor_caches(cache) for folder in folders_called(state, wanted)]
    if not (names := dict.fromkeys(map(full_name, matches))):
        monitored = [folder for state in monitor_caches(cache) for folder in bearing_folders(state)]
        held = [*_named_folders(cache).values(), *monitored] or dataset_folders(cache)
        raise RulcoreError(
            f"{cache} holds no bearing {name!r}. It holds: {', '.join(dict.fromkeys(map(full_name, held)))}."
        )
    if len(names) > 1:
        raise RulcoreError(f"Several bearings are called {name!r}. Name one of: {', '.join(names)}.")
    return matches


def _remove_groups(folders: list[Path], groups: list[str]) -> None:
    if not groups:
        raise RulcoreError("No feature group is named. Name one, or leave `groups` out to remove whole bearings.")
    for folder in folders:
        held = summarise(folder)["groups"]
        if lacking := [name for name in groups if name not in held]:
            raise RulcoreError(f"{full_name(folder)} has no group {lacking[0]!r}. It has: {', '.join(held)}.")
    for folder in folders:
        remove_groups(folder, groups)


def _overview(summary: dict[str, Any]) -> list[object]:
    outcome = summary["error"] or summary["outcome"]
    return [*map(summary.get, ("dataset", "name", "condition", "snapshots")), outcome, ", ".join(summary["groups"])]
