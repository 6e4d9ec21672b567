"""Diagnosing one recording, with no cache."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.fft import prev_fast_len

from rulcore.core.errors import RulcoreError
from rulcore.core.facts import FaultOrders, Geometry
from rulcore.core.fault_frequencies import fault_frequencies
from rulcore.diagnosis.judgement import at_speed, judge, stated_speed
from rulcore.diagnosis.lines import Spectrum
from rulcore.diagnosis.verdict import Diagnosis
from rulcore.kernels.signals import as_rows, check_positive
from rulcore.kernels.spectral.modulation import BPFI_MULTIPLE, ModulationGrid, lines_up_to, modulation_spectrum
from rulcore.kernels.spectral.order_tracking import resample_by_angle

MOST_CHANNELS = 64
_MANY_SEGMENTS = 16


def diagnose_signal(
    x: ArrayLike,
    sample_rate: float,
    *,
    speed_rpm: ArrayLike | None = None,
    geometry: Geometry | FaultOrders,
    tachometer: ArrayLike | None = None,
    pulses_per_turn: int = 1,
    channels: Sequence[str] | None = None,
) -> Diagnosis:
    """Name a bearing's fault from one recording of it.

    Parameters
    ----------
    x : array of shape (n,) or (channels, n)
        The vibration, in any unit.
    sample_rate : float
        In Hz.
    speed_rpm : float, (low, high), or array of shape (n,)
        The shaft's speed to within 4%, a range to search, or the speed at each sample.
    geometry : Geometry or FaultOrders
    tachometer : array of shape (n,), optional
        Pulses from the shaft, `pulses_per_turn` of them in a turn. They stand in for `speed_rpm`, and let it change.
    pulses_per_turn : int
    channels : sequence of str, optional
        What the evidence calls the rows of `x`.

    Examples
    --------
    >>> run = rulcore.simulate_bearing(snapshots=1, samples=25_600, fault="inner_race")
    >>> rulcore.diagnose_signal(run.snapshots[0], 25_600, speed_rpm=2100, geometry=run.facts.geometry).fault
    'inner_race'
    """
    sample_rate, orders = check_positive("sample_rate", sample_rate), fault_frequencies(geometry, 60)
    if np.ndim(x) > 2 or (np.ndim(x) == 2 and np.shape(x)[0] > MOST_CHANNELS):
        raise RulcoreError(
            f"x must have shape (n,) or (channels, n), with up to {MOST_CHANNELS} channels, got {np.shape(x)}."
        )
    rows = as_rows(x, shortest=64)[0]
    names = channels or [f"channel{number}" for number in range(1, len(rows) + 1)]
    if len(set(names)) != len(rows):
        raise RulcoreError(f"channels must give each of the {len(rows)} rows of x a name of its own, got {channels!r}.")
    if tachometer is None and (speed_rpm is None or np.size(speed_rpm) <= 2):
        speed = stated_speed(speed_rpm)
    else:  # The resampled signal is that of a shaft which kept its mean speed.
        given = None if tachometer is not None else speed_rpm
        turned = resample_by_angle(
            rows, sample_rate, tachometer=tachometer, pulses_per_turn=pulses_per_turn, speed_rpm=given
        )
        rows, sample_rate = turned.samples, 1 / float(np.diff(turned.seconds).mean())
        speed = stated_speed(60 * sample_rate / turned.samples_per_turn)
        if tachometer is not None and speed_rpm is not None:
            _check_pulses(60 * speed.hertz, float(np.mean(np.asarray(speed_rpm))), pulses_per_turn)

    grid = _grid(sample_rate, rows.shape[1], orders.bpfi, speed.hertz)
    rows = rows[:, : grid.length]
    found = {
        name: modulation_spectrum(((row - row.mean()) / np.ptp(row)).astype(np.float32), grid)
        for name, row in zip(names, rows, strict=True)
        if np.ptp(row)
    }
    if not found:
        return Diagnosis(frequencies=at_speed(orders, speed.hertz), speed=speed)
    return judge(Spectrum(grid.frequencies, found, grid.bands, grid.segments), speed, orders)


def _grid(sample_rate: float, length: int, bpfi_order: float, shaft_hz: float) -> ModulationGrid:
    """A long recording gives up its last percent or so, which makes its transforms two or three times as fast."""
    top_hz = BPFI_MULTIPLE * bpfi_order * shaft_hz
    segments = ModulationGrid.at_speed(sample_rate, length, lines_up_to(top_hz, sample_rate, length), shaft_hz).segments
    if segments > _MANY_SEGMENTS:
        length = segments * prev_fast_len(length // segments)
    return ModulationGrid(sample_rate, length, lines_up_to(top_hz, sample_rate, length), segments)


def _check_pulses(measured_rpm: float, stated_rpm: float, pulses_per_turn: int) -> None:
    if not 1 / 1.5 < stated_rpm / measured_rpm < 1.5:
        raise RulcoreError(
            f"At {pulses_per_turn} pulses per turn the tachometer gives {measured_rpm:.0f} rpm, but the stated speed "
            f"is {stated_rpm:.0f}. Give the right number of pulses per turn."
        )
