"""A digest of a user's code and of all that it uses, so that an edit never meets cached values of the old code."""

import dis
import hashlib
import logging
import sys
import sysconfig
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

_MUTATORS = frozenset(
    ("add", "append", "appendleft", "clear", "extend", "insert", "put", "setdefault", "update", "write")
)
_PLAIN_STATE = (list, dict, set, deque, int, float, np.ndarray, type(None))
_CLASS_RECORDS = ("__module__", "__doc__", "__firstlineno__", "__dataclass_fields__", "_abc_impl", "__slotnames__")


class Fingerprint:
    """Follows a function or class into the values, functions and modules of the user's own that it names.

    Installed libraries count by name only. So does a variable that the code itself changes, as a counter or a memo:
    that is its state, and no part of its definition. `modules` are the user's modules that it came across.
    """

    def __init__(self, code: object) -> None:
        self._hash = hashlib.sha256()
        self._seen: dict[int, object] = {}  # The objects are held, so that none of their ids is used again.
        self.modules: set[str] = set()
        self._add(code)
        if isinstance(code, FunctionType) and is_installed(code.__code__.co_filename):  # It may yet be the user's.
            package = sys.modules.get(code.__module__.partition(".")[0])
            self._add((code.__code__, code.__defaults__, getattr(package, "__version__", None)))
        self.digest = self._hash.hexdigest()[:16]
        del self._hash, self._seen

    def _say(self, *words: object) -> None:
        self._hash.update(repr(words).encode())

    def _add(self, value: Any, names: frozenset[str] = frozenset()) -> None:
        """`names` are the attributes that the surrounding code mentions, which is all it can take from a module."""
        if value is None or isinstance(value, bool | int | float | complex | str | bytes | np.generic):
            self._say(value)
        elif isinstance(value, ModuleType):
            self._add_module(value, names)
        elif isinstance(value, tuple):
            self._add(len(value) if type(value) is tuple else type(value))
            for item in value:
                self._add(item, names)
        elif isinstance(value, set | frozenset):
            self._say(sorted(Fingerprint(item).digest for item in value))
        elif id(value) not in self._seen:
            self._seen[id(value)] = value
            self._add_object(value, names)
        else:
            self._say(list(self._seen).index(id(value)))

    def _add_object(self, value: Any, names: frozenset[str]) -> None:
        if value is np.random.mtrand._rand:  # SciPy's distributions hold it, and it starts anew in every process.
            return
        if type(value) is np.ndarray and not value.dtype.hasobject:
            self._say(value.dtype.str, value.shape)
            self._hash.update(value.tobytes())
        elif isinstance(value, list | Mapping):
            self._add((type(value), getattr(value, "default_factory", None)))
            self._add(tuple(value.items() if isinstance(value, Mapping) else value), names)
        elif isinstance(value, CodeType):
            self._say(value.co_code, value.co_names, value.co_varnames, value.co_exceptiontable)
            self._add(value.co_consts)
        elif isinstance(value, FunctionType):
            self._add_function(value)
        elif isinstance(value, MethodType):
            self._add((value.__func__, value.__self__))
        elif isinstance(value, property):
            self._add(value.fget)
        elif isinstance(value, type):
            self._say(value.__qualname__)
            if self._is_users(sys.modules.get(value.__module__)):
                members = {key: item for key, item in vars(value).items() if key not in _CLASS_RECORDS}
                self._add((value.__bases__, members))
        elif hasattr(value, "__wrapped__"):  # As by Numba, or by a memo.
            is_own = self._is_users(sys.modules.get(type(value).__module__))
            self._add((type(value), vars(value)) if is_own else value.__wrapped__)
        elif hasattr(value, "function") and hasattr(value, "setting_values"):  # Another feature.
            self._add((value.function, value.setting_values()))
        else:
            self._add(type(value))
            with suppress(Exception):  # What cannot be pickled, such as a lock, has no content to go by.
                parts = () if isinstance(value, logging.Logger) else value.__reduce_ex__(2)
                self._add(parts if isinstance(parts, str) else tuple(_listed(part) for part in parts[1:]), names)

    def _add_function(self, function: FunctionType) -> None:
        code = function.__code__
        codes = list(_nested(code))
        state = {name for one in codes for name in _changed_names(one)}
        names = frozenset(name for one in codes for name in one.co_names)
        used = {}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # It is not yet assigned.
                used[name] = cell.cell_contents
        if is_installed(code.co_filename):
            self._say(function.__module__, function.__qualname__)
            used = {name: value for name, value in used.items() if isinstance(value, FunctionType)}
            used["registry"] = getattr(function, "registry", None)  # Of functools.singledispatch.
        else:
            self._is_users(sys.modules.get(function.__module__))
            self._add(code.replace(co_consts=tuple(None if one is function.__doc__ else one for one in code.co_consts)))
            self._add((function.__defaults__, function.__kwdefaults__))
            steps = [step for one in codes for step in dis.get_instructions(one)]
            loaded = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
            used |= {name: function.__globals__[name] for name in loaded & function.__globals__.keys()}
            used |= {f"import {place}": module for place, module in enumerate(_users_imports(steps, function))}
            written = {step.argval for step in steps if step.opname == "STORE_ATTR"}
            used |= {f".{name}": value for name, value in vars(function).items() if name not in written}
        for name, value in sorted(used.items()):
            if not (name in state and isinstance(value, _PLAIN_STATE)):
                self._add(value, names)

    def _add_module(self, module: ModuleType, names: frozenset[str]) -> None:
        self._say(module.__name__)
        if self._is_users(module):
            public = {name for name in vars(module) if not name.startswith("__")}
            for name in sorted(public if "getattr" in names else names & public):
                self._add(vars(module)[name], names - {name, "getattr"})

    def _is_users(self, module: ModuleType | None) -> bool:
        if module is None:
            return True
        file = getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", ())), None)
        is_users = module.__name__ == "__main__" or bool(file and not is_installed(file))
        if is_users:
            self.modules.add(module.__name__)
        return is_users


