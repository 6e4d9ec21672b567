"""Taking recordings through the feature groups into the cache."""

from rulcore.extraction.arrays import extract_arrays
from rulcore.extraction.run import BadSnapshotsError, Extraction, extract

__all__ = ["BadSnapshotsError", "Extraction", "extract", "extract_arrays"]
