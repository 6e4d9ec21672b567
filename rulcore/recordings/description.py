"""What the user states about recordings, in ``rulcore.toml`` files and in options."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from msgspec import Meta

from rulcore.core.errors import RulcoreError
from rulcore.core.facts import Facts, MachineClass
from rulcore.core.geometry import geometry_from
from rulcore.core.lives import Replacement
from rulcore.core.settings import check_keys, converted
from rulcore.recordings.dates.spellings import is_time_format
from rulcore.recordings.formats.files import read_decoded
from rulcore.recordings.recording import MAX_SAMPLES

FILE_NAME = "rulcore.toml"

_Positive = Annotated[float, Meta(gt=0, lt=1e30)]
_Count = Annotated[int, Meta(gt=0, le=2**31)]
_Text = Annotated[str, Meta(pattern=r"\S", description="text in quotes")]
_Name = Annotated[str, Meta(pattern=r"^\s*[^/\s][^/]*$", description="a name in quotes, without a slash")]
_KEYS: dict[str, Any] = {
    "dataset": _Name,
    "name": _Name,
    "sample_rate": _Positive,
    "interval": _Positive,
    "failed": Annotated[bool, Meta(description="true or false, without quotes")],
    "channels": Annotated[tuple[_Text, ...], Meta(min_length=1, description='a list of names, such as ["x", "y"]')],
    "units": _Text,
    "scale": _Positive,
    "condition": _Text,
    "speed_rpm": _Positive,
    "load_newtons": _Positive,
    "load_rating_newtons": _Positive,
    "machine": _Text,
    "machine_class": MachineClass,
    "prior_hours": Annotated[float, Meta(ge=0, le=10**7)],
    "expected_life_hours": _Positive,
    "geometry": Annotated[dict[str, Any], Meta(description="a table, [geometry]")],
    "features": Annotated[dict[str, dict[str, Any]], Meta(description="a table per group, such as [features.entropy]")],
    "files": Annotated[str, Meta(pattern=r"\S", description='a pattern in quotes, such as "acc_*.csv"')],
    "time_format": _Text,
    "time_zone": _Text,
    "operation": Annotated[str, Meta(pattern=r"\S", description='the name of a file in quotes, such as "speeds.csv"')],
    "operation_time_format": _Text,
    "replacements": Annotated[list[dict[str, Any]], Meta(description="a table each, headed [[replacements]]")],
    "columns": Annotated[
        tuple[_Text | _Count, ...], Meta(min_length=1, description="a list of headings or channel numbers from 1")
    ],
    "pulses_per_turn": Annotated[float, Meta(ge=0.01, le=2**20)],
    "snapshot_samples": Annotated[int, Meta(ge=2, le=MAX_SAMPLES)],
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
        check_keys(str(path), table, [*_KEYS, "bearings"])
        bearings = table.pop("bearings", {})
        if not isinstance(bearings, dict) or not all(isinstance(facts, dict) for facts in bearings.values()):
            raise RulcoreError(f"{path}: give each bearing a table of its own, headed [bearings.NAME].")
        common = checked_table(table, str(path))
        own = {name: checked_table(facts, f"{path}, [bearings.{name}]") for name, facts in bearings.items()}
        for facts in (common, *own.values()):
            if "operation" in facts:
                facts["operation"] = Path(os.path.abspath(path.parent / facts["operation"]))  # noqa: PTH100 - links stay
        return cls(path, common, own)

    @property
    def logs(self) -> set[Path]:
        return {facts["operation"] for facts in (self.common, *self.bearings.values()) if "operation" in facts}

    def keys_for(self, place: Path, name: str) -> list[str]:
        """The bearing tables that apply: by the bearing's name, then by its path from this file."""
        below = place.as_posix().removeprefix(f"{self.path.parent.as_posix()}/")
        return [key for key in dict.fromkeys((name, below)) if key in self.bearings]


def descriptions_above(path: Path) -> list[Description]:
    files = (folder / FILE_NAME for folder in reversed(path.parents))
    return [Description.load(file) for file in files if file.is_file()]


def described(descriptions: Sequence[Description], place: Path, name: str) -> dict[str, Any]:
    """What the files, from the outermost inwards, say of the bearing of this name that lies at `place`."""
    facts: dict[str, Any] = {}
    for description in descriptions:
        own = [description.bearings[key] for key in description.keys_for(place, name)]
        for table in (description.common, *own):
            features = facts.get("features", {})
            changed = {group: features.get(group, {}) | new for group, new in table.get("features", {}).items()}
            facts |= {**table, "features": features | changed}
    return facts


def check_facts(facts: Facts) -> None:
    """Hold facts given in Python to the rules of the file, except that names may hold slashes."""
    table: dict[str, Any] = asdict(facts) | {"replaced": None, "follows_replacement": None}
    table |= {key: None for key in ("condition", "machine", "machine_class") if table[key] == ""}
    table |= {key: table[key].replace("/", "_") for key in ("dataset", "name") if isinstance(table[key], str)}
    for key, unit in (("interval", "seconds"), ("sample_rate", "Hz")):
        if table[key] is None:
            raise RulcoreError(f"The facts of {facts.full_name} lack {key}. Give it in {unit}.")
    checked_table({key: value for key, value in table.items() if value is not None}, f"The facts of {facts.full_name}")


def checked_options(**options: Any) -> dict[str, Any]:
    """The options that were given, checked like the keys of the same names."""
    return _checked({key: value for key, value in options.items() if value is not None}, _KEYS, "Options")


def checked_table(table: dict[str, Any], where: str) -> dict[str, Any]:
    facts = _checked(table, _KEYS, where)
    if "geometry" in facts:
        if misplaced := [key for key in facts["geometry"] if key in _KEYS]:
            raise RulcoreError(f"{where}: {misplaced[0]} is not part of the geometry. Move it above that heading.")
        facts["geometry"] = geometry_from(facts["geometry"], f"{where}: [geometry]")
    if "replacements" in facts:
        facts["replacements"] = tuple(_replacement(one, f"{where}, [[replacements]]") for one in facts["replacements"])
    return facts


def _replacement(table: dict[str, Any], where: str) -> Replacement:
    others = {key: _KEYS[key] for key in ("failed", "prior_hours")}
    check_keys(where, table, ["at", *others])
    if "at" not in table:
        raise RulcoreError(f"{where} needs `at`: a date, or the number of the new bearing's first snapshot.")
    return Replacement.at(table.pop("at"), f"{where}: at", **_checked(table, others, where))


def _checked(table: dict[str, Any], annotations: dict[str, Any], where: str) -> dict[str, Any]:
    check_keys(where, table, annotations)
    return {key: _value(f"{where}: {key}", key, value, annotations[key]) for key, value in table.items()}


def _value(title: str, key: str, given: Any, annotation: Any) -> Any:
    is_whole = isinstance(given, float) and given.is_integer() and abs(given) < 2**53  # As 1e4 samples.
    value = converted(title, int(given) if is_whole else given, annotation, from_text=False)
    if isinstance(value, tuple) and len(set(value)) < len(value):
        raise RulcoreError(f"{title} must be a list of different items, not {given!r}.")
    if key.endswith("time_format") and not is_time_format(value):
        raise RulcoreError(f'{title} must be strptime codes, each once, such as "%d-%m-%Y_%H-%M", not {given!r}.')
    if key == "time_zone":
        try:
            ZoneInfo(value)
        except (KeyError, ValueError, OSError) as error:
            raise RulcoreError(f'{title} must be a name such as "Europe/Berlin" or "UTC", not {given!r}.') from error
    return value
