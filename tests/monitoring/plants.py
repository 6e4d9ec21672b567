"""Writing the files of a plant, and extracting them for comparison."""

import numpy as np

import rulcore
from rulcore.health import GROUPS_READ


def save(path, samples):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.save(path.with_name(".writing.npy"), samples)
    path.with_name(".writing.npy").rename(path)


def add(folder, numbers, seed=0):
    for number in numbers:
        save(folder / f"{number}.npy", np.random.default_rng([seed, number]).normal(size=(2, 512)))


def names(readings):
    return [(one["bearing"].removeprefix("plant/"), one["snapshot"]) for one in readings]


def extracted(plant):
    rulcore.extract(plant, cache=plant.parent / "batch", features=GROUPS_READ, progress=False)
    return rulcore.Cache(plant.parent / "batch").bearings()
