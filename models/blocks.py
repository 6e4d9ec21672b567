"""The layers from which every life-fraction network is put together."""

from functools import partial
from typing import Any, Literal

import keras
from keras import layers, ops

from rulcore.models.network import Design

Recurrence = Literal["bilstm", "lstm", "gru"]

KERNEL = 3
SHARED_RUN = 8
"""Consecutive windows that go through the convolutions as one span, so that no snapshot of theirs is encoded twice."""

# A `Network` draws or loads its own weights, and JAX would take seconds to compile Keras's random initializers.
Dense, EinsumDense, Conv1D, Conv1DTranspose = (
    partial(kind, kernel_initializer="zeros")
    for kind in (layers.Dense, layers.EinsumDense, layers.Conv1D, layers.Conv1DTranspose)
)


def build_sequence_network(
    columns: int,
    window: int,
    units: int,
    recurrence: Recurrence = "bilstm",
    convolutions: int = 0,
    filters: int = 0,
    attention: bool = False,
    shared_run: int = SHARED_RUN,
) -> Design:
    """Convolutions along time, a recurrent layer over each trailing window, attention, and the life fraction."""
    run = shared_run if convolutions else 1
    rows = encoded = keras.Input((convolutions * (KERNEL - 1) + window + run - 1, columns))
    for _ in range(convolutions):
        encoded = Conv1D(filters, KERNEL, activation="relu")(encoded)
    cut = ops.stack([encoded[:, start : start + window] for start in range(run)], axis=1)
    summary = recurrent_layer(recurrence, units, attention)(ops.reshape(cut, (-1, window, encoded.shape[-1])))
    if attention:
        summary = attend(summary, units)
    model = keras.Model(rows, ops.reshape(read_fraction(summary, units), (-1, run, 1)))
    return Design(model, model)


def build_dense_network(columns: int, units: int) -> Design:
    """The life fraction from one snapshot alone."""
    rows = keras.Input((1, columns))
    model = keras.Model(rows, read_fraction(rows, units))
    return Design(model, model)


def recurrent_layer(recurrence: Recurrence, units: int, return_sequences: bool) -> keras.Layer:
    kind = layers.GRU if recurrence == "gru" else layers.LSTM
    layer = kind(units, return_sequences=return_sequences, kernel_initializer="zeros", recurrent_initializer="zeros")
    return layers.Bidirectional(layer) if recurrence == "bilstm" else layer


def attend(states: Any, units: int) -> Any:
    """Paper 2's equation 10: the states of a window, weighted by their likeness to a learnt query."""
    scores = Dense(1, use_bias=False)(Dense(units, activation="tanh")(states))
    return ops.sum(ops.softmax(scores, axis=1) * states, axis=1)


def read_fraction(summary: Any, units: int) -> Any:
    return Dense(1, activation="sigmoid")(Dense(units, activation="relu")(summary))
