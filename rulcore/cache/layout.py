"""Where things lie in a cache folder, and who may write there."""

import logging
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

from filelock import FileLock, Timeout

from rulcore.core.errors import RulcoreError
from rulcore.core.facts import Facts
from rulcore.core.hdf5 import FileFormat

DEFAULT_FOLDER = "data_cache"
MANIFEST_FILE = "bearing.h5"
MONITORS = ".monitor"
RESERVED_NAMES = ("bearing", "reference")
"""No group can have these, as their files are taken."""
CACHE_FORMAT = FileFormat("rulcore cache", 2, "Repeat the `rulcore extract` or `import` that made it.")
_LONGEST_NAME = 255  # In bytes, on all common file systems.

Location = str | os.PathLike[str]


@lru_cache(4096)
def escape(name: str) -> str:
    """Percent-encode whatever in a user's name a file system or HDF5 would not take as plain text."""
    return re.sub(r"^\.|\.$|[^\w.+-]", lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode()), name)


def bearing_folder(cache: Path, facts: Facts) -> Path:
    return folder_of(cache, facts.dataset, facts.name)


def folder_of(cache: Path, *names: str) -> Path:
    """The folder of a data set, or of a bearing in it."""
    for name in names:
        if len(escape(name).encode()) > _LONGEST_NAME:
            raise RulcoreError(f"The name {name[:40]!r}... is too long for a folder of the cache. Shorten it.")
    return cache.joinpath(*map(escape, names))


def monitor_caches(cache: Path) -> list[Path]:
    """Each monitor keeps a cache of its own inside the main one."""
    return sorted((cache / MONITORS).glob("*"))


def bearing_folders(cache: Path) -> list[Path]:
    return [path.parent for path in cache.glob(f"[!.]*/*/{MANIFEST_FILE}")]


def folders_called(cache: Path, name: str) -> list[Path]:
    """That of the bearing ``dataset/name``, or else those with this name in any data set."""
    name, datasets = str(name), sorted(cache.glob("[!.]*/"))
    prefixes = {dataset: f"{unquote(dataset.name)}/" for dataset in datasets}
    exact = [one / escape(name.removeprefix(prefix)) for one, prefix in prefixes.items() if name.startswith(prefix)]
    for folders in (exact, [dataset / escape(name) for dataset in datasets]):
        # Unlike Path.exists, this does not fail on a name that is too long.
        if found := [folder for folder in folders if os.path.exists(folder / MANIFEST_FILE)]:  # noqa: PTH110
            return found
    return sorted(
        one for one in bearing_folders(cache) if name in (full_name(one), unquote(one.name))
    )  # Named by hand.


def full_name(folder: Path) -> str:
    return f"{unquote(folder.parent.name)}/{unquote(folder.name)}"


@contextmanager
def write_access(cache: Path, datasets: Iterable[str]) -> Iterator[None]:
    """Wait until no other process writes to these data sets. Readers never wait, and a kill frees the locks."""
    with ExitStack() as locks:
        for dataset in sorted(set(datasets)):  # One order for all, or two writers could wait for each other.
            folder = folder_of(cache, dataset)
            folder.mkdir(parents=True, exist_ok=True)
            lock = FileLock(folder / ".lock")
            try:
                locks.enter_context(lock.acquire(timeout=0))
            except Timeout:
                logging.getLogger("rulcore").info("Waiting for another rulcore that is writing to %s.", folder)
                locks.enter_context(lock.acquire())
        yield


def bearing_access(folder: Path) -> AbstractContextManager[None]:
    """`write_access` to the data set of the bearing in `folder`."""
    return write_access(folder.parent.parent, [unquote(folder.parent.name)])