def _users_imports(steps: list[dis.Instruction], function: FunctionType) -> Iterator[ModuleType]:
    """The user's modules that a function imports as it runs. Each import follows its level and its list of names."""
    steps = [step for step in steps if step.opname != "EXTENDED_ARG"]
    for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            with suppress(ImportError, ValueError):
                spec = None if level.argval else find_spec(step.argval.partition(".")[0])
                places = [spec.origin] if spec and spec.has_location else (spec and spec.submodule_search_locations)
                if level.argval or any(not is_installed(str(place)) for place in places or ()):
                    yield __import__(step.argval, function.__globals__, None, members.argval, level.argval)


def _listed(part: Any) -> Any:
    return tuple(part) if isinstance(part, Iterator) else part


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _changed_names(code: CodeType) -> Iterator[str]:
    """The outer variables that the code assigns, stores into, or calls a method such as ``append`` on."""
    steps = list(dis.get_instructions(code))
    targets = {_start(step) for step in steps if step.opname == "STORE_SUBSCR"} - {None}
    for step, following in pairwise(steps):
        if step.opname in ("STORE_GLOBAL", "STORE_DEREF"):
            yield step.argval
        elif step.opname in ("LOAD_GLOBAL", "LOAD_DEREF"):
            is_called = following.opname in ("LOAD_METHOD", "LOAD_ATTR") and following.argval in _MUTATORS
            if is_called or _start(step) in targets:
                yield step.argval


def _start(step: dis.Instruction) -> tuple[int | None, int] | None:
    place = step.positions
    return (place.lineno, place.col_offset) if place and place.col_offset is not None else None


@cache
def is_installed(file: str) -> bool:
    """Whether a file is Python's, a library's or rulcore's. Code typed into a notebook has no real file."""
    folders = (sysconfig.get_path("stdlib"), Path(__file__).parents[1])
    path = Path(file).resolve()
    is_library = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    return file.startswith("<frozen") or is_library or any(path.is_relative_to(Path(one).resolve()) for one in folders)
