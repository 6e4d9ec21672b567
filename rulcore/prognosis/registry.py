"""The models by name, and their settings."""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields, replace
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from rulcore.core.errors import RulcoreError
from rulcore.core.optional import import_extra
from rulcore.prognosis.estimator import Estimator

ESTIMATORS = {
    "default": "rulcore.prognosis.estimators.default_model:DefaultModel",
    "exponential": "rulcore.prognosis.estimators.exponential:ExponentialModel",
    "constant": "rulcore.prognosis.estimators.baselines:Constant",
    "age": "rulcore.prognosis.estimators.baselines:AgeOnly",
    "cae-bilstm": "rulcore.models.spectrum_networks:CaeBilstm",
    "cae": "rulcore.models.spectrum_networks:Cae",
    "spectrum-bilstm": "rulcore.models.spectrum_networks:SpectrumBilstm",
    "ceemdan-cnn-abilstm": "rulcore.models.trend_networks:CeemdanCnnAbilstm",
    "cnn-bilstm": "rulcore.models.trend_networks:CnnBilstm",
    "bilstm": "rulcore.models.trend_networks:Bilstm",
    "lstm": "rulcore.models.trend_networks:Lstm",
    "gru": "rulcore.models.trend_networks:Gru",
}
"""Each is imported on first use, so that Keras loads only for a network."""

MAX_SEED = 2**31 - 1


def _location(model: str) -> str:
    if model not in ESTIMATORS:
        raise RulcoreError(f"There is no model {model!r}. Choose from: {', '.join(ESTIMATORS)}.")
    return ESTIMATORS[model]


def is_network(model: str) -> bool:
    return _location(model).startswith("rulcore.models.")


def estimator_class(model: str) -> type[Estimator]:
    module, _, name = _location(model).partition(":")
    return getattr(import_extra(module, "models"), name)


def setting_names(model: str) -> list[str]:
    return [field.name for field in fields(estimator_class(model).presets["compact"])]


def make_estimator(model: str, preset: str = "compact", settings: Mapping[str, Any] | None = None) -> Estimator:
    """An unfitted estimator whose preset is changed by `settings`. Their values may be text, as typed in a shell."""
    kind = estimator_class(model)
    if preset not in kind.presets:
        raise RulcoreError(f"The {model} model has no preset {preset!r}. Choose from: {', '.join(kind.presets)}.")
    base, names = kind.presets[preset], setting_names(model)
    annotations = get_type_hints(type(base))
    changes = {}
    for key, value in (settings or {}).items():
        if key not in names:
            raise RulcoreError(f"The {model} model has no setting {key!r}. It has: {', '.join(names) or 'none'}.")
        changes[key] = setting_value(key, value, annotations[key])
    return kind(replace(base, **changes))


def setting_value(key: str, value: Any, annotation: Any) -> Any:
    """`value` as the annotated type."""
    try:
        return _convert(value.item() if isinstance(value, np.generic) else value, annotation)
    except ValueError:
        raise RulcoreError(f"{key} must be {_describe(annotation)}, not {value!r}.") from None


def setting_text(value: Any) -> str:
    """A setting as it is typed on the command line."""
    if isinstance(value, list | tuple):
        return "+".join(map(setting_text, value))
    return value if isinstance(value, str) else json.dumps(value)


def _convert(value: Any, annotation: Any) -> Any:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        for option in sorted(arguments, key=lambda option: (option is not NoneType, option is str)):
            with suppress(ValueError):
                return _convert(value, option)
    elif origin is tuple:
        items = value.replace("+", ",").split(",") if isinstance(value, str) else np.atleast_1d(value).tolist()
        return tuple(_convert(item, arguments[0]) for item in items if item != "")
    elif origin is Literal:
        for option in arguments:
            if setting_text(option) == setting_text(value):
                return option
    else:
        if isinstance(value, str) and annotation is not str:
            value = json.loads(value.lower()) if annotation in (bool, NoneType) else annotation(value)
        if annotation is float and type(value) is int:
            value = float(value)
        if type(value) is annotation and (annotation is not float or math.isfinite(value)):
            return value
    raise ValueError(value)


def _describe(annotation: Any) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is tuple:
        return f"a list joined by +, each {_describe(arguments[0])}"
    if origin is not None:
        return " or ".join(map(setting_text if origin is Literal else _describe, arguments))
    return {int: "a whole number", float: "a number", bool: "true or false", str: "text", NoneType: "null"}[annotation]
