"""The bearings that a monitor has found but cannot follow. It keeps no features of them, so it leaves a note."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from rulcore.cache.manifest import digest_of
from rulcore.core.errors import RulcoreError
from rulcore.core.files import replacing
from rulcore.core.notes import logger

_FOLDER = ".unfollowed"


class Unfollowed(msgspec.Struct):
    dataset: str
    name: str
    source: str
    reason: str


def write_unfollowed(cache: Path, root: Path, bearings: Sequence[Unfollowed]) -> None:
    """Replace the note of the monitor of `root`. The others go on even if that fails."""
    path = cache / _FOLDER / f"{digest_of(os.fsencode(root)):016x}.json"
    try:
        if bearings:
            with replacing(path) as partial:
                partial.write_bytes(msgspec.json.encode(bearings))
        else:
            path.unlink(missing_ok=True)
    except (RulcoreError, OSError, UnicodeError) as error:
        logger.warning("`rulcore status` may not know which bearings are not followed. %s", error)


def read_unfollowed(cache: Path) -> Iterator[Unfollowed]:
    """Those whose folders are still there."""
    for path in sorted((cache / _FOLDER).glob("[!.]*.json")):
        with suppress(OSError, msgspec.DecodeError):
            bearings = msgspec.json.decode(path.read_bytes(), type=list[Unfollowed])
            yield from (one for one in bearings if Path(one.source).is_dir())
