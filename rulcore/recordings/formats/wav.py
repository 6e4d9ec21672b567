"""WAV files. Integer samples are scaled so that full scale is 1."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rulcore.recordings.formats.files import decoding
from rulcore.recordings.formats.rates import Rate
from rulcore.recordings.formats.samples import Column, Piece, Samples
from rulcore.recordings.recording import check_size

_SYSTEM_ERROR = 2  # libsndfile's SF_ERR_SYSTEM


@contextmanager
def open_wav(path: Path, start: int, count: int | None) -> Iterator[Samples]:
    with decoding(path, "WAV"):
        import soundfile

        try:
            with soundfile.SoundFile(path) as file:
                check_size(path, count or file.frames, file.channels)
                file.seek(min(start, file.frames))
                values = file.read(count or -1, always_2d=True).T
                rate = Rate(float(file.samplerate), "its header")
                columns = [Column("", Piece(channel, file.frames), rate=rate) for channel in values]
        except soundfile.LibsndfileError as error:
            if error.code == _SYSTEM_ERROR:
                raise OSError(errno.EIO, error.error_string.rstrip(".")) from error
            raise
    yield Samples(path, columns, start, count)
