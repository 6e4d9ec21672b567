"""One row of the speed suite."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass


class SelfTimed(ABC):
    """A call that runs in another process, whose time this one cannot see."""

    @abstractmethod
    def seconds(self, repeats: int) -> float:
        """The mean processor time of so many calls."""


@dataclass(frozen=True)
class Case:
    """Our call and the fastest peer's, on the same input at equal settings.

    `error` gives our distance from the reference, which must not pass `tolerance`. `peer_scale` multiplies the peer's
    time where it runs a known share of the work, and `rows` divides both times where a call holds a batch.
    """

    kernel: str
    setting: str
    ours: Callable[[], object]
    peer_name: str
    peer: Callable[[], object]
    error: Callable[[], float]
    tolerance: float
    floor: float
    goal: float | None = None
    peer_scale: float = 1.0
    rows: int = 1
