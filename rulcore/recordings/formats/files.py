"""What the readers of all formats share: errors that name the file, decoding text, and reading a file only once."""

import errno
import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, wraps
from pathlib import Path
from typing import Any, TypeVar

from rulcore.core.errors import RulcoreError, UnavailableError

ENCODINGS = ["utf_16", "utf_8", "cp1252"]
"""From the strictest to the laxest. UTF-16 needs its byte-order mark, and nearly any bytes are valid Windows-1252."""

Result = TypeVar("Result")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn the system's refusal to read into an error for the user."""
    try:
        yield
    except OSError as error:
        raise UnavailableError(f"Cannot read {path}: {error.strerror or error}.") from error


def decode(path: Path, data: bytes) -> str:
    """The text that the bytes of a file stand for, without a byte-order mark."""
    from charset_normalizer import from_bytes

    # The library's scores are made for prose and go astray on numbers, so the strictest encoding that fits is taken.
    matches = from_bytes(data, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    if not matches:
        raise not_text(path)
    return str(min(matches, key=lambda match: ENCODINGS.index(match.encoding)))


def read_decoded(path: Path) -> str:
    with reading(path):
        return decode(path, path.read_bytes())


def not_text(path: Path) -> RulcoreError:
    return RulcoreError(f"{path} is not UTF-8, UTF-16 or Windows-1252 text. Save it as text in UTF-8.")


@contextmanager
def decoding(path: Path, kind: str) -> Iterator[None]:
    """Tell a damaged file from one that the system would not hand over, whatever a format's library raises."""
    try:
        yield
    except RulcoreError:
        raise
    except ImportError as error:
        raise UnavailableError(f"Cannot read {path}: {error}. Install rulcore again, with its dependencies.") from error
    except Exception as error:  # The libraries raise a dozen unrelated types, and some hide the system's behind them.
        with reading(path), path.open("rb") as file:
            file.read(1)
            cause: BaseException | None = error
            while cause:
                # A damaged offset makes the system refuse a seek as invalid.
                if isinstance(cause, OSError) and cause.errno not in (None, errno.EINVAL, errno.EOVERFLOW):
                    raise cause from None
                cause = cause.__context__
        raise RulcoreError(f"{path} is not a whole, readable {kind} file: {str(error).rstrip('.')}.") from error


def once_per_file(load: Callable[..., Result], files: int = 2) -> Callable[..., Result]:
    """Keep the results for the last few files until they change, and let only one thread work out each."""
    lock = threading.Lock()

    @lru_cache(maxsize=files)
    def kept(path: Path, *arguments: Any) -> dict[tuple[int, ...], Result]:
        return {}

    @wraps(load)
    def current(path: Path, *arguments: Any) -> Result:
        with reading(path):
            status = path.stat()
        with lock:
            results, stamp = kept(path, *arguments), (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            if stamp not in results:
                results.clear()
                results[stamp] = load(path, *arguments)
            return results[stamp]

    return current
