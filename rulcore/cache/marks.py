"""The user's own word on how a run ended. It has a file to itself, so that no rebuild can lose it."""

import logging
import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from rulcore.cache.manifest import Manifest
from rulcore.core.files import replacing

_MARK_FILE = "outcome.txt"
_WITH_OTHERS = "with the others"


def write_marks(folders: Mapping[str, Path], *, failed: bool, by_name: bool) -> list[str]:
    """Mark the bearings in `folders`, and return the full names of those that now have this outcome.

    A word on several bearings at once leaves alone those that are running by their source's word or by name.
    """
    spared = [] if by_name else [name for name, folder in folders.items() if _is_known_running(folder)]
    for name in folders.keys() - spared:
        with replacing(folders[name] / _MARK_FILE) as path:
            path.write_text(("failed" if failed else "running") + ("\n" if by_name else f" {_WITH_OTHERS}\n"))
    if failed and spared:
        logging.getLogger("rulcore").warning(
            "Left as running, since they are known to end before failure: %s. To overrule that, name each: "
            "`rulcore mark %s --failed`.",
            ", ".join(spared),
            shlex.quote(spared[0]),
        )
    return [name for name in folders if not (failed and name in spared)]


def read_mark(folder: Path) -> str:
    """The text of a bearing's mark, or nothing if it has none."""
    path = folder / _MARK_FILE
    return path.read_text().strip() if path.exists() else ""


def read_marked_manifest(folder: Path) -> Manifest:
    """The manifest, with the user's own word on how the run ended in place of the source's."""
    manifest, mark = Manifest.read(folder), read_mark(folder)
    if mark and not (manifest.known_running and mark.endswith(_WITH_OTHERS)):
        manifest.facts = replace(manifest.facts, failed=mark.startswith("failed"))
    return manifest


def _is_known_running(folder: Path) -> bool:
    mark = read_mark(folder)
    return mark == "running" or (mark != "failed" and Manifest.read(folder).known_running)
