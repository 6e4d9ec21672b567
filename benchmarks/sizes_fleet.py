"""Size cases of what follows the cache: evaluation, training, prediction, status, the report and the plots."""

import os
import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

import rulcore
from benchmarks.sizes_case import (
    SAMPLE_RATE,
    SHORT_SAMPLES,
    Call,
    Case,
    case,
    command,
    shared_folder,
    signal,
    write_life,
)
from rulcore import reporting
from rulcore.cache.group_files import GroupFiles
from rulcore.cache.layout import bearing_folder
from rulcore.cache.manifest import Manifest
from rulcore.evaluation import Evaluation, held_out_prediction
from rulcore.features import Ceemdan, Entropy
from rulcore.simulation import GEOMETRY

_BEARINGS, _SNAPSHOTS = 8, 600
_GOAL_BEARINGS = 20
"""`evaluate` and `report` are to take under 30 s at ten times this."""
_FEW_BEARINGS, _FEW_SNAPSHOTS = 4, 200
"""Where the lives grow tenfold, and not their number."""
_LIVES = {"outer_race": 1.0, "inner_race": 0.7, "ball": 1.3}
_FACTS = f"""
sample_rate = {SAMPLE_RATE}
interval = 60
channels = ["horizontal", "vertical"]
speed_rpm = 2100
failed = true
[geometry]
balls = {GEOMETRY.balls}
ball_diameter_mm = {GEOMETRY.ball_diameter_mm}
pitch_diameter_mm = {GEOMETRY.pitch_diameter_mm}
"""


@cache
def _originals(snapshots: int) -> list[rulcore.Bearing]:
    """Lives with their raw files and all four groups, the slow two with cheap settings. Three for a fleet, else one."""
    data = shared_folder() / "rig"
    for seed, (fault, share) in enumerate(list(_LIVES.items())[: None if snapshots == _SNAPSHOTS else 1]):
        write_life(data / fault, snapshots=round(share * snapshots), samples=SHORT_SAMPLES, fault=fault, seed=seed)
    (data / "rulcore.toml").write_text(_FACTS)
    features = ["envelope", Entropy(samples=256), Ceemdan(samples=256, trials=2)]
    rulcore.extract(data, cache=data.parent / "cache", features=features, progress=False)
    return rulcore.Cache(data.parent / "cache").bearings()


@cache
def _plant(bearings: int, snapshots: int) -> Path:
    """A cache of failed bearings, B1 and so on.

    Extracting all would take minutes. So each is one of `_originals`, made a run of its own by noise on its statistics.
    """
    place, originals = shared_folder(), _originals(snapshots)
    for number in range(bearings):
        original = originals[number % len(originals)]
        source = bearing_folder(Path(original.cache), original.facts)
        manifest = replace(Manifest.read(source), facts=replace(original.facts, name=f"B{number + 1}"))
        folder = bearing_folder(place, manifest.facts)
        shutil.copytree(
            source, folder, copy_function=os.link, ignore=shutil.ignore_patterns("bearing.*", "statistics.*")
        )
        manifest.write(folder)
        table, gains = original.group("statistics"), np.random.default_rng(number).normal(1, 0.01, len(original))
        noisy = replace(table, columns={name: gains * values for name, values in table.columns.items()})
        GroupFiles(folder, manifest, "statistics").write_shard(np.arange(len(original)), noisy)
    return place


def _on(folder: Path, *words: object) -> Call:
    """The command on a copy of the cache, in which no fold is kept yet."""
    shutil.copytree(folder, "data_cache", copy_function=os.link)
    return command(*words)


def _many(name: str, *words: object, also: tuple[str, ...] = (), usual: int = _BEARINGS) -> Case:
    return Case(f"rulcore {name}", usual, "bearings", lambda count: _on(_plant(count, _SNAPSHOTS), *words), also)


def _long(name: str, *words: object) -> Case:
    return Case(f"rulcore {name}", _FEW_SNAPSHOTS, "snapshots", lambda n: _on(_plant(_FEW_BEARINGS, n), *words))


COMMANDS = [
    _many("evaluate", "evaluate", also=("evaluate",), usual=_GOAL_BEARINGS),
    _many("measures", "measures"),
    _many("report", "report", "report.html", also=("write_report",), usual=_GOAL_BEARINGS),
    _many("status", "status", also=("fleet_status",)),
    _many("train", "train", "model.h5", also=("train",)),
    _long("report, long lives", "report", "report.html"),
    Case("rulcore demo, without Keras", 1, "demo, of one size", lambda _: command("demo", "--no-keras")),
]


@cache
def _loaded(bearings: int) -> list[rulcore.Bearing]:
    return rulcore.Cache(_plant(bearings, _SNAPSHOTS)).bearings()


@case("rulcore predict", _FEW_SNAPSHOTS, "snapshots", "load_model")
def predict(snapshots: int) -> Call:
    rulcore.train(_loaded(_BEARINGS)[3:]).save("model.h5")
    return command("predict", "model.h5", "B1", "--cache", _plant(_FEW_BEARINGS, snapshots))


@case("trailing_windows", _BEARINGS, "bearings")
def windows(bearings: int) -> Call:
    return partial(rulcore.trailing_windows, _loaded(bearings), window=8)


@cache
def _evaluation(bearings: int) -> Evaluation:
    return rulcore.evaluate(_loaded(bearings), models="age")


def _of_evaluation(name: str, use: Callable[[Evaluation], object]) -> Case:
    return Case(name, _BEARINGS, "bearings", lambda bearings: partial(use, _evaluation(bearings)))


def _plot(plot: Callable[..., object], usual: int, unit: str, arguments: Callable[[int], tuple[object, ...]]) -> Case:
    def prepare(size: int) -> Call:
        given = arguments(size)
        return lambda: plot(*given).savefig("plot.png")

    return Case(plot.__name__, usual, unit, prepare)


def _life(snapshots: int) -> rulcore.Bearing:
    return _originals(snapshots)[-1]


RESULTS = [
    _of_evaluation("Evaluation.to_text", Evaluation.to_text),
    _of_evaluation("Evaluation.to_frame, with labels", partial(Evaluation.to_frame, labels=True)),
    _of_evaluation("Evaluation.save", partial(Evaluation.save, path="evaluation.json")),
    _plot(reporting.plot_evaluation, _BEARINGS, "bearings", lambda n: (_evaluation(n),)),
    _plot(reporting.plot_features, _FEW_SNAPSHOTS, "snapshots", lambda n: (_life(n),)),
    _plot(reporting.plot_health, _FEW_SNAPSHOTS, "snapshots", lambda n: (_life(n),)),
    _plot(reporting.plot_diagnosis, _FEW_SNAPSHOTS, "snapshots", lambda n: (_life(n),)),
    _plot(
        reporting.plot_prediction,
        _FEW_SNAPSHOTS,
        "snapshots",
        lambda n: (_life(n), held_out_prediction(_life(n), _loaded(_BEARINGS))),
    ),
    _plot(reporting.plot_prewhitening, 32_768, "samples", lambda n: (signal(n), SAMPLE_RATE)),
    _plot(reporting.plot_kurtogram, 32_768, "samples", lambda n: (rulcore.kurtogram(signal(n), SAMPLE_RATE),)),
    _plot(
        reporting.plot_coherence,
        32_768,
        "samples",
        lambda n: (rulcore.cyclic_spectral_coherence(signal(n), SAMPLE_RATE),),
    ),
]
