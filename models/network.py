"""A network's weights, and the compiled Keras model that all networks of one design share."""

import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import keras
import numpy as np

from rulcore.core.errors import RulcoreError
from rulcore.models.recurrence import choose_xla
from rulcore.models.settings import TrainingSettings
from rulcore.models.training import Series, Trainer, table_capacity
from rulcore.models.windows import Blockwise
from rulcore.prognosis.windows import windows

BLOCK, SNAPSHOT_BLOCK = 64, 512
"""Rows that are predicted in one call. A network that reads one snapshot does so little that a call costs more."""

_shared_models_lock = threading.Lock()


@dataclass(frozen=True)
class Design:
    """What a `build_*` function returns: the model to train, and the part of it that gives the network's output.

    Both map (batch, span, columns) to (batch, run, outputs), an output for each of the span's last `run` rows.
    """

    model: keras.Model
    predictor: keras.Model
    loss: keras.losses.Loss = field(default_factory=keras.losses.MeanSquaredError)


class _Compiled:
    """Compiling takes longer than training a compact network, so folds and seeds take turns on one Keras model."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self.built_weights = design.model.get_weights()
        self._trainer: Trainer | None = None
        self.loaded_weights: list[np.ndarray] | None = None
        for model in (design.model, design.predictor):
            choose_xla(model)

    def trainer(self, capacity: int) -> Trainer:
        """Only a larger table is worth compiling for."""
        if self._trainer is None or self._trainer.table[0].shape[0] < capacity:
            self._trainer = Trainer(self.design.model, self.design.loss, capacity)
        return self._trainer

    def load(self, weights: list[np.ndarray]) -> None:
        if weights is not self.loaded_weights:
            self.design.model.set_weights(weights)
            self.loaded_weights = weights

    def seed_dropout(self, seed: int) -> None:
        states = [variable for variable in self.design.model.variables if variable.name == "seed_generator_state"]
        for state, own_seed in zip(states, np.random.default_rng(seed).integers(2**31, size=len(states)), strict=True):
            state.assign(np.array([own_seed, 0], state.dtype))

    def random_weights(self, rng: np.random.Generator) -> list[np.ndarray]:
        """Keras's default initial weights, drawn from `rng` so that no global seed is read or changed."""
        weights = []
        for variable, built in zip(self.design.model.weights, self.built_weights, strict=True):
            if variable.name == "recurrent_kernel":
                weights.append(np.linalg.qr(rng.normal(size=built.shape[::-1]))[0].T)
            elif variable.name == "kernel":
                weights.append(rng.uniform(-1, 1, built.shape) * _glorot_limit(built.shape))
            else:
                weights.append(built)
        return weights


def _glorot_limit(shape: tuple[int, ...]) -> float:
    return float(np.sqrt(6 / (np.prod(shape[:-2]) * (shape[-2] + shape[-1]))))


@lru_cache(maxsize=8)
def _compile(build: Callable[..., Design], arguments: tuple[Hashable, ...]) -> _Compiled:
    return _Compiled(build(*arguments))


class Network:
    """The network that ``build(*arguments)`` describes. Fit or restore it, then call it on a life's rows."""

    def __init__(self, build: Callable[..., Design], *arguments: Hashable) -> None:
        with _shared_models_lock:
            self._compiled = _compile(build, arguments)
        self.design = self._compiled.design
        self.weight_count: int = self.design.predictor.count_params()

    def fit(self, lives: Sequence[Series], settings: TrainingSettings, seed: int) -> "Network":
        rng = np.random.default_rng(seed)
        with _shared_models_lock:
            self._compiled.load(self._compiled.random_weights(rng))
            self._compiled.seed_dropout(seed)
            self._compiled.trainer(table_capacity(lives, self.design.model)).train(lives, settings, rng)
            weights = self.design.model.get_weights()
        if not all(np.isfinite(values).all() for values in weights):
            raise RulcoreError(f"Training diverged. Set a learning_rate below {settings.learning_rate}.")
        return self._adopt(weights)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """An output for every row, from that row and earlier ones."""
        return self._predict(rows)

    def state(self, prefix: str) -> dict[str, np.ndarray]:
        return {f"{prefix}_{index}": values for index, values in enumerate(self._weights)}

    def restore(self, state: Mapping[str, np.ndarray], prefix: str) -> "Network":
        expected = {f"{prefix}_{index}": values.shape for index, values in enumerate(self._compiled.built_weights)}
        if any(name not in state or state[name].shape != shape for name, shape in expected.items()):
            raise RulcoreError("The model's weights do not fit its settings. Train it again.")
        return self._adopt([state[name] for name in expected])

    def _adopt(self, weights: list[np.ndarray]) -> "Network":
        compiled, predictor = self._compiled, self.design.predictor
        span, run = predictor.input_shape[1], predictor.output_shape[1]
        block = BLOCK if span > 1 else SNAPSHOT_BLOCK

        def predict_block(rows: np.ndarray) -> np.ndarray:
            with _shared_models_lock:
                compiled.load(weights)
                return predictor.predict_on_batch(windows(rows, span, run)).reshape(block, -1)

        self._weights = weights
        self._predict = Blockwise(predict_block, history=span - run, block=block)
        return self
