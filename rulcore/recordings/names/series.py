"""Telling a folder's series of snapshots from its stray files."""

import re
from collections import defaultdict
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path

from rulcore.core.errors import RulcoreError
from rulcore.core.notes import logger
from rulcore.recordings.channels.files import CHANNEL_WORD
from rulcore.recordings.dates.spellings import MONTH, WEEKDAY
from rulcore.recordings.description import FILE_NAME
from rulcore.recordings.folder import Folder
from rulcore.recordings.names.numbering import CHOOSE_FILES
from rulcore.recordings.reader import SUFFIXES

_NO_SUFFIX = re.compile(r"[^.]*\d(?:\.\d+)*|[-_.\d]*\d")
_NOTES = re.compile(r"(?:read_?me|notes?|licen[cs]e|info|meta(?:data)?|description)(?![a-z])", re.IGNORECASE)
_MONTH = re.compile(MONTH, re.IGNORECASE)
# What may come and go within one series: a fraction of a second, a UTC offset, a weekday, a channel.
_OPTIONAL = re.compile(
    rf"(?<=00)\.(?:0{{6}}|0{{3}})(?!0)|(?<=[0CT])[_ ]?\+0+(?:[-_:.]00)?|{WEEKDAY}|{CHANNEL_WORD}", re.IGNORECASE
)
_DIGITS_ALIKE = bytes.maketrans(b"123456789", b"0" * 9)


def find_series(folder: Folder, pattern: str | None, is_long: bool) -> list[str]:
    """The largest family of names that start alike and hold equally many numbers, or else the files without any."""
    if pattern:
        names = [
            name for name in folder.files if fnmatchcase(_file(name).lower(), pattern.lower()) and name != FILE_NAME
        ]
    else:
        names = [name for name in folder.files if name.lower().endswith(SUFFIXES) or _NO_SUFFIX.fullmatch(_file(name))]
        names = [name for name in names if not _NOTES.match(name, name.rfind("/") + 1)]
        # Archives beside as many files of another format are more likely results.
        plain = [name for name in names if not name.lower().endswith(".npz")]
        is_note = len(plain) == 1 and plain[0].lower().endswith(".txt")
        names = plain if 2 * len(plain) >= len(names) and not is_note else names
    families = _families(names)
    if all(len(family) < 2 for (_, numbers), family in families.items() if numbers):
        # With no series to go by, text beside another format is taken for notes.
        names = [name for name in names if not name.lower().endswith(".txt")] or names
        families = _families(names)
    unnumbered = families.pop(("", 0), [])
    if is_long or not families:
        return sorted(names if is_long else unnumbered)
    series, *others = sorted(families.values(), key=lambda family: (-len(family), len(min(family)), min(family)))
    if others and len(others[0]) > max(1, len(series) / 20):
        raise RulcoreError(
            f"{folder.path} holds several series of files, such as {min(series)} and {min(others[0])}. "
            f"Give each bearing a folder of its own, or {CHOOSE_FILES}."
        )
    # Some loggers leave the number off their first file.
    unlike = others[0] if others else [name for name in unnumbered if _file(min(series)).startswith(Path(name).stem)]
    if unlike:
        logger.warning(f"Passed over: files named unlike {min(series)}, such as {folder.path / min(unlike)}.")
    return series


def is_one_series(names: list[str]) -> bool:
    return len(_families(names)) == 1


def _file(name: str) -> str:
    return name.rpartition("/")[2]


def _families(names: list[str]) -> dict[tuple[str, int], list[str]]:
    families = defaultdict(list)
    for name in names:
        families[_family(name.encode(errors="replace").translate(_DIGITS_ALIKE))].append(name)
    return families


@lru_cache(maxsize=2**12)
def _family(name_with_zeros: bytes) -> tuple[str, int]:
    name = _MONTH.sub("|", _OPTIONAL.sub("", _file(name_with_zeros.decode())))
    numbers = len(re.findall("0+", name))
    return (name.partition("0")[0].lower() if numbers else ""), numbers
