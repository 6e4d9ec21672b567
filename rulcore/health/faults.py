"""Whether the last snapshots name a fault. Diagnosis is costly, so a snapshot is judged only once it is asked about."""

from collections import Counter, deque
from collections.abc import Iterator

import numpy as np

from rulcore.core.bearing import Bearing

SNAPSHOTS, VOTES = 10, 3
"""One snapshot can name a fault by chance. So it takes this many of the last, or half of them while there are few."""
BLOCK = 256


def can_diagnose(rows: Bearing) -> bool:
    return bool(rows.facts.geometry and "envelope" in rows.groups and rows.groups["envelope"].frequencies)


class FaultTracker:
    def __init__(self) -> None:
        self._recent: deque[int | str] = deque(maxlen=SNAPSHOTS)  # A verdict, or the row that has not been judged yet.
        self._rows: Bearing | None = None
        self._verdicts: dict[int, str] = {}
        self._held = ""

    def add(self, rows: Bearing, row: int) -> None:
        self._rows = rows
        self._recent.append(row)

    def finish(self) -> None:
        """Let go of the rows that were added."""
        self._recent = deque(self._latest_verdicts(), maxlen=SNAPSHOTS)
        self._recent.reverse()
        self._rows, self._verdicts = None, {}

    def holds(self) -> bool:
        """Whether a fault is to be watched. Once it is, it stays so until none of the last snapshots names it."""
        self._held = self.named()
        return bool(self._held)

    def named(self) -> str:
        if self._held:
            judged = (self._verdicts.get(entry) if isinstance(entry, int) else entry for entry in self._recent)
            if self._held in judged or self._held in self._latest_verdicts():
                return self._held
        if named := [fault for fault in self._latest_verdicts() if fault]:
            fault, votes = Counter(named).most_common(1)[0]
            return fault if votes >= min(VOTES, len(self._recent) / 2) else ""
        return ""

    def _latest_verdicts(self) -> Iterator[str]:
        for entry in reversed(self._recent):
            yield self._verdict(entry) if isinstance(entry, int) else entry

    def _verdict(self, row: int) -> str:
        if row not in self._verdicts:
            from rulcore.diagnosis import faults_by_snapshot

            assert self._rows is not None, "rows are judged before they are let go"
            # Healthy rows are cheap in bulk. Beside a fault, few need judging at all.
            is_quiet = self._verdicts.get(row - 1) == "" and not self._held
            block = np.arange(row, min(row + (BLOCK if is_quiet else 1), len(self._rows)))
            self._verdicts.update(
                zip(block.tolist(), faults_by_snapshot(self._rows, block)[block].tolist(), strict=True)
            )
        return self._verdicts[row]
