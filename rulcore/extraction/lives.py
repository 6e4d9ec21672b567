"""A recording for each bearing that has run in one place."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from rulcore.cache.ledger import Ledger
from rulcore.cache.lives import cached_lives, settle_lives, with_own_type
from rulcore.core.errors import RulcoreError
from rulcore.core.lives import cut_into_lives, in_force
from rulcore.recordings.recording import Recording, not_one_series


def lives_of(recording: Recording, cache: Path) -> list[Recording]:
    """Those of the lives that have files at hand, in order. The cache and its monitors are cut likewise."""
    ledger = Ledger(cache, recording.facts.dataset, recording.facts.name)
    if not (recording.replacements or ledger.path.exists()):
        return [recording]
    stated = ledger.with_described(recording.replacements)
    known = {file for one in ledger.with_monitors() for life in cached_lives(one).values() for file in life.file}
    whole, gone = recording, sorted(known - recording.files)
    if gone and recording.relist:  # Snapshots that go by time are numbered from the first there ever was.
        with suppress(RulcoreError):  # The extraction will take it for another run.
            whole = recording.relist(gone)
    replacements = in_force(stated, recording.facts, *_numbers_and_times(whole))
    settle_lives(ledger, replacements)

    def cut(whole: Recording, files: set[str]) -> list[Recording]:
        lives: list[Recording] = []
        for facts, rows, end in cut_into_lives(recording.facts, replacements, *_numbers_and_times(whole)):
            if snapshots := [one for one in whole.snapshots[rows] if one.file in files]:
                ahead = tuple(one for one in stated if not one.is_before(snapshots[0].number, snapshots[0].time))
                life = whole.as_part(facts=with_own_type(facts, ledger), replacements=ahead)
                life = replace(life, snapshots=snapshots, relist=whole.relist and relister(facts.name))
                if end:
                    life = replace(life, outcome_known=end.failed is not None, known_running=end.failed is False)
                lives.append(replace(life, notes=() if lives else life.notes))
        return lives

    def relister(name: str) -> Callable[[Sequence[str]], Recording]:
        def relist(archived: Sequence[str]) -> Recording:
            assert recording.relist
            earlier = [] if whole is recording else gone
            for life in cut(recording.relist([*earlier, *archived]), recording.files.union(archived)):
                if life.facts.name == name:
                    return life
            raise not_one_series(recording.folder, archived)

        return relist

    return cut(whole, recording.files)


def _numbers_and_times(recording: Recording) -> tuple[np.ndarray, np.ndarray]:
    snapshots = recording.snapshots
    return np.array([one.number for one in snapshots]), np.array([one.time for one in snapshots], float)
