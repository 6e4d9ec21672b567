"""Reading, changing and copying the parameters of users' own objects, which declare no types."""

import copy
import inspect
import json
import math
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np

from rulcore.core.errors import RulcoreError
from rulcore.core.optional import import_extra

Owner = TypeVar("Owner")


def constructor_call(estimator: Any) -> inspect.BoundArguments:
    """The call that would build the estimator again. An attribute named as a parameter holds its present value."""
    arguments, keywords = vars(estimator)["_constructed_with"]
    call = inspect.signature(estimator.__init__).bind_partial(*arguments, **keywords)
    call.apply_defaults()
    call.arguments.update({key: vars(estimator)[key] for key in named_arguments(call) if key in vars(estimator)})
    return call


def named_arguments(call: inspect.BoundArguments) -> dict[str, Any]:
    gathering = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    return {key: value for key, value in call.arguments.items() if call.signature.parameters[key].kind not in gathering}


def json_value(value: Any) -> Any:
    """The value as JSON holds it, or else a description that is the same in every run."""
    if isinstance(value, np.generic | np.ndarray):
        return json_value(value.tolist())
    if isinstance(value, list | tuple):
        return list(map(json_value, value))
    if isinstance(value, Mapping):
        return {str(key): json_value(item) for key, item in value.items()}
    if isinstance(value, str | int | None) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return " ".join(re.sub(r" at 0x\w+", "", repr(value)).split())


def from_shell(value: Any, present: Any) -> Any:
    """Text that spells a number, true, false or null as that, and as a list where the `present` value is one."""
    if not isinstance(value, str):
        return value
    if isinstance(present, list | tuple):
        return type(present)(from_shell(item, None) for item in re.split("[+,]", value) if item)
    with suppress(ValueError):
        return json.loads(value.lower().replace("none", "null"))
    with suppress(ValueError):
        return float(value)  # Such as .5, which is no JSON.
    return value


def unfitted_copy(owner: Owner, estimator_class: type) -> Owner:
    """A deep copy in which every model, be it rulcore's, scikit-learn's or Keras's, starts anew."""
    replacements: dict[int, Any] = {}
    pending: list[Any] = [vars(owner) if isinstance(owner, estimator_class) else owner]
    seen = {id(owner)} if isinstance(owner, estimator_class) else set()
    while pending:
        if id(part := pending.pop()) in seen:
            continue
        seen.add(id(part))
        if isinstance(part, estimator_class):
            replacements[id(part)] = part.unfitted()  # type: ignore[attr-defined]
        elif "keras" in sys.modules and isinstance(part, sys.modules["keras"].Model):
            replacements[id(part)] = import_extra("rulcore.models.copying", "models").untrained_copy(part)
        elif "sklearn.base" in sys.modules and hasattr(part, "get_params") and not isinstance(part, type):
            replacements[id(part)] = sys.modules["sklearn.base"].clone(part)
        elif isinstance(part, list | tuple | dict):
            pending.extend(part.values() if isinstance(part, dict) else part)
    try:
        return copy.deepcopy(owner, replacements)
    except (TypeError, copy.Error) as error:
        raise RulcoreError(
            f"Each training gets its own copy of a model, but a {type(owner).__name__} cannot be copied: {error}. "
            "Create that part in its `fit`."
        ) from error
