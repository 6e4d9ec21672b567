"""Epochs per second of rulcore's training loop beside a plain `Model.fit` on copied windows.

    python -m benchmarks.training_loop [--models cae-bilstm,gru] [--json]

Both sides train the compact network with the same batch size on the same number of windows an epoch, after a first run
that compiles them. The inputs are random numbers, as the time of a step does not depend on their values.
"""

import argparse
import json
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import rulcore.models  # noqa: F401  (starts Keras quietly)

# isort: split
import keras

from rulcore.models.blocks import build_sequence_network
from rulcore.models.network import Network
from rulcore.models.spectrum_networks import CaeBilstm, build_convolutional_autoencoder
from rulcore.models.training import Series
from rulcore.models.trend_networks import Bilstm, CeemdanCnnAbilstm, Gru
from rulcore.prognosis.windows import pad, windows

LIVES, SNAPSHOTS, CHANNELS, TRENDS = 4, 512, 2, 4
FLOOR = 3.0

Train = Callable[[int], object]
"""Trains for that many epochs."""


def random_lives(columns: int) -> list[Series]:
    rng = np.random.default_rng(0)
    labels = np.linspace(1, 0, SNAPSHOTS, dtype=np.float32)[:, None]
    return [Series(rng.random((SNAPSHOTS, columns), np.float32), labels) for _ in range(LIVES)]


def plain_fit(model: keras.Model, lives: list[Series], batch_size: int) -> Train:
    span = model.input_shape[1]
    copied = np.concatenate([windows(pad(life.inputs, span - 1), span) for life in lives])
    labels = np.concatenate([life.targets for life in lives])[:, None]
    model.compile("adam", "mse")
    return lambda epochs: model.fit(copied, labels, batch_size=batch_size, epochs=epochs, verbose=0)


def trend_trainers(estimator: Any) -> tuple[Train, Train]:
    settings, lives = replace(estimator.presets["compact"], epoch_steps=0), random_lives(TRENDS)
    convolutions = (getattr(settings, "convolutions", 0), getattr(settings, "filters", 0))
    design = (TRENDS, settings.window, settings.units, estimator.recurrence, *convolutions, settings.attention)
    return (
        lambda epochs: Network(build_sequence_network, *design).fit(lives, replace(settings, epochs=epochs), 0),
        plain_fit(build_sequence_network(*design, shared_run=1).model, lives, settings.batch_size),
    )


def cae_bilstm_trainers() -> tuple[Train, Train]:
    """The supervised stage, in which the encoder is frozen on both sides."""
    settings = replace(CaeBilstm.presets["compact"], epoch_steps=0)
    lives = random_lives(settings.bands * CHANNELS)
    autoencoder = (settings.bands, CHANNELS, settings.convolutions, settings.filters, settings.code)
    design = (settings.code, settings.window, settings.units)
    encoder = Network(build_convolutional_autoencoder, *autoencoder)
    untrained = {f"encoder_{index}": values for index, values in enumerate(encoder.design.model.get_weights())}

    def ours(epochs: int) -> None:
        encoder.restore(untrained, "encoder")  # Forget the codes of the last run, so that encoding is timed.
        codes = [Series(encoder(life.inputs), life.targets) for life in lives]
        Network(build_sequence_network, *design).fit(codes, replace(settings, epochs=epochs), 0)

    frozen = build_convolutional_autoencoder(*autoencoder).predictor
    frozen.trainable = False
    spectra = keras.Input((settings.window, settings.bands * CHANNELS))
    codes = frozen(keras.ops.reshape(spectra, (-1, 1, spectra.shape[-1])))
    fraction = build_sequence_network(*design).model(keras.ops.reshape(codes, (-1, settings.window, settings.code)))
    return ours, plain_fit(keras.Model(spectra, fraction), lives, settings.batch_size)


MODELS: dict[str, Callable[[], tuple[Train, Train]]] = {
    "cae-bilstm": cae_bilstm_trainers,
    "ceemdan-cnn-abilstm": partial(trend_trainers, CeemdanCnnAbilstm),
    "bilstm": partial(trend_trainers, Bilstm),
    "gru": partial(trend_trainers, Gru),
}


def seconds(train: Train, epochs: int) -> float:
    start = time.perf_counter()
    train(epochs)
    return time.perf_counter() - start


def measure(name: str, epochs: int, repeats: int) -> dict[str, Any]:
    trainers = MODELS[name]()
    first = [seconds(train, 1) for train in trainers]
    ours, plain = epochs / np.min([[seconds(train, epochs) for train in trainers] for _ in range(repeats)], axis=0)
    return {
        "model": name,
        "epochs_per_second": ours,
        "plain_epochs_per_second": plain,
        "ratio": ours / plain,
        "first_epoch_seconds": first[0],
        "plain_first_epoch_seconds": first[1],
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--models", default=",".join(MODELS), help="default: %(default)s")
    parser.add_argument("--epochs", type=int, default=20, help="epochs in a timed run (default: %(default)s)")
    parser.add_argument("--repeats", type=int, default=2, help="timed runs, the fastest counts (default: %(default)s)")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    names = options.models.split(",")
    if not set(names) <= set(MODELS) or min(options.epochs, options.repeats) < 1:
        parser.error(f"choose models from {', '.join(MODELS)}, and at least one epoch and one repeat")

    rows = [measure(name, options.epochs, options.repeats) for name in names]
    device, backend = keras.distribution.list_devices()[0], keras.backend.backend()
    if options.json:
        print(json.dumps({"device": device, "backend": backend, "floor": FLOOR, "rows": rows}, indent=2))
    else:
        print(f"{LIVES * SNAPSHOTS} windows an epoch on {device} with {backend}; the floor is {FLOOR:g}x")
        print(f"{'model':22}{'epochs/s':>10}{'plain fit':>11}{'ratio':>8}{'first epoch, s':>16}{'plain fit':>11}")
        for row in rows:
            print("{:22}{:10.1f}{:11.1f}{:7.1f}x{:16.1f}{:11.1f}".format(*row.values()))
    return int(any(row["ratio"] < FLOOR for row in rows))


if __name__ == "__main__":
    raise SystemExit(main())
