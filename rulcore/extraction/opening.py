"""What a bearing's first snapshots settle: the length of a snapshot, and the reference of each channel."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rulcore.cache.manifest import digest_of
from rulcore.core.errors import RulcoreError
from rulcore.extraction.choices import MIN_SAMPLES
from rulcore.recordings.recording import Recording

WITNESSES = 5


@dataclass(frozen=True)
class Opening:
    """It holds as long as the first `rows_read` snapshots are unchanged. `references` are rows of the recording."""

    length: int
    references: list[int]
    reference_digests: list[int]
    rows_read: int


def read_opening(recording: Recording) -> tuple[Opening, dict[int, int]]:
    """Read the first few sound snapshots, so that one short or flat file cannot set the standard.

    Also returns their digests by row.
    """
    lengths, varies, digests, errors = {}, {}, {}, []
    for row, snapshot in enumerate(recording.snapshots):
        try:
            samples = np.ascontiguousarray(recording.read(snapshot))
        except RulcoreError as error:
            errors.append(error)
            continue
        lengths[row], varies[row], digests[row] = samples.shape[1], np.ptp(samples, axis=1) > 0, digest_of(samples)
        if len(lengths) == WITNESSES:
            break
    if not lengths:
        raise RulcoreError(f"No snapshot of {recording.facts.full_name} can be read. {errors[0]}")
    votes = Counter(lengths.values())
    length = max(votes, key=lambda candidate: (votes[candidate], candidate))
    whole = [row for row in lengths if lengths[row] == length]
    if length < MIN_SAMPLES:
        path = recording.folder / recording.snapshots[whole[0]].file
        raise RulcoreError(f"{path} has {length} samples. A snapshot needs at least {MIN_SAMPLES}.")
    references = [whole[index] for index in reference_rows([varies[row] for row in whole])]
    # With too few witnesses, the next file to arrive has a say too.
    rows_read = len(lengths) + len(errors) + (len(lengths) < WITNESSES)
    return Opening(length, references, [digests[row] for row in references], rows_read), digests


def reference_rows(varies: Sequence[np.ndarray]) -> list[int]:
    """Given which channels vary in each snapshot, every channel's first snapshot that does, or else the first."""
    return np.argmax(varies, axis=0).tolist()
