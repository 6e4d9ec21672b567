"""The user's own word on how a run ended. It has a file to itself, so that no rebuild can lose it."""

import difflib
import logging
import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from rulcore.cache.layout import bearing_folder
from rulcore.cache.manifest import Manifest, report_rebuild
from rulcore.core.facts import Facts
from rulcore.core.files import replacing
from rulcore.core.hdf5 import DamagedFileError

MARK_FILE = "outcome.txt"
_WITH_OTHERS = "with the others"
_MARKS = [f"{outcome}{how}\n" for outcome in ("failed", "running") for how in ("", f" {_WITH_OTHERS}")]


def write_marks(folders: Mapping[str, Path], *, failed: bool, by_name: bool) -> list[str]:
    """Mark the bearings in `folders`, and return the full names of those that now have this outcome.

    A word on several bearings at once leaves alone those that are running by their source's word or by name.
    """
    spared = [] if by_name else [name for name, folder in folders.items() if _is_known_running(folder)]
    for name in folders.keys() - spared:
        with replacing(folders[name] / MARK_FILE) as path:
            path.write_text(("failed" if failed else "running") + ("\n" if by_name else f" {_WITH_OTHERS}\n"))
    if failed and spared:
        logging.getLogger("rulcore").warning(
            "Left as running, since they are known to end before failure: %s. To overrule that, name each: "
            "`rulcore mark %s --failed`.",
            ", ".join(spared),
            shlex.quote(spared[0]),
        )
    return [name for name in folders if not (failed and name in spared)]


def settle_outcomes(cache: Path, is_stated: Mapping[Facts, bool], failed: bool | None) -> None:
    """Keep the user's word on these bearings for later runs, or ask for it where their source says nothing either."""
    folders = {facts.full_name: bearing_folder(cache, facts) for facts in is_stated}
    if failed is not None:
        write_marks(folders, failed=failed, by_name=len(folders) == 1)
    unknown = [
        facts for facts, known in is_stated.items() if not (known or (folders[facts.full_name] / MARK_FILE).exists())
    ]
    if unknown:
        logging.getLogger("rulcore").warning(
            "Nothing says whether %s ran to failure, so %s as still running. To record a failure, run `rulcore mark %s "
            "--failed`. To say it of all, repeat this with --failed or --running.",
            unknown[0].full_name + (f" and {len(unknown) - 1} more" if len(unknown) > 1 else ""),
            "they count" if len(unknown) > 1 else "it counts",
            shlex.quote(unknown[0].full_name),
        )


def read_mark(folder: Path) -> str:
    """The text of a bearing's mark, or nothing if it has none."""
    path = folder / MARK_FILE
    if not path.exists():
        return ""
    if (mark := path.read_text(errors="replace").strip()) + "\n" not in _MARKS:
        raise DamagedFileError(
            f"{path} is damaged. Say again how the run ended: `rulcore mark BEARING --failed` or --running."
        )
    return mark


def copy_mark(folder: Path, target: Path) -> None:
    if (mark := read_mark(folder)) != read_mark(target):
        with replacing(target / MARK_FILE) as path:
            path.write_text(f"{mark or 'running'}\n")


def restore_mark(folder: Path, mark: str) -> None:
    """Leave just this mark, or none."""
    if mark:
        with replacing(folder / MARK_FILE) as path:
            path.write_text(f"{mark}\n")
    else:
        (folder / MARK_FILE).unlink(missing_ok=True)


def mend_mark(folder: Path) -> None:
    """Put a garbled mark right, where it is still plain which it was."""
    try:
        read_mark(folder)
    except DamagedFileError:
        path = folder / MARK_FILE
        if closest := difflib.get_close_matches(path.read_text("latin-1"), _MARKS, n=1, cutoff=0.8):
            report_rebuild(path)
            with replacing(path) as partial:
                partial.write_text(closest[0])


def is_marked_failed(folder: Path, manifest: Manifest) -> bool | None:
    """The user's word on the run, if there is one that counts."""
    mark = read_mark(folder)
    return mark.startswith("failed") if mark and not (manifest.known_running and mark.endswith(_WITH_OTHERS)) else None


def read_marked_manifest(folder: Path) -> Manifest:
    """The manifest, with the user's own word on how the run ended in place of the source's."""
    manifest = Manifest.read(folder)
    if (failed := is_marked_failed(folder, manifest)) is not None:
        manifest.facts = replace(manifest.facts, failed=failed)
    return manifest


def _is_known_running(folder: Path) -> bool:
    try:
        mark = read_mark(folder)
    except DamagedFileError:
        return True  # It may have said so. A word by name replaces it.
    manifest = Manifest.read_either(folder)
    return mark == "running" or (mark != "failed" and manifest is not None and manifest.known_running)
