"""Prove a GPU: train every network at the papers' sizes on it and on the CPU, and compare their predictions and times.

    python -m benchmarks.training [--models cae-bilstm,gru] [--steps 60] [--require-gpu] [--json]

The lives are made up, and training is cut to a few steps. The exit status is 1 if a network's predictions differ.
It runs from a checkout that is not installed, given Keras, a back end, Numba, msgspec, lazy-loader, tqdm and xxhash.
"""

import argparse
import json
import multiprocessing
import os
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

import rulcore
from benchmarks.made_up import made_up_life
from rulcore.core.errors import RulcoreError
from rulcore.core.optional import import_extra
from rulcore.prognosis import ESTIMATORS, Estimator, LabelledLife, as_estimator

if not find_spec("rulcore.models"):
    rulcore.__path__.append(str(Path(__file__).parents[1]))

NETWORKS = [name for name, location in ESTIMATORS.items() if location.startswith("rulcore.models.")]
SNAPSHOTS = 256
life = partial(made_up_life, snapshots=SNAPSHOTS, onset=10)

# Since 2020, NVIDIA's GPUs round the factors of a product to 11 bits (TF32). It stays on, as it is in real use.
SAME_WEIGHTS = 0.005
"""The most by which a life fraction may differ when the CPU predicts with the weights that the GPU trained."""
SAME_SEED = 0.1
"""When each trains by itself from one seed: the difference in what they learnt, as a share of what the CPU learnt."""
EARLY_STEPS = 8
"""That is judged after so few steps, since longer training turns rounding into another, equally good network."""


@dataclass(frozen=True)
class Times:
    """In seconds. Only the first training compiles."""

    first_training: float
    training: float
    prediction: float


@dataclass(frozen=True)
class Run:
    """`learnt` is by how much the early steps moved each prediction."""

    device: str
    times: Times
    state: dict[str, np.ndarray]
    fraction: np.ndarray
    learnt: np.ndarray


def network(name: str, steps: int) -> Estimator:
    """With the papers' sizes, and an output that is neither smoothed nor a constant before an alarm."""
    estimator = as_estimator(name, "paper", {"epochs": 1, "epoch_steps": steps})
    return estimator.with_settings({"start": 1} if "start" in estimator.setting_values() else {"ewma": 0})


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def run(name: str, steps: int) -> Run:
    estimator = network(name, steps)
    subject, other, lives = life(0), life(1), [LabelledLife.of(life(seed)) for seed in range(2, 6)]
    training = [seconds(partial(estimator.fit, lives, 0)) for _ in range(2)]
    fraction = estimator.predict(subject).fraction
    times = Times(*training, prediction=seconds(partial(estimator.predict, other)))
    early, untrained = network(name, EARLY_STEPS), network(name, 1).with_settings({"learning_rate": 1e-6})
    for one in (early, untrained):
        one.fit(lives, 0)
    learnt = early.predict(subject).fraction - untrained.predict(subject).fraction
    return Run(device(), times, estimator.state(), fraction, learnt)


def predict_with(name: str, steps: int, state: dict[str, np.ndarray]) -> np.ndarray:
    estimator = network(name, steps)
    estimator.restore(state)
    return estimator.predict(life(0)).fraction


def device() -> str:
    return import_extra("rulcore.models.backend", "models").device()


def describe_device() -> str:
    """Such as "gpu:0 (NVIDIA H100) with jax 0.10.2 and Keras 3.16.0"."""
    where, keras = device(), import_module("keras")
    backend = import_module(keras.backend.backend())
    if backend.__name__ == "jax":
        where += f" ({backend.devices()[0].device_kind})"
    elif backend.__name__ == "tensorflow" and (gpus := backend.config.get_visible_devices("GPU")):
        where += f" ({backend.config.experimental.get_device_details(gpus[0]).get('device_name', 'unnamed')})"
    return f"{where} with {backend.__name__} {backend.__version__} and Keras {keras.__version__}"


def has_gpu() -> bool:
    return not device().startswith("cpu")


