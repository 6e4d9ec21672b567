"""What trains and what is tested."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import itemgetter

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.core.operation import CONDITIONS
from rulcore.prognosis.columns import first_rows, through
from rulcore.prognosis.estimator import LabelledLife
from rulcore.prognosis.memoization import once_per_life

PAPER_START, PAPER_SPLIT, PAPER_END = 2284, 2484, 2538
"""Paper 2 trains on Bearing3_1 from the first of these snapshots to the second, and tests on the rest."""


@dataclass(frozen=True)
class Fold:
    """Lives to train on, and a life to score from its `first_row` on. Some models learn from the `running` too."""

    training: Sequence[LabelledLife]
    test: LabelledLife
    running: Sequence[Bearing] = ()

    def shuffled(self, seed: int) -> "Fold":
        """The control: every bearing's features in random order, under the same ages and labels."""
        training = [_shuffled(life, seed) for life in self.training]
        return replace(self, training=training, test=_shuffled(self.test, seed))


def split_life(bearing: Bearing, train_from: int | None, train_until: int | None) -> Fold:
    """Paper 2's split of one life, labelled 1 at `train_from`. Its proportions stand in for a None."""
    last = int(bearing.snapshots[-1])
    if train_from is None:
        train_from = max(min(round(last * PAPER_START / PAPER_END), (train_until or last - 2) - 2), 1)
    if train_until is None:
        share = (PAPER_SPLIT - PAPER_START) / (PAPER_END - PAPER_START)
        train_until = min(train_from + round(share * (last - train_from)), last - 2)
    first, stop = np.searchsorted(bearing.snapshots, [train_from, train_until + 1]).tolist()
    if train_from < 1 or stop - first < 2 or stop >= len(bearing):
        raise RulcoreError(
            f"Cannot train on snapshots {train_from} to {train_until} of {bearing.facts.full_name}, which has {last}: "
            "at least two must train and one must follow. Change --train-from, --train-until or --bearings."
        )
    minutes_left = bearing.minutes_left
    fraction = (minutes_left / minutes_left[first]).clip(max=1)
    training = LabelledLife(first_rows(bearing, stop), fraction[:stop], minutes_left[:stop], first)
    return Fold([training], LabelledLife(bearing, fraction, minutes_left, stop))


@once_per_life
def _shuffled(life: LabelledLife, seed: int) -> LabelledLife:
    bearing = life.bearing
    order = np.random.default_rng([seed, zlib.crc32(bearing.facts.name.encode())]).permutation(len(bearing))
    groups = {name: through(table, itemgetter(order)) for name, table in bearing.groups.items()}
    logged = bearing.logged and replace(
        bearing.logged, **{key: getattr(bearing.logged, key)[order] for key in CONDITIONS}
    )
    return replace(life, bearing=replace(bearing, groups=groups, logged=logged))
