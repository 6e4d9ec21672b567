"""What a cache holds of one bearing, for ``rulcore info``."""

from dataclasses import asdict
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from rulcore.cache.group_files import GroupFiles
from rulcore.cache.loading import load_bearing
from rulcore.cache.marks import read_marked_manifest
from rulcore.core.errors import RulcoreError


def summarise(folder: Path) -> dict[str, Any]:
    """Describe as much as can be read. `error` says what stops the bearing from being used, if anything does."""
    summary: dict[str, Any] = {"dataset": unquote(folder.parent.name), "name": unquote(folder.name)}
    summary |= {"snapshots": None, "groups": {}, "notes": [], "error": None}
    summary["bytes"] = sum(path.stat().st_size for path in folder.iterdir())
    try:
        manifest = read_marked_manifest(folder)
        summary |= asdict(manifest.facts) | {"source": manifest.source, "snapshots": int((~manifest.skipped).sum())}
        summary["outcome"] = manifest.facts.outcome
        summary["missing"] = dict(
            zip(manifest.snapshot[manifest.skipped].tolist(), manifest.problem[manifest.skipped], strict=True)
        )
        summary["archived"] = int((manifest.archived & ~manifest.skipped).sum())
        if summary["archived"]:
            summary["notes"].append(f"{summary['archived']} snapshots are kept that the source no longer has")
        summary["notes"] += [f"snapshot {number} is missing: {why}" for number, why in summary["missing"].items()]
        for group, key in manifest.keys.items():
            rows = int(GroupFiles(folder, manifest, group).held().sum())
            summary["groups"][group] = {"snapshots": rows, "settings": key["settings"]}
        summary["notes"] += load_bearing(folder, only="statistics").signal_notes()
    except RulcoreError as error:
        summary["error"] = str(error)
    return summary
