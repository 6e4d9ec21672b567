"""MATLAB files of every version: numeric variables, and those within structs, struct arrays and cells."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from rulcore.core.errors import RulcoreError
from rulcore.recordings.formats.arrays import array_columns, longest_of, without_lone_name
from rulcore.recordings.formats.files import decoding, once_per_file
from rulcore.recordings.formats.rates import rate_in_properties
from rulcore.recordings.formats.samples import SHORTEST_SIGNAL, Column, Samples
from rulcore.recordings.formats.speeds import speed_in_properties
from rulcore.recordings.recording import check_size

_NO_SIGNALS = ("string", "datetime", "duration", "categorical", "function_handle", "logical")
_NAME_FIELDS = ("name", "label", "title", "channelname", "channel_name")
_UNIT_FIELDS = ("unit", "units", "yunit", "y_unit", "yunits", "y_units")


@dataclass(frozen=True)
class _Object:
    """A table or other object, of which the file holds only a handle that MATLAB alone can follow."""

    kind: str


@contextmanager
def open_mat(path: Path, start: int, count: int | None) -> Iterator[Samples]:
    with decoding(path, "MATLAB"):
        import h5py

        if h5py.is_hdf5(path):
            with h5py.File(path, "r", locking=False) as file:
                yield Samples(path, variable_columns(path, _from_hdf5(file)), start, count)
        elif count:
            yield Samples(path, _load_once(path), start, count)
        else:
            _refuse_if_huge(path)
            yield Samples(path, _load(path))


def _refuse_if_huge(path: Path) -> None:
    from scipy.io import whosmat

    with suppress(TypeError):  # It cannot list a file that holds an object.
        check_size(path, max((max(shape) for _, shape, _ in whosmat(path)), default=0), 0)


def _load(path: Path) -> list[Column]:
    from scipy.io import loadmat

    return variable_columns(path, _from_scipy(loadmat(path, squeeze_me=True)))


_load_once = once_per_file(_load)


def _from_scipy(node: Any) -> Any:
    """A struct becomes a dict, and a cell or struct array a list. Arrays, numbers and text stay."""
    from scipy.io.matlab import MatlabFunction, MatlabObject, MatlabOpaque

    if isinstance(node, MatlabOpaque):
        *name, _, kind = (text.decode() if isinstance(text, bytes) else text for text in node.ravel()[0].item()[:-1])
        return {name[0]: _Object(kind)} if any(name) else _Object(kind)
    if isinstance(node, MatlabObject | MatlabFunction):
        return _Object(getattr(node, "classname", "function_handle"))
    if isinstance(node, dict):
        variables = {name: _from_scipy(value) for name, value in node.items() if not name.startswith("__")}
        return variables | variables.pop("None", {})  # SciPy files an object under None, with its name inside.
    if not isinstance(node, np.ndarray):
        return node
    if node.dtype.names:
        records = [{name: _from_scipy(record[name]) for name in node.dtype.names} for record in node.ravel("F")]
        return records[0] if len(records) == 1 else records
    if node.dtype.kind == "O":
        return [_from_scipy(item) for item in node.ravel("F")]
    return node.item() if node.size == 1 else node


def _from_hdf5(node: Any) -> Any:
    """As `_from_scipy`, for version 7.3. The arrays stay on disk."""
    import h5py

    kind = node.attrs.get("MATLAB_class", "")
    kind = kind.decode() if isinstance(kind, bytes) else kind
    if "MATLAB_object_decode" in node.attrs or kind in _NO_SIGNALS:
        return _Object(kind or "object")
    if "MATLAB_empty" in node.attrs or "MATLAB_sparse" in node.attrs:
        return None
    if isinstance(node, h5py.Group):
        fields = {name: _from_hdf5(child) for name, child in node.items() if not name.startswith("#")}
        # A struct array keeps each field as a list with an item per struct, which unlike a cell has no class.
        if (
            kind
            and fields
            and all(isinstance(fields[key], list) and "MATLAB_class" not in node[key].attrs for key in fields)
        ):
            return [dict(zip(fields, record, strict=True)) for record in zip(*fields.values(), strict=True)]
        return fields
    if h5py.check_ref_dtype(node.dtype):
        return [_from_hdf5(node.file[reference]) for reference in node[()].ravel()]
    if kind == "char":
        return node[()].astype("<u2").tobytes().decode("utf-16-le", "replace")
    return np.asarray(node[()]).item() if node.size == 1 else node


def variable_columns(path: Path, variables: dict[str, Any]) -> list[Column]:
    """The arrays among a file's variables, described by the numbers and texts beside them."""
    columns = list(_columns(variables, ""))
    if not columns:
        raise RulcoreError(f"{path} holds no array of numbers.")
    # What names the file rather than the sensor, as in X105_DE_time, would rename the channels from file to file.
    own_name = rf"^X\d+_|^[^\W\d]?{re.escape(path.stem)}[._]" if re.search(r"\d", path.stem) else r"^X\d+_"
    prefixes = {match[0] for column in columns if (match := re.match(own_name, column.name))}
    if len(prefixes) == 1 and all(re.match(own_name, column.name) for column in longest_of(columns)):
        columns = [
            replace(column, name=re.sub(own_name, "", column.name), aliases=(column.name, *column.aliases))
            for column in columns
        ]
    return without_lone_name(columns)


