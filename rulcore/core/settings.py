"""Settings declared once: an annotation gives the keyword, the ``--set`` and TOML key, and the error message."""

import difflib
import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Annotated, Any, Self, dataclass_transform, get_type_hints

import msgspec
import numpy as np
from msgspec import Meta, inspect

from rulcore.core.errors import RulcoreError

Positive = Annotated[float, Meta(gt=0)]
Seed = Annotated[int, Meta(ge=0, le=2**31 - 1)]


@dataclass_transform(kw_only_default=True, frozen_default=True)
@dataclass(frozen=True, kw_only=True)
class Settings:
    """A subclass is a frozen dataclass whose fields are checked, and converted if they come as text from a shell.

    >>> class Smoothing(Settings):
    ...     window: Annotated[int, Meta(ge=1, le=99)] = 5
    >>> Smoothing().changed({"window": "7"})
    Smoothing(window=7)
    """

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)

    def __new__(cls, *_: Any, **given: Any) -> Self:
        check_keys(cls.__name__, given, annotations_of(cls))
        return super().__new__(cls)

    def __post_init__(self) -> None:
        for key, annotation in annotations_of(type(self)).items():
            object.__setattr__(self, key, converted(key, getattr(self, key), annotation))

    def changed(self, changes: Mapping[str, Any], owner: str = "") -> Self:
        """A copy with other values. `owner` is what an error calls it."""
        check_keys(owner or type(self).__name__, changes, annotations_of(type(self)))
        return replace(self, **changes)


def annotations_of(kind: type) -> dict[str, Any]:
    return _annotations(kind)


@cache
def _annotations(kind: type) -> dict[str, Any]:
    hints = get_type_hints(kind, include_extras=True)
    return {field.name: hints[field.name] for field in fields(kind)}


def check_keys(owner: str, given: Iterable[str], known: Iterable[str]) -> None:
    known = list(known)
    for key in given:
        if key not in known:
            hint = "".join(f" Did you mean {close}?" for close in difflib.get_close_matches(key.lower(), known, n=1))
            raise RulcoreError(f"{owner} has no setting {key!r}.{hint} It has: {', '.join(known) or 'none'}.")


def converted(key: str, value: Any, annotation: Any, *, from_text: bool = True) -> Any:
    """`value` as the annotated type. With `from_text`, it may be typed as in a shell, with + between a list's items."""
    plain = _plain(value)
    candidates = [plain]
    if from_text and "tuple" in str(annotation) and not isinstance(plain, list):
        candidates.append(
            [item for item in plain.replace(",", "+").split("+") if item] if isinstance(plain, str) else [plain]
        )
    for candidate in candidates:
        try:
            result = msgspec.convert(candidate, annotation, strict=not (from_text and isinstance(plain, str)))
        except msgspec.ValidationError:
            continue
        if all(math.isfinite(item) for item in np.ravel(np.array(result, object)) if isinstance(item, float)):
            return result
    raise RulcoreError(f"{key} must be {_wanted(inspect.type_info(annotation))}, not {value!r}.")


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


def setting_text(value: Any) -> str:
    """A setting as it is typed on the command line."""
    if isinstance(value, list | tuple):
        return "+".join(map(setting_text, value))
    return value if isinstance(value, str) else json.dumps(value)


def _wanted(kind: Any) -> str:
    """A type in words. ``Meta(description=...)`` overrides them."""
    match kind:
        case inspect.Metadata():
            return (kind.extra_json_schema or {}).get("description") or _wanted(kind.type)
        case inspect.IntType() | inspect.FloatType():
            limits = {"above": kind.gt, "from": kind.ge, "to" if kind.ge is not None else "up to": kind.le}
            words = [f" {word} {limit}" for word, limit in limits.items() if limit is not None]
            return ("a whole number" if isinstance(kind, inspect.IntType) else "a number") + "".join(words)
        case inspect.UnionType():
            return " or ".join(map(_wanted, kind.types))
        case inspect.LiteralType():
            return " or ".join(map(setting_text, kind.values))
        case inspect.VarTupleType() | inspect.ListType():
            return f"a list (joined by + in a shell), each {_wanted(kind.item_type)}"
        case inspect.TupleType():
            return f"a list of {len(kind.item_types)} (joined by + in a shell), each {_wanted(kind.item_types[0])}"
        case inspect.BoolType():
            return "true or false"
        case inspect.NoneType():
            return "null"
    return "text" if isinstance(kind, inspect.StrType) else "a table"
