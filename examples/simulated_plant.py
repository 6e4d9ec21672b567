"""Writes `plant/`: four days of hourly recordings of three simulated pumps, up to now.

python examples/simulated_plant.py
"""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

import rulcore

HOURS = 96
GEOMETRY = rulcore.Geometry(balls=9, ball_diameter_mm=7.94, pitch_diameter_mm=39.04)
PUMPS = {"pump_a": None, "pump_b": "outer_race", "pump_c": None}

Path("plant").mkdir()
for seed, (name, fault) in enumerate(PUMPS.items()):
    run = rulcore.simulate_bearing(
        snapshots=HOURS,
        samples=12_000,
        sample_rate=12_000,
        speed_rpm=1480,
        geometry=GEOMETRY,
        fault=fault,
        severity=2,
        seed=seed,
    )
    Path("plant", name).mkdir()
    for hours_ago, samples in zip(range(HOURS - 1, -1, -1), run.snapshots, strict=True):
        time = datetime.now(UTC) - timedelta(hours=hours_ago)
        path = Path("plant", name, f"{time:%Y-%m-%d_%H-00}.csv")
        np.savetxt(path, samples.T, fmt="%.4f", delimiter=",", header="horizontal,vertical", comments="")
