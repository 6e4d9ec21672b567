"""Finding the bearings in and below a folder."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from rulcore.core.errors import RulcoreError, UnavailableError
from rulcore.core.notes import logger
from rulcore.recordings.channels.files import is_channel_folder
from rulcore.recordings.datasets.ims import find_ims
from rulcore.recordings.datasets.pronostia import find_pronostia
from rulcore.recordings.datasets.xjtu_sy import find_xjtu_sy
from rulcore.recordings.description import FILE_NAME, Description, checked_options, descriptions_above
from rulcore.recordings.folder import Folder
from rulcore.recordings.formats.files import reading
from rulcore.recordings.names.days import find_days, is_day, is_one_run
from rulcore.recordings.names.parts import channel_folders, snapshot_folders
from rulcore.recordings.own_data import StrayFilesError, find_long_recording, find_own_data
from rulcore.recordings.reader import SUFFIXES
from rulcore.recordings.recording import NoRecordingsError, Options, Recording, natural_order, not_one_series

PUBLIC_DATASETS: tuple[Callable[[Folder], list[Recording]], ...] = (
    find_xjtu_sy,
    find_pronostia,
    find_ims,
)
"""Each gives the recordings that lie directly in a folder, or none if the folder is not of its data set."""

_HIDDEN = (".", "~$", "__MACOSX", "__pycache__", "$RECYCLE.BIN", "System Volume Information", "lost+found")


def discover(
    data: Path | str,
    *,
    sample_rate: float | None = None,
    interval: float | None = None,
    dataset: str | None = None,
    snapshot_samples: int | None = None,
    failed: bool | None = None,
    time_format: str | None = None,
    unreadable: list[str] | None = None,
    earlier: Callable[[Path], Options] = lambda place: Options(),
) -> list[Recording]:
    """Find the bearings in `data`: a data set, a folder above or within one, one bearing, or one long recording.

    The options override both ``rulcore.toml`` and what is known of a public data set. Raises `NoRecordingsError` if
    there is nothing to read yet.

    Parameters
    ----------
    data : path
        A folder, or the file of a long recording.
    sample_rate : float, optional
        In Hz. It must agree with what the files state.
    interval : float, optional
        Seconds between snapshots, needed unless their names hold times.
    dataset : str, optional
        The name to file the bearings under.
    snapshot_samples : int, optional
        Cut a long recording into snapshots this long.
    failed : bool, optional
        Whether the runs ended in failure.
    time_format : str, optional
        How the dates in the names are written, in strptime codes, where they leave that open.
    unreadable : list, optional
        Collects why a bearing has nothing to read yet, so that the others are still returned.
    earlier : callable, optional
        Gives the options with which a bearing's folder, or a long recording, was last extracted.

    Examples
    --------
    >>> Path("rig/pump").mkdir(parents=True)
    >>> for number in (1, 2, 4):
    ...     np.save(f"rig/pump/{number}.npy", np.random.default_rng(number).normal(size=2048))
    >>> (pump,) = discover("rig", sample_rate=25_600, interval=600)
    >>> pump.facts.full_name, [snapshot.age_seconds for snapshot in pump.snapshots]
    ('rig/pump', [0.0, 600.0, 1800.0])
    """
    options = checked_options(
        sample_rate=sample_rate,
        interval=interval,
        dataset=dataset,
        snapshot_samples=snapshot_samples,
        failed=failed,
        time_format=time_format,
    )
    path = Path(data).expanduser()
    search = _Search(options, earlier)
    with reading(path):
        if not path.exists():
            raise RulcoreError(f"{data} does not exist. Give a folder of recordings.")
        path = resolved_root(path)
        if path.is_dir():
            recordings = search.from_root(path)
        else:
            folder = Folder(path.parent, [], descriptions_above(path), options, earlier(path))
            recordings = find_long_recording(folder, path.name)
    if search.unreadable and (unreadable is None or not recordings):
        raise next(iter(search.unreadable.values()))
    if unreadable is not None:
        unreadable += map(str, search.unreadable.values())
    if not recordings:
        raise (
            search.strays[0]
            if search.strays
            else NoRecordingsError(
                f"There are no recordings in {data}. A bearing is a folder with a file per snapshot "
                f"({', '.join(SUFFIXES)}); unpack any archives first."
            )
        )
    for stray in search.strays:
        logger.warning(f"Passed over: {stray}")
    search.refuse_unused_tables()
    _refuse_namesakes(recordings)
    _refuse_garbled_names(recordings)
    return recordings


def resolved_root(path: Path) -> Path:
    """A link keeps its own name, which may be its bearing's."""
    return path.parent.resolve() / path.name if path.is_symlink() else path.resolve()