def hide_gpus() -> None:
    os.environ.update(CUDA_VISIBLE_DEVICES="-1", JAX_PLATFORMS="cpu")


def cpu_process() -> ProcessPoolExecutor:
    """A back end keeps the device that it started on, so the CPU gets a process of its own."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), hide_gpus)


def compared(names: list[str], steps: int) -> Iterator[dict[str, Any]]:
    with cpu_process() as process:
        for name in names:
            gpu = run(name, steps)
            cpu = process.submit(run, name, steps).result()
            if not cpu.device.startswith("cpu"):
                raise RulcoreError(f"{cpu.device} cannot be hidden, so there is no run on the CPU to compare with.")
            same_weights = np.abs(process.submit(predict_with, name, steps, gpu.state).result() - gpu.fraction).max()
            same_seed = np.linalg.norm(gpu.learnt - cpu.learnt) / np.linalg.norm(cpu.learnt)
            row = {"model": name, "cpu": asdict(cpu.times), "gpu": asdict(gpu.times)}
            row |= {"same_weights": float(same_weights), "same_seed": float(same_seed)}
            yield row | {"agrees": bool(same_weights <= SAME_WEIGHTS and same_seed <= SAME_SEED)}


def heading(steps: int, on_gpu: bool) -> str:
    columns = "".join(f"{side + ': first':>12}{'train':>8}{'predict':>9}" for side in ("CPU", "GPU")[: 1 + on_gpu])
    return (
        f"Seconds to train for {steps} steps, first with compiling and then without, and to predict {SNAPSHOTS} "
        f"snapshots.\n{'network':20}{columns}{'  same weights  same seed' * on_gpu}"
    )


def line(row: dict[str, Any]) -> str:
    times = "".join("{:12.1f}{:8.2f}{:9.3f}".format(*row[side].values()) for side in ("cpu", "gpu") if side in row)
    differences = "{same_weights:14.1e}{same_seed:11.1e}".format(**row) if "gpu" in row else ""
    return f"{row['model']:20}{times}{differences}"


def prove(names: list[str], steps: int, require_gpu: bool, as_json: bool) -> int:
    say = partial(print, flush=True, file=sys.stderr if as_json else sys.stdout)
    where, on_gpu = describe_device(), has_gpu()
    verdict = "No GPU was found, so nothing is compared or proved. TF_CPP_MIN_LOG_LEVEL=0 shows the back end's reasons."
    if require_gpu and not on_gpu:
        raise RulcoreError(verdict)
    say(f"Device: {where}.{'' if on_gpu else ' There is no GPU, so only the CPU is timed.'}\n{heading(steps, on_gpu)}")
    alone = ({"model": name, "cpu": asdict(run(name, steps).times)} for name in names)
    rows = []
    for row in compared(names, steps) if on_gpu else alone:
        rows.append(row)
        say(line(row))
    differing = [row["model"] for row in rows if on_gpu and not row["agrees"]]
    if on_gpu:
        verdict = f"FAILED: {', '.join(differing)} differ from" if differing else "The predictions agree with"
        verdict += f" the CPU's. Allowed: {SAME_WEIGHTS} with the same weights, {SAME_SEED} of what one seed learns."
    say(verdict)
    if as_json:
        print(json.dumps({"device": where, "proved": on_gpu and not differing, "steps": steps, "rows": rows}, indent=2))
    return int(bool(differing))


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--models", default=",".join(NETWORKS), help="default: all eight")
    parser.add_argument("--steps", type=int, default=60, help="batches in a training (default: %(default)s)")
    parser.add_argument("--require-gpu", action="store_true", help="fail at once if there is no GPU")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args(arguments)
    names = options.models.split(",")
    if not set(names) <= set(NETWORKS) or not 1 <= options.steps <= 1_000:
        parser.error(f"choose 1 to 1,000 steps, and models from {', '.join(NETWORKS)}")
    try:
        return prove(names, options.steps, options.require_gpu, options.json)
    except RulcoreError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    raise SystemExit(main())
