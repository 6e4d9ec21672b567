"""Reading and writing rulcore's HDF5 files, each of which names its format and that format's version."""

import hashlib
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import xxhash

from rulcore.core.errors import RulcoreError
from rulcore.core.files import replacing

_LAYOUT = ("v110", "v110")  # It has checksums on its own structure, and any HDF5 since 1.10 reads it.
_SEAL_BYTES = 512
"""HDF5 passes over a user block of this size. It holds the checksum of all that follows."""
_FIRST_SEALED_VERSION = 2


class DamagedFileError(RulcoreError):
    """A file is cut short, garbled, or not of the format that was expected."""


@dataclass(frozen=True)
class FileFormat:
    """A kind of file. `remedy` is the sentence that tells a user how to replace a damaged one."""

    name: str
    version: int
    remedy: str

    @contextmanager
    def writing(self, path: Path) -> Iterator[h5py.File]:
        """Yield a new file, which appears at `path` only once it is whole."""
        with replacing(path) as partial, _DeferringFile(partial, "w+") as stream:
            try:
                with h5py.File(stream, "w", libver=_LAYOUT, userblock_size=_SEAL_BYTES) as file:
                    file.attrs.update(format=self.name, format_version=self.version)
                    yield file
                seal = _seal_of(stream)
                stream.seek(0)
                stream.write(seal)
            finally:
                if stream.failure:
                    raise stream.failure

    @contextmanager
    def reading(self, path: Path) -> Iterator[h5py.File]:
        """Yield the file, once every byte is checked. It is opened without a lock, as a finished file never changes."""
        with path.open("rb") as stream:
            is_sealed = stream.read(_SEAL_BYTES) == _seal_of(stream)
            try:
                with h5py.File(stream, "r") as file:
                    # Only this number is safe to read before the check: HDF5 can hang on garbled text.
                    if (version := file.attrs["format_version"]) > self.version:
                        raise RulcoreError(
                            f"{path} has format version {version}, and this rulcore reads up to {self.version}. "
                            "Upgrade rulcore."
                        )
                    if (version >= _FIRST_SEALED_VERSION and not is_sealed) or file.attrs["format"] != self.name:
                        raise KeyError("format")
                    yield file
            except RulcoreError:
                raise
            except (OSError, LookupError, RuntimeError, TypeError, ValueError) as error:
                raise DamagedFileError(f"{path} is damaged, or is not a {self.name} file. {self.remedy}") from error


def _seal_of(stream: Any) -> bytes:
    stream.seek(_SEAL_BYTES)
    digest = hashlib.file_digest(stream, xxhash.xxh3_128)
    return f"xxh3-128 {digest.hexdigest()}\n".encode().ljust(_SEAL_BYTES, b"\0")


class _DeferringFile(io.FileIO):
    """Keeps a full disk from HDF5 until the file is closed, since a write that fails under it crashes the process."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        whole = rest = memoryview(data).cast("B")
        while rest and not self.failure:
            rest = rest[self._deferring(super().write, rest) :]
        return len(whole)

    def truncate(self, size: int | None = None) -> int:
        return self._deferring(super().truncate, size)

    def _deferring(self, method: Callable[[Any], int], argument: object) -> int:
        try:
            return method(argument)
        except OSError as error:
            self.failure = error
            return 0