@dataclass
class _Search:
    options: dict[str, Any]
    earlier: Callable[[Path], Options]
    strays: list[RulcoreError] = field(default_factory=list)
    unreadable: dict[Path, RulcoreError] = field(default_factory=dict)
    described: list[tuple[Description, list[Recording]]] = field(default_factory=list)
    listings: dict[Path, tuple[list[str], list[str]]] = field(default_factory=dict)
    days: dict[Path, bool] = field(default_factory=dict)
    """The day folders met so far, and whether each proved to be part of a longer run."""

    def from_root(self, path: Path) -> list[Recording]:
        """A link stands for its target, unless it is itself a public bearing or part of a described data set."""
        if not path.is_symlink() or (path.parent / FILE_NAME).is_file():
            return self._walk(path, descriptions_above(path), ())
        folder = self._open(path, descriptions_above(path))
        return _find_public(folder) or self._walk(path.resolve(), descriptions_above(path.resolve()), ())

    def _list(self, path: Path) -> tuple[list[str], list[str]]:
        """The files and the folders in a folder."""
        if path not in self.listings:
            files: list[str] = []
            folders: list[str] = []
            with reading(path), os.scandir(path) as entries:
                for entry in entries:
                    if not entry.name.startswith(_HIDDEN):
                        (folders if entry.is_dir() else files).append(entry.name)
            self.listings[path] = files, sorted(folders, key=natural_order)
        return self.listings[path]

    def _open(self, path: Path, above: list[Description]) -> Folder:
        files, _ = self._list(path)
        descriptions = [*above, Description.load(path / FILE_NAME)] if FILE_NAME in files else above
        return Folder(path, files, descriptions, self.options, self.earlier(path))

    def _walk(self, path: Path, above: list[Description], ancestors: tuple[Path, ...]) -> list[Recording]:
        target = path.resolve()
        if any(ancestor.is_relative_to(target) for ancestor in ancestors):
            return []
        folder = self._open(path, above)
        found = _find_public(folder)
        if not found and path.is_symlink():
            found = _find_public(replace(folder, path=target))
        by_day = [] if found else self._across_days(folder)
        joined, parts = ([], set[str]()) if found or by_day or self.days.get(path) else self._across_parts(folder)
        below = (
            by_day
            + joined
            + [
                recording
                for name in self._list(path)[1]
                if name not in parts
                for recording in self._walk(path / name, list(folder.descriptions), (*ancestors, target))
            ]
        )
        if not (found or self.days.get(path)):
            found = self._own(folder, holds_bearings=bool(below))
        found = found + below
        if FILE_NAME in folder.files:
            self.described.append((folder.descriptions[-1], found))
        return found

    def _across_days(self, folder: Folder) -> list[Recording]:
        """The bearings whose files are spread over a folder per day. Today's may still lie in `folder` itself."""
        found = []
        for name, days in find_days(folder.path, lambda path: self._list(path)[1]).items():
            paths = [folder.path / day for day in days]
            if any(path in self.days or self._is_described(path, folder) for path in paths):
                continue
            files = [f"{day}/{file}" for day, path in zip(days, paths, strict=True) for file in self._list(path)[0]]
            if not files or _find_public(replace(folder, path=paths[0], files=self._list(paths[0])[0])):
                continue
            whole = replace(folder, files=files if name else [*files, *folder.files])
            try:
                recordings = self._own(whole, holds_bearings=False, name=name)
            except UnavailableError:
                raise
            except RulcoreError as error:
                if not all(map(is_day, paths)):
                    continue  # Nothing but the times in the names could have shown these folders to be one run.
                raise RulcoreError(
                    f"{error} Folders such as {days[0]} are read as the days of one run. If each is a run of its own, "
                    f"put a {FILE_NAME} in each."
                ) from error
            is_merged = all(map(is_one_run, recordings))
            self.days |= dict.fromkeys(paths, is_merged)
            if is_merged and recordings:
                found += recordings
                self.days[folder.path] = self.days.get(folder.path) or not name
        return found

    def _across_parts(self, folder: Folder) -> tuple[list[Recording], set[str]]:
        """The bearing whose files are spread over a folder per channel or per snapshot, and those folders."""
        path = folder.path
        names = [name for name in self._list(path)[1] if path / name not in self.days]
        parts = channel_folders(path, names, self._list)
        if not parts and (parts := snapshot_folders(path, names, self._list)):
            first = replace(folder, path=path / min(parts), earlier=self.earlier(path / min(parts)))
            if "snapshot_samples" in first.stated(first.path.name):
                return [], set()
        if not parts or any(self._is_described(path / name, folder) for name in parts):
            return [], set()
        whole = replace(folder, files=[f"{name}/{file}" for name, files in parts.items() for file in files])
        return self._own(whole, holds_bearings=False), set(parts)

    def _is_described(self, day: Path, folder: Folder) -> bool:
        """A folder that has facts of its own is a bearing of its own, whatever its name."""
        tables = (description.keys_for(day, "") for description in folder.descriptions)
        named = (is_day(day) or is_channel_folder(day.name)) and any(
            day.name in description.bearings for description in folder.descriptions
        )
        return FILE_NAME in self._list(day)[0] or named or any(tables)

    def _own(self, folder: Folder, holds_bearings: bool, name: str = "") -> list[Recording]:
        """Beside folders of bearings, files are strays unless they make a valid series of snapshots."""
        try:
            found = find_own_data(folder, name)
        except StrayFilesError as stray:
            if not holds_bearings:
                self.strays.append(stray.error)
            return []
        except RulcoreError as error:
            if not (holds_bearings or isinstance(error, NoRecordingsError)):
                raise
            if holds_bearings:
                self.strays.append(error)
            else:
                self.unreadable[folder.path / name] = error
            return []
        return [] if holds_bearings and found and found[0].snapshots[0].file == found[0].snapshots[-1].file else found

    def refuse_unused_tables(self) -> None:
        """A misspelt name would leave a bearing with the facts of the others, unnoticed."""
        for description, recordings in self.described:
            root = description.path.parent
            names = {name for recording in recordings for name in (recording.facts.name, recording.folder.name)}
            for key in description.bearings.keys() - names:
                if not (root / key).exists() and not any(file.stem == key for file in root.iterdir()):
                    raise RulcoreError(
                        f"{description.path} has a table for {key!r}, but there is no such bearing. "
                        f"There are: {', '.join(sorted(names, key=natural_order))}."
                    )


