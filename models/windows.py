"""Running a network over a life's trailing windows, in blocks."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from rulcore.prognosis.windows import pad, windows


class Blockwise:
    """Apply a costly causal function to a life in blocks of one shape, and remember each block's result.

    `compute` maps ``history + block`` rows to `block` rows. One shape means one compilation for lives of any length,
    and results that a later snapshot cannot change even by rounding. A life that grows costs only its last block.
    `memory` is the number of rows that are remembered.
    """

    def __init__(
        self, compute: Callable[[np.ndarray], np.ndarray], *, history: int, block: int, memory: int = 1 << 16
    ) -> None:
        self.history, self.block = history, block

        @lru_cache(maxsize=memory // block)
        def remembered(content: bytes) -> np.ndarray:
            return compute(np.frombuffer(content, np.float32).reshape(history + block, -1))

        self._remembered = remembered

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        padded = pad(rows.astype(np.float32, copy=False), self.history, -len(rows) % self.block)
        blocks = windows(padded, self.history + self.block, self.block)
        return np.concatenate([self._remembered(block.tobytes()) for block in blocks])[: len(rows)]
