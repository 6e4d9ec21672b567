"""The noise of the ensemble decompositions, and the store that spares CEEMDAN from decomposing it again.

The modes of the noise depend only on the seed, the length and the stop rule, so all signals and threads share them.
"""

import mmap
import os
import threading
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rulcore.kernels.decomposition.mode_extraction import StopRule, remove_first_mode
from rulcore.kernels.decomposition.sifting_workspace import Memory

STORE_BYTES = 300 * 2**20
_BLOCK_SAMPLES = 2**18
_ENTRY_BYTES = 2**14  # Charged on top of the rows, which also bounds the number of mappings.


def white_noise(seed: int, trial: int, length: int) -> np.ndarray:
    """The noise of one trial, which counts from 0."""
    return np.random.default_rng([seed, trial]).standard_normal(length, np.float32)


class Noise(NamedTuple):
    """All that the noise of an ensemble, and its modes, depend on."""

    seed: int
    trials: int
    length: int
    rule: StopRule


class _Block(NamedTuple):
    """The noise of some trials, less its first `depth` modes."""

    noise: Noise
    trials: range
    depth: int


class _Residues(NamedTuple):
    """A block's rows, and the standard deviation of the mode that each lost last (of the row itself at depth 0)."""

    rows: np.ndarray
    deviations: np.ndarray


@dataclass
class _Entry:
    size: int
    lock: threading.Lock = field(default_factory=threading.Lock)
    residues: _Residues | None = None


class NoiseStore:
    """Keeps the most recently used blocks. A dropped block is computed again, from the one above it if that is kept."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        """Forget everything."""
        self._lock = threading.Lock()
        self._entries: OrderedDict[_Block, _Entry] = OrderedDict()
        self.size = 0

    def get(self, block: _Block, memory: Memory) -> _Residues:
        """The block's residues. One thread computes them, sifting in its `memory`, while any others wait."""
        with self._lock:
            entry = self._entries.get(block)
            if entry is None:
                entry = self._entries[block] = _Entry(_ENTRY_BYTES + 4 * len(block.trials) * block.noise.length)
                self.size += entry.size
            self._entries.move_to_end(block)
            while self.size > STORE_BYTES:
                self.size -= self._entries.popitem(last=False)[1].size
        with entry.lock:
            if entry.residues is None:
                entry.residues = self._compute(block, memory)
            return entry.residues

    def _compute(self, block: _Block, memory: Memory) -> _Residues:
        count, (seed, _, length, rule) = len(block.trials), block.noise
        # Mapped memory goes back to the system when dropped, where each thread's heap would hold on to its share.
        rows = np.ndarray((count, length), np.float32, mmap.mmap(-1, 4 * count * length, access=mmap.ACCESS_COPY))
        deviations = np.zeros(count)
        if block.depth:
            remove_first_mode(
                self.get(block._replace(depth=block.depth - 1), memory).rows, rows, deviations, rule, memory
            )
        else:
            for row, trial in enumerate(block.trials):
                rows[row] = white_noise(seed, trial, length)
                deviations[row] = rows[row].std()
        return _Residues(rows, deviations)


STORE = NoiseStore()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=STORE.clear)  # Another thread may have held a lock at the fork.


def noise_modes(noise: Noise, part: slice, order: int, memory: Memory) -> Iterator[tuple[np.ndarray, ...]]:
    """Mode `order` of the noise of `part` of the trials, a few trials at a time: (before, after, standard deviations).

    The mode is ``before - after``, and has a deviation of 0 if that noise has run out of modes. At order 0, `before`
    and `after` are both the white noise.
    """
    step = max(_BLOCK_SAMPLES // noise.length, 1)
    for start in range(part.start // step * step, part.stop, step):
        members = range(start, min(start + step, noise.trials))
        before = STORE.get(_Block(noise, members, max(order - 1, 0)), memory)
        after = STORE.get(_Block(noise, members, order), memory)
        rows = slice(max(part.start - start, 0), part.stop - start)
        yield before.rows[rows], after.rows[rows], after.deviations[rows]
