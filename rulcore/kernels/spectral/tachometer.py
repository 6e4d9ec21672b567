"""The shaft's angle from a tachometer's pulses."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rulcore.core.errors import RulcoreError

FEWEST_TURNS = 4
_HYSTERESIS = 0.15
"""Either side of the middle level, as a share of the pulses' height."""
_JITTER = 0.15
"""The share by which a step between two true pulses may differ from those around it, besides one sample."""
_NEIGHBOURS = 4
_LONGEST_GAP = 8
"""In turns. Over a longer gap, the pulses that were missed cannot be counted."""


def turns_of_pulses(signal: np.ndarray, pulses_per_turn: float) -> tuple[np.ndarray, np.ndarray]:
    """Places in the signal, about one a turn, and the turns made by each."""
    edges = _rising_edges(signal) if len(signal) > 2 * FEWEST_TURNS else np.empty(0)
    if len(edges) >= FEWEST_TURNS:
        steps = np.diff(edges)
        around = sliding_window_view(np.pad(steps, _NEIGHBOURS, "reflect"), 2 * _NEIGHBOURS + 1)
        usual = np.median(np.delete(around, _NEIGHBOURS, axis=1), axis=1)
        is_regular = np.pad(np.abs(steps - usual) <= _JITTER * usual + 1, 1, "edge")
        # A stray or missed pulse costs its neighbours too, and the gap is counted in their steps.
        kept = np.flatnonzero(is_regular[:-1] & is_regular[1:])
        places, usual = edges[kept], np.append(usual, usual[-1])[kept]
        counts = np.rint(np.diff(places) / ((usual[:-1] + usual[1:]) / 2)).clip(1)
        is_gradual = np.abs(np.diff(np.log2(usual))) < 0.6  # No shaft doubles its speed at once, but a pick-up may.
        run = longest_run(is_gradual & (counts <= _LONGEST_GAP * max(pulses_per_turn, 1)))
        places, pulses = places[run.start : run.stop + 1], np.append(0, np.cumsum(counts[run]))
        if 2 * len(kept) > len(edges) and pulses[-1] + 1 >= FEWEST_TURNS * math.ceil(pulses_per_turn):
            # Means over a turn even out the teeth's spacing and the pulses' rounding to whole samples.
            _, starts, sizes = np.unique(pulses // math.ceil(pulses_per_turn), return_index=True, return_counts=True)
            return np.add.reduceat(places, starts) / sizes, np.add.reduceat(pulses, starts) / sizes / pulses_per_turn
    raise RulcoreError(
        f"The tachometer signal has no regular pulses for {FEWEST_TURNS} turns or more ({len(edges):,} pulses in all, "
        f"taken as {pulses_per_turn:g} a turn). Check the channel and the pulses per turn."
    )


def _rising_edges(signal: np.ndarray) -> np.ndarray:
    """Where the signal passes its middle level on each way from low to high, to a fraction of a sample."""
    # The extremes of each fifth, so that a spike or two cannot set the levels.
    low, high = np.median([(part.min(), part.max()) for part in np.array_split(signal, 5)], axis=0)
    if low == high:
        return np.empty(0)
    level = (signal - (low + high) / 2) / (high - low)
    clear = np.flatnonzero(np.abs(level) > _HYSTERESIS)
    is_high = level[clear] > 0
    rises = np.flatnonzero(is_high[1:] & ~is_high[:-1])
    before = np.flatnonzero((level[:-1] <= 0) & (level[1:] > 0))
    crossings = before + level[before] / (level[before] - level[before + 1])
    # Noise crosses several times on a slow flank.
    first, last = np.searchsorted(before, clear[rises]), np.searchsorted(before, clear[rises + 1]) - 1
    return (crossings[first] + crossings[last]) / 2


def longest_run(mask: np.ndarray) -> slice:
    """The longest stretch that is true throughout."""
    breaks = np.flatnonzero(~np.pad(mask, 1))
    longest = np.diff(breaks).argmax()
    return slice(breaks[longest], breaks[longest + 1] - 1)