class MonitorSearch(_Search):
    """A search for a monitor, in which a folder that is refused joins the `unreadable` and stops no other."""

    def find(self, root: Path, place: Path) -> list[Recording]:
        """The bearings in and below `place`, as a search from `root` finds them."""
        try:
            found = self.from_root(root) if place == root else self._walk(place, descriptions_above(place), ())
        except RulcoreError as error:
            self.unreadable[place] = error
            return []
        try:
            self.refuse_unused_tables()
        except RulcoreError as error:
            logger.warning(error)  # The bearing of a table may be yet to come.
        return found

    def _walk(self, path: Path, above: list[Description], ancestors: tuple[Path, ...]) -> list[Recording]:
        try:
            found = super()._walk(path, above, ancestors)
            _refuse_garbled_names([one for one in found if one.folder == path])
        except RulcoreError as error:
            self.unreadable[path] = error
            return []
        return found


def _find_public(folder: Folder) -> list[Recording]:
    for find in PUBLIC_DATASETS:
        if found := find(folder):
            return [
                replace(one, relist=partial(_relist_public, folder, one), among=partial(_among_public, folder, one))
                for one in found
            ]
    return []


def _among_public(folder: Folder, recording: Recording, names: Sequence[str]) -> Recording:
    gone = frozenset(name for name in names if not (folder.path / name).exists())
    for part in _find_public(replace(folder, files=names, archived=gone, is_sample=True)):
        if part.reader == recording.reader and part.facts.name == recording.facts.name:
            return part
    raise not_one_series(folder.path, names)


def _relist_public(folder: Folder, recording: Recording, archived: Sequence[str]) -> Recording:
    wanted = {recording.snapshots[0].file, *archived}
    for whole in _find_public(folder.with_archived(archived)):
        if whole.reader == recording.reader and wanted <= {snapshot.file for snapshot in whole.snapshots}:
            return whole
    raise not_one_series(folder.path, archived)


def _refuse_garbled_names(recordings: list[Recording]) -> None:
    for recording in recordings:
        for name in (str(recording.folder), *(snapshot.file for snapshot in recording.snapshots)):
            if not name.isascii() and re.search("[\ud800-\udfff]", name):
                raise RulcoreError(f"The name {str(recording.folder / name)!a} is not UTF-8. Rename it.")


def _refuse_namesakes(recordings: list[Recording]) -> None:
    seen: dict[str, Recording] = {}
    for recording in recordings:
        first = seen.setdefault(recording.facts.full_name, recording)
        if first is not recording:
            raise RulcoreError(
                f"{first.folder} and {recording.folder} would both be {recording.facts.full_name}. Extract them one "
                f"at a time, each with its own --dataset, or put a {FILE_NAME} with another `name` in one of them."
            )
