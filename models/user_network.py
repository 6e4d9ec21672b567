"""The Keras side of `rulcore.KerasRegressor`.

It trains by Keras's own `fit`, not by the networks' loop, so that a user's optimizer, loss and `train_step` all hold.
"""

import inspect
import math
from collections.abc import Iterator, Mapping
from typing import Any

import keras
import numpy as np

from rulcore.core.errors import RulcoreError
from rulcore.models.architectures import architecture_of, model_from
from rulcore.models.backend import announce_device
from rulcore.models.copying import fresh_optimizer, untrained_copy
from rulcore.models.network import BLOCK
from rulcore.models.recurrence import allow_xla
from rulcore.models.windows import Blockwise
from rulcore.prognosis.estimators.keras_regressor import KerasSettings
from rulcore.prognosis.seeding import seeded
from rulcore.prognosis.windows import Windows, windows

STEPS_PER_CALL = 32
VALUES_PER_FIT = 1 << 23


class UserNetwork:
    """A Keras model that was checked to give one number for a window of `shape`. Call it on a life's rows."""

    def __init__(self, model: keras.Model, shape: tuple[int, int]) -> None:
        self.model = model
        flat = getattr(model, "input_shape", None) == (None, math.prod(shape))
        self.input_shape = (math.prod(shape),) if flat else shape
        try:
            output = model(np.zeros((2, *self.input_shape), np.float32))
        except ValueError as error:
            raise RulcoreError(
                f"The Keras model does not take windows of {shape[0]} snapshots and {shape[1]} columns. Match its "
                f"input to `window` and `columns`, or give a function that builds it. Keras says: {error}"
            ) from error
        # If Keras turned XLA off for a layer that has no use for cuDNN, that was not the user's choice.
        self.chooses_jit = not allow_xla(model) and model.compiled
        self.output_shape = tuple(getattr(output, "shape", (2, len(output)))[1:])
        if math.prod(self.output_shape) != 1:
            raise RulcoreError(
                f"The Keras model gives the shape {self.output_shape} for a window, and must give one number. End it "
                "with Dense(1), after a Flatten, pooling or recurrent layer."
            )

        def predict_block(rows: np.ndarray) -> np.ndarray:
            return model.predict_on_batch(windows(rows, shape[0]).reshape(BLOCK, *self.input_shape)).reshape(BLOCK)

        self._predict = Blockwise(predict_block, history=shape[0] - 1, block=BLOCK)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return self._predict(rows)

    @classmethod
    def trained(cls, source: Any, training: Windows, settings: KerasSettings, seed: int) -> "UserNetwork":
        """Train what `source`, a model or a function that builds one, describes."""
        announce_device()
        shape = (settings.window, len(training.columns))
        with seeded(seed):
            network = cls(_untrained(source, shape, seed), shape)
        model, optimizer = network.model, fresh_optimizer(network.model)
        if settings.learning_rate is not None:
            optimizer = type(optimizer).from_config(optimizer.get_config() | {"learning_rate": settings.learning_rate})
        loss = (model.loss if model.compiled else None) or "mse"
        jit_compile = model.jit_compile if network.chooses_jit else "auto"
        model.compile(optimizer, loss, jit_compile=jit_compile, steps_per_execution=STEPS_PER_CALL)
        for inputs, labels in network._draws(training, settings, np.random.default_rng(seed)):
            model.fit(inputs, labels, settings.batch_size, shuffle=False, verbose=0)
        model.compile(optimizer, loss, jit_compile=jit_compile)  # JAX would predict a batch as if it were many steps.
        if not all(np.isfinite(values).all() for values in model.get_weights()):
            raise RulcoreError("Training diverged. Set a lower learning_rate.")
        return network

    def _draws(
        self, training: Windows, settings: KerasSettings, rng: np.random.Generator
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The windows and labels of all epochs, in whole batches. Keras's own shuffling takes no seed."""
        inputs = training.inputs.reshape(-1, *self.input_shape).astype(np.float32)
        labels = training.fraction.reshape(-1, *self.output_shape).astype(np.float32)
        steps = settings.epochs * math.ceil(len(inputs) / settings.batch_size)
        at_once = 1 + VALUES_PER_FIT // (settings.batch_size * inputs[0].size)
        for done in range(0, steps, at_once):
            count = min(at_once, steps - done) * settings.batch_size
            rows = rng.choice(len(inputs), count, p=training.weights / training.weights.sum())
            yield inputs[rows], labels[rows]

    def state(self) -> dict[str, np.ndarray]:
        weights = {f"weights_{index}": values for index, values in enumerate(self.model.get_weights())}
        return {"architecture": np.array(architecture_of(self.model))} | weights

    @classmethod
    def restored(cls, state: Mapping[str, np.ndarray], shape: tuple[int, int]) -> "UserNetwork":
        network = cls(model_from(state["architecture"].item()), shape)
        network.model.set_weights([state[f"weights_{index}"] for index in range(len(network.model.weights))])
        return network


def _untrained(source: Any, shape: tuple[int, int], seed: int) -> keras.Model:
    if isinstance(source, keras.Model):
        return untrained_copy(source, seed)
    parameters = inspect.signature(source).parameters.values()
    required = [p for p in parameters if p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    arguments = {0: (), 1: (shape,)}.get(len(required), shape)
    if len(required) > len(shape) or not isinstance(model := source(*arguments), keras.Model):
        raise RulcoreError("KerasRegressor's function must return a Keras model, given the shape (window, columns).")
    # A function that hands out the same layers each time would carry one fold's training into the next.
    other = source(*arguments)
    reused = _parts(model) & _parts(other)
    return untrained_copy(model, seed) if reused else model


def _parts(model: keras.Model) -> set[int]:
    layers = [layer for layer in model.layers if layer.trainable]
    return set(map(id, [model, *layers, *model.trainable_weights]))
