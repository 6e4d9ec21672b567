"""Copies of users' Keras models that have learnt nothing."""

import inspect

import keras

from rulcore.core.errors import RulcoreError
from rulcore.models.recurrence import copy_choice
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
        uncompiled = object.__new__(type(layer))  # Keras would look a user's own loss up by its name, and fail.
        vars(uncompiled).update(vars(layer), compiled=False)
        return keras.models.clone_model(uncompiled, clone_function=_cloned)
    parameters = list(inspect.signature(type(layer).__init__).parameters.values())[1:]
    if isinstance(layer, keras.Model) and type(layer).get_config is keras.Model.get_config:
        # Keras's automatic configuration of a model gives the defaults of its arguments, not what was passed.
        if any(parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD) for parameter in parameters):
            raise NotImplementedError(f"{type(layer).__name__} takes arguments and has no get_config.")
        return type(layer)()
    config, names = layer.get_config(), [parameter.name for parameter in parameters]
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        config = {key: config[key] for key in config if key in names or key not in ("name", "trainable", "dtype")}
    copy = type(layer).from_config(config)
    copy_choice(layer, copy)
    return copy


def _frozen_layers(layer: keras.Layer) -> list[keras.Layer]:
    return (
        [part for inner in getattr(layer, "layers", ()) for part in _frozen_layers(inner)]
        if layer.trainable
        else [layer]
    )
