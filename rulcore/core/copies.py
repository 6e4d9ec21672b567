"""Recognising copies of one run by their values, whatever they are called and wherever they were cut.

Two bearings are copies if a stretch of one's RMS trend recurs in the other's, and that stretch holds too much detail
to recur by chance. That is about ten snapshots at full precision, and more in a rounded table. The ratios of successive
values are searched too, since a change of units leaves those as they are.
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
STRETCHES, RATIO_STRETCHES = 8, 3
RARE = 30
"""A stretch is looked for at wider spacings only if most of its values occur at most this often in all runs."""
_FEATURES = ("rms", "std", "variance", "peak", "kurtosis", "")  # In order of preference; "" matches any column.


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """What identifies a run: `trends` has a row per channel and a column per snapshot."""

    name: str
    snapshots: np.ndarray
    trends: np.ndarray

    @classmethod
    def of(cls, bearing: Bearing) -> "Fingerprint":
        # A copy in an older cache, or in other units, may lack the velocity.
        columns = sorted(bearing.group("statistics").scalars)
        columns = [name for name in columns if bearing.feature_of(name) != "velocity_rms"] or columns
        for feature in _FEATURES:
            trends = [np.nan_to_num(bearing[name], posinf=0, neginf=0) for name in columns if name.endswith(feature)]
            if varying := [trend for trend in trends if np.ptp(trend) > 0]:
                break
        chosen = (varying or trends)[: len(bearing.facts.channels)]
        return cls(bearing.facts.full_name, bearing.snapshots, np.array(chosen, float).reshape(-1, len(bearing)))


@dataclass(frozen=True)
class _Trend:
    """The values of one channel of the run numbered `owner`, and how far each may lie from its copy."""

    owner: int
    values: np.ndarray
    tolerance: np.ndarray
    bits: np.ndarray
    """The detail up to each row."""
    fewest_bits: float = WHOLE_RUN_BITS

    @classmethod
    def of(cls, owner: int, values: np.ndarray) -> "_Trend":
        tolerance, steps = _tolerance(values), np.diff(values, prepend=values[0])
        surprise = np.minimum(np.abs(steps), np.abs(np.diff(steps, prepend=0)))  # Neither a plateau nor a ramp has any.
        bits = np.log2(1 + surprise / np.maximum(2 * tolerance, TOLERANCE * surprise))
        return cls(owner, values, tolerance, np.cumsum(bits))

    def stretches(self, count: int) -> list[slice]:
        """Stretches from the first snapshot to the last, each just detailed enough to be proof."""
        bits = self.bits
        if bits[-1] <= STRETCH_BITS:
            return [slice(0, len(bits))] if bits[-1] >= self.fewest_bits else []
        marks = np.linspace(0, bits[-1] - STRETCH_BITS, count)
        starts, stops = np.searchsorted(bits, marks, side="right") - 1, np.searchsorted(bits, marks + STRETCH_BITS) + 1
        return [slice(start, stop) for start, stop in zip(starts, stops, strict=True)]

    def ratios(self) -> "_Trend":
        """Each value over the next, in logarithms. The last has no next, so it matches anything."""
        size = np.maximum(np.abs(self.values), self.tolerance)
        doubt = 2 * self.tolerance / size  # Both copies may have been rounded, each in its own units.
        ratios, tolerance = np.append(np.diff(np.log(size)), 0), np.append(doubt[:-1] + doubt[1:], np.inf)
        # Smooth curves can be multiples of each other by design, so only a turn beyond all doubt is detail.
        turns = np.append(False, ratios[:-1] * ratios[1:] < 0) * np.abs(np.diff(ratios, prepend=0))
        bits = np.log2(np.maximum(turns / (4 * tolerance), 1))
        return _Trend(self.owner, ratios, tolerance, np.cumsum(bits), STRETCH_BITS)


def find_copies(runs: Sequence[Fingerprint]) -> Mapping[tuple[int, int], int]:
    """For each pair (i, j) of copies, both ways round, the number of snapshots by which j outlasts i."""
    numberings = [[run.snapshots for run in runs]]
    if any(np.ptp(run.snapshots) >= len(run.snapshots) for run in runs):  # A copy may have closed up the gaps.
        numberings.append([np.arange(len(run.snapshots)) for run in runs])
    values = [_Trend.of(index, trend) for index, run in enumerate(runs) for trend in run.trends]
    found = {}
    for trends, count in (([trend.ratios() for trend in values], RATIO_STRETCHES), (values, STRETCHES)):
        for numbers in numberings:
            library = _Library(trends, runs, numbers)
            for trend in trends:
                i, snapshots = trend.owner, runs[trend.owner].snapshots
                for rows in trend.stretches(count):
                    for j, to_go, stride in library.search(trend, rows, numbers[i][rows]):
                        own = snapshots if stride == 1 else stride * numbers[i]
                        found[i, j] = to_go - int(own[-1] - own[rows.start])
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
            if (np.abs(scaled - scaled.round()) <= 2e-7 * scaled).all():
                step = np.maximum(step, unit / 10.0**digits)
                break
    levels = np.unique(trend)
    if 1 < len(levels) < len(trend) / 2:  # Quantised in steps that are not decimal.
        step = np.maximum(step, np.diff(levels).min())
    return TOLERANCE * size + step / 2 + np.finfo(float).tiny


class _Library:
    """All trends on one time line and sorted by value, so that one search serves any number of runs."""

    def __init__(self, trends: Sequence[_Trend], runs: Sequence[Fingerprint], numbers: Sequence[np.ndarray]) -> None:
        owners = [trend.owner for trend in trends]
        self.spacing = 2 * max(int(own[-1]) + 1 for own in numbers)  # No stretch reaches from one trend to the next.
        self.times = np.concatenate([[], *(self.spacing * k + numbers[owner] for k, owner in enumerate(owners))])
        self.values = np.concatenate([[], *(trend.values for trend in trends)])
        self.owners = np.repeat(owners, [len(trend.values) for trend in trends])
        self.to_go = np.concatenate([[], *(runs[owner].snapshots[-1] - runs[owner].snapshots for owner in owners)])
        self.order = np.argsort(self.values)
        self.ascending = self.values[self.order]

    def search(self, trend: _Trend, part: slice, times: np.ndarray) -> list[tuple[int, int, int]]:
        """The other runs that hold this stretch of a trend, at its own spacing or a multiple of that.

        Each comes with the snapshots that it has to go from the stretch's start, and that multiple.
        """
        stretch, tolerance = trend.values[part], trend.tolerance[part]
        low, high = np.searchsorted(self.ascending, [stretch - tolerance, stretch + tolerance])
        anchor, *rest = np.argsort(high - low)  # The rarest values rule out the most.
        if high[anchor] - low[anchor] < 2:
            return []
        rows = self.order[low[anchor] : high[anchor]]
        places = self.times[rows[self.owners[rows] != trend.owner]]
        strides = np.ones(len(places))
        if trend.bits[-1] > STRETCH_BITS and (high - low)[rest[len(rest) // 2]] <= RARE:
            seconds = self.times[self.order[low[rest[0]] : high[rest[0]]], None]
            quotients = (seconds - places) / (times[rest[0]] - times[anchor])
            fits = (quotients >= 1) & (quotients % 1 == 0) & (seconds // self.spacing == places // self.spacing)
            places, strides = places[np.nonzero(fits)[1]], quotients[fits]
        shifts = places - strides * times[anchor]
        for point in rest:
            if not len(shifts):
                break
            expected = shifts + strides * times[point]
            rows = np.searchsorted(self.times[:-1], expected)
            alike = (np.abs(self.values[rows] - stretch[point]) <= tolerance[point]) & (self.times[rows] == expected)
            shifts, strides = shifts[alike], strides[alike]
        starts = zip(np.searchsorted(self.times, shifts + strides * times[0]), strides, strict=True)
        return [(int(self.owners[row]), int(self.to_go[row]), int(stride)) for row, stride in starts]
