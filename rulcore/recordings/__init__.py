"""Finding and reading recordings and feature tables."""

from rulcore.recordings.discovery import discover
from rulcore.recordings.feature_table import TableRun, read_feature_table
from rulcore.recordings.recording import MAX_CHANNELS, MAX_SAMPLES, NoRecordingsError, Recording, Snapshot

__all__ = [
    "MAX_CHANNELS",
    "MAX_SAMPLES",
    "NoRecordingsError",
    "Recording",
    "Snapshot",
    "TableRun",
    "discover",
    "read_feature_table",
]
