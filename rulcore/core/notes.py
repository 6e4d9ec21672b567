"""The notes that the logger `rulcore` gives."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

logger = logging.getLogger("rulcore")


@contextmanager
def each_note_once() -> Iterator[None]:
    """Hold back repeats, where the same files or bearings are gone through again and again."""
    said: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        count = len(said)
        said.add(record.getMessage())
        return len(said) > count

    logger.addFilter(is_new)
    try:
        yield
    finally:
        logger.removeFilter(is_new)
