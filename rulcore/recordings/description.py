"""What the user states about recordings, in ``rulcore.toml`` files and in options."""

import difflib
import math
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import MISSING, asdict, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from rulcore.core.errors import RulcoreError
from rulcore.core.facts import Facts, Geometry
from rulcore.recordings.dates.spellings import is_time_format
from rulcore.recordings.formats.delimited import read_decoded
from rulcore.recordings.recording import MAX_SAMPLES

FILE_NAME = "rulcore.toml"


@dataclass(frozen=True)
class _Kind:
    wanted: str
    accepts: Callable[[Any], bool]
    convert: Callable[[Any], Any] = lambda value: value


def _is_number(value: Any) -> bool:
    is_real = isinstance(value, int | float | np.integer | np.floating) and not isinstance(value, bool)
    return is_real and abs(value) < 1e30


def _is_count(value: Any) -> bool:
    return _is_number(value) and value == math.floor(value) and value > 0


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _is_list(value: Any, accepts: Callable[[Any], bool]) -> bool:
    return isinstance(value, list) and all(map(accepts, value)) and 0 < len(value) == len(set(value))


_POSITIVE = _Kind("a number above 0", lambda value: _is_number(value) and value > 0, float)
_TEXT = _Kind("text in quotes", _is_text)
_NAME = _Kind("a name in quotes, without a slash", lambda value: _is_text(value) and "/" not in value)
_KEYS = {
    "dataset": _NAME,
    "name": _NAME,
    "sample_rate": _POSITIVE,
    "interval": _POSITIVE,
    "failed": _Kind("true or false, without quotes", lambda value: isinstance(value, bool | np.bool_)),
    "channels": _Kind('a list of different names, such as ["x", "y"]', lambda value: _is_list(value, _is_text), tuple),
    "units": _TEXT,
    "scale": _POSITIVE,
    "condition": _TEXT,
    "speed_rpm": _POSITIVE,
    "load_newtons": _POSITIVE,
    "load_rating_newtons": _POSITIVE,
    "geometry": _Kind("a table, [geometry]", lambda value: isinstance(value, dict)),
    "features": _Kind(
        "a table for each group, such as [features.entropy]",
        lambda value: isinstance(value, dict) and all(isinstance(table, dict) for table in value.values()),
    ),
    "files": _Kind('a pattern in quotes, such as "acc_*.csv"', _is_text),
    "time_format": _Kind(
        'strptime codes in quotes, each once, such as "%d-%m-%Y_%H-%M"',
        lambda value: _is_text(value) and is_time_format(value),
    ),
    "columns": _Kind(
        "a list of different headings or channel numbers from 1",
        lambda value: _is_list(value, lambda item: _is_text(item) or _is_count(item)),
    ),
    "snapshot_samples": _Kind(
        f"a whole number from 2 to {MAX_SAMPLES:,}", lambda value: _is_count(value) and 2 <= value <= MAX_SAMPLES, int
    ),
}
_GEOMETRY_KEYS = {
    "balls": _Kind("a whole number above 0", _is_count, int),
    "ball_diameter_mm": _POSITIVE,
    "pitch_diameter_mm": _POSITIVE,
    "contact_angle_degrees": _Kind(
        "a number from 0 to 90", lambda value: _is_number(value) and 0 <= value <= 90, float
    ),
}


@dataclass(frozen=True)
class Description:
    """One ``rulcore.toml``: facts for everything in and below its folder, and facts for single bearings."""

    path: Path
    common: Mapping[str, Any]
    bearings: Mapping[str, Mapping[str, Any]]

    @classmethod
    def load(cls, path: Path) -> "Description":
        try:
            table = tomllib.loads(read_decoded(path))
        except tomllib.TOMLDecodeError as error:
            raise RulcoreError(f"{path} is not valid TOML: {error}.") from error
        bearings = table.pop("bearings", {})
        if not isinstance(bearings, dict) or not all(isinstance(facts, dict) for facts in bearings.values()):
            raise RulcoreError(f"{path}: give each bearing a table of its own, headed [bearings.NAME].")
        return cls(
            path,
            _checked_facts(table, str(path)),
            {name: _checked_facts(facts, f"{path}, [bearings.{name}]") for name, facts in bearings.items()},
        )

    def keys_for(self, place: Path, name: str) -> list[str]:
        """The bearing tables that apply: by the bearing's name, then by its path from this file."""
        below = place.as_posix().removeprefix(f"{self.path.parent.as_posix()}/")
        return [key for key in dict.fromkeys((name, below)) if key in self.bearings]


def check_facts(facts: Facts) -> None:
    """Hold facts given in Python to the rules of the file, except that names may hold slashes."""
    table: dict[str, Any] = asdict(facts) | {"condition": facts.condition or None}
    table |= {key: table[key].replace("/", "_") for key in ("dataset", "name") if isinstance(table[key], str)}
    if isinstance(facts.channels, tuple):
        table["channels"] = list(facts.channels)
    for key, unit in (("interval", "seconds"), ("sample_rate", "Hz")):
        if table[key] is None:
            raise RulcoreError(f"The facts of {facts.full_name} lack {key}. Give it in {unit}.")
    _checked_facts({key: value for key, value in table.items() if value is not None}, f"The facts of {facts.full_name}")


def checked_options(**options: Any) -> dict[str, Any]:
    """The options that were given, checked like the keys of the same names."""
    return _checked({key: value for key, value in options.items() if value is not None}, _KEYS, "Options")


def _checked_facts(table: dict[str, Any], where: str) -> dict[str, Any]:
    facts = _checked(table, _KEYS, where)
    if "geometry" in facts:
        sizes = _checked(facts["geometry"], _GEOMETRY_KEYS, f"{where}, [geometry]")
        if missing := [size.name for size in fields(Geometry) if size.default is MISSING and size.name not in sizes]:
            raise RulcoreError(f"{where}: [geometry] also needs {' and '.join(missing)}.")
        if sizes["ball_diameter_mm"] >= sizes["pitch_diameter_mm"]:
            raise RulcoreError(f"{where}: ball_diameter_mm must be less than pitch_diameter_mm.")
        facts["geometry"] = Geometry(**sizes)
    return facts


def _checked(table: dict[str, Any], kinds: dict[str, _Kind], where: str) -> dict[str, Any]:
    for key, value in table.items():
        if key in _KEYS and key not in kinds:
            raise RulcoreError(f"{where}: {key} is not part of the geometry. Move it above that heading.")
        if key not in kinds:
            close = difflib.get_close_matches(key.lower(), [*kinds, "bearings"], n=1)
            advice = f"Did you mean {close[0]}?" if close else f"The keys are {', '.join(kinds)}."
            raise RulcoreError(f"{where}: unknown key {key!r}. {advice}")
        if not kinds[key].accepts(value):
            raise RulcoreError(f"{where}: {key} must be {kinds[key].wanted}, not {value!r}.")
    return {key: kinds[key].convert(value) for key, value in table.items()}
