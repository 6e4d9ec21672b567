"""Importing the parts of rulcore that need an extra, and users' own code."""

import importlib
import os
import sys
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

from rulcore.core.errors import RulcoreError


def import_extra(module_name: str, extra: str) -> ModuleType:
    """Import a module, or say which extra brings what it lacks."""
    try:
        return importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        lack = f"This needs rulcore's `{extra}` extra, as {error.name} is not installed."
        if request := os.environ.get("RULCORE_EXTRA_REQUEST"):  # Where bootstrap.py looks for what to install.
            Path(request).write_text(extra)
            raise RulcoreError(lack) from error
        raise RulcoreError(f'{lack} In the rulcore checkout, run: pip install ".[{extra}]"') from error


def import_object(location: str) -> Any:
    """The user's own object at ``module:name``, looked for in the working folder too, or at ``path/file.py:name``."""
    place, _, name = location.rpartition(":")
    folder, module_name = (Path(place).parent, Path(place).stem) if place.endswith(".py") else (Path(), place)
    if (entry := str(folder.resolve())) not in sys.path:
        sys.path.insert(0, entry)
    # Bytecode is checked by size and whole seconds, which a quick edit can slip past.
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        importlib.invalidate_caches()
        return attrgetter(name)(importlib.import_module(module_name))
    except Exception as error:
        raise RulcoreError(
            f"Cannot load {location}: {type(error).__name__}: {error}. Give MODULE:NAME for a module in this folder or "
            "an installed one, or FILE.py:NAME."
        ) from error
    finally:
        sys.dont_write_bytecode = before
