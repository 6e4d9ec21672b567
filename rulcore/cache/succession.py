"""Whether what a source holds now is the run that the cache holds under that name.

The cache is a record: it may hold snapshots of which nothing else is left. So whatever cannot be shown to be the same
run is refused.
"""

import shlex
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rulcore.cache.layout import CACHE_FORMAT, MANIFEST_FILE
from rulcore.cache.manifest import UNREAD, Manifest
from rulcore.cache.marks import is_marked_failed, mend_mark
from rulcore.core.errors import RulcoreError
from rulcore.core.hdf5 import DamagedFileError

LONGEST_PAUSE = 3.0
"""In units of the run's longest step so far. After more than this, new files alone may be a new bearing's."""


class OtherRunError(RulcoreError):
    """The source holds, or may hold, another run than the cached one. `reason` says why it seems so."""

    reason = ""


@dataclass(frozen=True)
class Succession:
    """`new` is to follow `old` in `folder`. `old_rows` gives each new row's place in `old`, or -1.

    `same_run` is the user's word that they are one run, and `states_outcome` whether this call says how it ended.
    With `first_is_final`, other values in the first snapshot are no correction.
    """

    folder: Path
    old: Manifest
    new: Manifest
    old_rows: np.ndarray
    same_run: bool = False
    states_outcome: bool = False
    first_is_final: bool = False

    @property
    def comparable(self) -> np.ndarray:
        """The new rows that are at hand and were read before."""
        return np.flatnonzero((self.old_rows >= 0) & ~self.new.archived & (self.old.digest[self.old_rows] != UNREAD))

    def check(self, changed: np.ndarray) -> None:
        """Raise `OtherRunError` unless it is one run, and carry its history over.

        `changed` marks the `comparable` rows that differ now.
        """
        old, new = self.old, self.new
        mend_mark(self.folder)
        marked = is_marked_failed(self.folder, old)
        if not self.same_run and (old.digest != UNREAD).any():
            # Where a replacement says when the life ended, snapshots from before that may still come.
            has_ended = (old.facts.failed if marked is None else marked) and not new.facts.replaced
            if doubt := self._doubt(changed, failed=has_ended):
                raise other_run(old, new.source, doubt)
            if (marked or self.first_is_final) and changed[:1].any():
                raise other_run(old, new.source, "its first snapshot has other values")
            if marked and self.old_rows[-1] < 0 and not (new.facts.failed or self.states_outcome):
                raise other_run(old, new.source, "it was marked as failed, yet later snapshots have come")
        fresh = old.serial.max() + np.cumsum(self.old_rows < 0).astype(np.uint64)
        new.serial = np.where(self.old_rows < 0, fresh, old.serial[self.old_rows])
        new.first_replaced = not self.same_run and (old.first_replaced or bool(changed[:1].any()))

    def _doubt(self, changed: np.ndarray, *, failed: bool) -> str | None:
        old, new = self.old, self.new
        # A logger that starts again overwrites from the first file on. Changes elsewhere are corrections.
        starts_anew = len(changed) > 1 and changed[1] and (changed[0] or old.first_replaced)
        if starts_anew or 2 * changed.sum() > len(changed):
            return "the values differ"
        if new.source != old.source:
            lacks_end = len(old.snapshot) - 1 not in self.old_rows[~new.archived] and not old.archived[-1]
            is_copy = bool(old.source) and Path(old.source).exists()
            differs = (self.old_rows < 0).any() or (new.archived & ~old.archived[self.old_rows]).any()
            if not len(changed) or lacks_end or (is_copy and differs):
                return "they do not have the same snapshots"
        if len(changed):
            has_grown = self.old_rows[-1] < 0
            is_late = failed and has_grown and not self._follows_on()
            return "it has failed, and the later snapshots come after a long pause" if is_late else None
        if failed:
            return "it has failed, and they have no snapshot in common"
        is_sequel = self.old_rows[-1] < 0 and (np.diff(self.old_rows < 0).sum() == 1) and self._follows_on()
        return None if is_sequel else "they have no snapshot in common, and one does not follow the other"

    def _follows_on(self) -> bool:
        """Whether the first snapshot after the cached ones comes in good time."""
        ages, last = self.new.age_minutes, np.flatnonzero(self.old_rows >= 0)[-1]
        longest_step = np.diff(ages[: last + 1]).max(initial=self.new.facts.interval / 60)
        return bool(ages[last + 1] - ages[last] <= LONGEST_PAUSE * longest_step)


def check_orphans(folder: Path, new: Manifest) -> None:
    """With its manifest lost, a bearing is rebuilt only from a source that has as much as its statistics."""
    try:
        with CACHE_FORMAT.reading(folder / "statistics.h5") as file:
            digests = file["digest"][()]
    except (FileNotFoundError, DamagedFileError):
        return
    if len(digests) > len(new.digest) or not np.isin(new.digest, digests).any():
        raise RulcoreError(
            f"{folder / MANIFEST_FILE} is damaged or gone, and the features beside it are not just those of "
            f"{new.source or 'these arrays'}. Restore it from a backup, or move that folder out of the cache."
        )


def check_same_kind(old: Manifest, source: str, *, is_table: bool) -> None:
    if is_table == bool(old.reading):
        raise other_run(old, source, "only one of them is a table", may_be_one=False)


def other_run(old: Manifest, source: str, reason: str, *, may_be_one: bool = True) -> OtherRunError:
    name, origin = shlex.quote(old.facts.full_name), old.source or "arrays"
    newcomer = f"what is {'there now' if source == old.source else f'in {source}'}" if source else "these arrays"
    error = OtherRunError(
        f"The cache holds another {old.facts.full_name}, with {len(old.snapshot)} snapshots from {origin}, than "
        f"{newcomer}: {reason}. Nothing was changed. To keep both, run `rulcore rename {name} NEW_NAME` first"
        f"{'' if source == old.source else ', or give the new run another --dataset'}. To replace it, clear away "
        f"what is left of it and run `rulcore remove {name}` first."
        + (" If they are one run, add --same-run." if may_be_one else "")
    )
    error.reason = reason
    return error


def loss_of_archived(old: Manifest, count: int, cause: str, remedy: str) -> RulcoreError:
    return RulcoreError(
        f"{cause}, and the {count} snapshots of {old.facts.full_name} that are no longer in {old.source} cannot be "
        f"computed again. Nothing was changed. Put them back, or {remedy}."
    )
