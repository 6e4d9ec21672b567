"""Importing the parts of rulcore that need an extra."""

import importlib
import os
from pathlib import Path
from types import ModuleType

from rulcore.core.errors import RulcoreError


def import_extra(module_name: str, extra: str) -> ModuleType:
    """Import a module, or say which extra brings what it lacks."""
    try:
        return importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        if request := os.environ.get("RULCORE_EXTRA_REQUEST"):  # Where bootstrap.py looks for what to install.
            Path(request).write_text(extra)
            raise RulcoreError(f"This needs rulcore's `{extra}` extra, as {error.name} is not installed.") from error
        raise RulcoreError(
            f"This needs rulcore's `{extra}` extra, as {error.name} is not installed. "
            f'In the rulcore checkout, run: pip install ".[{extra}]"'
        ) from error
