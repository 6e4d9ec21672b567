"""The one training loop: lives stay on the device, and a compiled step cuts its own windows from them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
from keras import ops
from tqdm import tqdm

from rulcore.models.backend import announce_device
from rulcore.models.settings import TrainingSettings
from rulcore.prognosis.estimator import LabelledLife
from rulcore.prognosis.windows import pad

MOST_STEPS_PER_CALL = 200
"""It divides the compact presets' steps. For any that are left over, JAX compiles the step a second time."""
WORK_PER_CALL = 1 << 27
"""In weights times rows. A call cannot be interrupted, so a large network takes fewer steps in one."""
STEPS_PER_FIT = 1 << 14
"""Batches are drawn this many at a time, so memory does not grow with the number of epochs."""
FEWEST_ROWS, FEWEST_VALUES = 1 << 14, 1 << 20
"""The smallest table holds the trends or codes of a large fleet, so that their training is compiled once."""
AVERAGING = 0.98
"""The weights that training ends with are an exponential average, with this memory, of those it passed through."""


@dataclass(frozen=True)
class Series:
    """A life's inputs and targets, a row per snapshot. Rows before `first_row` are history only."""

    inputs: np.ndarray
    targets: np.ndarray
    first_row: int = 0

    @classmethod
    def labelled(cls, inputs: np.ndarray, life: LabelledLife, start_row: int = 0) -> "Series":
        return cls(inputs, life.fraction[:, None], max(life.first_row, start_row))


def table_capacity(lives: Sequence[Series], model: keras.Model) -> int:
    """Rows to set aside on the device, rounded up so that the folds of an evaluation share one compiled step."""
    (span, input_width), (run, target_width) = model.input_shape[1:], model.output_shape[1:]
    rows = sum(len(life.inputs) + span + run for life in lives)
    return max(FEWEST_ROWS, FEWEST_VALUES // (input_width + target_width), 1 << rows.bit_length())


class Trainer(keras.Model):
    """Trains a model that maps a span of rows to an output for each of its last few rows, a run.

    A batch is a list of row numbers at which spans begin; nothing else goes to the device during training.
    """

    def __init__(self, model: keras.Model, loss: keras.losses.Loss, capacity: int) -> None:
        super().__init__()
        self.model, self.row_loss = model, loss
        (self.span, input_width), (self.run, target_width) = model.input_shape[1:], model.output_shape[1:]
        self.table = [
            self.add_weight(shape=(capacity, *width), initializer="zeros", trainable=False)
            for width in ((input_width,), (target_width,), ())
        ]
        self.l2 = self.add_weight(shape=(), initializer="zeros", trainable=False)
        self.built = True
        adam = keras.optimizers.Adam(use_ema=True, ema_momentum=AVERAGING, global_clipnorm=1.0)
        steps_per_call = min(1 + WORK_PER_CALL // (model.count_params() * self.span), MOST_STEPS_PER_CALL)
        self.compile(adam, jit_compile=model.jit_compile, steps_per_execution=steps_per_call)
        adam.build(self.trainable_variables)

    def call(self, starts: Any, training: bool = False) -> Any:
        return self.model(ops.take(self.table[0], starts[:, None] + ops.arange(self.span), axis=0), training=training)

    def compute_loss(self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None, training: bool = True) -> Any:
        rows = x[:, None] + ops.arange(self.span - self.run, self.span)
        targets, weights = (ops.take(column, rows, axis=0) for column in self.table[1:])
        penalty = sum(ops.sum(ops.square(kernel)) for kernel in self.trainable_weights if kernel.name == "kernel")
        return self.row_loss(targets, y_pred, sample_weight=weights) + self.l2 * penalty + sum(self.losses)

    def train(self, lives: Sequence[Series], settings: TrainingSettings, rng: np.random.Generator) -> None:
        """Train from the model's present weights. Each life gets the same share of windows, however long it is."""
        announce_device()
        first_starts, choices = self._load(lives)
        for variable in self.optimizer.variables:
            variable.assign(np.zeros(variable.shape, variable.dtype))
        self.optimizer.learning_rate = settings.learning_rate
        self.l2.assign(settings.l2)

        runs = math.ceil(settings.batch_size / self.run)
        labelled_rows = sum(len(life.inputs) - life.first_row for life in lives)
        steps = settings.epochs * (settings.epoch_steps or math.ceil(labelled_rows / (runs * self.run)))
        with tqdm(total=steps, desc="Training", unit="step", delay=5, leave=False, disable=None) as bar:
            progress = keras.callbacks.LambdaCallback(
                on_train_batch_begin=lambda *_, **__: bar.update(min(self.steps_per_execution, steps - bar.n))
            )
            for done in range(0, steps, STEPS_PER_FIT):
                life = np.arange(min(STEPS_PER_FIT, steps - done) * runs) % len(lives)
                starts = (first_starts[life] + rng.integers(choices[life])).astype(np.int32)
                self.fit(starts, batch_size=runs, shuffle=False, verbose=0, callbacks=[progress])

    def _load(self, lives: Sequence[Series]) -> tuple[np.ndarray, np.ndarray]:
        """Copy the lives to the device. Returns, per life, the first row a span may begin at and how many may."""
        table = [np.zeros(column.shape, np.float32) for column in self.table]
        first_starts, choices, end = [], [], 0
        for life in lives:
            # Runs may overhang the labelled rows at no weight, so that the rows at both ends are drawn as often.
            labelled = len(life.inputs) - life.first_row
            first_starts.append(end + life.first_row)
            choices.append(labelled + self.run - 1)
            inputs = pad(life.inputs, self.span - 1, self.run - 1)
            table[0][end : end + len(inputs)] = inputs
            rows = first_starts[-1] + self.span - 1 + np.arange(labelled)
            table[1][rows] = life.targets[life.first_row :]
            table[2][rows] = choices[-1] / labelled
            end += len(inputs)
        for column, values in zip(self.table, table, strict=True):
            column.assign(values)
        return np.array(first_starts), np.array(choices)
