"""Recognising copies of one run by their values, whatever they are called and wherever they were cut.

Two bearings are copies if a stretch of one's RMS trend recurs in the other's, and that stretch holds too much detail
to recur by chance. That is about ten snapshots at full precision, and more in a rounded table.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from rulcore.core.bearing import Bearing

TOLERANCE = 1e-6
STRETCH_BITS = 100
WHOLE_RUN_BITS = 20
"""Less detail is proof enough when the stretch is all there is of a run."""
STRETCHES = 8
_FEATURES = ("rms", "std", "variance", "peak", "kurtosis", "")  # In order of preference; "" matches any column.


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """What identifies a run: `trends` has a row per channel and a column per snapshot."""

    name: str
    snapshots: np.ndarray
    trends: np.ndarray

    @classmethod
    def of(cls, bearing: Bearing) -> "Fingerprint":
        columns = sorted(bearing.group("statistics").scalars)
        for feature in _FEATURES:
            trends = [np.nan_to_num(bearing[name], posinf=0, neginf=0) for name in columns if name.endswith(feature)]
            if varying := [trend for trend in trends if np.ptp(trend) > 0]:
                break
        chosen = (varying or trends)[: len(bearing.facts.channels)]
        return cls(bearing.facts.full_name, bearing.snapshots, np.array(chosen, float).reshape(-1, len(bearing)))


def same_run(a: Bearing, b: Bearing) -> bool:
    """Whether two bearings are copies of one run: renamed, cut at either end, thinned, rounded, or made a table."""
    return bool(find_copies([Fingerprint.of(a), Fingerprint.of(b)]))


def find_copies(runs: Sequence[Fingerprint]) -> Mapping[tuple[int, int], int]:
    """For each pair (i, j) of copies, both ways round, the number of snapshots by which j outlasts i."""
    numberings = [[run.snapshots for run in runs]]
    if any(np.ptp(run.snapshots) >= len(run.snapshots) for run in runs):  # A copy may have closed up the gaps.
        numberings.append([np.arange(len(run.snapshots)) for run in runs])
    found = {}
    for numbers in numberings:
        library = _Library(runs, numbers)
        for i, run in enumerate(runs):
            for trend in run.trends:
                tolerance = _tolerance(trend)
                for rows in _stretches(trend, tolerance):
                    for j, to_go in library.search(numbers[i][rows], trend[rows], tolerance[rows], skip=i):
                        found[i, j] = to_go - int(run.snapshots[-1] - run.snapshots[rows.start])
    for i, j in _twins(runs):
        found.setdefault((i, j), int(runs[j].snapshots[-1] - runs[i].snapshots[-1]))
    return {(j, i): -overrun for (i, j), overrun in found.items()} | found


def _twins(runs: Sequence[Fingerprint]) -> Iterator[tuple[int, int]]:
    """Copies with too little detail for a stretch: equal throughout, or of one name and equal as far as both go."""
    alike: dict[str | bytes, list[int]] = {}
    for index, run in enumerate(runs):
        alike.setdefault(run.name, []).append(index)
        if np.diff(run.trends).any():
            alike.setdefault(run.trends.astype(np.float32).tobytes(), []).append(index)
    for group in alike.values():
        for i, j in combinations(group, 2):
            shared = min(len(runs[i].snapshots), len(runs[j].snapshots))
            first, second = (runs[index].trends[:, :shared].astype(np.float32) for index in (i, j))
            if np.array_equal(first, second):
                yield i, j


def _tolerance(trend: np.ndarray) -> np.ndarray:
    """How far each value may lie from its copy: more than `TOLERANCE` only if the trend was rounded."""
    size = np.abs(trend)
    step = np.zeros(len(trend))
    leading = 10.0 ** np.floor(np.log10(np.where(size > 0, size, size.max() or 1.0)))
    for unit in (leading.max(), leading):  # Rounded to so many decimals, or to so many significant digits.
        for digits in range(5):
            scaled = size / unit * 10.0**digits
            if np.allclose(scaled, scaled.round(), rtol=2e-7, atol=0):
                step = np.maximum(step, unit / 10.0**digits)
                break
    levels = np.unique(trend)
    if 1 < len(levels) < len(trend) / 2:  # Quantised in steps that are not decimal.
        step = np.maximum(step, np.diff(levels).min())
    return TOLERANCE * size + step / 2 + np.finfo(float).tiny


def _stretches(trend: np.ndarray, tolerance: np.ndarray) -> list[slice]:
    """Stretches from the first snapshot to the last, each just detailed enough to be proof."""
    steps = np.diff(trend, prepend=trend[0])
    surprise = np.minimum(np.abs(steps), np.abs(np.diff(steps, prepend=0)))  # Neither a plateau nor a ramp has any.
    bits = np.cumsum(np.log2(1 + surprise / np.maximum(2 * tolerance, TOLERANCE * surprise)))
    if bits[-1] <= STRETCH_BITS:
        return [slice(0, len(trend))] if bits[-1] >= WHOLE_RUN_BITS else []
    marks = np.linspace(0, bits[-1] - STRETCH_BITS, STRETCHES)
    starts, stops = np.searchsorted(bits, marks, side="right") - 1, np.searchsorted(bits, marks + STRETCH_BITS) + 1
    return [slice(start, stop) for start, stop in zip(starts, stops, strict=True)]


class _Library:
    """All trends on one time line and sorted by value, so that one search serves any number of runs."""

    def __init__(self, runs: Sequence[Fingerprint], numbers: Sequence[np.ndarray]) -> None:
        trends = [(index, run, trend) for index, run in enumerate(runs) for trend in run.trends]
        spacing = 2 * max(int(own[-1]) + 1 for own in numbers)  # No stretch reaches from one trend to the next.
        self.times = np.concatenate([[], *(spacing * k + numbers[index] for k, (index, _, _) in enumerate(trends))])
        self.values = np.concatenate([[], *(trend for _, _, trend in trends)])
        self.owners = np.repeat([index for index, _, _ in trends], [len(trend) for _, _, trend in trends])
        self.to_go = np.concatenate([[], *(run.snapshots[-1] - run.snapshots for _, run, _ in trends)])
        self.order = np.argsort(self.values)
        self.ascending = self.values[self.order]

    def search(self, times: np.ndarray, stretch: np.ndarray, tolerance: np.ndarray, skip: int) -> list[tuple[int, int]]:
        """The other runs that hold this stretch, each with the snapshots it has to go from the stretch's start."""
        low, high = np.searchsorted(self.ascending, [stretch - tolerance, stretch + tolerance])
        anchor, *rest = np.argsort(high - low)  # The rarest values rule out the most.
        rows = self.order[low[anchor] : high[anchor]]
        shifts = self.times[rows[self.owners[rows] != skip]] - times[anchor]
        for point in rest:
            if not len(shifts):
                break
            rows = np.searchsorted(self.times[:-1], shifts + times[point])
            alike = np.abs(self.values[rows] - stretch[point]) <= tolerance[point]
            shifts = shifts[alike & (self.times[rows] == shifts + times[point])]
        return [(int(self.owners[row]), int(self.to_go[row])) for row in np.searchsorted(self.times, shifts + times[0])]
