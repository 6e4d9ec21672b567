"""The lives that replacements have made of one record, and moving cached snapshots between them."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rulcore.cache.group_files import GroupFiles
from rulcore.cache.housekeeping import discard
from rulcore.cache.journal import Journal
from rulcore.cache.layout import folder_of, write_access
from rulcore.cache.ledger import Ledger
from rulcore.cache.manifest import NO_STAMP, Manifest
from rulcore.cache.marks import read_mark, restore_mark
from rulcore.cache.references import REFERENCE_FILE
from rulcore.core.errors import RulcoreError
from rulcore.core.facts import Facts
from rulcore.core.files import copy_file
from rulcore.core.lives import Life, Replacement, cut_into_lives


def cached_lives(ledger: Ledger, planned: Sequence[Replacement] = ()) -> dict[Path, Manifest]:
    """In order. An interrupted change may have left those that are `planned`."""
    names = [*(one.name for one in (*ledger.read(), *planned) if one.name), ledger.name]
    folders = dict.fromkeys(folder_of(ledger.cache, ledger.dataset, name) for name in names)
    return {folder: manifest for folder in folders if (manifest := Manifest.read_either(folder))}


def with_own_type(facts: Facts, ledger: Ledger) -> Facts:
    """A life that has ended keeps the type that it was cached with, as the one stated now may be its successor's."""
    for own in ledger.with_monitors() if facts.replaced else ():
        if (held := Manifest.read_either(folder_of(own.cache, own.dataset, facts.name))) and held.facts.geometry:
            if held.facts.geometry == facts.geometry:
                break
            logging.getLogger("rulcore").info("%s keeps the geometry that it was cached with.", facts.full_name)
            return _of_type(facts, held.facts)
    return facts


def _of_type(facts: Facts, other: Facts) -> Facts:
    return replace(facts, geometry=other.geometry, load_rating_newtons=other.load_rating_newtons)


def settle_lives(ledger: Ledger, replacements: Sequence[Replacement]) -> None:
    """Cut what the cache and its monitors hold of a record at just these replacements. It can be interrupted."""
    if not (replacements or ledger.path.exists()):
        return
    for own in ledger.with_monitors():
        if not own.is_settled(replacements) and (own is ledger or cached_lives(own)):
            with write_access(own.cache, [own.dataset]):
                for folder in cached_lives(own):
                    Journal(folder).fold()
                if old := cached_lives(own, replacements):
                    _Reassignment(own, old, replacements).carry_out()
                own.write(replacements)


