"""Seeing to it that a recurrent layer on a GPU runs under XLA or on cuDNN's kernel, and never on neither.

Keras bars a layer from XLA (`supports_jit`) when it is made, if TensorFlow has a GPU, since XLA cannot compile cuDNN's
kernel. A layer's configuration lacks `use_cudnn`, so every rebuilt layer is barred, as the two in a `Bidirectional`
are, even if it is then told not to use cuDNN.
"""

import keras


def choose_xla(model: keras.Model) -> None:
    """Give the model to XLA, or to cuDNN where Keras offers no XLA, as on Apple's GPUs.

    XLA fuses the whole step, the optimizer too, and runs on a GPU the very program that is tested on the CPU.
    """
    for layer in _recurrent_layers(model):
        layer.use_cudnn, layer.supports_jit = False, True
    model.jit_compile = True
    if not model.jit_compile:
        for layer in _recurrent_layers(model):
            layer.use_cudnn = "auto"


def allow_xla(model: keras.Model) -> bool:
    """Lift the bar from the layers of a user's model that will not use cuDNN. Returns whether any was barred."""
    was_barred = False
    for layer in _recurrent_layers(model):
        # On JAX, Keras gives a backward LSTM's states in one order with cuDNN and in the other without.
        if keras.backend.backend() == "jax" and isinstance(layer, keras.layers.LSTM):
            layer.use_cudnn = not (layer.go_backwards and layer.return_sequences) and layer.use_cudnn
        if not layer.supports_jit and (not layer.use_cudnn or layer.recurrent_dropout):
            layer.supports_jit = was_barred = True
    return was_barred


def copy_choice(original: keras.Layer, rebuilt: keras.Layer) -> None:
    """Carry over what a configuration leaves out. A layer that is not built yet may lack its inner ones."""
    for old, new in zip(_recurrent_layers(original), _recurrent_layers(rebuilt), strict=False):
        new.use_cudnn, new.supports_jit = old.use_cudnn, old.supports_jit


def _recurrent_layers(layer: keras.Layer) -> list[keras.Layer]:
    return [part for part in layer._flatten_layers() if isinstance(part, keras.layers.LSTM | keras.layers.GRU)]
