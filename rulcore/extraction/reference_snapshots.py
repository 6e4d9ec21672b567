"""What a bearing's first snapshots settle: the length of a snapshot, and the reference of each channel."""

from dataclasses import dataclass

import numpy as np

from rulcore.cache.manifest import digest_of
from rulcore.core.errors import RulcoreError, UnavailableError
from rulcore.core.lengths import similar_length
from rulcore.features.group import MIN_SAMPLES
from rulcore.recordings.recording import Recording

REFERENCE_COUNT = 5


@dataclass(frozen=True)
class ReferenceSnapshots:
    """It holds as long as the first `rows_read` snapshots are unchanged. `references` are rows of the recording."""

    length: int
    references: list[int]
    reference_digests: list[int]
    rows_read: int


def read_reference_snapshots(
    recording: Recording, gone: np.ndarray | None = None
) -> tuple[ReferenceSnapshots, dict[int, int]]:
    """Read the first few valid snapshots, so that one short or flat file cannot set the standard.

    Also returns, by row, the digests of those that are whole. `gone` marks the rows that have no file.
    """
    lengths, varies, digests, errors = {}, {}, {}, []
    for row, snapshot in enumerate(recording.snapshots):
        if gone is not None and gone[row]:
            continue
        try:
            samples = np.ascontiguousarray(recording.read(snapshot))
        except UnavailableError:
            raise
        except RulcoreError as error:
            errors.append(error)
            continue
        lengths[row], varies[row], digests[row] = samples.shape[1], np.ptp(samples, axis=1) > 0, digest_of(samples)
        if len(lengths) == REFERENCE_COUNT:
            break
    if not lengths:
        raise RulcoreError(f"No snapshot of {recording.facts.full_name} can be read. {errors[0]}")
    usual = max(lengths.values(), key=lambda one: (sum(similar_length(other, one) for other in lengths.values()), one))
    # The first of them sets the length, so that it stays as it is while the folder grows.
    length = next(one for one in lengths.values() if similar_length(one, usual))
    whole = [row for row in lengths if similar_length(lengths[row], length)]
    if length < MIN_SAMPLES:
        path = recording.folder / recording.snapshots[whole[0]].file
        raise RulcoreError(f"{path} has {length} samples. A snapshot needs at least {MIN_SAMPLES}.")
    # Each channel's first snapshot that is not flat, or else the first.
    references = [whole[index] for index in np.argmax([varies[row] for row in whole], axis=0)]
    # With too few of them, the next file to arrive has a say too.
    rows_read = row + 1 + (len(lengths) < REFERENCE_COUNT)
    settled = ReferenceSnapshots(length, references, [digests[row] for row in references], rows_read)
    return settled, {row: digests[row] for row in whole}
