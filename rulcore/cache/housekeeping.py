"""Renaming and removing bearings and their groups, which only ever happens on the user's word."""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from urllib.parse import unquote

from rulcore.cache.group_files import GroupFiles
from rulcore.cache.journal import Journal
from rulcore.cache.layout import bearing_access, bearing_folder, escape, folder_of, monitor_caches
from rulcore.cache.ledger import Ledger
from rulcore.cache.manifest import Manifest, read_manifests
from rulcore.core.errors import RulcoreError

_REMOVED = ".removed"


def rename_bearing(folder: Path, name: str, *, replaced: bool = False) -> Path:
    cache, dataset = folder.parent.parent, unquote(folder.parent.name)
    name = name.removeprefix(f"{dataset}/")
    if not name.strip() or "/" in name:
        raise RulcoreError(
            f"{name!r} cannot name a bearing. Give a name without a slash; the data set stays {dataset}."
        )
    target = folder_of(cache, dataset, name)
    with bearing_access(folder):
        if target.exists():
            raise RulcoreError(f"The cache already holds {dataset}/{name}. Choose another name.")
        Journal(folder).fold()
        manifest = Manifest.read_previous(folder) or Manifest.read(folder)
        former, ledger = unquote(folder.name), Ledger.of(folder)
        if ledger.name != former:  # It is an earlier life, which goes on getting its own snapshots.
            ledger.write([replace(one, name=name) if one.name == former else one for one in ledger.read() if one.name])
            for monitored in monitor_folders(folder):
                rename_bearing(monitored, name)
        else:
            for monitored in monitor_folders(folder):
                set_aside(monitored)
            if manifest.has_own_files:
                ledger.close()
            first_name = manifest.renamed_from or f"{dataset}/{former}"
            manifest.renamed_from = "" if first_name == f"{dataset}/{name}" else first_name
        manifest.facts = replace(manifest.facts, name=name, replaced=replaced or manifest.facts.replaced)
        manifest.write(folder)  # First, so that a rename that is cut short can be repeated.
        folder.rename(target)
    return target


def set_aside(folder: Path) -> Path:
    """Rename a bearing that has been replaced to the first free name of the form NAME.1."""
    names = (f"{unquote(folder.name)}.{number}" for number in count(1))
    free = next(name for name in names if not folder.with_name(escape(name)).exists())
    return rename_bearing(folder, free, replaced=True)


def monitor_folders(*folders: Path) -> list[Path]:
    """Where monitors are following these runs of one cache."""
    if not (states := monitor_caches(folders[0].parent.parent) if folders else []):
        return []
    ours = {manifest.run_identity for manifest in map(Manifest.read_either, folders) if manifest} - {None}
    runs = [(state, run) for state in states for run in read_manifests(state) if not run.renamed_from]
    return [bearing_folder(state, run.facts) for state, run in runs if run.run_identity in ours]


def remove_groups(folder: Path, groups: Iterable[str]) -> None:
    with bearing_access(folder):
        manifest = Manifest.read_previous(folder) or Manifest.read(folder)
        removable = [name for name in manifest.keys if name != "statistics"]
        known = ", ".join(removable) or "none"
        for name in (groups := list(dict.fromkeys(groups))):
            if name not in removable:
                raise RulcoreError(f"{manifest.facts.full_name} has no group {name!r} that can go. It has: {known}.")
        for name in groups:
            GroupFiles(folder, manifest, name).delete()
            del manifest.keys[name]
            manifest.choices.pop(name, None)
        manifest.write(folder)


def remove_bearings(folders: Sequence[Path]) -> None:
    """With the last life of a record, its replacements are forgotten too."""
    for folder in [*monitor_folders(*folders), *folders]:
        ledger = Ledger.of(folder)
        with bearing_access(folder):
            discard(folder)
            names = [ledger.name, *(one.name for one in ledger.read() if one.name)]
            if not any(folder.with_name(escape(name)).exists() for name in names):
                ledger.write([])


def discard(folder: Path) -> None:
    """The folder leaves the cache in one step, so that a kill cannot leave its outcome behind for the next run."""
    discarded = folder.parent.parent / _REMOVED / folder.parent.name
    shutil.rmtree(discarded, ignore_errors=True)
    discarded.parent.mkdir(exist_ok=True)
    shutil.move(folder, discarded)
    shutil.rmtree(discarded)
