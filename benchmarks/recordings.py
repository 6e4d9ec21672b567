"""The real signals that the speed suite runs on."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

SNAPSHOT = 32_768


def find_bearing(data: Path) -> list[Path]:
    """The snapshot files, in order, of the first XJTU-SY bearing at or below `data`. Empty if there is none."""
    for first in sorted(data.rglob("1.csv")):
        files = sorted((path for path in first.parent.glob("*.csv") if path.stem.isdigit()), key=lambda p: int(p.stem))
        if first.parent.resolve().name.startswith("Bearing") and len(files) >= 10:
            return files
    return []


def linked(files: Sequence[Path], root: Path) -> Path:
    """A folder under `root`, named as the first file's bearing is, whose snapshots are links to these files."""
    folder = root / files[0].parent.parent.name / files[0].parent.name
    folder.mkdir(parents=True)
    for number, file in enumerate(files, start=1):
        (folder / f"{number}.csv").symlink_to(file.resolve())
    return folder


def read_horizontal(path: Path) -> np.ndarray:
    return np.loadtxt(path, delimiter=",", skiprows=1, usecols=0)


def headline_signals(files: list[Path]) -> dict[str, np.ndarray]:
    """The start of the first snapshot, and all of it."""
    healthy = read_horizontal(files[0])
    return {f"{length:,}": healthy[:length] for length in (2_048, SNAPSHOT)}


def off_path_signals(files: list[Path]) -> dict[str, np.ndarray]:
    """Other lengths, shapes and types. The longest joins ten snapshots; the shapes hold 8,192 samples."""
    joined = np.concatenate([read_horizontal(path) for path in files[:10]])
    healthy, worn = joined[:8_192], read_horizontal(files[-1])[:8_192]
    deviation = healthy.std()
    impulsive = healthy.copy()
    impulsive[100::237] += 12 * deviation
    impulsive[4_000] = 60 * deviation
    return {f"{length:,}": joined[:length] for length in (500, 2_560, 10_007, 20_480, 327_680)} | {
        "worn": worn,
        "impulsive": impulsive,
        "clipped": worn.clip(-worn.std(), worn.std()),
        "quantised": np.round(2 * healthy / deviation),
        "float32": healthy.astype(np.float32),
        "batch": joined[: 32 * 2_048].reshape(32, 2_048),
    }
