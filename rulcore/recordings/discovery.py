"""Finding the bearings in and below a folder."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from rulcore.core.errors import RulcoreError
from rulcore.recordings.datasets.ims import find_ims
from rulcore.recordings.datasets.pronostia import find_pronostia
from rulcore.recordings.datasets.xjtu_sy import find_xjtu_sy
from rulcore.recordings.description import FILE_NAME, Description, checked_options
from rulcore.recordings.folder import Folder, logger
from rulcore.recordings.formats.delimited import reading
from rulcore.recordings.numbering import natural_order
from rulcore.recordings.own_data import StrayFilesError, find_long_recording, find_own_data
from rulcore.recordings.reader import SUFFIXES
from rulcore.recordings.recording import NoRecordingsError, Options, Recording, not_one_series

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
    there is nothing to read yet. That goes for each bearing, unless `unreadable` is there to collect the reasons.
    `earlier` gives the options with which a bearing's folder, or a long recording, was last extracted.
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
        path = path.parent.resolve() / path.name if path.is_symlink() else path.resolve()
        if path.is_dir():
            recordings = search.from_root(path)
        else:
            folder = Folder(path.parent, [], _descriptions_above(path), options, earlier(path))
            recordings = find_long_recording(folder, path.name)
    if search.unreadable and (unreadable is None or not recordings):
        raise search.unreadable[0]
    if unreadable is not None:
        unreadable += map(str, search.unreadable)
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


@dataclass
class _Search:
    options: dict[str, Any]
    earlier: Callable[[Path], Options]
    strays: list[RulcoreError] = field(default_factory=list)
    unreadable: list[RulcoreError] = field(default_factory=list)
    described: list[tuple[Description, list[Recording]]] = field(default_factory=list)

    def from_root(self, path: Path) -> list[Recording]:
        """A link stands for its target, unless it is itself a public bearing or part of a described data set."""
        if not path.is_symlink() or (path.parent / FILE_NAME).is_file():
            return self._walk(path, _descriptions_above(path), ())
        folder, _ = self._open(path, _descriptions_above(path))
        return _find_public(folder) or self._walk(path.resolve(), _descriptions_above(path.resolve()), ())

    def _open(self, path: Path, above: list[Description]) -> tuple[Folder, list[str]]:
        files: list[str] = []
        folders: list[str] = []
        with reading(path), os.scandir(path) as entries:
            for entry in entries:
                if not entry.name.startswith(_HIDDEN):
                    (folders if entry.is_dir() else files).append(entry.name)
        descriptions = [*above, Description.load(path / FILE_NAME)] if FILE_NAME in files else above
        folder = Folder(path, files, descriptions, self.options, self.earlier(path))
        return folder, sorted(folders, key=natural_order)

    def _walk(self, path: Path, above: list[Description], ancestors: tuple[Path, ...]) -> list[Recording]:
        target = path.resolve()
        if any(ancestor.is_relative_to(target) for ancestor in ancestors):
            return []
        folder, subfolders = self._open(path, above)
        found = _find_public(folder)
        if not found and path.is_symlink():
            found = _find_public(replace(folder, path=target))
        below = [
            recording
            for name in subfolders
            for recording in self._walk(path / name, list(folder.descriptions), (*ancestors, target))
        ]
        found = (found or self._own(folder, holds_bearings=bool(below))) + below
        if FILE_NAME in folder.files:
            self.described.append((folder.descriptions[-1], found))
        return found

    def _own(self, folder: Folder, holds_bearings: bool) -> list[Recording]:
        """Beside folders of bearings, files are strays unless they make a sound series of snapshots."""
        try:
            found = find_own_data(folder)
        except StrayFilesError as stray:
            if not holds_bearings:
                self.strays.append(stray.error)
            return []
        except RulcoreError as error:
            if not (holds_bearings or isinstance(error, NoRecordingsError)):
                raise
            (self.strays if holds_bearings else self.unreadable).append(error)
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


def _find_public(folder: Folder) -> list[Recording]:
    for find in PUBLIC_DATASETS:
        if found := find(folder):
            return [replace(one, relist=partial(_relist_public, folder, one)) for one in found]
    return []


def _relist_public(folder: Folder, recording: Recording, archived: Sequence[str]) -> Recording:
    wanted = {recording.snapshots[0].file, *archived}
    for whole in _find_public(folder.with_archived(archived)):
        if whole.reader == recording.reader and wanted <= {snapshot.file for snapshot in whole.snapshots}:
            return whole
    raise not_one_series(folder.path, archived)


def _descriptions_above(path: Path) -> list[Description]:
    files = (folder / FILE_NAME for folder in reversed(path.parents))
    return [Description.load(file) for file in files if file.is_file()]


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
