"""Where things lie in a cache folder, and who may write there."""

import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path

from filelock import FileLock, Timeout

from rulcore.core.facts import Facts
from rulcore.core.hdf5 import FileFormat

DEFAULT_FOLDER = "data_cache"
CACHE_FORMAT = FileFormat("rulcore cache", 1, "Delete it and repeat the `rulcore extract` or `import` that made it.")

Location = str | PathLike[str]


def escape(name: str) -> str:
    """Percent-encode whatever in a user's name a file system or HDF5 would not take as plain text."""
    return re.sub(r"^\.|\.$|[^\w.+-]", lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode()), name)


def bearing_folder(cache: Path, facts: Facts) -> Path:
    return cache / escape(facts.dataset) / escape(facts.name)


@contextmanager
def write_access(cache: Path, datasets: Iterable[str]) -> Iterator[None]:
    """Wait until no other process writes to these data sets. Readers never wait, and a kill frees the locks."""
    with ExitStack() as locks:
        for dataset in sorted(set(datasets)):  # One order for all, or two writers could wait for each other.
            folder = cache / escape(dataset)
            folder.mkdir(parents=True, exist_ok=True)
            lock = FileLock(folder / ".lock")
            try:
                locks.enter_context(lock.acquire(timeout=0))
            except Timeout:
                logging.getLogger("rulcore").info("Waiting for another rulcore that is writing to %s.", folder)
                locks.enter_context(lock.acquire())
        yield
