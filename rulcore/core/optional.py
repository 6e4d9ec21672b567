"""Importing the parts of rulcore that need an extra."""

import importlib
from types import ModuleType

from rulcore.core.errors import RulcoreError


def import_extra(module_name: str, extra: str) -> ModuleType:
    """Import a module, or say which extra brings what it lacks."""
    try:
        return importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        raise RulcoreError(
            f"This needs rulcore's `{extra}` extra, as {error.name} is not installed. "
            f'In the rulcore checkout, run: pip install ".[{extra}]"'
        ) from error
