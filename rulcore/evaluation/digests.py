"""Digests of data and of code, which tell whether two results rest on the same."""

import hashlib
from functools import cache
from importlib import util
from pathlib import Path

from rulcore.core.bearing import Bearing
from rulcore.core.operation import CONDITIONS
from rulcore.prognosis.archive import checksum

_PACKAGES = ("rulcore", "rulcore.models")  # In a checkout, the second lies outside the first.


def bearing_digest(bearing: Bearing, *, spectra: bool = False) -> str:
    """Of its facts, ages, operation, features and their settings, but not of where it is kept.

    The values of spectra count only on request, as they are slow to read.
    """
    arrays = {"": {"snapshots": bearing.snapshots, "ages": bearing.age_minutes}}
    if bearing.logged:
        arrays[""] |= {name: getattr(bearing.logged, name) for name in CONDITIONS}
    for name, table in bearing.groups.items():
        columns = {column: table.columns[column] for column in (table.columns if spectra else table.scalars)}
        arrays |= {name: columns, f"{name} axes": dict(table.frequencies)}
    settings = {name: sorted(table.settings.items()) for name, table in sorted(bearing.groups.items())}
    return checksum(repr((bearing.facts, bearing.end_minutes, settings)), arrays)


@cache
def code_digest() -> str:
    """Of all of rulcore's source, at any depth, so that no list of what a model calls can fall out of date."""
    digest = hashlib.sha256()
    for spec in filter(None, map(util.find_spec, _PACKAGES)):
        for file in sorted(Path(str(spec.origin)).parent.rglob("[!.]*.py")):  # An editor's lock file starts with a dot.
            digest.update(file.read_bytes())
    return digest.hexdigest()
