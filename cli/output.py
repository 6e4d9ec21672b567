"""Printing results as JSON or as a table."""

import json
import math
from collections.abc import Iterable, Sequence
from typing import Any

import click


def print_json(result: Any) -> None:
    """Print one line of strict JSON, in which NumPy values are plain and NaN is null."""
    click.echo(json.dumps(_plain(result)))


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]], *, digits: int = 3) -> None:
    """Print aligned columns: text to the left, numbers to the right, and a dash for None."""
    from rulcore.core.text_tables import Table

    click.echo(Table(header, list(rows), digits=digits).text())
