"""A user's own recordings: a folder of snapshots per bearing, or one long recording to be cut."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from rulcore.core.errors import RulcoreError
from rulcore.core.facts import Facts
from rulcore.core.notes import logger
from rulcore.recordings.channels.files import Channels
from rulcore.recordings.channels.probe import Contents
from rulcore.recordings.description import FILE_NAME
from rulcore.recordings.folder import Folder
from rulcore.recordings.names.numbering import DIGITS
from rulcore.recordings.names.series import find_series, is_one_series
from rulcore.recordings.names.timeline import lay_out
from rulcore.recordings.recording import NoRecordingsError, Recording, Snapshot, not_one_series

_QUESTIONS = {
    "sample_rate": "sample rate (--sample-rate HZ)",
    "interval": "interval between snapshots (--interval SECONDS)",
}


class _MissingFactError(RulcoreError):
    pass


class StrayFilesError(Exception):
    """The files are more likely notes or results than a recording, so `error` matters only if there is nothing else."""

    def __init__(self, error: RulcoreError) -> None:
        self.error = error


def find_own_data(folder: Folder, name: str = "") -> list[Recording]:
    """The bearing whose snapshots, or whose one long recording, are a folder's files. By default it has its name."""
    name, parent = (name, folder.path) if name else (folder.path.name, folder.path.parent)
    stated = folder.stated(name)
    is_cut = "snapshot_samples" in stated
    files = find_series(folder, stated.get("files"), is_long=is_cut)
    if not files:
        return []
    channels = Channels.of(folder.path, files)
    if channels.labels and (strays := [file for file in files if file not in channels]):
        logger.warning(f"Passed over: files that name none of the channels, such as {folder.path / min(strays)}.")
        files = [file for file in files if file in channels]
    is_alone = set(files) <= set(channels.files_of(files[0]))
    is_long = is_cut or (is_alone and not DIGITS.search(channels.without_label(files[0])))
    try:
        return [(_long_recording if is_long else _series_recording)(folder, name, parent, files, channels)]
    except (NoRecordingsError, _MissingFactError) as error:
        is_notes = isinstance(error, NoRecordingsError) and files[0].lower().endswith(".txt")
        if is_notes or (not is_cut and (is_alone or not DIGITS.search(Path(files[0]).name))):
            raise StrayFilesError(error) from error
        raise


def find_long_recording(folder: Folder, file: str) -> list[Recording]:
    """The bearing whose long recording is this file, and which is named after it."""
    return [_long_recording(folder, Path(file).stem, folder.path, [file], Channels())]


def _series_recording(
    folder: Folder, name: str, parent: Path, files: list[str], channels: Channels, contents: Contents | None = None
) -> Recording:
    stated, present = folder.stated(name), set(files)
    firsts = list({channels.files_of(file)[0] for file in files}) if channels.labels else files
    timeline = lay_out(folder.path, sorted(firsts), stated, folder.earlier.fallback.get("interval"))
    snapshots = timeline.snapshots
    if channels.labels:
        snapshots = [_with_channels(snapshot, channels, present) for snapshot in snapshots]
    if contents is None:
        in_order = [file for one in snapshots for file in (one.file, *one.other_files) if file in present]
        contents = channels.read_as(folder.path, in_order, stated, folder.earlier.fallback.get("sample_rate"))
    if timeline.is_timed and not timeline.interval:
        raise NoRecordingsError(
            f"{folder.path} has one snapshot so far. Wait for a second, or give --interval SECONDS."
        )
    facts = _facts(folder, folder.path, name, parent, contents, timeline.interval)

    def relist(archived: Sequence[str]) -> Recording:
        gone = [file for file in dict.fromkeys(archived) if file not in present]
        if not (is_one_series([files[0], *gone]) and all(file in channels for file in gone)):
            raise not_one_series(folder.path, gone)
        return _series_recording(folder.with_archived(gone), name, parent, files + gone, channels, contents)

    def among(names: Sequence[str]) -> Recording:
        part = replace(folder, files=names, archived=frozenset(), is_sample=True)
        own = [file for file in find_series(part, stated.get("files"), is_long=False) if file in channels]
        return _series_recording(part, name, parent, own, channels, contents)

    recording = folder.recording(facts, snapshots, contents.reader, outcome_known=False, has_offset=timeline.has_offset)
    return replace(recording, relist=relist, among=among, notes=timeline.notes)


def _with_channels(snapshot: Snapshot, channels: Channels, present: set[str]) -> Snapshot:
    """A snapshot goes by the first of its files that is there. The others are listed even if they are missing."""
    files = channels.files_of(snapshot.file)
    first = next(file for file in files if file in present)
    others = tuple(file for file in files if file != first)
    return Snapshot(snapshot.number, snapshot.age_seconds, first, snapshot.start, snapshot.time, others)


def _long_recording(folder: Folder, name: str, parent: Path, files: list[str], channels: Channels) -> Recording:
    stated = folder.stated(name)
    first, *others = channels.files_of(files[0])
    count, path = stated.get("snapshot_samples"), folder.path / first
    if not set(files) <= {first, *others}:
        raise (NoRecordingsError if path.suffix.lower() == ".txt" else RulcoreError)(
            f"--snapshot-samples cuts one long recording, but {folder.path} holds {len(files)} files. Leave it out if "
            "each is a snapshot. If each is a bearing, extract them one by one, or give each a folder."
        )
    contents = channels.read_as(folder.path, files, stated, folder.earlier.fallback.get("sample_rate"))
    if not count:
        raise _MissingFactError(
            f"{path} is a single recording. To cut it, give the length of a snapshot with --snapshot-samples N, or as "
            f"snapshot_samples in {FILE_NAME}. Otherwise give a folder with a numbered file per snapshot."
        )
    facts = _facts(folder, path, name, parent, contents, stated.get("interval", count / (contents.sample_rate or 1)))
    pieces, rest = divmod(contents.length, count)
    if rest:
        logger.info(f"The last {rest:,} samples of {path} do not fill a snapshot and are left out.")
    snapshots = [
        Snapshot(piece + 1, piece * facts.interval, first, piece * count, other_files=tuple(others))
        for piece in range(pieces)
    ]
    return folder.recording(facts, snapshots, contents.reader, outcome_known=False)


def _facts(folder: Folder, place: Path, name: str, parent: Path, contents: Contents, interval: float | None) -> Facts:
    """What is missing is asked for. The data set is the nearest described folder from `parent` up, or else `parent`."""
    known: dict[str, Any] = {"sample_rate": contents.sample_rate, "interval": interval}
    if missing := [key for key in _QUESTIONS if not known[key]]:
        raise _MissingFactError(
            f"{place} is not a known data set, so give its {' and its '.join(_QUESTIONS[key] for key in missing)}, "
            f"or put {' and '.join(missing)} in a {FILE_NAME} beside the data."
        )
    described = [entry.path.parent for entry in folder.descriptions if parent.is_relative_to(entry.path.parent)]
    dataset = (described[-1] if described else parent).name or "own"
    return Facts(dataset=dataset, name=name, channels=contents.channels, units=contents.units, failed=False, **known)
