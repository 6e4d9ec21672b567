import numpy as np
import pytest

from rulcore.core.bearing import Bearing, FeatureTable
from rulcore.core.facts import Facts


@pytest.fixture(scope="session")
def make_life():
    """Builds the features of a made-up life whose level, and a line at three shaft orders, rise after `onset`."""

    def make(seed, snapshots=90, onset=40, *, speed_rpm=2100.0, resolution=1.0, channels=("x", "y"), gain=1.0):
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
        facts = Facts(
            dataset="made-up", name=f"B{seed}", interval=60, channels=channels, speed_rpm=speed_rpm, failed=True
        )
        groups = {
            "statistics": FeatureTable(statistics),
            "envelope": FeatureTable(spectra, frequencies=dict.fromkeys(spectra, axis)),
            "ceemdan": FeatureTable(modes),
        }
        return Bearing(facts, rows + 1, rows.astype(float), groups)

    return make