class _Reassignment:
    """`whole` has the rows of all the `old` lives, and `owners` says in which of them each lies."""

    def __init__(self, ledger: Ledger, old: dict[Path, Manifest], replacements: Sequence[Replacement]) -> None:
        self._ledger, self._old, self._folders = ledger, old, list(old)
        first, last = old[self._folders[0]], old[self._folders[-1]]
        rows: dict[str, Any] = {
            name: np.concatenate([one.row_fields[name] for one in old.values()]) for name in last.row_fields
        }
        facts = replace(
            first.facts, name=ledger.name, replaced=False, failed=last.facts.failed and not last.facts.replaced
        )
        whole = replace(last, facts=facts, **rows)
        owners = np.repeat(range(len(old)), [len(one.snapshot) for one in old.values()])
        # After an interruption two lives may hold a row.
        once = np.sort(np.unique(whole.digest ^ whole.snapshot.astype(np.uint64), return_index=True)[1])
        if len(once) < len(owners):
            once = once[np.argsort(whole.snapshot[once], kind="stable")]
        self._whole, self._owners = whole.only(once), owners[once]
        self._lives = cut_into_lives(facts, replacements, self._whole.snapshot, self._whole.time)

    def carry_out(self) -> None:
        """Every life is checked before any changes, and gets its rows before another loses them."""
        new = {folder_of(self._ledger.cache, self._ledger.dataset, life.facts.name): life for life in self._lives}
        manifests = {folder: self._manifest(life) for folder, life in new.items()}
        marks = {folder: self._mark(life) for folder, life in new.items()}
        for folder, life in new.items():
            folder.mkdir(exist_ok=True)
            sources = self._sources(life)
            for source in (source for source in sources if source != folder):
                for group in self._old[source].keys:
                    GroupFiles(source, self._old[source], group).copy_to(folder)
            if sources[0] != folder and (sources[0] / REFERENCE_FILE).exists():
                copy_file(sources[0] / REFERENCE_FILE, folder / REFERENCE_FILE)
        lost = {
            folder: folder in self._old and not np.isin(self._old[folder].snapshot, manifest.snapshot).all()
            for folder, manifest in manifests.items()
        }
        for folder in sorted(new, key=lost.__getitem__):
            restore_mark(folder, marks[folder])
            manifests[folder].write(folder)
        for folder, manifest in manifests.items():
            for group in manifest.keys:
                GroupFiles(folder, manifest, group).compact()
        for folder in self._old.keys() - new.keys():
            discard(folder)

    def _sources(self, life: Life) -> list[Path]:
        """The old lives that hold its rows, from the one with most."""
        owners, counts = np.unique(self._owners[life.rows], return_counts=True)
        return [self._folders[owner] for owner in owners[np.argsort(-counts, kind="stable")]]

    def _ending_alike(self, life: Life) -> Path | None:
        """The old life whose outcome this one has, as they end on one snapshot and its replacement says nothing."""
        last = life.rows.stop - 1
        folder = self._folders[self._owners[last]]
        was_end = self._old[folder].snapshot[-1] == self._whole.snapshot[last]
        return folder if was_end and (life.end is None or life.end.failed is None) else None

    def _mark(self, life: Life) -> str:
        folder = self._folders[self._owners[life.rows.stop - 1]]
        is_unchanged = life.end in self._ledger.read() and self._old[folder].facts.name == life.facts.name
        return read_mark(folder) if is_unchanged or self._ending_alike(life) else ""

    def _manifest(self, life: Life) -> Manifest:
        main, *others = (self._old[folder] for folder in self._sources(life))
        manifest = replace(
            main, facts=_of_type(life.facts, main.facts), **self._whole.only(np.r_[life.rows]).row_fields
        )
        manifest.known_running = life.end is not None and life.end.failed is False
        if folder := self._ending_alike(life):
            manifest.facts = replace(manifest.facts, failed=self._old[folder].facts.failed)
            manifest.known_running = self._old[folder].known_running
        if manifest.snapshot[0] != main.snapshot[0] and not manifest.archived[0]:
            manifest.stamp[0] = NO_STAMP  # So that the next extraction takes it for relative entropy's reference.
        for other in others:
            self._check_merger(manifest, other)
            manifest.keys, manifest.choices = other.keys | manifest.keys, other.choices | manifest.choices
            manifest.serial = np.arange(1, len(manifest.serial) + 1, dtype=np.uint64)
        return manifest

    @staticmethod
    def _check_merger(manifest: Manifest, other: Manifest) -> None:
        moved = np.isin(manifest.digest, other.digest)
        files = (Path(other.source, file) for file in manifest.file[moved] if file)
        are_gone = manifest.archived[moved].any() or not all(file.exists() for file in files)
        unlike = [group for group, key in other.keys.items() if manifest.keys.get(group, key) != key]
        joined = [group for one in (manifest, other) for group in one.keys if one.is_joined(group)]
        cause = ""
        if (np.diff(manifest.snapshot) <= 0).any() or (np.diff(manifest.age_minutes) < 0).any():
            cause = "their numbers or ages do not fit together. Remove both, and extract or import them again"
        elif joined:
            cause = f"joined columns cannot move. Run `rulcore remove BEARING --features {joined[0]}` on both first"
        elif unlike and are_gone:
            cause = (
                f"their {unlike[0]} features would be computed again, and their files are gone. Put those back, or run "
                f"`rulcore remove {other.facts.full_name} --features {unlike[0]}`"
            )
        if cause:
            raise RulcoreError(
                f"Snapshots of {other.facts.full_name} cannot go to {manifest.facts.full_name}: {cause}. Nothing was "
                "changed."
            )
