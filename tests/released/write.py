"""Writes what a release makes of simulated bearings: a cache, a file of every model, and the values they give.

For a release with a new format version, run it in an empty folder under that release, and keep the archive here.
"""

import shutil
from importlib import metadata
from pathlib import Path

import numpy as np

import rulcore
from rulcore.features import Entropy, Hht, Multiscale, Vmd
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
    """Recordings with a skipped file, a mark and a join; arrays with more groups; a table with a replacement."""
    Path("rig/pump").mkdir(parents=True)
    Path("rig/rulcore.toml").write_text(DESCRIPTION)
    for number, samples in enumerate(simulate("pump", 24).snapshots, start=1):
        np.save(f"rig/pump/{number}.npy", samples)
    Path("rig/pump/7.npy").write_text("cut off")
    rulcore.extract("rig", cache="cache", samples=96, skip_bad=True)
    rulcore.Cache("cache").mark("pump", failed=True)
    Path("oil.csv").write_text("bearing,snapshot,oil\npump,2,41.5\npump,3,44.0\n")
    rulcore.join_table("oil.csv", cache="cache")
    run, groups = simulate("fan", 6), [Multiscale(scales=2), Vmd(modes=2), Hht(lines=8), Entropy(m=1, tag="m1")]
    rulcore.extract_arrays(run.snapshots, run.facts, cache="cache", features=groups, speed_rpm=np.arange(600, 606))
    rows = [f"slow,belt,{number},{1.1**number:.4f}\n" for number in range(1, 9)]
    Path("table.csv").write_text("condition,bearing,snapshot,rms\n" + "".join(rows))
    rulcore.import_table("table.csv", interval=600, failed=True, cache="cache")
    rulcore.Cache("cache").mark("belt", replaced=True, at=5, failed=True)
    rulcore.Cache("cache").mark("belt", failed=True)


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
