"""Whether the last snapshots agree on a fault."""

from collections import Counter, deque
from collections.abc import Callable, Iterator

SNAPSHOTS, VOTES = 10, 3
"""One snapshot can name a fault by chance. So it takes this many of the last, or half of them while there are few."""


class FaultTracker:
    """Counts the verdicts of the last snapshots. Each is asked for only when the answer depends on it."""

    def __init__(self) -> None:
        self._recent: deque[str | Callable[[], str]] = deque(maxlen=SNAPSHOTS)
        self._held = ""

    def add(self, verdict: Callable[[], str]) -> None:
        self._recent.append(verdict)

    def settle(self) -> None:
        """Get the verdicts that are still open, which lets go of the rows behind them."""
        deque(self._latest_verdicts(), maxlen=0)

    @property
    def latest(self) -> str:
        """The last snapshot's own verdict."""
        return next(self._latest_verdicts(), "")

    def holds(self) -> bool:
        """Whether a fault is to be watched. Once it is, it stays so until none of the last snapshots names it."""
        self._held = self.named()
        return bool(self._held)

    def named(self) -> str:
        if self._held and (self._held in self._recent or self._held in self._latest_verdicts()):
            return self._held
        if named := [fault for fault in self._latest_verdicts() if fault]:
            fault, votes = Counter(named).most_common(1)[0]
            return fault if votes >= min(VOTES, len(self._recent) / 2) else ""
        return ""

    def _latest_verdicts(self) -> Iterator[str]:
        for place in reversed(range(len(self._recent))):
            if callable(verdict := self._recent[place]):
                self._recent[place] = verdict = verdict()
            yield verdict


class LoudLineTracker:
    """`race` is the one at whose frequency half of the last snapshots have had their loudest line, or ""."""

    def __init__(self) -> None:
        self.race = ""
        self._recent: deque[str] = deque(maxlen=SNAPSHOTS)

    def add(self, race: str) -> None:
        self._recent.append(race)
        if race and self._recent.count(race) >= max(VOTES, len(self._recent) / 2):
            self.race = race
        elif self.race not in self._recent:
            self.race = ""
