"""A seeded simulator of run-to-failure vibration: fault impacts that ring a resonance and grow after a known onset."""

from dataclasses import dataclass

import numpy as np
import scipy.fft

from rulcore.core.errors import RulcoreError
from rulcore.core.facts import Facts, Geometry
from rulcore.core.fault_frequencies import FaultFrequencies, fault_frequencies
from rulcore.kernels.signals import check_integer, check_positive

DATASET = "simulated"
GEOMETRY = Geometry(balls=8, ball_diameter_mm=7.92, pitch_diameter_mm=34.55)
CHANNEL_GAINS = {"horizontal": 1.0, "vertical": 0.7}
"""How much of the impacts each sensor feels."""
HEALTHY_RMS = 0.5
SHAFT_HARMONICS = (0.3, 0.15, 0.08)
"""Amplitudes, relative to the noise's RMS."""
GROWTH = 10.0
"""The impacts at the last snapshot, relative to those at the onset."""
JITTER = 0.005
"""The spread of the time between impacts, relative to its mean."""
DAMPING_RATIO = 0.05
MOST_VALUES = 2**27
"""Per channel, which makes 1 GB in all."""


@dataclass(frozen=True)
class SimulatedBearing:
    """`snapshots` has shape ``(N, channels, n)``, in g. `onset` is the first with impacts, counting from 1."""

    snapshots: np.ndarray
    facts: Facts
    onset: int | None
    fault: str | None


def simulate_bearing(
    *,
    name: str = "Bearing1",
    snapshots: int = 60,
    samples: int = 16384,
    onset: int | None = None,
    fault: str | None = "outer_race",
    severity: float = 10.0,
    slip: float = 0.005,
    sample_rate: float = 25600.0,
    interval: float = 60.0,
    speed_rpm: float = 2100.0,
    geometry: Geometry = GEOMETRY,
    seed: int = 0,
) -> SimulatedBearing:
    """Simulate one life of noise and shaft harmonics, with a fault's impacts that grow from an onset.

    The result's `snapshots` and `facts` are what `extract_arrays` takes.

    Parameters
    ----------
    name : str
        The bearing's name, in the data set "simulated".
    snapshots, samples : int
        The length of the life, and of each snapshot.
    onset : int, optional
        The first snapshot with impacts, counting from 1. By default they start after 60% of the life.
    fault : str or None
        "outer_race", "inner_race", "ball", "cage", or None for a bearing that stays healthy and is still running.
    severity : float
        The impacts' RMS at the last snapshot over the noise's. They start at a tenth of that.
    slip : float
        The share by which the cage and the balls lag pure rolling, up to 0.2.
    sample_rate, interval, speed_rpm, geometry
        As in `Facts`.
    seed : int
        The same seed gives the same life.

    Examples
    --------
    >>> rulcore.simulate_bearing(snapshots=20, samples=2048, fault="inner_race").snapshots.shape
    (20, 2, 2048)
    """
    samples = check_integer("samples", samples, 64, MOST_VALUES)
    snapshots = check_integer("snapshots", snapshots, 1, MOST_VALUES // samples)
    onset = check_integer("onset", int(0.6 * snapshots) + 1 if onset is None else onset, 1, snapshots)
    severity, sample_rate = check_positive("severity", severity), check_positive("sample_rate", sample_rate)
    if not 0 <= slip <= 0.2:
        raise RulcoreError(f"slip must be from 0 to 0.2, got {slip!r}.")
    rates = _with_slip(fault_frequencies(geometry, speed_rpm), slip)
    if fault is not None and fault not in rates.impact_rates:
        raise RulcoreError(f"fault must be None or one of {', '.join(rates.impact_rates)}, got {fault!r}.")
    if rates.bpfi > sample_rate / 2:
        raise RulcoreError(f"sample_rate must be above twice BPFI, {2 * rates.bpfi:.0f} Hz, got {sample_rate:g}.")
    facts = Facts(
        dataset=DATASET,
        name=name,
        interval=check_positive("interval", interval),
        channels=tuple(CHANNEL_GAINS),
        sample_rate=sample_rate,
        speed_rpm=speed_rpm,
        geometry=geometry,
        failed=fault is not None,
    )

    random = np.random.default_rng(check_integer("seed", seed, 0, 2**63))
    level = HEALTHY_RMS * random.uniform(0.9, 1.1)
    resonance = _resonance(samples, random.uniform(0.1, 0.2))
    shaft = _shaft_harmonics(rates.shaft * np.arange(samples) / sample_rate, random)
    gains = np.array(list(CHANNEL_GAINS.values()))[:, None]
    strengths = np.geomspace(severity, severity / GROWTH, snapshots - onset + 1)[::-1]

    signals = random.standard_normal((snapshots, len(gains), samples), dtype=np.float32)
    signals += shaft
    if fault is not None:
        for signal, strength in zip(signals[onset - 1 :], strengths, strict=True):
            impacts = _impacts(fault, rates, samples, sample_rate, random)
            ringing = scipy.fft.irfft(scipy.fft.rfft(impacts) * resonance, samples)
            signal += gains * ringing * (strength / (ringing.std() or 1))
    signals *= level
    return SimulatedBearing(signals, facts, onset if fault else None, fault)


def _with_slip(rates: FaultFrequencies, slip: float) -> FaultFrequencies:
    """A lagging cage passes the outer race less often and the inner race more often."""
    kept = 1 - slip
    return FaultFrequencies(
        rates.shaft, rates.bpfo * kept, rates.bpfi + rates.bpfo * slip, rates.bsf * kept, rates.ftf * kept
    )


def _resonance(samples: int, cycles_per_sample: float) -> np.ndarray:
    """The frequency response of one damped mode of the housing."""
    ratio = scipy.fft.rfftfreq(samples) / cycles_per_sample
    return ratio / (ratio + 1j * (ratio**2 - 1) / (2 * DAMPING_RATIO))


def _shaft_harmonics(turns: np.ndarray, random: np.random.Generator) -> np.ndarray:
    phases = random.random((len(SHAFT_HARMONICS), len(CHANNEL_GAINS), 1))
    orders = np.arange(1, len(SHAFT_HARMONICS) + 1)[:, None, None]
    return np.tensordot(SHAFT_HARMONICS, np.sin(2 * np.pi * (orders * turns + phases)), axes=1)


def _impacts(
    fault: str, rates: FaultFrequencies, samples: int, sample_rate: float, random: np.random.Generator
) -> np.ndarray:
    """One snapshot's train of impulses. A defect that moves through the load zone strikes harder inside it."""
    rate = rates.impact_rates[fault]
    count = int(1.1 * rate * samples / sample_rate) + 2
    times = (np.cumsum(random.normal(1, JITTER, count)) - random.random()) / rate
    heights = random.uniform(0.8, 1.2, count)
    if fault in ("inner_race", "ball"):
        carrier = rates.shaft if fault == "inner_race" else rates.ftf
        heights *= 1 + 0.7 * np.cos(2 * np.pi * (carrier * times + random.random()))
    if fault == "ball":
        heights[::2] *= 0.7  # Blows on the inner race reach the sensor through the ball.
    positions = np.rint(times * sample_rate).astype(np.intp)
    inside = (positions >= 0) & (positions < samples)
    return np.bincount(positions[inside], heights[inside], minlength=samples)
