"""Writes what a release makes of simulated bearings: a cache, a file of every model, and the values they give.

For a release with a new format version, run it in an empty folder under that release, and keep the archive here.
"""

import shutil
from importlib import metadata
from pathlib import Path

import numpy as np

import rulcore
from rulcore.prognosis import ESTIMATORS, as_estimator

TINY = {"epochs": 3, "epoch_steps": 2, "batch_size": 8, "window": 6, "units": 3, "filters": 3, "convolutions": 1}
DESCRIPTION = """\
sample_rate = 4096
interval = 60
channels = ["horizontal", "vertical"]
units = "g"
speed_rpm = 600

[geometry]
balls = 8
ball_diameter_mm = 7.92
pitch_diameter_mm = 34.55
"""


def simulate(name, snapshots):
    return rulcore.simulate_bearing(
        name=name, snapshots=snapshots, samples=128, sample_rate=4096, speed_rpm=600, seed=snapshots
    )


def write_cache():
    """Recordings with a skipped file and a mark, arrays, and a table."""
    Path("rig/pump").mkdir(parents=True)
    Path("rig/rulcore.toml").write_text(DESCRIPTION)
    for number, samples in enumerate(simulate("pump", 24).snapshots, start=1):
        np.save(f"rig/pump/{number}.npy", samples)
    Path("rig/pump/7.npy").write_text("cut off")
    rulcore.extract("rig", cache="cache", samples=96, skip_bad=True)
    rulcore.Cache("cache").mark("pump", failed=True)
    run = simulate("fan", 6)
    rulcore.extract_arrays(run.snapshots, run.facts, cache="cache", features=[])
    rows = [f"slow,belt,{number},{1.1**number:.4f}\n" for number in range(1, 9)]
    Path("table.csv").write_text("condition,bearing,snapshot,rms\n" + "".join(rows))
    rulcore.import_table("table.csv", interval=600, cache="cache")


def cached_values():
    for bearing in rulcore.Cache("cache").bearings():
        columns = {name: values for table in bearing.groups.values() for name, values in table.columns.items()}
        columns |= {"snapshot": bearing.snapshots, "age_minutes": bearing.age_minutes}
        yield from ((f"{bearing.facts.name}:{name}", values) for name, values in columns.items())


def predictions():
    runs = [simulate(f"B{snapshots}", snapshots) for snapshots in (26, 30, 34, 38)]
    bearings = [rulcore.extract_arrays(run.snapshots, run.facts, cache="training", samples=96) for run in runs]
    for name in ESTIMATORS:
        settings = {key: value for key, value in TINY.items() if key in as_estimator(name).setting_values()}
        model = rulcore.train(bearings, model=name, settings=settings)
        model.save(f"models/{name}.h5")
        prediction = model.predict(rulcore.Cache("cache")["pump"])
        yield from ((f"{name}:{key}", values) for key, values in vars(prediction).items() if np.ndim(values))
    shutil.rmtree("training")


if __name__ == "__main__":
    write_cache()
    np.savez("cached.npz", **dict(cached_values()))
    np.savez("predicted.npz", **dict(predictions()))
    shutil.make_archive(str(Path.cwd().with_name(metadata.version("rulcore"))), "xztar")
