"""Telling a user the command that computes a feature group."""

import shlex
from collections.abc import Mapping
from typing import Any

from rulcore.core.group_names import BUILT_IN_GROUPS, built_in_kind
from rulcore.core.settings import setting_text


def extraction_advice(
    request: Mapping[str, Any], group: str, wanted: Mapping[str, Any], held: Mapping[str, Any]
) -> str:
    """`request` found the recordings. A rerun keeps the `held` settings, so only other `wanted` ones are named."""
    is_built_in = built_in_kind(group) and "code" not in wanted
    if not is_built_in and "code" not in wanted:
        return (
            f"If they are a table's columns, run `rulcore join TABLE --group {shlex.quote(group)}`. "
            "If they come from your own function, run `rulcore extract DATA --features MODULE:NAME`."
        )
    options = ["--features", group if is_built_in else "MODULE:NAME"]
    for key, value in wanted.items():
        if key == "samples" and group in BUILT_IN_GROUPS:
            options += ["--samples", str(value)]
        elif key not in ("version", "code") and (key not in held or held[key] != value):
            options += ["--set", f"{group}.{key}={setting_text(value)}"]
    if is_built_in and group not in BUILT_IN_GROUPS and not (wanted or held):
        options += ["--set", f"{group}.KEY=VALUE"]
    own = "" if is_built_in else f" For MODULE:NAME, put your feature {group}, with the code that it had then."
    if not request:
        return f"They come from raw recordings: run `rulcore extract DATA {shlex.join(options)}` on those.{own}"
    given = [f"--{name.replace('_', '-')}={value}" for name, value in request.items() if name != "data"]
    return f"Run `rulcore extract {shlex.join([request['data'], *given, *options])}` with the same cache.{own}"
