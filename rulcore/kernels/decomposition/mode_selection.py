"""Measuring the modes of a signal, and choosing those worth keeping."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rulcore.core.errors import RulcoreError
from rulcore.kernels.compilation import kernel
from rulcore.kernels.parallel import spread
from rulcore.kernels.signals import as_rows

RULES = ("correlation-kurtosis", "distance")
_SHARE_OF_BEST = 0.5
_LEAST_CORRELATION = 0.1
_IMPULSIVE_KURTOSIS = 1.0


@dataclass(frozen=True)
class ModeMeasures:
    """Arrays of shape ``(..., modes)``. A mode of zeros, as pads a batch, is not `present` and measures 0."""

    energy: np.ndarray
    """The mean square."""
    kurtosis: np.ndarray
    """Excess kurtosis, with no correction for sample size."""
    correlation: np.ndarray
    """Pearson's, with the signal."""
    distance: np.ndarray
    """The root of the summed squared differences from the signal, over the number of samples."""
    present: np.ndarray

    def select(self, rule: str = RULES[0]) -> np.ndarray:
        """Which modes the rule keeps; see `select_modes`."""
        if rule == "distance":
            distance = np.where(self.present, self.distance, np.inf)
            return self.present & (distance == distance.min(axis=-1, keepdims=True, initial=np.inf))
        if rule not in RULES:
            raise RulcoreError(f"rule must be one of {', '.join(RULES)}, got {rule!r}.")
        best = self.correlation.max(axis=-1, keepdims=True, initial=0)
        impulsive = (self.kurtosis >= _IMPULSIVE_KURTOSIS) & (self.correlation >= _LEAST_CORRELATION)
        return self.present & ((self.correlation >= _SHARE_OF_BEST * best) | impulsive)


def select_modes(x: ArrayLike, imfs: ArrayLike, *, rule: str = RULES[0]) -> np.ndarray:
    """Which modes of a signal are worth keeping: a boolean for each.

    Parameters
    ----------
    x : array of shape (..., n)
        One signal or a batch.
    imfs : array of shape (..., modes, n)
        Its modes.
    rule : str
        "correlation-kurtosis" keeps the modes that correlate with the signal at least half as well as the best, and
        also the impulsive ones (excess kurtosis of 1 or more) that reach a correlation of 0.1. "distance" keeps the one
        mode nearest to the signal.

    Examples
    --------
    >>> fast, faint = np.sin(np.arange(200.0)), 0.1 * np.sin(np.arange(200) / 9)
    >>> rulcore.select_modes(fast + faint, [fast, faint]).tolist()
    [True, False]
    """
    return measure_modes(x, imfs).select(rule)


def measure_modes(x: ArrayLike, imfs: ArrayLike) -> ModeMeasures:
    """Measure each of the modes `imfs`, of shape ``(..., modes, n)``, of the signal `x`, of shape ``(..., n)``."""
    signals, batch_shape = as_rows(x, shortest=1)
    rows, shape = as_rows(imfs, shortest=1)
    if not shape or shape[:-1] != batch_shape or rows.shape[1] != signals.shape[1]:
        raise RulcoreError(f"Modes of shape {np.shape(imfs)} are not those of a signal of shape {np.shape(x)}.")
    modes = rows.reshape(len(signals), shape[-1], signals.shape[1])
    values = np.zeros((*modes.shape[:2], 4))
    spread(lambda part: _measure(signals[part], modes[part], values[part]), len(signals), grain=64)
    energy, kurtosis, correlation, distance = values.reshape(-1, 4).T.reshape(4, *shape)
    return ModeMeasures(energy, kurtosis, correlation, distance, energy > 0)


@kernel(fastmath={"reassoc", "contract"})
def _measure(signals: np.ndarray, modes: np.ndarray, values: np.ndarray) -> None:
    rows, count, length = modes.shape
    for row in range(rows):
        for order in range(count):
            signal, mode = signals[row], modes[row, order]
            level = mean = energy = distance = 0.0
            for sample in range(length):
                level += signal[sample]
                mean += mode[sample]
                energy += mode[sample] ** 2
                distance += (mode[sample] - signal[sample]) ** 2
            if energy == 0:
                continue
            # In units of the mode's RMS, fourth powers neither overflow nor vanish.
            level, mean, scale = level / length, mean / length, np.sqrt(length / energy)
            second = fourth = shared = signal_second = 0.0
            for sample in range(length):
                deviation, signal_deviation = (mode[sample] - mean) * scale, (signal[sample] - level) * scale
                second += deviation**2
                fourth += deviation**4
                shared += deviation * signal_deviation
                signal_second += signal_deviation**2
            values[row, order, 0] = energy / length
            values[row, order, 1] = length * fourth / second**2 - 3 if second else 0.0
            values[row, order, 2] = shared / np.sqrt(second * signal_second) if second and signal_second else 0.0
            values[row, order, 3] = np.sqrt(distance) / length