def _columns(node: Any, name: str, label: str = "") -> Iterator[Column]:
    """`name` is the way to the node as MATLAB writes it, and `label` the last field on that way."""
    if isinstance(node, dict):
        yield from _struct_columns(node, name)
    elif isinstance(node, list):
        for number, item in enumerate(node, 1):
            yield from _columns(item, f"{name}({number})" if isinstance(item, dict) else f"{name}{{{number}}}", label)
    elif isinstance(node, _Object) and node.kind not in _NO_SIGNALS:
        problem = (
            f"is a MATLAB {node.kind}, an object that only MATLAB can read. Save its columns as plain arrays, "
            "or as CSV with writetable or writetimetable"
        )
        yield Column.unreadable(name, SHORTEST_SIGNAL, problem)
    elif hasattr(node, "dtype") and not hasattr(node, "nnz") and node.size > 1 and node.dtype.kind not in "USb":
        yield from array_columns(node, Column(name, node, aliases=(label,) if label != name else (), label=label))


def _struct_columns(fields: Mapping[str, Any], name: str) -> list[Column]:
    """Fields in the order of their names. The struct's rate, unit and name speak of its longest arrays."""
    settings = _settings_in(fields)
    header: dict[str, Any] = {}  # From structs that hold no signal, such as info or params.
    columns = []
    for key in sorted(fields, key=lambda key: (key.rstrip("0123456789"), len(key), key)):
        found = list(_columns(fields[key], f"{name}.{key}".lstrip("."), key))
        own = _settings_of(key, settings) if found else {}
        columns += [_described(column, own) for column in found]
        if isinstance(fields[key], dict) and all(len(column) < SHORTEST_SIGNAL for column in found):
            header |= _settings_in(fields[key])
    longest = {id(column) for column in longest_of(columns)}
    common = {key: value for key, value in settings.items() if not any(part in fields for part in _owners(key))}
    columns = [
        _described(_described(column, common), header) if id(column) in longest else column for column in columns
    ]
    if speed := speed_in_properties(header | dict(fields)):
        columns = [replace(column, speed_rpm=column.speed_rpm or speed) for column in columns]
    title = _text_in(settings, _NAME_FIELDS)
    if title and name and len(columns) == 1:
        return [replace(columns[0], name=title, aliases=(columns[0].name, name), label=title)]
    return columns


def _settings_in(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if isinstance(value, int | float | str)}


def _owners(setting: str) -> list[str]:
    """The variables that a setting such as fs_tach or tach_unit may belong to."""
    return [setting.partition("_")[2], setting.rpartition("_")[0]]


def _settings_of(variable: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key.removeprefix(f"{variable}_").removesuffix(f"_{variable}"): value
        for key, value in settings.items()
        if variable in _owners(key)
    }


def _described(column: Column, settings: Mapping[str, Any]) -> Column:
    if not settings:
        return column
    unit, rate = column.unit or _text_in(settings, _UNIT_FIELDS), column.rate or rate_in_properties(settings)
    return replace(column, unit=unit, rate=rate)


def _text_in(settings: Mapping[str, Any], keys: tuple[str, ...]) -> str:
    return next((text.strip() for key, text in settings.items() if key.lower() in keys and isinstance(text, str)), "")
