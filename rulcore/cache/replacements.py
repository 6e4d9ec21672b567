"""The user's word that a bearing has been replaced, or has not."""

import time
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from rulcore.cache.adoption import adopt
from rulcore.cache.housekeeping import monitor_folders, rename_bearing, set_aside
from rulcore.cache.journal import fold_journals
from rulcore.cache.layout import bearing_access, bearing_folder, folder_of, monitor_caches, write_access
from rulcore.cache.ledger import Ledger
from rulcore.cache.lives import cached_lives, settle_lives
from rulcore.cache.manifest import Manifest
from rulcore.core.errors import RulcoreError
from rulcore.core.lives import Replacement, in_force
from rulcore.core.timekeeping import Timekeeping


def end_life(folder: Path, at: Any, failed: bool | None) -> Path:
    """End the life in `folder` before `at`, or else with its last snapshot, and return the folder that keeps it."""
    ledger = Ledger.of(folder)
    for state in monitor_caches(ledger.cache):
        fold_journals(state)
    if any(one.is_pending for one in ledger.read()):
        settle_lives(ledger, ledger.with_described(ledger.read()))
    manifest = Manifest.read(folder)
    stated = None
    if at is not None:
        stated = Replacement.at(at, "The time of a replacement")
        stated = stated.on_clock(Timekeeping(**manifest.timekeeping), manifest.facts.full_name)
        if ended := _ended_at(stated, ledger):
            return ended
    if at is None and (manifest.renamed_from or list(cached_lives(ledger))[-1] != folder):
        _amend(folder, replaced=True)
        return folder
    if at is None and manifest.facts.replaced:
        for own in ledger.with_monitors() if manifest.has_own_files else ():
            with write_access(own.cache, [own.dataset]):
                own.close()
        return folder
    if at is None and manifest.has_own_files:
        return _set_aside_files(folder, manifest)
    if manifest.renamed_from and manifest.facts.replaced:
        raise RulcoreError(f"{manifest.facts.full_name} has been set aside. Mark it as not replaced first.")
    latest = max([manifest, *map(Manifest.read, monitor_folders(folder))], key=lambda one: one.snapshot[-1])
    new = replace(_placed(stated, at, latest), failed=failed, is_marked=True)
    replacements = in_force(ledger.with_described([*ledger.read(), new]), latest.facts, latest.snapshot, latest.time)
    with write_access(ledger.cache, [ledger.dataset]):  # So that the next extraction finishes a cut that is killed.
        ledger.write([replace(one, is_pending=one.moment == new.moment) for one in replacements])
    settle_lives(ledger, replacements)
    return folder_of(ledger.cache, ledger.dataset, next(one.name for one in replacements if one.moment == new.moment))


def _ended_at(new: Replacement, ledger: Ledger) -> Path | None:
    """The life that a replacement has ended just there, so that saying it twice does no harm."""
    for (folder, old), (_, later) in pairwise(cached_lives(ledger).items()):
        if new.is_before(later.snapshot[0], later.time[0]) and not new.is_before(old.snapshot[-1], old.time[-1]):
            return folder
    return None


def _placed(stated: Replacement | None, at: Any, manifest: Manifest) -> Replacement:
    """By the clock where there is one, as snapshots that go by it may be numbered anew."""
    numbers, times, name = manifest.snapshot, manifest.time, manifest.facts.full_name
    new = stated or Replacement(snapshot=int(numbers[-1]) + 1)
    in_force([new], manifest.facts, numbers, times)
    if new.has_come(numbers[0], times[0]) or not new.has_come(
        numbers[-1] + 1, np.nanmax([time.time() + 86_400, *times])
    ):
        span = f"{numbers[0]} to {numbers[-1]}"
        if new.time is not None:
            span = " to ".join(np.datetime_as_string(manifest.operation.time[[0, -1]], "m"))
        raise RulcoreError(
            f"{name} cannot have been replaced at {at}: its snapshots run from {span}. Give a later one's number or "
            "time, or extract up to there first."
        )
    if new.time is None and not np.isnan(times).any():
        return Replacement(time=float(np.append(times, times[-1] + 1e-3)[np.searchsorted(numbers, new.snapshot or 0)]))
    return new


def _set_aside_files(folder: Path, manifest: Manifest) -> Path:
    """A life that is set aside knows its files by their samples, so the logger may even start counting again."""
    for monitored in monitor_folders(folder):  # Else its latest files would pass for the new bearing's.
        adopt(folder, monitored, Manifest.read(monitored))
    adopted = Manifest.read(folder)
    adopted.archived |= ~np.isin(adopted.file, manifest.file)  # They may lack groups, and cannot get them now.
    with bearing_access(folder):
        adopted.write(folder)
    return set_aside(folder)


def resume_life(folder: Path) -> Path:
    """Undo `end_life`, and return the folder that has the life now."""
    ledger, manifest = Ledger.of(folder), Manifest.read(folder)
    name, entries = manifest.facts.full_name, [one for one in ledger.read() if one.name]
    if own := next((one for one in entries if one.name == manifest.facts.name), None):
        if not own.is_marked:
            raise RulcoreError(f"rulcore.toml says that {name} was replaced. Edit it, and extract or import again.")
        settle_lives(ledger, [one for one in entries if one is not own])
        return folder_of(
            ledger.cache, ledger.dataset, [*(one.name for one in entries), ledger.name][entries.index(own) + 1]
        )
    if not manifest.facts.replaced:
        return folder
    if (former := manifest.renamed_from.removeprefix(f"{ledger.dataset}/")) not in ("", manifest.facts.name):
        if bearing_folder(ledger.cache, replace(manifest.facts, name=former)).exists():
            raise RulcoreError(f"{former} has followed {name}. To make one life of them, remove {former} first.")
        folder = rename_bearing(folder, former)
    _amend(folder, replaced=False)
    return folder


def _amend(folder: Path, *, replaced: bool) -> None:
    with bearing_access(folder):
        manifest = Manifest.read(folder)
        replace(manifest, facts=replace(manifest.facts, replaced=replaced)).write(folder)
