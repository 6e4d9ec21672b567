"""Computed order tracking: resampling a signal to even steps of the shaft's angle."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from rulcore.core.errors import RulcoreError
from rulcore.kernels.compilation import kernel
from rulcore.kernels.signals import as_rows, check_positive
from rulcore.kernels.spectral.tachometer import FEWEST_TURNS, longest_run, turns_of_pulses

SPEED_RANGE = 8
"""What is slower than the top speed by more than this is left out, which bounds the length of the result."""
_TAPS, _PHASES = 32, 2048


@dataclass(frozen=True)
class AngleSignal:
    """`samples` of shape ``(..., m)``, `samples_per_turn` to a turn, and at each its time in `seconds` and speed."""

    samples: np.ndarray
    samples_per_turn: int
    seconds: np.ndarray
    speed_rpm: np.ndarray


def resample_by_angle(
    x: ArrayLike,
    sample_rate: float,
    *,
    tachometer: ArrayLike | None = None,
    pulses_per_turn: float = 1,
    speed_rpm: ArrayLike | None = None,
) -> AngleSignal:
    """Resample a signal to even steps of the shaft's angle, so that its lines stay sharp while the speed changes.

    With `samples_per_turn` for its sample rate, a spectrum of the result is in orders of the shaft. No step is longer
    than one of `x`, so nothing aliases. The result is the longest stretch in which the angle is known and the shaft
    turns at an eighth of its top speed or more.

    Parameters
    ----------
    x : array of shape (..., n)
        All finite.
    sample_rate : float
        In Hz.
    tachometer : array, optional
        Pulses of any shape and sign. Stray and missed ones are mended. Like `speed_rpm`, it must last as long as `x`,
        and may have another sample rate.
    pulses_per_turn : float
        Of the tachometer.
    speed_rpm : array, optional
        The shaft's speed over time, in place of a tachometer.

    Examples
    --------
    >>> t = np.arange(20_000) / 10_000
    >>> turns = 10 * t + 5 * t**2
    >>> run_up = rulcore.resample_by_angle(np.sin(2 * np.pi * 7 * turns), 10_000, tachometer=turns % 1 < 0.1)
    >>> orders = np.fft.rfftfreq(run_up.samples.size, 1 / run_up.samples_per_turn)
    >>> float(orders[np.abs(np.fft.rfft(run_up.samples)).argmax()].round(2))
    7.0
    """
    sample_rate = check_positive("sample_rate", sample_rate)
    rows, batch_shape = as_rows(x, shortest=_TAPS)
    n = rows.shape[1]
    places, turns = _shaft_turns(n / sample_rate, tachometer, pulses_per_turn, speed_rpm)
    places *= sample_rate
    speeds, first, last = np.diff(turns) / np.diff(places), _TAPS // 2, n - _TAPS // 2 - 1
    run = longest_run((speeds >= speeds.max() / SPEED_RANGE) & (places[:-1] >= first) & (places[1:] <= last))
    places, turns = places[run.start : run.stop + 1], turns[run.start : run.stop + 1]
    if len(turns) < FEWEST_TURNS:
        raise RulcoreError(f"The shaft makes under {FEWEST_TURNS} turns near its top speed. Check its speed signal.")

    # Cubic pieces with these slopes follow a steady acceleration exactly.
    speeds = speeds[run]
    slopes = np.gradient(turns, places, edge_order=2)
    slopes = slopes.clip(0, 2 * np.minimum(np.append(speeds, np.inf), np.append(np.inf, speeds)))  # Never backwards.
    samples_per_turn = math.ceil(1 / max(min(slopes.min(), speeds.min()), speeds.min() / 2))
    wanted = turns[0] + np.arange(max(int(turns[-1] - turns[0] + 1e-6), 1) * samples_per_turn) / samples_per_turn
    at = _places_of(wanted, places, turns, slopes).clip(first, last)
    samples = _interpolate(rows, at, _sinc_table())
    speed = 60 * sample_rate * np.interp(at, places, slopes)
    return AngleSignal(samples.reshape(*batch_shape, len(at)), samples_per_turn, at / sample_rate, speed)


def _shaft_turns(
    seconds: float, tachometer: ArrayLike | None, pulses_per_turn: float, speed_rpm: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray]:
    """Times within a recording of so many `seconds`, about one a turn, and the turns made by each."""
    given = [signal for signal in (tachometer, speed_rpm) if signal is not None]
    if len(given) != 1:
        raise RulcoreError("Give the shaft's angle either as a tachometer signal or as speed_rpm, and not as both.")
    rows, batch_shape = as_rows(given[0], shortest=1)
    if len(rows) != 1:
        raise RulcoreError(f"The shaft's signal must be a single channel, got {math.prod(batch_shape)}.")
    step = seconds / rows.shape[1]
    if tachometer is not None:
        places, turns = turns_of_pulses(rows[0], check_positive("pulses_per_turn", pulses_per_turn))
        return places * step, turns
    made = np.append(0, np.cumsum(np.abs(rows[0]))) * (step / 60)
    if not FEWEST_TURNS <= made[-1] <= 2**22:
        raise RulcoreError(f"At speed_rpm the shaft makes {made[-1]:.3g} turns in the recording. Is it in rpm?")
    turns = np.arange(0.5, made[-1])
    return np.interp(turns, made, np.arange(len(made)) * step), turns


@kernel
def _places_of(wanted: np.ndarray, places: np.ndarray, turns: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """Where the cubic Hermite curve through `turns` reaches each of the rising `wanted` ones, by Newton's method."""
    found, piece = np.empty(len(wanted)), 0
    for index, angle in enumerate(wanted):
        while piece < len(turns) - 2 and angle >= turns[piece + 1]:
            piece += 1
        width, rise = places[piece + 1] - places[piece], turns[piece + 1] - turns[piece]
        first, last = slopes[piece] * width / rise, slopes[piece + 1] * width / rise
        square, cube = 3 - 2 * first - last, first + last - 2
        share = goal = (angle - turns[piece]) / rise
        for _ in range(3):
            miss = share * (first + share * (square + share * cube)) - goal
            share -= miss / max(first + share * (2 * square + 3 * share * cube), 0.25)
        found[index] = places[piece] + share * width
    return found


@cache
def _sinc_table() -> np.ndarray:
    """A row of weights for each fraction of a sample: a sinc under a Kaiser window, flat to 85% of the band."""
    distances = np.arange(1 - _TAPS // 2, _TAPS // 2 + 1) - np.linspace(0, 1, _PHASES + 1)[:, None]
    weights = np.sinc(distances) * np.i0(7 * np.sqrt(1 - (2 * distances / _TAPS) ** 2))
    return weights / weights.sum(axis=1, keepdims=True)


@kernel(fastmath={"reassoc", "contract"})
def _interpolate(rows: np.ndarray, places: np.ndarray, table: np.ndarray) -> np.ndarray:
    values = np.empty((len(rows), len(places)))
    for row in range(len(rows)):
        for index, place in enumerate(places):
            whole = int(place)
            near, weights = rows[row, whole + 1 - _TAPS // 2 :], table[int((place - whole) * _PHASES + 0.5)]
            total = 0.0
            for tap in range(_TAPS):
                total += near[tap] * weights[tap]
            values[row, index] = total
    return values
