"""Paper 1's denoising autoencoder, which fuses a snapshot's entropies into a short code."""

import keras
import numpy as np
from keras import layers, ops

from rulcore.models.blocks import EinsumDense
from rulcore.models.network import Design, Network
from rulcore.models.settings import TrainingSettings
from rulcore.models.training import Series

MEMBERS = 8
HIDDEN = 16
CODE = 3
MASKED_SHARE = 0.1
MASKED_ROWS = 16_000
TRAINING = TrainingSettings(epochs=200, epoch_steps=10, batch_size=50, learning_rate=1e-3, l2=1.2e-5 / MEMBERS)
"""The loss is a mean over the members, so the penalty is one too."""


def build_denoising_autoencoder(columns: int) -> Design:
    """An ensemble in one model: each member has its own slice of every kernel."""

    def side_by_side(units: int, activation: str | None) -> keras.Layer:
        return EinsumDense("brmi,mio->brmo", (1, MEMBERS, units), activation, bias_axes="mo")

    rows = keras.Input((1, columns))
    copies = ops.stack([rows] * MEMBERS, axis=2)
    codes = side_by_side(CODE, "softplus")(side_by_side(HIDDEN, "tanh")(copies))
    rebuilt = side_by_side(columns, None)(side_by_side(HIDDEN, "tanh")(codes))
    model, encoder = (keras.Model(rows, layers.Reshape((1, -1))(output)) for output in (rebuilt, codes))
    return Design(model, encoder, keras.losses.Huber())


def denoising_codes(training: np.ndarray, subject: np.ndarray, seed: int) -> np.ndarray:
    """Positive codes of shape (members, N, code) for the N rows of `subject`, learnt from `training` alone."""
    rng = np.random.default_rng(seed)
    # All entropies are in nats. A scale for each would blow up the noise of those that hardly move.
    centre, spread = training.mean(axis=0), np.sqrt(training.var(axis=0).mean()) or 1.0
    clean = (rng.choice(training, MASKED_ROWS) - centre) / spread
    masked = clean * (rng.random(clean.shape) >= MASKED_SHARE)
    network = Network(build_denoising_autoencoder, training.shape[1])
    network.fit([Series(masked, np.tile(clean, MEMBERS))], TRAINING, seed)
    return network((subject - centre) / spread).reshape(len(subject), MEMBERS, CODE).swapaxes(0, 1)
