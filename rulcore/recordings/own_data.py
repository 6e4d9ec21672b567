"""A user's own recordings: a folder of snapshots per bearing, or one long recording to be cut."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from rulcore.core.errors import RulcoreError
from rulcore.core.facts import Facts
from rulcore.recordings.description import FILE_NAME
from rulcore.recordings.folder import Folder, logger
from rulcore.recordings.numbering import DIGITS, count_files, numbered_snapshots, time_in, timed_snapshots
from rulcore.recordings.probe import Probe, channels_and_reader, probe_series
from rulcore.recordings.recording import UNKNOWN_UNITS, NoRecordingsError, Recording, Snapshot, not_one_series
from rulcore.recordings.series import find_series, is_one_series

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


def find_own_data(folder: Folder) -> list[Recording]:
    """The bearing whose snapshots, or whose one long recording, lie directly in a folder."""
    name = folder.path.name
    stated = folder.stated(name)
    files = find_series(folder, stated.get("files"), is_long="snapshot_samples" in stated)
    if not files:
        return []
    is_numbered = bool(DIGITS.search(files[0]))
    is_long = "snapshot_samples" in stated or (len(files) == 1 and not is_numbered)
    try:
        return [(_long_recording if is_long else _series_recording)(folder, name, files, folder.path.parent)]
    except (NoRecordingsError, _MissingFactError) as error:
        is_notes = isinstance(error, NoRecordingsError) and files[0].lower().endswith(".txt")
        if is_notes or ("snapshot_samples" not in stated and (len(files) == 1 or not is_numbered)):
            raise StrayFilesError(error) from error
        raise


def find_long_recording(folder: Folder, file: str) -> list[Recording]:
    """The bearing whose long recording is this file, and which is named after it."""
    return [_long_recording(folder, Path(file).stem, [file], folder.path)]


def _series_recording(
    folder: Folder, name: str, files: list[str], parent: Path, probe: Probe | None = None
) -> Recording:
    stated = folder.stated(name)
    times = sorted((time, file) for file in files if (time := time_in(file))) if time_in(min(files)) else []
    if len(times) == len(files):
        snapshots = timed_snapshots(folder.path, times)
        probe = probe or probe_series(folder.path, [snapshot.file for snapshot in snapshots], None)
        interval, notes = _interval_of_names(folder, snapshots, stated)
        known = _known_facts(folder.path, stated, probe, interval)
    else:
        numbered = count_files(folder.path, files)
        probe = probe or probe_series(folder.path, [file for _, file in numbered], None)
        known = _known_facts(folder.path, stated, probe, folder.earlier.fallback.get("interval"))
        snapshots = numbered_snapshots(folder.path, numbered, known["interval"])
        notes = tuple(_numbering_notes(folder.path, snapshots))

    def relist(archived: Sequence[str]) -> Recording:
        whole = folder.with_archived(archived)
        all_files = [*files, *(whole.archived - folder.archived)]
        if not is_one_series(all_files):
            raise not_one_series(folder.path, archived)
        return _series_recording(whole, name, all_files, parent, probe)

    return replace(_recording(folder, name, parent, known, probe, snapshots), relist=relist, notes=notes)


def _long_recording(folder: Folder, name: str, files: list[str], parent: Path) -> Recording:
    stated = folder.stated(name)
    count, path = stated.get("snapshot_samples"), folder.path / files[0]
    if len(files) > 1:
        raise (NoRecordingsError if path.suffix.lower() == ".txt" else RulcoreError)(
            f"--snapshot-samples cuts one long recording, but {folder.path} holds {len(files)} files. Leave it out if "
            "each is a snapshot. If each is a bearing, extract them one by one, or give each a folder."
        )
    probe = probe_series(folder.path, files, count)
    if not count:
        raise _MissingFactError(
            f"{path} is a single recording. To cut it, give the length of a snapshot with --snapshot-samples N, or as "
            f"snapshot_samples in {FILE_NAME}. Otherwise give a folder with a numbered file per snapshot."
        )
    sample_rate = stated.get("sample_rate", probe.sample_rate)
    known = _known_facts(path, stated, probe, count / (sample_rate or 1))
    pieces, rest = divmod(probe.length, count)
    if rest:
        logger.info(f"The last {rest:,} samples of {path} do not fill a snapshot and are left out.")
    snapshots = [Snapshot(piece + 1, piece * known["interval"], path.name, piece * count) for piece in range(pieces)]
    return _recording(folder, name, parent, known, probe, snapshots)


def _known_facts(place: Path, stated: dict[str, Any], probe: Probe, interval: float | None) -> dict[str, Any]:
    """What the user states, over what the files themselves say. Whatever is still missing is asked for."""
    known = {"sample_rate": probe.sample_rate, "interval": interval} | stated
    if missing := [key for key in _QUESTIONS if not known[key]]:
        raise _MissingFactError(
            f"{place} is not a known data set, so give its {' and its '.join(_QUESTIONS[key] for key in missing)}, "
            f"or put {' and '.join(missing)} in a {FILE_NAME} beside the data."
        )
    return known


def _interval_of_names(
    folder: Folder, snapshots: list[Snapshot], stated: dict[str, Any]
) -> tuple[float, tuple[str, ...]]:
    """From the first few timestamps only, so that it stays as it is while a folder grows."""
    gaps = [later.age_seconds - earlier.age_seconds for earlier, later in pairwise(snapshots[:10])]
    gap = statistics.median_low(gaps) if gaps else stated.get("interval", folder.earlier.fallback.get("interval"))
    if not gap:
        raise NoRecordingsError(
            f"{folder.path} has one snapshot so far. Wait for a second, or give --interval SECONDS."
        )
    if 0.5 <= gap / stated.get("interval", gap) <= 2:
        return gap, ()
    return gap, (
        f"The times in the names in {folder.path} lie {gap:g} seconds apart. They set the ages, not --interval.",
    )


def _numbering_notes(folder: Path, snapshots: list[Snapshot]) -> Iterator[str]:
    if snapshots[0].number > 1:
        yield (
            f"The first file in {folder} is {snapshots[0].file}, so the bearing is taken to be "
            f"{snapshots[0].age_seconds / 60:g} minutes old there. If it was new, number the files from 1."
        )
    if len(snapshots) > 2 and all(later.number - earlier.number > 1 for earlier, later in pairwise(snapshots)):
        yield (
            f"No two files in {folder} have consecutive numbers. The interval counts per number, so "
            f"{snapshots[1].file} is taken to be {snapshots[1].age_seconds - snapshots[0].age_seconds:g} seconds "
            f"after {snapshots[0].file}."
        )


def _recording(
    folder: Folder, name: str, parent: Path, known: dict[str, Any], probe: Probe, snapshots: list[Snapshot]
) -> Recording:
    """The data set is the nearest folder from `parent` up that has a description, or else `parent`."""
    described = [entry.path.parent for entry in folder.descriptions if parent.is_relative_to(entry.path.parent)]
    channels, reader = channels_and_reader(folder.path, probe, known.get("columns"))
    facts = Facts(
        dataset=(described[-1] if described else parent).name or "own",
        name=name,
        interval=known["interval"],
        channels=channels,
        sample_rate=known["sample_rate"],
        units=UNKNOWN_UNITS,
        failed=False,
    )
    return folder.recording(
        facts, snapshots, replace(reader, samples=known.get("snapshot_samples")), outcome_known=False
    )
