"""The features of a made-up life, for networks to learn from without any extraction."""

from functools import partial

import numpy as np

from rulcore.core.bearing import Bearing, FeatureTable
from rulcore.core.facts import Facts


def made_up_life(
    seed: int,
    snapshots: int = 90,
    onset: int = 40,
    *,
    speed_rpm: float | None = 2100.0,
    resolution: float = 1.0,
    channels: tuple[str, ...] = ("x", "y"),
    gain: float = 1.0,
) -> Bearing:
    """Its level, and a line at three shaft orders, rise after `onset`."""
    rng = np.random.default_rng(seed)
    rows = np.arange(snapshots)
    damage = np.where(rows >= onset, 1 + 2 * (rows - onset) / max(snapshots - onset, 1), 0)
    axis = np.arange(0, 900, resolution)
    statistics, spectra, modes = {}, {}, {}
    for channel in channels:
        statistics[f"{channel}_rms"] = gain * np.exp(damage + 0.02 * rng.normal(size=snapshots))
        statistics[f"{channel}_kurtosis"] = damage + 0.05 * rng.normal(size=snapshots)
        modes[f"{channel}_mode1_energy"] = gain * np.exp(2 * damage + 0.1 * rng.normal(size=snapshots))
        spectrum = rng.uniform(0.9, 1.1, (snapshots, len(axis)))
        spectrum[:, round(3 * (speed_rpm or 2100) / 60 / resolution)] *= np.exp(2 * damage)
        spectra[f"{channel}_envelope"] = (gain * spectrum).astype(np.float32)
    facts = Facts(dataset="made-up", name=f"B{seed}", interval=60, channels=channels, speed_rpm=speed_rpm, failed=True)
    table = partial(FeatureTable, settings={"version": 1})  # As if extracted, or each unread column would be noted.
    groups = {
        "statistics": table(statistics),
        "envelope": table(spectra, frequencies=dict.fromkeys(spectra, axis)),
        "ceemdan": table(modes),
    }
    return Bearing(facts, rows + 1, rows.astype(float), groups)
