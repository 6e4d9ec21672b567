"""Choosing the bearings that may be learnt from and scored: those whose failure was recorded, once each."""

import logging
import shlex
from collections.abc import Iterable, Sequence

from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.health.levels import live_rows
from rulcore.prognosis.copies import Fingerprint, find_copies

log = logging.getLogger("rulcore")
NAMES_SHOWN = 5


def failed_runs(
    bearings: Iterable[Bearing], known: Iterable[Bearing] = (), *, required: Sequence[Bearing] = ()
) -> list[Bearing]:
    """The bearings that ran to failure, with only the longest of several copies; the rest are left out with a note.

    A copy among `known` that goes on for longer shows that a bearing was cut off. It is an error if none is left, or if
    one of the `required` has no known failure.
    """
    chosen = list(dict.fromkeys(bearings))
    if not chosen:
        raise RulcoreError("There are no bearings. Run `rulcore extract DATA` or `rulcore import TABLE` first.")
    everyone = list(dict.fromkeys([*chosen, *known]))
    copies = find_copies([Fingerprint.of(bearing) for bearing in everyone])
    longer = {everyone[i]: everyone[j] for (i, j), overrun in copies.items() if overrun > 0}

    unlabelled = {bearing: reason for bearing in chosen if (reason := _why_unlabelled(bearing, longer.get(bearing)))}
    for bearing in chosen if len(unlabelled) == len(chosen) else required:
        if bearing in unlabelled:
            raise RulcoreError(f"{bearing.facts.full_name} cannot be trained on or scored: {unlabelled[bearing]}")
    if running := [bearing for bearing in unlabelled if not bearing.facts.failed]:
        log.info(f"Left out, as not marked failed (see `rulcore mark`): {list_names(running)}.")
    for bearing, reason in unlabelled.items():
        if bearing.facts.failed:
            log.info(f"Left out {bearing.facts.full_name}: {reason}")

    kept: list[int] = []
    for i in sorted(
        range(len(chosen)), key=lambda i: (chosen[i] not in required, -len(chosen[i]), -len(chosen[i].groups))
    ):
        if chosen[i] not in unlabelled:
            if twin := next((chosen[j] for j in kept if (i, j) in copies), None):
                log.info(f"Left out {chosen[i].facts.full_name}: it is a copy of {twin.facts.full_name}.")
            else:
                kept.append(i)
    return [chosen[i] for i in sorted(kept)]


def _why_unlabelled(bearing: Bearing, longer: Bearing | None) -> str | None:
    if longer is not None:
        return f"it is a cut-off copy of {longer.facts.full_name}, so its last snapshot is no failure."
    if not bearing.facts.failed:
        name = shlex.quote(bearing.facts.full_name)
        return f"it is not marked as failed. If it ran to failure, run `rulcore mark {name} --failed`."
    if len(bearing) < 2:
        return "it has only one snapshot."
    return "its channels are flat or silent." if len(live_rows(bearing)) < 2 else None


def list_names(bearings: Sequence[Bearing]) -> str:
    """The first few names, for a note."""
    names = ", ".join(bearing.facts.full_name for bearing in bearings[:NAMES_SHOWN])
    return names if len(bearings) <= NAMES_SHOWN else f"{names} and {len(bearings) - NAMES_SHOWN} more"
