"""A Keras model's architecture as JSON. Only Keras's own plain layers pass, so that reading one runs no other code."""

import json
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import Any

import keras

from rulcore.core.errors import RulcoreError

LAYER_FAMILIES = (
    *("activations", "attention", "convolutional", "core", "merging", "normalization", "pooling", "regularization"),
    *("reshaping", "rnn", "preprocessing.normalization", "preprocessing.rescaling"),
)
"""The others can read files or wrap foreign code."""
VALUES = ("__keras_tensor__", "__tuple__", "__slice__", "__ellipsis__", "__numpy__", "__tensor__")


def architecture_of(model: keras.Model) -> str:
    try:
        config = keras.saving.serialize_keras_object(model)
    except (NotImplementedError, TypeError, ValueError) as error:
        raise _refusal("a layer without a configuration") from error
    text = json.dumps(_without_compilation(config))
    model_from(text)
    return text


def model_from(architecture: str) -> keras.Model:
    config = json.loads(architecture)
    for part in _objects(config):
        module, name = part.get("module"), part["class_name"]
        if (module, name) not in _permitted() or part.get("registered_name") not in (None, name):
            raise _refusal(f"the function {part.get('config')}" if name == "function" else f"one of class {name}")
    try:
        return keras.saving.deserialize_keras_object(config, safe_mode=True)
    except (TypeError, ValueError) as error:
        raise _refusal("a part that Keras cannot rebuild") from error


def _refusal(part: str) -> RulcoreError:
    return RulcoreError(f"A model file holds no code, so only Keras's standard layers fit in it. This has {part}.")


def _without_compilation(config: Any) -> Any:
    if isinstance(config, dict):
        return {key: _without_compilation(value) for key, value in config.items() if key != "compile_config"}
    return list(map(_without_compilation, config)) if isinstance(config, list | tuple) else config


def _objects(config: Any) -> Iterator[dict[str, Any]]:
    if isinstance(config, dict) and "class_name" in config:
        yield config
    if isinstance(config, dict | list):
        for part in config.values() if isinstance(config, dict) else config:
            yield from _objects(part)


@cache
def _permitted() -> set[tuple[str | None, str]]:
    """Each class as a configuration names it."""
    families = tuple(f"keras.src.layers.{family}" for family in LAYER_FAMILIES)
    kinds = {"keras.layers": [kind for kind in _classes(keras.layers) if kind.__module__.startswith(families)]}
    for module in (keras.initializers, keras.regularizers, keras.constraints):
        kinds[module.__name__] = _classes(module)
    for module in ("keras.src.ops.numpy", "keras.src.ops.nn"):
        kinds[module] = [kind for kind in _classes(import_module(module)) if kind.__module__ == module]
    names: set[tuple[str | None, str]] = {(module, kind.__name__) for module in kinds for kind in kinds[module]}
    names |= {("keras", "Sequential"), ("keras.src.models.functional", "Functional"), ("keras", "DTypePolicy")}
    return (names | {(None, name) for name in VALUES}) - {("keras.layers", "Lambda")}


def _classes(module: Any) -> list[type]:
    return [kind for kind in vars(module).values() if isinstance(kind, type)]
