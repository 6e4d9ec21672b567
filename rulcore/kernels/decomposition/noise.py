"""The noise of the ensemble decompositions, and the store that spares CEEMDAN from decomposing it again.

The modes of the noise depend only on the seed, the length and the stop rule, so all signals and threads share them.
"""

import mmap
import os
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rulcore.kernels.decomposition.mode_extraction import StopRule, remove_first_mode
from rulcore.kernels.decomposition.sifting_workspace import Memory
from rulcore.kernels.decomposition.white_noise import white_noise

STORE_BYTES = 300 * 2**20
_HUGE_PAGE = 2**21
_BLOCK_SAMPLES = _HUGE_PAGE // 4
_ENTRY_BYTES = 2**14  # Charged on top of the rows, which also bounds the number of mappings.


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


def _mapped_bytes(block: _Block) -> int:
    """The size of a block's rows, in whole huge pages where little is wasted: they are set up seven times as fast."""
    size = 4 * len(block.trials) * block.noise.length
    waste = -size % _HUGE_PAGE
    only_block = len(block.trials) == block.noise.trials
    return size + waste if waste <= (3 * size if only_block else size // 16) else size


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
                entry = self._entries[block] = _Entry(_ENTRY_BYTES + _mapped_bytes(block))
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
        mapping = mmap.mmap(-1, _mapped_bytes(block), access=mmap.ACCESS_COPY)
        with suppress(AttributeError, OSError):  # Only Linux has huge pages on request, and not every Linux.
            mapping.madvise(mmap.MADV_HUGEPAGE)
        rows = np.ndarray((count, length), np.float32, mapping)
        deviations = np.zeros(count)
        if block.depth:
            remove_first_mode(
                self.get(block._replace(depth=block.depth - 1), memory).rows, rows, deviations, rule, memory
            )
        else:
            for row, trial in enumerate(block.trials):
                rows[row] = white_noise(seed, trial, length)
            deviations[:] = rows.std(axis=1)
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
