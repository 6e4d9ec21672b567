"""Reading and writing rulcore's HDF5 files, each of which names its format and that format's version."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import h5py

from rulcore.core.errors import RulcoreError
from rulcore.core.files import replacing

_LAYOUT = ("v110", "v110")  # It has checksums on its own structure, and any HDF5 since 1.10 reads it.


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
        with replacing(path) as partial, partial.open("wb+", buffering=0) as disk:
            stream = _UnfailingStream(disk)
            with h5py.File(stream, "w", libver=_LAYOUT) as file:
                file.attrs.update(format=self.name, format_version=self.version)
                yield file
            if stream.failure:
                raise stream.failure

    @contextmanager
    def reading(self, path: Path) -> Iterator[h5py.File]:
        """Yield the file. It is opened without a lock, since a finished file never changes."""
        try:
            with path.open("rb") as stream, h5py.File(stream, "r") as file:
                if file.attrs["format"] != self.name:
                    raise KeyError("format")
                if (version := file.attrs["format_version"]) > self.version:
                    raise RulcoreError(
                        f"{path} has format version {version}, and this rulcore reads up to {self.version}. "
                        "Upgrade rulcore."
                    )
                yield file
        except (FileNotFoundError, PermissionError):
            raise
        except (OSError, KeyError, RuntimeError) as error:
            raise DamagedFileError(f"{path} is damaged, or is not a {self.name} file. {self.remedy}") from error


class _UnfailingStream:
    """Goes on in memory when the disk is full, since a write that fails under HDF5 can crash the process."""

    def __init__(self, disk: BinaryIO) -> None:
        self._stream = disk
        self.failure: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, data: bytes) -> None:
        rest = memoryview(data).cast("B")
        while rest:
            rest = rest[self._unfailing("write", rest) :]

    def truncate(self, size: int) -> None:
        self._unfailing("truncate", size)

    def _unfailing(self, method: str, argument: object) -> int:
        try:
            return getattr(self._stream, method)(argument)
        except OSError as error:
            position = self._stream.tell()
            self._stream.seek(0)
            self._stream, self.failure = io.BytesIO(self._stream.read()), error
            self._stream.seek(position)
            return getattr(self._stream, method)(argument)
