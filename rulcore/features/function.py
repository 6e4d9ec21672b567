"""A feature group made of a user's plain function."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import field, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from rulcore.core.errors import RulcoreError
from rulcore.core.settings import check_keys, converted
from rulcore.features.fingerprint import Fingerprint
from rulcore.features.group import FeatureGroup, Rig

_NUMBER = int | float
_SETTING_TYPES: dict[type, Any] = {
    bool: bool,
    int: _NUMBER,
    float: float,
    str: str,
    tuple: tuple[_NUMBER, ...],
    type(None): _NUMBER | None,
}
"""What a keyword accepts, by the type of its default."""
_RATE_NAMES = ("sample_rate", "fs")
_RESERVED = ("tag", "version", "code", *_RATE_NAMES)


class FunctionGroup(FeatureGroup):
    """What `feature` returns. It can still be called like the function."""

    function: Any
    label: str
    revision: int = 1
    options: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.label.isidentifier():
            raise RulcoreError(f"{self.label!r} cannot name a feature group. Use rulcore.feature(function, name=...).")
        try:
            keywords = list(self._signature.parameters)[self._arguments :]
            self._signature.bind(*range(self._arguments), **{name: 1 for name in keywords if name in _RATE_NAMES})
        except TypeError as error:
            raise RulcoreError(
                f"The feature {self.label} must take (x) or (x, sample_rate), and have defaults for the rest: {error}."
            ) from None

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self.function(*arguments, **self.options | options)

    def __repr__(self) -> str:
        return f"<feature {self.name}{self._signature}>"

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def kind(self) -> str:  # type: ignore[override]
        return self.label

    @property
    def version(self) -> int:  # type: ignore[override]
        return self.revision

    @property
    def is_built_in(self) -> bool:
        return False

    @cached_property
    def fingerprint(self) -> Fingerprint:
        return Fingerprint(self.function)

    @cached_property
    def _signature(self) -> inspect.Signature:
        try:
            return inspect.signature(self.function)
        except (TypeError, ValueError):  # Compiled functions may have none.
            return inspect.signature(lambda x: None)

    @cached_property
    def _arguments(self) -> int:
        """Whether it gets the samples alone, or their rate too."""
        second = list(self._signature.parameters.values())[1:2]
        is_rate = [one.default is one.empty or one.name in _RATE_NAMES for one in second]
        return 2 if any(is_rate) and second[0].kind <= second[0].POSITIONAL_OR_KEYWORD else 1

    @cached_property
    def _defaults(self) -> dict[str, Any]:
        """The keywords that are settings: those whose default is a plain value."""
        return {
            one.name: one.default
            for one in list(self._signature.parameters.values())[self._arguments :]
            if type(one.default) in _SETTING_TYPES
            and one.name not in _RESERVED
            and (not isinstance(one.default, tuple) or all(isinstance(item, _NUMBER) for item in one.default))
        }

    def setting_values(self) -> dict[str, Any]:
        return self._defaults | self.options

    def changed(self, changes: Mapping[str, Any], owner: str = "") -> Self:
        check_keys(owner or self.name, changes, [*self._defaults, "tag"])
        options = {key: _setting(key, value, self._defaults[key]) for key, value in changes.items() if key != "tag"}
        return replace(self, options=self.options | options, tag=changes.get("tag", self.tag))

    def with_settings(self, **settings: Any) -> Self:
        """A copy with other values for the function's keywords, or with a `tag`."""
        return self.changed(settings)

    def compute(self, signal: np.ndarray, reference: np.ndarray, rig: Rig) -> dict[str, Any]:
        arguments = (signal.copy(), rig.facts.sample_rate)[: self._arguments]  # It may work on its samples in place.
        keywords = list(self._signature.parameters)[self._arguments :]
        result = self(*arguments, **{name: rig.facts.sample_rate for name in keywords if name in _RATE_NAMES})
        values = dict(result) if hasattr(result, "keys") else {self.label: result}
        for key, value in values.items():
            number = np.asarray(np.nan if value is None and hasattr(result, "keys") else value)
            if not (isinstance(key, str) and key) or number.size != 1 or number.dtype.kind not in "fiub":
                raise TypeError(f"it must return a real number or a dictionary of them, got {key!r}: {value!r:.60}")
            values[key] = float(number.item())
        return values


def _setting(key: str, value: Any, default: Any) -> Any:
    try:
        return converted(key, value, _SETTING_TYPES[type(default)])
    except RulcoreError:
        if default is None and isinstance(value, str | bool):  # None says nothing of the type.
            return value
        raise


def feature(function: Callable[..., Any] | None = None, /, *, version: int = 1, name: str | None = None) -> Any:
    """Make a function into a feature group that `extract` caches, computes in parallel and resumes.

    Parameters
    ----------
    function : takes ``(x)`` or ``(x, sample_rate)``, where `x` is one channel of one snapshot, and returns a number or
        a dictionary of numbers by name. Further keywords with plain defaults are its settings.
    version : raise it if the values change for a reason outside the code, such as a file that it reads. An edit to the
        function, or to what it uses of your own code, is noticed without that.
    name : of the group; the function's by default

    >>> @rulcore.feature(version=1)
    ... def crossings(x, sample_rate, level=0.0):
    ...     return {"zero_crossings": np.count_nonzero(np.diff(x > level)) * sample_rate / len(x)}
    >>> run = rulcore.simulate_bearing(name="Pump", snapshots=3, samples=512)
    >>> pump = rulcore.extract_arrays(run.snapshots, run.facts, features=[crossings.with_settings(level=0.1)])
    >>> pump["horizontal_zero_crossings"].shape, pump.group("crossings").settings["level"]
    ((3,), 0.1)
    """
    if function is None:
        return partial(feature, version=version, name=name)
    if not callable(function):
        raise RulcoreError(f"rulcore.feature takes a function, not {function!r:.60}.")
    label = name or getattr(function, "__name__", None) or getattr(getattr(function, "func", None), "__name__", "")
    return FunctionGroup(function=function, label=label, revision=converted("version", version, int))
