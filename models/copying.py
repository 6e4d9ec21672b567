"""Copies of users' Keras models that have learnt nothing."""

import keras

from rulcore.core.errors import RulcoreError
from rulcore.prognosis.seeding import seeded


def untrained_copy(model: keras.Model, seed: int = 0) -> keras.Model:
    """The same layers, optimizer and loss with new weights. Frozen layers keep theirs, as they are meant to."""
    try:
        with seeded(seed):
            copy = _cloned(model)
        if frozen := {id(weight) for layer in _frozen_layers(model) for weight in layer.weights}:
            for old, new in zip(model.weights, copy.weights, strict=True):
                if id(old) in frozen:
                    new.assign(old)
        if model.compiled:
            copy.compile(fresh_optimizer(model), model.loss, jit_compile=model.jit_compile)
    except (NotImplementedError, TypeError, ValueError) as error:
        raise RulcoreError(
            f"Each training starts from fresh weights, but Keras cannot copy the model {model.name}. Give "
            "KerasRegressor a function that builds it, or build it in `fit`."
        ) from error
    return copy


def fresh_optimizer(model: keras.Model) -> keras.optimizers.Optimizer:
    if getattr(model, "optimizer", None) is None:
        return keras.optimizers.Adam()
    return type(model.optimizer).from_config(model.optimizer.get_config())


def _cloned(layer: keras.Layer) -> keras.Layer:
    if isinstance(layer, keras.layers.Lambda):  # Its configuration holds bytecode, which Keras will not load.
        shape = layer._output_shape
        return keras.layers.Lambda(layer.function, shape, layer.mask, layer.arguments, name=layer.name)
    if isinstance(layer, keras.Sequential | keras.Function):
        return keras.models.clone_model(layer, clone_function=_cloned)
    return type(layer).from_config(layer.get_config())


def _frozen_layers(layer: keras.Layer) -> list[keras.Layer]:
    return (
        [part for inner in getattr(layer, "layers", ()) for part in _frozen_layers(inner)]
        if layer.trainable
        else [layer]
    )
