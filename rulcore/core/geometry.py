"""A bearing's dimensions or fault orders, as a file or a command line gives them."""

from collections.abc import Mapping
from dataclasses import MISSING, fields
from typing import Annotated, Any

from msgspec import Meta

from rulcore.core.errors import RulcoreError
from rulcore.core.facts import FaultOrders, Geometry
from rulcore.core.settings import Positive, check_keys, converted

_DIMENSIONS: dict[str, Any] = {
    "balls": Annotated[int, Meta(gt=0, le=2**31)],
    "ball_diameter_mm": Positive,
    "pitch_diameter_mm": Positive,
    "contact_angle_degrees": Annotated[float, Meta(ge=0, le=90)],
}
_ORDERS = dict.fromkeys(("bpfo", "bpfi", "bsf", "ftf"), Positive)


def geometry_from(table: Mapping[str, Any], where: str, *, from_text: bool = False) -> Geometry | FaultOrders:
    """Whichever of the two the keys are of. `where` is what an error calls the table."""
    given = {key.lower(): value for key, value in table.items()}
    check_keys(where, given, _DIMENSIONS | _ORDERS)
    kind, types = (FaultOrders, _ORDERS) if given.keys() & _ORDERS else (Geometry, _DIMENSIONS)
    if given.keys() - types or len(given) < len(table):
        raise RulcoreError(f"{where} needs either the dimensions or the fault orders, each once.")
    if missing := [field.name for field in fields(kind) if field.default is MISSING and field.name not in given]:
        raise RulcoreError(f"{where} also needs {' and '.join(missing)}.")
    if isinstance(balls := given.get("balls"), float) and balls.is_integer():
        given["balls"] = int(balls)
    values = {key: converted(f"{where}: {key}", given[key], types[key], from_text=from_text) for key in given}
    if kind is Geometry and values["ball_diameter_mm"] >= values["pitch_diameter_mm"]:
        raise RulcoreError(f"{where}: ball_diameter_mm must be less than pitch_diameter_mm.")
    try:
        return kind(**values)
    except RulcoreError as error:
        raise RulcoreError(f"{where}: {error}") from error


def parse_geometry(text: str) -> Geometry | FaultOrders:
    """``BALLS,BALL_MM,PITCH_MM[,DEGREES]``, or the fault orders by name, since makers list them in any order.

    >>> parse_geometry("9,7.94,39.04").balls
    9
    >>> parse_geometry("bpfo=3.585,bpfi=5.415,bsf=4.714").bsf
    2.357
    """
    parts = [[word.strip() for word in part.split("=")] for part in text.split(",")]
    if all(len(part) == 2 for part in parts):
        table = {part[0]: part[1] for part in parts}
    elif all(len(part) == 1 for part in parts) and len(parts) >= 3 and parts[0][0].isdecimal():
        table = {name: value for name, (value,) in zip(_DIMENSIONS, parts, strict=False)}
    else:
        table = {}
    if len(table) != len(parts):
        raise RulcoreError(
            f"The geometry {text!r} must be BALLS,BALL_MM,PITCH_MM[,DEGREES], as in 9,7.94,39.04, or the fault orders "
            "by name, as in bpfo=3.585,bpfi=5.415,bsf=2.357."
        )
    numbers = {name: f"0{value}" if value.startswith(".") else value for name, value in table.items()}
    return geometry_from(numbers, f"The geometry {text!r}", from_text=True)
